//! Rewrites each operation into those that lanes of 4 and 8 bytes have.
//!
//! In the result a `Bitcast` changes no lane, and only `Cast`s between lane types remain.

use crate::host::lanes::lane_size;
use crate::ir::{Function, Inst, Numbered, Op, Ty, Value};

pub fn lower(function: &Function) -> Function {
    lower_beside_packed(function, &|_| false)
}

/// A value that `varies` has lanes of its own size, so most of its operations stay as they are.
pub fn lower_beside_packed(function: &Function, varies: &dyn Fn(Value) -> bool) -> Function {
    Numbered::rewrite(function, |out, at, (ty, inst)| match inst {
        Inst::Apply(op, operands) => varies(Value(at as u32))
            .then(|| out.packed(ty, op, operands))
            .flatten()
            .unwrap_or_else(|| out.lowered(ty, op, operands)),
        Inst::Const(_) => out.pure(ty, inst),
        _ => out.function.push(ty, inst),
    })
}

/// Whether it is an operation that `lower` never leaves.
pub fn is_packed(function: &Function, value: Value) -> bool {
    match function.inst(value) {
        Inst::Apply(Op::Cast, [from, ..]) if function.ty(from) == Ty::Bool => true,
        Inst::Apply(Op::Cast | Op::Add | Op::Sub | Op::Mul | Op::Not | Op::Shl | Op::Shr, _) => {
            is_narrow(function.ty(value))
        }
        _ => false,
    }
}

fn is_narrow(ty: Ty) -> bool {
    ty.size() < 4 && ty != Ty::Bool
}

impl Numbered {
    fn unary(&mut self, ty: Ty, op: Op, a: Value) -> Value {
        self.apply(ty, op, [a; 3])
    }

