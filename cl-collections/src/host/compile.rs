//! Turns structured control flow into masks and jumps, and values into registers.
//!
//! Each open block has a mask of the lanes that are still in it. Code runs only while its block's
//! mask has a lane; results are computed in all lanes, and only assignments and stores are masked.

use rustc_hash::FxHashMap;

use super::lanes::{blend, lane_size, unary, update_mask, with_word};
use super::liveness::Liveness;
use super::program::{Access, Instruction, Output, Program, Register, Space, Uniform};
use super::routines::{is_free, routine};
use super::simd::{Routine, SimdLevel};
use crate::ir::{AtomicOp, Function, Inst, Kernel, Ty, Value};

struct Block {
    opener: usize,
    mask: Register,
    /// The first instruction inside.
    start: usize,
    /// The instructions that jump to the end, or to the `Else`.
    leavers: Vec<usize>,
    /// The outermost block, by depth, that lanes have left from inside this one.
    exits_to: usize,
    variables: Vec<(usize, usize)>,
}

struct Compiler<'a> {
    function: &'a Function,
    kernel: &'a Kernel,
    level: SimdLevel,
    liveness: Liveness,
    program: Program,
    registers: Vec<Option<Register>>,
    uniforms: FxHashMap<(Ty, Uniform), Register>,
    /// Offsets that are free again, by size.
    free: FxHashMap<usize, Vec<usize>>,
    blocks: Vec<Block>,
    /// The depth at which each variable was declared.
    depths: FxHashMap<Value, usize>,
}

pub fn compile(function: &Function, kernel: &Kernel, level: SimdLevel) -> Program {
    let shares_operand = |value: Value| match function.body[value.index()] {
        (ty, Inst::Apply(op, [operand, ..])) => {
            is_free(op, function.ty(operand), ty).then_some(operand)
        }
        _ => None,
    };
    let mut compiler = Compiler {
        function,
        kernel,
        level,
        liveness: Liveness::of(function, shares_operand),
        program: Program {
            code: Vec::new(),
            offsets: Vec::new(),
            bytes_per_lane: 0,
            uniforms: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            has_loop: function.has_loop(),
        },
        registers: vec![None; function.body.len()],
        uniforms: FxHashMap::default(),
        free: FxHashMap::default(),
        blocks: Vec::new(),
        depths: FxHashMap::default(),
    };
    let all_lanes = compiler.uniform(Ty::Bool, Uniform::Const(1));
    compiler.open(usize::MAX, all_lanes);
    compiler.translate();
    compiler.finish()
}

