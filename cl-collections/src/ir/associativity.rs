//! Proves that an operator is not associative, by three elements for which the grouping matters.
//!
//! Many good operators are associative only on the values that they meet, such as residues or unit
//! quaternions. So a difference counts only in a scalar of one of two shapes, neither of which
//! can rest on such a condition:
//!
//! - *Arithmetic* on that scalar of both sides and nothing else, as in `a - b` or `(a + b) / 2`.
//! - A *fold*: one commutative operation on something of each side, as in `a + b.abs()`.
//!
//! A difference that exact division would remove is rounding, and does not count either.

use super::number::Number;
use super::{Function, Inst, Op, Ty, Value};

const SAMPLES: [[i128; 3]; 4] = [[1, 2, 7], [13, 5, 3], [41, 100, 19], [3, -5, 2]];
const ROUNDING: f64 = 1e-5;

/// What a value is computed from.
#[derive(Clone, Copy, Default)]
struct Sources {
    left: bool,
    right: bool,
    /// The one scalar of the elements that it reads, if it reads any.
    scalar: Option<usize>,
    is_more_than_arithmetic: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Arithmetic,
    Fold,
}

type Element = Vec<Option<Number>>;

fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, Cast | FromHalf | ToHalf | Neg | Abs | Add | Sub | Mul | Div | Shl | Shr)
        || matches!(op, Sqrt | MulAdd | Math(_) | FastDiv | FastSqrt | FastMulAdd | FastMath(_))
}

impl Function {
    /// `param` gives the bits of a parameter, if they are known.
    pub fn is_provably_not_associative(&self, param: &dyn Fn(u32) -> Option<u64>) -> bool {
        let suspects = self.suspects();
        let is_wrong_for = |sample: &[i128; 3]| {
            let differences = |is_exact| {
                let [a, b, c] = sample.map(|value| self.sample(value, is_exact));
                let combine = |left: &Element, right: &Element| self.on(left, right, param);
                let [first, second] =
                    [combine(&combine(&a, &b), &c), combine(&a, &combine(&b, &c))];
                move |scalar: usize| Some(differ(first[scalar]?, second[scalar]?))
            };
            let (as_written, if_exact) = (differences(false), differences(true));
            suspects.iter().any(|&(scalar, shape)| {
                let is_fold = shape == Shape::Fold;
                (is_fold || sample.iter().all(|&value| value > 0))
                    && as_written(scalar) == Some(true)
                    && if_exact(scalar).unwrap_or(is_fold)
            })
        };
        !suspects.is_empty() && SAMPLES.iter().any(is_wrong_for)
    }

    fn suspects(&self) -> Vec<(usize, Shape)> {
        if (0..self.outputs.len()).all(|scalar| self.operation_on(scalar).is_some()) {
            return Vec::new();
        }
        let sources = self.sources();
        let shape = |(scalar, &output): (usize, &Value)| {
            let whole = sources[output.index()];
            let output = match self.inst(output) {
                Inst::Apply(Op::ToHalf, [unrounded, ..]) => unrounded,
                _ => output,
            };
            let is_fold = matches!(self.inst(output), Inst::Apply(op, [a, b, _])
            if op.identity(self.ty(output)).is_some() && {
                let [a, b] = [a, b].map(|operand| sources[operand.index()]);
                a.left != a.right && (a.left, a.right) == (b.right, b.left)
            });
            match () {
                _ if self.operation_on(scalar).is_some() => None,
                _ if is_fold => Some((scalar, Shape::Fold)),
                _ if whole.is_more_than_arithmetic || whole.scalar != Some(scalar) => None,
                _ => Some((scalar, Shape::Arithmetic)),
            }
        };
        self.outputs.iter().enumerate().filter_map(shape).collect()
    }

    fn sources(&self) -> Vec<Sources> {
        let mut all: Vec<Sources> = Vec::with_capacity(self.body.len());
        let scalars = self.outputs.len();
        for inst in self.insts() {
            let mut own = Sources::default();
            match *inst {
                Inst::Input(input) => {
                    own.scalar = Some(input as usize % scalars);
                    own.left = (input as usize) < scalars;
                    own.right = !own.left;
                }
                Inst::Const(_) | Inst::Param(_) => {}
                Inst::Apply(op, operands) => {
                    own.is_more_than_arithmetic = !is_arithmetic(op);
                    for part in operands.map(|operand| all[operand.index()]) {
                        let is_another = own.scalar.zip(part.scalar).is_some_and(|(a, b)| a != b);
                        own.is_more_than_arithmetic |= is_another || part.is_more_than_arithmetic;
                        own.scalar = own.scalar.or(part.scalar);
                        (own.left, own.right) = (own.left || part.left, own.right || part.right);
                    }
                }
                _ => (own.left, own.right, own.is_more_than_arithmetic) = (true, true, true),
            }
            all.push(own);
        }
        all
    }

    /// An element whose scalars are near `value`.
    fn sample(&self, value: i128, is_exact: bool) -> Element {
        let scalar = |(position, &output): (usize, &Value)| {
            let value = value + value.signum() * (position % 3) as i128;
            let is_half = matches!(self.inst(output), Inst::Apply(Op::ToHalf, _));
            Some(match self.ty(output) {
                Ty::Bool => Number::Int(value & 1),
                ty if ty.is_float() || is_half || is_exact => Number::Real(value as f64),
                ty => Number::of(ty, value as u64),
            })
        };
        self.outputs.iter().enumerate().map(scalar).collect()
    }

    /// What passes through a variable is not known, so branches need no following.
    fn on(&self, left: &Element, right: &Element, param: &dyn Fn(u32) -> Option<u64>) -> Element {
        let mut values: Element = Vec::with_capacity(self.body.len());
        for &(ty, inst) in &self.body {
            values.push(match inst {
                Inst::Input(input) => {
                    [left, right][input as usize / left.len()][input as usize % left.len()]
                }
                Inst::Const(bits) => Some(Number::of(ty, bits)),
                Inst::Param(slot) => param(slot).map(|bits| Number::of(ty, bits)),
                Inst::Apply(op, operands) => match operands.map(|value| values[value.index()]) {
                    [Some(a), Some(b), Some(c)] => {
                        Number::apply(op, (self.ty(operands[0]), ty), [a, b, c])
                    }
                    _ => None,
                },
                _ => None,
            });
        }
        self.outputs.iter().map(|output| values[output.index()]).collect()
    }
}

fn differ(a: Number, b: Number) -> bool {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a != b,
        _ => (a.real() - b.real()).abs() > ROUNDING * a.real().abs().max(b.real().abs()).max(1.0),
    }
}
