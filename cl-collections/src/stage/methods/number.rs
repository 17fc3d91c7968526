//! Methods that integers and floats share.

use std::cmp::Ordering;

use cl_collections_macros::builtin;

use super::overflow;
use crate::element::Scalar;
use crate::error::FaultKind;
use crate::ir::{Op, Ty};
use crate::stage::element::HasSign;
use crate::stage::operator::{check_division, check_overflow};
use crate::stage::term::{Term, Var, forever, when};
use crate::stage::{Num, Staged, Val};

pub fn ordering(a: Term, b: Term) -> Val<Ordering> {
    Val::from_term(b.lt(a).cast(Ty::I8) - a.lt(b))
}

/// The quotient and the remainder, for a divisor that does not panic.
pub fn divide_euclid(a: Term, b: Term) -> [Term; 2] {
    let (quotient, remainder) = (a / b, a % b);
    let quotient = if a.ty.is_float() { quotient.unary(Op::Trunc) } else { quotient };
    let adjusted = b.like(0).lt(b).select(quotient - a.like(1), quotient + a.like(1));
    let adjust = remainder.is_below_zero();
    [adjust.select(adjusted, quotient), adjust.select(remainder + b.abs(), remainder)]
}

/// Raises by squaring, in the order that Rust does, so that floats round the same.
pub fn power<const N: usize>(
    mut base: [Term; N],
    exponent: Term,
    one: [Term; N],
    multiply: impl Fn([Term; N], [Term; N]) -> [Term; N],
) -> [Term; N] {
    if let Some(mut exponent) = exponent.as_constant() {
        let mut result = None;
        while exponent != 0 {
            if exponent & 1 == 1 {
                result = Some(result.map_or(base, |result| multiply(result, base)));
            }
            exponent >>= 1;
            base = multiply(base, base);
        }
        return result.unwrap_or(one);
    }
    let get = |variables: [Var; N]| variables.map(Var::get);
    let set = |variables: [Var; N], terms: [Term; N]| {
        variables.into_iter().zip(terms).for_each(|(variable, term)| variable.set(term));
    };
    let (result, base, remaining) = (one.map(Var::new), base.map(Var::new), Var::new(exponent));
    forever(|done| {
        let (bits, factor) = (remaining.get(), get(base));
        when((bits & bits.like(1)).is(1), || set(result, multiply(get(result), factor)));
        done.exit_if(bits.le(bits.like(1)));
        remaining.set(bits >> bits.like(1));
        set(base, multiply(factor, factor));
    });
    get(result)
}

#[builtin(ScalarTwins)]
impl<T: Scalar> Val<T> {
    /// Converts as `as` does.
    pub fn cast<U: Num>(self) -> Val<U> {
        Val::from_number(self.number())
    }

    fn into<U: Scalar + From<T>>(self) -> Val<U> {
        Val::from_number(self.number())
    }

    fn from<U: Scalar>(other: Val<U>) -> Self
    where
        T: From<U>,
    {
        Val::from_number(other.number())
    }
}

#[builtin(NumberTwins)]
impl<T: Num> Val<T> {
    #[twin_needs(T: HasSign)]
    pub fn abs(self) -> Self {
        let x = self.number();
        if x.ty.is_signed_int() {
            check_overflow(|| overflow::abs(x)[1]);
        }
        Val::from_number(x.abs())
    }

    #[twin_needs(T: HasSign)]
    pub fn signum(self) -> Self {
        let x = self.number();
        Val::from_number(match x.ty.is_float() {
            true => x.ne(x).select(x, x.like(1).binary(Op::CopySign, x)),
            false => x.like(0).lt(x).cast(x.ty) - x.is_below_zero(),
        })
    }

    pub fn clamp(self, min: impl Staged<Elem = T>, max: impl Staged<Elem = T>) -> Self {
        let (min, max) = (min.pack(), max.pack());
        let known = |bound: Val<T>| bound.term().as_constant().map(T::from_raw);
        let is_valid = known(min).zip(known(max)).is_some_and(|(min, max)| min <= max);
        let (x, min, max) = (self.number(), min.number(), max.number());
        if !is_valid {
            (!min.le(max)).fault_if(FaultKind::InvalidArgument);
        }
        Val::from_number(x.lt(min).select(min, max.lt(x).select(max, x)))
    }

    pub fn div_euclid(self, divisor: impl Staged<Elem = T>) -> Self {
        let (a, b) = (self.number(), divisor.pack().number());
        check_division(a, b);
        Val::from_number(divide_euclid(a, b)[0])
    }

    pub fn rem_euclid(self, divisor: impl Staged<Elem = T>) -> Self {
        let (a, b) = (self.number(), divisor.pack().number());
        check_division(a, b);
        Val::from_number(divide_euclid(a, b)[1])
    }

    pub fn midpoint(self, other: impl Staged<Elem = T>) -> Self {
        let (a, b) = (self.number(), other.pack().number());
        if a.ty.is_float() {
            let (sum, half) = (a + b, a.like_float(0.5));
            let overflows = sum.abs().eq(a.like_float(f64::INFINITY));
            return Val::from_number(overflows.select(a * half + b * half, sum * half));
        }
        let floor = (a & b) + ((a ^ b) >> a.like(1));
        Val::from_number(floor + ((a ^ b) & floor.is_below_zero()))
    }
}
