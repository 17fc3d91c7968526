//! The primitives. Each cuts a launch into jobs, which rayon shares out.
//!
//! The cut depends on the kernel and the length alone wherever it affects a result, so the number
//! of threads changes none.

mod cascade;
pub mod count;
pub mod distribute;
pub mod map;
pub mod nested_scan;
mod output;
pub mod reduce;
pub mod scan;
pub mod select;
pub mod stretches;

use std::ops::Range;

use rayon::prelude::*;

use super::Launch;
use super::lanes::CHUNK;
use super::machine::Machine;
use super::program::Program;
use super::rows::Rows;
use super::simd::SimdLevel;
use crate::error::Result;
use crate::threads;

/// About how many operations on one lane make a job worth handing to another thread.
const OPERATIONS_PER_JOB: usize = 1 << 18;
const MOST_JOBS: usize = 1 << 10;
/// A loop can make any element costly, so few elements still make this many blocks.
const FEWEST_BLOCKS_WITH_LOOPS: usize = 64;

/// A launch, with its programs and the sizes of its blocks and jobs.
pub struct Work<'a> {
    launch: &'a Launch<'a>,
    level: SimdLevel,
    producer: &'a Program,
    /// The primitive's own function, or an empty one.
    operator: &'a Program,
    /// Elements per block: a power of two.
    lanes: usize,
    /// Elements per job: a multiple of that.
    per_job: usize,
}

impl<'a> Work<'a> {
    pub fn new(
        launch: &'a Launch,
        level: SimdLevel,
        [producer, operator]: &'a [Program; 2],
        most_lanes: usize,
    ) -> Self {
        let blocks = if producer.has_loop { FEWEST_BLOCKS_WITH_LOOPS } else { 1 };
        let lanes = (launch.len / blocks).next_power_of_two().clamp(CHUNK, most_lanes);
        let worthwhile = match producer.has_loop {
            true => 0,
            false => OPERATIONS_PER_JOB / (producer.code.len() + 2),
        };
        let per_job = worthwhile.max(launch.len / MOST_JOBS).max(lanes).next_power_of_two();
        Work { launch, level, producer, operator, lanes, per_job }
    }

    fn producer(&self) -> Machine<'a> {
        Machine::new(self.producer, self.launch, self.level, self.lanes)
    }

    fn operator(&self) -> Machine<'a> {
        Machine::new(self.operator, self.launch, self.level, self.lanes)
    }

    /// Room for a block of the operator's results.
    fn key_rows(&self) -> Rows {
        let keys = self.launch.kernel.functions().skip(1);
        Rows::new(keys.flat_map(|key| key.output_types()), self.lanes)
    }

    fn blocks(&self, indices: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        cut(indices, self.lanes)
    }

    /// Runs `job` with the number and the indices of each stretch of `per_job` below `len`.
    fn jobs<R: Send>(
        len: usize,
        per_job: usize,
        job: impl Fn(usize, Range<usize>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let run = |number: usize| job(number, number * per_job..len.min((number + 1) * per_job));
        match len.div_ceil(per_job) {
            jobs @ ..=1 => (0..jobs).map(run).collect(),
            jobs => threads::run(|| (0..jobs).into_par_iter().with_max_len(1).map(run).collect()),
        }
    }
}

fn cut(indices: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    indices.clone().step_by(len).map(move |start| start..indices.end.min(start + len))
}
