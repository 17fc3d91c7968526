//! Encodes x86-64 instructions.

use rustc_hash::FxHashMap;

/// A register's number, among the general or the vector ones.
pub type Reg = u8;

pub const RAX: Reg = 0;
pub const RCX: Reg = 1;
pub const RDX: Reg = 2;
pub const RBX: Reg = 3;
pub const RSP: Reg = 4;
pub const RBP: Reg = 5;
pub const RSI: Reg = 6;
pub const RDI: Reg = 7;

#[derive(Clone, Copy, PartialEq)]
pub struct Label(usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Reg(Reg),
    /// A base and a displacement.
    At(Reg, i32),
    /// A base, an index with its scale, and a displacement.
    Indexed(Reg, Reg, usize, i32),
    /// Only for an instruction that has no immediate.
    Near(Label),
}

/// What a flag test holds for, as the instructions number it.
#[derive(Clone, Copy, PartialEq)]
pub struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const NOT_BELOW: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const NOT_ABOVE: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const NEGATIVE: Self = Self(8);
    pub const UNORDERED: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const NOT_GREATER: Self = Self(14);

    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// An instruction with a VEX prefix, in the fields that the manuals give.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Vex {
    /// None, `66`, `F3` or `F2`, as 0 to 3.
    pub prefix: u8,
    /// `0F`, `0F38` or `0F3A`, as 1 to 3.
    pub map: u8,
    pub opcode: u8,
    pub is_wide: bool,
}

impl Vex {
    pub const fn new(prefix: u8, map: u8, opcode: u8) -> Vex {
        Vex { prefix, map, opcode, is_wide: false }
    }

    pub const fn wide(self, is_wide: bool) -> Vex {
        Vex { is_wide, ..self }
    }
}

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<usize>,
    /// Where each distance to a label ends.
    distances: Vec<(usize, Label)>,
    pool: FxHashMap<[u64; 4], Label>,
}

impl Operand {
    /// The top bits of the index and the base, as a prefix has them.
    fn extension(self) -> u8 {
        match self {
            Operand::Reg(base) | Operand::At(base, _) => base >> 3,
            Operand::Indexed(base, index, ..) => (index >> 3) << 1 | base >> 3,
            Operand::Near(_) => 0,
        }
    }
}

