//! A `CLScalar` that a closure has captured.

use cl_collections_macros::builtin;

use crate::element::{Plain, stored_as};
use crate::error::Result;
use crate::graph::Body;
use crate::stage::element::opaque_element;
use crate::stage::untyped::call;
use crate::stage::value::{Untyped, never};
use crate::stage::{Element, Val, builder};

/// What a `CLScalar` is inside a closure.
#[derive(Clone, Copy, Debug)]
pub struct Held<T>(T);

stored_as!([T: Element] Held<T> as T: |held| held.0, |value| Held(value));
opaque_element!([T: Element] Held<T>);

fn computed(formula: Result<&Body>) -> Option<Untyped> {
    let fail = |error| builder::with(|builder| _ = builder.error.get_or_insert(error));
    formula.map(|formula| Val::from_terms(call(formula, &[]))).map_err(fail).ok()
}

/// Stages a function of no inputs in the closure at hand.
pub fn held<T: Element>(formula: Result<&Body>) -> Val<T> {
    computed(formula).map_or_else(never, Val::retype)
}

#[builtin(HeldTwins)]
impl<T: Element> Val<Held<T>> {
    #[receiver(Ref)]
    fn value(self) -> Val<T> {
        self.retype()
    }
}
