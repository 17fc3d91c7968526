//! Replaces each `Steady` with its first value, and arithmetic that says where its piece ends.

use crate::ir::{Function, Inst, Numbered, Op, Piece, Steady, Ty, Value};

pub fn with_limits(old: &Function) -> Function {
    let is_bound = bounds(old);
    Numbered::rewrite(old, |out, at, (ty, inst)| match inst {
        Inst::Piece(Piece::Steady { what, operands, steps, .. }) => {
            Limits(out).of(what, operands, steps, is_bound[at])
        }
        Inst::Apply(op, operands) => out.apply(ty, op, operands),
        Inst::Const(_) => out.pure(ty, inst),
        _ => out.function.push(ty, inst),
    })
}

/// The flags whose only use is to fault where they are false.
fn bounds(function: &Function) -> Vec<bool> {
    let count = function.body.len();
    let (mut is_only_checked, mut is_bound) = (vec![true; count], vec![true; count]);
    for output in &function.outputs {
        (is_only_checked[output.index()], is_bound[output.index()]) = (false, false);
    }
    for (at, &(_, inst)) in function.body.iter().enumerate().rev() {
        inst.for_each_operand(|operand| {
            is_only_checked[operand.index()] &= function.check_at(at).is_some();
            is_bound[operand.index()] &=
                matches!(inst, Inst::Apply(Op::Not, _)) && is_only_checked[at];
        });
    }
    is_bound
}

struct Limits<'a>(&'a mut Numbered);

impl Limits<'_> {
    fn like(&mut self, value: Value, bits: u64) -> Value {
        self.0.constant(self.0.function.ty(value), bits)
    }

    fn test(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.0.apply(Ty::Bool, op, [a, b, a])
    }

    fn converted(&mut self, ty: Ty, op: Op, value: Value) -> Value {
        if self.0.function.ty(value) == ty { value } else { self.0.apply(ty, op, [value; 3]) }
    }

    /// How many integers lie between the two.
    fn gap(&mut self, low: Value, high: Value) -> Value {
        let (difference, one) = (self.0.with(Op::Sub, high, low), self.like(low, 1));
        self.0.with(Op::Sub, difference, one)
    }

    /// Ends the piece where `step` has used up `room`, if the condition holds.
    fn end_within(&mut self, room: Value, step: i32, condition: Option<Value>) {
        let room = self.converted(self.0.function.ty(room).unsigned(), Op::Bitcast, room);
        let (room, step) = (
            self.converted(Ty::U64, Op::Cast, room),
            self.0.constant(Ty::U64, step.unsigned_abs().into()),
        );
        let mut place = self.0.with(Op::Div, room, step);
        if let Some(condition) = condition {
            let never = self.like(place, u64::MAX);
            place = self.0.apply(Ty::U64, Op::Select, [condition, place, never]);
        }
        self.0.pure(Ty::Bool, Inst::Piece(Piece::EndAt(place)));
    }

    fn end_before_wrap(&mut self, value: Value, step: i32) {
        let ty = self.0.function.ty(value);
        let [least, most] = [ty.min_bits(), ty.max_bits()].map(|bits| self.like(value, bits));
        let room = match step {
            0 => return,
            1.. => self.0.with(Op::Sub, most, value),
            _ => self.0.with(Op::Sub, value, least),
        };
        self.end_within(room, step, None);
    }

    fn end_at_once(&mut self, condition: Value) {
        let none = self.0.constant(Ty::U64, 0);
        self.end_within(none, 1, Some(condition));
    }

    fn of(&mut self, what: Steady, [a, b, c]: [Value; 3], steps: [i8; 2], is_bound: bool) -> Value {
        let [x, y] = steps.map(i32::from);
        if what == Steady::Less && is_bound && x > 0 && y == 0 {
            let room = self.gap(a, b);
            self.end_within(room, x, None);
            return self.test(Op::Lt, a, b);
        }
        self.end_before_wrap(a, x);
        self.end_before_wrap(b, y);
        match what {
            Steady::Unwrapped => a,
            Steady::AloneUnless(flag) => {
                let differs = if flag { self.0.apply(Ty::Bool, Op::Not, [a; 3]) } else { a };
                self.end_at_once(differs);
                a
            }
            Steady::Less => {
                let is_less = self.test(Op::Lt, a, b);
                if x != y {
                    let (room, nears) = match x > y {
                        true => (self.gap(a, b), is_less),
                        false => (self.0.with(Op::Sub, a, b), self.test(Op::Le, b, a)),
                    };
                    self.end_within(room, x - y, Some(nears));
                }
                is_less
            }
            Steady::Equal => {
                let is_equal = self.test(Op::Eq, a, b);
                if x != y {
                    let [low, high] = if x > y { [a, b] } else { [b, a] };
                    let (room, nears) = (self.gap(low, high), self.test(Op::Lt, low, high));
                    self.end_within(room, x - y, Some(nears));
                    self.end_at_once(is_equal);
                }
                is_equal
            }
            Steady::Quotient => self.quotient(a, b, x),
            Steady::Scaled => self.scaled([a, b, c], x),
        }
    }

    fn quotient(&mut self, a: Value, divisor: Value, step: i32) -> Value {
        let quotient = self.0.with(Op::Div, a, divisor);
        let multiple = self.0.with(Op::Mul, quotient, divisor);
        let rest = self.0.with(Op::Sub, a, multiple);
        let room = if step > 0 { self.gap(rest, divisor) } else { rest };
        self.end_within(room, step, None);
        if self.0.function.ty(a).is_signed_int() {
            let (either, zero) = (self.0.with(Op::Or, a, divisor), self.like(a, 0));
            let is_negative = self.test(Op::Lt, either, zero);
            self.end_at_once(is_negative);
        }
        quotient
    }

    /// The bits that the shift drops are a fraction, to which each element adds the factor. Both lose
    /// their lowest bits here, which can only end the piece early.
    fn scaled(&mut self, [a, factor, shift]: [Value; 3], step: i32) -> Value {
        let ([one, top], out) = ([1, 63].map(|bits| self.like(a, bits)), &mut *self.0);
        let (high, low) = (out.with(Op::MulHigh, a, factor), out.with(Op::Mul, a, factor));
        let (doubled, rest) = (out.with(Op::Shl, high, one), out.with(Op::Sub, top, shift));
        let (upper, lower) = (out.with(Op::Shl, doubled, rest), out.with(Op::Shr, low, shift));
        let fraction = out.with(Op::Or, upper, lower);
        let left = if step > 0 { out.apply(Ty::U64, Op::Not, [fraction; 3]) } else { fraction };
        // Halved, so that rounding up cannot overflow.
        let (left, each) = (out.with(Op::Shr, left, one), out.with(Op::Shr, factor, shift));
        let each = out.with(Op::Shr, each, one);
        let each = out.with(Op::Add, each, one);
        let room = out.with(Op::Div, left, each);
        self.end_within(room, step, None);
        self.0.with(Op::Shr, high, shift)
    }
}
