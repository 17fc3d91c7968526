//! Arithmetic and bitwise operators, for `cl!` and for bare closures.

use std::ops;

use half::f16;

use super::builder;
use super::call::returned;
use super::control::{At, enter};
use super::element::{Bits, Element, Int, Num, Staged};
use super::methods::overflow;
use super::place::{Mut, assign};
use super::term::Term;
use super::value::{Untyped, Val, read};
use crate::element::Scalar;
use crate::error::FaultKind;
use crate::ir::Op;

/// One marker per operator, named as its trait in `std::ops`.
pub mod op {
    macro_rules! markers {
        ($($name:ident)*) => {$(pub struct $name;)*};
    }
    markers!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not);
}

#[diagnostic::on_unimplemented(
    message = "this operator is not available on `{Self}` and `{B}` in a kernel",
    note = "for your own type, put `#[cl_fn]` on the operator's `impl`"
)]
pub trait Binary<O, B>: Sized {
    fn stage(a: Val<Self>, b: Val<B>) -> Untyped;
}

#[diagnostic::on_unimplemented(
    message = "this assignment operator is not available on `{Self}` and `{B}` in a kernel",
    note = "for your own type, put `#[cl_fn]` on the operator's `impl`"
)]
pub trait Compound<O, B>: Sized {
    /// Whether Rust computes the right side before the place, as it does for its own numbers.
    const IS_BUILT_IN: bool = false;

    fn stage(place: Mut<Self>, b: Val<B>) -> Untyped;
}

#[diagnostic::on_unimplemented(
    message = "this operator is not available on `{Self}` in a kernel",
    note = "for your own type, put `#[cl_fn]` on the operator's `impl`"
)]
pub trait Unary<O>: Sized {
    fn stage(a: Val<Self>) -> Untyped;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be cast with `as`",
    note = "only numbers, `bool` and fieldless enums can"
)]
pub trait Castable: Element {
    type Scalar: Scalar;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Castable for T {
    type Scalar = T;
}

impl Castable for std::cmp::Ordering {
    type Scalar = i8;
}

pub fn binary<O, A: Binary<O, B>, B, R>(
    at: At,
    _: O,
    a: Val<A>,
    b: Val<B>,
    _: impl FnOnce(A, B) -> R,
) -> Val<R> {
    returned(enter(at), A::stage(a, b)).retype()
}

pub fn compound<O, A: Compound<O, B>, B>(at: At, _: O, a: Val<A>, b: Val<B>, _: impl FnOnce(A, B)) {
    returned(enter(at), A::stage(Mut(a), b));
}

/// As `compound`, where computing one side can change the other.
pub fn compound_in_order<O, A: Compound<O, B>, B>(
    at: At,
    op: O,
    value: impl FnOnce() -> Val<B>,
    place: impl FnOnce() -> Val<A>,
    witness: impl FnOnce(A, B),
) {
    let (a, b);
    match A::IS_BUILT_IN {
        true => (b, a) = (value(), place()),
        false => (a, b) = (place(), value()),
    }
    compound(at, op, a, b, witness);
}

pub fn unary<O, A: Unary<O>, R>(at: At, _: O, a: Val<A>, _: impl FnOnce(A) -> R) -> Val<R> {
    returned(enter(at), A::stage(a)).retype()
}

pub fn cast<A: Castable, B: Num>(value: Val<A>) -> Val<B> {
    Val::from_number(value.retype::<A::Scalar>().number())
}

/// Faults where Rust's `/` and `%` panic.
pub(super) fn check_division(dividend: Term, divisor: Term) {
    if divisor.ty.is_float() {
        return;
    }
    let known = divisor.as_constant();
    if known.is_none_or(|bits| bits == 0) {
        divisor.is(0).fault_if(FaultKind::DivisionByZero);
    }
    if divisor.ty.is_signed_int() && known.is_none_or(|bits| bits == divisor.ty.mask()) {
        division_overflows(dividend, divisor).fault_if(FaultKind::DivisionOverflow);
    }
}

pub(super) fn division_overflows(dividend: Term, divisor: Term) -> Term {
    match dividend.ty.is_signed_int() {
        true => dividend.eq(Term::constant(dividend.ty, dividend.ty.min_bits())) & divisor.is(-1),
        false => Term::flag(false),
    }
}

/// In a debug build, faults if what `overflows` stages is true.
pub(super) fn check_overflow(overflows: impl FnOnce() -> Term) {
    if builder::with(|builder| builder.checks_overflow) {
        overflows().fault_if(FaultKind::Overflow);
    }
}

/// `a op b`, with the faults of Rust's operator.
pub(super) fn checked(op: Op, a: Term, b: Term) -> Term {
    match op {
        _ if a.ty.is_float() => {}
        Op::Div | Op::Rem => check_division(a, b),
        Op::Add => check_overflow(|| overflow::add(a, b)[1]),
        Op::Sub => check_overflow(|| overflow::sub(a, b)[1]),
        Op::Mul => check_overflow(|| overflow::mul(a, b)[1]),
        Op::Shl | Op::Shr if b.as_constant().is_none_or(|n| n >= a.ty.bits().into()) => {
            check_overflow(|| b.unsigned().like(a.ty.bits().into()).le(b.unsigned()));
        }
        _ => {}
    }
    a.binary(op, b.cast(a.ty))
}

fn apply<T: Scalar, U: Scalar>(op: Op, a: Val<T>, b: Val<U>) -> Val<T> {
    Val::from_number(checked(op, a.number(), b.number()))
}

/// `-a`.
pub fn negated<T: Unary<op::Neg>>(a: Val<T>) -> Val<T> {
    T::stage(a).retype()
}

/// An operator whose result has its operands' type.
pub fn closed<O, T: Binary<O, T>>(a: Val<T>, b: Val<T>) -> Val<T> {
    T::stage(a, b).retype()
}

/// `place = place op b`.
pub(super) fn update<O, T: Element + Binary<O, B>, B>(Mut(place): Mut<T>, b: Val<B>) -> Untyped {
    assign(place, T::stage(read(place), b).retype());
    ().pack()
}

#[diagnostic::do_not_recommend]
impl<O, T: Scalar + Binary<O, B>, B> Compound<O, B> for T {
    const IS_BUILT_IN: bool = !T::IS_HALF;

