//! Moves lanes to and from buffers. Every access is checked, since inactive lanes hold anything.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::lanes::{Mask, mask, with_word};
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

/// Runs `$body` with `$word` and `$atomic` as the integer types of `$size` bytes.
macro_rules! with_atomic {
    ($size:expr, $word:ident, $atomic:ident => $body:expr) => {
        match $size {
            1 => {
                type $word = u8;
                type $atomic = AtomicU8;
                $body
            }
            2 => {
                type $word = u16;
                type $atomic = AtomicU16;
                $body
            }
            4 => {
                type $word = u32;
                type $atomic = AtomicU32;
                $body
            }
            _ => {
                type $word = u64;
                type $atomic = AtomicU64;
                $body
            }
        }
    };
}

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

    pub(super) fn gather(self, ty: Ty, offsets: &[usize], lanes: &mut [u8]) {
        fn fill<T: bytemuck::Pod>(
            lanes: &mut [u8],
            offsets: &[usize],
            read: impl Fn(usize) -> Option<T>,
        ) {
            let lanes = bytemuck::cast_slice_mut(lanes).iter_mut();
            lanes
                .zip(offsets)
                .for_each(|(lane, &offset)| *lane = read(offset).unwrap_or(T::zeroed()));
        }
        match (ty, self.is_writable) {
            (Ty::Bool, false) => {
                fill(lanes, offsets, |at| self.bytes().get(at).map(|&byte| mask(byte != 0)))
            }
            (Ty::Bool, true) => fill(lanes, offsets, |at| {
                self.atomics::<AtomicU8>().get(at).map(|byte| mask(byte.load(Relaxed) != 0))
            }),
            (_, false) => with_word!(ty.size(), Word => {
                let words: &[Word] = bytemuck::cast_slice(self.bytes());
                fill(lanes, offsets, |at| words.get(at).copied())
            }),
            (_, true) => with_atomic!(ty.size(), Word, Atomic => {
                fill::<Word>(lanes, offsets, |at| self.atomics::<Atomic>().get(at).map(|word| word.load(Relaxed)))
            }),
        }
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
        if ty == Ty::Bool {
            let flags: &[Mask] = bytemuck::cast_slice(lanes);
            let cells = self.cells::<AtomicU8>(offsets, active);
            return cells.for_each(|(lane, cell)| cell.store(flags[lane] as u8 & 1, Relaxed));
        }
        with_atomic!(ty.size(), Word, Atomic => {
            let words: &[Word] = bytemuck::cast_slice(lanes);
            self.cells::<Atomic>(offsets, active).for_each(|(lane, cell)| cell.store(words[lane], Relaxed));
        });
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
        macro_rules! update {
            ($word:ty, $atomic:ty) => {{
                let [values, expected]: [&[$word]; 2] = operands.map(bytemuck::cast_slice);
                let old: &mut [$word] = bytemuck::cast_slice_mut(old);
                for (lane, cell) in self.cells::<$atomic>(offsets, active) {
                    old[lane] = match op {
                        AtomicOp::Add => cell.fetch_add(values[lane], Relaxed),
                        AtomicOp::Min => cell.fetch_min(values[lane], Relaxed),
                        AtomicOp::Max => cell.fetch_max(values[lane], Relaxed),
                        AtomicOp::CompareExchange(_) => cell
                            .compare_exchange(expected[lane], values[lane], Relaxed, Relaxed)
                            .unwrap_or_else(|found| found),
                    };
                }
            }};
        }
        match ty {
            Ty::I32 => update!(i32, AtomicI32),
            Ty::I64 => update!(i64, AtomicI64),
            Ty::U64 => update!(u64, AtomicU64),
            _ => update!(u32, AtomicU32),
        }
    }
}

/// Whether a column's bytes are laid out as lanes are.
pub fn is_lanes(column: ColumnType) -> bool {
    column.width == 1 && column.ty != Ty::Bool
}

/// Each side is its bytes, the place of the scalar in an element, and the scalars per element.
#[inline(always)]
fn copy_every<From: bytemuck::Pod, To: bytemuck::Pod>(
    (from, from_place, from_width): (&[u8], usize, usize),
    (to, to_place, to_width): (&mut [u8], usize, usize),
    convert: impl Fn(From) -> To,
) {
    let targets = bytemuck::cast_slice_mut::<u8, To>(to).chunks_exact_mut(to_width);
    for (target, source) in targets.zip(bytemuck::cast_slice(from).chunks_exact(from_width)) {
        target[to_place] = convert(source[from_place]);
    }
}

/// Reads the scalar at `place` of each of a column's elements.
pub fn read_lanes(column: ColumnType, place: usize, elements: &[u8], lanes: &mut [u8]) {
    match column.ty {
        Ty::Bool => {
            copy_every((elements, place, column.width), (lanes, 0, 1), |byte: u8| mask(byte != 0))
        }
        ty => {
            with_word!(ty.size(), Word => copy_every((elements, place, column.width), (lanes, 0, 1), |word: Word| word))
        }
    }
}

/// Writes the scalar at `place` of each of a column's elements.
pub fn write_lanes(column: ColumnType, place: usize, lanes: &[u8], elements: &mut [u8]) {
    match column.ty {
        Ty::Bool => {
            copy_every((lanes, 0, 1), (elements, place, column.width), |flag: Mask| flag as u8 & 1)
        }
        ty => {
            with_word!(ty.size(), Word => copy_every((lanes, 0, 1), (elements, place, column.width), |word: Word| word))
        }
    }
}
