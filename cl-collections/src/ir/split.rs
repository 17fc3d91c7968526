//! Cuts a function in two, so that its costly start can run once for many values of its last input.

use super::{Function, Inst, Ty, Value};

/// With more, storing what passes between the parts costs more than a short loop does.
const MAX_PASSED_SCALARS: usize = 32;

impl Function {
    /// If a loop comes before the first use of the `last` input: a function of the earlier inputs
    /// that gives what the rest needs, and that rest, which takes those and then the last input.
    pub fn split_before_input(&self, last: u32) -> Option<[Function; 2]> {
        let (mut depth, mut cut) = (0, 0);
        for (at, &inst) in self.insts().enumerate() {
            let mut uses_last = false;
            inst.for_each_operand(|operand| uses_last |= self.inst(operand) == Inst::Input(last));
            if uses_last {
                break;
            }
            depth += usize::from(inst.opens_block());
            depth -= usize::from(inst == Inst::End);
            cut = if depth == 0 { at + 1 } else { cut };
        }
        let mut early = Function { body: self.body[..cut].into(), outputs: Vec::new() };
        early.has_loop().then_some(())?;

        let mut is_needed = vec![false; self.body.len()];
        self.outputs.iter().for_each(|output| is_needed[output.index()] = true);
        self.insts()
            .skip(cut)
            .for_each(|inst| inst.for_each_operand(|it| is_needed[it.index()] = true));
        let (mut late, mut moved_to) = (Function::default(), vec![Value(0); self.body.len()]);
        let mut uses_of_last = Vec::new();
        for (at, &(ty, mut inst)) in
            self.body.iter().enumerate().filter(|&(at, _)| at >= cut || is_needed[at])
        {
            let pass = |early: &mut Function, late: &mut Function, value| {
                early.outputs.push(value);
                late.push(ty, Inst::Input(early.outputs.len() as u32 - 1))
            };
            moved_to[at] = match inst {
                Inst::Input(input) if input == last => {
                    uses_of_last.push(late.body.len());
                    late.push(ty, inst)
                }
                Inst::Input(_) => {
                    let value = early.push(ty, inst);
                    pass(&mut early, &mut late, value)
                }
                Inst::Variable { len } if at < cut => {
                    let (own, variable) = (Value(at as u32), late.push(ty, inst));
                    for place in 0..len.min(MAX_PASSED_SCALARS as u32 + 1) {
                        let [before, offset] = [&mut early, &mut late]
                            .map(|it| it.push(Ty::USIZE, Inst::Const(place.into())));
                        let value = early.push(ty, Inst::Get { variable: own, offset: before });
                        let value = pass(&mut early, &mut late, value);
                        late.push(Ty::Bool, Inst::Set { variable, offset, value });
                    }
                    variable
                }
                _ if at < cut && !inst.is_global() => pass(&mut early, &mut late, Value(at as u32)),
                _ => {
                    inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
                    late.push(ty, inst)
                }
            };
        }
        uses_of_last
            .into_iter()
            .for_each(|at| late.body[at].1 = Inst::Input(early.outputs.len() as u32));
        late.outputs = self.outputs.iter().map(|output| moved_to[output.index()]).collect();
        early.prune();
        (early.outputs.len() <= MAX_PASSED_SCALARS).then_some([early, late])
    }
}
