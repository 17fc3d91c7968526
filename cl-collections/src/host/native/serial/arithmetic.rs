//! Scalar code for the operations. Each reads its operands before it writes its result.

use super::control::{Compiler, SPARE, is_wide, scalar};
use super::places::word;
use crate::host::lanes::CHUNK;
use crate::host::native::assembler::opcodes::{
    self, ADD, AND, COMPARE, FLOAT_COMPARE, LOAD, MULTIPLY, OR, SUBTRACT, XOR,
};
use crate::host::native::assembler::{Condition, Operand, RAX, RBX, RCX, RDI, RDX, RSI, Reg, Vex};
use crate::host::native::frame::{Binding, Borrowed, SAVED};
use crate::host::simd::{self, Operation};
use crate::ir::{Inst, Op, Piece, Ty, Value};

pub const FROM_BITS: Vex = Vex::new(1, 1, 0x6e);
pub const TO_BITS: Vex = Vex::new(1, 1, 0x7e);
const CLEAR: Vex = Vex::new(0, 1, 0x57);
/// `not`, `neg`, `mul`, `imul` and `div` share it.
const OF_ONE_OPERAND: &[u8] = &[0xf7];
const TEST: &[u8] = &[0x85];

pub fn less(ty: Ty) -> Condition {
    if ty.is_signed_int() { Condition::LESS } else { Condition::BELOW }
}

