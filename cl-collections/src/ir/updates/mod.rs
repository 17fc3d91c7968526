//! Keeps `for_each` from losing an update, where two elements read and then store one cell.
//!
//! Each store gets the first of these that fits it:
//!
//! | The store | Becomes |
//! |---|---|
//! | No other element can reach its cell, or it reads nothing there | Itself |
//! | `out[j] = f(out[j])`, where nothing else uses what was read | One atomic update |
//! | Nothing is written between the read and it, as in `if x > out[j] { out[j] = x }` | A compare-and-swap that starts over from the read |
//! | Any other | A claim on the cell. If two elements claim one, the caller runs all of them [`in_order`]. |

mod offsets;
mod rewrite;

use std::ops::Range;

use self::offsets::Offsets;
pub use self::rewrite::{COLLISION, in_order};
use super::{Function, Inst, Kernel, Nesting, Value};

/// Each one that starts over nests what follows it.
const MAX_RETRIED_STORES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// A column of this destination.
    Column(usize),
    /// Says which element may store a whole element of this destination.
    Owners(usize),
}

#[derive(Clone, PartialEq)]
enum Treatment {
    Plain,
    /// From these loads, through these instructions.
    Atomic {
        loads: Vec<usize>,
        steps: Vec<usize>,
    },
    /// It starts over at the first of these instructions, with these variables as they were.
    Retried {
        loads: Vec<usize>,
        region: Range<usize>,
        variables: Vec<Value>,
    },
    Claimed,
}

struct Store {
    at: usize,
    buffer: u32,
    offset: Value,
    value: Value,
    treatment: Treatment,
}

struct Analysis<'a> {
    function: &'a Function,
    nesting: Nesting,
    offsets: Offsets,
    /// The instructions that use each.
    users: Vec<Vec<usize>>,
    /// The loads, stores and atomics of each buffer.
    accesses: Vec<Vec<usize>>,
}

/// Rewrites the producer for a launch over `len` indices. Gives the buffers whose cells it claims:
/// for each, the kernel now takes one more, of zeros.
pub fn protect(kernel: &mut Kernel, roles: &[Role], params: &[u64], len: usize) -> Vec<usize> {
    let reads_a_destination = |inst: &Inst| matches!(*inst, Inst::Load { buffer, .. } if roles[buffer as usize] != Role::Read);
    if !kernel.producer.insts().any(reads_a_destination) {
        return Vec::new();
    }
    let stores = Analysis::of(kernel, params, len).stores(roles);
    rewrite::apply(kernel, roles, &stores)
}

impl<'a> Analysis<'a> {
    fn of(kernel: &'a Kernel, params: &[u64], len: usize) -> Self {
        let (function, nesting) = (&kernel.producer, Nesting::of(&kernel.producer));
        let mut users = vec![Vec::new(); function.body.len()];
        let mut accesses = vec![Vec::new(); kernel.buffers.len()];
        for (at, &(_, mut inst)) in function.body.iter().enumerate() {
            inst.for_each_operand(|operand| users[operand.index()].push(at));
            inst.buffer_mut().into_iter().for_each(|buffer| accesses[*buffer as usize].push(at));
        }
        let offsets = Offsets::of(kernel, &nesting, params, len);
        Analysis { function, nesting, offsets, users, accesses }
    }

    fn inst(&self, at: usize) -> Inst {
        self.function.body[at].1
    }

    /// The stores to cells that another element may store to as well.
    fn stores(&self, roles: &[Role]) -> Vec<Store> {
        let mut stores = Vec::new();
        for accesses in &self.accesses {
            let own = Vec::from_iter(accesses.iter().filter_map(|&at| match self.inst(at) {
                Inst::Store { buffer, offset, value } => {
                    Some(Store { at, buffer, offset, value, treatment: Treatment::Plain })
                }
                _ => None,
            }));
            let offsets = Vec::from_iter(own.iter().map(|store| (store.at, store.offset)));
            let has_atomics =
                accesses.iter().any(|&at| matches!(self.inst(at), Inst::Atomic { .. }));
            if has_atomics || !self.offsets.are_private(&offsets) {
                let from_buffer = self.computed_from(accesses);
                stores.extend(own.into_iter().map(|store| Store {
                    treatment: self.treatment(&store, from_buffer[store.value.index()]),
                    ..store
                }));
            }
        }
        self.widen_claims(&mut stores, roles);
        stores
    }

    /// For each instruction, whether what it gives or sets may come from one of these loads.
    fn computed_from(&self, accesses: &[usize]) -> Vec<bool> {
        let mut is_reached = vec![false; self.function.body.len()];
        let mut work = accesses.to_vec();
        work.retain(|&at| matches!(self.inst(at), Inst::Load { .. }));
        while let Some(at) = work.pop() {
            if !std::mem::replace(&mut is_reached[at], true) {
                work.extend(&self.users[at]);
                if let Inst::Set { variable, .. } = self.inst(at) {
                    work.push(variable.index());
                }
            }
        }
        is_reached
    }

