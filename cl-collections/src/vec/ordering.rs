//! Sorting.

use std::cmp::{Ordering, Reverse};

use super::CLVec;
use crate::algorithms::sort::{shuffled, sorted};
use crate::algorithms::{merging, ranking, segments};
use crate::eager::{reading, searching};
use crate::element::last_from_bits;
use crate::error::Result;
use crate::site;
use crate::stage::{Element, Int, Key, SortKey, Staged};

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
    /// A key is a number, a `bool`, a `char`, a fieldless enum, a type with `#[element(ord)]`, a
    /// tuple, an array or an `Option` of keys, or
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
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Self {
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

    /// The `k` smallest elements, in ascending order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3]).k_smallest(2).to_vec()?, [-1, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn k_smallest(&self, k: usize) -> Self
    where
        T: SortKey,
    {
        self.derive(|input| sorted(input, Key::of::<T>()?, k))
    }

    /// The `k` largest elements, in descending order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3]).k_largest(2).to_vec()?, [5, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn k_largest(&self, k: usize) -> Self
    where
        T: SortKey,
    {
        self.derive(|input| sorted(input, Key::of::<Reverse<T>>()?, k))
    }

    /// The element that [`sorted`](Self::sorted) would have at index `n`, without that sort.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3]).nth_smallest(1)?, Some(3));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn nth_smallest(&self, n: usize) -> Result<Option<T>>
    where
        T: SortKey,
    {
        site::at_caller(|| reading::get(&ranking::at_rank(&self.handle, Key::of::<T>()?, n)?, 0))
            .map(last_from_bits)
    }

    /// The elements in the order that `compare` gives. Equal ones keep theirs. A sort by key is
    /// several times as fast. An order that contradicts itself gives the elements in any order, or a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let sorted = CLVec::from([1.0f32, 3.0, 2.0]).sorted_by(cl!(|a, b| b.total_cmp(&a)));
    /// assert_eq!(sorted.to_vec()?, [3.0, 2.0, 1.0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn sorted_by<R: Staged<Elem = Ordering>>(
        &self,
        compare: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|input| merging::sorted_by(input, &self.of_two(compare)?))
    }

    /// With the elements between each two neighbouring `offsets` sorted. Those outside them stay as
    /// they are. Offsets that decrease or pass the end are a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let sorted = CLVec::from([3, 1, 2, 0]).sorted_segments(&CLVec::from([0u32, 2, 4]));
    /// assert_eq!(sorted.to_vec()?, [1, 3, 0, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn sorted_segments<I: Int>(&self, offsets: &CLVec<I>) -> Self
    where
        T: SortKey,
    {
        self.derive(|input| segments::sort(input, &offsets.handle, Key::of::<T>()?))
    }

    /// Whether each element is at most the next. As in std, a NaN is in no order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::from([1, 1, 2]).is_sorted()?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn is_sorted(&self) -> Result<bool>
    where
        T: SortKey,
    {
        site::at_caller(|| {
            searching::any_flag(&merging::inversions(&self.handle, &Key::of::<T>()?)?)
        })
        .map(|any| !any)
    }

    /// The elements in a random order, which is the same for a seed on every device.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..4).shuffled(7).sorted().to_vec()?, [0, 1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn shuffled(&self, seed: u64) -> Self {
        self.derive(|input| shuffled(input, seed))
    }
}
