//! Where each value lives, and when its slot can be used again, so that a block stays in cache.

use rustc_hash::{FxHashMap, FxHashSet};

use super::divergence::Divergence;
use crate::ir::{Function, Inst, Nesting, Op, Piece, Value};

pub struct Liveness {
    owners: Vec<Value>,
    /// The variable and the offset, for a value that is read or computed in place there.
    pub cells: Vec<Option<(Value, usize)>>,
    /// The values and variables whose slots are free after each instruction.
    pub dying: Vec<Vec<Value>>,
}

impl Liveness {
    pub fn of(function: &Function, nesting: &Nesting, divergence: &Divergence) -> Liveness {
        let count = function.body.len();
        let mut owners: Vec<Value> = Vec::with_capacity(count);
        let mut last_uses: Vec<usize> = (0..count).collect();
        for (index, &inst) in function.insts().enumerate() {
            owners.push(match inst {
                Inst::Apply(Op::Bitcast, [operand, ..]) => owners[operand.index()],
                _ => Value(index as u32),
            });
            // An `Else` tests the condition again.
            let user = match (inst, nesting.parent(index)) {
                (Inst::Else, Some(block)) => function.body[block].1,
                _ => inst,
            };
            user.for_each_operand(|operand| {
                let defined = owners[operand.index()].index();
                last_uses[defined] = last_uses[defined].max(nesting.needed_until(defined, index));
            });
        }
        for output in &function.outputs {
            last_uses[owners[output.index()].index()] = count;
        }

        let mut liveness =
            Liveness { owners, cells: vec![None; count], dying: vec![Vec::new(); count + 1] };
        liveness.place_in_cells(function, nesting, divergence, &mut last_uses);
        for (index, inst) in function.insts().enumerate() {
            let has_slot = matches!(
                inst,
                Inst::Apply(..)
                    | Inst::Variable { .. }
                    | Inst::Get { .. }
                    | Inst::Stream { .. }
                    | Inst::Walk { .. }
                    | Inst::Piece(Piece::Run { .. } | Piece::Steady { .. })
                    | Inst::Load { .. }
                    | Inst::Atomic { .. }
            );
            if has_slot
                && liveness.owners[index].index() == index
                && liveness.cells[index].is_none()
            {
                liveness.dying[last_uses[index]].push(Value(index as u32));
            }
        }
        liveness
    }

    /// The value whose register this one is in.
    pub fn owner(&self, value: Value) -> Value {
        self.owners[value.index()]
    }

    /// A `Get` or a `Set` needs no copy if nothing else wants the cell while the value is in use.
    fn place_in_cells(
        &mut self,
        function: &Function,
        nesting: &Nesting,
        divergence: &Divergence,
        last_uses: &mut [usize],
    ) {
        let access = |inst: &Inst| match *inst {
            Inst::Get { variable, offset } | Inst::Set { variable, offset, .. } => {
                Some((variable, constant_offset(function, variable, offset)))
            }
            _ => None,
        };
        let computed = function.insts().filter_map(access).filter(|(_, offset)| offset.is_none());
        let indexed: FxHashSet<_> = computed.map(|(variable, _)| variable).collect();
        // With a computed offset, an access may be to any cell of its variable.
        let key = |(variable, offset): (Value, Option<usize>)| {
            (variable, offset.filter(|_| !indexed.contains(&variable)))
        };

        let (mut next_sets, mut upcoming) = (vec![0; function.body.len()], FxHashMap::default());
        for (index, (_, inst)) in function.body.iter().enumerate().rev() {
            if let Some(cell) = access(inst).map(key) {
                next_sets[index] = upcoming.get(&cell).copied().unwrap_or(usize::MAX);
                if matches!(inst, Inst::Set { .. }) {
                    upcoming.insert(cell, index);
                }
            }
        }

        let (mut busy_until, mut last_exit) = (FxHashMap::default(), 0);
        for (index, inst) in function.insts().enumerate() {
            last_exit = if matches!(inst, Inst::Exit(_)) { index } else { last_exit };
            let Some((variable, offset)) = access(inst) else { continue };
            let busy_until = busy_until.entry(key((variable, offset))).or_insert(variable.index());
            let resident = match *inst {
                Inst::Set { value, .. } => Some(self.owner(value)).filter(|&value| {
                    matches!(function.inst(value), Inst::Apply(..))
                        && !divergence.needs_mask[index]
                        && divergence.varies(value) == divergence.varies(variable)
                        && self.cells[value.index()].is_none()
                        && nesting.parent(value.index()) == nesting.parent(index)
                        && value.index() >= last_exit.max(*busy_until)
                }),
                _ => Some(Value(index as u32)),
            };
            *busy_until = index.max(*busy_until);
            if let (Some(value), Some(offset)) = (resident, offset)
                && last_uses[value.index()] < next_sets[index]
            {
                self.cells[value.index()] = Some((variable, offset));
                *busy_until = last_uses[value.index()].max(*busy_until);
                last_uses[variable.index()] = last_uses[variable.index()].max(*busy_until);
            }
        }
    }
}

/// The offset, if it is a constant inside the variable.
pub fn constant_offset(function: &Function, variable: Value, offset: Value) -> Option<usize> {
    let Inst::Variable { len } = function.inst(variable) else { return None };
    function.constant(offset).filter(|&offset| offset < len.into()).map(|offset| offset as usize)
}
