//! Assembles a function's entry and exit, its branches, and the moves of its values.

use rustc_hash::FxHashMap;

use super::places::{Places, word};
use crate::host::lanes::{lane_of, lane_size};
use crate::host::native::assembler::opcodes::{
    ADD, CLEAR_UPPER_HALVES, LOAD, RETURN, STORE, SUBTRACT,
};
use crate::host::native::assembler::{
    Assembler, Label, Operand, RAX, RBP, RBX, RDI, RDX, RSP, Reg, Vex,
};
use crate::host::native::frame::{Binding, Borrowed, FIRST_INDEX, Framed};
use crate::host::simd::SimdLevel;
use crate::ir::{Function, Inst, Kernel, Piece, Site, Ty, Value};

/// The vector registers that hold nothing between instructions.
pub const SPARE: [Reg; 2] = [14, 15];
const CALLEE_SAVED: [Reg; 6] = [RBX, RBP, 12, 13, 14, 15];

pub struct Compiler<'a> {
    pub function: &'a Function,
    pub kernel: &'a Kernel,
    pub level: SimdLevel,
    pub code: Assembler,
    pub places: Places,
    pub routines: Vec<Borrowed>,
    sites: Vec<Site>,
    faults: Vec<Label>,
    /// Where each block ends, or its first arm does, and where a loop starts.
    blocks: FxHashMap<usize, (Label, Option<Label>)>,
}

pub fn is_wide(ty: Ty) -> bool {
    ty.size() == 8
}

/// With the return address, it leaves the stack aligned for calls.
const STACK: i32 = 8 * CALLEE_SAVED.len() as i32 + 8;

fn saved() -> impl Iterator<Item = (Operand, Reg)> {
    (0..).step_by(8).map(|at| Operand::At(RSP, at)).zip(CALLEE_SAVED)
}

impl<'a> Compiler<'a> {
    pub fn new(
        function: &'a Function,
        kernel: &'a Kernel,
        level: SimdLevel,
        places: Places,
    ) -> Self {
        let (mut code, routines, sites, faults, blocks): (Assembler, _, _, _, _) =
            Default::default();
        code.with_immediate(true, SUBTRACT, Operand::Reg(RSP), STACK);
        saved().for_each(|(place, reg)| code.general(true, STORE, reg, place));
        code.general(true, LOAD, RBX, Operand::Reg(RDI));
        let mut this =
            Compiler { function, kernel, level, code, places, routines, sites, faults, blocks };
        for (binding, ty, reg) in this.places.resident.clone() {
            let word = this.places.word_of(binding);
            this.copy(ty, reg, word);
        }
        this
    }

    /// The code returns 0 here, and otherwise the number of a fault, from 1.
    pub fn finish(self) -> Option<(Framed, Vec<Site>)> {
        let Compiler { mut code, places, routines, sites, faults, .. } = self;
        code.set(RAX, 0);
        let done = code.here();
        saved().for_each(|(place, reg)| code.general(true, LOAD, reg, place));
        code.with_immediate(true, ADD, Operand::Reg(RSP), STACK);
        code.put(CLEAR_UPPER_HALVES);
        code.put(RETURN);
        for (number, label) in (1..).zip(faults) {
            code.place(label);
            code.set(RAX, number);
            code.jump(done);
        }
        let bindings = places.bindings.into_iter().map(|(binding, word)| (word, binding));
        Some((Framed::new(&code.finish(), places.words, bindings, routines)?, sites))
    }

    /// Makes `RDX` lead to the current element's bytes, where elements lie `stride` apart.
    pub fn element_of(&mut self, first: Binding, stride: i32, offset: i32) -> Operand {
        let first = self.places.bound(first);
        if let 0 | 1 | 2 | 4 | 8 = stride {
            self.code.general(true, LOAD, RDX, first);
        } else {
            self.code.scale(RDX, Operand::Reg(RBP), stride);
            self.code.combine(ADD, RDX, first);
        }
        Compiler::past_element(stride, offset)
    }

    /// After `element_of`.
    pub fn past_element(stride: i32, offset: i32) -> Operand {
        match stride {
            1 | 2 | 4 | 8 => Operand::Indexed(RDX, RBP, stride as usize, offset),
            _ => Operand::At(RDX, offset),
        }
    }

    pub fn fault(&mut self, site: Site) -> Label {
        let label = self.code.label();
        self.sites.push(site);
        self.faults.push(label);
        label
    }

    pub fn own_index(&mut self, reg: Reg) {
        self.code.general(true, LOAD, reg, self.places.bound(Binding::First));
        self.code.combine(ADD, reg, Operand::Reg(RBP));
    }

    /// Where an instruction leaves for, if it always does.
    fn destination(&mut self, inst: Inst) -> Option<Label> {
        match inst {
            Inst::Exit(block) => self.blocks.get(&block.index()).map(|it| it.0),
            Inst::Fault(site) => Some(self.fault(site)),
            _ => None,
        }
    }

