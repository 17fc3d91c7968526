//! `powf`, as `exp(y ln x)`. The product can reach 700, so `ln` needs ten more bits than the result.
//! With those, a logarithm to another base is exact where that is an integer.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::exponential::{exp, exp_tail, is_positive_and_finite, ln, ln_parts};
use super::patched;
use super::real::{Real, Reals, leading_bits, odd_fractions};
use crate::ir::Math;

/// From the power of `x`'s size, or NaN where that is a special case.
#[inline(always)]
fn signed<S: Simd, V: Reals<S>>(size: V, x: V, y: V) -> V {
    let mut power = size;
    if x.is_sign_negative().any_true() {
        let half = y * y.like(0.5);
        let of_integer = size.copysign(half.trunc().simd_eq(half).select(size, x));
        let is_defined = y.trunc().simd_eq(y) | x.is_sign_positive();
        power = is_defined.select(of_integer, y.like(f64::NAN));
    }
    patched(power, power.is_nan(), Math::Pow, x, y)
}

#[inline(always)]
pub fn single<S: Simd>(x: S::f32s, y: S::f32s) -> S::f32s {
    let (bases, exponents) = (x.abs().widen(), y.widen());
    let low = exp::<S, _, 8>(exponents.0 * ln::<S, _, 6>(bases.0));
    let high = exp::<S, _, 8>(exponents.1 * ln::<S, _, 6>(bases.1));
    signed(low.narrow(high), x, y)
}

#[inline(always)]
fn leading<S: Simd>(x: S::f64s, bits: u32) -> S::f64s {
    S::f64s::from_bits(x.to_bits() & (!0u64 << (f64::MANTISSA_DIGITS - bits)))
}

/// The sum and its rounding error, where `a` is zero or the larger.
#[inline(always)]
fn exact_sum<S: Simd>(a: S::f64s, b: S::f64s) -> (S::f64s, S::f64s) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `ln x` as a high and a low part.
#[inline(always)]
fn long_ln<S: Simd>(x: S::f64s) -> (S::f64s, S::f64s) {
    let (e, f) = ln_parts(x);
    // ln(1 + f) = 2 atanh(s) + 2 atanh(rest), where s is so short that its cube is exact.
    let s = leading::<S>(f / (f + 2.0), 17);
    let f_high = leading::<S>(f, 36);
    let rest = (((f - (s + s)) - s * f_high) - s * (f - f_high)) / ((f + 2.0) - f * s);
    let (square, twice_cube) = (s * s, s * s * (s + s));
    let third = twice_cube * (1.0 / 3.0);
    let third_error = ((twice_cube - (third + third)) - third) * (1.0 / 3.0);
    let tail = square * square * s * square.series(const { odd_fractions::<11>(5) });

    let (sum, first_error) = exact_sum::<S>(e * f64::LN_2_HIGH, s + s);
    let (sum, second_error) = exact_sum::<S>(sum, third);
    let tiny = (first_error + second_error) + (third_error + e * f64::LN_2_LOW);
    exact_sum::<S>(sum, tail + (rest * (rest * rest * (2.0 / 3.0) + 2.0) + tiny))
}

#[inline(always)]
pub fn double<S: Simd>(x: S::f64s, y: S::f64s) -> S::f64s {
    const LARGEST_IN_RANGE: f64 = 700.0;
    let (sum, error) = long_ln::<S>(x.abs());
    let (ln_high, y_high) = (leading::<S>(sum, 26), leading::<S>(y, 26));
    let (high, low) = (y_high * ln_high, (y - y_high) * ln_high + y * ((sum - ln_high) + error));

    // The last sum is the only large rounding, so that a power that is a float comes out exactly.
    let k = ((high + low) * LOG2_E).nearest();
    let (r, r_error) = exact_sum::<S>(high - k * f64::LN_2_HIGH, low - k * f64::LN_2_LOW);
    let (whole, whole_error) = exact_sum::<S>(x.like(1.0), r);
    let tail = exp_tail::<S, _, 13>(r) + (whole_error + r_error * whole);
    let is_ordinary = is_positive_and_finite(x.abs()) & high.abs().simd_lt(LARGEST_IN_RANGE);
    signed(is_ordinary.select((whole + tail) * k.power_of_two(), x.like(f64::NAN)), x, y)
}

/// The logarithm of e to some base, and what rounding that has lost.
pub type Base = (f64, f64);
pub const TWO: Base = (LOG2_E, 2.035_527_374_093_103_3e-17);
pub const TEN: Base = (std::f64::consts::LOG10_E, 1.098_319_650_216_765e-17);

#[inline(always)]
pub fn log_of_single<S: Simd>(x: S::f32s, (factor, _): Base) -> S::f32s {
    let (low, high) = x.widen();
    (ln::<S, _, 5>(low) * factor).narrow(ln::<S, _, 5>(high) * factor)
}

#[inline(always)]
pub fn log_of_double<S: Simd>(x: S::f64s, (factor, lost): Base) -> S::f64s {
    let ((sum, error), short) = (long_ln::<S>(x), leading_bits(factor, 26));
    let high = leading::<S>(sum, 26);
    let rest = high * ((factor - short) + lost) + ((sum - high) + error) * factor;
    is_positive_and_finite(x).select(high * short + rest, x.like(f64::NAN))
}
