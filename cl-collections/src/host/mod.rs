//! The CPU back end.
//!
//! It interprets the IR over blocks of lanes that stay in the L1 cache: each instruction is one
//! SIMD loop over a block, control flow is masks, and rayon spreads the blocks over threads.
//! Where it can, it assembles each run of instructions into one loop, or the whole into scalar code.
//! Nothing here holds a lock across a rayon call, since a waiting thread steals other jobs.

mod compile;
mod interpreter;
mod lanes;
mod machine;
mod memory;
mod native;
mod primitives;
mod program;
mod rows;
mod scratch;
mod simd;
mod walks;
mod ways;

use std::sync::OnceLock;

pub use self::memory::Memory;
use self::primitives::Work;
pub use self::simd::SimdLevel;
use self::ways::{Preference, Ways};
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Function, Kernel, Outcome, Primitive};
use crate::kernel_cache::KernelCache;
use crate::storage::HostData;

pub type Launch<'a> = crate::ir::Launch<'a, Memory<'a>>;

pub struct Host {
    pub level: SimdLevel,
    /// For tests: it runs every producer as scalar code.
    pub is_serial: bool,
    pub counters: Counters,
    /// Without and with walks.
    compiled: KernelCache<[OnceLock<Vec<Ways>>; 2]>,
}

impl Host {
    pub fn new(level: SimdLevel, is_serial: bool) -> Host {
        Host { level, is_serial, counters: Counters::default(), compiled: KernelCache::default() }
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
    /// A reduce may have a fourth: see `Monoid::after`.
    fn compile(&self, kernel: &Kernel, takes_walks: bool) -> Vec<Ways> {
        self.counters.builds.add(1);
        self.counters.kernels.add(1);
        let (nothing, mut functions) = (Function::default(), Vec::from_iter(kernel.functions()));
        let (own, fixed) = (kernel.primitive.function(), kernel.primitive.fixed_operator());
        functions.extend(fixed.filter(|_| fixed != own));
        functions.resize(functions.len().max(3), &nothing);
        let folding = match &kernel.primitive {
            Primitive::Reduce(monoid, _) => monoid.after(&kernel.producer),
            _ => None,
        };
        let compile = |function: &Function| {
            let mut ways = Ways::new(function, kernel, self.level, takes_walks);
            if self.is_serial {
                ways.preference = Preference::Serial;
            }
            ways
        };
        functions.into_iter().chain(&folding).map(compile).collect()
    }
}
