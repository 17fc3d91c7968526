//! Index arithmetic in 32 bits, where a launch's arguments allow it.
//!
//! `usize` has 64 bits, which cost a GPU two to eight instructions each. The values that offsets
//! are computed from, and that depend only on the index and the parameters, can be bounded before
//! a launch. If each fits an `i32`, a narrowed copy of the producer gives the same results:
//! sign extension keeps sums, products and the order of unsigned values.

use super::{Function, Inst, Op, Ty, Value};

pub struct Narrowing {
    is_narrow: Vec<bool>,
}

type Interval = (i128, i128);

fn is_wide(ty: Ty) -> bool {
    matches!(ty, Ty::U64 | Ty::I64)
}

/// The operands that must be narrow for the operation to be, if it can be.
fn narrow_operands<'a>(function: &Function, op: Op, operands: &'a [Value]) -> Option<&'a [Value]> {
    let is_uniform = |value| matches!(function.inst(value), Inst::Const(_) | Inst::Param(_));
    let needed = match op {
        Op::Add | Op::Sub | Op::Mul | Op::Min | Op::Max | Op::Shr | Op::Div | Op::Rem => 0..2,
        Op::Select => 1..3,
        Op::MulHigh if is_uniform(operands[1]) && function.ty(operands[0]) == Ty::U64 => 0..1,
        Op::Cast | Op::Bitcast if is_wide(function.ty(operands[0])) => 0..1,
        Op::Cast if is_uniform(operands[0]) && !function.ty(operands[0]).is_float() => 0..0,
        _ => return None,
    };
    Some(&operands[needed])
}

impl Narrowing {
    /// Gives nothing unless some offset is computed in this way.
    pub fn of(function: &Function) -> Option<Narrowing> {
        let mut is_bounded = Vec::with_capacity(function.body.len());
        for &(ty, inst) in &function.body {
            let bounded = match inst {
                Inst::Input(_) | Inst::Param(_) => true,
                Inst::Const(bits) => i32::try_from(bits as i64).is_ok(),
                Inst::Apply(op, operands) => narrow_operands(function, op, &operands)
                    .is_some_and(|needed| needed.iter().all(|operand| is_bounded[operand.index()])),
                _ => false,
            };
            is_bounded.push(bounded && is_wide(ty));
        }

        let mut is_narrow = vec![false; function.body.len()];
        let mut has_computed_offset = false;
        for (index, &(_, inst)) in function.body.iter().enumerate().rev() {
            let needed = match &inst {
                Inst::Load { offset, .. } | Inst::Store { offset, .. }
                    if is_bounded[offset.index()] =>
                {
                    has_computed_offset |= matches!(function.inst(*offset), Inst::Apply(..));
                    std::slice::from_ref(offset)
                }
                Inst::Apply(op, operands) if is_narrow[index] => {
                    narrow_operands(function, *op, operands).unwrap_or_default()
                }
                _ => &[],
            };
            needed.iter().for_each(|operand| is_narrow[operand.index()] = true);
        }
        // What a narrow value is compared with is a bound of much the same size.
        for &(_, inst) in &function.body {
            if let Inst::Apply(Op::Eq | Op::Ne | Op::Lt | Op::Le, [a, b, _]) = inst
                && [a, b].iter().all(|operand| is_bounded[operand.index()])
                && [a, b].iter().any(|operand| is_narrow[operand.index()])
            {
                let mut work = vec![a, b];
                while let Some(value) = work.pop() {
                    if !std::mem::replace(&mut is_narrow[value.index()], true)
                        && let Inst::Apply(op, operands) = function.inst(value)
                    {
                        work.extend(narrow_operands(function, op, &operands).unwrap_or_default());
                    }
                }
            }
        }
        has_computed_offset.then_some(Narrowing { is_narrow })
    }

    /// Whether the narrowed function is right for these arguments.
    pub fn holds(&self, function: &Function, params: &[u64], len: usize) -> bool {
        let uniform = |value: Value| match function.body[value.index()] {
            (_, Inst::Const(bits)) => bits,
            (_, Inst::Param(slot)) => params[slot as usize],
            _ => 0,
        };
        let point = |value: Value| {
            let ty = function.ty(value);
            let number = if is_wide(ty) { Ty::I64 } else { ty }.integer(uniform(value));
            (number, number)
        };
        let mut intervals: Vec<Interval> = vec![(0, 0); function.body.len()];
        for index in (0..intervals.len()).filter(|&index| self.is_narrow[index]) {
            let interval = match function.body[index].1 {
                Inst::Input(_) => Some((0, len as i128)),
                Inst::Apply(Op::Cast, [operand, ..]) if !is_wide(function.ty(operand)) => {
                    Some(point(operand))
                }
                Inst::Apply(Op::MulHigh, [a, factor, _]) => {
                    let (low, high) = intervals[a.index()];
                    (low >= 0).then(|| (0, (high * i128::from(uniform(factor))) >> 64))
                }
                Inst::Apply(op, operands) => {
                    bound(op, operands.map(|operand| intervals[operand.index()]))
                }
                _ => Some(point(Value(index as u32))),
            };
            match interval {
                Some((low, high)) if low > i32::MIN.into() && high <= i32::MAX.into() => {
                    intervals[index] = (low, high)
                }
                _ => return false,
            }
        }
        true
    }

