//! Moves lanes to and from buffers. Every access is checked, since inactive lanes hold anything.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::lanes::{InColumn, Mask, with_scalar};
use super::simd::{self, SimdLevel};
use crate::ir::{AtomicOp, ColumnType, Ty};

/// A buffer that all threads of a launch share. One that is written is only accessed atomically.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    start: *mut u8,
    size: usize,
    is_writable: bool,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared slice, or an exclusive one that is only accessed atomically.
unsafe impl Sync for Memory<'_> {}

impl<'a> Memory<'a> {
    pub fn shared(bytes: &'a [u8]) -> Self {
        Memory {
            start: bytes.as_ptr().cast_mut(),
            size: bytes.len(),
            is_writable: false,
            borrow: PhantomData,
        }
    }

    pub fn exclusive(bytes: &'a mut [u8]) -> Self {
        Memory {
            start: bytes.as_mut_ptr(),
            size: bytes.len(),
            is_writable: true,
            borrow: PhantomData,
        }
    }

    pub(super) fn address(self) -> *mut u8 {
        self.start
    }

    /// How many bytes can be read, or written.
    pub(super) fn size(self, writes: bool) -> usize {
        if writes && !self.is_writable { 0 } else { self.size }
    }

    /// Empty if the buffer is being written.
    pub(super) fn bytes(self) -> &'a [u8] {
        // SAFETY: this is the slice that `shared` was given, or none of it.
        unsafe {
            std::slice::from_raw_parts(self.start, if self.is_writable { 0 } else { self.size })
        }
    }

    /// Empty if the buffer is read-only. `A` must be an atomic integer.
    fn atomics<A>(self) -> &'a [A] {
        if !self.is_writable || !self.start.cast::<A>().is_aligned() {
            return &[];
        }
        // SAFETY: the bytes are aligned and borrowed exclusively, and any bits are an integer.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.size / size_of::<A>()) }
    }

    /// The bits of one scalar of a read-only buffer, or 0 past its end.
    pub(super) fn scalar(self, ty: Ty, offset: usize) -> u64 {
        with_scalar!(ty, Scalar => {
            let scalar = bytemuck::cast_slice::<u8, Scalar>(self.bytes()).get(offset);
            scalar.map_or(0, |it| Into::<u64>::into(it.to_lane()) & ty.mask())
        })
    }

    pub(super) fn gather(self, level: SimdLevel, ty: Ty, offsets: &[usize], lanes: &mut [u8]) {
        with_scalar!(ty, Scalar => if self.is_writable {
            let cells = self.atomics();
            for (lane, &offset) in bytemuck::cast_slice_mut(lanes).iter_mut().zip(offsets) {
                cells.get(offset).into_iter().for_each(|cell| *lane = Scalar::load(cell).to_lane());
            }
        } else {
            simd::gather::<Scalar>(level, bytemuck::cast_slice(self.bytes()), offsets, lanes)
        })
    }

    /// The active lanes, each with the cell at its offset.
    fn cells<'b, A: 'a>(
        self,
        offsets: &'b [usize],
        active: &'b [Mask],
    ) -> impl Iterator<Item = (usize, &'a A)> {
        let cells = self.atomics::<A>();
        let lanes = offsets.iter().zip(active).enumerate().filter(|(_, (_, active))| **active != 0);
        lanes.filter_map(move |(lane, (&offset, _))| Some((lane, cells.get(offset)?)))
    }

    pub(super) fn scatter(self, ty: Ty, offsets: &[usize], lanes: &[u8], active: &[Mask]) {
        with_scalar!(ty, Scalar => {
            let lanes = bytemuck::cast_slice(lanes);
            self.cells(offsets, active).for_each(|(lane, cell)| Scalar::from_lane(lanes[lane]).store(cell));
        })
    }

    /// `operands` are the lanes of the value and of what `CompareExchange` expects.
    pub(super) fn update(
        self,
        op: AtomicOp,
        ty: Ty,
        offsets: &[usize],
        operands: [&[u8]; 2],
        active: &[Mask],
        old: &mut [u8],
    ) {
        macro_rules! each_cell {
            ($lane:ty, $atomic:ty, |$cell:ident, $value:ident, $expected:pat_param| $update:expr) => {{
                let [values, expected]: [&[$lane]; 2] = operands.map(bytemuck::cast_slice);
                let old: &mut [$lane] = bytemuck::cast_slice_mut(old);
                for (lane, $cell) in self.cells::<$atomic>(offsets, active) {
                    let ($value, $expected) = (values[lane], expected[lane]);
                    old[lane] = $update;
                }
            }};
        }
        macro_rules! on_integers {
            ($word:ty, $lane:ty, $atomic:ty) => {
                each_cell!($lane, $atomic, |cell, value, expected| <$lane>::from(match op {
                    AtomicOp::Add => cell.fetch_add(value as $word, Relaxed),
                    AtomicOp::Min => cell.fetch_min(value as $word, Relaxed),
                    AtomicOp::Max => cell.fetch_max(value as $word, Relaxed),
                    AtomicOp::And => cell.fetch_and(value as $word, Relaxed),
                    AtomicOp::Or => cell.fetch_or(value as $word, Relaxed),
                    AtomicOp::Xor => cell.fetch_xor(value as $word, Relaxed),
                    AtomicOp::Peek => cell.load(Relaxed),
                    AtomicOp::CompareExchange(_) => cell
                        .compare_exchange(expected as $word, value as $word, Relaxed, Relaxed)
                        .unwrap_or_else(|found| found),
                }))
            };
        }
        macro_rules! add_floats {
            ($float:ty, $atomic:ty) => {
                each_cell!($float, $atomic, |cell, value, _| {
                    let sum = |bits| Some((<$float>::from_bits(bits) + value).to_bits());
                    <$float>::from_bits(
                        cell.fetch_update(Relaxed, Relaxed, sum).unwrap_or_default(),
                    )
                })
            };
        }
        match ty {
            Ty::Bool | Ty::U8 | Ty::I8 => on_integers!(u8, u32, AtomicU8),
            Ty::U16 | Ty::I16 => on_integers!(u16, u32, AtomicU16),
            Ty::U32 => on_integers!(u32, u32, AtomicU32),
            Ty::I32 => on_integers!(i32, i32, AtomicI32),
            Ty::U64 => on_integers!(u64, u64, AtomicU64),
            Ty::I64 => on_integers!(i64, i64, AtomicI64),
            Ty::F32 => add_floats!(f32, AtomicU32),
            Ty::F64 => add_floats!(f64, AtomicU64),
        }
    }
}

/// Whether a column's bytes are laid out as lanes are.
pub fn is_lanes(column: ColumnType) -> bool {
    column.width == 1 && column.ty.size() >= 4
}

/// Reads the scalar at `place` of each of a column's elements, as far as both go.
pub fn read_lanes(
    level: SimdLevel,
    column: ColumnType,
    place: usize,
    elements: &[u8],
    lanes: &mut [u8],
) {
    with_scalar!(column.ty, Scalar => {
        let (scalars, lanes) = (bytemuck::cast_slice(elements), bytemuck::cast_slice_mut(lanes));
        simd::read_column::<Scalar>(level, scalars, column.width, place, lanes)
    })
}

/// Starts loading the bytes into the cache. Memory would otherwise be idle while a block computes.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, which changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}
