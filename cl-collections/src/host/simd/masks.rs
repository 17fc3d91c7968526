//! The loops that keep track of which lanes are active.

use fearless_simd::prelude::*;

use super::loops::{One, Routine, compiled, sweep, vectors};
use super::{SimdLevel, with_simd};
use crate::host::lanes::Mask;

/// The inputs are a mask, a condition, and for `Remove` the mask to remove from.
#[derive(Clone, Copy)]
pub enum MaskUpdate {
    /// Stores nothing; only says whether the condition holds in a lane of the mask.
    Test,
    /// Stores those lanes, and says whether there are any.
    Keep,
    /// Stores the third input without those lanes.
    Remove,
}

pub fn mask_routine(level: SimdLevel, update: MaskUpdate, is_negated: bool) -> Routine {
    with_simd!(level, simd => match is_negated {
        true => routine::<_, { u32::MAX }>(simd, update),
        false => routine::<_, 0>(simd, update),
    })
}

fn routine<S: Simd, const FLIP: u32>(simd: S, update: MaskUpdate) -> Routine {
    macro_rules! reporting {
        (|$lanes:ident| $stored:expr) => {
            compiled(
                simd,
                #[inline(always)]
                move |call| {
                    let mut seen = S::u32s::splat(simd, 0);
                    sweep(
                        simd,
                        call,
                        #[inline(always)]
                        |One(mask): One<S::u32s>, One(condition): One<S::u32s>, ()| {
                            let $lanes = mask & (condition ^ FLIP);
                            seen |= $lanes;
                            $stored
                        },
                    );
                    S::mask32s::from_vector(seen.bitcast()).any_true()
                },
            )
        };
    }
    match update {
        MaskUpdate::Test => reporting!(|lanes| ()),
        MaskUpdate::Keep => reporting!(|lanes| One(lanes)),
        MaskUpdate::Remove => {
            vectors!(simd, S::u32s, |mask, condition, from| from & !(mask & (condition ^ FLIP)))
        }
    }
}

pub fn count_set(level: SimdLevel, mask: &[Mask]) -> usize {
    with_simd!(level, simd => simd.vectorize(
        #[inline(always)]
        || {
            let mut count: Mask = 0;
            for &lane in mask {
                count = count.wrapping_sub(lane);
            }
            count as usize
        },
    ))
}
