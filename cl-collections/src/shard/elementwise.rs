//! Steps that need nothing from other shards.

use super::ShardedVec;
use super::part::Shape;
use super::steps::Steps;
use crate::algorithms::flattening::flat_map;
use crate::algorithms::selecting::flagging;
use crate::element::layout_of;
use crate::error::Result;
use crate::graph::Operation;
use crate::ir::{Layout, Ty};
use crate::site;
use crate::stage::{Element, Flatten, Staged, erase};

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::map`](crate::CLVec::map).
    #[must_use]
    #[track_caller]
    pub fn map<R: Staged>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> ShardedVec<'a, R::Elem> {
        self.steps.apply(Operation::Map, erase::unary::<T, R>(f), layout_of::<R::Elem>()).typed()
    }

    /// As [`CLVec::filter`](crate::CLVec::filter).
    #[must_use]
    #[track_caller]
    pub fn filter<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Self {
        let body =
            erase::unary::<T, R>(predicate).and_then(|it| flagging(&layout_of::<T>(), &it, true));
        self.steps.apply(Operation::Filter, body, layout_of::<T>()).typed()
    }

    /// As [`CLVec::filter_map`](crate::CLVec::filter_map).
    #[must_use]
    #[track_caller]
    pub fn filter_map<U: Element, R: Staged<Elem = Option<U>>>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> ShardedVec<'a, U> {
        self.steps.apply(Operation::Filter, erase::unary::<T, R>(f), layout_of::<U>()).typed()
    }

    /// As [`CLVec::flat_map`](crate::CLVec::flat_map). A shard's items stay together, and the budget
    /// counts only an array's.
    #[must_use]
    #[track_caller]
    pub fn flat_map<R: Staged<Elem: Flatten>>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> ShardedVec<'a, <R::Elem as Flatten>::Item> {
        let item = layout_of::<<R::Elem as Flatten>::Item>();
        self.steps.flat_map(erase::Picker::of::<T, R>(f, false), R::Elem::FIXED_COUNT, item).typed()
    }
}

impl Steps<'_> {
    #[track_caller]
    fn flat_map(&self, picker: Result<erase::Picker>, count: Option<usize>, item: Layout) -> Self {
        let site = site::caller();
        self.derive(move |_, part| {
            let (picker, mut items) = (picker.clone()?, Layout::of([Ty::USIZE]));
            items.push_array(&item, count.unwrap_or(1));
            let shape = Shape { is_dense: false, ..part.shape.storing(&items) };
            Ok(part.then(shape, item.clone(), move |shard, item| {
                site::at(site, || flat_map(&shard, &picker, count, item))
            }))
        })
    }
}
