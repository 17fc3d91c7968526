//! Chooses each store's treatment.

use std::collections::BTreeSet;

use super::offsets::Offsets;
use super::{Role, Store, Treatment};
use crate::ir::{Function, Inst, Kernel, Nesting, Op};

/// Each one that starts over nests what follows it.
const MAX_RETRIED_STORES: usize = 16;

pub struct Analysis<'a> {
    function: &'a Function,
    nesting: Nesting,
    offsets: Offsets,
    /// The instructions that use each.
    users: Vec<Vec<usize>>,
    /// The loads, stores and atomics of each buffer.
    accesses: Vec<Vec<usize>>,
}

impl<'a> Analysis<'a> {
    pub fn of(kernel: &'a Kernel, params: &[u64], len: usize) -> Self {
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
    pub fn stores(&self, roles: &[Role]) -> Vec<Store> {
        let mut stores = Vec::new();
        for accesses in &self.accesses {
            let mut own = Vec::from_iter(accesses.iter().filter_map(|&at| match self.inst(at) {
                Inst::Store { buffer, offset, value } => {
                    Some(Store { at, buffer, offset, value, treatment: Treatment::Plain })
                }
                _ => None,
            }));
            let offsets = Vec::from_iter(own.iter().map(|store| (store.at, store.offset)));
            let has_atomics =
                accesses.iter().any(|&at| matches!(self.inst(at), Inst::Atomic { .. }));
            if own.is_empty() || (!has_atomics && self.offsets.are_private(&offsets)) {
                continue;
            }
            let loads = accesses.iter().filter(|&&at| matches!(self.inst(at), Inst::Load { .. }));
            let from_buffer = self.computed_from(loads.copied().collect());
            own.iter_mut().for_each(|store| store.treatment = self.treatment(store, &from_buffer));
            self.add_rereads(&mut own);
            stores.extend(own);
        }
        self.claim_sequels(&mut stores);
        claim_neighbours(&mut stores, roles);
        stores
    }

    /// For each instruction, whether its value depends on one of these: through its operands, or
    /// through a variable whose assignment they decide on.
    fn computed_from(&self, mut work: Vec<usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.function.body.len()];
        while let Some(at) = work.pop() {
            if std::mem::replace(&mut is_reached[at], true) {
                continue;
            }
            match self.inst(at) {
                Inst::Set { variable, .. } => work.push(variable.index()),
                Inst::If(_) | Inst::Loop | Inst::Scope => {
                    work.extend((at..self.nesting.end(at)).filter_map(
                        |inner| match self.inst(inner) {
                            Inst::Set { variable: outer, .. } | Inst::Exit(outer) => {
                                Some(outer.index()).filter(|&outer| outer < at)
                            }
                            _ => None,
                        },
                    ));
                }
                _ => work.extend(&self.users[at]),
            }
        }
        is_reached
    }

    /// The loads of a store's cell among these accesses, up to one that surely stores there. Each
    /// comes with whether something else may have written the cell on the way.
    fn loads_of_cell(
        &self,
        store: &Store,
        accesses: impl Iterator<Item = usize>,
    ) -> Vec<(usize, bool)> {
        let (cell, mut loads, mut may_be_written) =
            (self.offsets.form(store.offset), Vec::new(), false);
        for at in accesses {
            match self.inst(at) {
                Inst::Load { offset, .. } if self.offsets.form(offset) == cell => {
                    loads.push((at, may_be_written));
                }
                Inst::Store { offset, .. } | Inst::Atomic { offset, .. } => {
                    let is_sure = self.nesting.dominates(at.min(store.at), at.max(store.at))
                        && (at < store.at
                            || self.nesting.parent(at) == self.nesting.parent(store.at));
                    if is_sure && self.offsets.form(offset) == cell {
                        break;
                    }
                    may_be_written |= !self.offsets.form(offset).surely_differs_from(cell);
                }
                _ => {}
            }
        }
        loads
    }

    fn treatment(&self, store: &Store, from_its_buffer: &[bool]) -> Treatment {
        let earlier =
            self.accesses[store.buffer as usize].iter().rev().filter(|&&at| at < store.at);
        let found = self.loads_of_cell(store, earlier.copied());
        let loads = Vec::from_iter(found.iter().rev().map(|&(load, _)| load));
        // As in a search for a free cell, which two elements would both find.
        if from_its_buffer[store.offset.index()] {
            return Treatment::Claimed;
        }
        let Some(&first) = loads.first() else {
            let is_computed = from_its_buffer[store.value.index()];
            return if is_computed { Treatment::Claimed } else { Treatment::Plain };
        };
        let repeats_alone = self.nesting.loops(store.at).any(|opener| opener > first);
        if repeats_alone || found.iter().any(|&(_, may_be_written)| may_be_written) {
            return Treatment::Claimed;
        }
        let update = self.atomic(store, &loads).or_else(|| self.retried(store, loads));
        update.unwrap_or(Treatment::Claimed)
    }

