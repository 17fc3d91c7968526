//! Pure operations on scalars.

use super::{Math, Ty};

/// Each means what it means in a release build of Rust. Operands have one type, unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `as`, to the instruction's type.
    Cast,
    /// The same bits as the instruction's type.
    Bitcast,
    /// From the bits of an `f16`, as a `U16`, to `F32`.
    FromHalf,
    ToHalf,
    Neg,
    Not,
    /// Gives the operand's type, as `LeadingZeros` does.
    CountOnes,
    LeadingZeros,
    Abs,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundTiesEven,
    Sqrt,
    Add,
    Sub,
    Mul,
    /// The upper half of the full product of integers.
    MulHigh,
    /// For integers a `Fault` must rule out the divisors that panic, as for `Rem`.
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// The count has the first operand's type, and is masked.
    Shl,
    Shr,
    Min,
    Max,
    CopySign,
    Eq,
    Ne,
    Lt,
    Le,
    MulAdd,
    /// A `Bool`, the value if it is true, and the value if not.
    Select,
    Math(Math),
    FastDiv,
    FastSqrt,
    /// `a * b + c`, rounded once or twice.
    FastMulAdd,
    FastMath(Math),
    /// Its operand, which is this coordinate of the producer's own index. A back end that has the
    /// coordinate need not compute it.
    Coordinate(u8),
    /// Its operand, which is what this one of `Arguments::walks` gives for the producer's own index.
    Walked(u16),
}

impl Op {
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Cast | Bitcast | FromHalf | ToHalf | Neg | Not | CountOnes | LeadingZeros | Abs
            | Floor | Ceil | Trunc | Round | RoundTiesEven | Sqrt | FastSqrt | Coordinate(_)
            | Walked(_) => 1,
            Add | Sub | Mul | MulHigh | Div | Rem | And | Or | Xor | Shl | Shr | Min | Max
            | CopySign | Eq | Ne | Lt | Le | FastDiv => 2,
            MulAdd | Select | FastMulAdd => 3,
            Math(math) | FastMath(math) => math.arity(),
        }
    }

    /// The bits of the identity, if the operation is commutative and has one.
    pub fn identity(self, ty: Ty) -> Option<u64> {
        let float = |value: f32| match ty {
            Ty::F32 => value.to_bits().into(),
            _ => f64::from(value).to_bits(),
        };
        Some(match (self, ty.is_float()) {
            (Op::Add, true) => float(-0.0),
            (Op::Mul, true) => float(1.0),
            (Op::Min | Op::Max, true) => float(f32::NAN),
            (Op::Add | Op::Or | Op::Xor, false) => 0,
            (Op::Mul, false) => 1,
            (Op::And, false) => ty.mask(),
            (Op::Min, false) => ty.max_bits(),
            (Op::Max, false) => ty.min_bits(),
            _ => return None,
        })
    }
}
