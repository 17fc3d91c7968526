//! Reduces each job's elements, and then the jobs' totals.

use std::ops::Range;

use super::cascade::Cascade;
use super::{Work, stretches};
use crate::error::Result;
use crate::ir::Monoid;

pub fn run(work: &Work, monoid: &Monoid) -> Result<Vec<u64>> {
    let totals = Work::jobs(work.launch.len, work.per_job, |_, indices| {
        totals(work, monoid, indices, work.per_job)
    })?;
    let mut totals = totals.concat();
    if totals.len() == 1 {
        return Ok(totals.remove(0));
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
    let total = |stretch| {
        for block in work.blocks(stretch) {
            cascade.push(block.len(), |rows, at| producer.produce_into(block, rows, at))?;
        }
        cascade.total()
    };
    stretches(indices, len).map(total).collect()
}