impl Assembler {
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.bytes.len();
    }

    pub fn here(&mut self) -> Label {
        self.labels.push(self.bytes.len());
        Label(self.labels.len() - 1)
    }

    /// Where the next function or piece of data starts.
    pub fn start(&mut self) -> usize {
        const BREAKPOINT: u8 = 0xcc;
        self.bytes.resize(self.bytes.len().next_multiple_of(32), BREAKPOINT);
        self.bytes.len()
    }

    /// A vector, among the data that follow the code.
    pub fn constant(&mut self, bits: [u64; 4]) -> Operand {
        let label = self.pool.get(&bits).copied().unwrap_or_else(|| self.label());
        Operand::Near(*self.pool.entry(bits).or_insert(label))
    }

    fn distance_to(&mut self, label: Label) {
        self.put(&[0; 4]);
        self.distances.push((self.bytes.len(), label));
    }

    pub fn jump(&mut self, label: Label) {
        self.put(&[0xe9]);
        self.distance_to(label);
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.put(&[0x0f, 0x80 | condition.0]);
        self.distance_to(label);
    }

    fn operands(&mut self, reg: Reg, operand: Operand) {
        let reg = (reg & 7) << 3;
        let (base, scaled, displacement) = match operand {
            Operand::Reg(other) => return self.put(&[0xc0 | reg | other & 7]),
            Operand::Near(label) => {
                self.put(&[reg | 5]);
                return self.distance_to(label);
            }
            Operand::At(base, by) => (base & 7, (base & 7 == RSP).then_some(RSP << 3), by),
            Operand::Indexed(base, index, scale, by) => {
                (base & 7, Some((scale.ilog2() as u8) << 6 | (index & 7) << 3), by)
            }
        };
        let is_short = i8::try_from(displacement).is_ok();
        let mode = reg | if is_short { 0x40 } else { 0x80 };
        match scaled {
            Some(scaled) => self.put(&[mode | 4, scaled | base]),
            None => self.put(&[mode | base]),
        }
        self.put(&displacement.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    /// An instruction on general registers, of 64 bits or else 32. `reg` may be a part of the opcode.
    /// Its bytes are those of `RAX`, `RCX`, `RDX` and `RBX` alone.
    pub fn general(&mut self, is_wide: bool, opcode: &[u8], reg: Reg, operand: Operand) {
        let rex = u8::from(is_wide) << 3 | (reg >> 3) << 2 | operand.extension();
        self.bytes.extend((rex != 0).then_some(0x40 | rex));
        self.put(opcode);
        self.operands(reg, operand);
    }

    /// `add` and its kin, by their number in the opcode.
    pub fn with_immediate(&mut self, is_wide: bool, number: u8, operand: Operand, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.general(is_wide, &[if is_short { 0x83 } else { 0x81 }], number, operand);
        self.put(&value.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    /// `add` or one of its kin, on 64 bits.
    pub fn combine(&mut self, number: u8, reg: Reg, operand: Operand) {
        self.general(true, &[number << 3 | 3], reg, operand);
    }

    /// Sets a register to an operand of 64 bits times a constant.
    pub fn scale(&mut self, reg: Reg, operand: Operand, factor: i32) {
        if factor == 1 {
            return self.general(true, opcodes::LOAD, reg, operand);
        }
        self.general(true, &[0x69], reg, operand);
        self.put(&factor.to_le_bytes());
    }

    /// It leaves the flags alone.
    pub fn set(&mut self, reg: Reg, bits: u64) {
        let is_wide = bits > u32::MAX.into();
        self.put(&[0x40 | u8::from(is_wide) << 3 | reg >> 3, 0xb8 | reg & 7]);
        self.put(&bits.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
    }

    /// On 256 bits if it `is_long`. `second` is 0 where the instruction has none.
    pub fn vex(&mut self, code: Vex, is_long: bool, [reg, second]: [Reg; 2], operand: Operand) {
        let extension = (reg >> 3) << 2 | operand.extension();
        let last = (!second & 15) << 3 | u8::from(is_long) << 2 | code.prefix;
        match (code.map, code.is_wide, extension & 3) {
            (1, false, 0) => self.put(&[0xc5, (!extension & 4) << 5 | last]),
            _ => self.put(&[0xc4, !extension << 5 | code.map, u8::from(code.is_wide) << 7 | last]),
        }
        self.put(&[code.opcode]);
        self.operands(reg, operand);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.start();
        for (bits, label) in std::mem::take(&mut self.pool) {
            self.place(label);
            self.put(bits.map(u64::to_le_bytes).as_flattened());
        }
        for (end, label) in self.distances {
            let distance = self.labels[label.0].wrapping_sub(end) as u32;
            self.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        self.bytes
    }
}

/// The opcodes that several kinds of code use.
pub mod opcodes {
    use crate::ir::Op;

    pub const LOAD: &[u8] = &[0x8b];
    pub const STORE: &[u8] = &[0x89];
    pub const MULTIPLY: &[u8] = &[0x0f, 0xaf];
    pub const ADDRESS_OF: &[u8] = &[0x8d];
    pub const CLEAR_UPPER_HALVES: &[u8] = &[0xc5, 0xf8, 0x77];
    pub const RETURN: &[u8] = &[0xc3];
    /// Numbers for `with_immediate`. Eight times one, and three, is its opcode for two operands.
    pub const ADD: u8 = 0;
    pub const OR: u8 = 1;
    pub const SUBTRACT_BORROW: u8 = 3;
    pub const AND: u8 = 4;
    pub const SUBTRACT: u8 = 5;
    pub const XOR: u8 = 6;
    pub const COMPARE: u8 = 7;

    pub const FLOAT_COMPARE: u8 = 0xc2;
    pub const UNORDERED: u8 = 3;

    /// In the map `0F`, where the prefix gives the type.
    pub fn of_floats(op: Op) -> Option<u8> {
        Some(match op {
            Op::Sqrt => 0x51,
            Op::Add => 0x58,
            Op::Mul => 0x59,
            Op::Sub => 0x5c,
            Op::Min => 0x5d,
            Op::Div => 0x5e,
            Op::Max => 0x5f,
            _ => return None,
        })
    }

    /// The immediate of `FLOAT_COMPARE`.
    pub fn predicate(op: Op) -> Option<u8> {
        [(Op::Eq, 0), (Op::Lt, 1), (Op::Le, 2), (Op::Ne, 4)]
            .iter()
            .find(|it| it.0 == op)
            .map(|it| it.1)
    }

    /// The immediate of a rounding instruction.
    pub fn rounding(op: Op) -> Option<u8> {
        let modes = [Op::RoundTiesEven, Op::Floor, Op::Ceil, Op::Trunc];
        modes.iter().position(|&it| it == op).map(|mode| 8 | mode as u8)
    }
}
