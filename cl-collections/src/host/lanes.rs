//! How scalars are held while they are computed on.
//!
//! A lane has 4 or 8 bytes. A `Bool` is all ones or all zeros, as SIMD comparisons give, and a
//! narrow integer is extended by its sign or by zeros.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};

use crate::ir::Ty;

/// Loops take this many lanes at a time, so every stretch of lanes is padded to a multiple.
pub const CHUNK: usize = 32;

pub type Mask = u32;

pub fn lane_size(ty: Ty) -> usize {
    ty.size().max(4)
}

/// Runs `$body` with `$word` as the unsigned integer of a lane of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $word:ident => $body:expr) => {
        if $size == 4 {
            type $word = u32;
            $body
        } else {
            type $word = u64;
            $body
        }
    };
}
pub(super) use with_word;

/// The bits of the lane that holds a scalar.
pub fn lane_of(ty: Ty, bits: u64) -> u64 {
    (if ty == Ty::Bool { bits.wrapping_neg() } else { ty.integer(bits) as u64 })
        & ty.widened().mask()
}

/// Sets every lane to a scalar's bits.
#[inline]
pub fn splat(ty: Ty, bits: u64, lanes: &mut [u8]) {
    let lane = lane_of(ty, bits);
    with_word!(lane_size(ty), Word => bytemuck::cast_slice_mut(lanes).fill(lane as Word));
}

pub fn first_lane(ty: Ty, lanes: &[u8]) -> u64 {
    ty.widened().read(lanes) & ty.mask()
}

/// A scalar as a column holds it.
pub trait InColumn: Pod {
    type Lane: Pod;
    type Atomic;

    fn to_lane(self) -> Self::Lane;
    fn from_lane(lane: Self::Lane) -> Self;
    fn load(cell: &Self::Atomic) -> Self;
    fn store(self, cell: &Self::Atomic);
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Flag(u8);

// SAFETY: it is a `u8`, and any byte is a flag.
unsafe impl Zeroable for Flag {}
// SAFETY: as above.
unsafe impl Pod for Flag {}

macro_rules! in_column {
    ($($ty:ty: $lane:ty, $atomic:ty, |$x:ident| $to_lane:expr, $from_lane:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl InColumn for $ty {
            type Lane = $lane;
            type Atomic = $atomic;

            #[inline(always)]
            fn to_lane(self) -> $lane {
                let $x = self;
                $to_lane
            }

            #[inline(always)]
            fn from_lane($x: $lane) -> Self {
                $from_lane
            }

            fn load(cell: &$atomic) -> Self {
                bytemuck::cast(cell.load(Relaxed))
            }

            fn store(self, cell: &$atomic) {
                cell.store(bytemuck::cast(self), Relaxed);
            }
        }
    )*};
}

in_column! {
    Flag: Mask, AtomicU8, |x| Mask::from(x.0 != 0).wrapping_neg(), Flag(x as u8 & 1);
    u8: u32, AtomicU8, |x| x as u32, x as u8;
    i8: u32, AtomicU8, |x| x as u32, x as i8;
    u16: u32, AtomicU16, |x| x as u32, x as u16;
    i16: u32, AtomicU16, |x| x as u32, x as i16;
    u32: u32, AtomicU32, |x| x, x;
    u64: u64, AtomicU64, |x| x, x;
}

/// Runs `$body` with `$scalar` as the `InColumn` type for `$ty`.
macro_rules! with_scalar {
    ($ty:expr, $scalar:ident => $body:expr) => {
        with_scalar!($ty, $scalar => $body; [Bool] $crate::host::lanes::Flag, [U8] u8, [I8] i8,
            [U16] u16, [I16] i16, [U32 I32 F32] u32, [U64 I64 F64] u64)
    };
    ($ty:expr, $scalar:ident => $body:expr; $([$($variant:ident)*] $rust:ty),*) => {
        match $ty {
            $($($crate::ir::Ty::$variant)|* => {
                type $scalar = $rust;
                $body
            })*
        }
    };
}
pub(super) use with_scalar;
