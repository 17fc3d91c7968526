//! Pairs two collections whose shards, and whose ranks' stretches, need not line up.

use std::ops::Range;

use super::part::{Part, Reading, Shape, Shard, Shards, Uncut, to_host};
use super::{Cluster, ShardedVec};
use crate::error::{Error, Result};
use crate::exec::{Crew, Job};
use crate::stage::Element;

/// Shards of known lengths, of which one can be put back in part.
struct Side<'a, T> {
    crew: Crew,
    shards: Shards<'a, T>,
    is_dense: bool,
    rest: Option<Uncut>,
}

impl<'a, T: Element> Side<'a, T> {
    fn new(crew: &Crew, part: &Part<'a, T>, reading: Reading) -> Result<Self> {
        let (crew, is_dense) = (crew.clone(), part.shape.is_dense);
        Ok(Side { crew, shards: (part.start)(reading)?, is_dense, rest: None })
    }

    fn open(&mut self, shard: Shard<'a, T>) -> Result<&mut Uncut> {
        let open = || Uncut::new(&self.crew, &(shard.run)()?);
        let opened = match shard.home {
            Some(home) => home.install(open),
            None => open(),
        };
        Ok(self.rest.insert(opened?))
    }

    /// Has the next elements ready, and says how many.
    fn look(&mut self, wanted: usize, next: &mut Option<Shard<'a, T>>) -> Result<usize> {
        loop {
            match self.rest.as_ref().map_or(0, |rest| rest.range.len()) {
                0 => self.rest = None,
                len => return Ok(len),
            }
            match (self.shards)(wanted)? {
                None => return Ok(0),
                Some(shard) if self.is_dense => return Ok(next.insert(shard).span),
                Some(shard) => self.open(shard)?,
            };
        }
    }

    fn take(&mut self, len: usize, next: Option<Shard<'a, T>>) -> Result<Option<Shard<'a, T>>> {
        Ok(match next {
            Some(shard) if shard.span == len => Some(shard),
            Some(shard) => self.open(shard)?.take(len),
            None => self.rest.as_mut().and_then(|rest| rest.take(len)),
        })
    }
}

fn zipped<'a: 'c, 'b: 'c, 'c, T: Element, U: Element>(
    crew: &Crew,
    left: Part<'a, T>,
    right: Part<'b, U>,
) -> Part<'c, (T, U)> {
    let (ours, theirs, crew) =
        (left.shape.storing::<T>(), right.shape.storing::<U>(), crew.clone());
    let shape = Shape {
        extent: ours.len().zip(theirs.len()).map(|(ours, theirs)| ours.min(theirs)),
        is_dense: true,
        is_repeatable: ours.is_repeatable && theirs.is_repeatable,
        footprint: ours.footprint.saturating_add(theirs.footprint),
        shortest: 0,
        is_deep: false,
    };
    Part::new(shape, move |reading| {
        let (mut left, mut right) =
            (Side::new(&crew, &left, reading)?, Side::new(&crew, &right, reading)?);
        Ok(Box::new(move |wanted| {
            let (mut ours, mut theirs) = (None, None);
            let len = match left.look(wanted, &mut ours)? {
                0 => return Ok(None),
                len => len.min(right.look(len, &mut theirs)?),
            };
            let Some((ours, theirs)) = left.take(len, ours)?.zip(right.take(len, theirs)?) else {
                return Ok(None);
            };
            let pair = Job::new(len, move || Ok((ours.run)()?.zip(&(theirs.run)()?)));
            Ok(Some(Job { home: ours.home.or(theirs.home), ..pair }))
        }))
    })
}

/// The part, and each rank's positions.
fn measured<'a, T: Element>(
    cluster: &Cluster,
    part: Part<'a, T>,
) -> Result<(Part<'a, T>, Vec<Range<usize>>)> {
    let (part, mut end) = (part.repeatable(&cluster.crew)?, 0);
    let lens = cluster.ranks.gather_values(&[part.len(&cluster.crew)?])?.concat();
    let stretch = |len| {
        end += len;
        end - len..end
    };
    Ok((part, lens.into_iter().map(stretch).collect()))
}

/// Moves the elements so that each rank has the positions that it `wants`.
fn realigned<'a, T: Element>(
    cluster: &Cluster,
    part: Part<'a, T>,
    wants: &[Range<usize>],
) -> Result<Part<'a, T>> {
    let (part, has) = measured(cluster, part)?;
    if has == wants {
        return Ok(part);
    }
    let (mut outgoing, mut start) = (vec![Vec::new(); wants.len()], has[cluster.rank()].start);
    for shard in part.hold(&cluster.crew)? {
        let stored = to_host(&shard)?;
        for (pieces, wanted) in outgoing.iter_mut().zip(wants) {
            let [from, to] =
                [wanted.start, wanted.end].map(|at| at.saturating_sub(start).min(stored.len));
            if from < to {
                pieces.push(stored.window(from..to)?);
            }
        }
        start += stored.len;
    }
    Part::of(&cluster.crew, &cluster.ranks.exchange_elements(outgoing)?)
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::zip`](crate::CLVec::zip). It runs on this collection's cluster, and `other`'s
    /// elements move to the ranks that have their partners.
    #[must_use]
    pub fn zip<'b: 'c, 'c, U: Element>(&self, other: &ShardedVec<'b, U>) -> ShardedVec<'c, (T, U)>
    where
        'a: 'c,
    {
        // Both sides are read, even where they are the same collection.
        let steps = (self.steps + other.steps + 1).min(super::MOST_STEPS + 1);
        if self.cluster.ranks != other.cluster.ranks {
            let reason = "a collection over MPI cannot be zipped with one of a single process";
            return ShardedVec::failed(
                &self.cluster,
                steps,
                Error::InvalidArgument { reason: reason.into() },
            );
        }
        let (left, right) = (self.prepare.clone(), other.prepare.clone());
        ShardedVec::new(&self.cluster, steps, move |cluster| {
            if cluster.ranks() == 1 {
                return Ok(zipped(&cluster.crew, left()?, right()?));
            }
            let (left, stretches) = measured(cluster, left()?)?;
            Ok(zipped(&cluster.crew, left, realigned(cluster, right()?, &stretches)?))
        })
    }
}
