//! How the methods make one collection from others.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{CLVec, Combiner};
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::plan::{Body, Deferred, Handle, Len, Need, Operation, Origin, Placement, Recipe};
use crate::stage::{self, Closure, Element, Staged, Val};
use crate::{device, exec, site};

/// The next argument of the closure that is being staged.
pub fn argument<T: Element>() -> T::Sym {
    T::unpack(stage::input())
}

/// What the user's closure gives for the next argument.
pub fn called_on_input<T: Element, R: Staged>(f: impl Fn(T::Sym) -> R) -> Val<R::Elem> {
    let element = argument::<T>();
    stage::user(|| f(element))
}

pub fn called_on_two_inputs<T: Element, R: Staged>(
    op: impl Fn(T::Sym, T::Sym) -> R,
) -> Val<R::Elem> {
    let (left, right) = (argument::<T>(), argument::<T>());
    stage::user(|| op(left, right))
}

impl<T: Element> CLVec<T> {
    pub(crate) fn new(handle: Result<Handle>) -> Self {
        let handle = handle.unwrap_or_else(|error| Handle::failed(layout_of::<T>(), error));
        CLVec { handle, has_fast_math: false, element: PhantomData }
    }

    pub(crate) fn of(handle: &Handle) -> Self {
        CLVec::new(Ok(handle.clone()))
    }

    pub(super) fn invalid(reason: &str) -> Self {
        CLVec::new(Err(Error::InvalidArgument { reason: reason.into() }))
    }

    /// Where a collection that is made from this one runs.
    pub(super) fn placement(&self) -> Option<Placement> {
        self.handle.placement.or_else(device::installed)
    }

    /// The length, for a step that goes by position: a filter before it is stored.
    #[track_caller]
    pub(crate) fn positions(&self) -> Result<usize> {
        exec::len(self.handle.node(), Need::Stored)
    }

    pub(super) fn stage<R: Staged>(&self, closure: impl FnOnce() -> R) -> Result<Closure> {
        let mut closure = stage::stage(closure)?;
        if self.has_fast_math {
            closure.function.relax();
        }
        Ok(closure)
    }

    pub(super) fn body<R: Staged>(&self, closure: impl FnOnce() -> R) -> Result<Body> {
        Body::new(self.stage(closure)?, &[])
    }

    pub(super) fn operator<U: Element, R: Staged<Elem = U>>(
        &self,
        op: impl Fn(U::Sym, U::Sym) -> R,
    ) -> Result<Combiner> {
        self.body(|| called_on_two_inputs::<U, R>(op)).and_then(Combiner::new)
    }

    #[track_caller]
    pub(super) fn derive<U: Element>(&self, len: Len, recipe: Result<Recipe>) -> CLVec<U> {
        let site = site::caller();
        let handle = recipe.map(|recipe| {
            Handle::pending(layout_of::<U>(), self.placement(), len, Recipe { site, ..recipe })
        });
        CLVec { has_fast_math: self.has_fast_math, ..CLVec::new(handle) }
    }

    /// The operation that `operation` makes of a body, on this collection alone.
    #[track_caller]
    pub(crate) fn apply<U: Element>(
        &self,
        origin: Option<Origin>,
        body: Result<Body>,
        operation: impl FnOnce(Body) -> Operation,
    ) -> CLVec<U> {
        let applied = self.derive(
            self.handle.known_len(),
            body.map(|body| Recipe::new(operation(body), &[&self.handle], origin)),
        );
        if origin.is_some() { applied.unpinned() } else { applied }
    }

    /// Starts the collection now, if waiting would keep too many dropped ones alive.
    fn unpinned(self) -> Self {
        if self.handle.pins_too_much() {
            // A failure leaves it pending, to be met again when it is read.
            let _ = exec::submit(self.handle.node());
        }
        self
    }

    /// `other`, with later steps running where this collection's do.
    #[track_caller]
    pub(super) fn beside<U: Element>(&self, other: &CLVec<U>) -> CLVec<U> {
        self.derive(
            other.handle.known_len(),
            Ok(Recipe::new(Operation::Alias, &[&other.handle], None)),
        )
    }

    /// A map. Without an origin it counts as free, and is recomputed rather than kept.
    #[track_caller]
    pub(crate) fn map_from<R: Staged>(
        &self,
        origin: Option<Origin>,
        f: impl FnOnce(Val<T>) -> R,
    ) -> CLVec<R::Elem> {
        self.apply(origin, self.body(|| f(stage::input())), Operation::Map)
    }

    /// A map of the user's whose result only one step reads.
    #[track_caller]
    pub(crate) fn map_once<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> CLVec<R::Elem> {
        self.apply(None, self.body(|| called_on_input::<T, R>(f)), Operation::Map)
    }

