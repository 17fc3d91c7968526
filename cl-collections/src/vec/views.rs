//! Views, which move no data: they only change which index a later step reads.

use super::CLVec;
use crate::algorithms::selecting;
use crate::algorithms::views::{array_chunks, array_windows, gather, step_by};
use crate::graph::View;
use crate::stage::Staged;
use crate::stage::{Element, Int};

impl<T: Element> CLVec<T> {
    /// The first `n` elements, or all if there are fewer.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).take(2).to_vec()?, [0, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn take(&self, n: usize) -> Self {
        self.derive(|input| selecting::take(input, n))
    }

    /// The elements after the first `n`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).skip(8).to_vec()?, [8, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn skip(&self, n: usize) -> Self {
        self.derive(|input| input.view(View::Skip(n)))
    }

    /// Every `step`th element, from the first. A step of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).step_by(4).to_vec()?, [0, 4, 8]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn step_by(&self, step: usize) -> Self {
        self.derive(|input| step_by(input, step))
    }

    /// The elements, last first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..3).rev().to_vec()?, [2, 1, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn rev(&self) -> Self {
        self.derive(|input| input.view(View::Reversed))
    }

    /// These elements, and then `other`'s. A pending step on either side is computed for every
    /// element of the chain, so `eval` a costly one first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7]).chain(&CLVec::range(0..2)).to_vec()?, [7, 0, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn chain(&self, other: &Self) -> Self {
        self.derive(|head| head.chain(&other.handle))
    }

    /// The elements at `indices`. One that is out of range is a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let picked = CLVec::from([10, 20, 30]).gather(&CLVec::from([2u8, 0, 2]));
    /// assert_eq!(picked.to_vec()?, [30, 10, 30]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn gather<I: Int>(&self, indices: &CLVec<I>) -> Self {
        self.derive(|source| gather(source, &indices.handle))
    }

    /// The elements in arrays of `N`, without those left over. An `N` of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..5).array_chunks::<2>().to_vec()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn array_chunks<const N: usize>(&self) -> CLVec<[T; N]> {
        self.derive(|input| array_chunks(input, N))
    }

    /// What `f` gives for each `N` neighbours, which it takes as an array.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 4, 9]).map_windows(cl!(|[a, b]| b - a)).to_vec()?, [3, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn map_windows<R: Staged, const N: usize>(
        &self,
        f: impl Fn([T::Sym; N]) -> R,
    ) -> CLVec<R::Elem> {
        self.derive::<[T; N]>(|input| array_windows(input, N)).map(f)
    }
}
