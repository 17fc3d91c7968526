//! When each value's register can be used again, so that a block's lanes stay in cache.

use rustc_hash::FxHashMap;

use crate::ir::{Function, Inst, Value};

pub struct Liveness {
    owners: Vec<Value>,
    /// The values whose registers are free after each instruction.
    pub dying: Vec<Vec<Value>>,
    /// The `Get`s that need no copy, because the variable is not set while they are in use.
    pub reads_in_place: Vec<bool>,
}

impl Liveness {
    /// `shares_operand` names the operand whose register a value takes over, if any.
    pub fn of(function: &Function, shares_operand: impl Fn(Value) -> Option<Value>) -> Liveness {
        let count = function.body.len();
        let mut owners: Vec<Value> = Vec::with_capacity(count);
        for value in (0..count as u32).map(Value) {
            owners.push(shares_operand(value).map_or(value, |operand| owners[operand.index()]));
        }
        let last_uses = last_uses(function, &owners);

        let mut liveness = Liveness {
            owners,
            dying: vec![Vec::new(); count + 1],
            reads_in_place: vec![false; count],
        };
        let mut next_set = FxHashMap::default();
        for index in (0..count).rev() {
            let value = Value(index as u32);
            let has_register = match function.inst(value) {
                Inst::Set { variable, .. } => {
                    next_set.insert(variable, index);
                    false
                }
                Inst::Get { variable, offset } => {
                    let is_in_range = matches!(
                        (function.constant(offset), function.inst(variable)),
                        (Some(offset), Inst::Variable { len }) if offset < len.into()
                    );
                    let is_stable =
                        next_set.get(&variable).is_none_or(|&set| set > last_uses[index]);
                    liveness.reads_in_place[index] = is_in_range && is_stable;
                    !liveness.reads_in_place[index]
                }
                Inst::Apply(..) | Inst::Stream { .. } | Inst::Load { .. } | Inst::Atomic { .. } => {
                    true
                }
                _ => false,
            };
            if has_register && liveness.owner(value) == value {
                liveness.dying[last_uses[index]].push(value);
            }
        }
        liveness
    }

    /// The value whose register this one is in.
    pub fn owner(&self, value: Value) -> Value {
        self.owners[value.index()]
    }
}

fn last_uses(function: &Function, owners: &[Value]) -> Vec<usize> {
    let count = function.body.len();
    let (mut ends, mut open) = (vec![0; count], Vec::new());
    for (index, inst) in function.insts().enumerate() {
        if inst.opens_block() {
            open.push(index);
        } else if *inst == Inst::End {
            open.pop().into_iter().for_each(|opener| ends[opener] = index);
        }
    }

    let mut last_uses: Vec<usize> = (0..count).collect();
    for (index, inst) in function.insts().enumerate() {
        // An `Else` tests the condition again.
        let user = match (inst, open.last()) {
            (Inst::Else, Some(&opener)) => function.body[opener].1,
            _ => *inst,
        };
        user.for_each_operand(|operand| {
            let defined = owners[operand.index()].index();
            // A value from outside a loop is needed again in each round.
            let is_later_loop =
                |&&opener: &&usize| opener > defined && function.body[opener].1 == Inst::Loop;
            let needed_until =
                open.iter().find(is_later_loop).map_or(index, |&opener| ends[opener]);
            last_uses[defined] = last_uses[defined].max(needed_until);
        });
        if inst.opens_block() {
            open.push(index);
        } else if *inst == Inst::End {
            open.pop();
        }
    }
    function.outputs.iter().for_each(|output| last_uses[owners[output.index()].index()] = count);
    last_uses
}
