//! Orders straight code so that operations of one kind stand together, which makes long runs.
//!
//! What all lanes share comes first. Any instruction but a store can run before a check that it
//! followed, since inactive lanes hold anything anyway.

use rustc_hash::FxHashMap;

use super::divergence::Divergence;
use crate::ir::{Function, Inst, Piece, Value};

/// Nothing moves further, or too many values would be waiting at once.
const WINDOW: usize = 256;
/// The first phase of what varies. Odd phases are those of runs.
const VARYING: usize = 1 << 16;

pub fn scheduled(
    old: &Function,
    divergence: &Divergence,
    is_in_run: &dyn Fn(Value) -> bool,
) -> Function {
    let count = old.body.len();
    // Each instruction's stretch, and its phase there.
    let mut keys = vec![(0, 0); count];
    let (mut stretch, mut at, mut last_fault, mut last_accesses) = (0, 0, 0, FxHashMap::default());
    while at < count {
        let (this, inst) = (Value(at as u32), old.body[at].1);
        let is_check = old.check_at(at).is_some();
        let moves = is_check
            || inst.is_global()
            || matches!(
                inst,
                Inst::Apply(..)
                    | Inst::Variable { .. }
                    | Inst::Get { .. }
                    | Inst::Set { .. }
                    | Inst::Stream { .. }
                    | Inst::Walk { .. }
                    | Inst::Piece(
                        Piece::First
                            | Piece::Lane
                            | Piece::Run { .. }
                            | Piece::Steady { .. }
                            | Piece::EndAt(_)
                    )
                    | Inst::Load { .. }
            );
        if !moves || at - stretch >= WINDOW {
            stretch = at;
        }
        let (mut earlier, mut subject) = (Vec::new(), this);
        inst.for_each_operand(|operand| earlier.push(operand.index()));
        if let Inst::Get { variable, .. } | Inst::Set { variable, .. } = inst {
            earlier.extend(last_accesses.insert(variable, at));
            subject = variable;
        } else if is_check {
            earlier.push(std::mem::replace(&mut last_fault, at));
        }
        let floor = if divergence.varies(subject) { VARYING } else { 0 };
        let waits = earlier.into_iter().filter(|&it| it >= stretch).map(|it| keys[it].1);
        let phase = waits.fold(floor, usize::max);
        let is_free = inst.is_global() || matches!(inst, Inst::Variable { .. });
        let phase = phase + usize::from(!is_free && (phase % 2 == 1) != is_in_run(this));
        let len = if is_check { 3 } else { 1 };
        keys[at..at + len].fill((stretch, phase));
        at += len;
        stretch = if moves { stretch } else { at };
    }

    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&at| keys[at]);
    reordered(old, order)
}

pub fn reordered(old: &Function, order: Vec<usize>) -> Function {
    let (mut new, mut moved_to) = (Function::default(), vec![Value(0); old.body.len()]);
    for at in order {
        let (ty, mut inst) = old.body[at];
        inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
        moved_to[at] = new.push(ty, inst);
    }
    new.outputs = old.outputs.iter().map(|output| moved_to[output.index()]).collect();
    new
}