    pub fn apply(&self, function: &Function) -> Function {
        let mut out = Function::default();
        // Each value as it was, and then in 32 bits if it is narrow, or else as it was again.
        let mut moved: Vec<(Value, Value)> = Vec::with_capacity(function.body.len());
        let half = |ty| if ty == Ty::U64 { Ty::U32 } else { Ty::I32 };
        let convert =
            |out: &mut Function, value, ty| out.push(ty, Inst::Apply(Op::Cast, [value; 3]));
        for (&(ty, mut inst), &is_narrow) in function.body.iter().zip(&self.is_narrow) {
            let short = |operand: Value| moved[operand.index()].1;
            moved.push(match inst {
                Inst::Apply(op @ (Op::Eq | Op::Ne | Op::Lt | Op::Le), operands)
                    if operands.iter().all(|operand| self.is_narrow[operand.index()]) =>
                {
                    let flag = out.push(ty, Inst::Apply(op, operands.map(short)));
                    (flag, flag)
                }
                Inst::Apply(op, operands) if is_narrow => {
                    let narrow = match op {
                        Op::MulHigh => multiply_high(
                            &mut out,
                            short(operands[0]),
                            moved[operands[1].index()].0,
                        ),
                        _ => out.push(half(ty), Inst::Apply(op, operands.map(short))),
                    };
                    let signed = convert(&mut out, narrow, Ty::I32);
                    (convert(&mut out, signed, ty), narrow)
                }
                _ => {
                    inst.for_each_operand_mut(|operand| *operand = moved[operand.index()].0);
                    let value = out.push(ty, inst);
                    (value, if is_narrow { convert(&mut out, value, half(ty)) } else { value })
                }
            });
        }
        out.outputs = function.outputs.iter().map(|output| moved[output.index()].0).collect();
        out.prune();
        out
    }
}

/// Bits 64 and up of a `U32` times a `U64`.
fn multiply_high(out: &mut Function, a: Value, factor: Value) -> Value {
    let [shift, mask] = [32, u32::MAX.into()].map(|bits| out.push(Ty::U64, Inst::Const(bits)));
    let mut apply = |ty, op, a, b| out.push(ty, Inst::Apply(op, [a, b, a]));
    let a = apply(Ty::U64, Op::Cast, a, a);
    let [low, high] = [(Op::And, mask), (Op::Shr, shift)].map(|(op, operand)| {
        let half = apply(Ty::U64, op, factor, operand);
        apply(Ty::U64, Op::Mul, a, half)
    });
    let carry = apply(Ty::U64, Op::Shr, low, shift);
    let sum = apply(Ty::U64, Op::Add, high, carry);
    let top = apply(Ty::U64, Op::Shr, sum, shift);
    apply(Ty::U32, Op::Cast, top, top)
}

/// Bounds the result, unless the operands' signs or sizes make the narrow operation differ.
fn bound(op: Op, [a, b, c]: [Interval; 3]) -> Option<Interval> {
    let hull = |(a_low, a_high): Interval, (b_low, b_high): Interval| {
        (a_low.min(b_low), a_high.max(b_high))
    };
    let is_natural = a.0 >= 0 && b.0 >= 0;
    match op {
        Op::Add => Some((a.0 + b.0, a.1 + b.1)),
        Op::Sub => Some((a.0 - b.1, a.1 - b.0)),
        Op::Mul => [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1]
            .map(|product| (product, product))
            .into_iter()
            .reduce(hull),
        Op::Min | Op::Max => Some(hull(a, b)),
        Op::Select => Some(hull(b, c)),
        Op::Shr => (is_natural && b.1 < 32).then(|| (0, a.1 >> b.0)),
        Op::Div => is_natural.then(|| (0, a.1 / b.0.max(1))),
        Op::Rem => is_natural.then_some((0, b.1)),
        _ => Some(a),
    }
}
