//! Operations, spelled so that they mean in C what they mean in Rust.
//!
//! Each expression initialises a variable of the result's type, which truncates it. Integers wrap
//! by being computed unsigned and at least 32 bits wide, where C neither promotes nor overflows.

use super::types::{constant, name};
use crate::ir::{Op, Ty};

pub fn apply(op: Op, ty: Ty, result: Ty, operands: [String; 3]) -> String {
    let call = |function: &str| format!("{function}({})", operands[..op.arity()].join(", "));
    let [a, b, c] = &operands;
    let wide = ty.widened().unsigned();
    let unsigned = |operand: &str| match ty.is_float() || ty == wide {
        true => operand.to_owned(),
        false => format!("({}){operand}", name(wide)),
    };
    let wrapping = |symbol: &str| format!("{} {symbol} {}", unsigned(a), unsigned(b));
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    // OpenCL masks a count by the promoted width, which is too wide for small types.
    let count = || if ty.size() < 4 { format!("({b} & {})", ty.bits() - 1) } else { b.clone() };

    match op {
        Op::Cast if ty.is_float() && !result.is_float() => saturating_cast(a, ty, result),
        Op::Cast => format!("({}){a}", name(result)),
        Op::Bitcast => call(&format!("as_{}", name(result))),
        Op::FromHalf => call("from_half"),
        Op::ToHalf => call("to_half"),
        Op::Neg => format!("-{}", unsigned(a)),
        Op::Not if ty == Ty::Bool => format!("!{a}"),
        Op::Not => format!("~{}", unsigned(a)),
        Op::CountOnes => call("popcount"),
        Op::LeadingZeros => call("clz"),
        Op::Abs => call("fabs"),
        Op::Floor => call("floor"),
        Op::Ceil => call("ceil"),
        Op::Trunc => call("trunc"),
        Op::Round => call("round"),
        Op::RoundTiesEven => call("rint"),
        Op::Sqrt => call("sqrt"),
        Op::Add => wrapping("+"),
        Op::Sub => wrapping("-"),
        Op::Mul => wrapping("*"),
        Op::MulHigh => call("mul_hi"),
        Op::Div => infix("/"),
        Op::Rem if ty.is_float() => call("fmod"),
        Op::Rem => infix("%"),
        Op::And | Op::Min if ty == Ty::Bool => infix("&"),
        Op::Or | Op::Max if ty == Ty::Bool => infix("|"),
        Op::And => infix("&"),
        Op::Or => infix("|"),
        Op::Xor => infix("^"),
        Op::Shl => format!("{} << {}", unsigned(a), count()),
        Op::Shr => format!("{a} >> {}", count()),
        Op::Min => call(if ty.is_float() { "fmin" } else { "min" }),
        Op::Max => call(if ty.is_float() { "fmax" } else { "max" }),
        Op::CopySign => call("copysign"),
        // Compilers warn of comparing an integer with itself.
        Op::Eq | Op::Le if a == b && !ty.is_float() => "true".into(),
        Op::Ne | Op::Lt if a == b && !ty.is_float() => "false".into(),
        Op::Eq => infix("=="),
        Op::Ne => infix("!="),
        Op::Lt => infix("<"),
        Op::Le => infix("<="),
        Op::MulAdd => call("fma"),
        Op::Select => format!("{a} ? {b} : {c}"),
        Op::Math(function) => call(function.opencl_name()),
        Op::FastDiv => call("native_divide"),
        Op::Coordinate(_) | Op::Walked(_) => a.clone(),
        Op::FastSqrt => call("native_sqrt"),
        Op::FastMulAdd => call("mad"),
        Op::FastMath(function) => {
            call(function.fast_opencl_name().unwrap_or(function.opencl_name()))
        }
    }
}

/// Drivers disagree on `convert_int_sat` at the limits and for NaN, so they are tested for here.
fn saturating_cast(value: &str, from: Ty, to: Ty) -> String {
    let float = |integer: i128| match from {
        Ty::F32 => constant(from, (integer as f32).to_bits().into()),
        _ => constant(from, (integer as f64).to_bits()),
    };
    let (min, max) = (to.min_bits(), to.max_bits());
    let (lowest, too_high) = (float(to.integer(min)), float(to.integer(max) + 1));
    let (min, max, zero) = (constant(to, min), constant(to, max), constant(to, 0));
    let otherwise =
        if to.is_signed_int() { format!("{value} <= {lowest} ? {min} : {zero}") } else { zero };
    format!(
        "{value} >= {too_high} ? {max} : {value} > {lowest} ? ({}){value} : {otherwise}",
        name(to)
    )
}
