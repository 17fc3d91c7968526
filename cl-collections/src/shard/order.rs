//! A sample sort.
//!
//! Each shard is put in order by itself, which makes a run. Samples of the runs' keys give cuts
//! that share the elements out evenly: among the ranks, and then among buckets that fit a device.
//! A bucket's pieces keep the order of their runs, so that putting it in order is stable.

use std::sync::Arc;

use super::Cluster;
use super::part::{Part, Shape, to_host};
use super::ranks::Ranks;
use crate::algorithms::sort::sorted;
use crate::algorithms::{Operator, grouping};
use crate::eager::reducing::on_host;
use crate::error::{Location, Result};
use crate::exec::{self, Crew, Job, Results};
use crate::graph::Handle;
use crate::ir::{Layout, Ty};
use crate::random::philox;
use crate::site;
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, partition_point};
use crate::storage::Stored;

/// A bucket's size then varies by about a sixteenth.
const SAMPLES_PER_BUCKET: usize = 256;
/// Where pieces would be shorter, buckets are cut in several rounds.
const MIN_PIECE: usize = 1 << 10;

pub struct Order {
    pub layout: Layout,
    pub key: Key,
    pub equals: Equals,
    pub site: Option<Location>,
}

/// What becomes of elements with equal keys.
pub enum Equals {
    /// A cut can fall between them.
    MayPart,
    Meet,
    Combine(Box<(Equality, Operator)>),
}

/// The buckets of each of several collections, where the same keys go to the same bucket in all. They
/// are even over all `ranks`, and each is a list of pieces of the runs.
pub fn buckets<const N: usize>(
    sides: [(&Order, Vec<Stored>); N],
    ranks: &Ranks,
    count: usize,
) -> Result<[Vec<Vec<Stored>>; N]> {
    if count == 1 {
        return Ok(sides.map(|(_, runs)| vec![runs]));
    }
    let lens = sides.each_ref().map(|(_, runs)| runs.iter().map(|run| run.len).sum::<usize>());
    let all = ranks.gather_values(&[lens.iter().sum::<usize>()])?.concat();
    let first = all[..ranks.own()].iter().sum::<usize>();
    let stride = (all.iter().sum::<usize>() / count.saturating_mul(SAMPLES_PER_BUCKET)).max(1);
    let start = |side: usize| first + lens[..side].iter().sum::<usize>();
    let samples = sides
        .iter()
        .enumerate()
        .map(|(side, (order, runs))| order.samples(runs, start(side), stride));
    let cuts =
        sides[0].0.choose_cuts(ranks, &samples.collect::<Result<Vec<_>>>()?.concat(), count)?;

    let mut buckets = [(); N].map(|()| vec![Vec::new(); count]);
    for (side, (order, runs)) in sides.iter().enumerate() {
        let mut start = start(side);
        for run in runs {
            let mut from = 0;
            let ends = order.positions(run, start, &cuts)?.into_iter().chain([run.len]);
            for (bucket, to) in buckets[side].iter_mut().zip(ends) {
                if from < to {
                    bucket.push(run.window(from..to)?);
                }
                from = to;
            }
            start += run.len;
        }
    }
    Ok(buckets)
}

pub fn all_to_host(runs: Vec<Handle>) -> Result<Vec<Stored>> {
    runs.into_iter().map(|run| to_host(&run)).collect()
}

impl Order {
    pub fn regroup<'a>(self: &Arc<Self>, cluster: &Cluster, part: Part) -> Result<Part<'a>> {
        let mut runs = self.runs(&cluster.crew, part)?;
        if cluster.ranks() > 1 {
            if let Equals::Combine(_) = self.equals {
                runs = self.merge(&cluster.crew, runs)?;
            }
            let [outgoing] =
                buckets([(self, all_to_host(runs)?)], &cluster.ranks, cluster.ranks())?;
            runs = cluster.ranks.exchange_elements(&self.layout, outgoing)?;
        }
        Part::of(&cluster.crew, &self.layout, &self.merge(&cluster.crew, runs)?)
    }

    /// What sorting a shard adds.
    fn shape(&self, input: Shape) -> Shape {
        let keyed = Layout::joined([&Layout::of(self.key.word_types()), &self.layout]);
        Shape { is_dense: false, ..input.storing(&keyed) }
    }

    pub fn runs(self: &Arc<Self>, crew: &Crew, part: Part) -> Result<Vec<Handle>> {
        let (shape, order) = (self.shape(part.shape), self.clone());
        let arrange = move |shard, _: &_| {
            site::at(order.site, || match &order.equals {
                Equals::Combine(by) => grouping::by_key(&shard, order.key.clone(), &by.0, &by.1),
                _ => sorted(&shard, order.key.clone(), usize::MAX),
            })
        };
        part.then(shape, self.layout.clone(), arrange).hold(crew)
    }

