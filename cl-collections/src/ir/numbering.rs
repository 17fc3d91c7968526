//! Value numbering: a function under construction that computes nothing twice, and folds integer constants.

use rustc_hash::FxHashMap;

use super::{Function, Inst, Op, Ty, Value, fold_integers};

#[derive(Default)]
pub struct Numbered {
    pub function: Function,
    /// The pure instructions that are visible here.
    visible: FxHashMap<(Ty, Inst), Value>,
}

impl Numbered {
    pub fn pure(&mut self, ty: Ty, inst: Inst) -> Value {
        *self.visible.entry((ty, inst)).or_insert_with(|| self.function.push(ty, inst))
    }

    /// Hides the instructions from `first` on, as the end of their block does.
    pub fn hide_from(&mut self, first: usize) {
        for (index, entry) in self.function.body.iter().enumerate().skip(first) {
            if self.visible.get(entry).is_some_and(|value| value.index() == index) {
                self.visible.remove(entry);
            }
        }
    }

    /// In the type of `a`.
    pub fn with(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.apply(self.function.ty(a), op, [a, b, a])
    }

    /// Makes a function of `old`'s instructions, each as `add` gives it with its new operands.
    pub fn rewrite(
        old: &Function,
        mut add: impl FnMut(&mut Numbered, usize, (Ty, Inst)) -> Value,
    ) -> Function {
        let (mut out, mut block_starts) = (Numbered::default(), Vec::new());
        let mut moved_to = Vec::<Value>::with_capacity(old.body.len());
        for (at, &(ty, mut inst)) in old.body.iter().enumerate() {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            if matches!(inst, Inst::Else | Inst::End) {
                block_starts.pop().into_iter().for_each(|start| out.hide_from(start));
            }
            if inst.opens_block() || inst == Inst::Else {
                block_starts.push(out.function.body.len());
            }
            moved_to.push(add(&mut out, at, (ty, inst)));
        }
        out.function.outputs = old.outputs.iter().map(|output| moved_to[output.index()]).collect();
        out.function.prune();
        out.function
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.pure(ty, Inst::Const(bits & ty.mask()))
    }

    pub fn apply(&mut self, ty: Ty, op: Op, operands: [Value; 3]) -> Value {
        let known = operands.map(|operand| self.function.constant(operand));
        let operand = self.function.ty(operands[0]);
        let keeps = |side: usize| {
            !ty.is_float() && self.function.ty(operands[side]) == ty && {
                let is_right = side == 0 && matches!(op, Op::Sub | Op::Shl | Op::Shr);
                known[1 - side]
                    .is_some_and(|bits| op.identity(ty) == Some(bits) || (is_right && bits == 0))
            }
        };
        match (op, known) {
            (Op::Select, [Some(flag), ..]) => return operands[2 - flag as usize],
            (Op::Select, _) if operands[1] == operands[2] => return operands[1],
            (_, [Some(a), Some(b), _]) if !operand.is_float() && !ty.is_float() => {
                let b = self.function.ty(operands[1]).integer(b);
                if let Some(result) = fold_integers(op, operand.integer(a), b, ty.bits()) {
                    return self.constant(ty, result as u64);
                }
            }
            _ if keeps(0) => return operands[0],
            _ if keeps(1) => return operands[1],
            _ => {}
        }
        self.pure(ty, Inst::Apply(op, operands))
    }
}
