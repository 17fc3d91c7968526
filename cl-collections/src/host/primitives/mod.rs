//! The primitives. Each cuts a launch into jobs, which rayon shares out.
//!
//! The cut depends on the kernel and the length alone wherever it affects a result, so the number
//! of threads changes none.

mod axis_scan;
mod bucket_sort;
mod cascade;
mod contraction;
mod expansion;
mod folding;
#[cfg(feature = "num-complex-04")]
mod fourier;
mod histogram;
mod keyed;
mod map;
mod merge;
mod nested_scan;
mod output;
mod radix_pass;
mod reduce;
mod scan;
mod segmented;
mod select;
mod small_sort;
mod uneven;

use std::ops::Range;

use rayon::prelude::*;

use self::output::Output;
use super::Launch;
use super::lanes::CHUNK;
use super::machine::Machine;
use super::rows::Rows;
use super::simd::SimdLevel;
use super::ways::Ways;
use crate::error::Result;
use crate::ir::{Outcome, Primitive, SegmentForm};
use crate::storage::HostData;
use crate::threads;

/// About how many operations on one lane make a job worth handing to another thread.
const OPERATIONS_PER_JOB: usize = 1 << 18;
const MIN_BLOCKS_PER_JOB: usize = 4;
const MAX_JOBS: usize = 1 << 10;
/// A loop can make any element costly, so few elements still make this many blocks.
const MIN_BLOCKS_WITH_LOOPS: usize = 64;

pub fn run(work: &Work) -> Result<Outcome<HostData>> {
    let len = work.launch.arguments.output_len;
    let columns = match &work.launch.kernel.primitive {
        Primitive::Reduce(monoid, layout) if layout.columns.is_empty() => {
            return reduce::total(work, monoid, None).map(Outcome::Total);
        }
        Primitive::Reduce(monoid, layout) => reduce::stored(work, monoid, layout),
        Primitive::Partition(layout) => return select::partition(work, layout),
        Primitive::SmallSort { layout, .. } => small_sort::run(work, layout),
        Primitive::Select(layout) => return select::run(work, layout),
        Primitive::Map(layout) => map::run(work, layout),
        Primitive::Tiled(tiled) if tiled.transposes => map::in_tiles(work, tiled),
        Primitive::Tiled(tiled) => map::run(work, &tiled.layout),
        Primitive::Segmented(it) if it.form == SegmentForm::Uneven => uneven::run(work, it),
        Primitive::Segmented(segmented) => segmented::run(work, segmented),
        Primitive::Contraction(contraction) => contraction::run(work, contraction),
        Primitive::AxisScan(monoid, layout) => axis_scan::run(work, monoid, layout),
        Primitive::Scan(monoid, layout) if monoid.nests_carries => {
            nested_scan::run(work, monoid, layout)
        }
        Primitive::Scan(monoid, layout) => scan::run(work, monoid, layout),
        #[cfg(feature = "num-complex-04")]
        Primitive::Fourier(pass) => fourier::run(work, pass),
        Primitive::Keyed(keyed) => keyed::run(work, keyed),
        Primitive::Merge(merge) => merge::run(work, merge),
        Primitive::Expansion(expansion) => expansion::run(work, expansion),
        Primitive::Histogram => histogram::count(work, len),
        Primitive::DenseSum => histogram::sum(work, len),
        Primitive::BucketSort { layout, .. } => bucket_sort::run(work, layout),
        Primitive::RadixPass { layout, .. } => radix_pass::run(work, layout),
    };
    Ok(Outcome::Columns { len, columns: columns? })
}

/// A launch, with its programs and the sizes of its blocks and jobs.
pub struct Work<'a> {
    launch: &'a Launch<'a>,
    level: SimdLevel,
    producer: &'a Ways,
    /// The primitive's own function, or an empty one.
    operator: &'a Ways,
    /// Of all of the kernel's functions.
    programs: &'a [Ways],
    /// Elements per block: a power of two.
    lanes: usize,
    /// Elements that the producer takes at once. Only a reduce lets it be less than a block.
    producer_lanes: usize,
    /// Elements per job: a multiple of a block.
    per_job: usize,
}

