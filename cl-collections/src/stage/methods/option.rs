//! `Option` and `Result`, and the methods of `bool` that make an `Option`.

use cl_collections_macros::builtin;

use crate::error::FaultKind;
use crate::stage::control::{At, branch, located, select};
use crate::stage::term::Term;
use crate::stage::value::never;
use crate::stage::witness::{cloned, named_value};
use crate::stage::{Element, Staged, Val};

/// A type whose first scalar says whether the value that follows is there.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an `Option` or a `Result`")]
pub trait Flagged: Element {
    type Payload: Element;
}

impl<T: Element> Flagged for Option<T> {
    type Payload = T;
}

impl<T: Element, E: Element> Flagged for Result<T, E> {
    type Payload = T;
}

pub fn option<T: Element>(is_some: Term, value: Val<T>) -> Val<Option<T>> {
    (Val::<bool>::from_term(is_some), value).pack().retype()
}

pub fn some<T: Element>(value: Val<T>) -> Val<Option<T>> {
    option(Term::flag(true), value)
}

pub fn none<T: Element>() -> Val<Option<T>> {
    never()
}

pub fn result<T: Element, E: Element>(
    is_ok: Val<bool>,
    value: Val<T>,
    error: Val<E>,
) -> Val<Result<T, E>> {
    (is_ok, value, error).pack().retype()
}

pub fn ok<T: Element, E: Element>(value: Val<T>) -> Val<Result<T, E>> {
    result(Val::constant(&true), value, never())
}

pub fn err<T: Element, E: Element>(error: Val<E>) -> Val<Result<T, E>> {
    result(Val::constant(&false), never(), error)
}

pub fn is_some<F: Flagged>(flagged: Val<F>) -> Val<bool> {
    flagged.part(0)
}

/// Means nothing unless `is_some`.
pub fn payload<F: Flagged>(flagged: Val<F>) -> Val<F::Payload> {
    flagged.part(1)
}

pub fn error_of<T: Element, E: Element>(result: Val<Result<T, E>>) -> Val<E> {
    result.part(1 + T::SCALARS)
}

pub fn expect<F: Flagged>(at: At, flagged: Val<F>) -> Val<F::Payload> {
    located(at, || unwrapped(flagged, FaultKind::Unwrap))
}

pub fn unwrapped<F: Flagged>(flagged: Val<F>, kind: FaultKind) -> Val<F::Payload> {
    (!is_some(flagged).term()).fault_if(kind);
    payload(flagged)
}

#[builtin(OptionTwins)]
impl<T: Element> Val<Option<T>> {
    #[receiver(Ref)]
    pub fn is_some(self) -> Val<bool> {
        is_some(self)
    }

    #[receiver(Ref)]
    pub fn is_none(self) -> Val<bool> {
        !is_some(self)
    }

    pub fn unwrap(self) -> Val<T> {
        unwrapped(self, FaultKind::Unwrap)
    }

    pub fn unwrap_or(self, default: impl Staged<Elem = T>) -> Val<T> {
        select(is_some(self), payload(self), default.pack())
    }

    fn unwrap_or_default(self) -> Val<T>
    where
        T: Default,
    {
        self.unwrap_or(named_value(T::default))
    }

    fn unwrap_or_else<F: Fn() -> Val<T>>(self, default: F) -> Val<T> {
        branch(is_some(self), || payload(self), default)
    }

    fn map_or<U: Element, F: Fn(Val<T>) -> Val<U>>(self, default: Val<U>, f: F) -> Val<U> {
        branch(is_some(self), || f(payload(self)), || default)
    }

    fn map_or_else<U: Element, D: Fn() -> Val<U>, F: Fn(Val<T>) -> Val<U>>(
        self,
        default: D,
        f: F,
    ) -> Val<U> {
        branch(is_some(self), || f(payload(self)), default)
    }

    fn map<U: Element, F: Fn(Val<T>) -> Val<U>>(self, f: F) -> Val<Option<U>> {
        self.map_or(none(), |value| some(f(value)))
    }

    fn and_then<U: Element, F: Fn(Val<T>) -> Val<Option<U>>>(self, f: F) -> Val<Option<U>> {
        self.map_or(none(), f)
    }

    fn is_some_and<F: Fn(Val<T>) -> Val<bool>>(self, test: F) -> Val<bool> {
        self.map_or(Val::constant(&false), test)
    }

    fn is_none_or<F: Fn(Val<T>) -> Val<bool>>(self, test: F) -> Val<bool> {
        self.map_or(Val::constant(&true), test)
    }

    fn filter<F: Fn(Val<T>) -> Val<bool>>(self, keep: F) -> Self {
        option(self.is_some_and(keep).term(), payload(self))
    }

    fn or(self, other: Val<Option<T>>) -> Self {
        select(is_some(self), self, other)
    }

    fn or_else<F: Fn() -> Val<Option<T>>>(self, other: F) -> Self {
        branch(is_some(self), || self, other)
    }

    fn and<U: Element>(self, other: Val<Option<U>>) -> Val<Option<U>> {
        option((is_some(self) & is_some(other)).term(), payload(other))
    }

    fn xor(self, other: Val<Option<T>>) -> Self {
        option((is_some(self) ^ is_some(other)).term(), payload(self.or(other)))
    }

    fn zip<U: Element>(self, other: Val<Option<U>>) -> Val<Option<(T, U)>> {
        option((is_some(self) & is_some(other)).term(), (payload(self), payload(other)).pack())
    }

    fn copied(self) -> Self {
        self
    }

    fn cloned(self) -> Self {
        cloned(payload(self));
        self
    }
}

#[builtin(ResultTwins)]
impl<T: Element, E: Element> Val<Result<T, E>> {
    #[receiver(Ref)]
    fn is_ok(self) -> Val<bool> {
        is_some(self)
    }

    #[receiver(Ref)]
    fn is_err(self) -> Val<bool> {
        !is_some(self)
    }

    fn ok(self) -> Val<Option<T>> {
        self.part(0)
    }

    fn unwrap(self) -> Val<T> {
        self.ok().unwrap()
    }

    fn unwrap_or(self, default: Val<T>) -> Val<T> {
        self.ok().unwrap_or(default)
    }
}

#[builtin(BoolTwins)]
impl Val<bool> {
    pub fn then_some<T: Element>(self, value: impl Staged<Elem = T>) -> Val<Option<T>> {
        option(self.term(), value.pack())
    }

    fn then<T: Element, F: Fn() -> Val<T>>(self, f: F) -> Val<Option<T>> {
        branch(self, || some(f()), none)
    }
}