    /// Gives how many instructions it took.
    pub fn instruction(&mut self, at: usize, block: Option<usize>) -> Option<usize> {
        let (this, (ty, inst)) = (Value(at as u32), self.function.body[at]);
        match inst {
            Inst::If(flag) => {
                let holds = self.condition(flag)?;
                if let [_, (_, only), (_, Inst::End), ..] = self.function.body[at..]
                    && let Some(label) = self.destination(only)
                {
                    self.code.jump_if(holds, label);
                    return Some(3);
                }
                let end = self.code.label();
                self.code.jump_if(holds.opposite(), end);
                self.blocks.insert(at, (end, None));
            }
            Inst::Loop | Inst::Scope => {
                let start = (inst == Inst::Loop).then(|| self.code.here());
                self.blocks.insert(at, (self.code.label(), start));
            }
            Inst::Else => {
                let end = self.code.label();
                self.code.jump(end);
                self.code.place(self.blocks.insert(block?, (end, None))?.0);
            }
            Inst::End => {
                let (end, start) = self.blocks.remove(&block?)?;
                start.into_iter().for_each(|start| self.code.jump(start));
                self.code.place(end);
            }
            Inst::Exit(_) | Inst::Fault(_) => {
                let label = self.destination(inst)?;
                self.code.jump(label);
            }
            Inst::Const(_) | Inst::Param(_) | Inst::Variable { .. } => {}
            Inst::Input(0) => {
                let reg = self.target(this);
                self.own_index(reg);
                self.keep(this, reg);
            }
            Inst::Input(number) => {
                let lane =
                    self.element_of(Binding::Input(number as usize - 1), lane_size(ty) as i32, 0);
                self.read(ty.widened(), lane, this);
            }
            Inst::Piece(Piece::First) => self.read(ty, word(FIRST_INDEX), this),
            Inst::Apply(..) if self.places.is_deferred[at] => {}
            Inst::Apply(op, operands) => self.apply(this, op, operands)?,
            _ => self.access(this, inst)?,
        }
        Some(1)
    }

    /// A constant that an instruction can hold.
    pub fn immediate(&self, value: Value) -> Option<i32> {
        let ty = self.function.ty(value);
        let lane = lane_of(ty, self.function.constant(value)?);
        if is_wide(ty) { i32::try_from(lane as i64).ok() } else { Some(lane as i32) }
    }

    /// It leaves the flags alone.
    pub fn copy(&mut self, ty: Ty, reg: Reg, from: Operand) {
        match from {
            _ if from == Operand::Reg(reg) => {}
            Operand::Reg(_) if ty.is_float() => {
                self.code.vex(Vex::new(0, 1, 0x28), false, [reg, 0], from)
            }
            _ if ty.is_float() => self.code.vex(scalar(ty, 0x10), false, [reg, 0], from),
            _ => self.code.general(is_wide(ty), LOAD, reg, from),
        }
    }

    pub fn put(&mut self, ty: Ty, place: Operand, reg: Reg) {
        match place {
            Operand::Reg(to) => self.copy(ty, to, Operand::Reg(reg)),
            _ if ty.is_float() => self.code.vex(scalar(ty, 0x11), false, [reg, 0], place),
            _ => self.code.general(is_wide(ty), STORE, reg, place),
        }
    }

    pub fn load(&mut self, reg: Reg, value: Value) -> Option<()> {
        let ty = self.function.ty(value);
        match self.function.constant(value).filter(|_| !ty.is_float()) {
            Some(bits) => self.code.set(reg, lane_of(ty, bits)),
            None => self.copy(ty, reg, self.places.of_value(value)?),
        }
        Some(())
    }

    /// The value's own register, or else `spare` with a copy.
    pub fn in_register(&mut self, value: Value, spare: Reg) -> Option<Reg> {
        match self.places.of_value(value)? {
            Operand::Reg(reg) => Some(reg),
            _ => self.load(spare, value).map(|()| spare),
        }
    }

    /// The register to compute a value in, before `keep`. It may be that of an operand.
    pub fn target(&self, this: Value) -> Reg {
        match self.places.of_value(this) {
            Some(Operand::Reg(reg)) => reg,
            _ => spare_for(self.function.ty(this)),
        }
    }

    pub fn keep(&mut self, this: Value, reg: Reg) {
        if let Some(place) = self.places.of_value(this) {
            self.put(self.function.ty(this), place, reg);
        }
    }
}

pub fn spare_for(ty: Ty) -> Reg {
    if ty.is_float() { SPARE[0] } else { RAX }
}

/// An instruction on one float.
pub fn scalar(ty: Ty, opcode: u8) -> Vex {
    Vex::new(2 + u8::from(is_wide(ty)), 1, opcode)
}
