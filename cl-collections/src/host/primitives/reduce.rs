//! Reduces each subtree's elements, and then the subtrees' totals.

use std::ops::Range;

use super::cascade::Cascade;
use super::{Work, cut};
use crate::error::Result;
use crate::ir::Monoid;

pub fn run(work: &Work, monoid: &Monoid) -> Result<Vec<u64>> {
    let len = work.launch.len;
    // Long enough to hide the cost of finishing each, and yet many enough to share out.
    let fixed = (64 * len.isqrt()).next_power_of_two().max(work.lanes);
    let subtree = if monoid.has_fixed_tree { fixed } else { work.per_job };
    let job = |_, indices| totals(work, monoid, indices, subtree);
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
) -> Result<Vec<Vec<u64>>> {
    let (mut producer, mut cascade) = (work.producer(), Cascade::new(work, monoid));
    let total =
        |stretch| cascade.push_produced(&mut producer, stretch).and_then(|()| cascade.total());
    cut(indices, len).map(total).collect()
}
