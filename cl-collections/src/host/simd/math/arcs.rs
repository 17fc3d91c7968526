//! `atan2`, and the inverse functions that follow from it.

use std::f64::consts::{FRAC_PI_4, SQRT_2};

use fearless_simd::prelude::*;

use super::real::{Real, Reals, leading_bits, odd_fractions};

/// So short that its multiples up to a half turn are exact.
const EIGHTH_TURN_HIGH: f64 = leading_bits(FRAC_PI_4, 20);
const EIGHTH_TURN_LOW: f64 = (FRAC_PI_4 - EIGHTH_TURN_HIGH) + 3.061_616_997_868_383e-17;

/// It is NaN where both are zero or infinite, and where their sum overflows.
#[inline(always)]
pub fn atan2<S: Simd, V: Reals<S>, const TERMS: usize>(y: V, x: V) -> V {
    let is_steep = y.abs().simd_gt(x.abs());
    let (small, large) = (is_steep.select(x.abs(), y.abs()), is_steep.select(y.abs(), x.abs()));
    // Past a sixteenth of a turn, the angle is taken from the diagonal.
    let is_diagonal = (small * x.like(SQRT_2 + 1.0)).simd_gt(large);
    let below = is_diagonal.select(small + large, large);
    let overflowed =
        (is_diagonal & below.simd_eq(x.like(f64::INFINITY))).select(x.like(f64::NAN), below);
    let ratio = is_diagonal.select(small - large, small) / overflowed;
    let square = -(ratio * ratio);
    let rest =
        ratio + ratio * x.like(0.5) * (square * square.series(const { odd_fractions::<TERMS>(3) }));

    let (mut eighths, mut rest) = (is_diagonal.select(x.like(1.0), x.like(0.0)), rest);
    for (is_mirrored, axis) in [(is_steep, 2.0), (x.is_sign_negative(), 4.0)] {
        eighths = is_mirrored.select(x.like(axis) - eighths, eighths);
        rest = is_mirrored.select(-rest, rest);
    }
    (eighths * x.like(EIGHTH_TURN_HIGH) + (rest + eighths * x.like(EIGHTH_TURN_LOW))).copysign(y)
}

/// The other side of a right triangle whose longest is 1.
#[inline(always)]
pub fn other_side<S: Simd, V: Reals<S>>(x: V) -> V {
    ((x.like(1.0) - x) * (x.like(1.0) + x)).sqrt()
}

/// It is NaN where the squares would overflow or lose digits.
#[inline(always)]
pub fn hypot<S: Simd, V: Reals<S>>(a: V, b: V) -> V {
    let (squares, zero) = (a * a + b * b, a.like(0.0));
    let least = V::Element::MIN_POSITIVE * (1u64 << V::Element::FRACTION_BITS) as f64;
    let fits = squares.simd_gt(a.like(least)) & squares.simd_lt(a.like(f64::INFINITY));
    (fits | (a.abs() + b.abs()).simd_eq(zero)).select(squares.sqrt(), a.like(f64::NAN))
}
