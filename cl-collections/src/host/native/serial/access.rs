//! Scalar code for variables and buffers. An access that is out of range is left out.

use super::arithmetic::{FROM_BITS, TO_BITS, less};
use super::control::{Compiler, SPARE, is_wide, scalar, spare_for};
use crate::host::native::assembler::opcodes::{
    self, ADDRESS_OF, AND, COMPARE, LOAD, OR, STORE, SUBTRACT_BORROW, XOR,
};
use crate::host::native::assembler::{Condition, Label, Operand, RAX, RBX, RCX, RDX, Reg};
use crate::host::native::frame::Binding;
use crate::ir::{AtomicOp, Inst, Op, Ty, Value};

const LOCK: &[u8] = &[0xf0];
const SIXTEEN_BITS: &[u8] = &[0x66];

impl Compiler<'_> {
    pub fn access(&mut self, this: Value, inst: Inst) -> Option<()> {
        let (ty, past) = (self.function.ty(this), self.code.label());
        match inst {
            Inst::Get { variable, offset } => {
                let cell = self.cell(variable, offset, past)?;
                if self.places.of_value(this) != Some(cell) {
                    self.read(ty.widened(), cell, this);
                }
            }
            Inst::Set { variable, offset, value } => {
                let cell = self.cell(variable, offset, past)?;
                self.write(self.function.ty(value).widened(), cell, value)?;
            }
            Inst::Stream { buffer, place } => {
                let width = self.kernel.buffers[buffer as usize].column.width;
                self.own_index(RCX);
                if width != 1 {
                    self.code.scale(RCX, Operand::Reg(RCX), i32::try_from(width).ok()?);
                    self.code.with_immediate(true, opcodes::ADD, Operand::Reg(RCX), place as i32);
                }
                let place = self.element(buffer, (ty, false), RCX, past);
                self.read(ty, place, this);
            }
            Inst::Load { buffer, offset } => {
                let offset = self.in_register(offset, RCX)?;
                let place = self.element(buffer, (ty, false), offset, past);
                self.read(ty, place, this);
            }
            Inst::Store { buffer, offset, value } | Inst::Atomic { buffer, offset, value, .. } => {
                let (ty, offset) = (self.function.ty(value), self.in_register(offset, RCX)?);
                let place = self.element(buffer, (ty, true), offset, past);
                match inst {
                    Inst::Atomic { op, .. } => self.update(this, op, place, value)?,
                    _ => self.write(ty, place, value)?,
                }
            }
            _ => return None,
        }
        self.code.place(past);
        Some(())
    }

    fn cell(&mut self, variable: Value, offset: Value, past: Label) -> Option<Operand> {
        let first = self.places.of_value(variable)?;
        let (Inst::Variable { len }, Operand::At(_, start)) = (self.function.inst(variable), first)
        else {
            return Some(first);
        };
        if let Some(offset) = self.function.constant(offset).filter(|&offset| offset < len.into()) {
            return Some(Operand::At(RBX, start + 8 * offset as i32));
        }
        let offset = self.in_register(offset, RCX)?;
        self.code.with_immediate(true, COMPARE, Operand::Reg(offset), len as i32);
        self.code.jump_if(Condition::NOT_BELOW, past);
        Some(Operand::Indexed(RBX, offset, 8, start))
    }

    fn element(
        &mut self,
        buffer: u32,
        (ty, writes): (Ty, bool),
        offset: Reg,
        past: Label,
    ) -> Operand {
        let len = self.places.bound(Binding::Len { buffer, ty, writes });
        self.code.combine(COMPARE, offset, len);
        self.code.jump_if(Condition::NOT_BELOW, past);
        self.code.general(true, LOAD, RDX, self.places.bound(Binding::Start(buffer)));
        Operand::Indexed(RDX, offset, ty.size(), 0)
    }

    /// Into a lane, from a scalar as a column holds it.
    fn extend(&mut self, ty: Ty, reg: Reg, from: Operand) {
        if ty.size() >= 4 {
            return self.copy(ty, reg, from);
        }
        let opcode = 0xb6 + u8::from(ty.size() == 2) + 8 * u8::from(ty.is_signed_int());
        self.code.general(false, &[0x0f, opcode], reg, from);
        if ty == Ty::Bool {
            self.negate(false, reg);
            self.code.general(false, &[SUBTRACT_BORROW << 3 | 3], reg, Operand::Reg(reg));
        }
    }

    pub fn read(&mut self, ty: Ty, from: Operand, this: Value) {
        let reg = self.target(this);
        self.extend(ty, reg, from);
        self.keep(this, reg);
    }

    pub fn write(&mut self, ty: Ty, place: Operand, value: Value) -> Option<()> {
        if let Operand::Reg(reg) = place {
            return self.load(reg, value);
        } else if ty.size() >= 4 {
            let reg = self.in_register(value, spare_for(ty))?;
            self.put(ty, place, reg);
            return Some(());
        }
        self.load(RAX, value)?;
        if ty == Ty::Bool {
            self.code.with_immediate(false, AND, Operand::Reg(RAX), 1);
        }
        self.sized(ty, &[], STORE[0], RAX, place);
        Some(())
    }

    /// An instruction whose form for bytes has the opcode before its own.
    fn sized(&mut self, ty: Ty, escape: &[u8], opcode: u8, reg: Reg, place: Operand) {
        self.code.put(if ty.size() == 2 { SIXTEEN_BITS } else { &[] });
        let opcode = [escape, &[opcode - u8::from(ty.size() == 1)]].concat();
        self.code.general(is_wide(ty), &opcode, reg, place);
    }

    /// `RCX` replaces what is there, if that is `RAX`, which is left with it either way.
    fn exchange(&mut self, ty: Ty, place: Operand) {
        self.code.put(LOCK);
        self.sized(ty, &[0x0f], 0xb1, RCX, place);
    }

    fn update(&mut self, this: Value, op: AtomicOp, place: Operand, value: Value) -> Option<()> {
        let (ty, operand) = (self.function.ty(value), self.places.of_value(value)?);
        let (bits, wide, cell) = (ty.unsigned(), is_wide(ty), Operand::At(RDX, 0));
        self.code.general(true, ADDRESS_OF, RDX, place);
        match op {
            AtomicOp::Peek => self.extend(bits, RAX, cell),
            AtomicOp::CompareExchange(expected) if !ty.is_float() => {
                self.load(RAX, expected)?;
                self.load(RCX, value)?;
                self.exchange(ty, cell);
                self.extend(bits, RAX, Operand::Reg(RAX));
            }
            _ if ty.size() < 4 => return None,
            AtomicOp::Add if !ty.is_float() => {
                self.load(RAX, value)?;
                self.code.put(LOCK);
                self.code.general(wide, &[0x0f, 0xc1], RAX, cell);
            }
            _ => {
                self.copy(bits, RAX, cell);
                let again = self.code.here();
                self.copy(bits, RCX, Operand::Reg(RAX));
                match op {
                    AtomicOp::Add => {
                        let (sum, add) = (SPARE[0], scalar(ty, opcodes::of_floats(Op::Add)?));
                        self.code.vex(FROM_BITS.wide(wide), false, [sum, 0], Operand::Reg(RAX));
                        self.code.vex(add, false, [sum, sum], operand);
                        self.code.vex(TO_BITS.wide(wide), false, [sum, 0], Operand::Reg(RCX));
                    }
                    _ if ty.is_float() => return None,
                    AtomicOp::And => self.code.general(wide, &[AND << 3 | 3], RCX, operand),
                    AtomicOp::Or => self.code.general(wide, &[OR << 3 | 3], RCX, operand),
                    AtomicOp::Xor => self.code.general(wide, &[XOR << 3 | 3], RCX, operand),
                    _ => {
                        self.code.general(wide, &[COMPARE << 3 | 3], RCX, operand);
                        let takes =
                            if op == AtomicOp::Max { less(ty) } else { less(ty).opposite() };
                        self.move_if(takes, wide, RCX, operand);
                    }
                }
                self.exchange(bits, cell);
                self.code.jump_if(Condition::NOT_EQUAL, again);
            }
        }
        self.keep_bits(this, RAX);
        Some(())
    }
}
