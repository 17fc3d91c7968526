//! Reduces over groups.

use super::CLVec;
use crate::algorithms::{grouping, segments};
use crate::element::to_bits;
use crate::graph::Query;
use crate::stage::erase::Equality;
use crate::stage::identity;
use crate::stage::{Element, Equal, GroupKey, Int, Key, Staged};

impl<K: Element, V: Element> CLVec<(K, V)> {
    /// One pair for each distinct key, in key order, with its values combined in their order.
    ///
    /// Few keys take a pass or two, and many a sort.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let sales = CLVec::from([(2, 10.0), (1, 5.0), (2, 1.5)]);
    /// assert_eq!(sales.reduce_by_key(|a, b| a + b).to_vec()?, [(1, 5.0), (2, 11.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reduce_by_key<R: Staged<Elem = V>>(
        &self,
        op: impl Fn(V::Sym, V::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Self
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
            segments::reduce(it, &offsets.handle, &to_bits(&init), &self.operator(op)?)
        })
    }

    /// Each distinct element with how often it occurs, in the order of the elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 3, 7]).counts().to_vec()?, [(3, 1), (7, 2)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn counts(&self) -> CLVec<(T, usize)>
    where
        T: GroupKey,
    {
        self.derive(|input| grouping::counts(input, Key::of::<T>()?, &Equality::of::<T>()?))
    }

    /// The first occurrence of each element, in their order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 3, 7]).unique().to_vec()?, [7, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn unique(&self) -> Self
    where
        T: GroupKey,
    {
        self.derive(|input| input.query(Query::Unique, None, identity::<T>()?, &input.layout))
    }

    /// The length of each run of equal elements, with its first one.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 7, 3]).dedup_with_count().to_vec()?, [(2, 7), (1, 3)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn dedup_with_count(&self) -> CLVec<(usize, T)>
    where
        T: Equal,
    {
        self.derive(|input| grouping::counted_runs(input, &Equality::of::<T>()?))
    }

    /// For each `(start, end)` of these elements, the index of the first range with equal contents.
    /// So words or names become keys. A range that runs backwards or past the end is a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let (text, words) = (CLVec::from(b"to be to"), CLVec::from([(0u32, 2), (3, 5), (6, 8)]));
    /// assert_eq!(text.intern(&words).to_vec()?, [0, 1, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn intern<I: Int>(&self, ranges: &CLVec<(I, I)>) -> CLVec<usize>
    where
        T: GroupKey,
    {
        self.derive(|text| {
            grouping::intern(
                text,
                &ranges.handle,
                &identity::<T>()?,
                Equality::of::<T>()?.is_bitwise,
            )
        })
    }
}
