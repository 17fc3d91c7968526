//! Merges an operation into its only user, where one loop can do both.

use super::divergence::Divergence;
use crate::host::simd::Pair;
use crate::ir::{Function, Inst, Nesting, Op, Ty, Value};

pub struct Merged {
    /// The operation that an `Apply` does first, on the first two of its three operands.
    pub pairs: Vec<Option<Pair>>,
    /// Whether an `If` is taken where its condition is false.
    pub is_negated: Vec<bool>,
}

pub fn merge(function: &mut Function, nesting: &Nesting, divergence: &Divergence) -> Merged {
    let count = function.body.len();
    let mut uses = vec![0; count];
    for &inst in function.insts() {
        match inst {
            Inst::Apply(op, operands) => {
                operands[..op.arity()].iter().for_each(|operand| uses[operand.index()] += 1)
            }
            _ => inst.for_each_operand(|operand| uses[operand.index()] += 1),
        }
    }
    function.outputs.iter().for_each(|output| uses[output.index()] += 1);

    let mut merged = Merged { pairs: vec![None; count], is_negated: vec![false; count] };
    for index in 0..count {
        let mergeable = |value: Value| match function.inst(value) {
            Inst::Apply(op, operands)
                if uses[value.index()] == 1
                    && merged.pairs[value.index()].is_none()
                    && nesting.parent(value.index()) == nesting.parent(index) =>
            {
                Some((op, operands))
            }
            _ => None,
        };
        let (absorbed, inst) = match function.body[index].1 {
            Inst::If(flag) => {
                let Some((Op::Not, [opposite, ..])) = mergeable(flag) else { continue };
                merged.is_negated[index] = true;
                (flag, Inst::If(opposite))
            }
            Inst::Apply(second, [a, b, _]) if second.arity() == 2 => {
                let side =
                    |(inner, other, is_on_the_right)| {
                        let (first, [x, y, _]) =
                            mergeable(inner).filter(|_| divergence.varies(inner))?;
                        Pair::exists(function.ty(x), first, second, !divergence.varies(y))
                            .then_some((Pair { first, is_on_the_right }, inner, [x, y, other]))
                    };
                let found = [(a, b, false), (b, a, true)].into_iter().find_map(side);
                let Some((pair, inner, operands)) = found else { continue };
                merged.pairs[index] = Some(pair);
                (inner, Inst::Apply(second, operands))
            }
            _ => continue,
        };
        function.body[index].1 = inst;
        function.body[absorbed.index()] = (Ty::Bool, Inst::Const(0));
    }
    merged
}
