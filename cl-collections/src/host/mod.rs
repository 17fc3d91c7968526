//! The CPU back end.
//!
//! It interprets the IR over blocks of lanes that stay in the L1 cache: each instruction is one
//! SIMD loop over a block, control flow is masks, and rayon spreads the blocks over threads.
//! Nothing here holds a lock across a rayon call, since a waiting thread steals other jobs.

mod compile;
mod lanes;
mod machine;
mod memory;
mod primitives;
mod program;
mod rows;
mod scratch;
mod simd;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

pub use self::memory::Memory;
use self::primitives::{
    Work, count, distribute, map, nested_scan, reduce, scan, select, stretches,
};
use self::program::Program;
pub use self::simd::SimdLevel;
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Extra, Function, Kernel, Primitive};
use crate::storage::HostData;
use crate::sync::lock;

const MOST_CACHED_KERNELS: usize = 4096;

pub struct Host {
    pub level: SimdLevel,
    pub counters: Counters,
    /// A build holds only its own slot, so a slow one delays no other kernel.
    compiled: Mutex<FxHashMap<Kernel, Arc<OnceLock<Compiled>>>>,
}

struct Compiled {
    /// The producer, and the primitive's own function or an empty one.
    programs: [Program; 2],
    most_lanes: usize,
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
        self.run(launch, |work| {
            let columns = match &launch.kernel.primitive {
                Primitive::Map(layout) => map::run(work, layout),
                Primitive::Scan(monoid, layout) if monoid.nests_carries => {
                    nested_scan::run(work, monoid, layout)
                }
                Primitive::Scan(monoid, layout) => scan::run(work, monoid, layout),
                Primitive::Select(layout) => return select::run(work, layout),
                Primitive::Count => count::count(work, extra.output_len),
                Primitive::Tally => count::tally(work, extra.output_len),
                Primitive::SortStretches { layout, .. } => stretches::run(work, layout, extra),
                Primitive::Distribute { layout, .. } => distribute::run(work, layout),
                Primitive::Reduce(_) => Ok(Vec::new()),
            };
            Ok((extra.output_len, columns?))
        })
    }

    pub fn reduce(&self, launch: &Launch) -> Result<Vec<u64>> {
        self.run(launch, |work| match &launch.kernel.primitive {
            Primitive::Reduce(monoid) => reduce::run(work, monoid),
            _ => Ok(Vec::new()),
        })
    }

    fn run<R>(&self, launch: &Launch, primitive: impl FnOnce(&Work) -> R) -> R {
        self.counters.passes.add(1);
        self.counters.elements_visited.add(launch.len);
        self.counters.launches.add(1);
        let slot = self.slot(launch.kernel);
        let Compiled { programs, most_lanes } = slot.get_or_init(|| self.compile(launch.kernel));
        primitive(&Work::new(launch, self.level, programs, *most_lanes))
    }

    fn slot(&self, kernel: &Kernel) -> Arc<OnceLock<Compiled>> {
        let mut cache = lock(&self.compiled);
        if let Some(slot) = cache.get(kernel) {
            self.counters.memory_cache_hits.add(1);
            return slot.clone();
        }
        if cache.len() >= MOST_CACHED_KERNELS {
            cache.clear();
        }
        cache.entry(kernel.clone()).or_default().clone()
    }

    fn compile(&self, kernel: &Kernel) -> Compiled {
        self.counters.builds.add(1);
        self.counters.kernels.add(1);
        let nothing = Function::default();
        let programs = [&kernel.producer, kernel.primitive.function().unwrap_or(&nothing)]
            .map(|function| compile::compile(function, kernel, self.level));
        Compiled { most_lanes: programs[0].best_lanes().min(programs[1].best_lanes()), programs }
    }
}
