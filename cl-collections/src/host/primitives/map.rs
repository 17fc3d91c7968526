//! Stores each produced element: a job computes a stretch of every output column.

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::lanes::CHUNK;
use crate::ir::Layout;
use crate::storage::HostData;

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    let output = Output::new(layout, work.launch.len)?;
    Work::jobs(work.launch.len, work.per_job, |_, indices| {
        let mut producer = work.producer();
        for block in work.blocks(indices) {
            let (first, count) = (block.start, block.len());
            let in_place = |scalar| output.as_lanes(scalar, first, count.next_multiple_of(CHUNK));
            // SAFETY: a block's elements are its job's alone. Only the last block has padding,
            // for which `as_lanes` finds no room.
            unsafe {
                producer.produce_to(block, in_place)?;
                for scalar in (0..layout.scalars.len()).filter(|&n| in_place(n).is_none()) {
                    output.write(scalar, first, count, producer.output(scalar));
                }
            }
        }
        Ok(())
    })?;
    // SAFETY: the jobs cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}
