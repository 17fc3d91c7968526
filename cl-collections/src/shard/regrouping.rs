//! Sorting and grouping, as a sample sort.
//!
//! Each shard is put in order by itself, which makes a run. Samples of the runs' keys give cuts
//! that share the elements out evenly: among the ranks, and then among buckets that fit a device.
//! A bucket's pieces keep the order of their runs, so that putting it in order is stable.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::part::{Part, Shape, clvec_of, to_host};
use super::ranks::Ranks;
use super::{Cluster, ShardedVec, on_host, operator, staged};
use crate::device::Device;
use crate::element::layout_of;
use crate::error::Result;
use crate::exec::{Crew, Job, Results};
use crate::ir::{Function, Inst};
use crate::plan::{Body, Operation};
use crate::random::philox;
use crate::site;
use crate::stage::toolkit::{is_less, table};
use crate::stage::{Element, GroupKey, SortKey, Staged};
use crate::storage::Stored;
use crate::sync::lock;
use crate::vec::{CLVec, Combiner, argument, called_on_input};

/// A bucket's size then varies by about a sixteenth.
const SAMPLES_PER_BUCKET: usize = 256;
/// Where pieces would be shorter, buckets are cut in several rounds.
const SHORTEST_PIECE: usize = 1 << 10;

type Arrange<T> = Arc<dyn Fn(CLVec<T>) -> CLVec<T> + Send + Sync>;

struct Order<T, K> {
    key: Body,
    /// Sorts or groups one shard.
    arrange: Arrange<T>,
    /// If so, equal keys must meet in one bucket. If not, cuts can fall between them.
    groups: bool,
    key_type: PhantomData<fn() -> K>,
}

impl<T: Element, K: SortKey> Order<T, K> {
    fn regroup<'a>(&self, cluster: &Cluster, part: Part<T>) -> Result<Part<'a, T>> {
        let mut runs = self.runs(&cluster.crew, part)?;
        if cluster.ranks() > 1 {
            if self.groups {
                runs = self.merge(&cluster.crew, runs)?;
            }
            let outgoing = self.buckets(runs, &cluster.ranks, cluster.ranks())?;
            runs = cluster.ranks.exchange_elements(outgoing)?;
        }
        Part::of(&cluster.crew, &self.merge(&cluster.crew, runs)?)
    }

    /// What sorting a shard adds.
    fn shape(input: Shape) -> Shape {
        Shape { is_dense: false, ..input.storing::<(K, T)>() }
    }

    fn runs(&self, crew: &Crew, part: Part<T>) -> Result<Vec<CLVec<T>>> {
        let (shape, arrange) = (Self::shape(part.shape), self.arrange.clone());
        part.then(shape, move |shard| arrange(shard)).hold(crew)
    }

    /// One run, in shards.
    fn merge(&self, crew: &Crew, mut runs: Vec<CLVec<T>>) -> Result<Vec<CLVec<T>>> {
        if runs.len() <= 1 {
            return Ok(runs);
        }
        let len = runs.iter().map(CLVec::len).sum::<Result<usize>>()?;
        let footprint = Self::shape(Shape::of_source::<T>(None)).storing::<T>().footprint;
        let largest = crew.largest_shard(footprint, Results::Resident);
        let count =
            if len <= largest { crew.devices.len() } else { len.div_ceil(largest.div_ceil(2)) };
        // Each run has a piece in each bucket, so both are kept few.
        if runs.len() > 16 * count + 256 {
            let short = runs.iter().map(to_host).collect::<Result<_>>()?;
            runs = self.arranged(crew, filling(short, largest))?;
        }
        let most = (largest / SHORTEST_PIECE).max(16);
        let buckets = self.buckets(runs, &Ranks::default(), count.min(most))?;
        if count <= most {
            return self.arranged(crew, buckets);
        }
        let merged = |pieces| self.merge(crew, self.arranged(crew, filling(pieces, largest))?);
        Ok(buckets.into_iter().map(merged).collect::<Result<Vec<_>>>()?.concat())
    }

