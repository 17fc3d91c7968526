//! Loops that move values between lanes. Each takes whole chunks, and `size` is that of a lane.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::arithmetic::mask;
use super::loops::{arrays, arrays_mut};
use super::{SimdLevel, with_simd};
use crate::host::lanes::{CHUNK, InColumn, with_word};

/// Runs `$body` on the level's instruction set. What it calls must be inlined to share that, and
/// so these are `for` loops.
macro_rules! vectorized {
    ($level:expr, $simd:ident => $body:expr) => {
        with_simd!($level, $simd => $simd.vectorize(#[inline(always)] || $body))
    };
}
pub(super) use vectorized;

/// Calls `$function` for the level's vectors of lanes of `$size` bytes.
macro_rules! by_size {
    ($level:expr, $size:expr, $function:ident($($argument:ident: $ty:ty),*)) => {{
        #[inline(always)]
        fn sized<S: Simd>(simd: S, size: usize, $($argument: $ty),*) {
            match size {
                4 => $function::<S, S::u32s>(simd, $($argument),*),
                _ => $function::<S, S::u64s>(simd, $($argument),*),
            }
        }
        vectorized!($level, simd => sized(simd, $size, $($argument),*))
    }};
}

/// Deals lanes out to `even` and `odd` in turn.
pub fn unzip(level: SimdLevel, size: usize, lanes: &[u8], even: &mut [u8], odd: &mut [u8]) {
    #[inline(always)]
    fn unzip<S: Simd, V: SimdBase<S>>(simd: S, lanes: &[u8], even: &mut [u8], odd: &mut [u8]) {
        let targets = arrays_mut::<S, V>(even).iter_mut().zip(arrays_mut::<S, V>(odd));
        for ([a, b], (even, odd)) in arrays::<S, V>(lanes).as_chunks().0.iter().zip(targets) {
            let halves = V::load_array_ref(simd, a).deinterleave(V::load_array_ref(simd, b));
            (*even, *odd) = (halves.0.to_array(), halves.1.to_array());
        }
    }
    by_size!(level, size, unzip(lanes: &[u8], even: &mut [u8], odd: &mut [u8]))
}

pub fn zip(level: SimdLevel, size: usize, even: &[u8], odd: &[u8], lanes: &mut [u8]) {
    #[inline(always)]
    fn zip<S: Simd, V: SimdBase<S>>(simd: S, even: &[u8], odd: &[u8], lanes: &mut [u8]) {
        let sources = arrays::<S, V>(even).iter().zip(arrays::<S, V>(odd));
        for ((a, b), pair) in sources.zip(arrays_mut::<S, V>(lanes).as_chunks_mut().0) {
            let halves = V::load_array_ref(simd, a).interleave(V::load_array_ref(simd, b));
            *pair = [halves.0.to_array(), halves.1.to_array()];
        }
    }
    by_size!(level, size, zip(even: &[u8], odd: &[u8], lanes: &mut [u8]))
}

/// Moves the flagged lanes to the start of `kept`, which is as long, and counts them.
pub fn compress(
    level: SimdLevel,
    size: usize,
    lanes: &[u8],
    flags: &[u8],
    kept: &mut [u8],
) -> usize {
    #[inline(always)]
    fn put<S: Simd, V: SimdBase<S>>(vector: V, flags: V::Mask, kept: &mut [u8], count: &mut usize) {
        let rest = arrays_mut::<S, V>(&mut kept[*count * size_of::<V::Element>()..]);
        rest[0] = vector.compress(flags).to_array();
        *count += flags.to_bitmask().count_ones() as usize;
    }

    #[inline(always)]
    fn compress<S: Simd>(
        simd: S,
        size: usize,
        lanes: &[u8],
        flags: &[u8],
        kept: &mut [u8],
    ) -> usize {
        let (flags, mut count) = (arrays::<S, S::u32s>(flags), 0);
        if size == 4 {
            for (lanes, flags) in arrays::<S, S::u32s>(lanes).iter().zip(flags) {
                let flags = mask::<S>(S::u32s::load_array_ref(simd, flags));
                put(S::u32s::load_array_ref(simd, lanes), flags, kept, &mut count);
            }
            return count;
        }
        for ([low, high], flags) in arrays::<S, S::u64s>(lanes).as_chunks().0.iter().zip(flags) {
            let flags = mask::<S>(S::u32s::load_array_ref(simd, flags)).widen();
            put(S::u64s::load_array_ref(simd, low), flags.0, kept, &mut count);
            put(S::u64s::load_array_ref(simd, high), flags.1, kept, &mut count);
        }
        count
    }
    vectorized!(level, simd => compress(simd, size, lanes, flags, kept))
}

/// Numbers the lanes, from `first`.
pub fn count_from(level: SimdLevel, first: usize, lanes: &mut [usize]) {
    vectorized!(level, simd => {
        for (chunk, lanes) in lanes.as_chunks_mut::<CHUNK>().0.iter_mut().enumerate() {
            for (lane, index) in lanes.iter_mut().enumerate() { *index = first + chunk * CHUNK + lane; }
        }
    })
}

/// Reads the scalar at `place` and each `width` after it, as far as both go.
pub fn read_column<T: InColumn>(
    level: SimdLevel,
    scalars: &[T],
    width: usize,
    place: usize,
    lanes: &mut [T::Lane],
) {
    let scalars = scalars.get(place..).unwrap_or_default();
    if width == 1 {
        return vectorized!(level, simd => {
            for (lane, scalar) in lanes.iter_mut().zip(scalars) { *lane = scalar.to_lane(); }
        });
    }
    #[inline(always)]
    fn firsts<T: InColumn, const WIDTH: usize>(scalars: &[T], lanes: &mut [T::Lane]) -> usize {
        let elements = scalars.as_chunks::<WIDTH>().0;
        for (lane, element) in lanes.iter_mut().zip(elements) {
            *lane = element[0].to_lane();
        }
        elements.len().min(lanes.len())
    }
    let done = vectorized!(level, simd => match width {
        2 => firsts::<T, 2>(scalars, lanes),
        3 => firsts::<T, 3>(scalars, lanes),
        4 => firsts::<T, 4>(scalars, lanes),
        _ => 0,
    });
    let rest = lanes[done..].iter_mut().zip(scalars[done * width..].iter().step_by(width));
    rest.for_each(|(lane, scalar)| *lane = scalar.to_lane());
}

/// Makes elements of up to four scalars, from the lanes of each.
pub fn write_column<T: InColumn>(
    level: SimdLevel,
    lanes: &[&[T::Lane]],
    out: &mut [MaybeUninit<T>],
) {
    #[inline(always)]
    fn weave<T: InColumn, const WIDTH: usize>(
        lanes: [&[T::Lane]; WIDTH],
        out: &mut [MaybeUninit<T>],
    ) {
        let out = out.as_chunks_mut::<WIDTH>().0;
        let lanes = lanes.map(
            #[inline(always)]
            |lanes| &lanes[..out.len()],
        );
        for (at, element) in out.iter_mut().enumerate() {
            for (scalar, lanes) in element.iter_mut().zip(lanes) {
                scalar.write(T::from_lane(lanes[at]));
            }
        }
    }
    vectorized!(level, simd => match *lanes {
        [a] => weave([a], out),
        [a, b] => weave([a, b], out),
        [a, b, c] => weave([a, b, c], out),
        [a, b, c, d] => weave([a, b, c, d], out),
        _ => {}
    })
}

/// Reads the scalar at each offset, or the last one where that is past the end.
pub fn gather<T: InColumn>(level: SimdLevel, table: &[T], offsets: &[usize], lanes: &mut [u8]) {
    #[inline(always)]
    fn gather<T: InColumn>(table: &[T], offsets: &[usize], lanes: &mut [T::Lane]) {
        let Some(last) = table.len().checked_sub(1) else { return };
        let chunks = offsets.as_chunks::<CHUNK>().0.iter().zip(lanes.as_chunks_mut::<CHUNK>().0);
        for (offsets, lanes) in chunks {
            // Stencils and views read neighbours, which need no load each.
            let first = offsets[0];
            if offsets[CHUNK - 1].wrapping_sub(first) == CHUNK - 1
                && let Some(row) = table.get(first..).and_then(<[T]>::first_chunk::<CHUNK>)
                && are_consecutive(offsets)
            {
                for (lane, scalar) in lanes.iter_mut().zip(row) {
                    *lane = scalar.to_lane();
                }
            } else {
                scattered(table, last, offsets, lanes);
            }
        }
    }

    #[inline(always)]
    fn are_consecutive(offsets: &[usize; CHUNK]) -> bool {
        let mut misfits = 0;
        for (lane, offset) in offsets.iter().enumerate() {
            misfits |= offset.wrapping_sub(lane) ^ offsets[0];
        }
        misfits == 0
    }

    /// Kept from the vectoriser, since gather instructions are slow on many CPUs.
    #[inline(never)]
    fn scattered<T: InColumn>(
        table: &[T],
        last: usize,
        offsets: &[usize; CHUNK],
        lanes: &mut [T::Lane; CHUNK],
    ) {
        let table = &table[..=last];
        for (lane, &offset) in lanes.iter_mut().zip(offsets) {
            *lane = table[offset.min(last)].to_lane();
        }
    }
    vectorized!(level, simd => gather(table, offsets, bytemuck::cast_slice_mut(lanes)))
}

/// In each block of `2 * span` lanes, gives the upper half the last lane of the lower, and the lower
/// half the first lane of `filler`.
pub fn spread_lower_ends(
    level: SimdLevel,
    (size, span): (usize, usize),
    [lanes, filler]: [&[u8]; 2],
    out: &mut [u8],
) {
    #[inline(always)]
    fn spread<W: Copy>(span: usize, lanes: &[W], filler: W, out: &mut [W]) {
        for (block, out) in lanes.chunks_exact(2 * span).zip(out.chunks_exact_mut(2 * span)) {
            out[..span].fill(filler);
            out[span..].fill(block[span - 1]);
        }
    }
    with_word!(size, Word => {
        let (lanes, filler) = (bytemuck::cast_slice(lanes), bytemuck::cast_slice::<_, Word>(filler)[0]);
        let out = bytemuck::cast_slice_mut(out);
        // A short span has to be a constant to be vectorised.
        vectorized!(level, simd => match span {
            1 => spread(1, lanes, filler, out),
            2 => spread(2, lanes, filler, out),
            4 => spread(4, lanes, filler, out),
            8 => spread(8, lanes, filler, out),
            16 => spread(16, lanes, filler, out),
            _ => spread(span, lanes, filler, out),
        })
    })
}