    fn atomic(&self, store: &Store, loads: &[usize]) -> Option<Treatment> {
        let (mut steps, mut work, mut is_observed) = (BTreeSet::new(), loads.to_vec(), false);
        while let Some(at) = work.pop() {
            for &user in self.users[at].iter().filter(|&&user| user != store.at) {
                let is_step = matches!(
                    self.function.body[user..],
                    [(_, Inst::Apply(..)), ..]
                        | [(_, Inst::If(_)), (_, Inst::Fault(_)), (_, Inst::End), ..]
                );
                if self.nesting.dominates(store.at, user) {
                    is_observed = true;
                } else if is_step && self.nesting.dominates(user, store.at) {
                    work.extend(steps.insert(user).then_some(user));
                } else {
                    return None;
                }
            }
        }
        let value = store.value.index();
        (steps.contains(&value) || loads.contains(&value)).then(|| {
            let (loads, steps) = (loads.into(), Vec::from_iter(steps));
            Treatment::Atomic { loads, steps, rereads: Vec::new(), is_observed }
        })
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

    /// An element that reads a cell after its update must see its own value there.
    fn add_rereads(&self, stores: &mut [Store]) {
        let only_adds = |store: &Store| {
            matches!(store.treatment, Treatment::Atomic { is_observed: false, .. })
                && matches!(self.function.inst(store.value), Inst::Apply(Op::Add | Op::Sub, _))
        };
        for position in 0..stores.len() {
            let store = &stores[position];
            let later = self.accesses[store.buffer as usize].iter().filter(|&&at| at > store.at);
            let (mut own, mut is_known) = (Vec::new(), true);
            for (load, may_be_written) in self.loads_of_cell(store, later.copied()) {
                match stores.iter().find(|next| next.treatment.loads().contains(&load)) {
                    // Additions can interleave.
                    Some(next) => is_known &= only_adds(store) && only_adds(next),
                    None => {
                        is_known &= !may_be_written && self.nesting.dominates(store.at, load);
                        own.push(load);
                    }
                }
            }
            match &mut stores[position].treatment {
                Treatment::Plain => {}
                _ if is_known && own.is_empty() => {}
                Treatment::Atomic { rereads, is_observed, .. } if is_known => {
                    (*rereads, *is_observed) = (own, true);
                }
                other => *other = Treatment::Claimed,
            }
        }
    }

    /// What an element does on the strength of an update, as in storing the index of a new maximum,
    /// belongs to that update.
    fn claim_sequels(&self, stores: &mut [Store]) {
        let is_retried = |store: &Store| matches!(store.treatment, Treatment::Retried { .. });
        let is_too_deep =
            stores.iter().filter(|store| is_retried(store)).count() > MAX_RETRIED_STORES;
        let mut needs_claim =
            Vec::from_iter(stores.iter().map(|store| is_too_deep && is_retried(store)));
        for update in &*stores {
            let seen = match &update.treatment {
                Treatment::Atomic { loads, rereads, is_observed: true, .. } => {
                    [&loads[..], rereads].concat()
                }
                Treatment::Retried { loads, .. } => loads.clone(),
                _ => continue,
            };
            let depends = self.computed_from(seen);
            for (store, needs_claim) in stores.iter().zip(&mut needs_claim) {
                let is_uniform =
                    matches!(self.function.inst(store.value), Inst::Const(_) | Inst::Param(_));
                *needs_claim |= store.at > update.at
                    && match store.treatment {
                        Treatment::Plain => !is_uniform,
                        _ => depends[store.value.index()],
                    };
            }
        }
        for (store, _) in stores.iter_mut().zip(needs_claim).filter(|(_, needs_claim)| *needs_claim)
        {
            store.treatment = Treatment::Claimed;
        }
    }
}

/// A claim shuts out only other claims, so a buffer has claims on all its stores or on none. And an
/// update bypasses the owners of whole elements, so there the scalars must be independent.
fn claim_neighbours(stores: &mut [Store], roles: &[Role]) {
    let role = |store: &Store| roles[store.buffer as usize];
    let is_atomic = |store: &Store| matches!(store.treatment, Treatment::Atomic { .. });
    let mut claimed = vec![false; roles.len()];
    for store in stores.iter().filter(|store| store.treatment != Treatment::Plain) {
        let is_whole = matches!(role(store), Role::Column(of) if roles.contains(&Role::Owners(of)));
        claimed[store.buffer as usize] |= store.treatment == Treatment::Claimed;
        if is_whole && !stores.iter().filter(|other| role(other) == role(store)).all(is_atomic) {
            claimed.iter_mut().zip(roles).for_each(|(is, of)| *is |= *of == role(store));
        }
    }
    for store in stores.iter_mut().filter(|store| claimed[store.buffer as usize]) {
        store.treatment = Treatment::Claimed;
    }
}