    /// A run of each list of pieces.
    fn arranged(&self, crew: &Crew, lists: Vec<Vec<Stored>>) -> Result<Vec<CLVec<T>>> {
        let len = |pieces: &[Stored]| pieces.iter().map(|piece| piece.len).sum::<usize>();
        let (lists, columns) = (&lists, &layout_of::<T>().columns);
        let shape = Shape::of_source::<T>(Some(lists.iter().map(|pieces| len(pieces)).sum()));
        let part = Part::new(shape, move |_| {
            let mut lists = lists.iter().filter(|pieces| !pieces.is_empty());
            let join = move |pieces| Stored::joined(columns, pieces).map(clvec_of);
            Ok(Box::new(move |_| {
                Ok(lists.next().map(|pieces| Job::new(len(pieces), move || join(pieces))))
            }))
        });
        self.runs(crew, part)
    }

    /// Each bucket's pieces of these runs, where the buckets are even over all `ranks`.
    fn buckets(
        &self,
        runs: Vec<CLVec<T>>,
        ranks: &Ranks,
        count: usize,
    ) -> Result<Vec<Vec<Stored>>> {
        let runs = runs.into_iter().map(|run| to_host(&run)).collect::<Result<Vec<_>>>()?;
        if count == 1 {
            return Ok(vec![runs]);
        }
        let lens = ranks.gather_values(&[runs.iter().map(|run| run.len).sum::<usize>()])?.concat();
        let first = lens[..ranks.own()].iter().sum();
        let stride = (lens.iter().sum::<usize>() / count.saturating_mul(SAMPLES_PER_BUCKET)).max(1);
        let cuts = on_host(&choose_cuts(ranks, &self.samples(&runs, first, stride)?, count)?);

        let (mut buckets, mut start) = (vec![Vec::new(); count], first);
        for run in &runs {
            let mut from = 0;
            let ends = self.positions(run, start, &cuts)?.into_iter().chain([run.len]);
            for (bucket, to) in buckets.iter_mut().zip(ends) {
                if from < to {
                    bucket.push(run.window(from..to)?);
                }
                from = to;
            }
            start += run.len;
        }
        Ok(buckets)
    }

    fn keys(&self, run: &Stored) -> CLVec<K> {
        let run = clvec_of::<T>(run.clone()).to_device(&Device::host());
        run.apply(None, Ok(self.key.clone()), Operation::Map)
    }

    /// A key with its position from each `stride` positions. It is at a scattered place there, or
    /// equally long runs would all be sampled alike.
    fn samples(&self, runs: &[Stored], mut start: usize, stride: usize) -> Result<Vec<(K, usize)>> {
        let mut samples = Vec::new();
        for run in runs {
            let own = start..start + run.len;
            let scattered =
                |n: usize| n * stride + philox([n as u32; 4], [0; 2])[0] as usize % stride;
            let positions = (own.start / stride..own.end.div_ceil(stride)).map(scattered);
            let positions = Vec::from_iter(positions.filter(|position| own.contains(position)));
            let keys = self.keys(run).gather(&on_host(&positions).map(|position| position - start));
            samples.extend(keys.to_vec()?.into_iter().zip(positions));
            start = own.end;
        }
        Ok(samples)
    }

    /// Where each cut falls in a run that begins at position `start`. Among equal keys, that is by
    /// position.
    fn positions(
        &self,
        run: &Stored,
        start: usize,
        cuts: &CLVec<(K, usize)>,
    ) -> Result<Vec<usize>> {
        let keys = self.keys(run);
        let position = |(cut, position): <(K, usize) as Element>::Sym| {
            let below = table(&keys).partition_point(|key| is_less(key.pack(), cut.pack()));
            if self.groups {
                return below;
            }
            let up_to = table(&keys).partition_point(|key| !is_less(cut.pack(), key.pack()));
            position.saturating_sub(start).max(below).min(up_to)
        };
        cuts.map_once(position).into_vec()
    }
}

