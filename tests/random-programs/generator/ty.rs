//! The types of a program's values, and their literals.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Signed(&'static str, u32),
    Unsigned(&'static str, u32),
    Float(&'static str),
    Bool,
}

pub const U8: Scalar = Scalar::Unsigned("u8", 8);
pub const U32: Scalar = Scalar::Unsigned("u32", 32);
pub const U64: Scalar = Scalar::Unsigned("u64", 64);
/// Its literals fit in 32 bits, so that a seed means one program on every target.
pub const USIZE: Scalar = Scalar::Unsigned("usize", 32);
pub const I16: Scalar = Scalar::Signed("i16", 16);
pub const I32: Scalar = Scalar::Signed("i32", 32);
pub const F32: Scalar = Scalar::Float("f32");
pub const F64: Scalar = Scalar::Float("f64");

pub const INTEGERS: [Scalar; 10] = [
    Scalar::Signed("i8", 8),
    I16,
    I32,
    Scalar::Signed("i64", 64),
    Scalar::Signed("isize", 32),
    U8,
    Scalar::Unsigned("u16", 16),
    U32,
    U64,
    USIZE,
];

impl Scalar {
    pub fn is_integer(self) -> bool {
        matches!(self, Scalar::Signed(..) | Scalar::Unsigned(..))
    }

    pub fn literal(self, rng: &mut Rng) -> String {
        let constant = |rng: &mut Rng, names: &[&str]| format!("{self}::{}", pick(rng, names));
        match (self, rng.u8(..8)) {
            (Scalar::Bool, _) => rng.bool().to_string(),
            (Scalar::Float(_), 0) => {
                constant(rng, &["MIN", "MAX", "MIN_POSITIVE", "EPSILON", "INFINITY", "NAN"])
            }
            (Scalar::Float(_), 1) => format!("({}{self})", pick(rng, &["0.0", "-0.0", "1e-40"])),
            (Scalar::Float(_), _) => format!("({:?}{self})", f64::from(rng.i8(..)) / 10.0),
            (_, 0) => constant(rng, &["MIN", "MAX"]),
            (Scalar::Signed(_, bits), 1 | 2) => format!("({}{self})", rng.i64(..) >> (64 - bits)),
            (Scalar::Unsigned(_, bits), 1 | 2) => format!("{}{self}", rng.u64(..) >> (64 - bits)),
            (Scalar::Signed(..), 3 | 4) => format!("(-{}{self})", rng.u8(1..5)),
            _ => format!("{}{self}", rng.u8(..10)),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Scalar(Scalar),
    Option(Scalar),
    Pair(Box<[Ty; 2]>),
    Array(Box<Ty>, u8),
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty::Scalar(scalar)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Scalar::Signed(name, _) | Scalar::Unsigned(name, _) | Scalar::Float(name) => name,
            Scalar::Bool => "bool",
        })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(scalar) => write!(f, "{scalar}"),
            Ty::Option(scalar) => write!(f, "Option<{scalar}>"),
            Ty::Pair(parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Ty::Array(item, len) => write!(f, "[{item}; {len}]"),
        }
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize].clone()
}

/// `value`, converted.
pub fn cast(value: String, from: Scalar, to: Scalar) -> String {
    match (from, to) {
        _ if from == to => value,
        (Scalar::Float(_), Scalar::Bool) => format!("({value} > 0.5)"),
        (_, Scalar::Bool) => format!("({value} & 1 == 0)"),
        (Scalar::Bool, Scalar::Float(_)) => format!("({value} as u8 as {to})"),
        _ => format!("({value} as {to})"),
    }
}
