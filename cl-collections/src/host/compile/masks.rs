//! Rewrites a function so that all elements take the same way through it. Where they would part, a
//! mask says which are meant, and an index that differs picks from its array by selects.
//!
//! Only a check can still have a condition that varies.

use super::divergence::Divergence;
use super::liveness::constant_offset;
use crate::ir::{Function, Inst, Nesting, Op, Piece, Ty, Value};

const LONGEST_PICKED_ARRAY: u32 = 16;
/// Running so many instructions for nothing costs less than a branch that is hard to predict.
const LONGEST_UNSKIPPED: usize = 48;

/// A block with a mask.
#[derive(Clone, Copy)]
struct Masked {
    opener: usize,
    mask: Value,
    /// The new block, which is left once the mask is empty. A short arm has none.
    block: Option<Value>,
    /// The outermost block that elements have left from inside this one.
    exits_to: usize,
}

struct Masker<'a> {
    old: &'a Function,
    nesting: &'a Nesting,
    divergence: &'a Divergence,
    new: Function,
    moved_to: Vec<Value>,
    open: Vec<Masked>,
    zero: Value,
}

/// There is none for a long array that is indexed.
pub fn masked(old: &Function, nesting: &Nesting, divergence: &Divergence) -> Option<Function> {
    let mut has_mask =
        Vec::from_iter((0..old.body.len()).map(|at| divergence.varies(Value(at as u32))));
    for (at, &inst) in old.insts().enumerate() {
        if let Inst::Exit(target) = inst
            && divergence.varies(target)
        {
            for block in nesting.between(at, target.index()) {
                has_mask[block] |= matches!(old.body[block].1, Inst::Loop | Inst::Scope);
            }
        }
    }
    let mut new = Function::default();
    let zero = new.push(Ty::USIZE, Inst::Const(0));
    let moved_to = vec![zero; old.body.len()];
    let (mut this, mut at) =
        (Masker { old, nesting, divergence, new, moved_to, open: Vec::new(), zero }, 0);
    while at < old.body.len() {
        at += match has_mask[at] {
            true if old.body[at].1.opens_block() => this.open(at),
            _ => this.instruction(at).map(|()| 1)?,
        };
    }
    this.new.outputs = old.outputs.iter().map(|output| this.moved_to[output.index()]).collect();
    Some(this.new)
}

