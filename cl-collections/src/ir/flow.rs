//! Where control can go in a function.

use super::{Function, Inst, Value};

/// For each instruction, those that can run next.
pub struct Flow(Vec<[Option<usize>; 2]>);

impl Flow {
    pub fn of(function: &Function) -> Flow {
        let mut next = Vec::from_iter((1..=function.body.len()).map(|at| [Some(at), None]));
        let (mut open, mut end_of) = (Vec::<usize>::new(), vec![None; next.len()]);
        for (at, inst) in function.insts().enumerate() {
            if let Some(start) = open.pop_if(|_| matches!(inst, Inst::Else | Inst::End)) {
                end_of[start] = Some(at + 1);
                match function.body[start] {
                    (_, Inst::If(_)) => next[start][1] = Some(at + 1),
                    (_, Inst::Else) => next[start][0] = Some(at + 1),
                    (_, Inst::Loop) => next[at][0] = Some(start),
                    _ => {}
                }
            }
            if inst.opens_block() || *inst == Inst::Else {
                open.push(at);
            }
        }
        for (at, inst) in function.insts().enumerate() {
            if let Inst::Exit(block) = inst {
                next[at][0] = end_of[block.index()];
            }
        }
        Flow(next)
    }

    pub fn leads(&self, from: Value, to: Value, avoiding: Value) -> bool {
        let (mut work, mut is_seen) = (vec![from.index()], vec![false; self.0.len() + 1]);
        is_seen[avoiding.index()] = true;
        while let Some(at) = work.pop() {
            for &next in self.0.get(at).into_iter().flatten().flatten() {
                if !std::mem::replace(&mut is_seen[next], true) {
                    work.push(next);
                }
            }
        }
        to != avoiding && is_seen[to.index()]
    }
}

impl Function {
    /// Whether a loop that began after `start` has not ended yet.
    pub fn has_open_loop_since(&self, start: Value) -> bool {
        let mut open = Vec::new();
        for inst in self.insts().skip(start.index()) {
            match inst {
                Inst::End => drop(open.pop()),
                _ if inst.opens_block() => open.push(*inst == Inst::Loop),
                _ => {}
            }
        }
        open.contains(&true)
    }
}
