//! The CPU back end.
//!
//! It interprets the IR over blocks of lanes that stay in the L1 cache: each instruction is one
//! SIMD loop over a block, control flow is masks, and rayon spreads the blocks over threads.
//! Nothing here holds a lock across a rayon call, since a waiting thread steals other jobs.

mod cascade;
mod compile;
mod lanes;
mod liveness;
mod machine;
mod map;
mod math;
mod memory;
mod program;
mod reduce;
mod routines;
mod simd;

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub use self::memory::Memory;
use self::program::Program;
pub use self::simd::SimdLevel;
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Kernel, Layout};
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
    operator: Option<Program>,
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

    pub fn map(&self, launch: &Launch, layout: &Layout) -> Result<Vec<HostData>> {
        map::run(&self.start(launch.kernel), launch, layout)
    }

    pub fn reduce(&self, launch: &Launch) -> Result<Vec<u64>> {
        reduce::run(&self.start(launch.kernel), launch)
    }

    fn start(&self, kernel: &Kernel) -> Arc<Compiled> {
        self.counters.passes.add(1);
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
        let compile = |function| compile::compile(function, kernel, level);
        let producer = compile(&kernel.producer);
        let operator = kernel.primitive.monoid().map(|monoid| compile(&monoid.operator));
        let lanes =
            [&producer].into_iter().chain(&operator).map(Program::best_lanes).min().unwrap_or(1);
        let grain = match kernel.producer.has_loop() {
            true => lanes,
            false => (OPERATIONS_PER_JOB / (kernel.producer.body.len() + 4))
                .next_power_of_two()
                .max(lanes),
        };
        Compiled { producer, operator, lanes, grain }
    }

    /// Where to halve work that is longer than one job.
    fn split_point(&self, len: usize) -> usize {
        len.div_ceil(self.grain) / 2 * self.grain
    }
}
