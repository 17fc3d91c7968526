//! A function, compiled for the machine.

use super::simd::Routine;
use crate::ir::{AtomicOp, ColumnType, Site, Ty};

/// An index into a machine's table of pointers to lanes.
pub type Register = usize;

pub struct Program {
    pub code: Vec<Instruction>,
    /// Where each register starts, in bytes per lane.
    pub offsets: Vec<usize>,
    pub bytes_per_lane: usize,
    /// Registers that are the same in every lane and for the whole launch.
    pub uniforms: Vec<(Register, Ty, Uniform)>,
    /// The function's inputs that it uses.
    pub inputs: Vec<(usize, Ty, Register)>,
    pub outputs: Vec<Output>,
    pub has_loop: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Uniform {
    Const(u64),
    Param(u32),
}

pub struct Output {
    pub register: Register,
    pub ty: Ty,
    /// It is computed into a register of its own, which can point straight at its destination.
    pub is_movable: bool,
}

/// The offsets and the data of an access that differs by lane.
#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub ty: Ty,
    pub offsets: Register,
    pub data: Register,
}

#[derive(Clone, Copy)]
pub enum Space {
    Buffer(usize),
    /// `len` registers in a row.
    Variable {
        first: Register,
        len: usize,
    },
}

pub enum Instruction {
    /// The registers are the output and three inputs.
    Apply(Box<dyn Routine>, [Register; 4]),
    /// Updates a mask, and jumps if none of its lanes is left.
    Narrow {
        routine: Box<dyn Routine>,
        registers: [Register; 4],
        on_none: usize,
    },
    /// Jumps if any lane of the mask is set.
    JumpIfAny {
        mask: Register,
        to: usize,
    },
    Jump(usize),
    Stream {
        out: Register,
        buffer: usize,
        column: ColumnType,
        place: usize,
    },
    Gather(Access),
    Scatter {
        access: Access,
        active: Register,
    },
    /// `data` is the operand, and `old` takes what was there.
    Atomic {
        access: Access,
        active: Register,
        op: AtomicOp,
        expected: Register,
        old: Register,
    },
    /// Control only comes here while some lane is active.
    Fault(Site),
}

impl Program {
    /// Long blocks spread the cost of each instruction; short ones stay in cache and diverge less.
    pub fn best_lanes(&self) -> usize {
        const CACHE_BYTES: usize = 24 << 10;
        const MEMORY_BYTES: usize = 4 << 20;
        let fitting =
            |bytes: usize| (bytes / self.bytes_per_lane.max(1) + 1).next_power_of_two() / 2;
        let longest = if self.has_loop { 128 } else { 512 };
        fitting(CACHE_BYTES).clamp(64, longest).min(fitting(MEMORY_BYTES)).max(8)
    }
}
