//! Each operation on vectors, as AVX2's instructions on unlimited registers.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::assembler::opcodes::{self, FLOAT_COMPARE, UNORDERED};
use super::assembler::{Assembler, Operand, Reg, Vex};
use crate::ir::{Op, Ty};

pub const VECTOR_BYTES: usize = 32;
/// The 32-bit lanes of a vector.
pub const GROUP: usize = 8;
pub const LOAD_VECTOR: Vex = Vex::new(0, 1, 0x10);
pub const STORE_VECTOR: Vex = Vex::new(0, 1, 0x11);
pub const UPPER_HALF: Vex = Vex::new(1, 3, 0x19);
pub const WITH_UPPER_HALF: Vex = Vex::new(1, 3, 0x18);

/// The result of a step, by its position.
pub type Vector = usize;
/// Eight lanes: the lower and the upper four of 64 bits, or else one vector twice.
pub type Group = [Vector; 2];

/// The steps that one kind of code has to itself, such as its loads and stores.
pub trait Own: Copy + Eq + Hash {
    fn input(&self) -> Option<&Vector>;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<T> {
    Constant([u64; 4]),
    Own(T),
    Unary(Vex, Vector, Option<u8>),
    Binary(Vex, [Vector; 2], Option<u8>),
    /// The rest of the opcode, and the count.
    Shift(Vex, u8, Vector, u8),
    UpperHalf(Vector),
    /// The mask, and the values where it is set and where it is not.
    Blend([Vector; 3]),
    MulAdd(Vex, [Vector; 3]),
}

impl<T: Own> Step<T> {
    pub fn inputs(&self) -> &[Vector] {
        match self {
            Step::Constant(_) => &[],
            Step::Own(own) => own.input().map_or(&[], std::slice::from_ref),
            Step::Unary(_, one, _) | Step::Shift(_, _, one, _) | Step::UpperHalf(one) => {
                std::slice::from_ref(one)
            }
            Step::Binary(_, two, _) => two,
            Step::Blend(three) | Step::MulAdd(_, three) => three,
        }
    }

    /// `second` is where the second input is, which may be memory. A `MulAdd`'s `out` is no factor.
    pub fn assemble(self, code: &mut Assembler, out: Reg, [a, _, c]: [Reg; 3], second: Operand) {
        const BLEND: Vex = Vex::new(1, 3, 0x4c);
        let (vex, regs, operand, immediate) = match self {
            Step::Unary(vex, _, immediate) => (vex, [out, 0], Operand::Reg(a), immediate),
            Step::Binary(vex, _, immediate) => (vex, [out, a], second, immediate),
            Step::Shift(vex, rest, _, count) => (vex, [rest, out], Operand::Reg(a), Some(count)),
            Step::UpperHalf(_) => (UPPER_HALF, [a, 0], Operand::Reg(out), Some(1)),
            Step::Blend(_) => (BLEND, [out, c], second, Some(a << 4)),
            Step::MulAdd(vex, _) => {
                code.vex(LOAD_VECTOR, true, [out, 0], Operand::Reg(c));
                (vex, [out, a], second, None)
            }
            Step::Constant(bits) => (LOAD_VECTOR, [out, 0], code.constant(bits), None),
            Step::Own(_) => return,
        };
        code.vex(vex, true, regs, operand);
        code.put(immediate.as_slice());
    }
}

pub struct Steps<T> {
    pub all: Vec<Step<T>>,
    pub known: FxHashMap<Step<T>, Vector>,
}

impl<T> Default for Steps<T> {
    fn default() -> Self {
        Steps { all: Vec::new(), known: FxHashMap::default() }
    }
}

pub const fn integer(map: u8, opcode: u8) -> Vex {
    Vex::new(1, map, opcode)
}

pub const AND: Vex = integer(1, 0xdb);
const AND_NOT: Vex = integer(1, 0xdf);
pub const OR: Vex = integer(1, 0xeb);
const XOR: Vex = integer(1, 0xef);
pub const SHUFFLE_BYTES: Vex = integer(2, 0);
/// Of each eight, if the second operand is zero.
pub const SUM_OF_BYTES: Vex = integer(1, 0xf6);
const WIDENING_PRODUCT: Vex = integer(1, 0xf4);
const INTEGER_TO_SINGLE: Vex = Vex::new(0, 1, 0x5b);
const SINGLE_TO_INTEGER: Vex = Vex::new(2, 1, 0x5b);
const SINGLE_TO_DOUBLE: Vex = Vex::new(0, 1, 0x5a);
const DOUBLE_TO_SINGLE: Vex = Vex::new(1, 1, 0x5a);

/// Widens each lane of `from` bytes to `to`.
pub fn extension(is_signed: bool, from: usize, to: usize) -> Vex {
    let sizes = [(1, 2), (1, 4), (1, 8), (2, 4), (2, 8), (4, 8)];
    let number = sizes.iter().position(|&it| it == (from, to)).unwrap_or(0) as u8;
    integer(2, if is_signed { 0x20 } else { 0x30 } + number)
}

impl<T: Own> Steps<T> {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn push(&mut self, step: Step<T>) -> Vector {
        self.all.push(step);
        self.all.len() - 1
    }

