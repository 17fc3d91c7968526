//! Sums, minima and maxima of whole lanes, as compiled loops.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::shuffles::vectorized;
use super::{SimdLevel, with_simd};
use crate::host::lanes::with_word;
use crate::ir::{Op, Ty};

pub trait Number: Pod + PartialOrd {
    const ZERO: Self;

    /// Integers wrap.
    fn plus(self, other: Self) -> Self;
    /// NaN gives way, as it does in the next one.
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    fn is_finite(self) -> bool;

    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    fn of_bits(bits: u64) -> Self {
        with_word!(size_of::<Self>(), Word => bytemuck::pod_read_unaligned(&(bits as Word).to_ne_bytes()))
    }
}

macro_rules! numbers {
    ($($number:ty: $zero:expr, $plus:expr, $is_finite:expr;)*) => {$(
        impl Number for $number {
            const ZERO: Self = $zero;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                $is_finite(self)
            }
        }
    )*};
}

numbers! {
    u32: 0, u32::wrapping_add, |_| true;
    i32: 0, i32::wrapping_add, |_| true;
    u64: 0, u64::wrapping_add, |_| true;
    i64: 0, i64::wrapping_add, |_| true;
    f32: -0.0, std::ops::Add::add, f32::is_finite;
    f64: -0.0, std::ops::Add::add, f64::is_finite;
}

/// Runs `$body` with `$number` as the `Number` of a lane of type `$ty`.
macro_rules! with_number {
    ($ty:expr, $number:ident => $body:expr) => {
        with_number!($ty, $number => $body; [I8 I16 I32] i32, [Bool U8 U16 U32] u32, [I64] i64, [U64] u64, [F32] f32, [F64] f64)
    };
    ($ty:expr, $number:ident => $body:expr; $([$($variant:ident)*] $rust:ty),*) => {
        match $ty {
            $($($crate::ir::Ty::$variant)|* => {
                type $number = $rust;
                $body
            })*
        }
    };
}
pub(crate) use with_number;

/// Reduces the items between each start and end by `Add`, `Min` or `Max`.
pub fn reduce_segments(
    level: SimdLevel,
    (op, ty, identity): (Op, Ty, u64),
    items: &[u8],
    segments: &[(usize, usize)],
    totals: &mut [u8],
) {
    with_number!(ty, T => {
        let (items, identity) = (cast_slice::<u8, T>(items), T::of_bits(identity));
        let totals = cast_slice_mut::<u8, T>(totals).iter_mut().zip(segments);
        vectorized!(level, simd => for (total, &(start, end)) in totals {
            *total = match op {
                Op::Min => extreme(&items[start..end], identity, |a, b| a < b),
                Op::Max => extreme(&items[start..end], identity, |a, b| a > b),
                _ => sum(&items[start..end]),
            };
        })
    })
}

#[inline(always)]
fn merge<T: Copy>(totals: &mut [T], items: &[T], combine: impl Fn(T, T) -> T) {
    for (total, &item) in totals.iter_mut().zip(items) {
        *total = combine(*total, item);
    }
}

/// Of 32 totals, a half at a time.
#[inline(always)]
fn halved<T: Copy>(mut totals: [T; SIDE_BY_SIDE], combine: impl Fn(T, T) -> T + Copy) -> T {
    for half in [16, 8, 4, 2, 1] {
        let (lower, upper) = totals.split_at_mut(half);
        merge(lower, upper, combine);
    }
    totals[0]
}

const SIDE_BY_SIDE: usize = 32;

fn in_order<T: Number>(terms: &[T]) -> T {
    terms.iter().copied().fold(T::ZERO, T::plus)
}

/// Sums that lie side by side take every nth term, so they can overflow where neighbours would have
/// cancelled. Such a total is added again in order, here and in `sum_columns`.
#[inline(always)]
fn sum<T: Number>(terms: &[T]) -> T {
    /// Subtotals keep the chain of additions, and so a float sum's error, short.
    const CHAIN: usize = 16;
    let ((whole, rest), mut totals) = (terms.as_chunks::<SIDE_BY_SIDE>(), [T::ZERO; SIDE_BY_SIDE]);
    if whole.is_empty() {
        return in_order(rest);
    }
    for chain in whole.chunks(CHAIN) {
        let mut subtotals = [T::ZERO; SIDE_BY_SIDE];
        for terms in chain {
            merge(&mut subtotals, terms, T::plus);
        }
        merge(&mut totals, &subtotals, T::plus);
    }
    let total = halved(totals, T::plus).plus(in_order(rest));
    if total.is_finite() { total } else { in_order(terms) }
}

/// The item that `beats` the others. NaN gives way to any.
#[inline(always)]
fn extreme<T: Number>(items: &[T], identity: T, beats: impl Fn(T, T) -> bool + Copy) -> T {
    let better = |best: T, item: T| if beats(item, best) { item } else { best };
    let first = items.iter().copied().find(|item| !item.is_nan()).unwrap_or(identity);
    let Some(last) = items.last_chunk::<SIDE_BY_SIDE>() else {
        return items.iter().copied().fold(first, better);
    };
    let mut best = [first; SIDE_BY_SIDE];
    for items in items.as_chunks::<SIDE_BY_SIDE>().0 {
        merge(&mut best, items, better);
    }
    merge(&mut best, last, better);
    halved(best, better)
}

/// The sums along the middle axis, with several rows side by side.
pub fn sum_columns(ty: Ty, items: &[u8], [segments, len, inner]: [usize; 3], sums: &mut [u8]) {
    const SIDE_BY_SIDE: usize = 128;
    with_number!(ty, T => {
        let add_rows = |sums: &mut [T], rows: &[T]| {
            sums.fill(T::ZERO);
            rows.chunks(sums.len()).for_each(|row| merge(sums, row, T::plus));
        };
        let mut wide = vec![T::ZERO; SIDE_BY_SIDE.next_multiple_of(inner)];
        let segments = cast_slice_mut(sums).chunks_mut(inner).zip(cast_slice(items).chunks(len * inner)).take(segments);
        for (sums, rows) in segments {
            add_rows(&mut wide, rows);
            add_rows(sums, &wide);
            if !sums.iter().copied().all(Number::is_finite) {
                add_rows(sums, rows);
            }
        }
    })
}

pub fn add_lanes(level: SimdLevel, ty: Ty, sums: &mut [u8], terms: &[u8]) {
    with_number!(ty, T => vectorized!(level, simd => merge(cast_slice_mut(sums), cast_slice(terms), T::plus)))
}

/// Whether a value leaves the identity as it is.
#[inline(always)]
pub fn is_neutral<T: Number>(value: T, identity: T) -> bool {
    if identity.is_nan() {
        value.is_nan()
    } else {
        bytemuck::bytes_of(&value) == bytemuck::bytes_of(&identity)
    }
}

pub fn has_neutral<T: Number>(level: SimdLevel, values: &[T], identity: T) -> bool {
    vectorized!(level, simd => {
        let mut found = false;
        for &value in values {
            found |= is_neutral(value, identity);
        }
        found
    })
}
