//! Sorting and grouping, as a sample sort.
//!
//! Each shard is put in order by itself, which makes a run. Samples of the runs' keys give cuts
//! that share the elements out evenly: among the ranks, and then among buckets that fit a device.
//! A bucket's pieces keep the order of their runs, so that putting it in order is stable.

use std::sync::{Arc, Mutex};

use super::part::{Part, Shape, to_host};
use super::ranks::Ranks;
use super::steps::Steps;
use super::{Cluster, ShardedVec, operator};
use crate::algorithms::sort::sorted;
use crate::algorithms::{Operator, grouping};
use crate::eager::reducing::on_host;
use crate::element::layout_of;
use crate::error::{Location, Result};
use crate::exec::{self, Crew, Job, Results};
use crate::graph::{Handle, Operation};
use crate::ir::{Layout, Ty};
use crate::random::philox;
use crate::site;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, function, partition_point};
use crate::stage::{Element, GroupKey, Key, SortKey, Staged};
use crate::storage::Stored;
use crate::sync::lock;

/// A bucket's size then varies by about a sixteenth.
const SAMPLES_PER_BUCKET: usize = 256;
/// Where pieces would be shorter, buckets are cut in several rounds.
const MIN_PIECE: usize = 1 << 10;

struct Order {
    layout: Layout,
    key: Key,
    /// With one, equal keys must meet in one bucket. Without, cuts can fall between them.
    groups: Option<(Equality, Operator)>,
    site: Option<Location>,
}

impl Order {
    fn regroup<'a>(self: &Arc<Self>, cluster: &Cluster, part: Part) -> Result<Part<'a>> {
        let mut runs = self.runs(&cluster.crew, part)?;
        if cluster.ranks() > 1 {
            if self.groups.is_some() {
                runs = self.merge(&cluster.crew, runs)?;
            }
            let outgoing = self.buckets(runs, &cluster.ranks, cluster.ranks())?;
            runs = cluster.ranks.exchange_elements(&self.layout, outgoing)?;
        }
        Part::of(&cluster.crew, &self.layout, &self.merge(&cluster.crew, runs)?)
    }

    /// What sorting a shard adds.
    fn shape(&self, input: Shape) -> Shape {
        let keyed = Layout::joined([&Layout::of(self.key.word_types()), &self.layout]);
        Shape { is_dense: false, ..input.storing(&keyed) }
    }

