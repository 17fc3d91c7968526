//! Reduces into a few bins. Each part of the input has a table of its own, which compiled loops fill
//! for a plain operation. For any other, a tile is dealt out by bin, and each bin folded as a segment.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::folding::{Columns, Folder};
use super::histogram::read_ahead;
use super::output::Output;
use super::{MAX_JOBS, Work, cut};
use crate::error::Result;
use crate::host::lanes::CHUNK;
use crate::host::rows::Rows;
use crate::host::simd::plain::{self, Number, with_number};
use crate::ir::{Keyed, Op};
use crate::storage::HostData;

const READ_AHEAD: usize = 8;
const MIN_PART: usize = 1 << 16;
const MIN_TILE: usize = 1 << 12;
/// A table takes about as long to start and to combine as so many elements for each bin.
const ELEMENTS_PER_BIN: usize = 16;

/// The totals of a part, and whether each bin has any.
type Table = (Rows, Vec<u32>);

pub fn run(work: &Work, keyed @ Keyed { monoid, layout, .. }: &Keyed) -> Result<Vec<HostData>> {
    let (len, bins) = (work.launch.len, work.launch.arguments.output_len);
    let is_plain = !keyed.operations.is_empty() && layout.scalar_types().all(|ty| ty.size() >= 4);
    let fill = |_, part| {
        if is_plain { by_loops(work, keyed, part) } else { by_folding(work, keyed, part) }
    };
    let part = MIN_PART.max(len / MAX_JOBS).max(4 * ELEMENTS_PER_BIN * bins);
    let (mut all, mut seen) = (Columns::new(work, monoid, bins), vec![0; bins]);
    all.totals.fill(0, bins, &monoid.identity);
    for (totals, own) in Work::jobs(len, part, fill)? {
        all.add_row(&totals, bins)?;
        seen.iter_mut().zip(own).for_each(|(seen, own)| *seen |= own);
    }
    let output = Output::new(layout, bins)?;
    // SAFETY: no other thread has the output, and each scalar is written whole.
    unsafe {
        output.write(0, 0, bins, cast_slice(&seen));
        (1..output.scalars()).for_each(|it| output.write(it, 0, bins, all.totals.lanes(it - 1, 0)));
        Ok(output.finish())
    }
}

/// The table has a row for each bin, and then one for what is in none.
#[inline(never)]
fn update<T: Pod>(table: &mut [T], bins: &[u32], values: &[u8], combine: impl Fn(T, T) -> T) {
    let Some(last) = table.len().checked_sub(1) else { return };
    let mut put = |bin: u32, value: T| {
        let total = &mut table[last.min(bin as usize)];
        *total = combine(*total, value);
    };
    let ((groups, rest), values) = (bins.as_chunks::<READ_AHEAD>(), cast_slice::<u8, T>(values));
    for (bins, values) in groups.iter().zip(values.as_chunks::<READ_AHEAD>().0) {
        read_ahead(bins).into_iter().zip(values).for_each(|(bin, &value)| put(bin, value));
    }
    rest.iter().zip(&values[bins.len() - rest.len()..]).for_each(|(&bin, &value)| put(bin, value));
}

fn by_loops(
    work: &Work,
    Keyed { monoid, operations, .. }: &Keyed,
    part: Range<usize>,
) -> Result<Table> {
    // One more bin takes what is in none.
    let (bins, types) =
        (work.launch.arguments.output_len, Vec::from_iter(monoid.operator.output_types()));
    let (mut totals, mut seen, mut producer) =
        (work.room(1, bins + 1), vec![0; bins + 1], work.producer());
    totals.fill(0, bins + 1, &monoid.identity);
    // Such a total never returns to its identity, and so tells whether its bin has any value but that.
    let witness = (0..types.len()).find(|&at| types[at].is_float() || operations[at] != Op::Add);
    for block in work.blocks(part) {
        producer.produce(block.clone())?;
        let named = &cast_slice::<u8, u32>(producer.output(0))[..block.len()];
        let needs_marks = witness.is_none_or(|at| {
            with_number!(types[at], T => {
                let values = &cast_slice::<u8, T>(producer.output(1 + at))[..block.len()];
                plain::has_neutral(work.level, values, T::of_bits(monoid.identity[at]))
            })
        });
        if needs_marks {
            named.iter().for_each(|&bin| seen[bins.min(bin as usize)] = 1);
        }
        for at in 0..operations.len() {
            let (table, values) = (
                &mut totals.lanes_mut(at, 0)[..(bins + 1) * types[at].size()],
                producer.output(1 + at),
            );
            with_number!(types[at], T => match operations[at] {
                Op::Min => update(cast_slice_mut(table), named, values, T::least),
                Op::Max => update(cast_slice_mut(table), named, values, T::greatest),
                _ => update(cast_slice_mut(table), named, values, T::plus),
            });
        }
    }
    if let Some(at) = witness {
        with_number!(types[at], T => for (seen, &total) in seen.iter_mut().zip(cast_slice(totals.lanes(at, 0))) {
            *seen |= u32::from(!plain::is_neutral(total, T::of_bits(monoid.identity[at])));
        });
    }
    Ok((totals, seen))
}

fn by_folding(work: &Work, Keyed { monoid, .. }: &Keyed, part: Range<usize>) -> Result<Table> {
    let bins = work.launch.arguments.output_len;
    let tile = MIN_TILE.max(ELEMENTS_PER_BIN * bins).min(part.len());
    let (mut producer, mut values, mut named) =
        (work.producer(), work.room(1, tile), vec![0; tile]);
    let (mut folder, mut all) =
        (Folder::new(work, monoid, 1, tile + bins), Columns::new(work, monoid, bins));
    let (mut seen, mut order, mut segments) =
        (vec![0; bins], vec![0; tile + CHUNK], vec![(0, 0); bins + 1]);
    all.totals.fill(0, bins, &monoid.identity);
    for tile in cut(part, tile) {
        segments.fill((0, 0));
        for block in work.blocks(tile.clone()) {
            let at = block.start - tile.start;
            producer.produce(block.clone())?;
            (0..monoid.identity.len())
                .for_each(|it| values.set(it, at, block.len(), producer.output(1 + it)));
            for (named, &bin) in
                named[at..][..block.len()].iter_mut().zip(cast_slice::<u8, u32>(producer.output(0)))
            {
                *named = bins.min(bin as usize);
                segments[*named].1 += 1;
            }
        }
        segments
            .iter_mut()
            .fold(0, |start, segment| start + std::mem::replace(segment, (start, start)).1);
        for (position, &bin) in named[..tile.len()].iter().enumerate() {
            order[segments[bin].1] = position;
            segments[bin].1 += 1;
        }
        seen.iter_mut()
            .zip(&segments)
            .for_each(|(seen, (start, end))| *seen |= u32::from(start < end));
        folder.items.gather(work.level, &values, 0, &order[..tile.len().next_multiple_of(CHUNK)]);
        folder.fold_uneven(&mut segments[..bins])?;
        all.add_row(&folder.items, bins)?;
    }
    Ok((all.totals, seen))
}
