//! What a function costs for one element. The planner and both back ends decide by this.

use super::{Function, Inst, Op};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// All but its arguments and constants, as the code that a compiler has to handle.
    pub instructions: usize,
    /// Arithmetic alone.
    pub operations: usize,
    pub slow_operations: usize,
    pub has_loop: bool,
    /// Whether it reads at a computed index.
    pub has_load: bool,
    pub can_fault: bool,
}

impl Op {
    /// Whether it takes many times as long as an addition.
    pub fn is_slow(self) -> bool {
        matches!(self, Op::Math(_) | Op::Div | Op::Rem | Op::Sqrt)
    }
}

impl Cost {
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a Function>) -> Cost {
        let mut cost = Cost::default();
        for inst in functions.into_iter().flat_map(Function::insts) {
            match inst {
                Inst::Input(_) | Inst::Param(_) | Inst::Const(_) => continue,
                Inst::Apply(op, _) => {
                    cost.operations += 1;
                    cost.slow_operations += usize::from(op.is_slow());
                }
                Inst::Loop => cost.has_loop = true,
                Inst::Load { .. } => cost.has_load = true,
                Inst::Fault(_) => cost.can_fault = true,
                _ => {}
            }
            cost.instructions += 1;
        }
        cost
    }

    /// Whether it is straight code of at most so many operations, none of them slow.
    pub fn is_within(self, operations: usize) -> bool {
        !self.has_loop && self.slow_operations == 0 && self.operations <= operations
    }
}