    pub fn pure(&mut self, step: Step<T>) -> Vector {
        let vector = self.known.get(&step).copied().unwrap_or_else(|| self.push(step));
        *self.known.entry(step).or_insert(vector)
    }

    /// In each lane of `size` bytes.
    pub fn constant(&mut self, size: usize, bits: u64) -> Vector {
        let mask = u64::MAX >> (64 - 8 * size);
        self.pure(Step::Constant([u64::MAX / mask * (bits & mask); 4]))
    }

    pub fn bytes(&mut self, bytes: [u8; VECTOR_BYTES]) -> Vector {
        self.pure(Step::Constant(bytemuck::cast(bytes)))
    }

    pub fn binary(&mut self, code: Vex, a: Vector, b: Vector) -> Vector {
        self.pure(Step::Binary(code, [a, b], None))
    }

    pub fn unary(&mut self, code: Vex, a: Vector) -> Vector {
        self.pure(Step::Unary(code, a, None))
    }

    pub fn masked(&mut self, code: Vex, ty: Ty, a: Vector, bits: u64) -> Vector {
        let constant = self.constant(ty.size(), bits);
        self.binary(code, a, constant)
    }

    pub fn extended(&mut self, code: Vex, a: Vector) -> Group {
        let upper = self.pure(Step::UpperHalf(a));
        [a, upper].map(|half| self.unary(code, half))
    }

    /// The lower 32 bits of each lane.
    pub fn packed(&mut self, halves: Group) -> Vector {
        let evens = self.pure(Step::Binary(Vex::new(0, 1, 0xc6), halves, Some(0x88)));
        self.in_order(evens)
    }

    /// Puts the lanes of an instruction that packs two vectors in their order.
    pub fn in_order(&mut self, packed: Vector) -> Vector {
        self.pure(Step::Unary(integer(3, 0).wide(true), packed, Some(0xd8)))
    }

    /// `count` is the second operand, if that is a constant. There is no result where the
    /// interpreter's loop is as good.
    pub fn each(
        &mut self,
        op: Op,
        ty: Ty,
        operands: [Vector; 3],
        count: Option<u64>,
    ) -> Option<Vector> {
        match op {
            Op::Bitcast => Some(operands[0]),
            _ if ty.is_float() => self.float(op, ty, operands),
            _ => self.integer(op, ty, [operands[0], operands[1]], count),
        }
    }

