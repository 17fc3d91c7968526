//! The methods of integers that say what an overflow does.

use cl_collections_macros::builtin;

use super::number::{divide_euclid, power};
use super::option::option;
use crate::error::FaultKind;
use crate::ir::Op;
use crate::stage::element::{HasNoSign, HasSign};
use crate::stage::operator::division_overflows;
use crate::stage::term::Term;
use crate::stage::{Int, Staged, Val};

/// The wrapped result, and whether it overflowed.
type Overflowing = [Term; 2];

/// `b` is as wide as `a`, and may differ in signedness.
pub fn add(a: Term, b: Term) -> Overflowing {
    let sum = a + b;
    [sum, sum.lt(a) ^ b.is_below_zero()]
}

pub fn sub(a: Term, b: Term) -> Overflowing {
    let difference = a - b;
    [difference, a.lt(difference) ^ b.is_below_zero()]
}

pub fn mul(a: Term, b: Term) -> Overflowing {
    let product = a * b;
    let sign_extension = -product.is_below_zero().cast(a.ty);
    [product, a.binary(Op::MulHigh, b).ne(sign_extension)]
}

pub fn pow(base: Term, exponent: Term) -> Overflowing {
    let exact = Term::flag(false);
    power([base, exact], exponent, [base.like(1), exact], |[a, a_wrapped], [b, b_wrapped]| {
        let [product, wraps] = mul(a, b);
        [product, wraps | a_wrapped | b_wrapped]
    })
}

pub fn neg(a: Term) -> Overflowing {
    sub(a.like(0), a)
}

pub fn abs(a: Term) -> Overflowing {
    [a.abs(), a.abs().is_below_zero()]
}

fn shl(a: Term, n: Term) -> Overflowing {
    [a << n, n.like(a.ty.bits().into()).le(n)]
}

fn shr(a: Term, n: Term) -> Overflowing {
    [a >> n, n.like(a.ty.bits().into()).le(n)]
}

/// Dividing by 1 in place of a divisor that panics gives the wrapped result.
fn divide(a: Term, b: Term, operation: impl FnOnce(Term, Term) -> Term) -> Overflowing {
    let fails = b.is(0) | division_overflows(a, b);
    [operation(a, fails.select(b.like(1), b)), fails]
}

fn div(a: Term, b: Term) -> Overflowing {
    divide(a, b, |a, b| a / b)
}

fn rem(a: Term, b: Term) -> Overflowing {
    divide(a, b, |a, b| a % b)
}

fn div_euclid(a: Term, b: Term) -> Overflowing {
    divide(a, b, |a, b| divide_euclid(a, b)[0])
}

fn rem_euclid(a: Term, b: Term) -> Overflowing {
    divide(a, b, |a, b| divide_euclid(a, b)[1])
}

fn nonzero(divisor: Term) -> Term {
    divisor.is(0).fault_if(FaultKind::DivisionByZero);
    divisor
}

fn any(operand: Term) -> Term {
    operand
}

macro_rules! overflow_methods {
    ($($wrapping:ident $overflowing:ident $checked:ident $strict:ident:
        $operation:ident($($other:ident: $ty:ty, $require:ident)?) $(if $sign:ident)?;)*) => {
        #[builtin(OverflowTwins)]
        impl<T: Int> Val<T> {$(
            pub fn $wrapping(self $(, $other: impl Staged<Elem = $ty>)?) -> Self $(where T: $sign)? {
                Val::from_term($operation(self.term() $(, $require($other.pack().term()))?)[0])
            }

            fn $overflowing(self $(, $other: Val<$ty>)?) -> Val<(T, bool)> $(where T: $sign)? {
                Val::from_terms($operation(self.term() $(, $require($other.term()))?))
            }

            fn $strict(self $(, $other: Val<$ty>)?) -> Self $(where T: $sign)? {
                let [result, overflows] = $operation(self.term() $(, $require($other.term()))?);
                overflows.fault_if(FaultKind::Overflow);
                Val::from_term(result)
            }

            pub fn $checked(self $(, $other: impl Staged<Elem = $ty>)?) -> Val<Option<T>> $(where T: $sign)? {
                let [result, fails] = $operation(self.term() $(, $other.pack().term())?);
                option(!fails, Val::from_term(result))
            }
        )*}
    };
}

