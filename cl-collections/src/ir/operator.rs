//! Functions that combine two elements: the scalars of the left one, then those of the right.

use super::{Function, Inst, Op, Site, Ty};
use crate::error::FaultKind;

impl Function {
    /// The commutative operation that gives a scalar from that of both sides, if one does.
    pub fn operation_on(&self, scalar: usize) -> Option<Op> {
        let output = self.outputs[scalar];
        let Inst::Apply(op, [a, b, _]) = self.inst(output) else { return None };
        let pair = [scalar, scalar + self.outputs.len()].map(|input| Inst::Input(input as u32));
        let operands = [self.inst(a), self.inst(b)];
        let is_of_the_pair = pair.iter().all(|input| operands.contains(input));
        (is_of_the_pair && op.identity(self.ty(output)).is_some()).then_some(op)
    }

    /// The identity of an operator that applies one commutative operation to each scalar.
    pub fn commutative_identity(&self) -> Option<Vec<u64>> {
        let identity = |(scalar, ty)| self.operation_on(scalar)?.identity(ty);
        let identities = self.output_types().enumerate().map(identity);
        identities.collect::<Option<_>>().filter(|_| self.is_total())
    }

    /// Whether it adds each scalar of two elements.
    pub fn is_sum(&self) -> bool {
        self.is_total() && (0..self.outputs.len()).all(|at| self.operation_on(at) == Some(Op::Add))
    }

    pub fn is_integer_sum(&self) -> bool {
        self.is_sum() && !self.output_types().any(Ty::is_float)
    }

    fn operations_on_floats(&self) -> impl Iterator<Item = Op> {
        self.body.iter().filter_map(|&(ty, inst)| match inst {
            Inst::Apply(op, _) if ty.is_float() => Some(op),
            _ => None,
        })
    }

    pub fn applies_to_floats(&self, wanted: Op) -> bool {
        self.operations_on_floats().any(|op| op == wanted)
    }

    /// Whether any of its operations rounds.
    pub fn rounds(&self) -> bool {
        use Op::*;
        let is_exact =
            |op| matches!(op, Min | Max | Select | Abs | Neg | CopySign | Bitcast | FromHalf);
        !self.operations_on_floats().all(is_exact)
    }

    /// Whether a scan by it keeps a running sum of floats, beside what else is as cheap.
    pub fn is_running_float_sum(&self) -> bool {
        let costly =
            self.operations_on_floats().filter(|op| !matches!(op, Op::FromHalf | Op::Select));
        self.applies_to_floats(Op::Add) && costly.count() <= self.outputs.len()
    }

    /// The same without its faults on overflow, if it has any.
    pub fn wrapping(&self) -> Option<Function> {
        let overflows =
            |inst: &Inst| matches!(inst, Inst::Fault(Site { kind: FaultKind::Overflow, .. }));
        let mut wrapping = self.insts().any(overflows).then(|| self.clone())?;
        for (_, inst) in wrapping.body.iter_mut().filter(|(_, inst)| overflows(inst)) {
            *inst = Inst::Const(0);
        }
        wrapping.prune();
        Some(wrapping)
    }

    /// Whether every grouping gives the same bits, unless one overflows.
    pub fn is_exact(&self) -> bool {
        let truncates = |&(ty, inst): &(Ty, Inst)| {
            ty.is_float() || matches!(inst, Inst::Apply(Op::Div | Op::Shr, _))
        };
        // An `Option` can have any bits beside its flag.
        !self.body.iter().any(truncates) && !self.output_types().any(|ty| ty == Ty::Bool)
    }
}
