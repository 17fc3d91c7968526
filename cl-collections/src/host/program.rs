//! A function, compiled for the machine.

use super::lanes::CHUNK;
use super::simd::Routine;
use crate::ir::{AtomicOp, ColumnType, Site, Steady, Ty};

/// An index into a machine's table of pointers to lanes.
pub type Register = usize;

/// The mask of the lanes that hold an element, and are not padding.
pub const PRESENT: Register = 0;

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// Each register's own place.
    pub slots: Vec<Slot>,
    /// Bytes per lane of all uniform slots, and of all varying ones.
    pub bytes_per_lane: [usize; 2],
    pub constants: Vec<(Register, Ty, Constant)>,
    pub inputs: Vec<(Source, Register)>,
    pub outputs: Vec<Output>,
    pub has_loop: bool,
    /// A loop that lanes leave one by one moves them about. No register then points at another's data.
    pub moves_lanes: bool,
    /// How long the code was before its runs were fused, which not every machine does.
    pub operations: usize,
}

/// Of an input's lanes.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A producer's index, or an operator's first input.
    Index,
    /// The inputs after that, from 0.
    Further(usize),
    First,
    Lane,
}

/// A `Piece::Steady`.
#[derive(Clone, Copy)]
pub struct Cut {
    pub what: Steady,
    /// Of the first operand, and of the result.
    pub types: [Ty; 2],
    pub operands: [Register; 3],
    pub steps: [i8; 2],
    pub out: Register,
    /// Whether a shorter piece starts over, since masks would still have the lanes that it lost.
    pub restarts: bool,
}

#[derive(Clone, Copy)]
pub struct Slot {
    /// In bytes per lane.
    pub offset: usize,
    pub size: usize,
    /// If not, all lanes have one value, and the slot holds one chunk of it.
    pub varies: bool,
}

#[derive(Clone, Copy)]
pub enum Constant {
    Bits(u64),
    Param(u32),
}

pub struct Output {
    pub register: Register,
    /// It is computed into a register of its own, which can point straight at its destination.
    pub is_movable: bool,
}

/// `len` registers in a row.
#[derive(Clone, Copy)]
pub struct Array {
    pub first: Register,
    pub len: usize,
}

#[derive(Clone, Copy)]
pub enum Space {
    Buffer(usize),
    Array(Array),
}

/// The offsets and the data of an access.
#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub ty: Ty,
    pub offsets: Register,
    pub data: Register,
}

#[repr(u8)]
pub enum Instruction {
    /// The registers are the output and three inputs.
    Apply {
        routine: Routine,
        registers: [Register; 4],
        varies: bool,
    },
    /// Runs a routine over masks, and jumps if it finds no lane.
    JumpIfNone {
        routine: Routine,
        registers: [Register; 4],
        to: usize,
    },
    /// Jumps if a flag that all lanes share has this value.
    JumpIf {
        flag: Register,
        is: bool,
        to: usize,
    },
    Jump(usize),

    EnterLoop,
    /// Jumps back. First it may move the mask's lanes together, in all the `carried` registers.
    Repeat {
        start: usize,
        mask: Register,
        carried: Vec<Register>,
    },
    /// Puts the lanes back where they were.
    LeaveLoop {
        carried: Vec<Register>,
    },

    Stream {
        out: Register,
        buffer: usize,
        column: ColumnType,
        place: usize,
    },
    /// The offsets that a walk gives, or the buffer's scalars there.
    Walk {
        out: Register,
        walk: usize,
        buffer: Option<usize>,
        ty: Ty,
    },
    Run {
        out: Register,
        buffer: usize,
        ty: Ty,
        offset: Register,
        step: isize,
    },
    Cut(Cut),
    /// Reads at an offset that all lanes share.
    Broadcast {
        out: Register,
        buffer: usize,
        ty: Ty,
        offset: Register,
    },
    /// Makes `out` stand for the array's register at an offset that all lanes share.
    Point {
        out: Register,
        array: Array,
        offset: Register,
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
    /// Keeps a `U64` of the first active lane, for the message of the fault that follows.
    Note {
        value: Register,
        active: Register,
    },
    /// Control only comes here while some lane is active.
    Fault(Site),
    /// Faults if a flag that all lanes share has this value.
    Check {
        flag: Register,
        is: bool,
        site: Site,
    },
}

impl Access {
    fn registers(self) -> impl Iterator<Item = Register> {
        let array = match self.space {
            Space::Array(Array { first, len }) => first..first + len,
            Space::Buffer(_) => 0..0,
        };
        array.chain([self.offsets, self.data])
    }
}

impl Instruction {
    /// Adds every register that it reads or writes.
    pub fn list_registers(&self, list: &mut Vec<Register>) {
        use Instruction::*;
        match *self {
            Apply { registers, .. } | JumpIfNone { registers, .. } => list.extend(registers),
            Repeat { mask: register, .. }
            | JumpIf { flag: register, .. }
            | Check { flag: register, .. }
            | Stream { out: register, .. }
            | Walk { out: register, .. } => list.push(register),
            Run { out, offset, .. } | Broadcast { out, offset, .. } => list.extend([out, offset]),
            Cut(cut) => list.extend(cut.operands.into_iter().chain([cut.out])),
            Point { array: Array { first, len }, out, offset } => {
                list.extend((first..first + len).chain([out, offset]))
            }
            Note { value, active } => list.extend([value, active]),
            Gather(access) => list.extend(access.registers()),
            Scatter { access, active } => list.extend(access.registers().chain([active])),
            Atomic { access, active, expected, old, .. } => {
                list.extend(access.registers().chain([active, expected, old]))
            }
            Jump(_) | EnterLoop | LeaveLoop { .. } | Fault(_) => {}
        }
    }

    pub fn target_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::JumpIfNone { to, .. }
            | Self::JumpIf { to, .. }
            | Self::Jump(to)
            | Self::Repeat { start: to, .. } => Some(to),
            _ => None,
        }
    }
}

impl Program {
    /// Of a lane of a further input, or 0 if that is not used.
    pub fn size_of_input(&self, number: usize) -> usize {
        let input = self.inputs.iter().find(|input| input.0 == Source::Further(number));
        input.map_or(0, |&(_, register)| self.slots[register].size)
    }

    /// Leaves out instructions that nothing jumps to.
    pub fn retain(&mut self, is_kept: &[bool]) {
        let mut moved_to = vec![0];
        is_kept
            .iter()
            .for_each(|&is| moved_to.push(moved_to[moved_to.len() - 1] + usize::from(is)));
        let mut is_kept = is_kept.iter();
        self.code.retain(|_| is_kept.next() == Some(&true));
        self.code.iter_mut().filter_map(Instruction::target_mut).for_each(|to| *to = moved_to[*to]);
    }

    /// Long blocks spread the cost of each instruction, and short ones stay in the L1 cache.
    pub fn best_lanes(&self) -> usize {
        const CACHE_BYTES: usize = 28 << 10;
        self.lanes_within(CACHE_BYTES, if self.has_loop { 512 } else { 2048 })
    }

    pub fn lanes_within(&self, bytes: usize, most: usize) -> usize {
        const MEMORY_BYTES: usize = 4 << 20;
        let fitting = |bytes: usize| 1 << (bytes / self.bytes_per_lane[1].max(1)).max(1).ilog2();
        usize::clamp(fitting(bytes), 128, most).min(fitting(MEMORY_BYTES)).max(CHUNK)
    }
}
