//! Combining all elements: each shard's, then each rank's, then the ranks', always in order.

use std::ops::Range;

use super::carrying::last;
use super::part::share;
use super::{ShardedVec, on_host, operator};
use crate::error::Result;
use crate::exec::Results;
use crate::ir::Op;
use crate::site;
use crate::stage::{Arithmetic, Element, Int, Num, Ordered, SortKey, Staged};
use crate::vec::{CLVec, Combiner, Total};

impl<T: Element> ShardedVec<'_, T> {
    /// `reduce` serves the shards and their results alike.
    #[track_caller]
    fn combined(
        &self,
        reduce: impl Fn(&CLVec<T>) -> Result<Option<T>> + Sync,
    ) -> Result<Option<T>> {
        self.read(|cluster, part| {
            let combine = |partials: &[T]| reduce(&on_host(partials));
            let own = part.fold(&cluster.crew, |shard| reduce(&shard), combine)?;
            combine(&cluster.ranks.gather_values(own.as_slice())?.concat())
        })
    }

    /// As [`CLVec::reduce`]. Like every result, it is the same on all ranks.
    #[track_caller]
    pub fn reduce<R: Staged<Elem = T>>(
        &self,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<Option<T>> {
        match operator::<T, R>(op) {
            // Only the total of the earlier shards tells whether Rust's fold overflows in this one.
            checked @ Ok(Combiner { checked: Some(_), .. }) => self.scan_by(checked).combined(last),
            other => self.combined(|shard| shard.reduce_by(other.as_ref().map_err(Clone::clone)?)),
        }
    }

    /// As [`CLVec::any`].
    #[track_caller]
    pub fn any<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        Ok(self.map(predicate).max()?.unwrap_or(false))
    }

    /// As [`CLVec::all`].
    #[track_caller]
    pub fn all<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        Ok(self.map(predicate).min()?.unwrap_or(true))
    }

    /// As [`CLVec::position`].
    #[track_caller]
    pub fn position<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> Result<Option<usize>> {
        self.map(predicate).enumerate().filter(|(_, holds)| holds).map(|(index, _)| index).min()
    }

    /// As [`CLVec::min_by_key`].
    #[track_caller]
    pub fn min_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        let keyed = self.map(|element| (key(element), element));
        Ok(keyed.combined(|shard| shard.min_by_key(|(key, _)| key))?.map(|(_, element)| element))
    }

    /// As [`CLVec::max_by_key`].
    #[track_caller]
    pub fn max_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        let keyed = self.map(|element| (key(element), element));
        Ok(keyed.combined(|shard| shard.max_by_key(|(key, _)| key))?.map(|(_, element)| element))
    }

    /// Adds up the shards' counts. Each rank adds one stretch of the bins for all.
    #[track_caller]
    fn counted(&self, count: impl Fn(&CLVec<T>) -> CLVec<usize> + Sync) -> CLVec<usize> {
        fn add(totals: &mut [usize], counts: &[usize]) {
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        let totals = self.read(|cluster, mut part| {
            let mut totals = count(&on_host(&[])).into_vec()?;
            part.shape.shortest = totals.len();
            part.pass(
                &cluster.crew,
                Results::Large,
                |shard| count(&shard).into_vec(),
                |counts| {
                    add(&mut totals, &counts);
                    Ok(())
                },
            )?;
            let stretch = |rank| &totals[share(totals.len(), rank, cluster.ranks())];
            let mut own = vec![0; stretch(cluster.rank()).len()];
            for counts in cluster.ranks.exchange_values((0..cluster.ranks()).map(stretch))? {
                add(&mut own, &counts);
            }
            Ok(cluster.ranks.gather_values(&own)?.concat())
        });
        totals.map_or_else(|error| CLVec::new(Err(error)), CLVec::from)
    }
}

impl<T: Arithmetic> ShardedVec<'_, T> {
    /// As [`CLVec::sum`].
    #[track_caller]
    pub fn sum(&self) -> Result<T> {
        self.total(Op::Add)
    }

    /// As [`CLVec::product`].
    #[track_caller]
    pub fn product(&self) -> Result<T> {
        self.total(Op::Mul)
    }

    #[track_caller]
    fn total(&self, op: Op) -> Result<T> {
        let total = Total::of::<T>(op)?;
        let partial = self.read(|cluster, part| {
            let each = |shard: CLVec<T>| total.partial(&shard.handle);
            let own = part.fold(&cluster.crew, each, |partials| total.combined(partials))?;
            let mut partials = cluster.ranks.gather_values(&own.unwrap_or_default())?;
            partials.retain(|partial| !partial.is_empty());
            total.combined(&partials)
        })?;
        site::at(site::caller(), || total.finish(partial))
    }
}

impl<T: Ordered> ShardedVec<'_, T> {
    /// As [`CLVec::min`].
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>> {
        self.combined(CLVec::min)
    }

    /// As [`CLVec::max`].
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>> {
        self.combined(CLVec::max)
    }
}

impl<T: Num> ShardedVec<'_, T> {
    /// As [`CLVec::histogram`], but it counts now. An error comes out when the counts are read.
    #[must_use]
    #[track_caller]
    pub fn histogram(&self, range: Range<T>, bins: usize) -> CLVec<usize> {
        self.counted(|shard| shard.histogram(range.clone(), bins))
    }
}

impl<T: Int> ShardedVec<'_, T> {
    /// As [`CLVec::bincount`], but it counts now. An error comes out when the counts are read.
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, bins: usize) -> CLVec<usize> {
        self.counted(|shard| shard.bincount(bins))
    }
}
