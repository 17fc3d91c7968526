//! What a valid kernel is. Each is checked before its first build.

use super::{Function, Inst, Kernel, Nesting, Op, Ty, Value};

impl Kernel {
    /// Names the first instruction that breaks a rule.
    pub fn verify(&self) -> Result<(), String> {
        self.functions().try_for_each(|function| self.verify_function(function))
    }

    fn verify_function(&self, function: &Function) -> Result<(), String> {
        let (nesting, len) = (Nesting::of(function), function.body.len());
        let is_visible = |value: Value, at: usize| {
            value.index() < at
                && (function.inst(value).is_global()
                    || nesting.parent(value.index()).is_none()
                    || nesting.dominates(value.index(), at))
        };
        for (at, &(ty, inst)) in function.body.iter().enumerate() {
            let mut sees_operands = true;
            inst.for_each_operand(|operand| sees_operands &= is_visible(operand, at));
            let is_nested = match inst {
                Inst::Else | Inst::End => nesting.parent(at).is_some(),
                Inst::Exit(block) => sees_operands && at < nesting.end(block.index()),
                _ => !inst.opens_block() || nesting.end(at) < len,
            };
            if !(sees_operands && is_nested && self.is_well_typed(function, ty, inst)) {
                return Err(format!("instruction {at}, {inst:?} of {ty:?}, is not valid"));
            }
        }
        match function.outputs.iter().find(|&&output| !is_visible(output, len)) {
            Some(output) => Err(format!("its output {output} is out of scope")),
            None => Ok(()),
        }
    }

    fn is_well_typed(&self, function: &Function, ty: Ty, inst: Inst) -> bool {
        let holds = |variable, ty| {
            matches!(function.inst(variable), Inst::Variable { .. }) && function.ty(variable) == ty
        };
        let buffer = |slot: u32| self.buffers.get(slot as usize);
        match inst {
            Inst::Param(slot) => self.params.get(slot as usize) == Some(&ty),
            Inst::Apply(op, operands) => match (op, operands.map(|operand| function.ty(operand))) {
                (Op::Cast | Op::FromHalf | Op::ToHalf, _) => true,
                (Op::Bitcast, [from, ..]) => from.size() == ty.size(),
                (Op::Eq | Op::Ne | Op::Lt | Op::Le, [a, b, _]) => a == b && ty == Ty::Bool,
                (Op::Select, types) => types == [Ty::Bool, ty, ty],
                (_, [first, ..]) => first == ty,
            },
            Inst::Get { variable, .. } => holds(variable, ty),
            Inst::Set { variable, value, .. } => holds(variable, function.ty(value)),
            Inst::Stream { buffer: slot, .. } | Inst::Load { buffer: slot, .. } => {
                buffer(slot).is_some()
            }
            Inst::Store { buffer: slot, .. } | Inst::Atomic { buffer: slot, .. } => {
                buffer(slot).is_some_and(|buffer| buffer.writable)
            }
            Inst::If(condition) => function.ty(condition) == Ty::Bool,
            Inst::Exit(block) => matches!(function.inst(block), Inst::Loop | Inst::Scope),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Layout, Primitive};

    #[test]
    fn only_valid_functions_pass() {
        let verify = |body: &[(Ty, Inst)], output| {
            let producer = Function { body: body.into(), outputs: vec![Value(output)] };
            let primitive = Primitive::Map(Layout::default());
            Kernel { buffers: vec![], params: vec![], producer, primitive }.verify().is_ok()
        };
        let not = |ty| (ty, Inst::Apply(Op::Not, [Value(0); 3]));
        let [flag, open, end] =
            [Inst::Const(1), Inst::If(Value(0)), Inst::End].map(|i| (Ty::Bool, i));
        assert!(verify(&[flag, open, not(Ty::Bool), end], 0));
        assert!(!verify(&[flag, open, not(Ty::Bool), end], 2), "used outside its block");
        assert!(!verify(&[flag, open], 0), "never closed");
        assert!(!verify(&[flag, not(Ty::U8)], 0), "mistyped");
        assert!(!verify(&[not(Ty::Bool)], 0), "used before it is defined");
        assert!(!verify(&[(Ty::U8, Inst::Param(0))], 0), "no such parameter");
    }
}
