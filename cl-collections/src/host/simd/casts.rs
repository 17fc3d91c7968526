//! Conversions between lanes. Those that take two steps were split before they come here.

use fearless_simd::prelude::*;
use fearless_simd::{SimdCvtFloat, SimdCvtTruncate};

use super::loops::{One, Routine, Two, vectors};
use crate::ir::Ty;

pub fn cast<S: Simd>(simd: S, from: Ty, to: Ty) -> Routine {
    match (from, to) {
        (Ty::U32, Ty::F32) => vectors!(simd, S::u32s, |x| S::f32s::float_from(x)),
        (Ty::I32, Ty::F32) => vectors!(simd, S::i32s, |x| S::f32s::float_from(x)),
        (Ty::U64, Ty::F64) => vectors!(simd, S::u64s, |x| S::f64s::float_from(x)),
        (Ty::I64, Ty::F64) => vectors!(simd, S::i64s, |x| S::f64s::float_from(x)),
        (Ty::U64, Ty::F32) => to_single::<S, S::u64s>(simd, |x| x as f32),
        (Ty::I64, Ty::F32) => to_single::<S, S::i64s>(simd, |x| x as f32),
        (Ty::F32, Ty::U32) => vectors!(simd, S::f32s, |x| S::u32s::truncate_from_precise(x)),
        (Ty::F32, Ty::I32) => vectors!(simd, S::f32s, |x| S::i32s::truncate_from_precise(x)),
        (Ty::F64, Ty::U64) => vectors!(simd, S::f64s, |x| S::u64s::truncate_from_precise(x)),
        (Ty::F64, Ty::I64) => vectors!(simd, S::f64s, |x| S::i64s::truncate_from_precise(x)),
        (Ty::F32, _) => widen::<S, S::f32s>(simd),
        (Ty::U32, _) => widen::<S, S::u32s>(simd),
        (Ty::I32, _) => widen::<S, S::i32s>(simd),
        (Ty::F64, _) => narrow::<S, S::f64s>(simd),
        _ => narrow::<S, S::u64s>(simd),
    }
}

fn widen<S: Simd, V: SimdWiden<S>>(simd: S) -> Routine {
    vectors!(simd, |One(x): One<V>, (): (), (): ()| {
        let (low, high) = x.widen();
        Two(low, high)
    })
}

fn narrow<S: Simd, V: SimdNarrow<S>>(simd: S) -> Routine {
    vectors!(simd, |Two(low, high): Two<V>, (): (), (): ()| One(low.narrow(high)))
}

/// Goes through `f64` where that is exact, since rounding twice can give another result.
fn to_single<S: Simd, V: SimdInt<S>>(simd: S, exact: fn(V::Element) -> f32) -> Routine
where
    S::f64s: SimdCvtFloat<V>,
{
    const FIRST_ROUNDED: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    vectors!(simd, |Two(low, high): Two<V>, (): (), (): ()| {
        let (first, second) = (S::f64s::float_from(low), S::f64s::float_from(high));
        let mut singles = first.narrow(second);
        if first.abs().max(second.abs()).simd_ge(FIRST_ROUNDED).any_true() {
            for lane in 0..V::LEN {
                (singles[lane], singles[lane + V::LEN]) = (exact(low[lane]), exact(high[lane]));
            }
        }
        One(singles)
    })
}
