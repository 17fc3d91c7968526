//! Reduces each job's elements, and then the jobs' totals.

use std::ops::Range;

use super::cascade::Cascade;
use super::{Work, cut};
use crate::error::Result;
use crate::ir::Monoid;

pub fn run(work: &Work, monoid: &Monoid) -> Result<Vec<u64>> {
    let total = |_, indices| {
        let mut cascade = Cascade::new(work, monoid);
        cascade.push_produced(&mut work.producer(), indices)?;
        cascade.total()
    };
    if work.launch.len <= work.per_job {
        return total(0, 0..work.launch.len);
    }
    let totals = Work::jobs(work.launch.len, work.per_job, total)?;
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