impl Masker<'_> {
    fn effect(&mut self, inst: Inst) -> Value {
        self.new.push(Ty::Bool, inst)
    }

    fn flag(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.effect(Inst::Apply(op, [a, b, a]))
    }

    fn get(&mut self, variable: Value) -> Value {
        self.effect(Inst::Get { variable, offset: self.zero })
    }

    fn set(&mut self, variable: Value, value: Value) {
        self.effect(Inst::Set { variable, offset: self.zero, value });
    }

    /// Where the elements are active and the flag holds.
    fn active(&mut self, flag: Option<Value>) -> Value {
        match (self.open.last().map(|it| it.mask).map(|mask| self.get(mask)), flag) {
            (Some(active), Some(flag)) => self.flag(Op::And, active, flag),
            (active, flag) => active.or(flag).unwrap_or_else(|| self.effect(Inst::Const(1))),
        }
    }

    fn leave_if_empty(&mut self) {
        let Some(&Masked { mask, block: Some(block), .. }) = self.open.last() else { return };
        let mask = self.get(mask);
        let any = self.effect(Inst::Piece(Piece::Any(mask)));
        let none = self.flag(Op::Not, any, any);
        for inst in [Inst::If(none), Inst::Exit(block), Inst::End] {
            self.effect(inst);
        }
    }

    fn enter(&mut self, opener: usize, inst: Inst, flag: Option<Value>, exits_to: usize) {
        let (first, mask) = (self.active(flag), self.effect(Inst::Variable { len: 1 }));
        self.set(mask, first);
        let mut inside = opener..self.nesting.end(opener);
        let jumps = |at: usize| match self.old.body[at].1 {
            Inst::Fault(_) => self.old.check_at(at - 1).is_none(),
            inst => matches!(inst, Inst::Loop | Inst::Exit(_)),
        };
        let is_short = flag.is_some() && inside.len() <= LONGEST_UNSKIPPED && !inside.any(jumps);
        let block = (!is_short).then(|| self.effect(inst));
        self.moved_to[opener] = block.unwrap_or(self.zero);
        self.open.push(Masked { opener, mask, block, exits_to });
        if flag.is_some() {
            self.leave_if_empty();
        }
    }

    /// Gives how many instructions it took.
    fn open(&mut self, at: usize) -> usize {
        let Inst::If(flag) = self.old.body[at].1 else {
            self.enter(at, self.old.body[at].1, None, at);
            return 1;
        };
        let flag = Some(self.moved_to[flag.index()]);
        match self.old.body[at + 1..] {
            [(_, fault @ Inst::Fault(_)), (_, Inst::End), ..] => {
                let fails = self.active(flag);
                [Inst::If(fails), fault, Inst::End].into_iter().for_each(|it| _ = self.effect(it));
            }
            [(_, Inst::Exit(target)), (_, Inst::End), ..] => self.exit(target, flag),
            _ => {
                self.enter(at, Inst::Scope, flag, at);
                return 1;
            }
        }
        3
    }

    fn exit(&mut self, target: Value, flag: Option<Value>) {
        let leaving = self.active(flag);
        let staying = self.flag(Op::Not, leaving, leaving);
        let Some(innermost) = self.open.last_mut() else { return };
        innermost.exits_to = innermost.exits_to.min(target.index());
        let (block, end) = (innermost.block, self.open.len() - usize::from(flag.is_none()));
        let left = self.open[..end].iter().filter(|it| it.opener >= target.index());
        for mask in Vec::from_iter(left.map(|it| it.mask)) {
            let before = self.get(mask);
            let after = self.flag(Op::And, before, staying);
            self.set(mask, after);
        }
        match flag {
            Some(_) => self.leave_if_empty(),
            None => drop(block.map(|block| self.effect(Inst::Exit(block)))),
        }
    }

    fn close(&mut self, Masked { opener, block, exits_to, .. }: Masked, marker: Inst) {
        if block.is_some() {
            self.effect(Inst::End);
        }
        if let (Inst::Else, Inst::If(flag)) = (marker, self.old.body[opener].1) {
            let flag = self.moved_to[flag.index()];
            let opposite = self.flag(Op::Not, flag, flag);
            self.enter(opener, Inst::Scope, Some(opposite), exits_to);
        } else if let Some(outer) = self.open.last_mut().filter(|_| exits_to < opener) {
            outer.exits_to = outer.exits_to.min(exits_to);
            self.leave_if_empty();
        }
    }

    fn instruction(&mut self, at: usize) -> Option<()> {
        let (ty, old) = self.old.body[at];
        let mut inst = old;
        inst.for_each_operand_mut(|operand| *operand = self.moved_to[operand.index()]);
        match old {
            Inst::Else | Inst::End => {
                match self.open.pop_if(|it| Some(it.opener) == self.nesting.parent(at)) {
                    Some(masked) => self.close(masked, old),
                    None => drop(self.effect(old)),
                }
            }
            Inst::Exit(target) if self.divergence.varies(target) => self.exit(target, None),
            Inst::Get { variable, offset } | Inst::Set { variable, offset, .. }
                if self.divergence.varies(variable) || self.divergence.varies(offset) =>
            {
                let cells = self.cells(variable, offset)?;
                self.moved_to[at] = self.access(at, inst, cells)?;
            }
            _ => self.moved_to[at] = self.new.push(ty, inst),
        }
        Some(())
    }

    /// The offsets that an access can have, each with the flag that it does, unless it is certain.
    fn cells(&mut self, variable: Value, offset: Value) -> Option<Vec<(Value, Option<Value>)>> {
        let Inst::Variable { len } = self.old.inst(variable) else { return None };
        let moved = self.moved_to[offset.index()];
        if constant_offset(self.old, variable, offset).is_some() {
            return Some(vec![(moved, None)]);
        }
        let short = self.new.push(Ty::U32, Inst::Apply(Op::Cast, [moved; 3]));
        let cell = |cell: u32| {
            let [offset, number] =
                [Ty::USIZE, Ty::U32].map(|ty| self.new.push(ty, Inst::Const(cell.into())));
            (offset, Some(self.flag(Op::Eq, short, number)))
        };
        (len <= LONGEST_PICKED_ARRAY).then(|| (0..len).map(cell).collect())
    }

    fn access(
        &mut self,
        at: usize,
        inst: Inst,
        cells: Vec<(Value, Option<Value>)>,
    ) -> Option<Value> {
        let (Inst::Get { variable, .. } | Inst::Set { variable, .. }) = inst else { return None };
        let (ty, mut result) = (self.new.ty(variable), None);
        for (offset, mut flag) in cells {
            if self.divergence.needs_mask[at] {
                flag = Some(self.active(flag));
            }
            let held = self.new.push(ty, Inst::Get { variable, offset });
            let mut choose = |a, b| {
                flag.map_or(a, |flag| self.new.push(ty, Inst::Apply(Op::Select, [flag, a, b])))
            };
            result = Some(match (inst, result) {
                (Inst::Set { value, .. }, _) => {
                    let value = choose(value, held);
                    self.effect(Inst::Set { variable, offset, value })
                }
                (_, Some(earlier)) => choose(held, earlier),
                _ => held,
            });
        }
        result
    }
}