    fn runs(self: &Arc<Self>, crew: &Crew, part: Part) -> Result<Vec<Handle>> {
        let (shape, order) = (self.shape(part.shape), self.clone());
        let arrange = move |shard, _: &_| {
            site::at(order.site, || match &order.groups {
                Some((equality, op)) => grouping::by_key(&shard, order.key.clone(), equality, op),
                None => sorted(&shard, order.key.clone(), usize::MAX),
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
        let buckets = self.buckets(runs, &Ranks::default(), count.min(most))?;
        if count <= most {
            return self.arranged(crew, buckets);
        }
        let merged = |pieces| self.merge(crew, self.arranged(crew, filling(pieces, largest))?);
        Ok(buckets.into_iter().map(merged).collect::<Result<Vec<_>>>()?.concat())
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

    /// Each bucket's pieces of these runs, where the buckets are even over all `ranks`.
    fn buckets(&self, runs: Vec<Handle>, ranks: &Ranks, count: usize) -> Result<Vec<Vec<Stored>>> {
        let runs = runs.into_iter().map(|run| to_host(&run)).collect::<Result<Vec<_>>>()?;
        if count == 1 {
            return Ok(vec![runs]);
        }
        let lens = ranks.gather_values(&[runs.iter().map(|run| run.len).sum::<usize>()])?.concat();
        let first = lens[..ranks.own()].iter().sum();
        let stride = (lens.iter().sum::<usize>() / count.saturating_mul(SAMPLES_PER_BUCKET)).max(1);
        let cuts = self.choose_cuts(ranks, &self.samples(&runs, first, stride)?, count)?;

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
                own.extend(self.groups.is_none().then(|| index + Term::count(start)));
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

impl Steps<'_> {
    /// The result is kept from its first read on.
    #[track_caller]
    fn regrouped(
        &self,
        layout: Layout,
        key: Result<Key>,
        groups: Option<Result<(Equality, Operator)>>,
    ) -> Self {
        let site = site::caller();
        let order = groups
            .transpose()
            .and_then(|groups| Ok(Arc::new(Order { layout, key: key?, groups, site })));
        // The input, until the result takes its place.
        let state = Mutex::new(Err::<Part, _>(self.prepare.clone()));
        Steps::new(&self.cluster, self.count + 1, move |cluster| {
            let input = match &*lock(&state) {
                Ok(kept) => return Ok(kept.clone()),
                Err(input) => input.clone(),
            };
            let part = order.clone()?.regroup(cluster, input()?)?;
            // All ranks keep it or none does, or they would not make the same exchanges next time.
            cluster.ranks.gather_values::<u8>(&[])?;
            *lock(&state) = Ok(part.clone());
            Ok(part)
        })
    }

    #[track_caller]
    fn sorted(&self, layout: Layout, key: Result<Key>) -> Self {
        let Ok(key @ Key { rounds: true, .. }) = &key else {
            return self.regrouped(layout, key, None);
        };
        // Cutting a run must see the keys that sorted it.
        let words = Layout::of(key.word_types());
        let keyed = Layout::joined([&words, &layout]);
        let start = function(&[&layout], &|element| [&key.words(element), element].concat());
        let end = function(&[&keyed], &|keyed| keyed[words.scalars.len()..].into());
        let keyed = self.apply(Operation::Map, start, keyed.clone()).regrouped(
            keyed,
            Key::of_words(&words),
            None,
        );
        keyed.apply(Operation::Map, end, layout)
    }

    #[track_caller]
    fn grouped(
        &self,
        pair: Layout,
        key: Result<Key>,
        equality: Result<Equality>,
        op: Result<Operator>,
    ) -> Self {
        let (Ok(Operator { checked: Some(_), .. }), Ok(Equality { scalars, .. })) =
            (&op, &equality)
        else {
            return self.regrouped(pair, key, Some(equality.and_then(|it| Ok((it, op?)))));
        };
        // Only the total of a key's earlier values tells whether Rust's fold overflows.
        let [_, value] = pair.split_at(*scalars);
        let last = function(&[&value, &value], &|both| both[both.len() / 2..].into());
        let running =
            self.sorted(pair.clone(), key.clone()).scan_runs(pair.clone(), equality.clone(), op);
        running.grouped(pair, key, equality, last.map(Operator::trusted))
    }
}

impl<T: Element> ShardedVec<'_, T> {
    /// As [`CLVec::sorted`](crate::CLVec::sorted). It holds all elements, on the host if they exceed half of the budget,
    /// and the ranks end with about as many each.
    #[must_use]
    #[track_caller]
    pub fn sorted(&self) -> Self
    where
        T: SortKey,
    {
        self.steps.sorted(layout_of::<T>(), Key::of::<T>()).typed()
    }

    /// As [`CLVec::sorted_by_key`](crate::CLVec::sorted_by_key), which is stable, and as [`sorted`](Self::sorted).
    #[must_use]
    #[track_caller]
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(&self, key: impl Fn(T::Sym) -> R) -> Self {
        self.steps.sorted(layout_of::<T>(), Key::by::<T, R>(key, false)).typed()
    }
}

impl<K: GroupKey, V: Element> ShardedVec<'_, (K, V)> {
    /// As [`CLVec::reduce_by_key`](crate::CLVec::reduce_by_key). It holds each shard's groups until all shards have passed.
    #[must_use]
    #[track_caller]
    pub fn reduce_by_key<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        let (key, equality) = (Key::of::<K>(), Equality::of::<K>());
        self.steps.grouped(layout_of::<(K, V)>(), key, equality, operator::<V, R>(op)).typed()
    }
}
