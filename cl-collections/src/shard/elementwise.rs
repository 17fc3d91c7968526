//! Steps that need nothing from other shards.

use super::ShardedVec;
use crate::algorithms::selecting::flagging;
use crate::element::layout_of;
use crate::graph::Operation;
use crate::stage::{Element, Staged, erase};

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::map`](crate::CLVec::map).
    #[must_use]
    #[track_caller]
    pub fn map<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> ShardedVec<'a, R::Elem> {
        self.steps.apply(Operation::Map, erase::unary::<T, R>(f), layout_of::<R::Elem>()).typed()
    }

    /// As [`CLVec::filter`](crate::CLVec::filter).
    #[must_use]
    #[track_caller]
    pub fn filter<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Self {
        let body =
            erase::unary::<T, R>(predicate).and_then(|it| flagging(&layout_of::<T>(), &it, true));
        self.steps.apply(Operation::Filter, body, layout_of::<T>()).typed()
    }

    /// As [`CLVec::filter_map`](crate::CLVec::filter_map).
    #[must_use]
    #[track_caller]
    pub fn filter_map<U: Element, R: Staged<Elem = Option<U>>>(
        &self,
        f: impl Fn(T::Sym) -> R,
    ) -> ShardedVec<'a, U> {
        self.steps.apply(Operation::Filter, erase::unary::<T, R>(f), layout_of::<U>()).typed()
    }
}
