//! Reduces over groups. Each is a scan within segments, read at their ends, so the work is even
//! whatever their sizes.

use std::panic::Location;

use super::CLVec;
use super::derive::argument;
use crate::error::{FaultKind, Result};
use crate::exec;
use crate::plan::{Body, Len, Operation, Origin};
use crate::stage::toolkit::{
    Equal, assign, branch, checked_index, eq, le, lt, only_if, require, table, unchecked,
};
use crate::stage::{self, Divisor, Element, GroupKey, Int, Staged, Val};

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
        self.group_by(self.operator::<V, R>(op), Some(Location::caller()))
    }

    #[track_caller]
    pub(crate) fn group_by(&self, operator: Result<Body>, origin: Option<Origin>) -> Self
    where
        K: GroupKey,
    {
        let is_integer_sum = operator.as_ref().is_ok_and(|body| body.function.is_integer_sum());
        let by_sorting = move |pairs: &Self| {
            pairs.sorted_by_key(|(key, _)| key).reduce_runs_by(operator.clone(), origin)
        };
        if !is_integer_sum {
            return by_sorting(self);
        }
        let len = Len::AtMost(self.handle.most_len);
        self.deferred((&[&self.handle], &[]), "a sum by key", len, move |inputs| {
            let pairs = Self::of(&inputs[0]);
            Ok(pairs.tally()?.unwrap_or_else(|| by_sorting(&pairs)))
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
        self.reduce_runs_by(self.operator::<V, R>(op), Some(Location::caller()))
    }

    fn reduce_runs_by(&self, operator: Result<Body>, origin: Option<Origin>) -> Self
    where
        K: Equal,
    {
        self.scan_runs_by(operator).once_sized("a reduce of runs", move |scanned, len| {
            let last = len.saturating_sub(1);
            let next_keys =
                scanned.unzip().0.reindex(len, |index| (index + Val::constant(&1)).min(last));
            let ends = scanned.zip(&next_keys).enumerate().map_from(None, |row| {
                let (pair, next_key) = (row.right().left(), row.right().right());
                (eq(row.left(), Val::argument(&last)) | !eq(pair.left(), next_key), pair)
            });
            ends.flagged(origin)
        })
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
        if len == 0 {
            return CLVec::invalid("`reduce_chunks` needs chunks of at least 1");
        }
        let (operator, origin) = (self.operator::<T, R>(op), Some(Location::caller()));
        self.once_sized("a reduce of chunks", move |source, total| {
            let len = len.min(total).max(1);
            let starts = CLVec::indices(total as u128)
                .map_from(None, |index| eq(Divisor::new(len).div_rem(index).1, Val::constant(&0)));
            let scanned = source.scan_segments(&starts, operator.clone());
            let ends = scanned.reindex(total.div_ceil(len), |chunk| {
                (chunk * len + (len - 1)).min(total.saturating_sub(1))
            });
            // With an origin the result is kept, and lets go of the whole scan.
            ends.map_from(origin, |total| total)
        })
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
        let operator = self.operator::<T, R>(&op);
        let finisher = self.body(|| {
            let (has_elements, total) = (stage::input::<bool>(), argument::<T>());
            let init = Val::argument(&init);
            branch(has_elements, || op(T::unpack(init), total).pack(), || init)
        });
        let len = match offsets.handle.known_len() {
            Len::Exactly(len) => Len::Exactly(len.saturating_sub(1)),
            most => most,
        };
        self.deferred(
            (&[&self.handle, &offsets.handle], &[&operator.clone()]),
            "a reduce of segments",
            len,
            move |inputs| {
                Self::of(&inputs[0]).reduce_between(
                    &CLVec::<I>::of(&inputs[1]),
                    &operator,
                    &finisher,
                )
            },
        )
    }

    fn reduce_between<I: Int>(
        &self,
        offsets: &CLVec<I>,
        operator: &Result<Body>,
        finisher: &Result<Body>,
    ) -> Result<Self> {
        let (len, segments) = (self.positions()?, offsets.positions()?.saturating_sub(1));
        let offsets = self.beside(offsets).map_from(None, |offset| checked_index(offset, len + 1));
        let bounds = offsets.take(segments).zip(&offsets.skip(1));
        let mut marks = CLVec::repeat_n(0u32, len);
        bounds.write_each(&mut marks, |bounds, marks| {
            let (start, end) = (bounds.left(), bounds.right());
            require(le(start, end), FaultKind::IndexOutOfRange);
            only_if(lt(start, end), || assign(unchecked(marks, start), Val::constant(&1)))
        })?;

        // Each element outside all segments is one by itself, so that `op` never sees it.
        let starts = marks.enumerate().map_from(None, |row| {
            let (offsets, index) = (table(&offsets), row.left());
            let [first, last] =
                [0, segments].map(|position| unchecked(offsets, Val::argument(&position)));
            !eq(row.right(), Val::constant(&0)) | lt(index, first) | le(last, index)
        });
        let scanned = if segments == 0 {
            self.take(0)
        } else {
            self.scan_segments(&starts, operator.clone())
        };
        let totals = bounds.map_from(None, |bounds| {
            let has_elements = lt(bounds.left(), bounds.right());
            let last = || unchecked(table(&scanned), bounds.right() - Val::constant(&1));
            (has_elements, branch(has_elements, last, stage::expansion::never))
        });
        let finished = totals.apply(None, finisher.clone(), Operation::Map);
        exec::store(finished.handle.node()).map(|_| finished)
    }
}