fn computes_with_floats(function: &Function) -> bool {
    function.body.iter().any(|(ty, _)| ty.is_float())
        && function.insts().any(|inst| matches!(inst, Inst::Apply(..)))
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

/// The first key and position of each bucket but the first.
fn choose_cuts<K: SortKey>(
    ranks: &Ranks,
    own: &[(K, usize)],
    count: usize,
) -> Result<Vec<(K, usize)>> {
    let samples =
        on_host(&ranks.gather_values(own)?.concat()).sorted_by_key(|(key, _)| key).into_vec()?;
    Ok((1..count).filter_map(|cut| samples.get(cut * samples.len() / count).copied()).collect())
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// The result is kept from its first read on.
    #[track_caller]
    fn regrouped<K: SortKey>(
        &self,
        key: Result<Body>,
        groups: bool,
        arrange: impl Fn(CLVec<T>) -> CLVec<T> + Send + Sync + 'static,
    ) -> Self {
        let site = site::caller();
        let arrange: Arrange<T> = Arc::new(move |shard| site::at(site, || arrange(shard)));
        let order = key.map(|key| Order::<T, K> { key, arrange, groups, key_type: PhantomData });
        // The input, until the result takes its place.
        let state = Mutex::new(Err::<Part<T>, _>(self.prepare.clone()));
        ShardedVec::new(&self.cluster, self.steps + 1, move |cluster| {
            let input = match &*lock(&state) {
                Ok(kept) => return Ok(kept.clone()),
                Err(input) => input.clone(),
            };
            let part = order.as_ref().map_err(Clone::clone)?.regroup(cluster, input()?)?;
            // All ranks keep it or none does, or they would not make the same exchanges next time.
            cluster.ranks.gather_values::<u8>(&[])?;
            *lock(&state) = Ok(part.clone());
            Ok(part)
        })
    }

    /// As [`CLVec::sorted`]. It holds all elements, on the host if they exceed half of the budget,
    /// and the ranks end with about as many each.
    #[must_use]
    #[track_caller]
    pub fn sorted(&self) -> Self
    where
        T: SortKey,
    {
        self.sorted_by_key(|element| element)
    }

    /// As [`CLVec::sorted_by_key`], which is stable, and as [`sorted`](Self::sorted).
    #[must_use]
    #[track_caller]
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(&self, key: impl Fn(T::Sym) -> R) -> Self {
        match staged(|| called_on_input::<T, R>(&key)) {
            // Devices can round a key differently, and cutting a run must see the keys that sorted it.
            Ok(body) if computes_with_floats(&body.function) => {
                let keyed = self.map(|element| (key(element), element));
                let first = staged(|| argument::<(R::Elem, T)>().0);
                keyed.sorted_by::<R::Elem>(first).map(|(_, element)| element)
            }
            body => self.sorted_by::<R::Elem>(body),
        }
    }

    #[track_caller]
    fn sorted_by<K: SortKey>(&self, key: Result<Body>) -> Self {
        self.regrouped::<K>(key.clone(), false, move |shard| {
            shard.first_by::<K>(usize::MAX, key.clone())
        })
    }
}

impl<K: GroupKey, V: Element> ShardedVec<'_, (K, V)> {
    /// As [`CLVec::reduce_by_key`]. It holds each shard's groups until all shards have passed.
    #[must_use]
    #[track_caller]
    pub fn reduce_by_key<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        match operator::<V, R>(&op) {
            // Only the total of a key's earlier values tells whether Rust's fold overflows.
            Ok(Combiner { checked: Some(_), .. }) => {
                let running = self.sorted_by_key(|(key, _)| key).scan_runs(op);
                running.grouped(operator::<V, _>(|_, last| last))
            }
            other => self.grouped(other),
        }
    }

    #[track_caller]
    fn grouped(&self, operator: Result<Combiner>) -> Self {
        let key = operator.clone().and_then(|_| staged(|| argument::<(K, V)>().0));
        self.regrouped::<K>(key, true, move |shard| shard.group_by(operator.clone(), None))
    }
}
