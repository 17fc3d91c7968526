//! Sorting.

use std::cmp::Reverse;

use super::CLVec;
use crate::algorithms::sort::sorted;
use crate::stage::{Element, Key, SortKey, Staged};

impl<T: Element> CLVec<T> {
    /// The elements in ascending order. Floats order as `total_cmp` does, but every NaN comes last.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([3, -1, 2]).sorted().to_vec()?, [-1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sorted(&self) -> Self
    where
        T: SortKey,
    {
        self.derive(|input| sorted(input, Key::of::<T>()?, usize::MAX))
    }

    /// The elements in the order of their keys. Equal ones keep their order.
    ///
    /// A key is a number, a `bool`, a fieldless enum, a tuple or an array of keys, or
    /// [`Reverse`] of a key.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use std::cmp::Reverse;
    ///
    /// let scores = CLVec::from([(1, 0.5), (2, 0.9), (3, 0.5)]);
    /// let ranking = scores.sorted_by_key(|(_, score)| Reverse(score));
    /// assert_eq!(ranking.to_vec()?, [(2, 0.9), (1, 0.5), (3, 0.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(&self, key: impl Fn(T::Sym) -> R) -> Self {
        self.k_smallest_by_key(usize::MAX, key)
    }

    /// The `k` elements with the smallest keys, in ascending order. It does not sort the others, and
    /// takes a NaN only when nothing else is left.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3, 0]).k_smallest_by_key(2, |x| x.abs()).to_vec()?, [0, -1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn k_smallest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.derive(|input| sorted(input, Key::by::<T, R>(key, self.has_fast_math)?, k))
    }

    /// The `k` elements with the largest keys, in descending order. It does not sort the others, and
    /// takes a NaN only when nothing else is left.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3, 0]).k_largest_by_key(2, |x| x).to_vec()?, [5, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn k_largest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.k_smallest_by_key(k, |element| Reverse(key(element)))
    }
}
