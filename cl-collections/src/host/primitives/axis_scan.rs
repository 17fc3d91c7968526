//! Scans the middle axis of `[outer, len, inner]`, with a scan in each lane.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::folding::{Columns, combine_all};
use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::lanes::{CHUNK, lane_size, with_word};
use crate::host::rows::Rows;
use crate::host::simd;
use crate::ir::{Layout, Monoid};
use crate::storage::HostData;
use crate::threads;

/// So many columns fill the lanes by themselves.
const MIN_WIDE: usize = 32;
const MAX_STRETCH: usize = 4096;
/// The block of a running sum. It shapes how floats round, so it is fixed.
const SUM_BLOCK: usize = 512;
/// A tile of narrow scans has so many side by side, and so many elements of each.
const TILE: [usize; 2] = [128, 32];

pub fn run(work: &Work, monoid: &Monoid, layout: &Layout) -> Result<Vec<HostData>> {
    let (output, [_, len, inner]) = (Output::new(layout, work.launch.len)?, work.sizes());
    match inner {
        1 if len >= CHUNK && monoid.operator.is_sum() => summed_rows(work, monoid, layout, &output),
        MIN_WIDE.. => wide(work, monoid, &output),
        _ => narrow(work, layout, &output),
    }?;
    // SAFETY: the jobs cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

fn summed_rows(work: &Work, monoid: &Monoid, layout: &Layout, output: &Output) -> Result<()> {
    let [outer, len, _] = work.sizes();
    let identity = monoid.operator.commutative_identity().unwrap_or_default();
    let job = |_, rows: Range<usize>| {
        let ([mut items, mut sums], mut carries) = (
            [(); 2].map(|()| Rows::new(layout.scalar_types(), SUM_BLOCK)),
            Rows::new(layout.scalar_types(), 1),
        );
        let mut producer = work.producer();
        for row in rows {
            carries.fill(0, 1, &identity);
            for block in cut(row * len..(row + 1) * len, SUM_BLOCK) {
                let (count, lanes) = (block.len(), block.len().next_multiple_of(CHUNK));
                match count <= work.lanes {
                    true => producer.produce(block.clone()),
                    false => work.produce(&mut producer, block.clone(), &mut items, 0),
                }?;
                for (scalar, ty) in layout.scalar_types().enumerate() {
                    let own = if count <= work.lanes {
                        producer.output(scalar)
                    } else {
                        items.lanes(scalar, 0)
                    };
                    let in_place =
                        output.as_lanes(scalar, block.start, lanes).filter(|_| count == lanes);
                    let (start, bytes) = (
                        in_place.unwrap_or_else(|| sums.address(scalar, 0, lanes)),
                        lanes * lane_size(ty),
                    );
                    let carry = &mut carries.lanes_mut(scalar, 0)[..lane_size(ty)];
                    // SAFETY: there is room for the lanes, and a row is its job's alone.
                    unsafe {
                        let room =
                            std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<u8>>(), bytes);
                        simd::prefix_sums(work.level, ty.widened(), &own[..bytes], carry, room);
                        if in_place.is_none() {
                            output.write(scalar, block.start, count, sums.lanes(scalar, 0));
                        }
                    }
                }
            }
        }
        Ok(())
    };
    Work::jobs(outer, work.per_job.div_ceil(len), job).map(drop)
}

/// Adds a row at a time to a stretch of the columns.
fn wide(work: &Work, monoid: &Monoid, output: &Output) -> Result<()> {
    let [outer, len, inner] = work.sizes();
    let shared = inner.div_ceil(threads::count().div_ceil(outer));
    let width = shared.clamp(work.lanes, MAX_STRETCH).next_multiple_of(CHUNK);
    let stretches = inner.div_ceil(width);
    let job = |_, units: Range<usize>| {
        let (mut producer, mut columns) = (work.producer(), Columns::new(work, monoid, width));
        for unit in units {
            let (first, left) = (unit / stretches * len * inner, unit % stretches * width);
            let count = width.min(inner - left);
            for start in (0..len).map(|row| first + row * inner + left) {
                match start == first + left {
                    true => {
                        work.produce(&mut producer, start..start + count, &mut columns.totals, 0)
                    }
                    false => columns.add_produced(&mut producer, start..start + count),
                }?;
                // SAFETY: each unit has its own columns.
                unsafe { output.write_rows(start, count, &columns.totals, 0) };
            }
        }
        Ok(())
    };
    Work::jobs(outer * stretches, work.per_job.div_ceil(len * width.min(inner)), job).map(drop)
}

/// Loads a piece of several segments, and picks each step's lanes out of that.
fn narrow(work: &Work, layout: &Layout, output: &Output) -> Result<()> {
    let [outer, len, inner] = work.sizes();
    let together = (TILE[0] / inner).min(outer);
    let piece = len.min(TILE[0] * TILE[1] / (together * inner));
    let size = piece * inner;
    let offsets = (0..together).flat_map(|segment| segment * size..segment * size + inner);
    let offsets = Vec::from_iter(offsets.chain([0; CHUNK]));
    let job = |_, segments: Range<usize>| {
        let (mut producer, mut operator) = (work.producer(), work.operator());
        let mut tile = Rows::new(layout.scalar_types(), together * size);
        let [mut totals, mut next, mut step] =
            [(); 3].map(|()| Rows::new(layout.scalar_types(), TILE[0]));
        for (segments, positions) in cut(segments, together)
            .flat_map(|it| cut(0..len, piece).map(move |at| (it.clone(), at)))
        {
            // Whole segments lie together.
            let (stretches, whole) =
                if piece == len { (1, segments.len()) } else { (segments.len(), 1) };
            let (count, lanes) = (whole * positions.len() * inner, segments.len() * inner);
            let starts = || {
                (0..stretches)
                    .map(|it| (((segments.start + it) * len + positions.start) * inner, it * size))
            };
            starts().try_for_each(|(start, at)| {
                work.produce(&mut producer, start..start + count, &mut tile, at)
            })?;
            for (position, at) in positions.clone().zip((0..).step_by(inner)) {
                step.gather(work.level, &tile, at, &offsets[..lanes.next_multiple_of(CHUNK)]);
                if position == 0 {
                    std::mem::swap(&mut totals, &mut step);
                    continue;
                }
                combine_all(
                    (work, &mut operator),
                    [(&totals, 0), (&step, 0)],
                    lanes,
                    (&mut next, 0),
                )?;
                std::mem::swap(&mut totals, &mut next);
                for (scalar, ty) in layout.scalar_types().enumerate() {
                    with_word!(lane_size(ty), Word => {
                        let cells = bytemuck::cast_slice_mut::<u8, Word>(tile.lanes_mut(scalar, at));
                        let totals = bytemuck::cast_slice::<u8, Word>(totals.lanes(scalar, 0));
                        offsets[..lanes].iter().zip(totals).for_each(|(&offset, &total)| cells[offset] = total);
                    });
                }
            }
            // SAFETY: a segment is its job's alone.
            starts().for_each(|(start, at)| unsafe { output.write_rows(start, count, &tile, at) });
        }
        Ok(())
    };
    Work::jobs(outer, work.per_job.div_ceil(len * inner).next_multiple_of(together), job).map(drop)
}
