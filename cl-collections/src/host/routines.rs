//! The loop for each operation and type. All are total, since inactive lanes hold anything.

use half::f16;

use super::lanes::{Mask, binary, lane_size, mask, serial, ternary, unary, with_word};
use super::math;
use super::simd::{Routine, SimdLevel};
use crate::ir::{Op, Ty};

/// Runs `$body` with `$t` as the Rust type of one of the listed variants, the last by default.
macro_rules! with_type {
    ($ty:expr, $t:ident in [$($variant:ident $rust:ty),*; $last:ty] => $body:expr) => {
        match $ty {
            $(Ty::$variant => { type $t = $rust; $body })*
            _ => { type $t = $last; $body }
        }
    };
}

// A `Bool` is a `u32`, which orders and combines as it should.
macro_rules! with_integer {
    ($ty:expr, $t:ident => $body:expr) => {
        with_type!($ty, $t in [U8 u8, I8 i8, U16 u16, I16 i16, I32 i32, U64 u64, I64 i64; u32] => $body)
    };
}

macro_rules! with_float {
    ($ty:expr, $t:ident => $body:expr) => {
        with_type!($ty, $t in [F32 f32; f64] => $body)
    };
}

macro_rules! with_number {
    ($ty:expr, $t:ident => $body:expr) => {
        if $ty.is_float() { with_float!($ty, $t => $body) } else { with_integer!($ty, $t => $body) }
    };
}

/// Whether the result has the operand's bits, and so can share its register.
pub fn is_free(op: Op, operand: Ty, result: Ty) -> bool {
    let is_integer = |ty: Ty| !ty.is_float() && ty != Ty::Bool;
    op == Op::Bitcast
        || (op == Op::Cast
            && is_integer(operand)
            && is_integer(result)
            && operand.size() == result.size())
}

pub fn routine(op: Op, operand: Ty, result: Ty, level: SimdLevel) -> Box<dyn Routine> {
    match op {
        Op::Cast | Op::Bitcast => cast(operand, result, level),
        Op::FromHalf => serial(|bits: u16, _| f16::from_bits(bits).to_f32()),
        Op::ToHalf => serial(|x: f32, _| f16::from_f32(x).to_bits()),
        Op::Select => with_word!(lane_size(result), W => {
            ternary(level, |condition: i32, a: W, b: W| b ^ ((a ^ b) & condition as W))
        }),
        Op::Eq => with_number!(operand, T => binary(level, |a: T, b| mask(a == b))),
        Op::Ne => with_number!(operand, T => binary(level, |a: T, b| mask(a != b))),
        Op::Lt => with_number!(operand, T => binary(level, |a: T, b| mask(a < b))),
        Op::Le => with_number!(operand, T => binary(level, |a: T, b| mask(a <= b))),
        Op::Min => with_number!(operand, T => binary(level, T::min)),
        Op::Max => with_number!(operand, T => binary(level, T::max)),
        Op::Math(function) | Op::FastMath(function) => math::routine(function, result, level),
        _ if operand.is_float() => float(op, operand, level),
        _ => integer(op, operand, level),
    }
}

// Some of the pairs are casts of a type to itself.
#[allow(clippy::unnecessary_cast)]
fn cast(from: Ty, to: Ty, level: SimdLevel) -> Box<dyn Routine> {
    match (from, to.is_float()) {
        (Ty::Bool, _) => with_number!(to, To => unary(level, |flag: Mask| (flag & 1) as To)),
        (_, true) => {
            with_number!(from, From => with_float!(to, To => unary(level, |x: From| x as To)))
        }
        (Ty::F32 | Ty::F64, false) => {
            with_float!(from, From => with_integer!(to, To => unary(level, |x: From| x as To)))
        }
        _ => {
            with_integer!(from, From => with_word!(to.size(), To => unary(level, |x: From| x as To)))
        }
    }
}

fn float(op: Op, ty: Ty, level: SimdLevel) -> Box<dyn Routine> {
    with_float!(ty, T => match op {
        Op::Neg => unary(level, |x: T| -x),
        Op::Abs => unary(level, T::abs),
        Op::Floor => unary(level, T::floor),
        Op::Ceil => unary(level, T::ceil),
        Op::Trunc => unary(level, T::trunc),
        Op::Round => unary(level, T::round),
        Op::RoundTiesEven => unary(level, T::round_ties_even),
        Op::Sqrt | Op::FastSqrt => unary(level, T::sqrt),
        Op::Add => binary(level, |a: T, b| a + b),
        Op::Sub => binary(level, |a: T, b| a - b),
        Op::Mul => binary(level, |a: T, b| a * b),
        Op::Div | Op::FastDiv => binary(level, |a: T, b| a / b),
        Op::CopySign => binary(level, T::copysign),
        Op::MulAdd => ternary(level, T::mul_add),
        Op::FastMulAdd => ternary(level, |a: T, b: T, c: T| a * b + c),
        _ => serial(|a: T, b| a % b),
    })
}

#[allow(clippy::unnecessary_cast)]
fn integer(op: Op, ty: Ty, level: SimdLevel) -> Box<dyn Routine> {
    match op {
        Op::Shr => with_integer!(ty, T => binary(level, |a: T, n| a.wrapping_shr(n as u32))),
        Op::Div => with_integer!(ty, T => serial(|a: T, b| a.checked_div(b).unwrap_or(0))),
        Op::Rem => with_integer!(ty, T => serial(|a: T, b| a.checked_rem(b).unwrap_or(0))),
        Op::MulHigh if ty == Ty::U32 => {
            binary(level, |a: u32, b| ((a as u64 * b as u64) >> 32) as u32)
        }
        Op::MulHigh => {
            with_integer!(ty, T => serial(|a: T, b| ((a as i128).wrapping_mul(b as i128) >> T::BITS) as T))
        }
        _ => with_word!(lane_size(ty), W => match op {
            Op::Neg => unary(level, W::wrapping_neg),
            Op::Not => unary(level, |x: W| !x),
            Op::CountOnes => unary(level, |x: W| x.count_ones() as W),
            Op::LeadingZeros => unary(level, |x: W| x.leading_zeros() as W),
            Op::Add => binary(level, W::wrapping_add),
            Op::Sub => binary(level, W::wrapping_sub),
            Op::Mul => binary(level, W::wrapping_mul),
            Op::And => binary(level, |a: W, b| a & b),
            Op::Or => binary(level, |a: W, b| a | b),
            Op::Xor => binary(level, |a: W, b| a ^ b),
            _ => binary(level, |a: W, n| a.wrapping_shl(n as u32)),
        }),
    }
}
