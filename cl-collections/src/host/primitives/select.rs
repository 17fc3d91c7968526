//! Keeps the flagged elements, in two passes: each job finds how many it keeps, then stores them.
//!
//! A job holds on to what it kept, unless that is much and computing it again is cheaper.

use std::ops::Range;

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::lanes::{Mask, lane_size};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::host::simd;
use crate::ir::{Layout, Outcome};
use crate::storage::{HostData, make_room};

const MAX_RECOMPUTED_OPERATIONS: usize = 16;
/// A job that keeps more than one in so many keeps much.
const SPARSE: usize = 8;

struct Kept {
    len: usize,
    /// The lanes of each scalar, if they are held.
    scalars: Option<Vec<Vec<u64>>>,
}

struct Selector<'a> {
    work: &'a Work<'a>,
    layout: &'a Layout,
    producer: Machine<'a>,
    /// The kept elements of one block.
    rows: Rows,
}

fn selector<'a>(work: &'a Work<'a>, layout: &'a Layout) -> Selector<'a> {
    let rows = Rows::new(layout.scalar_types(), work.lanes);
    Selector { work, layout, producer: work.producer(), rows }
}

/// Where each job's elements start, and then where the last ends.
fn starts(lens: impl Iterator<Item = usize>) -> Vec<usize> {
    lens.chain([0]).scan(0, |end, len| Some(std::mem::replace(end, *end + len))).collect()
}

pub fn partition(work: &Work, both: &Layout) -> Result<Outcome<HostData>> {
    let (len, [layout, _]) = (work.launch.len, &both.split_at(both.scalars.len() / 2));
    let count = |_, indices| {
        let mut selector = selector(work, layout);
        work.blocks(indices).map(|block| selector.count(block)).sum()
    };
    let starts = starts(Work::jobs(len, work.per_job, count)?.into_iter());
    let kept = starts[starts.len() - 1];
    let outputs = [Output::new(layout, kept)?, Output::new(layout, len - kept)?];
    Work::jobs(len, work.per_job, |job, indices| {
        selector(work, layout).split(indices, starts[job], &outputs)
    })?;
    // SAFETY: each job stored as many as it found, since a producer's results do not change.
    let columns = outputs.into_iter().flat_map(|output| unsafe { output.finish() }).collect();
    Ok(Outcome::Columns { len: kept, columns })
}

pub fn run(work: &Work, layout: &Layout) -> Result<Outcome<HostData>> {
    let selector = || selector(work, layout);
    let kept = Work::jobs(work.launch.len, work.per_job, |_, indices| selector().find(indices))?;
    let starts = starts(kept.iter().map(|kept| kept.len));
    let output = Output::new(layout, starts[kept.len()])?;
    Work::jobs(work.launch.len, work.per_job, |job, indices| {
        let Some(scalars) = &kept[job].scalars else {
            return selector().store(indices, starts[job], &output);
        };
        for (scalar, lanes) in scalars.iter().enumerate() {
            // SAFETY: the elements from one start to the next are one job's.
            unsafe {
                output.write(scalar, starts[job], kept[job].len, bytemuck::cast_slice(lanes))
            };
        }
        Ok(())
    })?;
    // SAFETY: each job stored as many as it found, since a producer's results do not change.
    let columns = unsafe { output.finish() };
    Ok(Outcome::Columns { len: starts[kept.len()], columns })
}

impl Selector<'_> {
    /// Runs the producer, and counts the elements that it keeps.
    fn count(&mut self, block: Range<usize>) -> Result<usize> {
        self.producer.produce(block.clone())?;
        let flags: &[Mask] = bytemuck::cast_slice(self.producer.output(self.layout.scalars.len()));
        Ok(simd::count_set(self.work.level, &flags[..block.len()]))
    }

    /// The lanes of one scalar of those elements. Flagged padding may follow them.
    fn compress(&mut self, scalar: usize, size: usize) -> &[u8] {
        let [lanes, flags] = [scalar, self.layout.scalars.len()].map(|n| self.producer.output(n));
        simd::compress(self.work.level, size, lanes, flags, self.rows.lanes_mut(scalar, 0));
        self.rows.lanes(scalar, 0)
    }

    fn is_cheap(&self) -> bool {
        let cost = self.work.launch.kernel.cost();
        cost.is_within(MAX_RECOMPUTED_OPERATIONS) && !cost.has_load
    }

    fn find(mut self, indices: Range<usize>) -> Result<Kept> {
        let (layout, is_cheap) = (self.layout, self.is_cheap());
        let mut kept = Kept { len: 0, scalars: Some(vec![Vec::new(); layout.scalars.len()]) };
        for block in self.work.blocks(indices.clone()) {
            let count = self.count(block.clone())?;
            if is_cheap && (kept.len + count) * SPARSE > block.end - indices.start {
                kept.scalars = None;
            }
            let held = kept.scalars.iter_mut().flatten().zip(layout.scalar_types().map(lane_size));
            for (scalar, (held, size)) in held.enumerate().filter(|_| count > 0) {
                let words = ((kept.len + count) * size).div_ceil(8);
                make_room(held, words - held.len())?;
                held.resize(words, 0);
                bytemuck::cast_slice_mut(held)[kept.len * size..][..count * size]
                    .copy_from_slice(&self.compress(scalar, size)[..count * size]);
            }
            kept.len += count;
        }
        Ok(kept)
    }

    fn store(mut self, indices: Range<usize>, mut next: usize, output: &Output) -> Result<()> {
        for block in self.work.blocks(indices) {
            let count = self.count(block)?;
            for (scalar, size) in self.layout.scalar_types().map(lane_size).enumerate() {
                // SAFETY: the elements from one start to the next are one job's.
                unsafe { output.write(scalar, next, count, self.compress(scalar, size)) };
            }
            next += count;
        }
        Ok(())
    }

    /// As `store`, with the dropped elements in the second output.
    fn split(
        mut self,
        indices: Range<usize>,
        mut next: usize,
        [kept, dropped]: &[Output; 2],
    ) -> Result<()> {
        let (scalars, mut are_dropped) = (self.layout.scalars.len(), Vec::<Mask>::new());
        for block in self.work.blocks(indices) {
            let count = self.count(block.clone())?;
            let flags: &[Mask] = bytemuck::cast_slice(self.producer.output(scalars));
            are_dropped.clear();
            are_dropped.extend(flags.iter().map(|flag| !flag));
            for (scalar, size) in self.layout.scalar_types().map(lane_size).enumerate() {
                // SAFETY: the elements from one start to the next are one job's, in each output.
                unsafe {
                    kept.write(scalar, next, count, self.compress(scalar, size));
                    let (lanes, flags) =
                        (self.producer.output(scalar), bytemuck::cast_slice(&are_dropped));
                    simd::compress(
                        self.work.level,
                        size,
                        lanes,
                        flags,
                        self.rows.lanes_mut(scalar, 0),
                    );
                    dropped.write(
                        scalar,
                        block.start - next,
                        block.len() - count,
                        self.rows.lanes(scalar, 0),
                    );
                }
            }
            next += count;
        }
        Ok(())
    }
}
