//! Math functions over lanes. None uses a fused multiply-add, so every SIMD level agrees.

use std::f64::consts::{FRAC_1_PI, PI};

use super::lanes::{serial, slices};
use super::simd::{Routine, SimdLevel};
use crate::ir::{Math, Ty};

pub fn routine(function: Math, ty: Ty, level: SimdLevel) -> Box<dyn Routine> {
    let exact = function.host_function();
    match (function, ty) {
        (Math::Sin, Ty::F32) => sine_wave::<false>(level, exact),
        (Math::Cos, Ty::F32) => sine_wave::<true>(level, exact),
        (_, Ty::F32) => serial(move |a: f32, b| exact(a.into(), b.into()) as f32),
        _ => serial(exact),
    }
}

/// Up to here the multiples of `PI_HIGH` are exact.
const LARGEST_REDUCED: f32 = (1 << 27) as f32;
/// Pi, as its first 25 bits and the rest.
const PI_HIGH: f64 = f64::from_bits(PI.to_bits() & !0 << 28);
const PI_LOW: f64 = (PI - PI_HIGH) + 1.224_646_799_147_353_2e-16;
/// Adding this rounds to an integer, and leaves it in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

fn sine_wave<const COSINE: bool>(level: SimdLevel, exact: fn(f64, f64) -> f64) -> Box<dyn Routine> {
    slices(
        level,
        #[inline(always)]
        move |out: &mut [f32], input: &[f32], _: &[()], _: &[()]| {
            let mut has_large = false;
            for (out, &x) in out.iter_mut().zip(input) {
                *out = reduced_sine::<COSINE>(x);
                has_large |= x.abs() > LARGEST_REDUCED;
            }
            if has_large {
                let large = out.iter_mut().zip(input).filter(|(_, x)| x.abs() > LARGEST_REDUCED);
                large.for_each(|(out, &x)| *out = exact(x.into(), 0.0) as f32);
            }
            false
        },
    )
}

/// Moves `x` to within a quarter turn of a zero of the function, and takes the sine's series there.
#[inline(always)]
fn reduced_sine<const COSINE: bool>(x: f32) -> f32 {
    let (x, shift) = (f64::from(x), if COSINE { 0.5 } else { 0.0 });
    let rounded = (x * FRAC_1_PI + shift) + ROUNDER;
    let half_turns = (rounded - ROUNDER) - shift;
    let r = ((x - half_turns * PI_HIGH) - half_turns * PI_LOW) as f32;
    let sign = (rounded.to_bits() as u32) << 31;

    const FACTORIALS: [f32; 5] = [-39_916_800.0, 362_880.0, -5040.0, 120.0, -6.0];
    let square = r * r;
    // Above Taylor's 1 / 13!, so that the crest is exactly 1.
    let mut series = 2.087_676e-10;
    for factorial in FACTORIALS {
        series = series * square + 1.0 / factorial;
    }
    let sine = (r + r * (square * series)).clamp(-1.0, 1.0).copysign(r);
    f32::from_bits(sine.to_bits() ^ sign)
}
