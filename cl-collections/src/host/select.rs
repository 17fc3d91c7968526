//! Keeps the flagged elements: each job compacts its own, and the results are copied together.

use rayon::prelude::*;

use super::lanes::{Mask, lane_size, with_word};
use super::{Compiled, Launch, pieces};
use crate::error::Result;
use crate::ir::Layout;
use crate::storage::{HostData, out_of_host_memory};

/// Bounds the list of jobs when the input is a huge range.
const MOST_JOBS: usize = 1 << 14;

/// The lanes of each scalar of a job's kept elements.
struct Kept {
    scalars: Vec<Vec<u64>>,
    len: usize,
}

/// Every lane is stored, and the next overwrites it unless it is kept, so nothing branches.
fn compact<W: bytemuck::Pod>(lanes: &[u8], flags: &[Mask], target: &mut [u64], mut next: usize) {
    let target: &mut [W] = bytemuck::cast_slice_mut(target);
    for (&lane, flag) in bytemuck::cast_slice::<u8, W>(lanes).iter().zip(flags) {
        target[next] = lane;
        next += (flag & 1) as usize;
    }
}

pub fn run(
    compiled: &Compiled,
    launch: &Launch,
    layout: &Layout,
) -> Result<(usize, Vec<HostData>)> {
    let per_job = compiled.grain.max(launch.len / MOST_JOBS);
    let job = |job: usize| {
        let mut kept = Kept { scalars: vec![Vec::new(); layout.scalars.len()], len: 0 };
        compiled.produce(launch, job * per_job..launch.len.min((job + 1) * per_job), |scalars| {
            let flags: &[Mask] = bytemuck::cast_slice(scalars[layout.scalars.len()]);
            let count = flags.iter().map(|flag| flag & 1).sum::<Mask>() as usize;
            for ((target, lanes), ty) in kept.scalars.iter_mut().zip(scalars).zip(layout.scalar_types()).filter(|_| count > 0) {
                let words = ((kept.len + count + 1) * lane_size(ty)).div_ceil(8);
                target.try_reserve(words - target.len()).map_err(|_| out_of_host_memory(words, 8))?;
                target.resize(words, 0);
                with_word!(lane_size(ty), Word => compact::<Word>(lanes, flags, target, kept.len));
            }
            kept.len += count;
            Ok(())
        })?;
        Ok(kept)
    };
    let jobs =
        (0..launch.len.div_ceil(per_job)).into_par_iter().map(job).collect::<Result<Vec<_>>>()?;

    let len = jobs.iter().map(|kept| kept.len).sum();
    let mut data = pieces::allocate(layout, len)?;
    let pieces = pieces::cut(&mut data, layout, jobs.iter().map(|kept| kept.len));
    (pieces.into_par_iter().zip(jobs)).for_each(|(piece, kept)| {
        piece.fill(kept.len, kept.scalars.iter().map(|words| bytemuck::cast_slice(words)))
    });
    Ok((len, data))
}
