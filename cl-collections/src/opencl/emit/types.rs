//! How types and constants are spelled.

use crate::ir::Ty;

pub fn name(ty: Ty) -> &'static str {
    match ty {
        Ty::Bool => "bool",
        Ty::U8 => "uchar",
        Ty::I8 => "char",
        Ty::U16 => "ushort",
        Ty::I16 => "short",
        Ty::U32 => "uint",
        Ty::I32 => "int",
        Ty::U64 => "ulong",
        Ty::I64 => "long",
        Ty::F32 => "float",
        Ty::F64 => "double",
    }
}

/// In a buffer or as an argument, where `bool` is not allowed.
pub fn in_memory(ty: Ty) -> &'static str {
    name(if ty == Ty::Bool { Ty::U8 } else { ty })
}

/// A constant of exactly this type, safe to use as an operand.
pub fn constant(ty: Ty, bits: u64) -> String {
    let signed = |text: String| if text.starts_with('-') { format!("({text})") } else { text };
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        Ty::Bool => (bits != 0).to_string(),
        Ty::F32 if single.is_normal() || single == 0.0 => signed(format!("{single:?}f")),
        Ty::F64 if double.is_normal() || double == 0.0 => signed(format!("{double:?}")),
        Ty::U32 => format!("{bits}u"),
        Ty::U64 => format!("{bits}ul"),
        Ty::I32 if bits != ty.min_bits() => signed(ty.integer(bits).to_string()),
        Ty::I64 if bits != ty.min_bits() => signed(format!("{}l", ty.integer(bits))),
        Ty::F32 | Ty::I32 => format!("as_{}({bits:#x}u)", name(ty)),
        Ty::F64 | Ty::I64 => format!("as_{}({bits:#x}ul)", name(ty)),
        _ => format!("(({}){})", name(ty), ty.integer(bits)),
    }
}
