//! Stores each produced element: a job computes a stretch of every output column.

use super::output::Output;
use super::{MAX_JOBS, Work, cut};
use crate::error::Result;
use crate::host::lanes::CHUNK;
use crate::host::race::Way;
use crate::ir::{Inst, Layout, Tiled};
use crate::storage::HostData;

/// Fresh pages are zeros already.
fn gives_only_zeros(Work { launch, .. }: &Work) -> bool {
    launch.kernel.producer.insts().all(|inst| match *inst {
        Inst::Param(slot) => launch.params[slot as usize] == 0,
        other => other == Inst::Const(0),
    })
}

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    if gives_only_zeros(work) {
        return layout
            .columns
            .iter()
            .map(|&column| HostData::zeroed(column, work.launch.len))
            .collect();
    }
    let output = Output::new(layout, work.launch.len)?;
    // Elements that write in a loop go one by one, and the first few may be most of the work.
    let is_uneven = work.producer.only == Some(Way::Serial) && layout.scalars.is_empty();
    let per_job = if is_uneven { work.launch.len.div_ceil(MAX_JOBS).max(1) } else { work.per_job };
    Work::jobs(work.launch.len, per_job, |_, indices| {
        let mut producer = work.producer();
        // SAFETY: these elements are this job's alone.
        let done =
            unsafe { producer.store_in_strips(indices.clone(), &output.addresses(indices.start)) }?;
        let whole_blocks = if done == indices.len() { done } else { done - done % work.lanes };
        for block in work.blocks(indices.start + whole_blocks..indices.end) {
            let (first, count) = (block.start, block.len());
            let in_place = |scalar| output.as_lanes(scalar, first, count.next_multiple_of(CHUNK));
            // SAFETY: as above. Only the last block has padding, for which `as_lanes` finds no room.
            unsafe {
                if !producer.store(block, &output.addresses(first), in_place)? {
                    let left = |scalar| in_place(scalar).is_none().then(|| producer.output(scalar));
                    output.write_all(work.level, (first, count), left);
                }
            }
        }
        Ok(())
    })?;
    // SAFETY: the jobs cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

/// Goes through a band of rows a few columns at a time, so that each line of a transposed source
/// is used up while it is in the cache.
pub fn in_tiles(work: &Work, Tiled { layout, across, .. }: &Tiled) -> Result<Vec<HostData>> {
    const ROWS: usize = 64;
    const COLUMNS: usize = 64;
    let (sizes, output) = (&work.launch.arguments.sizes, Output::new(layout, work.launch.len)?);
    let (height, width, pitch) =
        (sizes[*across], sizes[sizes.len() - 1], sizes[across + 1..].iter().product::<usize>());
    let (between, bands) = (pitch / width, height.div_ceil(ROWS));
    Work::jobs(
        work.launch.len / pitch / height * bands * between,
        work.per_job.div_ceil(ROWS * width),
        |_, units| {
            let mut producer = work.producer();
            for unit in units {
                let (outer, top) = (unit / between / bands, unit / between % bands * ROWS);
                for columns in cut(0..width, COLUMNS.min(work.lanes)) {
                    for row in top..height.min(top + ROWS) {
                        let first =
                            (outer * height + row) * pitch + unit % between * width + columns.start;
                        producer.produce(first..first + columns.len())?;
                        // SAFETY: a band's elements are its job's alone.
                        (0..output.scalars()).for_each(|it| unsafe {
                            output.write(it, first, columns.len(), producer.output(it))
                        });
                    }
                }
            }
            Ok(())
        },
    )?;
    // SAFETY: the bands cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}
