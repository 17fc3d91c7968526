//! Which integers go up by a fixed step from each element to the next, as far as a piece goes.

use crate::ir::{Function, Inst, Nesting, Op, Ty, Value};

/// A division leaves pieces about this long, at least, or it is done in each lane.
const SHORTEST_PERIOD: u64 = 48;

/// For each value and variable its step, which is 0 if all elements share it.
pub struct Strides(Vec<Option<i8>>);

/// How an operation's result follows from its operands' first values.
#[derive(Clone, Copy)]
pub enum Rule {
    /// By the same operation.
    Same,
    Widening,
    Comparison,
    Choice,
    /// The operand is divided by this constant, or else by the second one.
    Quotient(Option<u64>),
    Remainder(Option<u64>),
    /// A shift of the upper half of this product, as the library divides.
    Scaled([Value; 2]),
}

impl Strides {
    pub fn of(function: &Function) -> Strides {
        let (count, nesting) = (function.body.len(), Nesting::of(function));
        // A block has a step of 0 while all elements go through it together.
        let (mut this, mut is_set) = (Strides(vec![Some(0); count]), vec![false; count]);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (at, &(ty, inst)) in function.body.iter().enumerate() {
                let together = |outside: Value| {
                    nesting.between(at, outside.index()).all(|it| this.0[it] == Some(0))
                };
                let (owner, step) = match inst {
                    Inst::Set { variable, offset, value } => (
                        variable,
                        this.step(value).filter(|_| this.is_shared(offset) && together(variable)),
                    ),
                    Inst::Get { variable, offset } => {
                        let step = this.step(variable).filter(|_| this.is_shared(offset));
                        this.0[at] = step;
                        (variable, step)
                    }
                    Inst::Exit(block) => (block, together(block).then_some(0)),
                    Inst::Variable { .. } | Inst::Loop | Inst::Scope => continue,
                    _ => {
                        this.0[at] = match inst {
                            Inst::Input(0) => Some(1),
                            Inst::Input(_) | Inst::Stream { .. } | Inst::Walk { .. } => None,
                            Inst::Apply(op, operands) => {
                                this.rule(function, ty, op, operands).map(|it| it.1)
                            }
                            Inst::Load { offset: on, .. } | Inst::If(on) => {
                                this.is_shared(on).then_some(0)
                            }
                            _ => Some(0),
                        };
                        continue;
                    }
                };
                let (old, was_set) =
                    (this.step(owner), std::mem::replace(&mut is_set[owner.index()], true));
                this.0[owner.index()] = step.filter(|_| !was_set || step == old);
                has_changed |= this.step(owner) != old;
            }
        }
        this
    }

    pub fn step(&self, value: Value) -> Option<i8> {
        self.0[value.index()]
    }

    pub fn is_shared(&self, value: Value) -> bool {
        self.step(value) == Some(0)
    }

    /// With the result's step, if it has one.
    pub fn rule(
        &self,
        function: &Function,
        ty: Ty,
        op: Op,
        [a, b, c]: [Value; 3],
    ) -> Option<(Rule, i8)> {
        if let (Op::Shr, Inst::Apply(Op::MulHigh, [dividend, factor, _])) = (op, function.inst(a))
            && (ty, self.step(factor), self.step(b)) == (Ty::U64, Some(0), Some(0))
            && self.step(dividend).is_some_and(|step| step != 0)
        {
            return Some((Rule::Scaled([dividend, factor]), 0));
        }
        let (x, y, z, from) = (self.step(a)?, self.step(b)?, self.step(c)?, function.ty(a));
        let constant = |value| function.constant(value).map(|bits| ty.integer(bits));
        let times = |step: i8, factor: i128| {
            Some((Rule::Same, i8::try_from(factor * i128::from(step)).ok()?))
        };
        let is_long = |divisor: i128| {
            divisor >= i128::from(SHORTEST_PERIOD * u64::from(x.unsigned_abs())) && y == 0
        };
        let power =
            |bits: i128| Some(1u64 << bits).filter(|&it| is_long(it.into()) && !ty.is_signed_int());
        match op {
            _ if [x, y, z] == [0; 3] => Some((Rule::Same, 0)),
            Op::Eq | Op::Ne | Op::Lt | Op::Le => Some((Rule::Comparison, 0)),
            _ if ty.is_float() || ty.size() < 4 => None,
            Op::Cast if ty.size() > from.size() => Some((Rule::Widening, x)),
            Op::Cast | Op::Bitcast => Some((Rule::Same, x)),
            Op::Add => Some((Rule::Same, x.checked_add(y)?)),
            Op::Sub => Some((Rule::Same, x.checked_sub(y)?)),
            Op::Neg | Op::Not => times(x, -1),
            Op::Mul => {
                constant(b).map_or_else(|| times(y, constant(a)?), |factor| times(x, factor))
            }
            Op::Shl => times(x, 1 << constant(b).filter(|count| (0..7).contains(count))?),
            Op::Select => Some((Rule::Choice, if y == 0 { z } else { y })),
            Op::Min | Op::Max => Some((Rule::Choice, if x == 0 { y } else { x })),
            Op::Div | Op::Rem if y != 0 || constant(b).is_some_and(|it| !is_long(it)) => None,
            Op::Div => Some((Rule::Quotient(None), 0)),
            Op::Rem => Some((Rule::Remainder(None), x)),
            Op::Shr => {
                let count = constant(b).filter(|&count| (0..ty.bits().into()).contains(&count))?;
                Some((Rule::Quotient(Some(power(count)?)), 0))
            }
            Op::And => {
                let period =
                    constant(b).map(|mask| mask + 1).filter(|&it| it > 0 && it & (it - 1) == 0)?;
                let bits = Some(period.ilog2()).filter(|&bits| bits < ty.bits())?;
                Some((Rule::Remainder(Some(power(bits.into())?)), x))
            }
            _ => None,
        }
    }
}
