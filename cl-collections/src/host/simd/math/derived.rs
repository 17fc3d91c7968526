//! The functions that follow from `exp` and `ln`. `EXP` and `LN` are the terms of those two. Some
//! give NaN at the ends of their range, where std takes over.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use super::exponential::{at_most, exp, exp_parts, exp_tail, is_positive_and_finite, ln};
use super::real::{Real, Reals};

/// `value`, unless the argument's size is past the limit.
#[inline(always)]
fn up_to<S: Simd, V: Reals<S>>(limit: f64, x: V, value: V) -> V {
    x.abs().simd_lt(x.like(limit)).select(value, x.like(f64::NAN))
}

#[inline(always)]
pub fn exp2<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    let x =
        at_most(x.abs(), V::Element::BIAS + f64::from(V::Element::FRACTION_BITS) + 4.0).copysign(x);
    let (k, half) = (x.nearest(), (x * x.like(0.5)).nearest());
    let r = (x - k) * x.like(LN_2);
    (x.like(1.0) + (r + exp_tail::<S, V, EXP>(r))) * half.power_of_two() * (k - half).power_of_two()
}

#[inline(always)]
pub fn exp_m1<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    const ROUNDS_TO_MINUS_ONE: f64 = 40.0;
    let x = -at_most(-x, ROUNDS_TO_MINUS_ONE);
    let (k, p) = exp_parts::<S, V, EXP>(x);
    let scale = k.power_of_two();
    up_to(V::Element::BIAS * LN_2, x, (scale * p + (scale - x.like(1.0))).copysign(x))
}

#[inline(always)]
pub fn sinh<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    let less = exp_m1::<S, V, EXP>(x.abs());
    ((less + less / (less + x.like(1.0))) * x.like(0.5)).copysign(x)
}

#[inline(always)]
pub fn cosh<S: Simd, V: Reals<S>, const EXP: usize>(x: V) -> V {
    let power = exp::<S, V, EXP>(x.abs());
    up_to(V::Element::BIAS * LN_2, x, power * x.like(0.5) + x.like(0.5) / power)
}

#[inline(always)]
pub fn ln_1p<S: Simd, V: Reals<S>, const LN: usize>(x: V) -> V {
    let sum = x + x.like(1.0);
    let lost = x - (sum - x.like(1.0));
    (ln::<S, V, LN>(sum) + lost / sum).copysign(x)
}

#[inline(always)]
pub fn asinh<S: Simd, V: Reals<S>, const LN: usize>(x: V) -> V {
    let (square, one) = (x * x, x.like(1.0));
    ln_1p::<S, V, LN>(x.abs() + square / (one + (one + square).sqrt())).copysign(x)
}

#[inline(always)]
pub fn acosh<S: Simd, V: Reals<S>, const LN: usize>(x: V) -> V {
    let over = x - x.like(1.0);
    let size = ln_1p::<S, V, LN>(over + (over + over + over * over).sqrt());
    over.simd_lt(x.like(0.0)).select(x.like(f64::NAN), size)
}

#[inline(always)]
pub fn atanh<S: Simd, V: Reals<S>, const LN: usize>(x: V) -> V {
    let size = x.abs();
    (ln_1p::<S, V, LN>((size + size) / (x.like(1.0) - size)) * x.like(0.5)).copysign(x)
}

/// One step of Newton's method makes a rough root exact.
#[inline(always)]
pub fn cbrt<S: Simd, V: Reals<S>, const EXP: usize, const LN: usize>(x: V) -> V {
    let (size, third) = (x.abs(), x.like(1.0 / 3.0));
    let rough = exp::<S, V, EXP>(ln::<S, V, LN>(size) * third);
    let root = rough - (rough - size / (rough * rough)) * third;
    // The sign goes on last: Rust 1.95 miscompiles a choice between `x` and a copy of its sign for AVX-512.
    is_positive_and_finite(size).select(root, size).copysign(x)
}
