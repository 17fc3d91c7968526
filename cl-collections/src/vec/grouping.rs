//! Reduces over groups. Each is a scan within segments, read at their ends, so the work is even
//! whatever their sizes.

use std::panic::Location;

use super::derive::argument;
use super::prefixes::wrapping;
use super::{CLVec, Combiner};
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
    pub(crate) fn group_by(&self, operator: Result<Combiner>, origin: Option<Origin>) -> Self
    where
        K: GroupKey,
    {
        let is_integer_sum = operator.as_ref().is_ok_and(|Combiner { wrapping, checked }| {
            checked.is_none() && wrapping.function.is_integer_sum()
        });
        let by_sorting = move |pairs: &Self| {
            pairs.sorted_by_key(|(key, _)| key).reduce_runs_by(operator.clone(), origin)
        };
        if !is_integer_sum || !K::is_bitwise() {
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

    fn reduce_runs_by(&self, operator: Result<Combiner>, origin: Option<Origin>) -> Self
    where
        K: Equal,
    {
        self.once_sized("a reduce of runs", move |pairs, len| {
            let (keys, values) = pairs.unzip();
            let (starts, last) = (keys.run_starts(), len.saturating_sub(1));
            let totals = values.scan_segments(&starts, &operator, Operation::SegmentTotals);
            let next_keys = keys.reindex(len, |index| (index + Val::constant(&1)).min(last));
            // Equal keys can still be told apart, as 0.0 and -0.0 can, and the first one stays.
            let first_keys = if K::is_bitwise() { keys.clone() } else { keys.firsts(&starts) };
            let rows = first_keys.zip(&totals).zip(&keys.zip(&next_keys));
            let ends = rows.enumerate().map_from(None, |row| {
                let (pair, keys) = (row.right().left(), row.right().right());
                (eq(row.left(), Val::argument(&last)) | !eq(keys.left(), keys.right()), pair)
            });
            ends.flagged(origin)
        })
    }
}

impl<T: Element> CLVec<T> {
    /// For each element, the first of its segment.
    fn firsts(&self, starts: &CLVec<bool>) -> Self {
        self.scan_segments(
            starts,
            &self.operator::<T, _>(|first, _| first),
            Operation::SegmentTotals,
        )
    }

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
            let scanned = source.scan_segments(&starts, &operator, Operation::SegmentTotals);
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
        let opener = self.body(|| {
            let (is_first, element, init) =
                (stage::input::<bool>(), argument::<T>(), T::unpack(Val::argument(&init)));
            branch(is_first, || stage::user(|| op(init, element)), || element.pack())
        });
        let len = match offsets.handle.known_len() {
            Len::Exactly(len) => Len::Exactly(len.saturating_sub(1)),
            most => most,
        };
        self.deferred(
            (&[&self.handle, &offsets.handle], &[&wrapping(&operator)]),
            "a reduce of segments",
            len,
            move |inputs| {
                let offsets = CLVec::<I>::of(&inputs[1]);
                Self::of(&inputs[0]).reduce_between(&offsets, init, &operator, &opener)
            },
        )
    }

    /// `opener` combines `init` with an element, if that is the first of a segment.
    fn reduce_between<I: Int>(
        &self,
        offsets: &CLVec<I>,
        init: T,
        operator: &Result<Combiner>,
        opener: &Result<Body>,
    ) -> Result<Self> {
        operator.as_ref().map_err(Clone::clone)?;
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
        let is_first = marks.map_from(None, |mark| !eq(mark, Val::constant(&0)));
        let starts = is_first.enumerate().map_from(None, |row| {
            let (offsets, index) = (table(&offsets), row.left());
            let [first, last] =
                [0, segments].map(|position| unchecked(offsets, Val::argument(&position)));
            row.right() | lt(index, first) | le(last, index)
        });
        let scanned = if segments == 0 {
            self.take(0)
        } else {
            let opened: Self = is_first.zip(self).apply(None, opener.clone(), Operation::Map);
            opened.scan_segments(&starts, operator, Operation::SegmentTotals)
        };
        let totals = bounds.map_from(None, |bounds| {
            let last = || unchecked(table(&scanned), bounds.right() - Val::constant(&1));
            branch(lt(bounds.left(), bounds.right()), last, || Val::argument(&init))
        });
        exec::store(totals.handle.node()).map(|_| totals)
    }
}