impl<'a> Work<'a> {
    pub fn new(launch: &'a Launch, level: SimdLevel, programs: &'a [Ways]) -> Self {
        let [producer, operator, sole_operator] = [0, 1, 2].map(|number| &programs[number]);
        let (own, len) = (
            &programs[..launch.kernel.functions().count()],
            launch.len.max(launch.arguments.output_len),
        );
        let lanes_for = |best: usize, has_loop: bool| {
            let blocks = if has_loop { MIN_BLOCKS_WITH_LOOPS } else { 1 };
            (len / blocks).next_power_of_two().clamp(CHUNK, best)
        };
        let primitive = &launch.kernel.primitive;
        let best = lanes_for(
            own[1..]
                .iter()
                .map(|it| it.whole.best_lanes())
                .fold(producer.best_lanes(launch.kernel, level), usize::min),
            producer.whole.has_loop,
        );
        let is_shared = matches!(primitive, Primitive::Reduce(it, _) if it.sole_operator.is_some());
        let fixed = || {
            lanes_for(if is_shared { sole_operator } else { operator }.whole.best_lanes(), false)
        };
        let (lanes, producer_lanes) = match primitive {
            _ if !primitive.has_fixed_tree() => (best, best),
            Primitive::Reduce(..) => (fixed(), best.min(fixed())),
            _ => (fixed(), fixed()),
        };
        let worthwhile = match producer.whole.has_loop {
            true => 0,
            false => (OPERATIONS_PER_JOB / (producer.whole.operations + 2))
                .max(MIN_BLOCKS_PER_JOB * producer_lanes),
        };
        let per_job = worthwhile.max(launch.len / MAX_JOBS).max(lanes).next_power_of_two();
        Work { launch, level, producer, operator, programs, lanes, producer_lanes, per_job }
    }

    fn producer(&self) -> Machine<'a> {
        Machine::new(self.producer, self.launch, self.level, self.producer_lanes)
    }

    /// For a reduce's producer with its operator, if it has that.
    fn folding(&self) -> Option<Machine<'a>> {
        let ways = self
            .programs
            .get(3)
            .filter(|_| matches!(self.launch.kernel.primitive, Primitive::Reduce(..)))?;
        Some(Machine::new(ways, self.launch, self.level, self.producer_lanes))
    }

    fn operator(&self) -> Machine<'a> {
        Machine::new(self.operator, self.launch, self.level, self.lanes)
    }

    /// For one of the kernel's functions.
    fn machine(&self, function: usize) -> Machine<'a> {
        Machine::new(&self.programs[function], self.launch, self.level, self.lanes)
    }

    /// Room for `len` results of one of the kernel's functions.
    fn room(&self, function: usize, len: usize) -> Rows {
        Rows::new(
            self.launch
                .kernel
                .functions()
                .nth(function)
                .into_iter()
                .flat_map(|it| it.output_types()),
            len,
        )
    }

    fn counts(&self) -> &'a [usize] {
        bytemuck::cast_slice(self.launch.counts.map_or(&[], |it| it.bytes()))
    }

    fn sizes<const N: usize>(&self) -> [usize; N] {
        std::array::from_fn(|axis| self.launch.arguments.sizes[axis])
    }

    /// Puts what a producer gives for `indices` in `rows`, from `at`.
    fn produce(
        &self,
        producer: &mut Machine,
        indices: Range<usize>,
        rows: &mut Rows,
        at: usize,
    ) -> Result<()> {
        let first = indices.start;
        self.blocks(indices).try_for_each(|block| {
            producer.produce_into(block.clone(), rows, at + block.start - first)
        })
    }

    /// Stores what `finish` gives for `indices` and for the lanes of `given`, from `at`.
    ///
    /// # Safety
    /// No other thread writes these elements.
    unsafe fn finish(
        &self,
        finish: &mut Machine,
        indices: Range<usize>,
        (given, at): (&Rows, usize),
        output: &Output,
    ) -> Result<()> {
        let first = indices.start;
        self.blocks(indices).try_for_each(|block| {
            let (start, count) = (block.start, block.len());
            finish.produce_with(
                block,
                |scalar| given.lanes(scalar, at + start - first),
                |finish| {
                    // SAFETY: the caller's promise.
                    (0..output.scalars())
                        .for_each(|it| unsafe { output.write(it, start, count, finish.output(it)) })
                },
            )
        })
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

/// Where items are merged with the `ends` of the segments that they lie in: the first segment that
/// ends at `place` or after it.
fn first_to_end_from(place: usize, ends: &[usize]) -> usize {
    let mut range = 0..ends.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range =
            if ends[middle] + middle < place { middle + 1..range.end } else { range.start..middle };
    }
    range.start
}
