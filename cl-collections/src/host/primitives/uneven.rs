//! Reduces segments of any lengths. Each tile has an equal share of the elements and the segments'
//! ends together, so the work is even. A segment that spans tiles is finished afterwards.

use std::ops::Range;

use super::folding::Folder;
use super::output::Output;
use super::{Work, first_to_end_from};
use crate::error::Result;
use crate::ir::Segmented;
use crate::storage::HostData;

const TILE: usize = 4096;

/// What a tile has of the segments that it shares with others.
struct Shared {
    /// One that started earlier and ends here, with its part.
    head: Option<(usize, Vec<u64>)>,
    /// The part of the one that goes on.
    tail: Vec<u64>,
}

pub fn run(work: &Work, segmented: &Segmented) -> Result<Vec<HostData>> {
    let offsets = work.counts();
    let ([count], segments, monoid) =
        (work.sizes(), work.launch.arguments.output_len, &segmented.monoids[0]);
    let output = Output::new(&segmented.layout, segments)?;
    // The first segment that ends in a tile or after it, and the tile's first element.
    let corner = |tile: usize| {
        let first = first_to_end_from(tile * TILE, offsets.get(1..).unwrap_or_default());
        (first, count.min(tile * TILE - first))
    };
    let job = |_, tiles: Range<usize>| {
        let (mut producer, mut finish) = (work.producer(), work.machine(2));
        let (mut folder, mut bounds) =
            (Folder::new(work, monoid, 1, TILE.min(count + segments) + 1), Vec::new());
        let shared = |tile: usize| {
            let [(first, start), (last, end)] = [tile, tile + 1].map(corner);
            work.produce(&mut producer, start..end, &mut folder.items, 0)?;
            let local = |segment: usize| {
                offsets.get(segment).map_or(end, |&it| it.clamp(start, end)) - start
            };
            bounds.clear();
            bounds.extend((first..=last).map(|segment| (local(segment), local(segment + 1))));
            folder.fold_uneven(&mut bounds)?;
            let head =
                (first < last && offsets[first] < start).then(|| (first, folder.items.get(0)));
            let skipped = usize::from(head.is_some());
            // SAFETY: a segment ends in one tile.
            unsafe {
                work.finish(&mut finish, first + skipped..last, (&folder.items, skipped), &output)
            }?;
            Ok(Shared { head, tail: folder.items.get(last - first) })
        };
        tiles.map(shared).collect::<Result<Vec<_>>>()
    };
    let tiles = Work::jobs((count + segments).div_ceil(TILE), work.per_job.div_ceil(TILE), job)?;
    let tiles = Vec::from_iter(tiles.into_iter().flatten());

    let (mut folder, mut finish) = (Folder::new(work, monoid, 1, tiles.len()), work.machine(2));
    for (last, (segment, head)) in
        tiles.iter().enumerate().filter_map(|(at, it)| Some((at, it.head.as_ref()?)))
    {
        let earlier = &tiles[(offsets[*segment] + segment) / TILE..last];
        for (at, part) in earlier.iter().map(|tile| &tile.tail).chain([head]).enumerate() {
            folder.items.fill(at, 1, part);
        }
        folder.fold_uneven(&mut [(0, earlier.len() + 1)])?;
        // SAFETY: no job is running.
        unsafe { work.finish(&mut finish, *segment..segment + 1, (&folder.items, 0), &output) }?;
    }
    // SAFETY: each segment has ended in some tile.
    Ok(unsafe { output.finish() })
}
