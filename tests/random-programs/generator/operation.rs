//! Operators, casts, and the methods whose results are exact.

use crate::program::Generator;
use crate::ty::{F32, F64, INTEGERS, Scalar, U32, cast};

// In these forms `A`, `B` and `C` stand for operands of the type `T`, and `N` for a `u32`.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "(A + B)", "(A - B)", "(A * B)", "(A & B)", "(A | B)", "(A ^ B)", "(A << N)", "(A >> N)",
    "(!A)", "(A * B + C)", "(A / 3)", "(A % 7)",
];
#[rustfmt::skip]
const INTEGER_METHODS: &[&str] = &[
    "A.min(B)", "A.max(B)", "A.clamp(2, 99)", "A.midpoint(B)", "A.pow(N % 5)", "A.wrapping_neg()",
    "A.wrapping_mul(B)", "A.saturating_add(B)", "A.saturating_sub(B)", "A.saturating_mul(B)",
    "A.rotate_left(N)", "A.rotate_right(N)", "A.swap_bytes()", "A.reverse_bits()",
    "A.unbounded_shl(N)", "A.unbounded_shr(N)", "A.wrapping_div(B | 1)", "A.wrapping_rem(B | 1)",
    "A.overflowing_add(B).0", "(A.overflowing_mul(B).1 as T)", "(A.abs_diff(B) as T)",
    "(A.count_ones() as T)", "(A.leading_zeros() as T)", "(A.trailing_zeros() as T)",
];
const SIGNED: &[&str] =
    &["(-A)", "A.abs()", "A.signum()", "A.saturating_neg()", "(A.unsigned_abs() as T)"];
/// What stands for a form that could overflow.
#[rustfmt::skip]
const WRAPPING: &[(&str, &str)] = &[
    ("(A + B)", "A.wrapping_add(B)"), ("(A - B)", "A.wrapping_sub(B)"), ("(A * B)", "(A / 99 * 7)"),
    ("(A << N)", "(A << (N % 8))"), ("(A >> N)", "A.wrapping_shr(N)"), ("(-A)", "(-(A / 2))"),
    ("(A * B + C)", "(A / 2 + B / 2)"), ("A.pow(N % 5)", "(A % 3).pow(N % 5)"),
    ("A.abs()", "A.wrapping_abs()"),
];
const DIVISIONS: &[&str] = &["(A / D)", "(A % D)", "A.div_euclid(D)", "A.rem_euclid(D)"];
const FLOAT: &[&str] = &["(A + B)", "(A - B)", "(A * B)", "(A / B)", "(A * B + C)", "(-A)"];
/// Adding zero hides which of two zeros `min` chose, and `max` hides the sign of a NaN.
#[rustfmt::skip]
const FLOAT_METHODS: &[&str] = &[
    "(A % B)", "A.abs()", "A.sqrt()", "A.floor()", "A.ceil()", "A.trunc()", "A.round()",
    "A.round_ties_even()", "A.fract()", "A.signum()", "A.recip()", "A.mul_add(B, C)",
    "(A.min(B) + 0.0)", "(A.max(B) + 0.0)", "A.copysign(B.max(-1.0))", "A.clamp(-2.5, 300.0)",
    "A.rem_euclid(B)", "A.div_euclid(B)", "A.next_up()",
];
const COMPARISONS: &[&str] =
    &["(A < B)", "(A <= B)", "(A > B)", "(A >= B)", "(A == B)", "(A != B)"];
const FLOAT_TESTS: &[&str] =
    &["A.is_nan()", "A.is_finite()", "A.is_normal()", "A.max(-1.0).is_sign_negative()"];
const LOGIC: &[&str] = &["(A && B)", "(A || B)", "(A && B || C)", "(!A)", "(A ^ B)", "(A & B)"];

impl Generator {
    pub fn operation(&mut self, scalar: Scalar, depth: u8) -> String {
        let (forms, operands) = match (scalar, self.rng.u8(..10)) {
            (Scalar::Bool, 0..3) if depth > 0 => (LOGIC, scalar),
            (Scalar::Bool, choice) => match self.number() {
                float @ Scalar::Float(_) if choice == 3 => (FLOAT_TESTS, float),
                number => (COMPARISONS, number),
            },
            (_, 0) => {
                let from = self.pick(&[&INTEGERS[..], &[F32, F64, Scalar::Bool]].concat());
                return cast(self.scalar(from, depth), from, scalar);
            }
            (Scalar::Float(_), 1..6) => (FLOAT, scalar),
            (Scalar::Float(_), _) => (FLOAT_METHODS, scalar),
            (_, 1) => return self.division(scalar, depth),
            (Scalar::Signed(..), 2) => (SIGNED, scalar),
            (_, ..7) => (INTEGER, scalar),
            _ => (INTEGER_METHODS, scalar),
        };
        let mut form = self.pick(forms);
        let wrapping = WRAPPING.iter().find(|(plain, _)| *plain == form && operands.is_integer());
        if let Some((_, wrapping)) = wrapping.filter(|_| !self.may_overflow()) {
            form = wrapping;
        }
        self.fill(form, operands, depth)
    }

    fn fill(&mut self, form: &str, scalar: Scalar, depth: u8) -> String {
        let mut left = String::new();
        let expand = |symbol| match symbol {
            'A' | 'B' | 'C' if scalar == Scalar::Bool => self.condition(depth - 1),
            'A' => {
                left = self.scalar(scalar, depth);
                left.clone()
            }
            // `x < x` and `x ^ x` are the same in every lane.
            'B' | 'C' => match self.operand(scalar, depth) {
                same if same == left => scalar.literal(&mut self.rng),
                other => other,
            },
            'N' => self.operand(U32, depth),
            'T' => scalar.to_string(),
            other => other.to_string(),
        };
        form.chars().map(expand).collect()
    }

    /// A division that would fault in the lanes that its guard keeps out.
    fn division(&mut self, scalar: Scalar, depth: u8) -> String {
        let (name, divisor) = (self.name("d"), self.scalar(scalar, depth));
        let form = self.pick(DIVISIONS).replace('D', &name);
        let quotient = self.fill(&form, scalar, depth);
        let guarded = match self.rng.u8(..3) {
            _ if self.dares() => quotient,
            0 => format!("if {name} > 0 {{ {quotient} }} else {{ {name} }}"),
            1 => format!("match {name} {{ ..=0 => 1{scalar}, _ => {quotient} }}"),
            _ => format!("({name} <= 0 || {quotient} > 2) as {scalar}"),
        };
        format!("({{ let {name} = {divisor}; {guarded} }})")
    }
}
