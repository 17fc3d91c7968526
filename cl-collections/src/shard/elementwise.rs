//! Steps that need nothing from other shards.

use std::sync::Arc;

use super::part::Shape;
use super::{ShardedVec, staged};
use crate::plan::Operation;
use crate::site;
use crate::stage::toolkit::payload;
use crate::stage::{Element, Staged};
use crate::vec::called_on_input;

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::map`](crate::CLVec::map).
    #[must_use]
    #[track_caller]
    pub fn map<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> ShardedVec<'a, R::Elem> {
        let (body, site) = (staged(|| called_on_input::<T, R>(f)), site::caller());
        self.derive(move |_, part| {
            let (body, shape) = (Arc::new(body.clone()?), part.shape);
            Ok(part.then(shape, move |shard| {
                site::at(site, || shard.apply(None, Ok((*body).clone()), Operation::Map))
            }))
        })
    }

    /// As [`CLVec::filter`](crate::CLVec::filter).
    #[must_use]
    #[track_caller]
    pub fn filter<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Self {
        self.map(|element| (predicate(element), element)).flagged()
    }

    /// As [`CLVec::filter_map`](crate::CLVec::filter_map).
    #[must_use]
    #[track_caller]
    pub fn filter_map<U: Element, R: Staged<Elem = Option<U>>>(
        &self,
        f: impl Fn(T::Sym) -> R,
    ) -> ShardedVec<'a, U> {
        let split = |element| {
            let option = f(element).pack();
            (option.is_some(), payload(option))
        };
        self.map(split).flagged()
    }
}

impl<'a, T: Element> ShardedVec<'a, (bool, T)> {
    #[track_caller]
    fn flagged(&self) -> ShardedVec<'a, T> {
        let site = site::caller();
        self.derive(move |_, part| {
            let shape = Shape { is_dense: false, ..part.shape };
            Ok(part.then(shape, move |shard| site::at(site, || shard.flagged(None))))
        })
    }
}
