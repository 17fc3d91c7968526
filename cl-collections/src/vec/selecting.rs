//! Steps that keep some elements, or make several of one.

use std::panic::Location;

use super::CLVec;
use super::derive::argument;
use crate::error::Result;
use crate::exec;
use crate::plan::{Body, Len, Operation, Origin};
use crate::stage::toolkit::{Equal, eq, le, payload, table, unchecked};
use crate::stage::{self, Divisor, Element, Flatten, Staged, Val, flatten_at};

type ItemOf<R> = <<R as Staged>::Elem as Flatten>::Item;

impl<T: Element> CLVec<T> {
    /// The elements for which `predicate` holds. They are moved together only if a later step
    /// needs their positions; a map or a reduce just skips the others.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..7).filter(cl!(|x| x % 3 == 0)).to_vec()?, [0, 3, 6]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn filter<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Self {
        self.map_once(|element| (predicate(element), element)).flagged(Some(Location::caller()))
    }

    /// The values that `f` gives as `Some`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let quotients = CLVec::from([5, 0, 2]).filter_map(cl!(|x| 10i32.checked_div(x)));
    /// assert_eq!(quotients.to_vec()?, [2, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn filter_map<U: Element, R: Staged<Elem = Option<U>>>(
        &self,
        f: impl Fn(T::Sym) -> R,
    ) -> CLVec<U> {
        self.map_once(|element| split(f(element).pack())).flagged(Some(Location::caller()))
    }

    /// The elements for which `predicate` holds, and the others.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let (even, odd) = CLVec::range(0..5).partition(cl!(|x| x % 2 == 0));
    /// assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![0, 2, 4], vec![1, 3]));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn partition<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> (Self, Self) {
        let (judged, origin) =
            (self.map_once(|element| (predicate(element), element)), Some(Location::caller()));
        (
            judged.flagged(origin),
            judged.map_from(None, |pair| (!pair.left(), pair.right())).flagged(origin),
        )
    }

    /// The first of each run of equal elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 1, 2, 1]).dedup().to_vec()?, [1, 2, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn dedup(&self) -> Self
    where
        T: Equal,
    {
        self.run_starts().zip(self).flagged(Some(Location::caller()))
    }

    /// Whether each element is the first, or differs from the one before.
    #[track_caller]
    pub(super) fn run_starts(&self) -> CLVec<bool>
    where
        T: Equal,
    {
        self.once_sized("a comparison of neighbours", |source, len| {
            let before = source.predecessors(len);
            let rows = before.zip(source).enumerate();
            rows.map_from(None, |row| {
                eq(row.left(), Val::constant(&0)) | !eq(row.right().left(), row.right().right())
            })
        })
    }

    /// The items of what `f` gives for each element: an array, or under `cl!` an iterator over a
    /// range or a slice. The items are shared out evenly, however uneven the counts.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let counts = CLVec::from([2, 0, 3]);
    /// assert_eq!(counts.flat_map(|n| [n, -n]).to_vec()?, [2, -2, 0, 0, 3, -3]);
    /// assert_eq!(counts.flat_map(cl!(|n| (0..n).map(|k| 10 * n + k))).to_vec()?, [20, 21, 30, 31, 32]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn flat_map<R: Staged<Elem: Flatten>>(&self, f: impl Fn(T::Sym) -> R) -> CLVec<ItemOf<R>> {
        let origin = Some(Location::caller());
        let picker = self.body(|| {
            let element = argument::<T>();
            flatten_at(stage::input(), || stage::user(|| f(element)))
        });
        let Some(count) = R::Elem::FIXED_COUNT else {
            let len = Len::AtMost(self.handle.most_len);
            return self.deferred(
                (&[&self.handle], &[&picker.clone()]),
                "a flat_map",
                len,
                move |inputs| Self::of(&inputs[0]).expand(&picker, origin),
            );
        };
        self.once_sized("a flat_map", move |source, len| {
            let places = CLVec::indices(len as u128 * count as u128)
                .map_from(None, |index| Divisor::new(count).div_rem(index));
            source.pick(&places, &picker).map_from(origin, payload)
        })
    }

    /// The items at these pairs of an element's index and a position in its items.
    fn pick<U: Element>(
        &self,
        places: &CLVec<(usize, usize)>,
        picker: &Result<Body>,
    ) -> CLVec<Option<U>> {
        let (owners, positions) = places.unzip();
        let picked: CLVec<(usize, Option<U>)> =
            self.at(&owners).zip(&positions).apply(None, picker.clone(), Operation::Map);
        picked.unzip().1
    }

    fn expand<U: Element>(
        &self,
        picker: &Result<Body>,
        origin: Option<Origin>,
    ) -> Result<CLVec<U>> {
        let len = self.positions()?;
        let past_the_end = self.map_from(None, |element| (element, Val::constant(&usize::MAX)));
        let counts = past_the_end
            .apply::<(usize, Option<U>)>(None, picker.clone(), Operation::Map)
            .unzip()
            .0;
        // Saturating, so that an impossible total is an error and not a small one.
        let starts = CLVec::from([0]).chain(&counts).inclusive_scan(|a, b| a.saturating_add(b));
        exec::store(starts.handle.node())?;
        let places =
            CLVec::indices(starts.get(len)?.unwrap_or(0) as u128).map_from(None, |index| {
                let starts = table(&starts);
                let owner = starts.partition_point(|start| le(start, index)) - Val::constant(&1);
                (owner, index - unchecked(starts, owner))
            });
        Ok(self.pick::<U>(&places, picker).map_from(None, split).flagged(origin))
    }
}

fn split<U: Element>(option: Val<Option<U>>) -> (Val<bool>, Val<U>) {
    (option.is_some(), payload(option))
}
