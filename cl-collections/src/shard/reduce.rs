//! Combining all elements: each shard's, then each rank's, then the ranks', always in order.

use std::ops::Range;

use super::part::share;
use super::steps::Steps;
use super::{ShardedVec, operator};
use crate::algorithms::Operator;
use crate::algorithms::counting::{Ends, bincount, histogram};
use crate::eager::reading::last;
use crate::eager::reducing::{Reduced, Reduction, Total, on_host};
use crate::element::{from_bits, last_from_bits, layout_of};
use crate::error::{Error, Result};
use crate::exec::{Combine, Results};
use crate::graph::Handle;
use crate::ir::Op;
use crate::site;
use crate::stage::{Arithmetic, Element, Int, Key, Num, Ordered, SortKey, Staged, erase};
use crate::vec::CLVec;

impl Steps<'_> {
    #[track_caller]
    fn folded(&self, each: &(dyn Fn(Handle) -> Reduced + Sync), combine: Combine) -> Reduced {
        self.read(|cluster, part| {
            let all = cluster.ranks.gather_element(part.fold(&cluster.crew, each, combine)?)?;
            combine(&Vec::from_iter(all.into_iter().flatten()))
        })
    }

    /// Even where the reduction has failed, all ranks take part.
    #[track_caller]
    fn reduced(&self, reduction: Result<&Reduction, &Error>) -> Reduced {
        let reduction = || reduction.map_err(Clone::clone);
        self.folded(&|shard| reduction()?.of(&shard), &|partials| {
            reduction()?.of_partials(partials)
        })
    }

    #[track_caller]
    fn fold(&self, operator: Result<Operator>) -> Reduced {
        match operator {
            // Only the total of the earlier shards tells whether Rust's fold overflows in this one.
            Ok(Operator { checked: Some(_), .. }) => self
                .scan(operator)
                .folded(&|shard| last(&shard), &|lasts| Ok(lasts.last().cloned())),
            other => self.reduced(other.map(|it| Reduction::by(it.wrapping)).as_ref()),
        }
    }

    /// Adds up the shards' counts. Each rank adds one share of the bins for all.
    #[track_caller]
    fn counted(&self, count: &(dyn Fn(&Handle) -> Result<Handle> + Sync)) -> CLVec<usize> {
        fn add(totals: &mut [usize], counts: &[usize]) {
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        let count = |shard| CLVec::<usize>::new(count(&shard)).into_vec();
        let totals = self.read(|cluster, mut part| {
            let mut totals = count(on_host(&part.layout, &[])?)?;
            part.shape.shortest = totals.len();
            part.pass(&cluster.crew, Results::Large, count, |counts| {
                add(&mut totals, &counts);
                Ok(())
            })?;
            let bins = |rank| &totals[share(totals.len(), rank, cluster.ranks())];
            let mut own = vec![0; bins(cluster.rank()).len()];
            for counts in cluster.ranks.exchange_values((0..cluster.ranks()).map(bins))? {
                add(&mut own, &counts);
            }
            Ok(cluster.ranks.gather_values(&own)?.concat())
        });
        totals.map_or_else(|error| CLVec::new(Err(error)), CLVec::from)
    }
}

impl<T: Element> ShardedVec<'_, T> {
    #[track_caller]
    fn reduced<U: Element>(&self, reduction: Result<Reduction>) -> Result<Option<U>> {
        self.steps.reduced(reduction.as_ref()).map(last_from_bits)
    }

    /// As [`CLVec::reduce`]. Like every result, it is the same on all ranks.
    #[track_caller]
    pub fn reduce<R: Staged<Elem = T>>(
        &self,
        op: impl Fn(T::Sym, T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Result<Option<T>> {
        self.steps.fold(operator::<T, R>(op)).map(last_from_bits)
    }

    /// As [`CLVec::any`].
    #[track_caller]
    pub fn any<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        let any = erase::unary::<T, R>(predicate).and_then(|it| Reduction::of_flags(it, Op::Max));
        Ok(self.reduced(any)?.unwrap_or(false))
    }

    /// As [`CLVec::all`].
    #[track_caller]
    pub fn all<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        let all = erase::unary::<T, R>(predicate).and_then(|it| Reduction::of_flags(it, Op::Min));
        Ok(self.reduced(all)?.unwrap_or(true))
    }

    /// As [`CLVec::position`].
    #[track_caller]
    pub fn position<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> Result<Option<usize>> {
        let predicate = erase::unary::<T, R>(predicate);
        self.enumerate()
            .reduced(predicate.and_then(|it| Reduction::of_position(&layout_of::<T>(), &it)))
    }

    /// As [`CLVec::min_by_key`].
    #[track_caller]
    pub fn min_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        self.reduced(
            Key::by::<T, R>(key, false)
                .and_then(|it| Reduction::of_extreme(&layout_of::<T>(), &it, false)),
        )
    }

    /// As [`CLVec::max_by_key`].
    #[track_caller]
    pub fn max_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        self.reduced(
            Key::by::<T, R>(key, false)
                .and_then(|it| Reduction::of_extreme(&layout_of::<T>(), &it, true)),
        )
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
        self.total(const { crate::stage::Total::product_of::<T>() })
    }

    #[track_caller]
    fn total(&self, op: Op) -> Result<T> {
        Ok(from_bits(&site::at_caller(|| {
            Total::of::<T>(op).compute(&|it| self.steps.reduced(Ok(it)))
        })?))
    }
}

impl<T: Ordered> ShardedVec<'_, T> {
    /// As [`CLVec::min`].
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>> {
        self.reduced(erase::of_pair(T::least).map(Reduction::by))
    }

    /// As [`CLVec::max`].
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>> {
        self.reduced(erase::of_pair(T::greatest).map(Reduction::by))
    }
}

impl<T: Num> ShardedVec<'_, T> {
    /// As [`CLVec::histogram`], but it counts now. An error comes out when the counts are read.
    #[must_use]
    #[track_caller]
    pub fn histogram(&self, range: Range<T>, bins: usize) -> CLVec<usize> {
        self.steps.counted(&|shard| histogram(shard, Ends::of(range.start, range.end)?, bins))
    }
}

impl<T: Int> ShardedVec<'_, T> {
    /// As [`CLVec::bincount`], but it counts now. An error comes out when the counts are read.
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, bins: usize) -> CLVec<usize> {
        self.steps.counted(&|shard| bincount(shard, bins))
    }
}
