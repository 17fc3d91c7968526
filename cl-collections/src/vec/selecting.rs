//! Steps that keep some elements, or make several of one.

use super::CLVec;
use crate::algorithms::flattening::flat_map;
use crate::algorithms::selecting::{dedup, filter, link_halves};
use crate::element::layout_of;
use crate::graph::{Keep, Operation};
use crate::stage::erase::{self, Equality};
use crate::stage::{Element, Equal, Flatten, Staged};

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
    pub fn filter<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Self {
        self.derive(|input| filter(input, &self.body(predicate)?, true))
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
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> CLVec<U> {
        self.derive(|it| {
            it.apply(Operation::Filter, self.body(f)?, layout_of::<U>(), Keep::IfReused)
        })
    }

    /// The elements for which `predicate` holds, and the others. One pass stores both.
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
        let body = self.body(predicate);
        let half = |input: &_, wanted| filter(input, &body.clone()?, wanted);
        let halves = (self.derive(|it| half(it, true)), self.derive(|it| half(it, false)));
        link_halves([&halves.0.handle, &halves.1.handle]);
        halves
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
        self.derive(|input| dedup(input, &Equality::of::<T>()?))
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
    pub fn flat_map<R: Staged<Elem: Flatten>>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> CLVec<ItemOf<R>> {
        let picker = erase::Picker::of::<T, R>(f, self.has_fast_math);
        self.derive(|it| flat_map(it, &picker?, R::Elem::FIXED_COUNT, &layout_of::<ItemOf<R>>()))
    }
}
