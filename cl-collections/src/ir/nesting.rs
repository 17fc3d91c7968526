//! Which block each instruction is in, and where that ends.

use super::{Function, Inst};

/// Blocks are named by the position of their first instruction.
pub struct Nesting {
    parents: Vec<Option<usize>>,
    /// For each block its `Else`, or its `End` if it has none, and its `End`.
    closers: Vec<(usize, usize)>,
    is_loop: Vec<bool>,
}

impl Nesting {
    pub fn of(function: &Function) -> Nesting {
        let (mut parents, mut open) = (Vec::new(), Vec::<usize>::new());
        let mut closers = vec![(usize::MAX, usize::MAX); function.body.len()];
        for (index, inst) in function.insts().enumerate() {
            parents.push(open.last().copied());
            match (inst, open.last()) {
                (Inst::Else, Some(&block)) => closers[block].0 = index,
                (Inst::End, Some(&block)) => {
                    closers[block] = (closers[block].0.min(index), index);
                    open.pop();
                }
                _ if inst.opens_block() => open.push(index),
                _ => {}
            }
        }
        let is_loop = function.insts().map(|inst| *inst == Inst::Loop).collect();
        Nesting { parents, closers, is_loop }
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents[index]
    }

    pub fn middle(&self, block: usize) -> usize {
        self.closers[block].0
    }

    pub fn end(&self, block: usize) -> usize {
        self.closers[block].1
    }

    /// The blocks around `index` that open after `outside`, from the innermost.
    pub fn between(&self, index: usize, outside: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[index], |&block| self.parents[block])
            .take_while(move |&block| block > outside)
    }

    /// The loops around `index`, from the innermost.
    pub fn loops(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[index], |&block| self.parents[block])
            .filter(|&block| self.is_loop[block])
    }

    /// Where the block, or the side of a branch, ends that an instruction is directly in.
    pub fn end_around(&self, index: usize) -> usize {
        self.parents[index].map_or(self.parents.len(), |block| match self.closers[block] {
            (middle, _) if index < middle => middle,
            (_, end) => end,
        })
    }

    /// Whether every path to `later` passes `earlier`.
    pub fn dominates(&self, earlier: usize, later: usize) -> bool {
        earlier < later && later < self.end_around(earlier)
    }

    /// The first instruction of the statement that holds `earlier` and dominates `later`.
    pub fn statement_before(&self, earlier: usize, later: usize) -> usize {
        let mut holders = std::iter::successors(Some(earlier), |&index| self.parents[index]);
        holders.find(|&index| self.dominates(index, later)).unwrap_or(0)
    }

    /// Until when a value is needed for one use: one from outside a loop, in each round.
    pub fn needed_until(&self, defined: usize, used: usize) -> usize {
        let outermost = self.between(used, defined).filter(|&block| self.is_loop[block]).last();
        outermost.map_or(used, |block| self.end(block))
    }
}