    /// The first `len` elements of each input, as the scalars of one element.
    #[track_caller]
    pub(super) fn side_by_side<U: Element>(&self, len: usize, inputs: &[&Handle]) -> CLVec<U> {
        self.derive(Len::Exactly(len), Ok(Recipe::new(Operation::Zip, inputs, None)))
    }

    /// The elements at `positions`, which are in range, and whose length is known.
    #[track_caller]
    pub(super) fn at(&self, positions: &CLVec<usize>) -> Self {
        self.derive(
            positions.handle.known_len(),
            Ok(Recipe::new(Operation::Gather, &[&positions.handle, &self.handle], None)),
        )
    }

    /// `len` elements, each this collection's at the index that `source` gives, which is in range.
    #[track_caller]
    pub(super) fn reindex(
        &self,
        len: usize,
        source: impl FnOnce(Val<usize>) -> Val<usize>,
    ) -> Self {
        self.at(&CLVec::indices(len as u128).map_from(None, source))
    }

    /// For each of the `len` elements the one before it, and for the first, itself.
    #[track_caller]
    pub(super) fn predecessors(&self, len: usize) -> Self {
        self.reindex(len, |index| index.max(Val::constant(&1)) - Val::constant(&1))
    }

    /// A collection that is planned when it is first read. `plan` may compute, and is given
    /// `inputs`; it must reach other collections only through them, or as the tables of `bodies`.
    #[track_caller]
    pub(super) fn deferred<U: Element>(
        &self,
        (inputs, bodies): (&[&Handle], &[&Result<Body>]),
        name: &'static str,
        len: Len,
        plan: impl Fn(&[Handle]) -> Result<CLVec<U>> + Send + Sync + 'static,
    ) -> CLVec<U> {
        let plan = Arc::new(move |inputs: &[Handle]| plan(inputs).map(|planned| planned.handle));
        let mut recipe = Recipe::new(Operation::Deferred(Deferred { name, plan }), inputs, None);
        recipe.inputs.extend(bodies.iter().copied().flatten().flat_map(|body| body.tables.clone()));
        self.derive(len, Ok(recipe)).unpinned()
    }

    /// Plans from the lengths of `inputs`, of which this is the first: now if they are known, and
    /// otherwise when the result is read.
    #[track_caller]
    pub(super) fn once_all_sized<U: Element>(
        &self,
        inputs: &[&Handle],
        name: &'static str,
        plan: impl Fn(&Self, &[&Handle], &[usize]) -> CLVec<U> + Send + Sync + 'static,
    ) -> CLVec<U> {
        if let Err(error) = inputs.iter().try_for_each(|input| input.check()) {
            return CLVec::new(Err(error));
        }
        if let Some(lens) = inputs.iter().map(|input| input.len()).collect::<Option<Vec<_>>>() {
            // What the plan makes from nothing runs where the receiver does, and stays exact.
            let planned = site::at(site::caller(), || {
                device::with_installed(self.placement(), || {
                    plan(&CLVec::of(&self.handle), inputs, &lens)
                })
            });
            return CLVec { has_fast_math: self.has_fast_math, ..planned };
        }
        self.deferred((inputs, &[]), name, Len::AtMost(self.handle.most_len), move |inputs| {
            let lens = inputs
                .iter()
                .map(|input| exec::len(input.node(), Need::Stored))
                .collect::<Result<Vec<_>>>()?;
            Ok(plan(&CLVec::of(&inputs[0]), &Vec::from_iter(inputs), &lens))
        })
    }

    #[track_caller]
    pub(super) fn once_sized<U: Element>(
        &self,
        name: &'static str,
        plan: impl Fn(&Self, usize) -> CLVec<U> + Send + Sync + 'static,
    ) -> CLVec<U> {
        self.once_all_sized(&[&self.handle], name, move |this, _, lens| plan(this, lens[0]))
    }

    #[track_caller]
    pub(super) fn once_both_sized<O: Element, U: Element>(
        &self,
        other: &CLVec<O>,
        name: &'static str,
        plan: impl Fn((&Self, usize), (&CLVec<O>, usize)) -> CLVec<U> + Send + Sync + 'static,
    ) -> CLVec<U> {
        self.once_all_sized(&[&self.handle, &other.handle], name, move |this, inputs, lens| {
            plan((this, lens[0]), (&CLVec::of(inputs[1]), lens[1]))
        })
    }
}

impl<T: Element> CLVec<(bool, T)> {
    /// The values whose flag is set.
    #[track_caller]
    pub(crate) fn flagged(&self, origin: Option<Origin>) -> CLVec<T> {
        let recipe = Recipe::new(Operation::Filter, &[&self.handle], origin);
        let kept = self.derive(Len::AtMost(self.handle.len_or_most()), Ok(recipe));
        if origin.is_some() { kept.unpinned() } else { kept }
    }
}
