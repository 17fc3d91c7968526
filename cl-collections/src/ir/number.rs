//! Operations on known numbers, for the passes that reason about a function.

use half::f16;

use super::{Op, Ty};

/// A `Real` stands for a float, or for an integer whose divisions are taken to be exact.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Int(i128),
    Real(f64),
}

impl Number {
    pub fn of(ty: Ty, bits: u64) -> Number {
        match ty {
            Ty::F32 => Number::Real(f32::from_bits(bits as u32).into()),
            Ty::F64 => Number::Real(f64::from_bits(bits)),
            _ => Number::Int(ty.integer(bits & ty.mask())),
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Real(real) => real,
        }
    }

    /// `op` from operands of the type `from` to the type `to`, where that is known and finite.
    pub fn apply(op: Op, (from, to): (Ty, Ty), operands: [Number; 3]) -> Option<Number> {
        let number = match (op, operands) {
            (Op::Select, [condition, a, _]) if condition.real() != 0.0 => a,
            (Op::Select, [_, _, b]) => b,
            (Op::FromHalf, [Number::Int(bits), ..]) => {
                Number::Real(f16::from_bits(bits as u16).into())
            }
            (Op::Cast | Op::Bitcast, _) if from.is_float() && !to.is_float() => return None,
            (Op::Bitcast, _) if to.is_float() => return None,
            (_, [Number::Int(a), Number::Int(b), _]) if !to.is_float() => {
                Number::of(to, on_integers(op, from, a, b)? as u64)
            }
            _ => on_reals(op, operands.map(Number::real))?,
        };
        number.real().is_finite().then_some(number)
    }
}

fn on_integers(op: Op, ty: Ty, a: i128, b: i128) -> Option<i128> {
    match op {
        Op::Neg => Some(-a),
        Op::MulHigh => Some(a.wrapping_mul(b) >> ty.bits()),
        Op::Div => a.checked_div(b),
        Op::Rem => a.checked_rem(b),
        Op::CountOnes => Some(a.count_ones().into()),
        _ => fold_integers(op, a, b, ty.bits()),
    }
}

/// The simplest operations on integers of `bits` bits. The result is not yet wrapped.
pub fn fold_integers(op: Op, a: i128, b: i128, bits: u32) -> Option<i128> {
    Some(match op {
        Op::Cast | Op::Bitcast | Op::Coordinate(_) | Op::Walked(_) => a,
        Op::Not => !a,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << (b as u32 % bits),
        Op::Shr => a >> (b as u32 % bits),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        _ => return None,
    })
}

fn on_reals(op: Op, [a, b, c]: [f64; 3]) -> Option<Number> {
    let flag = |holds: bool| Some(Number::Int(holds.into()));
    Some(Number::Real(match op {
        Op::Cast | Op::Bitcast | Op::FromHalf | Op::ToHalf => a,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Sqrt | Op::FastSqrt => a.sqrt(),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div | Op::FastDiv => a / b,
        Op::MulAdd | Op::FastMulAdd => a * b + c,
        Op::Shl => a * b.exp2(),
        Op::Shr => a / b.exp2(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Math(math) | Op::FastMath(math) => math.host_function()(a, b),
        Op::Eq => return flag(a == b),
        Op::Ne => return flag(a != b),
        Op::Lt => return flag(a < b),
        Op::Le => return flag(a <= b),
        _ => return None,
    }))
}
