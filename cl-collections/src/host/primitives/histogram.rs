//! Counts and sums in bins: each job has a table of its own, and the tables are then added up.

use std::ops::Range;

use bytemuck::cast_slice;
use rayon::prelude::*;

use super::Work;
use crate::error::Result;
use crate::host::lanes::{lane_size, with_word};
use crate::host::machine::Machine;
use crate::storage::{HostData, zeroed_vec};
use crate::threads;

const JOBS_PER_THREAD: usize = 4;
const TOTALS_PER_JOB: usize = 1 << 14;
/// Neighbours add to different copies of a small table, so that skewed data does not wait on one.
const COPIES: usize = 4;
const MAX_COPIED_TOTALS: usize = 1 << 10;

/// A row of totals for each bin, and one for what is in no bin, so that nothing branches.
struct Table {
    totals: Vec<u64>,
    bins: usize,
    row: usize,
    copies: usize,
}

/// Some systems let no load pass a store whose address is not yet known. So the bins of a group are
/// read before any is updated, in a way that the compiler will not undo.
#[inline(always)]
pub fn read_ahead<const N: usize>(bins: &[u32; N]) -> [u32; N] {
    // SAFETY: each is a reference.
    std::array::from_fn(|at| unsafe { std::ptr::read_volatile(&bins[at]) })
}

impl Table {
    /// Adds each lane's values to so many totals of its bin's row, from `place` on.
    #[inline(never)]
    fn add<const N: usize>(
        &mut self,
        bins: &[u32],
        place: usize,
        values: impl Fn(usize) -> [u64; N],
    ) {
        let (last, row, copies) = (self.bins, self.row, self.copies);
        // With constants for these, an update takes half the instructions.
        match (row == N, copies) {
            (true, 1) => Table::add_at(&mut self.totals, (last, N, 1), bins, values),
            (true, _) => Table::add_at(&mut self.totals, (last, N, COPIES), bins, values),
            _ => Table::add_at(&mut self.totals[place..], (last, row, copies), bins, values),
        }
    }

    #[inline(always)]
    fn add_at<const N: usize>(
        totals: &mut [u64],
        (last, row, copies): (usize, usize, usize),
        bins: &[u32],
        values: impl Fn(usize) -> [u64; N],
    ) {
        assert!((last * copies + copies - 1) * row + N <= totals.len());
        let offset =
            |lane: usize, bin: u32| (last.min(bin as usize) * copies + (lane & (copies - 1))) * row;
        let mut add = |offset: usize, values: [u64; N]| {
            // SAFETY: the assertion is of the largest offset.
            let totals = unsafe { &mut *totals.as_mut_ptr().add(offset).cast::<[u64; N]>() };
            *totals = std::array::from_fn(|at| totals[at].wrapping_add(values[at]));
        };
        let (groups, rest) = bins.as_chunks::<{ 2 * COPIES }>();
        for (group, bins) in groups.iter().enumerate() {
            for (at, bin) in read_ahead(bins).into_iter().enumerate() {
                add(offset(at, bin), values(group * bins.len() + at));
            }
        }
        (bins.len() - rest.len()..)
            .zip(rest)
            .for_each(|(lane, &bin)| add(offset(0, bin), values(lane)));
    }
}

pub fn count(work: &Work, bins: usize) -> Result<Vec<HostData>> {
    let counts = fill(work, bins, 1, |table, producer, len| {
        for scalar in 0..work.producer.types.len() {
            table.add(&cast_slice(producer.output(scalar))[..len], 0, |_| [1]);
        }
    })?;
    Ok(vec![HostData::from_vec(counts.into_iter().map(|count| count as usize).collect())])
}

pub fn sum(work: &Work, totals: usize) -> Result<Vec<HostData>> {
    let row = work.producer.types.len();
    let totals = fill(work, totals / row, row, |table, producer, len| {
        let bins = &cast_slice(producer.output(0))[..len];
        if row == 1 {
            table.add(bins, 0, |_| [1]);
        }
        for (scalar, ty) in work.launch.kernel.producer.output_types().enumerate().skip(1) {
            with_word!(lane_size(ty), Word => {
                let values: &[Word] = &cast_slice(producer.output(scalar))[..len];
                match scalar {
                    1 => table.add(bins, 0, |lane| [1, values[lane] as _]),
                    _ => table.add(bins, scalar, |lane| [values[lane] as _]),
                }
            });
        }
    })?;
    Ok(vec![HostData::from_vec(totals)])
}

/// The rows of all bins, after `add` has seen each block with its length.
fn fill(
    work: &Work,
    bins: usize,
    row: usize,
    add: impl Fn(&mut Table, &Machine, usize) + Sync,
) -> Result<Vec<u64>> {
    let copies = if bins * row <= MAX_COPIED_TOTALS { COPIES } else { 1 };
    let job = |_, indices: Range<usize>| {
        let totals = zeroed_vec((bins + 1) * row * copies)?;
        let (mut table, mut producer) = (Table { totals, bins, row, copies }, work.producer());
        for block in work.blocks(indices) {
            producer.produce(block.clone())?;
            add(&mut table, &producer, block.len());
        }
        let mut totals = table.totals;
        for total in (0..bins * row).filter(|_| copies > 1) {
            let first = total / row * row * copies + total % row;
            totals[total] =
                totals[first..].iter().step_by(row).take(copies).fold(0, |a, b| b.wrapping_add(a));
        }
        totals.truncate(bins * row);
        Ok(totals)
    };
    // A job takes at least as many elements as there are totals, which bounds the memory for them.
    let share = work.launch.len.div_ceil(threads::count() * JOBS_PER_THREAD);
    let mut tables = Work::jobs(work.launch.len, share.max(work.per_job).max(bins * row), job)?;
    let mut all = tables.pop().unwrap_or_default();
    let add_up = |(chunk, all): (usize, &mut [u64])| {
        for table in &tables {
            let totals = all.iter_mut().zip(&table[chunk * TOTALS_PER_JOB..]);
            totals.for_each(|(all, total)| *all = all.wrapping_add(*total));
        }
    };
    threads::run(|| all.par_chunks_mut(TOTALS_PER_JOB).enumerate().for_each(add_up));
    Ok(all)
}