impl Compiler<'_> {
    pub fn negate(&mut self, is_wide: bool, reg: Reg) {
        self.code.general(is_wide, OF_ONE_OPERAND, 3, Operand::Reg(reg));
    }

    pub fn move_if(&mut self, condition: Condition, is_wide: bool, reg: Reg, from: Operand) {
        self.code.general(is_wide, &[0x0f, 0x40 | condition.0], reg, from);
    }

    /// As `keep`, from a general register whatever the type.
    pub fn keep_bits(&mut self, this: Value, mut reg: Reg) {
        let ty = self.function.ty(this);
        if ty.is_float() {
            let bits = Operand::Reg(std::mem::replace(&mut reg, self.target(this)));
            self.code.vex(FROM_BITS.wide(is_wide(ty)), false, [reg, 0], bits);
        }
        self.keep(this, reg);
    }

    fn load_bits(&mut self, reg: Reg, value: Value) -> Option<()> {
        let ty = self.function.ty(value);
        match self.places.of_value(value)? {
            Operand::Reg(from) if ty.is_float() => {
                self.code.vex(TO_BITS.wide(is_wide(ty)), false, [from, 0], Operand::Reg(reg))
            }
            from => self.copy(ty.unsigned(), reg, from),
        }
        Some(())
    }

    /// `add` or one of its kin.
    fn combine(&mut self, number: u8, reg: Reg, value: Value) -> Option<()> {
        let wide = is_wide(self.function.ty(value));
        match self.immediate(value) {
            Some(immediate) => self.code.with_immediate(wide, number, Operand::Reg(reg), immediate),
            None => self.code.general(wide, &[number << 3 | 3], reg, self.places.of_value(value)?),
        }
        Some(())
    }

    /// Sets the flags, and gives what then holds if the value is true.
    pub fn condition(&mut self, flag: Value) -> Option<Condition> {
        match self.function.inst(flag) {
            Inst::Apply(op, [a, b, _]) if self.places.is_deferred[flag.index()] => match op {
                Op::Not => self.condition(a).map(Condition::opposite),
                _ => self.compare(op, a, b),
            },
            // The strip's code has just tested its mask.
            Inst::Piece(Piece::Any(_)) => Some(Condition::NOT_EQUAL),
            _ => {
                let reg = self.in_register(flag, RAX)?;
                self.code.general(false, TEST, reg, Operand::Reg(reg));
                Some(Condition::NOT_EQUAL)
            }
        }
    }

    fn compare(&mut self, op: Op, a: Value, b: Value) -> Option<Condition> {
        let ty = self.function.ty(a).widened();
        if !ty.is_float() {
            let reg = self.in_register(a, RAX)?;
            self.combine(COMPARE, reg, b)?;
            return Some(match op {
                Op::Eq => Condition::EQUAL,
                Op::Ne => Condition::NOT_EQUAL,
                Op::Lt => less(ty),
                _ if ty.is_signed_int() => Condition::NOT_GREATER,
                _ => Condition::NOT_ABOVE,
            });
        }
        let (right, left) = (self.in_register(b, SPARE[0])?, self.places.of_value(a)?);
        if let Op::Lt | Op::Le = op {
            // From the right, since NaN counts as below.
            self.code.vex(Vex::new(is_wide(ty).into(), 1, 0x2e), false, [right, 0], left);
            return Some(if op == Op::Lt { Condition::ABOVE } else { Condition::NOT_BELOW });
        }
        self.code.vex(scalar(ty, FLOAT_COMPARE), false, [SPARE[0], right], left);
        self.code.put(&[opcodes::predicate(op)?]);
        self.code.vex(TO_BITS, false, [SPARE[0], 0], Operand::Reg(RAX));
        self.code.general(false, TEST, RAX, Operand::Reg(RAX));
        Some(Condition::NOT_EQUAL)
    }

    pub fn apply(&mut self, this: Value, op: Op, operands @ [a, b, c]: [Value; 3]) -> Option<()> {
        let (from, to) = (self.function.ty(a).widened(), self.function.ty(this).widened());
        match op {
            Op::Bitcast if from.is_float() == to.is_float() => {}
            Op::Bitcast => {
                self.load_bits(RAX, a)?;
                self.keep_bits(this, RAX);
            }
            Op::Eq | Op::Ne | Op::Lt | Op::Le => {
                let holds = self.compare(op, a, b)?;
                self.code.set(RAX, 0);
                self.code.general(false, &[0x0f, 0x90 | holds.0], 0, Operand::Reg(RAX));
                self.negate(false, RAX);
                self.keep(this, RAX);
            }
            Op::Select => {
                let holds = self.condition(a)?;
                self.load_bits(RAX, c)?;
                let chosen = match to.is_float() {
                    true => self.load_bits(RCX, b).map(|()| Operand::Reg(RCX)),
                    false => self.places.of_value(b),
                };
                self.move_if(holds, is_wide(to), RAX, chosen?);
                self.keep_bits(this, RAX);
            }
            Op::Cast => self.cast(this, (from, to), a)?,
            Op::FromHalf | Op::ToHalf => self.borrow(this, op, operands)?,
            _ if from.is_float() => self.float(this, op, operands)?,
            _ => self.integer(this, op, operands)?,
        }
        Some(())
    }

    fn integer(&mut self, this: Value, op: Op, operands @ [a, b, _]: [Value; 3]) -> Option<()> {
        let (ty, right) = (self.function.ty(a).widened(), self.places.of_value(b)?);
        let right = match op {
            Op::Mul | Op::MulHigh if self.function.constant(b).is_some() => {
                Operand::Reg(self.in_register(b, RCX)?)
            }
            _ => right,
        };
        let (wide, own) = (is_wide(ty), self.target(this));
        let is_staged =
            matches!(op, Op::MulHigh | Op::Div) || (right == Operand::Reg(own) && a != b);
        let mut reg = if is_staged { RAX } else { own };
        let (kind, whole) = (
            usize::from(op == Op::Shr) + usize::from(op == Op::Shr && ty.is_signed_int()),
            Operand::Reg(reg),
        );
        self.load(reg, a)?;
        match (op, self.function.constant(b)) {
            (Op::Add, _) => self.combine(ADD, reg, b)?,
            (Op::Sub, _) => self.combine(SUBTRACT, reg, b)?,
            (Op::And, _) => self.combine(AND, reg, b)?,
            (Op::Or, _) => self.combine(OR, reg, b)?,
            (Op::Xor, _) => self.combine(XOR, reg, b)?,
            (Op::Not, _) => self.code.general(wide, OF_ONE_OPERAND, 2, whole),
            (Op::Mul, _) => self.code.general(wide, MULTIPLY, reg, right),
            (Op::Shl | Op::Shr, Some(count)) => {
                self.code.general(wide, &[0xc1], [4, 5, 7][kind], whole);
                self.code.put(&[count as u8 & (ty.bits() - 1) as u8]);
            }
            (Op::Shl | Op::Shr, None) => {
                let count = self.in_register(b, RCX)?;
                self.code.vex(
                    Vex::new([1, 3, 2][kind], 2, 0xf7).wide(wide),
                    false,
                    [reg, count],
                    whole,
                );
            }
            (Op::Min | Op::Max, _) => {
                self.combine(COMPARE, reg, b)?;
                self.move_if(
                    if op == Op::Max { less(ty) } else { less(ty).opposite() },
                    wide,
                    reg,
                    right,
                );
            }
            (Op::CountOnes | Op::LeadingZeros, _) => {
                self.code.put(&[0xf3]);
                self.code.general(
                    wide,
                    &[0x0f, if op == Op::CountOnes { 0xb8 } else { 0xbd }],
                    reg,
                    whole,
                );
            }
            (Op::MulHigh, _) => {
                self.code.general(wide, OF_ONE_OPERAND, 4 + u8::from(ty.is_signed_int()), right);
                reg = RDX;
            }
            (Op::Div, _) => {
                // A zero would be a signal, even where the quotient is not used.
                let past = self.code.label();
                self.code.with_immediate(wide, COMPARE, right, 0);
                self.code.jump_if(Condition::EQUAL, past);
                self.code.set(RDX, 0);
                self.code.general(wide, OF_ONE_OPERAND, 6, right);
                self.code.place(past);
            }
            _ => return self.borrow(this, op, operands),
        }
        self.keep(this, reg);
        Some(())
    }

    fn float(&mut self, this: Value, op: Op, operands @ [a, b, c]: [Value; 3]) -> Option<()> {
        let (ty, out, right) = (self.function.ty(a), self.target(this), self.places.of_value(b)?);
        let (wide, left) = (is_wide(ty), self.in_register(a, SPARE[1])?);
        match (op, opcodes::of_floats(op), opcodes::rounding(op)) {
            (Op::Min | Op::Max, Some(opcode), _) => {
                let (is_nan, past) = (self.code.label(), self.code.label());
                let right = self.in_register(b, SPARE[0])?;
                self.code.vex(Vex::new(wide.into(), 1, 0x2e), false, [left, 0], Operand::Reg(left));
                self.code.jump_if(Condition::UNORDERED, is_nan);
                self.code.vex(scalar(ty, opcode), false, [out, right], Operand::Reg(left));
                self.code.jump(past);
                self.code.place(is_nan);
                self.copy(ty, out, Operand::Reg(right));
                self.code.place(past);
            }
            (_, Some(opcode), _) => self.code.vex(scalar(ty, opcode), false, [out, left], right),
            (_, _, Some(mode)) => {
                self.code.vex(
                    Vex::new(1, 3, 0x0a + u8::from(wide)),
                    false,
                    [out, left],
                    Operand::Reg(left),
                );
                self.code.put(&[mode]);
            }
            (Op::Neg | Op::Abs, ..) => {
                let sign = 1 << (ty.bits() - 1);
                let (opcode, mask) = if op == Op::Neg { (0x57, sign) } else { (0x54, !sign) };
                let mask = self.places.bound(Binding::Bits(mask));
                self.copy(ty, SPARE[0], mask);
                self.code.vex(Vex::new(0, 1, opcode), false, [out, left], Operand::Reg(SPARE[0]));
            }
            (Op::MulAdd, ..) => {
                self.load(SPARE[0], c)?;
                self.code.vex(Vex::new(1, 2, 0xb9).wide(wide), false, [SPARE[0], left], right);
                self.copy(ty, out, Operand::Reg(SPARE[0]));
            }
            _ => return self.borrow(this, op, operands),
        }
        self.keep(this, out);
        Some(())
    }

    /// Between floats and integers the instructions take only an `i64`, and the routine does the rest.
    fn cast(&mut self, this: Value, (from, to): (Ty, Ty), a: Value) -> Option<()> {
        let (source, out) = (self.places.of_value(a)?, self.target(this));
        let (other, past) = (self.code.label(), self.code.label());
        let stays_wide = is_wide(from) && (is_wide(to) || to.is_float());
        let widen = |this: &mut Self, reg| match from {
            Ty::I32 => this.code.general(true, &[0x63], reg, source),
            _ => this.code.general(stays_wide, LOAD, reg, source),
        };
        match (from.is_float(), to.is_float()) {
            (false, false) => widen(self, out),
            (true, true) => {
                let source = self.in_register(a, SPARE[1])?;
                self.code.vex(scalar(from, 0x5a), false, [out, source], Operand::Reg(source));
            }
            (false, true) => {
                widen(self, RAX);
                if from == Ty::U64 {
                    self.code.general(true, TEST, RAX, Operand::Reg(RAX));
                    self.code.jump_if(Condition::NEGATIVE, other);
                }
                self.code.vex(CLEAR, false, [SPARE[1]; 2], Operand::Reg(SPARE[1]));
                self.code.vex(
                    scalar(to, 0x2a).wide(true),
                    false,
                    [out, SPARE[1]],
                    Operand::Reg(RAX),
                );
            }
            (true, false) => {
                self.code.vex(scalar(from, 0x2c).wide(to != Ty::I32), false, [RAX, 0], source);
                if to.is_signed_int() {
                    // What does not fit gives the smallest value.
                    self.code.with_immediate(is_wide(to), COMPARE, Operand::Reg(RAX), 1);
                    self.code.jump_if(Condition::OVERFLOW, other);
                } else {
                    let largest = self.places.bound(Binding::Bits(to.mask().min(i64::MAX as u64)));
                    self.code.general(true, &[COMPARE << 3 | 3], RAX, largest);
                    self.code.jump_if(Condition::ABOVE, other);
                }
                self.copy(to, out, Operand::Reg(RAX));
            }
        }
        self.keep(this, out);
        if (from.is_float() && !to.is_float()) || (from == Ty::U64 && to.is_float()) {
            self.code.jump(past);
            self.code.place(other);
            self.borrow(this, Op::Cast, [a; 3])?;
            self.code.place(past);
        }
        Some(())
    }

    /// Calls the interpreter's routine.
    fn borrow(&mut self, this: Value, op: Op, operands: [Value; 3]) -> Option<()> {
        let [operand, result] = [operands[0], this].map(|it| self.function.ty(it).widened());
        let routine = simd::routine(
            self.level,
            Operation { op, operand, result, has_one_count: false, pair: None },
        );
        let routine_at = self.places.bound(Binding::Routine(self.routines.len()));
        self.routines.push(Borrowed { routine, is_wide: is_wide(operand) });
        for (chunk, value) in (1..).zip(operands) {
            self.write(operand, word(chunk * CHUNK), value)?;
        }
        let saved = |(number, (reg, is_vector))| {
            (if is_vector { Ty::F64 } else { Ty::U64 }, reg, word(number))
        };
        let live = Vec::from_iter((SAVED..).zip(self.places.live_across(this.index())).map(saved));
        live.iter().for_each(|&(ty, reg, place)| self.put(ty, place, reg));
        self.code.general(true, LOAD, RDI, routine_at);
        self.code.general(true, LOAD, RSI, Operand::Reg(RBX));
        self.code.set(RAX, Borrowed::address());
        self.code.general(false, &[0xff], 2, Operand::Reg(RAX));
        live.iter().for_each(|&(ty, reg, place)| self.copy(ty, reg, place));
        self.read(result, word(0), this);
        Some(())
    }
}
