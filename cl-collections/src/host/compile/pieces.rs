//! Rewrites a producer for pieces of a block. An index that is linear in the element's own is then
//! computed and checked once, and its load reads neighbours.

use super::strides::{Rule, Strides};
use crate::ir::{Function, Inst, Numbered, Op, Piece, Steady, Ty, Value};

struct Rewriter<'a> {
    old: &'a Function,
    strides: Strides,
    out: Numbered,
    /// Of a value with a step, its first.
    moved_to: Vec<Value>,
    /// Of 32 and of 64 bits.
    lanes: [Value; 2],
}

/// Only for a function that writes nothing, since a piece can end after its elements have begun.
pub fn in_pieces(old: &Function) -> Option<Function> {
    if old.insts().all(|inst| *inst != Inst::Input(0))
        || old.insts().any(|it| matches!(it, Inst::Note(_)))
    {
        return None;
    }
    let (mut out, mut block_starts) = (Numbered::default(), Vec::new());
    let lanes = [Ty::U32, Ty::U64].map(|ty| out.pure(ty, Inst::Piece(Piece::Lane)));
    let mut this = Rewriter { old, strides: Strides::of(old), out, moved_to: Vec::new(), lanes };
    for &(ty, inst) in &old.body {
        match inst {
            Inst::Else => this.out.hide_from(*block_starts.last()?),
            Inst::End => this.out.hide_from(block_starts.pop()?),
            _ if inst.opens_block() => block_starts.push(this.out.function.body.len()),
            _ => {}
        }
        let moved = this.instruction(ty, inst);
        this.moved_to.push(moved);
    }
    this.out.function.outputs = old.outputs.iter().map(|&it| this.in_each_lane(it)).collect();
    this.out.function.prune();
    Some(this.out.function)
}

impl Rewriter<'_> {
    fn first(&self, value: Value) -> Value {
        self.moved_to[value.index()]
    }

    fn in_each_lane(&mut self, value: Value) -> Value {
        let (ty, first) = (self.old.ty(value), self.first(value));
        let Some(step) = self.strides.step(value).filter(|&step| step != 0) else { return first };
        let lanes = self.lanes[usize::from(ty.size() == 8)];
        let lanes =
            if ty.is_signed_int() { self.out.apply(ty, Op::Bitcast, [lanes; 3]) } else { lanes };
        let size = self.out.constant(ty, step.unsigned_abs().into());
        let distance = self.out.with(Op::Mul, lanes, size);
        self.out.with(if step > 0 { Op::Add } else { Op::Sub }, first, distance)
    }

    fn instruction(&mut self, ty: Ty, mut inst: Inst) -> Value {
        match inst {
            Inst::Input(0) => return self.out.pure(ty, Inst::Piece(Piece::First)),
            Inst::Apply(op, operands) => {
                if let Some((rule, step)) = self.strides.rule(self.old, ty, op, operands) {
                    return self.follow(rule, (ty, step), op, operands);
                }
                let operands = operands.map(|operand| self.in_each_lane(operand));
                return self.out.apply(ty, op, operands);
            }
            Inst::Load { buffer, offset } if !self.strides.is_shared(offset) => {
                if let Some(step) = self.strides.step(offset) {
                    let run = Piece::Run { buffer, offset: self.first(offset), step };
                    return self.out.pure(ty, Inst::Piece(run));
                }
            }
            _ => {}
        }
        let keeps_first =
            matches!(inst, Inst::Set { variable, .. } if self.strides.step(variable).is_some());
        inst.for_each_operand_mut(|operand| {
            let is_variable = matches!(self.old.inst(*operand), Inst::Variable { .. });
            *operand = if keeps_first || is_variable {
                self.first(*operand)
            } else {
                self.in_each_lane(*operand)
            };
        });
        self.out.function.push(ty, inst)
    }

    fn steady(&mut self, result: Ty, what: Steady, operands: [Value; 3], steps: [i8; 2]) -> Value {
        let ty = self.out.function.ty(operands[0]);
        self.out.pure(result, Inst::Piece(Piece::Steady { what, ty, operands, steps }))
    }

    fn follow(&mut self, rule: Rule, (ty, step): (Ty, i8), op: Op, old: [Value; 3]) -> Value {
        let operands @ [a, b, c] = old.map(|operand| self.first(operand));
        let [x, y, z] = old.map(|operand| self.strides.step(operand).unwrap_or(0));
        match rule {
            Rule::Same => self.out.apply(ty, op, operands),
            Rule::Widening => {
                let narrow = self.steady(self.old.ty(old[0]), Steady::Unwrapped, operands, [x, 0]);
                self.out.apply(ty, op, [narrow; 3])
            }
            Rule::Comparison => {
                let flag = match op {
                    Op::Lt => self.steady(ty, Steady::Less, operands, [x, y]),
                    Op::Le => self.steady(ty, Steady::Less, [b, a, b], [y, x]),
                    _ => self.steady(ty, Steady::Equal, operands, [x, y]),
                };
                if matches!(op, Op::Le | Op::Ne) {
                    self.out.apply(ty, Op::Not, [flag; 3])
                } else {
                    flag
                }
            }
            Rule::Choice => {
                let mut is_less = || self.steady(Ty::Bool, Steady::Less, operands, [x, y]);
                let (mut flag, [then, otherwise], steps) = match op {
                    Op::Min => (is_less(), [a, b], [x, y]),
                    Op::Max => (is_less(), [b, a], [y, x]),
                    _ => (a, [b, c], [y, z]),
                };
                // A lone element has any step, and a border is mostly one.
                if steps[0] != steps[1] {
                    flag = self.steady(
                        Ty::Bool,
                        Steady::AloneUnless(steps[0] == step),
                        [flag; 3],
                        [0; 2],
                    );
                }
                self.out.apply(ty, Op::Select, [flag, then, otherwise])
            }
            Rule::Quotient(divisor) | Rule::Remainder(divisor) => {
                let divisor = divisor.map_or(b, |divisor| self.out.constant(ty, divisor));
                let quotient = self.steady(ty, Steady::Quotient, [a, divisor, a], [x, 0]);
                if let Rule::Quotient(_) = rule {
                    return quotient;
                }
                let multiple = self.out.with(Op::Mul, quotient, divisor);
                self.out.with(Op::Sub, a, multiple)
            }
            Rule::Scaled([dividend, factor]) => {
                let steps = [self.strides.step(dividend).unwrap_or(0), 0];
                self.steady(
                    ty,
                    Steady::Scaled,
                    [self.first(dividend), self.first(factor), b],
                    steps,
                )
            }
        }
    }
}