    fn float(&mut self, op: Op, ty: Ty, [a, b, c]: [Vector; 3]) -> Option<Vector> {
        let (is_wide, sign) = (ty == Ty::F64, 1 << (ty.bits() - 1));
        let code = |opcode| Vex::new(is_wide.into(), 1, opcode);
        Some(match (op, opcodes::of_floats(op), opcodes::predicate(op)) {
            (Op::Sqrt, Some(opcode), _) => self.unary(code(opcode), a),
            // The instruction gives its second operand where either is NaN.
            (Op::Min | Op::Max, Some(opcode), _) => {
                let is_nan = self.pure(Step::Binary(code(FLOAT_COMPARE), [a, a], Some(UNORDERED)));
                let extreme = self.binary(code(opcode), b, a);
                self.pure(Step::Blend([is_nan, b, extreme]))
            }
            (_, Some(opcode), _) => self.binary(code(opcode), a, b),
            (_, _, test @ Some(_)) => self.pure(Step::Binary(code(FLOAT_COMPARE), [a, b], test)),
            (Op::Neg, ..) => self.masked(XOR, ty, a, sign),
            (Op::Abs, ..) => self.masked(AND, ty, a, !sign),
            (Op::CopySign, ..) => {
                let (size, sign) = (self.masked(AND, ty, a, !sign), self.masked(AND, ty, b, sign));
                self.binary(OR, size, sign)
            }
            (Op::MulAdd, ..) => self.pure(Step::MulAdd(integer(2, 0xb8).wide(is_wide), [a, b, c])),
            (Op::Round, ..) => {
                let half = if is_wide { 0.5f64.to_bits() } else { 0.5f32.to_bits().into() };
                let under_half = self.constant(ty.size(), half - 1);
                let away = self.float(Op::CopySign, ty, [under_half, a, a])?;
                let sum = self.float(Op::Add, ty, [a, away, a])?;
                self.float(Op::Trunc, ty, [sum; 3])?
            }
            _ => {
                let mode = opcodes::rounding(op)?;
                self.pure(Step::Unary(integer(3, 8 + u8::from(is_wide)), a, Some(mode)))
            }
        })
    }

    pub fn shifted(&mut self, op: Op, ty: Ty, a: Vector, count: u64) -> Vector {
        let count = count as u8 & (ty.bits() - 1) as u8;
        let rest = match (op, ty) {
            (Op::Shl, _) => 6,
            (_, Ty::I16 | Ty::I32) => 4,
            _ => 2,
        };
        let code = integer(1, 0x70 + ty.size().max(2).ilog2() as u8);
        let shifted = self.pure(Step::Shift(code, rest, a, count));
        match (ty.size(), op) {
            // Bytes are shifted in pairs.
            (1, Op::Shl) => self.masked(AND, ty, shifted, 0xff << count),
            (1, _) => self.masked(AND, ty, shifted, 0xff >> count),
            _ => shifted,
        }
    }

