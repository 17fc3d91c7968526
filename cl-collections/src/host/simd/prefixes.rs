//! Running sums. The vectors have 8 lanes on every instruction set, so floats round the same on each.
//!
//! At every scale, a part goes on from the last sum of the part before: pairs within a vector, then
//! the vectors of a group, then the groups. So floats keep a short chain of roundings, and their sums
//! never fall where they are positive.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, u32x8, u64x8};

use super::loops::arrays;
use super::shuffles::vectorized;
use super::{SimdLevel, with_simd};
use crate::host::lanes::CHUNK;
use crate::ir::Ty;

/// Vectors that are in registers together.
const STEP: usize = CHUNK / 8;
const GROUP: usize = 4 * STEP;

/// Calls a function for the vector of `$ty`, with the sum of nothing as its second argument.
macro_rules! with_vector {
    ($ty:expr, $function:ident($simd:ident, $($argument:expr),*)) => {
        match $ty {
            Ty::F32 => $function::<_, f32x8<_>>($simd, -0.0, $($argument),*),
            Ty::F64 => $function::<_, f64x8<_>>($simd, -0.0, $($argument),*),
            Ty::U32 | Ty::I32 => $function::<_, u32x8<_>>($simd, 0, $($argument),*),
            _ => $function::<_, u64x8<_>>($simd, 0, $($argument),*),
        }
    };
}

/// The running sums of `lanes`, on top of each of `carries` in turn. The first carry becomes the
/// last sum on top of it alone.
pub fn prefix_sums(
    level: SimdLevel,
    ty: Ty,
    lanes: &[u8],
    carries: &mut [u8],
    sums: &mut [MaybeUninit<u8>],
) {
    #[inline(always)]
    fn in_turn<S: Simd, V: SimdBase<S, Element: Pod>>(
        simd: S,
        zero: V::Element,
        is_float: bool,
        lanes: &[u8],
        carries: &mut [u8],
        sums: &mut [MaybeUninit<u8>],
    ) {
        let carries: &mut [V::Element] = bytemuck::cast_slice_mut(carries);
        // With a known count, the carries stay in registers.
        let total = match *carries {
            [a] if !is_float => exact::<S, V>(simd, zero, lanes, a, sums),
            [a] => nested::<S, V>(simd, zero, lanes, &[a], sums),
            [a, b] => nested::<S, V>(simd, zero, lanes, &[a, b], sums),
            [a, b, c] => nested::<S, V>(simd, zero, lanes, &[a, b, c], sums),
            _ => nested::<S, V>(simd, zero, lanes, carries, sums),
        };
        carries[0] = (total + carries[0])[0];
    }
    vectorized!(level, simd => with_vector!(ty, in_turn(simd, ty.is_float(), lanes, carries, sums)))
}

#[inline(always)]
fn write<S: Simd, V: SimdBase<S>>(vector: V, bytes: &mut [MaybeUninit<u8>]) {
    let bytes = &mut bytes[..size_of::<V::Array>()];
    // SAFETY: the bytes have the array's size.
    unsafe { bytes.as_mut_ptr().cast::<V::Array>().write_unaligned(vector.to_array()) };
}

/// For integers, whose grouping does not show. Gives their total, in every lane.
#[inline(always)]
fn exact<S: Simd, V: SimdBase<S, Element: Pod>>(
    simd: S,
    zero: V::Element,
    lanes: &[u8],
    carry: V::Element,
    sums: &mut [MaybeUninit<u8>],
) -> V {
    let mut total = V::splat(simd, carry);
    for (lanes, sums) in
        arrays::<S, V>(lanes).iter().zip(sums.chunks_exact_mut(size_of::<V::Array>()))
    {
        let mut running = V::load_array_ref(simd, lanes);
        running += running.shift_elements_right::<1>(zero);
        running += running.shift_elements_right::<2>(zero);
        running += running.shift_elements_right::<4>(zero);
        write(total + running, sums);
        total += V::splat(simd, running[7]);
    }
    total - carry
}

/// Gives the total, in every lane.
#[inline(always)]
fn nested<S: Simd, V: SimdBase<S, Element: Pod>>(
    simd: S,
    zero: V::Element,
    lanes: &[u8],
    carries: &[V::Element],
    sums: &mut [MaybeUninit<u8>],
) -> V {
    let (mut groups, size) = (V::splat(simd, zero), size_of::<V::Array>());
    for (group, sums) in arrays::<S, V>(lanes).chunks(GROUP).zip(sums.chunks_mut(GROUP * size)) {
        let mut total = V::splat(simd, zero);
        for (step, sums) in
            group.as_chunks::<STEP>().0.iter().zip(sums.chunks_exact_mut(STEP * size))
        {
            for (position, lanes) in step.iter().enumerate() {
                let mut v = V::load_array_ref(simd, lanes);
                v += V::from_slice(simd, &[zero, v[0], zero, v[2], zero, v[4], zero, v[6]]);
                v += V::from_slice(simd, &[zero, zero, v[1], v[1], zero, zero, v[5], v[5]]);
                v += V::from_slice(simd, &[zero, zero, zero, zero, v[3], v[3], v[3], v[3]]);
                let mut sum = groups + (total + v);
                for &carry in carries {
                    sum += carry;
                }
                write(sum, &mut sums[position * size..]);
                total += V::splat(simd, v[7]);
            }
        }
        groups += total;
    }
    groups
}

/// Does to `carry` what `prefix_sums` does to its first.
pub fn add_last_sum(level: SimdLevel, ty: Ty, lanes: &[u8], carry: &mut [u8]) {
    #[inline(always)]
    fn add<S: Simd, V: SimdBase<S, Element: Pod>>(
        simd: S,
        zero: V::Element,
        lanes: &[u8],
        carry: &mut [u8],
    ) {
        let mut groups = V::splat(simd, zero);
        for group in arrays::<S, V>(lanes).chunks(GROUP) {
            let mut total = V::splat(simd, zero);
            for [a, b, c, d] in group.as_chunks::<STEP>().0 {
                let load = |lanes| V::load_array_ref(simd, lanes);
                let quarters = pairs(pairs(load(a), load(b)), pairs(load(c), load(d)));
                let totals = pairs(quarters, quarters);
                for vector in 0..STEP {
                    total += totals[vector];
                }
            }
            groups += total;
        }
        let carry: &mut [V::Element] = bytemuck::cast_slice_mut(carry);
        carry[0] = (groups + carry[0])[0];
    }

    /// The sum of each two neighbours.
    #[inline(always)]
    fn pairs<S: Simd, V: SimdBase<S>>(a: V, b: V) -> V {
        a.unzip_low(b) + a.unzip_high(b)
    }
    vectorized!(level, simd => with_vector!(ty, add(simd, lanes, carry)))
}
