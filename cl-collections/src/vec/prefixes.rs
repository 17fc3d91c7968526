//! Scans.

use std::panic::Location;

use super::{CLVec, Combiner};
use crate::error::Result;
use crate::plan::{Body, Handle, Operation, Origin};
use crate::site;
use crate::stage::toolkit::{Equal, eq, select};
use crate::stage::{Element, Staged, Val};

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
        self.scan_by(self.operator::<T, R>(op), Some(Location::caller()))
    }

    #[track_caller]
    pub(crate) fn scan_by(&self, combiner: Result<Combiner>, origin: Option<Origin>) -> Self {
        let scanned = self.apply(origin, wrapping(&combiner), Operation::Scan);
        self.verified(scanned, &combiner, None)
    }

    /// A scan of these elements, with the faults on overflow that Rust would have.
    #[track_caller]
    fn verified(
        &self,
        scanned: Self,
        combiner: &Result<Combiner>,
        starts: Option<&Handle>,
    ) -> Self {
        let Ok(combiner) = combiner else { return scanned };
        let verify = || combiner.verified(&scanned.handle, &self.handle, starts);
        CLVec { handle: site::at(site::caller(), verify), ..scanned }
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
        self.shifted(init).inclusive_scan(op)
    }

    /// `init`, and then all elements but the last.
    #[track_caller]
    pub(crate) fn shifted(&self, init: T) -> Self {
        self.once_sized("a scan", move |source, len| {
            let before = source.predecessors(len);
            before.enumerate().map_from(None, |row| {
                select(eq(row.left(), Val::constant(&0)), Val::argument(&init), row.right())
            })
        })
    }

    /// Scans each segment, given where they start.
    #[track_caller]
    pub(super) fn scan_segments(
        &self,
        starts: &CLVec<bool>,
        combiner: &Result<Combiner>,
        scan: fn(Body) -> Operation,
    ) -> Self {
        let scanned = self.zip(starts).apply(Some(Location::caller()), wrapping(combiner), scan);
        self.verified(scanned, combiner, Some(&starts.handle))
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
        let combiner = self.operator::<V, R>(op);
        self.once_sized("a scan", move |pairs, _| {
            let (keys, values) = pairs.unzip();
            keys.zip(&values.scan_segments(&keys.run_starts(), &combiner, Operation::SegmentedScan))
        })
    }
}

pub(super) fn wrapping(combiner: &Result<Combiner>) -> Result<Body> {
    combiner.as_ref().map(|combiner| combiner.wrapping.clone()).map_err(Clone::clone)
}
