//! How the methods make one collection from others.

use std::marker::PhantomData;

use super::CLVec;
use crate::algorithms::Operator;
use crate::element::{Describe, described};
use crate::error::Result;
use crate::graph::{Body, Handle};
use crate::stage::erase::{self, relaxed};
use crate::stage::{Element, Staged};
use crate::{exec, site};

pub(super) fn finished(handle: Result<Handle>, describe: Describe) -> Handle {
    match handle {
        Ok(handle) => {
            exec::note(handle.node());
            handle
        }
        Err(error) => Handle::failed(described(describe), error),
    }
}

impl<T: Element> CLVec<T> {
    pub(crate) fn new(handle: Result<Handle>) -> Self {
        CLVec { handle: finished(handle, T::describe), has_fast_math: false, element: PhantomData }
    }

    #[track_caller]
    pub(super) fn derive<U: Element>(
        &self,
        step: impl FnOnce(&Handle) -> Result<Handle>,
    ) -> CLVec<U> {
        let handle = finished(site::at_caller(|| step(&self.handle)), U::describe);
        CLVec { handle, has_fast_math: self.has_fast_math, element: PhantomData }
    }

    pub(super) fn body<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> Result<Body> {
        relaxed(erase::unary::<T, R>(f), self.has_fast_math)
    }

    pub(super) fn of_two<R: Staged>(&self, f: impl Fn(T::Sym, T::Sym) -> R) -> Result<Body> {
        relaxed(erase::binary::<T, R>(f), self.has_fast_math)
    }

    pub(super) fn operator<U: Element, R: Staged<Elem = U>>(
        &self,
        op: impl Fn(U::Sym, U::Sym) -> R,
    ) -> Result<Operator> {
        Operator::new(relaxed(erase::binary::<U, R>(op), self.has_fast_math)?)
    }
}