    fn stage(place: Mut<T>, b: Val<B>) -> Untyped {
        update::<O, T, B>(place, b)
    }
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident: $op:ident
        [T: $bound:ident $(, $other:ident: Int)?] $right:ident, for $($left:ty),*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: $bound $(, $other: Int)?> Binary<op::$trait, $right> for T {
            fn stage(a: Val<T>, b: Val<$right>) -> Untyped {
                apply(Op::$op, a, b).untyped()
            }
        }

        impl<T: $bound, $($other: Int,)? S: Staged<Elem = $right>> ops::$trait<S> for Val<T> {
            type Output = Val<T>;

            fn $method(self, other: S) -> Val<T> {
                apply(Op::$op, self, other.pack())
            }
        }

        impl<T: $bound, $($other: Int,)? S: Staged<Elem = $right>> ops::$assign<S> for Val<T> {
            fn $assign_method(&mut self, other: S) {
                *self = apply(Op::$op, *self, other.pack());
            }
        }

        $(impl ops::$trait<Val<$left>> for $left {
            type Output = Val<$left>;

            fn $method(self, other: Val<$left>) -> Val<$left> {
                apply(Op::$op, self.pack(), other)
            }
        })*
    )*};
}

macro_rules! all_operators {
    ($($int:ty),*) => {
        binary_operators! {
            Add add, AddAssign add_assign: Add [T: Num] T, for $($int,)* f16, f32, f64;
            Sub sub, SubAssign sub_assign: Sub [T: Num] T, for $($int,)* f16, f32, f64;
            Mul mul, MulAssign mul_assign: Mul [T: Num] T, for $($int,)* f16, f32, f64;
            Div div, DivAssign div_assign: Div [T: Num] T, for $($int,)* f16, f32, f64;
            Rem rem, RemAssign rem_assign: Rem [T: Num] T, for $($int,)* f16, f32, f64;
            BitAnd bitand, BitAndAssign bitand_assign: And [T: Bits] T, for $($int,)* bool;
            BitOr bitor, BitOrAssign bitor_assign: Or [T: Bits] T, for $($int,)* bool;
            BitXor bitxor, BitXorAssign bitxor_assign: Xor [T: Bits] T, for $($int,)* bool;
            Shl shl, ShlAssign shl_assign: Shl [T: Int, U: Int] U, for $($int),*;
            Shr shr, ShrAssign shr_assign: Shr [T: Int, U: Int] U, for $($int),*;
        }
    };
}
all_operators!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

#[diagnostic::do_not_recommend]
impl<T: Num> Unary<op::Neg> for T {
    fn stage(a: Val<T>) -> Untyped {
        let a = a.number();
        if !a.ty.is_float() {
            check_overflow(|| overflow::neg(a)[1]);
        }
        Val::<T>::from_number(-a).untyped()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Bits> Unary<op::Not> for T {
    fn stage(a: Val<T>) -> Untyped {
        (!a).untyped()
    }
}

impl<T: Num + ops::Neg> ops::Neg for Val<T> {
    type Output = Val<T>;

    fn neg(self) -> Val<T> {
        negated(self)
    }
}

impl<T: Bits> ops::Not for Val<T> {
    type Output = Val<T>;

    fn not(self) -> Val<T> {
        Val::from_term(!self.term())
    }
}