overflow_methods! {
    wrapping_add overflowing_add checked_add strict_add: add(other: T, any);
    wrapping_sub overflowing_sub checked_sub strict_sub: sub(other: T, any);
    wrapping_mul overflowing_mul checked_mul strict_mul: mul(other: T, any);
    wrapping_div overflowing_div checked_div strict_div: div(other: T, nonzero);
    wrapping_rem overflowing_rem checked_rem strict_rem: rem(other: T, nonzero);
    wrapping_div_euclid overflowing_div_euclid checked_div_euclid strict_div_euclid:
        div_euclid(other: T, nonzero);
    wrapping_rem_euclid overflowing_rem_euclid checked_rem_euclid strict_rem_euclid:
        rem_euclid(other: T, nonzero);
    wrapping_pow overflowing_pow checked_pow strict_pow: pow(exponent: u32, any);
    wrapping_shl overflowing_shl checked_shl strict_shl: shl(n: u32, any);
    wrapping_shr overflowing_shr checked_shr strict_shr: shr(n: u32, any);
    wrapping_neg overflowing_neg checked_neg strict_neg: neg();
    wrapping_abs overflowing_abs checked_abs strict_abs: abs() if HasSign;
    wrapping_add_signed overflowing_add_signed checked_add_signed strict_add_signed:
        add(other: T::Signed, any) if HasNoSign;
    wrapping_sub_signed overflowing_sub_signed checked_sub_signed strict_sub_signed:
        sub(other: T::Signed, any) if HasNoSign;
    wrapping_add_unsigned overflowing_add_unsigned checked_add_unsigned strict_add_unsigned:
        add(other: T::Unsigned, any) if HasSign;
    wrapping_sub_unsigned overflowing_sub_unsigned checked_sub_unsigned strict_sub_unsigned:
        sub(other: T::Unsigned, any) if HasSign;
}

macro_rules! saturating_methods {
    ($($name:ident: $operation:ident($a:ident $(, $b:ident: $ty:ty, $require:ident)?) $(if $sign:ident)?, $is_too_low:expr;)*) => {
        #[builtin(SaturatingTwins)]
        impl<T: Int> Val<T> {$(
            pub fn $name(self $(, $b: impl Staged<Elem = $ty>)?) -> Self $(where T: $sign)? {
                let $a = self.term();
                $(let $b = $require($b.pack().term());)?
                let [result, overflows] = $operation($a $(, $b)?);
                let [min, max] = [T::TY.min_bits(), T::TY.max_bits()].map(|bits| Term::constant(T::TY, bits));
                Val::from_term(overflows.select($is_too_low.select(min, max), result))
            }
        )*}
    };
}

saturating_methods! {
    saturating_add: add(a, b: T, any), b.is_below_zero();
    saturating_sub: sub(a, b: T, any), !b.is_below_zero();
    saturating_mul: mul(a, b: T, any), (a ^ b).is_below_zero();
    saturating_div: div(a, b: T, nonzero), Term::flag(false);
    saturating_pow: pow(a, n: u32, any), a.is_below_zero() & (n & n.like(1)).is(1);
    saturating_neg: neg(a) if HasSign, !a.is_below_zero();
    saturating_abs: abs(a) if HasSign, Term::flag(false);
    saturating_add_signed: add(a, b: T::Signed, any) if HasNoSign, b.is_below_zero();
    saturating_sub_signed: sub(a, b: T::Signed, any) if HasNoSign, !b.is_below_zero();
    saturating_add_unsigned: add(a, b: T::Unsigned, any) if HasSign, Term::flag(false);
    saturating_sub_unsigned: sub(a, b: T::Unsigned, any) if HasSign, Term::flag(true);
}

#[builtin(CarryingTwins)]
impl<T: Int + HasNoSign> Val<T> {
    fn carrying_add(self, other: Val<T>, carry: Val<bool>) -> Val<(T, bool)> {
        let [partial, first] = add(self.term(), other.term());
        let [sum, second] = add(partial, carry.term().cast(T::TY));
        Val::from_terms([sum, first ^ second])
    }

    fn borrowing_sub(self, other: Val<T>, borrow: Val<bool>) -> Val<(T, bool)> {
        let [partial, first] = sub(self.term(), other.term());
        let [difference, second] = sub(partial, borrow.term().cast(T::TY));
        Val::from_terms([difference, first ^ second])
    }

    fn carrying_mul(self, other: Val<T>, carry: Val<T>) -> Val<(T, T)> {
        self.carrying_mul_add(other, carry, Val::constant(&T::zero()))
    }

    fn carrying_mul_add(self, other: Val<T>, carry: Val<T>, addend: Val<T>) -> Val<(T, T)> {
        let (a, b) = (self.term(), other.term());
        let [low, first] = add(a * b, carry.term());
        let [low, second] = add(low, addend.term());
        Val::from_terms([low, a.binary(Op::MulHigh, b) + first + second])
    }
}
