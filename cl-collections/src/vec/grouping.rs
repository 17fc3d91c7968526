//! Reduces over groups.

use super::CLVec;
use crate::algorithms::grouping;
use crate::element::to_bits;
use crate::stage::erase::Equality;
use crate::stage::{Element, Equal, GroupKey, Int, Key, Staged};

impl<K: Element, V: Element> CLVec<(K, V)> {
    /// One pair for each distinct key, in key order, with its values combined in their order.
    ///
    /// It sorts, unless it adds integers and the keys lie close together, which takes one pass.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let sales = CLVec::from([(2, 10.0), (1, 5.0), (2, 1.5)]);
    /// assert_eq!(sales.reduce_by_key(|a, b| a + b).to_vec()?, [(1, 5.0), (2, 11.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reduce_by_key<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self
    where
        K: GroupKey,
    {
        self.derive(|pairs| {
            grouping::by_key(pairs, Key::of::<K>()?, &Equality::of::<K>()?, &self.operator(op)?)
        })
    }

    /// One pair for each run of equal keys, with its values combined.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let pairs = CLVec::from([(7, 1), (7, 2), (9, 5), (7, 1)]);
    /// assert_eq!(pairs.reduce_runs(|a, b| a + b).to_vec()?, [(7, 3), (9, 5), (7, 1)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reduce_runs<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self
    where
        K: Equal,
    {
        self.derive(|pairs| grouping::runs(pairs, &Equality::of::<K>()?, &self.operator(op)?))
    }
}

impl<T: Element> CLVec<T> {
    /// Each `len` elements combined; the last chunk may be shorter. A length of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(1..=5).reduce_chunks(2, |a, b| a + b).to_vec()?, [3, 7, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reduce_chunks<R: Staged<Elem = T>>(
        &self,
        len: usize,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|input| grouping::chunks(input, len, &self.operator(op)?))
    }

    /// For each two neighbouring `offsets`, `init` combined with the elements from the first up to
    /// the second. Offsets that decrease or pass the end are a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let (values, offsets) = (CLVec::from([1, 2, 3, 4]), CLVec::from([0u32, 3, 3, 4]));
    /// assert_eq!(values.reduce_segments(&offsets, 0, |a, b| a + b).to_vec()?, [6, 0, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn reduce_segments<I: Int, R: Staged<Elem = T>>(
        &self,
        offsets: &CLVec<I>,
        init: T,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|it| {
            grouping::segments(it, &offsets.handle, &to_bits(&init), &self.operator(op)?)
        })
    }
}
