//! Counts into bins: each job has bins of its own, which are then added up.

use rayon::prelude::*;

use super::Work;
use crate::error::Result;
use crate::storage::{HostData, out_of_host_memory};

const JOBS_PER_THREAD: usize = 4;
/// Neighbours count in different copies of a bin, so that skewed data does not wait on one.
const COPIES: usize = 4;
const MOST_COPIED_BINS: usize = 1 << 10;

pub fn run(work: &Work, bins: usize) -> Result<Vec<HostData>> {
    // A job takes at least as many elements as there are bins, which bounds the memory for them.
    let share = work.launch.len.div_ceil(rayon::current_num_threads() * JOBS_PER_THREAD);
    let per_job = share.max(work.per_job).max(bins);
    let mut jobs =
        Work::jobs(work.launch.len, per_job, |_, indices| match bins <= MOST_COPIED_BINS {
            true => count::<COPIES>(work, indices, bins),
            false => count::<1>(work, indices, bins),
        })?;
    let mut total = jobs.pop().unwrap_or_default();
    const BINS_PER_JOB: usize = 1 << 14;
    total.par_chunks_mut(BINS_PER_JOB).enumerate().for_each(|(chunk, total)| {
        for counts in &jobs {
            let counts = &counts[chunk * BINS_PER_JOB..];
            total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
    });
    Ok(vec![HostData::from_vec(total)])
}

fn count<const N: usize>(
    work: &Work,
    indices: std::ops::Range<usize>,
    bins: usize,
) -> Result<Vec<usize>> {
    // One more takes what is in no bin, so that nothing branches.
    let mut counts: Vec<usize> = bytemuck::allocation::try_zeroed_vec((bins + 1) * N)
        .map_err(|()| out_of_host_memory(bins, size_of::<usize>()))?;
    let (copies, mut producer) = (&mut counts.as_chunks_mut::<N>().0[..=bins], work.producer());
    for block in work.blocks(indices) {
        producer.produce(block.clone())?;
        for scalar in 0..work.producer.outputs.len() {
            let named: &[u32] = &bytemuck::cast_slice(producer.output(scalar))[..block.len()];
            let mut add =
                |(copy, &bin): (usize, &u32)| copies[bins.min(bin as usize)][copy % N] += 1;
            let (fours, rest) = named.as_chunks::<COPIES>();
            fours.iter().for_each(|four| four.iter().enumerate().for_each(&mut add));
            rest.iter().enumerate().for_each(add);
        }
    }
    for bin in 0..bins {
        counts[bin] = counts[bin * N..][..N].iter().sum();
    }
    counts.truncate(bins);
    Ok(counts)
}
