//! Methods for sorted input. Where it is not sorted their results are unspecified, and nothing worse.

use super::CLVec;
use crate::algorithms::merging::{self, SetOperation};
use crate::stage::{Element, Key, SortKey, Staged};

impl<T: Element> CLVec<T> {
    /// As [`merge`](Self::merge), of collections that are sorted by this key.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let merged = CLVec::from([1, -3]).merge_by_key(&CLVec::from([-1, 2]), |x| x.abs());
    /// assert_eq!(merged.to_vec()?, [1, -1, 2, -3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn merge_by_key<R: Staged<Elem: SortKey>>(
        &self,
        other: &Self,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.derive(|first| {
            merging::merge(first, &other.handle, &Key::by::<T, R>(key, self.has_fast_math)?)
        })
    }
}

/// These take collections in the order of [`sorted`](Self::sorted). Any other gives unspecified elements.
impl<T: SortKey> CLVec<T> {
    /// The elements of both, in order. Of equals, this collection's come first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 4]).merge(&CLVec::from([2, 3])).to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn merge(&self, other: &Self) -> Self {
        self.derive(|first| merging::merge(first, &other.handle, &Key::of::<T>()?))
    }

    /// Each element as often as the side that has more of it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 1, 2]).set_union(&CLVec::from([1, 3])).to_vec()?, [1, 1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn set_union(&self, other: &Self) -> Self {
        self.of_sets(other, SetOperation::Union)
    }

    /// Each element as often as the side that has fewer of it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 1, 2]).set_intersection(&CLVec::from([1, 3])).to_vec()?, [1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn set_intersection(&self, other: &Self) -> Self {
        self.of_sets(other, SetOperation::Intersection)
    }

    /// Each element as many more times as this collection has it than `other`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 1, 2]).set_difference(&CLVec::from([1, 3])).to_vec()?, [1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn set_difference(&self, other: &Self) -> Self {
        self.of_sets(other, SetOperation::Difference)
    }

    /// Each element as many more times as one side has it than the other.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 1, 2]).set_symmetric_difference(&CLVec::from([1, 3])).to_vec()?, [1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn set_symmetric_difference(&self, other: &Self) -> Self {
        self.of_sets(other, SetOperation::SymmetricDifference)
    }

    #[track_caller]
    fn of_sets(&self, other: &Self, operation: SetOperation) -> Self {
        self.derive(|first| merging::of_sets([first, &other.handle], &Key::of::<T>()?, operation))
    }

    /// For each needle, how many elements are less. The needles can be in any order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 3, 3]).lower_bounds(&CLVec::from([3, 0])).to_vec()?, [1, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lower_bounds(&self, needles: &Self) -> CLVec<usize> {
        self.derive(|sorted| merging::bounds(sorted, &needles.handle, &Key::of::<T>()?, false))
    }

    /// For each needle, how many elements are less or equal.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 3, 3]).upper_bounds(&CLVec::from([3, 0])).to_vec()?, [3, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn upper_bounds(&self, needles: &Self) -> CLVec<usize> {
        self.derive(|sorted| merging::bounds(sorted, &needles.handle, &Key::of::<T>()?, true))
    }
}
