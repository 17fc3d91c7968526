//! Proves that an operator is not associative, by three elements for which the grouping matters.
//!
//! Many good operators are associative only on the values that they meet, such as residues or unit
//! quaternions. So a difference counts only in a scalar whose `Shape` leaves no room for such a
//! condition. A difference that exact division would remove is rounding, and does not count either.

use super::interpret::Numbers;
use super::number::Number;
use super::{Function, Inst, Nesting, Op, Ty, Value};

const ONES: [i128; 3] = [1; 3];
const SAMPLES: [[i128; 3]; 5] = [ONES, [1, 2, 7], [13, 5, 3], [41, 100, 19], [3, -5, 2]];
const ROUNDING: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// One commutative operation on something of each side, as in `a + b.abs()`.
    Fold,
    /// Arithmetic on that scalar of both sides, as in `(a + b) / 2`. Positive samples count.
    Arithmetic,
    /// Anything else of that integer alone, as in `(a * 31 + b) % m`. Only ones count.
    Own,
}

/// What a value is computed from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sources {
    left: bool,
    right: bool,
    /// The least and the greatest position of the scalars that it reads.
    scalars: Option<(usize, usize)>,
    is_more_than_arithmetic: bool,
}

impl Sources {
    fn and(self, other: Sources) -> Sources {
        let both = self.scalars.zip(other.scalars).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Sources {
            left: self.left || other.left,
            right: self.right || other.right,
            scalars: both.or(self.scalars).or(other.scalars),
            is_more_than_arithmetic: self.is_more_than_arithmetic || other.is_more_than_arithmetic,
        }
    }
}

fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, Cast | FromHalf | ToHalf | Neg | Abs | Add | Sub | Mul | Div | Shl | Shr)
        || matches!(op, Sqrt | MulAdd | Math(_) | FastDiv | FastSqrt | FastMulAdd | FastMath(_))
}

impl Function {
    /// `param` gives the bits of a parameter, if they are known.
    pub fn is_provably_not_associative(&self, param: &dyn Fn(u32) -> Option<u64>) -> bool {
        if (0..self.outputs.len()).all(|scalar| self.operation_on(scalar).is_some()) {
            return false;
        }
        let nesting = Nesting::of(self);
        let suspects = self.suspects(&nesting);
        let combine =
            |a: &Numbers, b: &Numbers| self.interpret(&nesting, &[&a[..], b].concat(), param);
        let is_wrong_for = |sample: &[i128; 3]| {
            let differences = |is_exact| {
                let [a, b, c] = sample.map(|value| self.sample(value, is_exact));
                let first = combine(&a, &b).and_then(|ab| combine(&ab, &c));
                let second = combine(&b, &c).and_then(|bc| combine(&a, &bc));
                move |scalar: usize| {
                    Some(differ(first.as_ref()?[scalar]?, second.as_ref()?[scalar]?))
                }
            };
            let counts = |shape| match shape {
                Shape::Fold => true,
                Shape::Arithmetic => sample.iter().all(|&value| value > 0),
                Shape::Own => *sample == ONES,
            };
            let as_written = differences(false);
            suspects.iter().any(|&(scalar, shape)| {
                counts(shape)
                    && as_written(scalar) == Some(true)
                    && differences(true)(scalar).unwrap_or(shape != Shape::Arithmetic)
            })
        };
        !suspects.is_empty() && SAMPLES.iter().any(is_wrong_for)
    }

    fn suspects(&self, nesting: &Nesting) -> Vec<(usize, Shape)> {
        let (sources, origins) = self.sources(nesting);
        let shape = |(scalar, &output): (usize, &Value)| {
            let (whole, output) = (sources[output.index()], origins[output.index()]);
            let is_fold = matches!(self.inst(output), Inst::Apply(op, [a, b, _])
            if op.identity(self.ty(output)).is_some() && {
                let [a, b] = [a, b].map(|operand| sources[operand.index()]);
                a.left != a.right && (a.left, a.right) == (b.right, b.left)
            });
            let shape = match () {
                _ if self.operation_on(scalar).is_some() => return None,
                _ if is_fold => Shape::Fold,
                _ if whole.scalars != Some((scalar, scalar)) => return None,
                _ if !whole.is_more_than_arithmetic => Shape::Arithmetic,
                _ if self.ty(output).is_float() => return None,
                _ => Shape::Own,
            };
            Some((scalar, shape))
        };
        self.outputs.iter().enumerate().filter_map(shape).collect()
    }

