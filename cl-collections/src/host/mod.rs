//! The CPU back end.
//!
//! It interprets the IR over blocks of lanes that stay in the L1 cache: each instruction is one
//! SIMD loop over a block, control flow is masks, and rayon spreads the blocks over threads.
//! Where it can, it assembles a whole producer as vector or scalar code, or each run of instructions.
//! Nothing here holds a lock across a rayon call, since a waiting thread steals other jobs.

mod assembled;
mod compile;
mod interpreter;
mod lanes;
mod machine;
mod memory;
mod native;
mod primitives;
mod program;
mod race;
mod rows;
mod scratch;
mod simd;
mod walks;
mod ways;

use std::sync::OnceLock;

pub use self::memory::Memory;
use self::native::Outputs;
use self::primitives::Work;
pub use self::race::Way;
pub use self::simd::SimdLevel;
use self::ways::Ways;
use crate::counters::Counters;
use crate::error::Result;
use crate::ir::{Function, Kernel, Op, Outcome, Primitive};
use crate::kernel_cache::KernelCache;
use crate::storage::HostData;

pub type Launch<'a> = crate::ir::Launch<'a, Memory<'a>>;

pub struct Host {
    pub level: SimdLevel,
    /// For tests: it runs every producer in this way, or else in lanes.
    pub only: Option<Way>,
    pub counters: Counters,
    /// Without and with walks.
    compiled: KernelCache<[OnceLock<Vec<Ways>>; 2]>,
}

impl Host {
    pub fn new(level: SimdLevel, only: Option<Way>) -> Host {
        Host { level, only, counters: Counters::default(), compiled: KernelCache::default() }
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
        let outcome = primitives::run(&Work::new(launch, self.level, programs));
        self.counters.launches_with_strips.add(programs.iter().any(Ways::has_strips).into());
        outcome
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
        let compile = |function: &Function, outputs| {
            let mut ways = Ways::new(function, outputs, kernel, self.level, takes_walks);
            ways.only = self.only.or(ways.only);
            ways
        };
        let stored = match &kernel.primitive {
            Primitive::Map(layout) => Outputs::Columns(layout.clone()),
            Primitive::Tiled(tiled) if !tiled.transposes => Outputs::Columns(tiled.layout.clone()),
            _ => Outputs::Lanes,
        };
        let outputs = std::iter::once(stored).chain(std::iter::repeat(Outputs::Lanes));
        let mut all = Vec::from_iter(
            functions.into_iter().zip(outputs).map(|(it, outputs)| compile(it, outputs)),
        );
        if let Primitive::Reduce(monoid, _) = &kernel.primitive
            && let Some(folding) = monoid.after(&kernel.producer)
        {
            let operator = &monoid.operator;
            // Even the least of some floats depends on their order, if it is a zero.
            let is_exact = operator.commutative_identity().is_some()
                && !operator.output_types().any(|ty| ty.is_float());
            let sums = (0..monoid.identity.len())
                .map(|at| operator.operation_on(at) == Some(Op::Add))
                .collect();
            all.push(compile(
                &folding,
                if is_exact { Outputs::Totals { sums } } else { Outputs::Lanes },
            ));
        }
        all
    }
}
