//! `sin` and `cos`. Each moves its argument near a multiple of a quarter turn, with enough digits
//! of pi that the result stays accurate at the zeros. Huge arguments go to std.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, PI};

use fearless_simd::prelude::*;

use super::patched;
use super::real::{Real, Reals, leading_bits, reciprocal_factorials};
use crate::ir::Math;

const fn function(is_cosine: bool) -> Math {
    if is_cosine { Math::Cos } else { Math::Sin }
}

/// The distance to the nearest zero of the function, and in the lowest bit which way it crosses.
#[inline(always)]
fn from_zero<S: Simd, const COSINE: bool>(x: S::f64s) -> (S::f64s, S::u64s) {
    const PI_HIGH: f64 = leading_bits(PI, 25);
    const PI_LOW: f64 = (PI - PI_HIGH) + 1.224_646_799_147_353_2e-16;
    let rounded = if COSINE { x * FRAC_1_PI + 0.5 } else { x * FRAC_1_PI } + f64::ROUNDER;
    let half_turns = if COSINE { rounded - f64::ROUNDER - 0.5 } else { rounded - f64::ROUNDER };
    ((x - half_turns * PI_HIGH) - half_turns * PI_LOW, rounded.to_bits())
}

#[inline(always)]
pub fn single<S: Simd, const COSINE: bool>(x: S::f32s) -> S::f32s {
    /// Up to here the multiples of `PI_HIGH` are exact.
    const LARGEST_REDUCED: f32 = (1 << 27) as f32;
    const SERIES: [f64; 6] = {
        let mut series = reciprocal_factorials(3, 2, -1.0);
        // Above Taylor's 1 / 13!, so that the crest is exactly 1.
        series[5] = 2.087_676e-10;
        series
    };
    let (low, high) = x.widen();
    let (low, high) = (from_zero::<S, COSINE>(low), from_zero::<S, COSINE>(high));
    let (r, sign) = (low.0.narrow(high.0), low.1.narrow(high.1) << 31);
    let size = r.abs() + r.abs() * (r * r * (r * r).series(SERIES));
    let sine = size.simd_gt(1.0).select(x.like(1.0), size).copysign(r);
    let is_huge = x.abs().simd_gt(LARGEST_REDUCED);
    patched(S::f32s::from_bits(sine.to_bits() ^ sign), is_huge, function(COSINE), x, x)
}

#[inline(always)]
pub fn double<S: Simd, const COSINE: bool>(x: S::f64s) -> S::f64s {
    /// A quarter turn, in three parts of 32 bits and the rest.
    const QUARTER_TURN: [f64; 4] = [
        1.570_796_326_734_125_6,
        6.077_100_506_303_966e-11,
        2.022_266_248_711_166_5e-21,
        8.478_427_660_368_9e-32,
    ];
    /// Up to here the multiples of those parts are exact.
    const LARGEST_REDUCED: f64 = (1 << 21) as f64;
    let rounded = x.abs() * FRAC_2_PI + f64::ROUNDER;
    let (turns, mut r) = (rounded - f64::ROUNDER, x.abs());
    for part in QUARTER_TURN {
        r -= turns * part;
    }

    let square = r * r;
    let sine = r + r * (square * square.series(const { reciprocal_factorials::<8>(3, 2, -1.0) }));
    let cosine = square * square.series(const { reciprocal_factorials::<8>(2, 2, -1.0) }) + 1.0;
    let quadrant = rounded.to_bits() + u64::from(COSINE);
    let value = (quadrant & 1).simd_eq(0).select(sine, cosine);
    let sign = if COSINE { quadrant << 62 } else { (quadrant << 62) ^ x.to_bits() } & (1u64 << 63);
    let is_huge = x.abs().simd_gt(LARGEST_REDUCED);
    patched(S::f64s::from_bits(value.to_bits() ^ sign), is_huge, function(COSINE), x, x)
}
