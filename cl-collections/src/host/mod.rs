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

use std::sync::OnceLock;

pub use self::memory::Memory;
use self::primitives::Work;
use self::program::Program;
pub use self::simd::SimdLevel;
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Function, Kernel, Outcome};
use crate::kernel_cache::KernelCache;
use crate::storage::HostData;

pub type Launch<'a> = crate::ir::Launch<'a, Memory<'a>>;

pub struct Host {
    pub level: SimdLevel,
    pub counters: Counters,
    compiled: KernelCache<OnceLock<[Program; 3]>>,
}

impl Host {
    pub fn new(level: SimdLevel) -> Host {
        Host { level, counters: Counters::default(), compiled: KernelCache::default() }
    }

    pub fn run(&self, launch: &Launch) -> Result<Outcome<HostData>> {
        self.counters.passes.add(1);
        self.counters.elements_visited.add(launch.len);
        self.counters.launches.add(1);
        let slot = self.compiled.slot(launch.kernel, |_| None)?;
        self.counters.memory_cache_hits.add(slot.get().is_some().into());
        let programs = slot.get_or_init(|| self.compile(launch.kernel));
        primitives::run(&Work::new(launch, self.level, programs))
    }

    /// The producer, the primitive's own function, and a shared tree's sole operator. The last two
    /// may be empty.
    fn compile(&self, kernel: &Kernel) -> [Program; 3] {
        self.counters.builds.add(1);
        self.counters.kernels.add(1);
        let nothing = Function::default();
        let (own, fixed) = (kernel.primitive.function(), kernel.primitive.fixed_operator());
        [Some(&kernel.producer), own, fixed.filter(|_| fixed != own)]
            .map(|function| compile::compile(function.unwrap_or(&nothing), kernel, self.level))
    }
}
