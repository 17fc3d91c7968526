//! From a function to a program: passes that simplify it, analyses, and the choice of registers.

mod control;
mod divergence;
mod limits;
mod liveness;
mod lower;
mod masks;
mod pairs;
mod pieces;
mod registers;
mod schedule;
mod strides;
mod strips;

use rustc_hash::FxHashMap;

use self::control::Block;
use self::divergence::Divergence;
use self::liveness::{Liveness, constant_offset};
use self::pairs::Merged;
use self::registers::Registers;
pub use self::strips::strips;
use super::lanes::lane_size;
use super::native::{self, Outputs, Serial};
use super::program::{
    Access, Array, Constant, Cut, Instruction, Output, PRESENT, Program, Register, Source, Space,
};
use super::simd::{self, Operation, SimdLevel};
use crate::ir::{AtomicOp, Function, Inst, Kernel, Nesting, Op, Piece, Ty, Value};

struct Compiler<'a> {
    function: &'a Function,
    kernel: &'a Kernel,
    level: SimdLevel,
    divergence: Divergence,
    merged: Merged,
    liveness: Liveness,
    registers: Registers,
    assigned: Vec<Option<Register>>,
    /// Registers that are free again after the current instruction.
    temporaries: Vec<Register>,
    blocks: Vec<Block>,
    /// What each `Apply` of the program does.
    operations: FxHashMap<usize, Operation>,
    program: Program,
}

/// For a function that has been straightened, as are those of the next two.
pub fn whole(function: &Function, kernel: &Kernel, level: SimdLevel) -> Program {
    let function = lower::lower(function);
    let divergence = Divergence::of(&function, &Nesting::of(&function), kernel);
    let is_in_run = |this: Value| match function.inst(this) {
        Inst::Apply(op, operands) => {
            native::is_fusable(operation(&function, this, op, operands[0]))
        }
        Inst::Get { variable, offset } | Inst::Set { variable, offset, .. } => {
            constant_offset(&function, variable, offset).is_some()
        }
        _ => false,
    };
    assigned(schedule::scheduled(&function, &divergence, &is_in_run), kernel, level)
}

/// Lanes must stay in their order for that.
pub fn in_pieces(function: &Function, kernel: &Kernel, level: SimdLevel) -> Option<Program> {
    if kernel.buffers.iter().any(|buffer| buffer.writable) {
        return None;
    }
    Some(whole(&pieces::in_pieces(function)?, kernel, level)).filter(|program| !program.moves_lanes)
}

pub fn serial(
    function: &Function,
    kernel: &Kernel,
    level: SimdLevel,
    outputs: &Outputs,
) -> Option<Serial> {
    Serial::new(&lower::lower(function), kernel, level, outputs)
}

fn operation(function: &Function, this: Value, op: Op, first: Value) -> Operation {
    let (operand, result) = (function.ty(first), function.ty(this).widened());
    // A narrow integer fits either type of lane, and a signed one converts faster.
    let is_small = op == Op::Cast && operand.size() < 4 && result.is_float();
    let operand = if is_small { Ty::I32 } else { operand.widened() };
    Operation { op, operand, result, has_one_count: false, pair: None }
}

fn assigned(mut function: Function, kernel: &Kernel, level: SimdLevel) -> Program {
    let nesting = Nesting::of(&function);
    let divergence = Divergence::of(&function, &nesting, kernel);
    let merged = pairs::merge(&mut function, &nesting, &divergence);
    let mut compiler = Compiler {
        function: &function,
        kernel,
        level,
        liveness: Liveness::of(&function, &nesting, &divergence),
        divergence,
        merged,
        registers: Registers::default(),
        assigned: vec![None; function.body.len()],
        temporaries: Vec::new(),
        blocks: Vec::new(),
        operations: FxHashMap::default(),
        program: Program { has_loop: function.has_loop(), ..Program::default() },
    };
    compiler.declare_arguments();
    let mut index = 0;
    while index < function.body.len() {
        let count = compiler.control(index).unwrap_or_else(|| {
            compiler.instruction(Value(index as u32));
            1
        });
        (index..index + count).for_each(|index| compiler.release(index));
        index += count;
    }
    compiler.finish()
}