    fn integer(
        &mut self,
        op: Op,
        ty: Ty,
        [a, b]: [Vector; 2],
        count: Option<u64>,
    ) -> Option<Vector> {
        let is_wide = ty.size() == 8;
        let sized = |codes: [(u8, u8); 4]| {
            let (map, opcode) = codes[ty.size().ilog2() as usize];
            integer(map, opcode)
        };
        let sum = sized([(1, 0xfc), (1, 0xfd), (1, 0xfe), (1, 0xd4)]);
        let greater = sized([(1, 0x64), (1, 0x65), (1, 0x66), (2, 0x37)]);
        Some(match (op, count) {
            (Op::Add, _) => self.binary(sum, a, b),
            (Op::Sub, _) => self.binary(sized([(1, 0xf8), (1, 0xf9), (1, 0xfa), (1, 0xfb)]), a, b),
            (Op::And, _) => self.binary(AND, a, b),
            (Op::Or, _) => self.binary(OR, a, b),
            (Op::Xor, _) => self.binary(XOR, a, b),
            (Op::Not, _) => self.masked(XOR, ty, a, u64::MAX),
            (Op::Eq, _) => self.binary(sized([(1, 0x74), (1, 0x75), (1, 0x76), (2, 0x29)]), a, b),
            (Op::Lt, _) if ty.is_signed_int() => self.binary(greater, b, a),
            (Op::Lt, _) => {
                let [a, b] = [a, b].map(|it| self.masked(XOR, ty, it, 1 << (ty.bits() - 1)));
                self.binary(greater, b, a)
            }
            (Op::Ne | Op::Le, _) => {
                let opposite =
                    self.integer(if op == Op::Ne { Op::Eq } else { Op::Lt }, ty, [b, a], None)?;
                self.masked(XOR, ty, opposite, u64::MAX)
            }
            (Op::Min | Op::Max, _) if is_wide => {
                let is_less = self.integer(Op::Lt, ty, [a, b], None)?;
                self.pure(Step::Blend(if op == Op::Min {
                    [is_less, a, b]
                } else {
                    [is_less, b, a]
                }))
            }
            (Op::Min | Op::Max, _) => {
                let (map, least) = match ty {
                    Ty::U8 => (1, 0xda),
                    Ty::I16 => (1, 0xea),
                    Ty::I8 => (2, 0x38),
                    Ty::U16 => (2, 0x3a),
                    _ => (2, 0x39 + 2 * u8::from(ty == Ty::U32)),
                };
                self.binary(integer(map, least + 4 * u8::from(op == Op::Max)), a, b)
            }
            (Op::Mul, _) if ty.size() == 2 => self.binary(integer(1, 0xd5), a, b),
            (Op::Mul, _) if !is_wide => self.binary(integer(2, 0x40), a, b),
            (Op::Mul, _) => {
                let [a_high, b_high] = [a, b].map(|it| self.shifted(Op::Shr, Ty::U64, it, 32));
                let mut cross = self.binary(WIDENING_PRODUCT, a_high, b);
                if count.is_none_or(|factor| factor > u32::MAX.into()) {
                    let other = self.binary(WIDENING_PRODUCT, a, b_high);
                    cross = self.binary(sum, cross, other);
                }
                let (high, low) =
                    (self.shifted(Op::Shl, ty, cross, 32), self.binary(WIDENING_PRODUCT, a, b));
                self.binary(sum, high, low)
            }
            (Op::MulHigh, _) if ty == Ty::U32 => {
                let [a_odd, b_odd] = [a, b].map(|it| self.shifted(Op::Shr, Ty::U64, it, 32));
                let (even, odd) = (
                    self.binary(WIDENING_PRODUCT, a, b),
                    self.binary(WIDENING_PRODUCT, a_odd, b_odd),
                );
                let even = self.shifted(Op::Shr, Ty::U64, even, 32);
                self.pure(Step::Binary(integer(3, 2), [even, odd], Some(0xaa)))
            }
            (Op::CountOnes, _) => {
                let table = self.bytes(std::array::from_fn(|at| (at % 16).count_ones() as u8));
                let nibbles =
                    [self.masked(AND, Ty::U8, a, 15), self.shifted(Op::Shr, Ty::U8, a, 4)];
                let counts = nibbles.map(|nibble| self.binary(SHUFFLE_BYTES, table, nibble));
                let bytes = self.integer(Op::Add, Ty::U8, counts, None)?;
                if is_wide {
                    return Some(self.masked(SUM_OF_BYTES, ty, bytes, 0));
                }
                let pairs = self.masked(integer(2, 0x04), Ty::U8, bytes, 1);
                self.masked(integer(1, 0xf5), Ty::U16, pairs, 1)
            }
            (Op::Shr, _) if ty == Ty::I64 => {
                let zero = self.constant(8, 0);
                let sign = self.binary(greater, zero, a);
                let size = self.binary(XOR, a, sign);
                let shifted = self.integer(op, Ty::U64, [size, b], count)?;
                self.binary(XOR, shifted, sign)
            }
            (Op::Shl | Op::Shr, Some(count)) => self.shifted(op, ty, a, count),
            (Op::Shl | Op::Shr, None) => {
                let counts = self.masked(AND, ty, b, (ty.bits() - 1).into());
                let opcode = if op == Op::Shl { 0x47 } else { 0x45 + u8::from(ty == Ty::I32) };
                self.binary(integer(2, opcode).wide(is_wide), a, counts)
            }
            _ => return None,
        })
    }

    fn with_single(&mut self, op: Op, a: Vector, value: f32) -> Option<Vector> {
        let constant = self.constant(4, value.to_bits().into());
        self.float(op, Ty::F32, [a, constant, a])
    }

    /// Each half goes into the fraction of a power of two, so only their sum rounds.
    fn double_of(&mut self, from: Ty, a: Vector) -> Option<Vector> {
        let (low_base, high_base) = (2f64.powi(52), 2f64.powi(84));
        let bias = if from == Ty::I64 { 2f64.powi(63) } else { 0.0 };
        let (low, high) =
            (self.masked(AND, from, a, u32::MAX.into()), self.shifted(Op::Shr, Ty::U64, a, 32));
        let low = self.masked(OR, from, low, low_base.to_bits());
        let high = self.masked(XOR, from, high, (high_base + bias).to_bits());
        let bases = self.constant(8, (high_base + bias + low_base).to_bits());
        let high = self.float(Op::Sub, Ty::F64, [high, bases, high])?;
        self.float(Op::Add, Ty::F64, [high, low, high])
    }

