//! What can differ between the active lanes. The rest is computed once for a block.

use crate::ir::{Function, Inst, Kernel, Nesting, Piece, Value};

pub struct Divergence {
    /// Of a value or a variable. Of a block, whether lanes can part there, to meet at its end.
    varies: Vec<bool>,
    /// Of a `Set`, whether lanes that are inactive there can read the variable later.
    pub needs_mask: Vec<bool>,
}

impl Divergence {
    pub fn of(function: &Function, nesting: &Nesting, kernel: &Kernel) -> Divergence {
        let count = function.body.len();
        let mut last_reads = vec![0; count];
        for (index, inst) in function.insts().enumerate() {
            if let Inst::Get { variable, .. } = inst {
                let last = &mut last_reads[variable.index()];
                *last = nesting.needed_until(variable.index(), index).max(*last);
            }
        }

        let (mut varies, mut needs_mask) = (vec![false; count], vec![false; count]);
        // What a loop assigns reaches its own start, so this repeats until nothing changes.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, &inst) in function.insts().enumerate() {
                let mut differs = false;
                inst.for_each_operand(|operand| differs |= varies[operand.index()]);
                let (affected, differs) = match inst {
                    Inst::Input(_)
                    | Inst::Stream { .. }
                    | Inst::Walk { .. }
                    | Inst::Piece(Piece::Lane | Piece::Run { .. })
                    | Inst::Atomic { .. } => (index, true),
                    Inst::Piece(Piece::Any(_)) => (index, false),
                    Inst::Load { buffer, .. } => {
                        (index, differs || kernel.buffers[buffer as usize].writable)
                    }
                    Inst::Set { variable, .. } => {
                        let is_read_after = |block: usize| {
                            let middle = nesting.middle(block);
                            let resumes = if index < middle { middle } else { nesting.end(block) };
                            varies[block] && last_reads[variable.index()] > resumes
                        };
                        needs_mask[index] =
                            nesting.between(index, variable.index()).any(is_read_after);
                        (variable.index(), differs || needs_mask[index])
                    }
                    Inst::Exit(target) => {
                        let mut inner = nesting.between(index, target.index());
                        (target.index(), inner.any(|block| varies[block]))
                    }
                    _ => (index, differs),
                };
                has_changed |= differs && !std::mem::replace(&mut varies[affected], true);
            }
        }
        Divergence { varies, needs_mask }
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varies[value.index()]
    }
}