impl Compiler<'_> {
    fn declare_arguments(&mut self) {
        let present = self.registers.fresh(lane_size(Ty::Bool), true, 1);
        debug_assert_eq!(present, PRESENT);
        for (index, &(ty, inst)) in self.function.body.iter().enumerate() {
            let source = match inst {
                Inst::Input(0) => Source::Index,
                Inst::Input(number) => Source::Further(number as usize - 1),
                Inst::Piece(Piece::First) => Source::First,
                Inst::Piece(Piece::Lane) => Source::Lane,
                _ => continue,
            };
            let register = self.registers.fresh(lane_size(ty), source != Source::First, 1);
            self.program.inputs.push((source, register));
            self.assigned[index] = Some(register);
        }
    }

    fn finish(mut self) -> Program {
        for &output in &self.function.outputs {
            let owner = self.liveness.owner(output);
            let register = self.in_every_lane(output);
            let is_computed = matches!(self.function.inst(owner), Inst::Apply(..))
                && self.liveness.cells[owner.index()].is_none();
            let is_first = self.program.outputs.iter().all(|other| other.register != register);
            self.program.outputs.push(Output { register, is_movable: is_computed && is_first });
        }
        let Registers { slots, bytes_per_lane, .. } = self.registers;
        let mut program = Program { slots, bytes_per_lane, ..self.program };
        program.operations = program.code.len();
        if self.level.assembles() {
            native::fuse_runs(&mut program, &self.operations);
        }
        program
    }

    /// Frees the slots that are not needed after an instruction. One that is not in use yet stays.
    fn release(&mut self, index: usize) {
        for register in self.temporaries.drain(..) {
            self.registers.release(register, 1);
        }
        self.liveness.dying[index].retain(|&dead| {
            let len = if let Inst::Variable { len } = self.function.inst(dead) { len } else { 1 };
            let register = self.assigned[dead.index()];
            register.map(|first| self.registers.release(first, len as usize)).is_none()
        });
    }

    fn register(&mut self, value: Value) -> Register {
        let value = self.liveness.owner(value);
        if let Some(register) = self.assigned[value.index()] {
            return register;
        }
        let (ty, inst) = self.function.body[value.index()];
        let (size, varies) = (lane_size(ty), self.divergence.varies(value));
        let mut constant = |constant| {
            let register = self.registers.fresh(size, false, 1);
            self.program.constants.push((register, ty, constant));
            register
        };
        let register = match (inst, self.liveness.cells[value.index()]) {
            (Inst::Const(bits), _) => constant(Constant::Bits(bits)),
            (Inst::Param(slot), _) => constant(Constant::Param(slot)),
            (_, Some((variable, offset))) => self.register(variable) + offset,
            (Inst::Variable { len }, _) => self.registers.allocate(size, varies, len as usize),
            _ => self.registers.allocate(size, varies, 1),
        };
        *self.assigned[value.index()].insert(register)
    }

    /// For an instruction that takes a slice of lanes.
    fn in_every_lane(&mut self, value: Value) -> Register {
        let register = self.register(value);
        if self.divergence.varies(value) {
            return register;
        }
        let copy = self.registers.allocate(lane_size(self.function.ty(value)), true, 1);
        self.temporaries.push(copy);
        self.copy(copy, register);
        copy
    }

    fn apply(&mut self, operation: Operation, registers: [Register; 4]) {
        let routine = simd::routine(self.level, operation);
        let varies = self.registers.slots[registers[0]].varies;
        self.operations.insert(self.program.code.len(), operation);
        self.program.code.push(Instruction::Apply { routine, registers, varies });
    }

    /// An operation that only looks at the size of its output's lanes.
    fn move_lanes(&mut self, op: Op, registers: [Register; 4]) {
        let ty = if self.registers.slots[registers[0]].size == 4 { Ty::U32 } else { Ty::U64 };
        let operation = Operation { op, operand: ty, result: ty, has_one_count: false, pair: None };
        self.apply(operation, registers);
    }

    fn copy(&mut self, out: Register, from: Register) {
        if out != from {
            self.move_lanes(Op::Bitcast, [out, from, from, from]);
        }
    }

    fn array(&mut self, variable: Value) -> Array {
        let len = if let Inst::Variable { len } = self.function.inst(variable) { len } else { 1 };
        Array { first: self.register(variable), len: len as usize }
    }

    /// The variable's register at the offset, if that is the same in every lane.
    fn cell(&mut self, variable: Value, offset: Value) -> Option<Register> {
        let array = self.array(variable);
        if let Some(offset) = constant_offset(self.function, variable, offset) {
            return Some(array.first + offset);
        }
        (!self.divergence.varies(offset)).then(|| {
            let (out, offset) = (self.registers.alias(array.first), self.register(offset));
            self.program.code.push(Instruction::Point { out, array, offset });
            out
        })
    }

    fn access(&mut self, space: Space, offset: Value, data: Value) -> Access {
        let (offsets, ty) = (self.in_every_lane(offset), self.function.ty(data));
        Access { space, ty, offsets, data: self.in_every_lane(data) }
    }

    fn compute(&mut self, this: Value, op: Op, operands: [Value; 3]) {
        let operation = Operation {
            has_one_count: !self.divergence.varies(operands[1]),
            pair: self.merged.pairs[this.index()],
            ..operation(self.function, this, op, operands[0])
        };
        let [a, b, c] = operands.map(|operand| self.register(operand));
        // A routine can write over an operand that dies here, which keeps fewer lanes in cache.
        self.release(this.index());
        let out = self.register(this);
        self.apply(operation, [out, a, b, c]);
    }

    fn instruction(&mut self, this: Value) {
        let ((ty, inst), active) = (self.function.body[this.index()], self.active());
        let instruction = match inst {
            Inst::Apply(op, operands) if op != Op::Bitcast => {
                return self.compute(this, op, operands);
            }
            Inst::Variable { .. } => {
                self.register(this);
                return;
            }
            Inst::Get { variable, offset } => match self.cell(variable, offset) {
                Some(cell) => {
                    let out = self.register(this);
                    return self.copy(out, cell);
                }
                None => {
                    let space = Space::Array(self.array(variable));
                    Instruction::Gather(self.access(space, offset, this))
                }
            },
            Inst::Set { variable, offset, value } => match self.cell(variable, offset) {
                Some(cell) => {
                    let value = self.register(value);
                    return match self.divergence.needs_mask[this.index()] {
                        true => self.move_lanes(Op::Select, [cell, active, value, cell]),
                        false => self.copy(cell, value),
                    };
                }
                None => {
                    let space = Space::Array(self.array(variable));
                    Instruction::Scatter { access: self.access(space, offset, value), active }
                }
            },
            Inst::Stream { buffer, place } => {
                let (buffer, place) = (buffer as usize, place as usize);
                let column = self.kernel.buffers[buffer].column;
                Instruction::Stream { out: self.register(this), buffer, column, place }
            }
            Inst::Walk { walk, buffer } => {
                let (walk, buffer) = (walk.into(), buffer.map(|buffer| buffer as usize));
                Instruction::Walk { out: self.register(this), walk, buffer, ty }
            }
            Inst::Piece(Piece::Run { buffer, offset, step }) => {
                let (offset, out) = (self.register(offset), self.register(this));
                Instruction::Run { out, buffer: buffer as usize, ty, offset, step: step.into() }
            }
            Inst::Piece(Piece::Steady { what, ty: operand, operands, steps }) => {
                let (operands, out) = (operands.map(|it| self.register(it)), self.register(this));
                let restarts = active != PRESENT;
                Instruction::Cut(Cut { what, types: [operand, ty], operands, steps, out, restarts })
            }
            Inst::Load { buffer, offset } if !self.divergence.varies(this) => {
                let (offset, out) = (self.register(offset), self.register(this));
                Instruction::Broadcast { out, buffer: buffer as usize, ty, offset }
            }
            Inst::Load { buffer, offset } => {
                Instruction::Gather(self.access(Space::Buffer(buffer as usize), offset, this))
            }
            Inst::Store { buffer, offset, value } => {
                let access = self.access(Space::Buffer(buffer as usize), offset, value);
                Instruction::Scatter { access, active }
            }
            Inst::Atomic { op, buffer, offset, value } => {
                let access = self.access(Space::Buffer(buffer as usize), offset, value);
                let expected = match op {
                    AtomicOp::CompareExchange(expected) => self.in_every_lane(expected),
                    _ => access.data,
                };
                Instruction::Atomic { access, active, op, expected, old: self.register(this) }
            }
            Inst::Note(value) => Instruction::Note { value: self.in_every_lane(value), active },
            Inst::Fault(site) => Instruction::Fault(site),
            _ => return,
        };
        self.program.code.push(instruction);
    }
}