    /// A number that `f64` holds exactly, and that rounds to the same `f32`.
    fn with_sticky_bits(&mut self, from: Ty, a: Vector) -> Option<Vector> {
        const DROPPED: u64 = (1 << 11) - 1;
        let (dropped, all) = (self.masked(AND, from, a, DROPPED), self.constant(8, DROPPED));
        let carried = self.integer(Op::Add, from, [dropped, all], None)?;
        let marked = self.binary(OR, a, carried);
        let short = self.binary(AND_NOT, all, marked);
        let [middle, zero] = [u64::from(from == Ty::I64) << 52, 0].map(|it| self.constant(8, it));
        let centred = self.integer(Op::Add, from, [a, middle], None)?;
        let top = self.shifted(Op::Shr, Ty::U64, centred, 53);
        let is_exact = self.integer(Op::Eq, from, [top, zero], None)?;
        Some(self.pure(Step::Blend([is_exact, a, short])))
    }

    /// The instruction gives `i32::MIN` for whatever does not fit.
    fn integer_of(&mut self, to: Ty, a: Vector) -> Option<Vector> {
        let limit = if to == Ty::I32 { 2f32.powi(31) } else { 2f32.powi(32) };
        let limit = self.constant(4, limit.to_bits().into());
        let is_over = self.float(Op::Le, Ty::F32, [limit, a, a])?;
        let low = self.unary(SINGLE_TO_INTEGER, a);
        let (saturated, is_kept) = if to == Ty::I32 {
            (self.binary(XOR, low, is_over), self.float(Op::Eq, Ty::F32, [a; 3])?)
        } else {
            let rest = self.with_single(Op::Sub, a, 2f32.powi(31))?;
            let (high, is_high) =
                (self.unary(SINGLE_TO_INTEGER, rest), self.shifted(Op::Shr, Ty::I32, low, 31));
            let high = self.binary(AND, high, is_high);
            let (whole, zero) = (self.binary(OR, low, high), self.constant(4, 0));
            (self.binary(OR, whole, is_over), self.float(Op::Lt, Ty::F32, [zero, a, a])?)
        };
        Some(self.binary(AND, saturated, is_kept))
    }

    pub fn cast(&mut self, from: Ty, to: Ty, halves @ [a, upper]: Group) -> Option<Group> {
        let narrow = match (from, to) {
            (Ty::I32, Ty::F32) => self.unary(INTEGER_TO_SINGLE, a),
            (Ty::U32, Ty::F32) => {
                let parts = [self.shifted(Op::Shr, from, a, 16), self.masked(AND, from, a, 0xffff)];
                let [high, low] = parts.map(|part| self.unary(INTEGER_TO_SINGLE, part));
                let high = self.with_single(Op::Mul, high, 65536.0)?;
                self.float(Op::Add, to, [high, low, low])?
            }
            (Ty::U64 | Ty::I64, Ty::F64) => {
                return Some([self.double_of(from, a)?, self.double_of(from, upper)?]);
            }
            (Ty::U64 | Ty::I64, Ty::F32) => {
                let exact = [self.with_sticky_bits(from, a)?, self.with_sticky_bits(from, upper)?];
                let doubles = self.cast(from, Ty::F64, exact)?;
                return self.cast(Ty::F64, to, doubles);
            }
            (Ty::F32, Ty::I32 | Ty::U32) => self.integer_of(to, a)?,
            (Ty::F32, _) => return Some(self.extended(SINGLE_TO_DOUBLE, a)),
            (Ty::U32, _) => return Some(self.extended(extension(false, 4, 8), a)),
            (Ty::I32, _) => return Some(self.extended(extension(true, 4, 8), a)),
            (Ty::F64, Ty::F32) => {
                let singles = halves.map(|half| self.unary(DOUBLE_TO_SINGLE, half));
                self.pure(Step::Binary(WITH_UPPER_HALF, singles, Some(1)))
            }
            (Ty::F64, _) => return None,
            _ => self.packed(halves),
        };
        Some([narrow; 2])
    }
}
