//! Which loops a compiler should unroll whatever its own limits are.
//!
//! A private array stays in a GPU's registers only if every index into it is a constant. One loop
//! that stays rolled puts the whole array in memory.

use super::{Function, Inst, Nesting, Op};

const MAX_ROUNDS: u64 = 64;
/// A longer array would not fit in registers anyway.
const MAX_ARRAY_LEN: u32 = 128;
const MAX_UNROLLED_INSTRUCTIONS: usize = 8192;

impl Function {
    /// The rounds of the loop that opens at `start`, if it counts up to a constant.
    fn counted_rounds(&self, start: usize) -> Option<u64> {
        let test = self.body[start + 1..].iter().find(|(_, inst)| inst.opens_block())?;
        let Inst::If(leaves) = test.1 else { return None };
        let (counter, bound) = match self.inst(leaves) {
            Inst::Apply(Op::Not, [stays, ..]) => match self.inst(stays) {
                Inst::Apply(Op::Lt, [counter, bound, _]) => (counter, bound),
                _ => return None,
            },
            Inst::Apply(Op::Eq, [counter, bound, _]) => (counter, bound),
            _ => return None,
        };
        let Inst::Get { variable, .. } = self.inst(counter) else { return None };
        let sets = |&(_, inst): &(_, Inst)| match inst {
            Inst::Set { variable: set, value, .. } if set == variable => Some(value),
            _ => None,
        };
        let starts_at_zero = self.constant(self.body[..start].iter().rev().find_map(sets)?)? == 0;
        self.constant(bound).filter(|&rounds| starts_at_zero && rounds <= MAX_ROUNDS)
    }

    /// For each instruction, whether it opens such a loop.
    pub fn loops_over_arrays(&self) -> Vec<bool> {
        let (mut chosen, nesting) = (vec![false; self.body.len()], Nesting::of(self));
        // What each instruction becomes, once the loops around it that are chosen so far are unrolled.
        let mut copies = vec![1; self.body.len()];
        for start in (0..self.body.len()).rev().filter(|&at| self.body[at].1 == Inst::Loop) {
            let inside = start..nesting.end(start);
            let indexes_array = self.body[inside.clone()].iter().any(|(_, inst)| match *inst {
                Inst::Get { variable, offset } | Inst::Set { variable, offset, .. } => {
                    self.constant(offset).is_none()
                        && matches!(self.inst(variable), Inst::Variable { len: ..=MAX_ARRAY_LEN })
                }
                _ => false,
            });
            let size: usize = copies[inside.clone()].iter().sum();
            let rounds = self.counted_rounds(start).map(|rounds| rounds as usize);
            if let Some(rounds) =
                rounds.filter(|rounds| indexes_array && rounds * size <= MAX_UNROLLED_INSTRUCTIONS)
            {
                copies[inside].iter_mut().for_each(|copies| *copies *= rounds);
                chosen[start] = true;
            }
        }
        chosen
    }
}
