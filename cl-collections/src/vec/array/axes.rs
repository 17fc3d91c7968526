//! Reduces, scans and sorts along an axis.

use super::CLArray;
use crate::algorithms::Operator;
use crate::eager::reducing::Total;
use crate::ir::Op;
use crate::rank::{Below, Rank};
use crate::stage::{Arithmetic, Element, Key, Ordered, SortKey, Staged, erase};

impl<T: Element, const D: usize> CLArray<T, D> {
    /// The elements along an axis, combined in their order; `op` is as for
    /// [`CLVec::reduce`](crate::CLVec::reduce). An empty axis is an error, for all but a sum.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.reduce_axis(0, |a, b| a * b).to_vec()?, [0, 4, 10]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reduce_axis<R: Staged<Elem = T>, const E: usize>(
        &self,
        axis: usize,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> CLArray<T, E>
    where
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.reduce(axis, &self.flat.operator(op)?))
    }

    /// The sums along an axis. Those of an empty one are 0.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.sum_axis(1).to_vec()?, [3, 12]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn sum_axis<const E: usize>(&self, axis: usize) -> CLArray<T, E>
    where
        T: Arithmetic,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.sum(axis, &Total::of::<T>(Op::Add).0, false))
    }

    /// The sums along an axis, divided by its length. Integers round towards zero.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.mean_axis(1).to_vec()?, [1, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn mean_axis<const E: usize>(&self, axis: usize) -> CLArray<T, E>
    where
        T: Arithmetic,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.sum(axis, &Total::of::<T>(Op::Add).0, true))
    }

    /// The smallest elements along an axis, as [`CLVec::min`](crate::CLVec::min) finds them.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.min_axis(1).to_vec()?, [0, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn min_axis<const E: usize>(&self, axis: usize) -> CLArray<T, E>
    where
        T: Ordered,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.reduce(axis, &Operator::trusted(erase::of_pair(T::least)?)))
    }

    /// The largest elements along an axis, as [`CLVec::max`](crate::CLVec::max) finds them.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.max_axis(1).to_vec()?, [2, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn max_axis<const E: usize>(&self, axis: usize) -> CLArray<T, E>
    where
        T: Ordered,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.reduce(axis, &Operator::trusted(erase::of_pair(T::greatest)?)))
    }

    /// The positions of the smallest elements along an axis: the first of equals, and a NaN only if
    /// all are.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([4, 2, 2]).reshape([1, 3]).argmin_axis(1).to_vec()?, [1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn argmin_axis<const E: usize>(&self, axis: usize) -> CLArray<usize, E>
    where
        T: SortKey,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.position_of_extreme(axis, &Key::of::<T>()?, false))
    }

    /// As [`argmin_axis`](Self::argmin_axis), of the largest.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2, 4, 4]).reshape([1, 3]).argmax_axis(1).to_vec()?, [1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn argmax_axis<const E: usize>(&self, axis: usize) -> CLArray<usize, E>
    where
        T: SortKey,
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.position_of_extreme(axis, &Key::of::<T>()?, true))
    }

    /// Each element combined with all before it along an axis.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.scan_axis(1, |a, b| a + b).to_vec()?, [0, 1, 3, 3, 7, 12]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn scan_axis<R: Staged<Elem = T>>(
        &self,
        axis: usize,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|array| array.scan(axis, &self.flat.operator(op)?))
    }

    /// With each line along an axis sorted, as by [`CLVec::sorted`](crate::CLVec::sorted).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([3, 1, 2, 0]).reshape([2, 2]).sorted_axis(1).to_vec()?, [1, 3, 0, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn sorted_axis(&self, axis: usize) -> Self
    where
        T: SortKey,
    {
        self.derive(|array| array.sorted(axis, &Key::of::<T>()?))
    }
}