    fn treatment(&self, store: &Store, is_computed_from_its_buffer: bool) -> Treatment {
        let cell = self.offsets.form(store.offset);
        let (mut loads, mut may_be_overwritten, mut other_writes) = (Vec::new(), false, false);
        for &at in self.accesses[store.buffer as usize].iter().rev().filter(|&&at| at < store.at) {
            match self.inst(at) {
                Inst::Load { offset, .. } if self.offsets.form(offset) == cell => {
                    loads.insert(0, at);
                    may_be_overwritten |= other_writes;
                }
                Inst::Store { offset, .. } | Inst::Atomic { offset, .. } => {
                    if self.offsets.form(offset) == cell && self.nesting.dominates(at, store.at) {
                        break;
                    }
                    other_writes |= !self.offsets.form(offset).surely_differs_from(cell);
                }
                _ => {}
            }
        }
        let Some(&first) = loads.first() else {
            return if is_computed_from_its_buffer { Treatment::Claimed } else { Treatment::Plain };
        };
        let repeats_alone = self.nesting.loops(store.at).any(|opener| opener > first);
        if may_be_overwritten || repeats_alone {
            return Treatment::Claimed;
        }
        self.atomic(store, &loads)
            .or_else(|| self.retried(store, loads))
            .unwrap_or(Treatment::Claimed)
    }

    fn atomic(&self, store: &Store, loads: &[usize]) -> Option<Treatment> {
        let (mut steps, mut work) = (std::collections::BTreeSet::new(), loads.to_vec());
        while let Some(at) = work.pop() {
            for &user in &self.users[at] {
                let is_step = match self.function.body[user..] {
                    [(_, Inst::Apply(..)), ..] => true,
                    [(_, Inst::If(_)), (_, Inst::Fault(_)), (_, Inst::End), ..] => true,
                    _ if user == store.at && at != store.offset.index() => continue,
                    _ => false,
                };
                if !is_step || !self.nesting.dominates(user, store.at) {
                    return None;
                }
                work.extend(steps.insert(user).then_some(user));
            }
        }
        let value = store.value.index();
        (steps.contains(&value) || loads.contains(&value))
            .then(|| Treatment::Atomic { loads: loads.into(), steps: Vec::from_iter(steps) })
    }

    fn retried(&self, store: &Store, loads: Vec<usize>) -> Option<Treatment> {
        let start = self.nesting.statement_before(loads[0], store.at);
        let mut variables = Vec::new();
        for at in start..store.at {
            match self.inst(at) {
                Inst::Store { .. } | Inst::Atomic { .. } => return None,
                Inst::Set { variable, .. } if variable.index() < start => {
                    if self.function.inst(variable) != (Inst::Variable { len: 1 }) {
                        return None;
                    }
                    variables.extend((!variables.contains(&variable)).then_some(variable));
                }
                _ => {}
            }
        }
        Some(Treatment::Retried { loads, region: start..self.nesting.end_around(start), variables })
    }

    /// Claims the cells of the stores that must stay consistent with another.
    fn widen_claims(&self, stores: &mut [Store], roles: &[Role]) {
        // What follows a conditional update, such as the index of a new maximum, belongs to it.
        let sequels = Vec::from_iter(stores.iter().filter_map(|store| {
            match &store.treatment {
                Treatment::Retried { region, .. } => {
                    Some(store.at..self.nesting.end_around(store.at))
                        .filter(|sequel| sequel.end != region.end)
                }
                _ => None,
            }
        }));
        let retried =
            stores.iter().filter(|store| matches!(store.treatment, Treatment::Retried { .. }));
        let is_too_deep = retried.count() > MAX_RETRIED_STORES;
        for store in &mut *stores {
            let is_uniform =
                matches!(self.function.inst(store.value), Inst::Const(_) | Inst::Param(_));
            let needs_claim = match store.treatment {
                Treatment::Plain => {
                    !is_uniform && sequels.iter().any(|rest| rest.contains(&store.at))
                }
                Treatment::Retried { .. } => is_too_deep,
                _ => false,
            };
            if needs_claim {
                store.treatment = Treatment::Claimed;
            }
        }

        // A claim shuts out only other claims. And updates bypass the owners of whole elements, so
        // there the scalars must not depend on each other.
        let role = |store: &Store| roles[store.buffer as usize];
        let mut claimed = vec![false; roles.len()];
        for store in stores.iter().filter(|store| store.treatment != Treatment::Plain) {
            let is_atomic = |other: &Store| matches!(other.treatment, Treatment::Atomic { .. });
            let is_whole =
                matches!(role(store), Role::Column(of) if roles.contains(&Role::Owners(of)));
            claimed[store.buffer as usize] |= store.treatment == Treatment::Claimed;
            if is_whole && !stores.iter().filter(|other| role(other) == role(store)).all(is_atomic)
            {
                claimed.iter_mut().zip(roles).for_each(|(is, of)| *is |= *of == role(store));
            }
        }
        for store in stores.iter_mut().filter(|store| claimed[store.buffer as usize]) {
            store.treatment = Treatment::Claimed;
        }
    }
}