    /// For each instruction its sources, and the one that it is a copy of. A variable has those of
    /// what it holds, and a block those of what decides whether its code runs.
    fn sources(&self, nesting: &Nesting) -> (Vec<Sources>, Vec<Value>) {
        let (scalars, count) = (self.outputs.len(), self.body.len());
        let opaque = Sources { is_more_than_arithmetic: true, ..Sources::default() };
        let (mut all, mut origins) =
            (vec![Sources::default(); count], Vec::from_iter((0..count as u32).map(Value)));
        let mut at = 0;
        // What a loop's variables and exits had at the start of its last round.
        let mut rounds: Vec<Vec<Sources>> = Vec::new();
        while let Some(&(_, inst)) = self.body.get(at) {
            let mut own = Sources::default();
            inst.for_each_operand(|operand| own = own.and(all[operand.index()]));
            let deciders = |outside: Value| {
                nesting.between(at, outside.index()).fold(opaque, |sum, block| sum.and(all[block]))
            };
            match inst {
                Inst::Input(input) => {
                    let (scalar, left) = (input as usize % scalars, (input as usize) < scalars);
                    all[at] =
                        Sources { left, right: !left, scalars: Some((scalar, scalar)), ..own };
                }
                Inst::Apply(Op::ToHalf, [value, ..]) | Inst::Get { variable: value, .. } => {
                    (all[at], origins[at]) = (own, origins[value.index()]);
                }
                Inst::Apply(op, _) if is_arithmetic(op) => all[at] = own,
                Inst::Const(_) | Inst::Param(_) | Inst::Variable { .. } => all[at] = own,
                Inst::Set { variable, value, .. } => {
                    let replaces = nesting.parent(at) == nesting.parent(variable.index())
                        && self.inst(variable) == (Inst::Variable { len: 1 });
                    (all[variable.index()], origins[variable.index()]) = match replaces {
                        true => (all[value.index()], origins[value.index()]),
                        false => (own.and(deciders(variable)), variable),
                    };
                }
                Inst::Exit(block) => all[block.index()] = own.and(deciders(block)),
                Inst::Loop => rounds.push(all[..=at].to_vec()),
                Inst::End => {
                    let opener = nesting.parent(at).unwrap_or(0);
                    if self.body[opener].1 == Inst::Loop
                        && rounds.pop().is_some_and(|round| round != all[..=opener])
                    {
                        at = opener;
                        continue;
                    }
                }
                Inst::Scope | Inst::Else => {}
                _ => all[at] = own.and(opaque),
            }
            at += 1;
        }
        (all, origins)
    }

    /// An element whose scalars are near `value`.
    fn sample(&self, value: i128, is_exact: bool) -> Numbers {
        let has_halves = self.insts().any(|inst| matches!(inst, Inst::Apply(Op::FromHalf, _)));
        let scalar = |(position, ty): (usize, Ty)| {
            let value =
                if value == 1 { 1 } else { value + value.signum() * (position % 3) as i128 };
            Some(match ty {
                Ty::Bool => Number::Int(value & 1),
                _ if ty.is_float() || is_exact || (has_halves && ty == Ty::U16) => {
                    Number::Real(value as f64)
                }
                _ => Number::of(ty, value as u64),
            })
        };
        self.output_types().enumerate().map(scalar).collect()
    }
}

fn differ(a: Number, b: Number) -> bool {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a != b,
        _ => (a.real() - b.real()).abs() > ROUNDING * a.real().abs().max(b.real().abs()).max(1.0),
    }
}
