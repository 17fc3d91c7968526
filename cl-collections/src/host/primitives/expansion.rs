//! Stores several items for each element. Each tile has an equal share of the items and the elements
//! together.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::output::Output;
use super::{Work, first_to_end_from};
use crate::error::Result;
use crate::host::lanes::CHUNK;
use crate::host::rows::Rows;
use crate::ir::{Expansion, Ty};
use crate::storage::HostData;

const TILE: usize = 2048;

pub fn run(work: &Work, Expansion { layout, .. }: &Expansion) -> Result<Vec<HostData>> {
    let (ends, count, total) = (work.counts(), work.launch.len, work.launch.arguments.output_len);
    let (output, scalars) = (Output::new(layout, total)?, work.producer.types.len());
    let job = |_, tiles: Range<usize>| {
        let (mut producer, mut picker) = (work.producer(), work.operator());
        let [mut elements, mut repeated, mut items] =
            [0, 0, 1].map(|function| work.room(function, TILE + 1));
        let (mut owners, mut positions) =
            (vec![0; TILE + CHUNK], Rows::new([Ty::USIZE].into_iter(), TILE));
        let mut first = first_to_end_from(tiles.start * TILE, ends);
        for tile in tiles {
            let last = first_to_end_from((tile + 1) * TILE, ends);
            let span = total.min(tile * TILE - first)..total.min((tile + 1) * TILE - last);
            let own = std::mem::replace(&mut first, last)..count.min(last + 1);
            work.produce(&mut producer, own.clone(), &mut elements, 0)?;

            let start = own.start.checked_sub(1).map_or(0, |before| ends[before]);
            let places = (&mut owners[..], cast_slice_mut(positions.lanes_mut(0, 0)));
            locate(&ends[own.start..last], start, span.clone(), places);
            repeated.gather(
                work.level,
                &elements,
                0,
                &owners[..span.len().next_multiple_of(CHUNK)],
            );
            for block in work.blocks(0..span.len()) {
                let input = |it| {
                    if it < scalars {
                        repeated.lanes(it, block.start)
                    } else {
                        positions.lanes(0, block.start)
                    }
                };
                picker.combine(block.len(), input, &mut items, block.start)?;
            }
            // SAFETY: the items are this tile's alone.
            unsafe { output.write_rows(span.start, span.len(), &items, 0) };
        }
        Ok(())
    };
    Work::jobs(
        (count + total).div_ceil(TILE),
        work.per_job.div_ceil(TILE).max(total / TILE / 1024),
        job,
    )?;
    // SAFETY: the tiles cover all items, and none failed.
    Ok(unsafe { output.finish() })
}

/// Finds the element of each of `items`, and its position there. The first element's items begin at
/// `start`, and all but the last end at `ends`.
fn locate(
    ends: &[usize],
    mut start: usize,
    items: Range<usize>,
    (owners, positions): (&mut [usize], &mut [usize]),
) {
    const LONG_RUN: usize = 8;
    if items.len() >= LONG_RUN * ends.len() {
        for (owner, &end) in ends.iter().chain([&items.end]).enumerate() {
            let run = start.max(items.start) - items.start..end - items.start;
            owners[run.clone()].fill(owner);
            positions[run]
                .iter_mut()
                .zip(items.start.saturating_sub(start)..)
                .for_each(|(to, position)| *to = position);
            start = end;
        }
        return;
    }
    // Each element marks its first item, so no branch depends on the counts.
    owners[..=items.len()].fill(0);
    (1..).zip(ends).for_each(|(next, end)| owners[end - items.start] = next);
    let mut owner = 0;
    for ((item, mark), position) in items.zip(owners).zip(positions) {
        start = std::hint::select_unpredictable(*mark != 0, item, start);
        owner = owner.max(*mark);
        (*mark, *position) = (owner, item - start);
    }
}
