//! The shapes of lane-wise loops.

use std::marker::PhantomData;
use std::slice;

use bytemuck::Pod;

use super::simd::{Inlined, Routine, SimdLevel};
use crate::ir::Ty;

/// A `Bool` in a lane: all ones or all zeros, as SIMD comparisons give.
pub type Mask = u32;

#[inline(always)]
pub fn mask(flag: bool) -> Mask {
    (flag as Mask).wrapping_neg()
}

pub fn lane_size(ty: Ty) -> usize {
    if ty == Ty::Bool { size_of::<Mask>() } else { ty.size() }
}

/// Runs `$body` with `$word` as the unsigned integer of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $word:ident => $body:expr) => {
        match $size {
            1 => {
                type $word = u8;
                $body
            }
            2 => {
                type $word = u16;
                $body
            }
            4 => {
                type $word = u32;
                $body
            }
            _ => {
                type $word = u64;
                $body
            }
        }
    };
}
pub(super) use with_word;

/// Sets every lane to a scalar's bits.
pub fn splat(ty: Ty, bits: u64, lanes: &mut [u8]) {
    let bits = if ty == Ty::Bool { mask(bits != 0).into() } else { bits };
    with_word!(lane_size(ty), Word => bytemuck::cast_slice_mut(lanes).fill(bits as Word));
}

pub fn first_lane(ty: Ty, lanes: &[u8]) -> u64 {
    with_word!(lane_size(ty), Word => bytemuck::cast_slice::<u8, Word>(lanes)[0] as u64) & ty.mask()
}

/// A loop over an output and up to three inputs; `()` stands for one that is not there.
pub struct Slices<F, R, A, B, C>(F, PhantomData<fn(A, B, C) -> R>);

impl<F, R: Pod, A: Pod, B: Pod, C: Pod> Routine for Slices<F, R, A, B, C>
where
    F: Fn(&mut [R], &[A], &[B], &[C]) -> bool + Send + Sync,
{
    #[inline(always)]
    unsafe fn run(&self, lanes: usize, [out, a, b, c]: [*mut u8; 4]) -> bool {
        // SAFETY: the caller promises `lanes` lanes of these types, and that `out` overlaps none.
        unsafe {
            (self.0)(
                slice::from_raw_parts_mut(out.cast(), lanes),
                slice::from_raw_parts(a.cast(), lanes),
                slice::from_raw_parts(b.cast(), lanes),
                slice::from_raw_parts(c.cast(), lanes),
            )
        }
    }
}

pub fn slices<R: Pod, A: Pod, B: Pod, C: Pod>(
    level: SimdLevel,
    body: impl Fn(&mut [R], &[A], &[B], &[C]) -> bool + Send + Sync + 'static,
) -> Box<dyn Routine> {
    Slices(body, PhantomData).boxed(level)
}

/// `out = f(out, a, b)`, giving whether any lane of `out` is then nonzero.
pub fn update_mask(
    level: SimdLevel,
    f: impl Fn(Mask, Mask, Mask) -> Mask + Send + Sync + 'static,
) -> Box<dyn Routine> {
    slices(
        level,
        #[inline(always)]
        move |out: &mut [Mask], a: &[Mask], b: &[Mask], _: &[()]| {
            let mut any = 0;
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = f(*out, a, b);
                any |= *out;
            }
            any != 0
        },
    )
}

/// `out = f(out, a, b, c)`.
#[inline(always)]
fn each<R: Pod, A: Pod, B: Pod, C: Pod>(
    f: impl Fn(R, A, B, C) -> R + Send + Sync + 'static,
) -> impl Routine {
    Slices(
        #[inline(always)]
        move |out: &mut [R], a: &[A], b: &[B], c: &[C]| {
            for lane in 0..out.len() {
                out[lane] = f(out[lane], a[lane], b[lane], c[lane]);
            }
            false
        },
        PhantomData,
    )
}

pub fn unary<A: Pod, R: Pod>(
    level: SimdLevel,
    f: impl Fn(A) -> R + Send + Sync + 'static,
) -> Box<dyn Routine> {
    each(move |_, a, (), ()| f(a)).boxed(level)
}

pub fn binary<A: Pod, R: Pod>(
    level: SimdLevel,
    f: impl Fn(A, A) -> R + Send + Sync + 'static,
) -> Box<dyn Routine> {
    each(move |_, a, b, ()| f(a, b)).boxed(level)
}

pub fn ternary<A: Pod, R: Pod>(
    level: SimdLevel,
    f: impl Fn(A, R, R) -> R + Send + Sync + 'static,
) -> Box<dyn Routine> {
    each(move |_, a, b, c| f(a, b, c)).boxed(level)
}

/// For what no instruction set speeds up, so that it is compiled only once.
pub fn serial<A: Pod, R: Pod>(f: impl Fn(A, A) -> R + Send + Sync + 'static) -> Box<dyn Routine> {
    Box::new(each(move |_, a, b, ()| f(a, b)))
}

/// Stores the second input where the first, a mask, is set.
pub fn blend(level: SimdLevel, size: usize) -> Box<dyn Routine> {
    with_word!(size, Word => {
        each(|old: Word, active: i32, new: Word, ()| old ^ ((old ^ new) & active as Word)).boxed(level)
    })
}
