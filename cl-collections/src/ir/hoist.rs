//! Lets a value be used after its block has ended, as a slice's or an iterator's can be.

use super::{Function, Inst, Ty, Value};

impl Function {
    /// Each such use gets what the value was when it was last computed, through a variable.
    pub fn hoist_escaping_values(&mut self) {
        let escapes = self.escaping();
        if !escapes.contains(&true) {
            return;
        }
        let old = std::mem::take(self);
        let offset = self.push(Ty::USIZE, Inst::Const(0));
        let mut moved_to = vec![offset; old.body.len()];
        let mut kept_in = vec![None; old.body.len()];
        for (at, &(ty, inst)) in old.body.iter().enumerate().filter(|&(at, _)| escapes[at]) {
            match inst {
                Inst::Variable { .. } => moved_to[at] = self.push(ty, inst),
                _ => kept_in[at] = Some(self.push(ty, Inst::Variable { len: 1 })),
            }
        }
        let used = |this: &mut Function, moved_to: &[Value], value: Value| {
            let get = |variable| this.push(old.ty(value), Inst::Get { variable, offset });
            kept_in[value.index()].map_or(moved_to[value.index()], get)
        };
        for (at, &(ty, mut inst)) in old.body.iter().enumerate() {
            if escapes[at] && kept_in[at].is_none() {
                continue;
            }
            inst.for_each_operand_mut(|operand| *operand = used(self, &moved_to, *operand));
            moved_to[at] = self.push(ty, inst);
            if let Some(variable) = kept_in[at] {
                self.push(Ty::Bool, Inst::Set { variable, offset, value: moved_to[at] });
            }
        }
        self.outputs = old.outputs.iter().map(|&output| used(self, &moved_to, output)).collect();
    }

    fn escaping(&self) -> Vec<bool> {
        let (mut is_hidden, mut escapes) =
            (vec![false; self.body.len()], vec![false; self.body.len()]);
        let (mut visible, mut arm_starts) = (Vec::new(), Vec::new());
        for (at, inst) in self.insts().enumerate() {
            inst.for_each_operand(|operand| escapes[operand.index()] |= is_hidden[operand.index()]);
            if matches!(inst, Inst::Else | Inst::End) {
                let start = arm_starts.pop().unwrap_or(visible.len());
                visible.drain(start..).for_each(|inside| is_hidden[inside] = true);
            }
            if inst.opens_block() || *inst == Inst::Else {
                arm_starts.push(visible.len());
            } else if !inst.is_global() {
                visible.push(at);
            }
        }
        self.outputs.iter().for_each(|output| escapes[output.index()] |= is_hidden[output.index()]);
        escapes
    }
}
