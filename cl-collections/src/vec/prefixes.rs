//! Scans.

use super::CLVec;
use crate::algorithms::prefixes::{scan, scan_runs, shifted};
use crate::algorithms::segments;
use crate::element::to_bits;
use crate::stage::Int;
use crate::stage::erase::Equality;
use crate::stage::{Element, Equal, Staged};

impl<T: Element> CLVec<T> {
    /// Each element combined with all before it. `op` is as for [`reduce`](Self::reduce). A running
    /// sum of floats that are not negative never falls, so it can be searched.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 2, 3]).inclusive_scan(|a, b| a + b).to_vec()?, [1, 3, 6]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn inclusive_scan<R: Staged<Elem = T>>(&self, op: impl Fn(T::Sym, T::Sym) -> R) -> Self {
        self.derive(|input| scan(input, &self.operator(op)?))
    }

    /// For each element, `init` combined with all before it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 2, 3]).exclusive_scan(10, |a, b| a + b).to_vec()?, [10, 11, 13]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn exclusive_scan<R: Staged<Elem = T>>(
        &self,
        init: T,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|input| scan(&shifted(input, &to_bits(&init))?, &self.operator(op)?))
    }

    /// An inclusive scan that starts afresh between each two neighbouring `offsets`. Elements outside
    /// them stay as they are. Offsets that decrease or pass the end are a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let sums = CLVec::from([1, 2, 3, 4]).scan_segments(&CLVec::from([0u32, 3, 4]), |a, b| a + b);
    /// assert_eq!(sums.to_vec()?, [1, 3, 6, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn scan_segments<I: Int, R: Staged<Elem = T>>(
        &self,
        offsets: &CLVec<I>,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(|input| segments::scan(input, &offsets.handle, &self.operator(op)?))
    }
}

impl<K: Equal, V: Element> CLVec<(K, V)> {
    /// Each key, with its value combined with those before it in the same run of equal keys.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let pairs = CLVec::from([(7, 1), (7, 2), (9, 5), (7, 1)]);
    /// assert_eq!(pairs.scan_runs(|a, b| a + b).to_vec()?, [(7, 1), (7, 3), (9, 5), (7, 1)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn scan_runs<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        self.derive(|pairs| scan_runs(pairs, &Equality::of::<K>()?, &self.operator(op)?))
    }
}
