//! Reduces each subtree's elements, and then the subtrees' totals.

use std::ops::Range;

use super::cascade::Cascade;
use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::rows::Rows;
use crate::ir::{Layout, Monoid};
use crate::storage::HostData;

/// The total's columns, and then those of the further scalars.
pub fn stored(work: &Work, monoid: &Monoid, layout: &Layout) -> Result<Vec<HostData>> {
    let [own, further] = layout.split_at(monoid.identity.len());
    let (result, beside) = (Output::new(&own, 1)?, Output::new(&further, work.launch.len)?);
    let mut rows = Rows::new(own.scalar_types(), 1);
    rows.fill(0, 1, &total(work, monoid, Some(&beside))?);
    // SAFETY: no job is running, and together they have produced every element.
    unsafe {
        (0..own.scalars.len()).for_each(|at| result.write(at, 0, 1, rows.lanes(at, 0)));
        Ok(result.finish().into_iter().chain(beside.finish()).collect())
    }
}

pub fn total(work: &Work, monoid: &Monoid, beside: Option<&Output>) -> Result<Vec<u64>> {
    let len = work.launch.len;
    // Long enough to hide the cost of finishing each, and yet many enough to share out.
    let fixed = (64 * len.isqrt()).next_power_of_two().max(work.lanes);
    let subtree = if monoid.has_fixed_tree { fixed } else { work.per_job };
    let job = |_, indices| totals(work, monoid, indices, subtree, beside);
    let mut totals =
        Vec::from_iter(Work::jobs(len, work.per_job.max(subtree), job)?.into_iter().flatten());
    if totals.len() == 1 {
        return Ok(totals.swap_remove(0));
    }
    let mut cascade = Cascade::new(work, monoid);
    for block in totals.chunks(work.lanes) {
        cascade.push(block.len(), |rows, at| {
            (at..).zip(block).for_each(|(index, total)| rows.fill(index, 1, total));
            Ok(())
        })?;
    }
    cascade.total()
}

/// The scalars of each stretch of `len` of these elements, combined.
pub fn totals(
    work: &Work,
    monoid: &Monoid,
    indices: Range<usize>,
    len: usize,
    beside: Option<&Output>,
) -> Result<Vec<Vec<u64>>> {
    let (mut producer, mut cascade) = (work.producer(), Cascade::new(work, monoid));
    let total = |stretch| {
        cascade.push_produced(&mut producer, stretch, beside).and_then(|()| cascade.total())
    };
    cut(indices, len).map(total).collect()
}
