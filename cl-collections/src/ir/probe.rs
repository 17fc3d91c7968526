//! From a kernel to one that finds the first index at which its producer faults, and why.

use super::{Function, Inst, Kernel, Layout, Monoid, Op, Primitive, Site, Ty, Value};
use crate::error::FaultKind;

const NO_INDEX: u64 = u64::MAX;

/// The first fault.
pub struct Found {
    pub site: Site,
    pub notes: Vec<u64>,
}

pub struct Probe {
    pub kernel: Kernel,
    /// For each of its buffers, the number that it had.
    pub buffers: Vec<usize>,
    /// Each with its number of notes.
    sites: Vec<(Site, usize)>,
}

impl Probe {
    /// Reads the total of a launch.
    pub fn found(&self, total: &[u64]) -> Option<Found> {
        let [index, number, ref notes @ ..] = *total else { return None };
        let (site, count) = *self.sites.get(number as usize).filter(|_| index != NO_INDEX)?;
        Some(Found { site, notes: notes.get(..count)?.into() })
    }
}

impl Kernel {
    /// Its notes are all `U64`. It has no probe if it cannot fault, or if that depends on what it
    /// writes. An overflow that does is passed over.
    pub fn probe(&self) -> Option<Probe> {
        let is_overflow = |at: usize| matches!(self.producer.body[at].1, Inst::Fault(site) if site.kind == FaultKind::Overflow);
        let is_seen = |at| !is_overflow(at) || self.probe_for(&|it| it == at).is_some();
        self.probe_for(&|_| true).or_else(|| self.probe_for(&is_seen))
    }

    fn probe_for(&self, counts: &dyn Fn(usize) -> bool) -> Option<Probe> {
        let (mut producer, sites) = reporting(&self.producer, counts);
        let mut buffers = Vec::new();
        for buffer in producer.body.iter_mut().filter_map(|(_, inst)| inst.buffer_mut()) {
            let old = *buffer as usize;
            *buffer = buffers.iter().position(|&known| known == old).unwrap_or_else(|| {
                buffers.push(old);
                buffers.len() - 1
            }) as u32;
        }
        let types = Vec::from_iter(buffers.iter().map(|&old| self.buffers[old]));
        let is_sound = !sites.is_empty() && types.iter().all(|buffer| !buffer.writable);
        let primitive = Primitive::Reduce(earliest(producer.outputs.len()), Layout::default());
        let kernel = Kernel { buffers: types, params: self.params.clone(), producer, primitive };
        is_sound.then_some(Probe { kernel, buffers, sites })
    }
}

/// The producer without its effects, and with the faults whose instruction `counts`.
/// It gives its index if it faults, the site's number, and the notes.
fn reporting(old: &Function, counts: &dyn Fn(usize) -> bool) -> (Function, Vec<(Site, usize)>) {
    let is_note = |(_, inst): &(Ty, Inst)| matches!(inst, Inst::Note(_));
    let most_notes = old.body.split(|it| !is_note(it)).map(<[_]>::len).fold(0, usize::max);
    let mut new = Function::default();
    let index = new.push(Ty::USIZE, Inst::Input(0));
    let index = new.push(Ty::U64, Inst::Apply(Op::Cast, [index; 3]));
    let (offset, nowhere) =
        (new.push(Ty::USIZE, Inst::Const(0)), new.push(Ty::U64, Inst::Const(NO_INDEX)));
    let results =
        Vec::from_iter((0..2 + most_notes).map(|_| new.push(Ty::U64, Inst::Variable { len: 1 })));
    let set = |variable, value| Inst::Set { variable, offset, value };
    results.iter().for_each(|&result| _ = new.push(Ty::Bool, set(result, nowhere)));
    let whole = new.push(Ty::Bool, Inst::Scope);

    let (mut sites, mut notes) = (Vec::new(), Vec::new());
    new.append(old, |new, at, (ty, inst)| match inst {
        Inst::Input(_) => Value(0),
        Inst::Store { .. } => offset,
        Inst::Atomic { buffer, offset, .. } => new.push(ty, Inst::Load { buffer, offset }),
        Inst::Note(value) => (notes.push(value), offset).1,
        Inst::Fault(site) if counts(at) => {
            let number = new.push(Ty::U64, Inst::Const(sites.len() as u64));
            sites.push((site, notes.len()));
            let values = [index, number].into_iter().chain(notes.drain(..));
            results.iter().zip(values).for_each(|(&to, it)| _ = new.push(Ty::Bool, set(to, it)));
            new.push(Ty::Bool, Inst::Exit(whole))
        }
        Inst::Fault(_) => (notes.clear(), offset).1,
        _ => new.push(ty, inst),
    });
    new.push(Ty::Bool, Inst::End);
    new.outputs =
        results.iter().map(|&variable| new.push(Ty::U64, Inst::Get { variable, offset })).collect();
    new.prune();
    (new, sites)
}

/// Of two items, the one with the lower first scalar.
fn earliest(scalars: usize) -> Monoid {
    let mut operator = Function::default();
    let inputs =
        Vec::from_iter((0..2 * scalars as u32).map(|it| operator.push(Ty::U64, Inst::Input(it))));
    let (left, right) = inputs.split_at(scalars);
    let is_left = operator.push(Ty::Bool, Inst::Apply(Op::Le, [left[0], right[0], left[0]]));
    let choose = |(&a, &b)| operator.push(Ty::U64, Inst::Apply(Op::Select, [is_left, a, b]));
    operator.outputs = left.iter().zip(right).map(choose).collect();
    Monoid { operator, identity: vec![NO_INDEX; scalars], commutes: true, ..Monoid::default() }
}
