//! Pairs two collections whose shards, and whose ranks' parts, need not line up.

use std::ops::Range;

use super::part::{Part, Reading, Shape, Shard, Shards, Uncut, to_host};
use super::steps::Steps;
use super::{Cluster, ShardedVec};
use crate::algorithms::zip;
use crate::error::{Error, Result};
use crate::exec::{Crew, Job};
use crate::ir::Layout;
use crate::stage::Element;

/// Shards of known lengths, of which one can be put back in part.
struct Side<'a> {
    crew: Crew,
    shards: Shards<'a>,
    is_dense: bool,
    rest: Option<Uncut>,
}

impl<'a> Side<'a> {
    fn new(crew: &Crew, part: &Part<'a>, reading: Reading) -> Result<Self> {
        let (crew, is_dense) = (crew.clone(), part.shape.is_dense);
        Ok(Side { crew, shards: (part.start)(reading)?, is_dense, rest: None })
    }

    fn open(&mut self, shard: Shard<'a>) -> Result<&mut Uncut> {
        let open = || Uncut::new(&self.crew, &(shard.run)()?);
        let opened = match shard.home {
            Some(home) => home.install(open),
            None => open(),
        };
        Ok(self.rest.insert(opened?))
    }

    /// Has the next elements ready, and says how many.
    fn look(&mut self, wanted: usize, next: &mut Option<Shard<'a>>) -> Result<usize> {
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

    fn take(&mut self, len: usize, next: Option<Shard<'a>>) -> Result<Option<Shard<'a>>> {
        Ok(match next {
            Some(shard) if shard.span == len => Some(shard),
            Some(shard) => self.open(shard)?.take(len),
            None => self.rest.as_mut().and_then(|rest| rest.take(len)),
        })
    }
}

fn zipped<'a: 'c, 'b: 'c, 'c>(crew: &Crew, left: Part<'a>, right: Part<'b>) -> Part<'c> {
    let (ours, theirs, crew) =
        (left.shape.storing(&left.layout), right.shape.storing(&right.layout), crew.clone());
    let shape = Shape {
        extent: ours.len().zip(theirs.len()).map(|(ours, theirs)| ours.min(theirs)),
        is_dense: true,
        is_repeatable: ours.is_repeatable && theirs.is_repeatable,
        footprint: ours.footprint.saturating_add(theirs.footprint),
        shortest: 0,
        is_deep: false,
    };
    Part::new(shape, Layout::joined([&left.layout, &right.layout]), move |reading| {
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
            let pair = Job::new(len, move || zip(&[&(ours.run)()?, &(theirs.run)()?], false));
            Ok(Some(Job { home: ours.home.or(theirs.home), ..pair }))
        }))
    })
}

/// The part, and each rank's positions.
fn measured<'a>(cluster: &Cluster, part: Part<'a>) -> Result<(Part<'a>, Vec<Range<usize>>)> {
    let (part, mut end) = (part.repeatable(&cluster.crew)?, 0);
    let lens = cluster.ranks.gather_values(&[part.len(&cluster.crew)?])?.concat();
    let share = |len| {
        end += len;
        end - len..end
    };
    Ok((part, lens.into_iter().map(share).collect()))
}

/// Moves the elements so that each rank has the positions that it `wants`.
fn realigned<'a>(cluster: &Cluster, part: Part<'a>, wants: &[Range<usize>]) -> Result<Part<'a>> {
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
    Part::of(&cluster.crew, &part.layout, &cluster.ranks.exchange_elements(&part.layout, outgoing)?)
}

fn paired<'a: 'c, 'b: 'c, 'c>(left: &Steps<'a>, right: &Steps<'b>) -> Steps<'c> {
    // Both sides are read, even where they are the same collection.
    let (cluster, count) = (&left.cluster, left.count + right.count + 1);
    if cluster.ranks != right.cluster.ranks {
        let reason = "a collection over MPI cannot be zipped with one of a single process";
        return Steps::failed(cluster, 0, Error::InvalidArgument { reason: reason.into() });
    }
    let (left, right) = (left.prepare.clone(), right.prepare.clone());
    Steps::new(cluster, count, move |cluster| {
        if cluster.ranks() == 1 {
            return Ok(zipped(&cluster.crew, left()?, right()?));
        }
        let (left, shares) = measured(cluster, left()?)?;
        Ok(zipped(&cluster.crew, left, realigned(cluster, right()?, &shares)?))
    })
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::zip`](crate::CLVec::zip). It runs on this collection's cluster, and `other`'s
    /// elements move to the ranks that have their partners.
    #[must_use]
    pub fn zip<'b: 'c, 'c, U: Element>(&self, other: &ShardedVec<'b, U>) -> ShardedVec<'c, (T, U)>
    where
        'a: 'c,
    {
        paired(&self.steps, &other.steps).typed()
    }
}
