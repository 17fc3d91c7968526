//! One pass of a radix sort. Each job counts its digits, is dealt a piece of the output for each
//! digit, and fills the pieces in order.

use std::ops::Range;

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::ir::{Layout, Ty};
use crate::storage::HostData;

const DIGITS: usize = 256;
const JOBS_PER_THREAD: usize = 4;
const FEWEST_PER_JOB: usize = 1 << 15;

/// Runs the producer, and shows `sink` each block with its digits.
fn with_digits(
    work: &Work,
    indices: Range<usize>,
    mut sink: impl FnMut(&Machine, &[u32]),
) -> Result<()> {
    let (mut producer, mut digit) = (work.producer(), work.operator());
    let mut digits = Rows::new([Ty::U32].into_iter(), work.lanes);
    for block in work.blocks(indices) {
        producer.produce(block.clone())?;
        digit.combine(block.len(), |scalar| producer.output(scalar), &mut digits, 0)?;
        sink(&producer, &bytemuck::cast_slice(digits.lanes(0, 0))[..block.len()]);
    }
    Ok(())
}

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    let len = work.launch.len;
    let per_job = len.div_ceil(rayon::current_num_threads() * JOBS_PER_THREAD).max(FEWEST_PER_JOB);
    let mut starts = Work::jobs(len, per_job, |_, indices| {
        let mut counts = [0; DIGITS];
        with_digits(work, indices, |_, digits| {
            digits.iter().for_each(|&digit| counts[digit as usize % DIGITS] += 1)
        })?;
        Ok(counts)
    })?;
    let mut end = 0;
    for digit in 0..DIGITS {
        for job in &mut starts {
            end += std::mem::replace(&mut job[digit], end);
        }
    }

    let output = Output::new(layout, len)?;
    Work::jobs(len, per_job, |job, indices| {
        let (mut next, mut positions) = (starts[job], vec![0; work.lanes]);
        with_digits(work, indices, |producer, digits| {
            for (position, &digit) in positions.iter_mut().zip(digits) {
                *position = next[digit as usize % DIGITS];
                next[digit as usize % DIGITS] += 1;
            }
            for scalar in 0..layout.scalars.len() {
                // SAFETY: the digits are those that were counted, so the pieces are this job's.
                unsafe {
                    output.scatter(scalar, &positions[..digits.len()], producer.output(scalar))
                };
            }
        })
    })?;
    // SAFETY: the pieces cover all elements, and no job failed.
    Ok(unsafe { output.finish() })
}
