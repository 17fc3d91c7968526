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
mod walks;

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
    /// Without and with walks.
    compiled: KernelCache<[OnceLock<Vec<Program>>; 2]>,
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
        let takes_walks = launch.arguments.walks.iter().all(walks::has_long_runs);
        let slot = &slot[usize::from(takes_walks)];
        self.counters.memory_cache_hits.add(slot.get().is_some().into());
        let programs = slot.get_or_init(|| self.compile(launch.kernel, takes_walks));
        primitives::run(&Work::new(launch, self.level, programs))
    }

    /// The kernel's functions, and then a shared tree's sole operator. Empty ones make up three.
    fn compile(&self, kernel: &Kernel, takes_walks: bool) -> Vec<Program> {
        self.counters.builds.add(1);
        self.counters.kernels.add(1);
        let (nothing, mut functions) = (Function::default(), Vec::from_iter(kernel.functions()));
        let (own, fixed) = (kernel.primitive.function(), kernel.primitive.fixed_operator());
        functions.extend(fixed.filter(|_| fixed != own));
        functions.resize(functions.len().max(3), &nothing);
        let compile = |function| {
            compile::compile(&walks::resolved(function, takes_walks), kernel, self.level)
        };
        functions.into_iter().map(compile).collect()
    }
}
