//! `Option` and `Result`, and the methods of `bool` that make an `Option`.

use cl_collections_macros::builtin;

use crate::element::{Plain, from_bits};
use crate::error::FaultKind;
use crate::stage::call::Converted;
use crate::stage::control::{At, branch, select};
use crate::stage::failure::Failure;
use crate::stage::place::{Mut, assign};
use crate::stage::term::{Term, when};
use crate::stage::value::{never, read};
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

/// `Some` or `Ok`.
pub fn success<F: Flagged>(value: Val<F::Payload>) -> Val<F> {
    let rest = never::<F>().scalars(1 + F::Payload::SCALARS, F::SCALARS - 1 - F::Payload::SCALARS);
    Val::concat(&[Val::constant(&true).untyped(), value.untyped(), rest])
}

/// The same scalars, but that all `None`s are alike.
pub fn flag_and_value<T: Element>(option: Val<Option<T>>) -> Val<(bool, T)> {
    (is_some(option), option.unwrap_or(Val::constant(&from_bits(&[])))).pack()
}

/// What a function returns where `?` finds no value in an `F`.
#[diagnostic::on_unimplemented(
    message = "`?` cannot turn a `{F}` into a `{Self}`",
    note = "use `ok`, `ok_or` or `map_err`, or put `#[cl_fn]` on the `impl From` between the errors"
)]
pub trait Residual<F>: Element {
    fn of(failed: Val<F>) -> Val<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Element, U: Element> Residual<Option<T>> for Option<U> {
    fn of(_: Val<Option<T>>) -> Val<Self> {
        none()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, U: Element, E: Element, F: Converted<E>> Residual<Result<T, E>> for Result<U, F> {
    fn of(failed: Val<Result<T, E>>) -> Val<Self> {
        err(F::converted(error_of(failed)))
    }
}

pub fn residual<F, R: Residual<F>>(failed: Val<F>) -> Val<R> {
    R::of(failed)
}

pub fn expect<F: Flagged>(at: At, flagged: Val<F>, message: Failure) -> Val<F::Payload> {
    when(!is_some(flagged).term(), || message.raise(at, FaultKind::Unwrap));
    payload(flagged)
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

    fn ok_or<E: Element>(self, error: Val<E>) -> Val<Result<T, E>> {
        result(is_some(self), payload(self), error)
    }

    fn ok_or_else<E: Element, F: Fn() -> Val<E>>(self, error: F) -> Val<Result<T, E>> {
        self.map_or_else(|| err(error()), ok)
    }

    fn take(place: Mut<Option<T>>) -> Self {
        let (place, old) = (place.place(), read(place.0));
        assign(place, none());
        old
    }

    fn replace(place: Mut<Option<T>>, value: Val<T>) -> Self {
        let (place, old) = (place.place(), read(place.0));
        assign(place, some(value));
        old
    }

    #[receiver(Ref)]
    fn as_ref(self) -> Self {
        self
    }

    fn copied(self) -> Self {
        self
    }

    fn cloned(self) -> Self {
        cloned(payload(self));
        self
    }
}

#[builtin(NestedTwins)]
impl<T: Element> Val<Option<Option<T>>> {
    fn flatten(self) -> Val<Option<T>> {
        self.unwrap_or(none())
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

    pub(in crate::stage) fn ok(self) -> Val<Option<T>> {
        self.part(0)
    }

    pub(in crate::stage) fn err(self) -> Val<Option<E>> {
        option(!is_some(self).term(), error_of(self))
    }

    fn is_ok_and<F: Fn(Val<T>) -> Val<bool>>(self, test: F) -> Val<bool> {
        self.ok().is_some_and(test)
    }

    fn is_err_and<F: Fn(Val<E>) -> Val<bool>>(self, test: F) -> Val<bool> {
        self.err().is_some_and(test)
    }

    fn and_then<U: Element, F: Fn(Val<T>) -> Val<Result<U, E>>>(self, f: F) -> Val<Result<U, E>> {
        branch(is_some(self), || f(payload(self)), || err(error_of(self)))
    }

    fn or_else<G: Element, F: Fn(Val<E>) -> Val<Result<T, G>>>(self, f: F) -> Val<Result<T, G>> {
        branch(is_some(self), || ok(payload(self)), || f(error_of(self)))
    }

    fn map<U: Element, F: Fn(Val<T>) -> Val<U>>(self, f: F) -> Val<Result<U, E>> {
        self.and_then(|value| ok(f(value)))
    }

    fn map_err<G: Element, F: Fn(Val<E>) -> Val<G>>(self, f: F) -> Val<Result<T, G>> {
        self.or_else(|error| err(f(error)))
    }

    fn map_or<U: Element, F: Fn(Val<T>) -> Val<U>>(self, default: Val<U>, f: F) -> Val<U> {
        self.ok().map_or(default, f)
    }

    fn map_or_else<U: Element, D: Fn(Val<E>) -> Val<U>, F: Fn(Val<T>) -> Val<U>>(
        self,
        default: D,
        f: F,
    ) -> Val<U> {
        self.ok().map_or_else(|| default(error_of(self)), f)
    }

    fn unwrap_or_else<F: Fn(Val<E>) -> Val<T>>(self, default: F) -> Val<T> {
        self.map_or_else(default, |value| value)
    }

    fn unwrap_or_default(self) -> Val<T>
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    fn unwrap_err(self) -> Val<E> {
        self.err().unwrap()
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
