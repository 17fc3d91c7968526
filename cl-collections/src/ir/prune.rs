//! Removes what no output, store or fault depends on, so that unused columns are never read.

use smallvec::{SmallVec, smallvec};

use super::{Function, Inst, Piece, Value};

type Flags = SmallVec<[bool; 128]>;
type Indices = SmallVec<[u32; 32]>;

#[derive(Clone, Copy, Default)]
struct Links {
    block: Option<u32>,
    first_follower: Option<u32>,
    next_follower: Option<u32>,
}

fn has_effect(inst: &Inst) -> bool {
    matches!(
        inst,
        Inst::Store { .. }
            | Inst::Atomic { .. }
            | Inst::Note(_)
            | Inst::Fault(_)
            | Inst::Piece(Piece::EndAt(_))
    )
}

impl Function {
    pub fn prune(&mut self) {
        let is_straight =
            !self.insts().any(|inst| inst.opens_block() || matches!(inst, Inst::Set { .. }));
        let live =
            if is_straight { self.live_in_straight_code() } else { self.live_instructions() };
        if !live.contains(&false) {
            return;
        }
        let mut moved_to: SmallVec<[Value; 128]> = smallvec![Value(0); self.body.len()];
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

    /// Most closures are like this, and are pruned at each call.
    fn live_in_straight_code(&self) -> Flags {
        let mut live = smallvec![false; self.body.len()];
        let mark = |live: &mut Flags, value: Value| live[value.index()] = true;
        self.outputs.iter().for_each(|&output| mark(&mut live, output));
        for (index, (_, inst)) in self.body.iter().enumerate().rev() {
            live[index] |= has_effect(inst);
            if live[index] {
                inst.for_each_operand(|operand| mark(&mut live, operand));
            }
        }
        live
    }

    fn live_instructions(&self) -> Flags {
        let count = self.body.len();
        let mut work = Indices::from_iter(self.outputs.iter().map(|output| output.0));
        // An owner's followers live if it does: a variable's writes, a block's exits and markers.
        let mut links = SmallVec::<[Links; 128]>::from_elem(Links::default(), count);
        let mut open = Indices::new();
        for (index, inst) in (0..).zip(self.insts()) {
            if !inst.is_global() {
                links[index as usize].block = open.last().copied();
            }
            let owner = match inst {
                Inst::Set { variable: owner, .. } | Inst::Exit(owner) => Some(owner.0),
                Inst::Else => open.last().copied(),
                Inst::End => open.pop(),
                _ => None,
            };
            if let Some(owner) = owner {
                links[index as usize].next_follower =
                    links[owner as usize].first_follower.replace(index);
            }
            if inst.opens_block() {
                open.push(index);
            }
            if has_effect(inst) {
                work.push(index);
            }
        }

        let mut live: Flags = smallvec![false; count];
        while let Some(index) = work.pop().map(|index| index as usize) {
            if std::mem::replace(&mut live[index], true) {
                continue;
            }
            let mut mark = |index: u32| {
                if !live[index as usize] {
                    work.push(index);
                }
            };
            self.body[index].1.for_each_operand(|operand| mark(operand.0));
            links[index].block.into_iter().for_each(&mut mark);
            let next = |&at: &u32| links[at as usize].next_follower;
            std::iter::successors(links[index].first_follower, next).for_each(mark);
        }
        live
    }
}
