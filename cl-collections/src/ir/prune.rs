//! Removes what no output, store or fault depends on, so that unused columns are never read.

use super::{Function, Inst, Value};

impl Function {
    pub fn prune(&mut self) {
        let live = self.live_instructions();
        let mut moved_to = vec![Value(0); self.body.len()];
        let mut kept = 0;
        for index in (0..self.body.len()).filter(|&index| live[index]) {
            let (ty, mut inst) = self.body[index];
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            moved_to[index] = Value(kept as u32);
            self.body[kept] = (ty, inst);
            kept += 1;
        }
        self.body.truncate(kept);
        for output in &mut self.outputs {
            *output = moved_to[output.index()];
        }
    }

    fn live_instructions(&self) -> Vec<bool> {
        let count = self.body.len();
        let mut work: Vec<usize> = self.outputs.iter().map(|output| output.index()).collect();
        let mut block_of = vec![None; count];
        // An owner's followers live if it does: a variable's writes, a block's exits and markers.
        let mut first_follower = vec![None; count];
        let mut next_follower = vec![None; count];
        let mut open = Vec::new();
        for (index, inst) in self.insts().enumerate() {
            if !matches!(inst, Inst::Input(_) | Inst::Param(_) | Inst::Const(_)) {
                block_of[index] = open.last().copied();
            }
            let owner = match inst {
                Inst::Set { variable: owner, .. } | Inst::Exit(owner) => Some(owner.index()),
                Inst::Else => open.last().copied(),
                Inst::End => open.pop(),
                _ => None,
            };
            if let Some(owner) = owner {
                next_follower[index] = first_follower[owner].replace(index);
            }
            if inst.opens_block() {
                open.push(index);
            }
            if matches!(inst, Inst::Store { .. } | Inst::Atomic { .. } | Inst::Fault(_)) {
                work.push(index);
            }
        }

        let mut live = vec![false; count];
        while let Some(index) = work.pop() {
            if !std::mem::replace(&mut live[index], true) {
                self.body[index].1.for_each_operand(|operand| work.push(operand.index()));
                work.extend(block_of[index]);
                work.extend(std::iter::successors(first_follower[index], |&at| next_follower[at]));
            }
        }
        live
    }
}
