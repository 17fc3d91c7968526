//! Calls to methods and to `#[cl_fn]` functions, which are inlined.
//!
//! A function `f` has a staged twin `f::stage`. A method `m` has `__cl_m`, which is called on a
//! dummy of the plain type, so that rustc's own lookup finds it, and gives the staged function.

use super::control::{At, located};
use super::place::Mut;
use super::sequence::{Indexed, Slice};
use super::value::{Val, never, read};
use super::{Element, Output, builder};
use crate::element::from_bits;

const MAX_CALL_DEPTH: usize = 64;
/// A larger value is passed by reference without a copy.
const MOST_SCALARS_COPIED: usize = 16;

pub fn call<A, R>(at: At, function: fn(A) -> R, arguments: A) -> R {
    located(at, || function(arguments))
}

/// Stages the body of a `#[cl_fn]`.
pub fn inline<R: Element>(name: &str, body: impl FnOnce() -> Val<R>) -> Val<R> {
    let has_failed = builder::with(|builder| {
        builder.call_depth += 1;
        if builder.call_depth > MAX_CALL_DEPTH {
            builder.refuse(&format!(
                "`{name}` is recursive, or called {MAX_CALL_DEPTH} levels deep; kernels have no \
                 call stack, so write a loop"
            ));
        }
        builder.error.is_some()
    });
    let result = if has_failed { never() } else { body() };
    builder::with(|builder| builder.call_depth -= 1);
    result
}

pub trait Dummy: Sized {
    fn __cl_dummy() -> Self
    where
        Self: Element,
    {
        from_bits(&[])
    }
}

impl<T> Dummy for T {}

/// Turns an argument into what the parameter takes.
#[diagnostic::on_unimplemented(
    message = "this argument does not fit the parameter",
    label = "expected `{P}`, found `{Self}`",
    note = "what a function changes must be declared `let mut` inside the closure: captured variables are read-only"
)]
pub trait Coerce<P> {
    fn coerce(self) -> P;
}

pub fn coerce<A: Coerce<P>, P>(argument: A) -> P {
    argument.coerce()
}

macro_rules! coercions {
    ($([$($generics:tt)*] $from:ty => $to:ty: |$argument:ident| $body:expr;)*) => {$(
        impl<T: Element, $($generics)*> Coerce<$to> for $from {
            fn coerce(self) -> $to {
                let $argument = self;
                $body
            }
        }
    )*};
}

coercions! {
    [] Val<T> => Val<T>: |value| value;
    [] Mut<T> => Mut<T>: |place| place;
    [] Mut<T> => Val<T>: |place| if T::SCALARS > MOST_SCALARS_COPIED { place.0 } else { read(place.0) };
    [const N: usize] Val<[T; N]> => Val<Slice<T>>: |array| Indexed::sequence(array).register();
    [const N: usize] Mut<[T; N]> => Val<Slice<T>>: |array| array.0.coerce();
    [const N: usize] Mut<[T; N]> => Mut<Slice<T>>: |array| Mut(array.place().coerce());
    [] Val<Output<T>> => Mut<Slice<T>>: |output| Mut(output.retype());
    [] Mut<Output<T>> => Mut<Slice<T>>: |output| Mut(output.0.retype());
}

/// Nothing implements this: it only words the error for an immutable value passed as `&mut`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot change this `{Self}`",
    label = "captured, or not declared `let mut`",
    note = "copy it into a `let mut` inside the closure, and return what you need of it"
)]
pub trait Changeable {}

impl<T, U: Changeable> Coerce<Mut<U>> for Val<T> {
    fn coerce(self) -> Mut<U> {
        Mut(self.retype())
    }
}

/// Nothing implements this. It is the bound of what a call finds when there is no twin.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called in a kernel",
    label = "not marked `#[cl_fn]`",
    note = "put `#[cl_fn]` on the function, or call it outside the closure and capture the result"
)]
pub trait MarkedFunction {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no such method in a kernel",
    label = "not built in, and not marked `#[cl_fn]`",
    note = "put `#[cl_fn]` on the `impl` block, or call it outside the closure and capture the result"
)]
pub trait MarkedMethod {}

pub enum Unmarked {}

impl Unmarked {
    pub fn stage<A: MarkedFunction, R: Element>(_: A) -> Val<R> {
        never()
    }
}
