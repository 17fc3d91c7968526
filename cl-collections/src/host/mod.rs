//! The CPU back end.
//!
//! It interprets the IR over blocks of lanes that stay in the L1 cache: each instruction is one
//! SIMD loop over a block, control flow is masks, and rayon spreads the blocks over threads.
//! Nothing here holds a lock across a rayon call, since a waiting thread steals other jobs.

mod cascade;
mod compile;
mod count;
mod distribute;
mod lanes;
mod liveness;
mod machine;
mod map;
mod math;
mod memory;
mod pieces;
mod program;
mod reduce;
mod routines;
mod scan;
mod select;
mod simd;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use self::machine::Machine;
pub use self::memory::Memory;
use self::program::Program;
pub use self::simd::SimdLevel;
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Extra, Function, Kernel, Primitive};
use crate::storage::HostData;
use crate::sync::lock;

const MOST_CACHED_KERNELS: usize = 4096;
/// About how many scalar operations make a job worth handing to another thread.
const OPERATIONS_PER_JOB: usize = 1 << 18;

pub struct Host {
    pub level: SimdLevel,
    pub counters: Counters,
    compiled: Mutex<FxHashMap<Kernel, Arc<Compiled>>>,
}

struct Compiled {
    producer: Program,
    /// The primitive's own function, or an empty one.
    operator: Program,
    lanes: usize,
    /// Elements per job. It depends on the kernel alone, so the thread count changes no result.
    grain: usize,
}

/// One run of a kernel.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub len: usize,
    pub params: &'a [u64],
    pub buffers: &'a [Memory<'a>],
}

impl Host {
    pub fn new(level: SimdLevel) -> Host {
        Host { level, counters: Counters::default(), compiled: Mutex::default() }
    }

    /// Runs any primitive but a reduce, and gives the length and the columns of its result.
    pub fn store(&self, launch: &Launch, extra: &Extra) -> Result<(usize, Vec<HostData>)> {
        let compiled = &*self.start(launch);
        let columns = match &launch.kernel.primitive {
            Primitive::Map(layout) => map::run(compiled, launch, layout),
            Primitive::Scan(monoid, layout) => scan::run(compiled, launch, monoid, layout),
            Primitive::Select(layout) => return select::run(compiled, launch, layout),
            Primitive::Count => count::run(compiled, launch, extra.output_len),
            Primitive::Distribute { layout, .. } => distribute::run(compiled, launch, layout),
            Primitive::Reduce(_) => Ok(Vec::new()),
        };
        Ok((extra.output_len, columns?))
    }

    pub fn reduce(&self, launch: &Launch) -> Result<Vec<u64>> {
        let compiled = self.start(launch);
        match &launch.kernel.primitive {
            Primitive::Reduce(monoid) => reduce::run(&compiled, launch, monoid, 0..launch.len),
            _ => Ok(Vec::new()),
        }
    }

    fn start(&self, &Launch { kernel, len, .. }: &Launch) -> Arc<Compiled> {
        self.counters.passes.add(1);
        self.counters.elements_visited.add(len);
        self.counters.launches.add(1);
        let mut cache = lock(&self.compiled);
        if let Some(compiled) = cache.get(kernel) {
            return compiled.clone();
        }
        if cache.len() >= MOST_CACHED_KERNELS {
            cache.clear();
        }
        self.counters.builds.add(1);
        let compiled = Arc::new(Compiled::new(kernel, self.level));
        cache.insert(kernel.clone(), compiled.clone());
        compiled
    }
}

impl Compiled {
    fn new(kernel: &Kernel, level: SimdLevel) -> Compiled {
        let nothing = Function::default();
        let compile = |function| compile::compile(function, kernel, level);
        let producer = compile(&kernel.producer);
        let operator = compile(kernel.primitive.function().unwrap_or(&nothing));
        let lanes = producer.best_lanes().min(operator.best_lanes());
        let grain = match kernel.producer.has_loop() {
            true => lanes,
            false => (OPERATIONS_PER_JOB / (kernel.producer.body.len() + 4))
                .next_power_of_two()
                .max(lanes),
        };
        Compiled { producer, operator, lanes, grain }
    }

    /// Runs the producer over `indices`, and hands `sink` each scalar's lanes, block by block.
    fn produce(
        &self,
        launch: &Launch,
        indices: Range<usize>,
        mut sink: impl FnMut(&[&[u8]]) -> Result<()>,
    ) -> Result<()> {
        let lanes = self.lanes.min(indices.len()).max(1);
        let mut machine = Machine::new(&self.producer, launch, lanes);
        indices
            .clone()
            .step_by(lanes)
            .try_for_each(|start| machine.produce_in_place(start..indices.end, &mut sink))
    }

    /// Where to halve work that is longer than one job.
    fn split_point(&self, len: usize) -> usize {
        len.div_ceil(self.grain) / 2 * self.grain
    }
}