    /// Computes in the first operand's lane type.
    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(self.function.ty(a).widened(), op, [a, b, a])
    }

    fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let constant = self.constant(self.function.ty(a).widened(), bits);
        self.binary(op, a, constant)
    }

    fn relabelled(&mut self, ty: Ty, value: Value) -> Value {
        if self.function.ty(value) == ty { value } else { self.unary(ty, Op::Bitcast, value) }
    }

    /// A lane's low bits, extended as `ty` is held.
    fn wrapped(&mut self, ty: Ty, value: Value) -> Value {
        let lane = self.relabelled(ty.widened(), value);
        let lane = match (is_narrow(ty), ty.is_signed_int()) {
            (false, _) => value,
            (true, false) => self.with_constant(Op::And, lane, ty.mask()),
            (true, true) => {
                let spare = u64::from(32 - ty.bits());
                let raised = self.with_constant(Op::Shl, lane, spare);
                self.with_constant(Op::Shr, raised, spare)
            }
        };
        self.relabelled(ty, lane)
    }

    fn packed(&mut self, ty: Ty, op: Op, operands @ [a, b, c]: [Value; 3]) -> Option<Value> {
        let (from, second) = (self.function.ty(a), self.function.constant(b));
        let stays = match op {
            _ if ty.is_float() || from.is_float() => false,
            Op::Select if (second, self.function.constant(c)) == (Some(1), Some(0)) => {
                return Some(if ty == Ty::Bool { a } else { self.unary(ty, Op::Cast, a) });
            }
            Op::Cast | Op::Bitcast
                if from != ty && ty != Ty::Bool && ty.size().min(from.size()) < 4 =>
            {
                return Some(self.unary(ty, Op::Cast, a));
            }
            Op::Add | Op::Sub | Op::Not => true,
            Op::Mul => ty.size() == 2,
            Op::Shl | Op::Shr => second.is_some() && (op, ty) != (Op::Shr, Ty::I8),
            _ => false,
        };
        (stays && is_narrow(ty)).then(|| self.apply(ty, op, operands))
    }

    fn lowered(&mut self, ty: Ty, op: Op, operands @ [a, b, c]: [Value; 3]) -> Value {
        let from = self.function.ty(a);
        match op {
            Op::Cast => self.cast(ty, a),
            Op::Bitcast => self.wrapped(ty, a),
            Op::FastDiv => self.apply(ty, Op::Div, operands),
            Op::FastSqrt => self.apply(ty, Op::Sqrt, operands),
            Op::FastMath(function) => self.apply(ty, Op::Math(function), operands),
            Op::FastMulAdd => {
                let product = self.binary(Op::Mul, a, b);
                self.binary(Op::Add, product, c)
            }
            _ if from.is_float() || matches!(op, Op::FromHalf | Op::Select) => {
                self.apply(ty, op, operands)
            }
            Op::Not if ty == Ty::Bool => match self.function.inst(a) {
                Inst::Apply(Op::Not, [inner, ..]) => inner,
                _ => self.unary(ty, op, a),
            },
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max => {
                self.apply(ty, op, operands)
            }
            _ => {
                let lane = self.integer(ty, op, a, b);
                if op == Op::Shr { self.relabelled(ty, lane) } else { self.wrapped(ty, lane) }
            }
        }
    }

    /// The result is right in its low bits.
    fn integer(&mut self, ty: Ty, op: Op, a: Value, b: Value) -> Value {
        let lane = ty.widened();
        match op {
            Op::Neg => {
                let zero = self.constant(lane, 0);
                self.binary(Op::Sub, zero, a)
            }
            Op::Not => self.unary(lane, op, a),
            Op::CountOnes | Op::LeadingZeros => {
                let bits = self.wrapped(ty.unsigned(), a);
                let count = self.unary(lane, op, bits);
                let spare = if op == Op::LeadingZeros { lane.bits() - ty.bits() } else { 0 };
                self.with_constant(Op::Sub, count, spare.into())
            }
            Op::Shl | Op::Shr if is_narrow(ty) => {
                let count = self.with_constant(Op::And, b, u64::from(ty.bits() - 1));
                self.binary(op, a, count)
            }
            Op::MulHigh if is_narrow(ty) => {
                let product = self.binary(Op::Mul, a, b);
                self.with_constant(Op::Shr, product, ty.bits().into())
            }
            Op::Mul => self.product(a, b),
            Op::Div | Op::Rem if ty.is_signed_int() => self.signed_division(op, a, b),
            Op::Div | Op::Rem => self.division(op, a, b),
            _ => self.binary(op, a, b),
        }
    }

    /// Few instruction sets multiply 64-bit lanes.
    fn product(&mut self, a: Value, b: Value) -> Value {
        for (value, factor) in [(a, b), (b, a)] {
            match self.function.constant(factor) {
                Some(factor) if factor.is_power_of_two() => {
                    return self.with_constant(Op::Shl, value, factor.ilog2().into());
                }
                Some(factor) if factor.wrapping_sub(1).is_power_of_two() => {
                    let most = self.with_constant(Op::Shl, value, factor.ilog2().into());
                    return self.binary(Op::Add, most, value);
                }
                _ => {}
            }
        }
        self.binary(Op::Mul, a, b)
    }

    fn signed_division(&mut self, op: Op, a: Value, b: Value) -> Value {
        let lane = self.function.ty(a).widened();
        let signs =
            [a, b].map(|value| self.with_constant(Op::Shr, value, (lane.bits() - 1).into()));
        let with_sign = |this: &mut Self, value, sign| {
            let flipped = this.binary(Op::Xor, value, sign);
            this.binary(Op::Sub, flipped, sign)
        };
        let [dividend, divisor] = [(a, signs[0]), (b, signs[1])].map(|(value, sign)| {
            let size = with_sign(self, value, sign);
            self.relabelled(lane.unsigned(), size)
        });
        let size = self.division(op, dividend, divisor);
        let sign = if op == Op::Div { self.binary(Op::Xor, signs[0], signs[1]) } else { signs[0] };
        with_sign(self, size, sign)
    }

    fn division(&mut self, op: Op, a: Value, b: Value) -> Value {
        if self.function.ty(a) == Ty::U64
            && let [Some(a), Some(b)] = [a, b].map(|operand| self.as_u32(operand))
        {
            let narrow = self.division(op, a, b);
            return self.unary(Ty::U64, Op::Cast, narrow);
        }
        let quotient = match self.function.constant(b) {
            Some(divisor) if divisor.is_power_of_two() && op == Op::Rem => {
                return self.with_constant(Op::And, a, divisor - 1);
            }
            Some(divisor) if divisor.is_power_of_two() => {
                self.with_constant(Op::Shr, a, divisor.ilog2().into())
            }
            // Granlund and Montgomery's multiplier, whose top bit is added by halves.
            Some(divisor @ 1..) => {
                let (bits, shift) = (self.function.ty(a).widened().bits(), divisor.ilog2());
                let excess = (2u128 << shift) - u128::from(divisor);
                let multiplier = (excess << bits) / u128::from(divisor) + 1;
                let high = self.with_constant(Op::MulHigh, a, multiplier as u64);
                let rest = self.binary(Op::Sub, a, high);
                let half = self.with_constant(Op::Shr, rest, 1);
                let sum = self.binary(Op::Add, half, high);
                self.with_constant(Op::Shr, sum, shift.into())
            }
            _ => self.binary(Op::Div, a, b),
        };
        if op == Op::Div {
            return quotient;
        }
        let multiple = self.product(quotient, b);
        self.binary(Op::Sub, a, multiple)
    }

    fn cast(&mut self, to: Ty, value: Value) -> Value {
        let from = self.function.ty(value);
        let wide = |ty: Ty| if ty.is_signed_int() { Ty::I64 } else { Ty::U64 };
        let is_direct = lane_size(from) == lane_size(to);
        match (from.is_float(), to.is_float()) {
            _ if from == to => value,
            _ if from == Ty::Bool => {
                let bit = self.with_constant(Op::And, value, 1);
                self.cast(to, bit)
            }
            (false, true) if !is_direct && to == Ty::F64 => {
                let integer = self.cast(Ty::I64, value);
                self.cast(to, integer)
            }
            (true, false) if !is_direct && from == Ty::F32 => {
                let float = self.cast(Ty::F64, value);
                self.cast(to, float)
            }
            (true, false) if to.size() < from.size() => {
                let through = if is_direct { to.widened() } else { wide(to) };
                let mut integer = self.unary(through, Op::Cast, value);
                for (op, limit) in [(Op::Min, to.max_bits()), (Op::Max, to.min_bits())] {
                    integer = self.with_constant(op, integer, to.integer(limit) as u64);
                }
                self.cast(to, integer)
            }
            (false, false) if is_direct => self.wrapped(to, value),
            (false, false) if from.size() == 8 => {
                let low = self.low_half(value);
                self.wrapped(to, low)
            }
            _ => self.unary(to, Op::Cast, value),
        }
    }

    /// The halves of a product of two `u32`s, as random generators take them, stay in 32 bits.
    fn low_half(&mut self, value: Value) -> Value {
        let (op, product) = match self.function.inst(value) {
            Inst::Apply(Op::Shr, [product, count, _])
                if self.function.constant(count) == Some(32) =>
            {
                (Op::MulHigh, product)
            }
            _ => (Op::Mul, value),
        };
        if let Inst::Apply(Op::Mul, [a, b, _]) = self.function.inst(product)
            && let [Some(a), Some(b)] = [a, b].map(|factor| self.as_u32(factor))
        {
            return self.binary(op, a, b);
        }
        self.unary(Ty::U32, Op::Cast, value)
    }

    fn as_u32(&mut self, value: Value) -> Option<Value> {
        match self.function.inst(value) {
            Inst::Const(bits) if bits <= u32::MAX.into() => Some(self.constant(Ty::U32, bits)),
            Inst::Apply(Op::Cast, [half, ..]) if self.function.ty(half) == Ty::U32 => Some(half),
            _ => None,
        }
    }
}