    /// One run, in shards.
    fn merge(self: &Arc<Self>, crew: &Crew, mut runs: Vec<Handle>) -> Result<Vec<Handle>> {
        if runs.len() <= 1 {
            return Ok(runs);
        }
        let len = runs.iter().map(|run| run.len_or_expected()).sum::<usize>();
        let footprint =
            self.shape(Shape::of_source(&self.layout, None)).storing(&self.layout).footprint;
        let largest = crew.largest_shard(footprint, Results::Resident);
        let count =
            if len <= largest { crew.devices.len() } else { len.div_ceil(largest.div_ceil(2)) };
        // Each run has a piece in each bucket, so both are kept few.
        if runs.len() > 16 * count + 256 {
            let short = runs.iter().map(to_host).collect::<Result<_>>()?;
            runs = self.arranged(crew, filling(short, largest))?;
        }
        let most = (largest / MIN_PIECE).max(16);
        let [buckets] = buckets([(self, all_to_host(runs)?)], &Ranks::default(), count.min(most))?;
        if count <= most {
            return self.arranged(crew, buckets);
        }
        // Each would otherwise keep its own half of the budget on the devices.
        let merged =
            |pieces| all_to_host(self.merge(crew, self.arranged(crew, filling(pieces, largest))?)?);
        let shards = buckets.into_iter().map(merged).collect::<Result<Vec<_>>>()?.concat();
        Ok(shards
            .into_iter()
            .map(|shard| Handle::stored(self.layout.clone(), None, shard))
            .collect())
    }

    /// A run of each list of pieces.
    fn arranged(self: &Arc<Self>, crew: &Crew, lists: Vec<Vec<Stored>>) -> Result<Vec<Handle>> {
        let len = |pieces: &[Stored]| pieces.iter().map(|piece| piece.len).sum::<usize>();
        let (lists, layout) = (&lists, &self.layout);
        let shape = Shape::of_source(layout, Some(lists.iter().map(|pieces| len(pieces)).sum()));
        let part = Part::new(shape, layout.clone(), move |_| {
            let mut lists = lists.iter().filter(|pieces| !pieces.is_empty());
            let join = move |pieces| {
                Ok(Handle::stored(layout.clone(), None, Stored::joined(&layout.columns, pieces)?))
            };
            Ok(Box::new(move |_| {
                Ok(lists.next().map(|pieces| Job::new(len(pieces), move || join(pieces))))
            }))
        });
        self.runs(crew, part)
    }

    /// The words of a key and its position, from each `stride` positions. It is at a scattered place
    /// there, or equally long runs would all be sampled alike.
    fn samples(&self, runs: &[Stored], mut start: usize, stride: usize) -> Result<Vec<u64>> {
        let mut samples = Vec::new();
        for run in runs {
            let own = start..start + run.len;
            let scattered =
                |n: usize| n * stride + philox([n as u32; 4], [0; 2])[0] as usize % stride;
            let positions = (own.start / stride..own.end.div_ceil(stride)).map(scattered);
            let positions = positions.filter(|it| own.contains(it)).map(|it| vec![it as u64]);
            let positions = on_host(&Layout::of([Ty::USIZE]), &Vec::from_iter(positions))?;
            samples.extend(self.looked_up(run, &positions, &|run, position| {
                [&self.key.words(&run.get(position[0] - Term::count(start))), position].concat()
            })?);
            start = own.end;
        }
        Ok(samples)
    }

    /// The scalars that `look` gives, in a run, for each of `wanted`.
    fn looked_up(
        &self,
        run: &Stored,
        wanted: &Handle,
        look: &dyn Fn(&Table, &[Term]) -> Vec<Term>,
    ) -> Result<Vec<u64>> {
        let run = Handle::stored(self.layout.clone(), None, run.clone());
        let found = wanted.map(&|wanted| look(&Table::of(&run), wanted))?;
        exec::fetch(found.node())?.to_scalars(&found.layout)
    }

    /// The first key and position of each bucket but the first.
    fn choose_cuts(&self, ranks: &Ranks, own: &[u64], count: usize) -> Result<Handle> {
        let layout = Layout::of(self.key.word_types().chain([Ty::USIZE]));
        let all = ranks.gather_values(own)?.concat();
        let mut samples = Vec::from_iter(all.chunks(layout.scalars.len()));
        samples.sort_unstable();
        let cuts = (1..count).filter_map(|cut| samples.get(cut * samples.len() / count));
        on_host(&layout, &Vec::from_iter(cuts.map(|cut| cut.to_vec())))
    }

    /// Where each cut falls in a run that begins at position `start`. Among equal keys, that is by
    /// position.
    fn positions(&self, run: &Stored, start: usize, cuts: &Handle) -> Result<Vec<usize>> {
        let positions = self.looked_up(run, cuts, &|run, cut| {
            let is_before = |index: Term| {
                let mut own = self.key.words(&run.get(index));
                own.extend(
                    matches!(self.equals, Equals::MayPart).then(|| index + Term::count(start)),
                );
                Key::is_less(&own, cut)
            };
            vec![partition_point(run.len(), &is_before)]
        })?;
        Ok(positions.into_iter().map(|position| position as usize).collect())
    }
}

/// Lists of neighbours that fill a shard. Each has at least two, so that there are fewer than before.
fn filling(pieces: Vec<Stored>, largest: usize) -> Vec<Vec<Stored>> {
    let (mut lists, mut len) = (Vec::<Vec<_>>::new(), 0);
    for piece in pieces {
        len += piece.len;
        match lists.last_mut() {
            Some(list) if list.len() < 2 || len <= largest => list.push(piece),
            _ => {
                len = piece.len;
                lists.push(vec![piece]);
            }
        }
    }
    lists
}
