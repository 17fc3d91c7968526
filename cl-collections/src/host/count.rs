//! Counts into bins: each job has bins of its own, which are then added up.

use rayon::prelude::*;

use super::{Compiled, Launch};
use crate::error::Result;
use crate::storage::{HostData, out_of_host_memory};

const JOBS_PER_THREAD: usize = 4;

pub fn run(compiled: &Compiled, launch: &Launch, bins: usize) -> Result<Vec<HostData>> {
    // A job takes at least as many elements as there are bins, which bounds the memory for them.
    let per_job = launch
        .len
        .div_ceil(rayon::current_num_threads() * JOBS_PER_THREAD)
        .max(compiled.grain)
        .max(bins);
    let job = |job: usize| -> Result<Vec<usize>> {
        let mut counts: Vec<usize> = bytemuck::allocation::try_zeroed_vec(bins)
            .map_err(|()| out_of_host_memory(bins, size_of::<usize>()))?;
        compiled.produce(
            launch,
            job * per_job..launch.len.min((job + 1) * per_job),
            |scalars| {
                for &bin in scalars.iter().flat_map(|lanes| bytemuck::cast_slice::<u8, u32>(lanes))
                {
                    if let Some(count) = counts.get_mut(bin as usize) {
                        *count += 1;
                    }
                }
                Ok(())
            },
        )?;
        Ok(counts)
    };
    let add = |mut total: Vec<usize>, counts: Vec<usize>| {
        total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(total)
    };
    let total = (0..launch.len.div_ceil(per_job)).into_par_iter().map(job).try_reduce_with(add);
    Ok(vec![HostData::from_vec(total.unwrap_or_else(|| job(0))?)])
}
