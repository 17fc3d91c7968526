//! `exp`, `ln` and `tanh`. `TERMS` sets how accurate each is.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::real::{Real, Reals, odd_fractions, reciprocal_factorials};

/// `exp(r) - 1 - r`, for `r` up to half of ln 2.
#[inline(always)]
pub fn exp_tail<S: Simd, V: Reals<S>, const TERMS: usize>(r: V) -> V {
    r * r * r.series(const { reciprocal_factorials::<TERMS>(2, 1, 1.0) })
}

/// `k` and `p`, where `exp(x) = 2^k (1 + p)`.
#[inline(always)]
pub fn exp_parts<S: Simd, V: Reals<S>, const TERMS: usize>(x: V) -> (V, V) {
    let k = (x * x.like(LOG2_E)).nearest();
    let r = (x - k * x.like(V::Element::LN_2_HIGH)) - k * x.like(V::Element::LN_2_LOW);
    (k, r + exp_tail::<S, V, TERMS>(r))
}

/// Unlike `min`, it keeps NaN.
#[inline(always)]
pub fn at_most<S: Simd, V: Reals<S>>(x: V, limit: f64) -> V {
    x.simd_gt(x.like(limit)).select(x.like(limit), x)
}

#[inline(always)]
pub fn exp<S: Simd, V: Reals<S>, const TERMS: usize>(x: V) -> V {
    let out_of_range = (V::Element::BIAS + f64::from(V::Element::FRACTION_BITS) + 4.0) * LN_2;
    let (k, p) = exp_parts::<S, V, TERMS>(at_most(x.abs(), out_of_range).copysign(x));
    // In two steps, so that the result overflows and underflows as it should.
    let half = (k * x.like(0.5)).nearest();
    (x.like(1.0) + p) * half.power_of_two() * (k - half).power_of_two()
}

#[inline(always)]
pub fn tanh<S: Simd, V: Reals<S>, const TERMS: usize>(x: V) -> V {
    const ROUNDS_TO_ONE: f64 = 20.0;
    let size = at_most(x.abs(), ROUNDS_TO_ONE);
    let (k, p) = exp_parts::<S, V, TERMS>(size + size);
    let scale = k.power_of_two();
    let exp_minus_one = scale * p + (scale - x.like(1.0));
    (exp_minus_one / (exp_minus_one + x.like(2.0))).copysign(x)
}

/// `e` and `f`, where a positive `x = 2^e (1 + f)`, and `1 + f` is within a factor of √2 of 1.
#[inline(always)]
pub fn ln_parts<S: Simd, V: Reals<S>>(x: V) -> (V, V) {
    let fraction_bits = V::Element::FRACTION_BITS;
    let (one, shift) = (x.like(1.0), x.like((1u64 << fraction_bits) as f64));
    let is_denormal = x.simd_lt(x.like(V::Element::MIN_POSITIVE));
    let bits = is_denormal.select(x * shift, x).to_bits();
    let biased = (bits + (one.to_bits() - x.like(FRAC_1_SQRT_2).to_bits())) >> fraction_bits;
    let bias = is_denormal
        .select(x.like(V::Element::BIAS + f64::from(fraction_bits)), x.like(V::Element::BIAS));
    let exponent = (V::from_bits(biased | shift.to_bits()) - shift) - bias;
    (exponent, V::from_bits(bits - (biased << fraction_bits) + one.to_bits()) - one)
}

#[inline(always)]
pub fn is_positive_and_finite<S: Simd, V: Reals<S>>(x: V) -> V::Mask {
    x.simd_gt(x.like(0.0)) & x.simd_lt(x.like(f64::INFINITY))
}

#[inline(always)]
pub fn ln<S: Simd, V: Reals<S>, const TERMS: usize>(x: V) -> V {
    let (e, f) = ln_parts(x);
    // ln(1 + f) = 2 atanh(s), and 2 s = f - s f.
    let s = f / (f + x.like(2.0));
    let tail = s * s * (s * s).series(const { odd_fractions::<TERMS>(3) });
    let small = s * (f - tail) - e * x.like(V::Element::LN_2_LOW);
    let result = (e * x.like(V::Element::LN_2_HIGH) + f) - small;

    let is_ordinary = is_positive_and_finite(x);
    if is_ordinary.all_true() {
        return result;
    }
    let infinity_or_nan = x.simd_lt(x.like(0.0)).select(x.like(f64::NAN), x);
    is_ordinary
        .select(result, x.simd_eq(x.like(0.0)).select(x.like(-f64::INFINITY), infinity_or_nan))
}