impl Compiler<'_> {
    fn translate(&mut self) {
        let is_exited = self.function.exited_blocks();
        // A scope that nothing leaves needs no mask.
        let mut has_mask = Vec::new();
        let mut index = 0;
        while index < self.function.body.len() {
            let mut count = 1;
            match (self.function.body[index].1, self.function.body.get(index + 1..index + 3)) {
                (Inst::If(condition), Some(&[(_, Inst::Exit(target)), (_, Inst::End)])) => {
                    self.exit(target, Some(condition));
                    count = 3;
                }
                (Inst::Scope, _) if !is_exited[index] => has_mask.push(false),
                (inst @ (Inst::If(_) | Inst::Loop | Inst::Scope), _) => {
                    has_mask.push(true);
                    self.begin(index, inst);
                }
                (Inst::Else, _) => self.otherwise(),
                (Inst::End, _) => {
                    has_mask.pop().into_iter().filter(|&has| has).for_each(|_| self.end())
                }
                (Inst::Exit(target), _) => self.exit(target, None),
                _ => self.instruction(Value(index as u32)),
            }
            for dead in (index..index + count)
                .flat_map(|index| std::mem::take(&mut self.liveness.dying[index]))
            {
                if let Some(register) = self.registers[dead.index()] {
                    let size = lane_size(self.function.ty(dead));
                    self.free.entry(size).or_default().push(self.program.offsets[register]);
                }
            }
            index += count;
        }
    }

    fn finish(mut self) -> Program {
        for &output in &self.function.outputs {
            let (register, ty) = (self.register(output), self.function.ty(output));
            let is_computed =
                matches!(self.function.inst(self.liveness.owner(output)), Inst::Apply(..));
            let is_first = self.program.outputs.iter().all(|other| other.register != register);
            self.program.outputs.push(Output { register, ty, is_movable: is_computed && is_first });
        }
        self.program
    }

    fn add_register(&mut self, offset: usize) -> Register {
        self.program.offsets.push(offset);
        self.program.offsets.len() - 1
    }

    fn fresh_space(&mut self, size: usize) -> usize {
        self.program.bytes_per_lane += size;
        self.program.bytes_per_lane - size
    }

    fn space(&mut self, size: usize) -> usize {
        let reused = self.free.get_mut(&size).and_then(Vec::pop);
        reused.unwrap_or_else(|| self.fresh_space(size))
    }

    fn allocate(&mut self, ty: Ty) -> Register {
        let offset = self.space(lane_size(ty));
        self.add_register(offset)
    }

    fn uniform(&mut self, ty: Ty, uniform: Uniform) -> Register {
        if let Some(&register) = self.uniforms.get(&(ty, uniform)) {
            return register;
        }
        let offset = self.fresh_space(lane_size(ty));
        let register = self.add_register(offset);
        self.program.uniforms.push((register, ty, uniform));
        self.uniforms.insert((ty, uniform), register);
        register
    }

    fn register(&mut self, value: Value) -> Register {
        let value = self.liveness.owner(value);
        if let Some(register) = self.registers[value.index()] {
            return register;
        }
        let register = match self.function.body[value.index()] {
            (ty, Inst::Const(bits)) => self.uniform(ty, Uniform::Const(bits)),
            (ty, Inst::Param(slot)) => self.uniform(ty, Uniform::Param(slot)),
            (ty, Inst::Input(input)) => {
                let offset = self.fresh_space(lane_size(ty));
                let register = self.add_register(offset);
                self.program.inputs.push((input as usize, ty, register));
                register
            }
            (ty, _) => self.allocate(ty),
        };
        self.registers[value.index()] = Some(register);
        register
    }

    fn depth(&self) -> usize {
        self.blocks.len() - 1
    }

    fn active(&self) -> Register {
        self.blocks[self.depth()].mask
    }

    fn apply(&mut self, routine: Box<dyn Routine>, out: Register, [a, b, c]: [Register; 3]) {
        self.program.code.push(Instruction::Apply(routine, [out, a, b, c]));
    }

    fn copy(&mut self, ty: Ty, out: Register, from: Register) {
        self.apply(
            with_word!(lane_size(ty), Word => unary(self.level, |lane: Word| lane)),
            out,
            [from; 3],
        );
    }

    /// The variable's register, if the offset is the same in every lane.
    fn cell(&mut self, variable: Value, offset: Value) -> Result<Register, Space> {
        let first = self.register(variable);
        let Inst::Variable { len } = self.function.inst(variable) else { return Ok(first) };
        match self.function.constant(offset) {
            Some(offset) if offset < len.into() => Ok(first + offset as usize),
            _ => Err(Space::Variable { first, len: len as usize }),
        }
    }

    fn access(&mut self, space: Space, offset: Value, data: Value) -> Access {
        Access {
            space,
            ty: self.function.ty(data),
            offsets: self.register(offset),
            data: self.register(data),
        }
    }

    fn instruction(&mut self, this: Value) {
        let (ty, inst) = self.function.body[this.index()];
        let active = self.active();
        let instruction = match inst {
            Inst::Apply(op, operands) if self.liveness.owner(this) == this => {
                let routine = routine(op, self.function.ty(operands[0]), ty, self.level);
                let (operands, out) =
                    (operands.map(|operand| self.register(operand)), self.register(this));
                return self.apply(routine, out, operands);
            }
            Inst::Variable { len } => return self.declare(this, lane_size(ty), len as usize),
            Inst::Get { variable, offset } => match self.cell(variable, offset) {
                Ok(cell) if self.liveness.reads_in_place[this.index()] => {
                    return self.registers[this.index()] = Some(cell);
                }
                Ok(cell) => {
                    let out = self.register(this);
                    return self.copy(ty, out, cell);
                }
                Err(space) => Instruction::Gather(self.access(space, offset, this)),
            },
            Inst::Set { variable, offset, value } => match self.cell(variable, offset) {
                Ok(cell) => return self.assign(variable, cell, value),
                Err(space) => {
                    Instruction::Scatter { access: self.access(space, offset, value), active }
                }
            },
            Inst::Stream { buffer, place } => {
                let (buffer, place) = (buffer as usize, place as usize);
                Instruction::Stream {
                    out: self.register(this),
                    buffer,
                    column: self.kernel.buffers[buffer].column,
                    place,
                }
            }
            Inst::Load { buffer, offset } => {
                Instruction::Gather(self.access(Space::Buffer(buffer as usize), offset, this))
            }
            Inst::Store { buffer, offset, value } => Instruction::Scatter {
                access: self.access(Space::Buffer(buffer as usize), offset, value),
                active,
            },
            Inst::Atomic { op, buffer, offset, value } => {
                let access = self.access(Space::Buffer(buffer as usize), offset, value);
                let expected =
                    if let AtomicOp::CompareExchange(expected) = op { expected } else { value };
                Instruction::Atomic {
                    access,
                    active,
                    op,
                    expected: self.register(expected),
                    old: self.register(this),
                }
            }
            Inst::Fault(site) => Instruction::Fault(site),
            _ => return,
        };
        self.program.code.push(instruction);
    }

    fn declare(&mut self, variable: Value, size: usize, len: usize) {
        let start = if len == 1 { self.space(size) } else { self.fresh_space(size * len) };
        self.registers[variable.index()] = Some(self.program.offsets.len());
        self.program.offsets.extend((0..len).map(|item| start + item * size));
        let depth = self.depth();
        self.blocks[depth].variables.extend((0..len).map(|item| (size, start + item * size)));
        self.depths.insert(variable, depth);
    }

    fn assign(&mut self, variable: Value, cell: Register, value: Value) {
        let (ty, value) = (self.function.ty(value), self.register(value));
        if value == cell {
            return;
        }
        // Lanes that are not in the variable's own block never read it.
        match self.depths[&variable] == self.depth() {
            true => self.copy(ty, cell, value),
            false => {
                self.apply(blend(self.level, lane_size(ty)), cell, [self.active(), value, value])
            }
        }
    }

    fn open(&mut self, opener: usize, mask: Register) {
        let (start, exits_to) = (self.program.code.len(), self.blocks.len());
        self.blocks.push(Block {
            opener,
            mask,
            start,
            leavers: Vec::new(),
            exits_to,
            variables: Vec::new(),
        });
    }

    /// Adds a jump, whose target is set when the innermost block ends.
    fn leave_with(&mut self, jump: Instruction) {
        let depth = self.depth();
        self.blocks[depth].leavers.push(self.program.code.len());
        self.program.code.push(jump);
    }

    fn narrow(&mut self, routine: Box<dyn Routine>, a: Register, b: Register) {
        self.leave_with(Instruction::Narrow {
            routine,
            registers: [self.active(), a, b, b],
            on_none: 0,
        });
    }

    fn begin(&mut self, index: usize, inst: Inst) {
        let (outer, mask) = (self.active(), self.allocate(Ty::Bool));
        if let Inst::If(condition) = inst {
            let condition = self.register(condition);
            self.open(index, mask);
            self.narrow(
                update_mask(self.level, |_, outer, condition| outer & condition),
                outer,
                condition,
            );
        } else {
            self.copy(Ty::Bool, mask, outer);
            self.open(index, mask);
        }
    }

    fn land_leavers(&mut self) {
        let (here, depth) = (self.program.code.len(), self.depth());
        for leaver in std::mem::take(&mut self.blocks[depth].leavers) {
            if let Instruction::Narrow { on_none: target, .. } | Instruction::Jump(target) =
                &mut self.program.code[leaver]
            {
                *target = here;
            }
        }
    }

    fn otherwise(&mut self) {
        self.land_leavers();
        let depth = self.depth();
        if let Inst::If(condition) = self.function.body[self.blocks[depth].opener].1 {
            let (outer, condition) = (self.blocks[depth - 1].mask, self.register(condition));
            self.narrow(
                update_mask(self.level, |_, outer, condition| outer & !condition),
                outer,
                condition,
            );
        }
    }

    fn end(&mut self) {
        let depth = self.depth();
        if self.function.body[self.blocks[depth].opener].1 == Inst::Loop {
            self.program.code.push(Instruction::Jump(self.blocks[depth].start));
        }
        self.land_leavers();
        let Block { mask, exits_to, variables, .. } = self.blocks.remove(depth);
        for (size, offset) in
            variables.into_iter().chain([(lane_size(Ty::Bool), self.program.offsets[mask])])
        {
            self.free.entry(size).or_default().push(offset);
        }
        if exits_to < depth {
            // The outer block may have lost its last lane in there.
            let outer = &mut self.blocks[depth - 1];
            outer.exits_to = outer.exits_to.min(exits_to);
            let resume = self.program.code.len() + 2;
            self.program.code.push(Instruction::JumpIfAny { mask: self.active(), to: resume });
            self.leave_with(Instruction::Jump(0));
        }
    }

    /// Takes the active lanes, or those of them where `condition` holds, out of every block up to `target`.
    fn exit(&mut self, target: Value, condition: Option<Value>) {
        let (depth, active) = (self.depth(), self.active());
        let outermost =
            self.blocks.iter().rposition(|block| block.opener == target.index()).unwrap_or(depth);
        self.blocks[depth].exits_to = self.blocks[depth].exits_to.min(outermost);
        let condition = condition.map(|condition| self.register(condition));
        for outer in outermost..depth {
            let routine =
                update_mask(self.level, |outer, active, leaves| outer & !(active & leaves));
            self.apply(
                routine,
                self.blocks[outer].mask,
                [active, condition.unwrap_or(active), active],
            );
        }
        match condition {
            Some(leaves) => self.narrow(
                update_mask(self.level, |active, leaves, _| active & !leaves),
                leaves,
                leaves,
            ),
            None => self.leave_with(Instruction::Jump(0)),
        }
    }
}
