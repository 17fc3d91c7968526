//! The ways to run one function. All give the same bits, so the choice is free.

use std::sync::OnceLock;

use super::native::{Outputs, Serial, Strips};
use super::program::Program;
use super::race::{Race, Way};
use super::simd::SimdLevel;
use super::{compile, walks};
use crate::ir::{Function, Inst, Kernel, Nesting, Op, Ty};

pub struct Ways {
    pub whole: Program,
    straight: Function,
    /// The same with computed offsets, if it has walks.
    unwalked: Option<Function>,
    /// Where there is no choice.
    pub only: Option<Way>,
    /// Whether scalar code can be a match for lanes.
    pub is_irregular: bool,
    pub types: Vec<Ty>,
    /// How assembled code stores the results.
    pub outputs: Outputs,
    /// These three are made when the function first runs as a producer, which an operator never does.
    in_pieces: OnceLock<Option<Program>>,
    serial: OnceLock<Option<Serial>>,
    strips: OnceLock<Option<Strips>>,
    /// For launches of different sizes, which may have different data too.
    races: [Race; 6],
}

fn writes(inst: &Inst) -> bool {
    matches!(inst, Inst::Store { .. } | Inst::Atomic { .. })
}

/// Such elements differ too much for a race, and lanes would write one by one anyway.
fn writes_in_a_loop(function: &Function) -> bool {
    let nesting = Nesting::of(function);
    function.insts().enumerate().any(|(at, it)| writes(it) && nesting.loops(at).next().is_some())
}

fn is_irregular(&(ty, inst): &(Ty, Inst)) -> bool {
    match inst {
        Inst::Apply(Op::Div | Op::Rem | Op::MulHigh | Op::LeadingZeros, _) => !ty.is_float(),
        _ => inst.opens_block() || writes(&inst) || matches!(inst, Inst::Load { .. }),
    }
}

impl Ways {
    pub fn new(
        function: &Function,
        outputs: Outputs,
        kernel: &Kernel,
        level: SimdLevel,
        takes_walks: bool,
    ) -> Ways {
        let straight = walks::resolved(function, takes_walks).straightened(kernel);
        let has_walks = straight.insts().any(|inst| matches!(inst, Inst::Walk { .. }));
        let only = match level.assembles() {
            true => writes_in_a_loop(&straight).then_some(Way::Serial),
            false => Some(Way::Lanes),
        };
        let (in_pieces, serial, strips, races) = Default::default();
        Ways {
            whole: compile::whole(&straight, kernel, level),
            unwalked: has_walks.then(|| walks::resolved(function, false).straightened(kernel)),
            only,
            is_irregular: straight.body.iter().any(is_irregular),
            types: function.output_types().collect(),
            straight,
            outputs,
            in_pieces,
            serial,
            strips,
            races,
        }
    }

    pub fn in_pieces(&self, kernel: &Kernel, level: SimdLevel) -> Option<&Program> {
        self.in_pieces.get_or_init(|| compile::in_pieces(&self.straight, kernel, level)).as_ref()
    }

    /// For a producer. Each piece has a fixed cost, and most of its registers only point into buffers.
    pub fn best_lanes(&self, kernel: &Kernel, level: SimdLevel) -> usize {
        const CACHE_BYTES: usize = 192 << 10;
        const MOST_LANES: usize = 4096;
        let of_pieces =
            self.in_pieces(kernel, level).map(|it| it.lanes_within(CACHE_BYTES, MOST_LANES));
        of_pieces.unwrap_or_else(|| self.whole.best_lanes())
    }

    fn unwalked(&self) -> &Function {
        self.unwalked.as_ref().unwrap_or(&self.straight)
    }

    pub fn serial(&self, kernel: &Kernel, level: SimdLevel) -> Option<&Serial> {
        self.serial
            .get_or_init(|| compile::serial(self.unwalked(), kernel, level, &self.outputs))
            .as_ref()
    }

    pub fn strips(&self, kernel: &Kernel, level: SimdLevel) -> Option<&Strips> {
        let compile = || {
            // The interpreter does not even copy such lanes.
            let only_points = self.outputs == Outputs::Lanes
                && self.straight.body.iter().all(|(ty, inst)| match inst {
                    Inst::Stream { buffer, .. } => {
                        kernel.buffers[*buffer as usize].column.stride() == ty.widened().size()
                    }
                    _ => matches!(inst, Inst::Walk { .. }),
                });
            (!only_points)
                .then(|| compile::strips(self.unwalked(), kernel, level, &self.outputs))?
        };
        self.strips.get_or_init(compile).as_ref()
    }

    pub fn has_strips(&self) -> bool {
        matches!(self.strips.get(), Some(Some(_)))
    }

    pub fn race(&self, len: usize) -> &Race {
        &self.races[(len.max(1).ilog2() as usize / 4).saturating_sub(2).min(self.races.len() - 1)]
    }
}
