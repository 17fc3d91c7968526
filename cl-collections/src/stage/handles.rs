//! What a slice, an iterator or a `CLFn` stands for.
//!
//! Such a value has a scalar that is only a number in a table here. It passes through variables and
//! branches as any other does, and is traced back to its constants wherever it is used.

use std::any::Any;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::builder::{self, Target, Term};
use crate::ir::{Function, Inst, Op, Ty, Value};

const FOREIGN: &str = "it uses a slice or an iterator that another closure made; pass on the start \
                       and the end, and take the slice again";
const RETURNED: &str = "it returns a slice or an iterator, which a collection cannot hold; return \
                        the start and the end, or use `flat_map`";
const CHANGED: &str = "a loop in it points a variable at another collection than it had at first; \
                       keep a flag, and choose the slice inside the loop";

type Numbers = SmallVec<[u32; 2]>;

#[derive(Default)]
pub struct Handles {
    /// Each with the constant that first gave its number, which is its position and one.
    entries: Vec<(Value, Rc<dyn Any>)>,
    /// The buffers whose every scalar is this number.
    columns: Vec<(u32, u32)>,
    /// What each use found. An assignment further down a loop could add to it.
    traced: Vec<(Value, Numbers)>,
    /// For each `Target::Chosen`, the number that decides, and the target for each of its values.
    pub choices: Vec<(Term, Vec<(u32, Target)>)>,
    /// Whether a value may be used after its block has ended.
    pub may_escape: bool,
}

impl Handles {
    /// The numbers that a value can have, unless it can be anything.
    fn trace(&self, function: &Function, value: Value) -> (Numbers, bool) {
        let (mut work, mut seen) = (SmallVec::<[_; 4]>::from_slice(&[value]), FxHashSet::default());
        let (mut numbers, mut is_known) = (Numbers::new(), true);
        while let Some(value) = work.pop() {
            match function.body.get(value.index()).map(|it| it.1) {
                // Any other constant fills the place of an absent value.
                Some(Inst::Const(_)) => numbers.extend(self.number_of(value)),
                Some(Inst::Apply(Op::Select, [_, a, b])) if seen.insert(value) => {
                    work.extend([a, b])
                }
                Some(Inst::Get { variable, .. }) if seen.insert(variable) => {
                    work.extend(function.insts().filter_map(|inst| match *inst {
                        Inst::Set { variable: other, value, .. } if other == variable => {
                            Some(value)
                        }
                        _ => None,
                    }));
                }
                Some(Inst::Apply(Op::Select, _) | Inst::Get { .. }) => {}
                Some(Inst::Load { buffer, .. }) => {
                    match self.columns.iter().find(|it| it.0 == buffer) {
                        Some(&(_, number)) => numbers.push(number),
                        None => is_known = false,
                    }
                }
                _ => is_known = false,
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        (numbers, is_known)
    }

    pub fn number_of(&self, constant: Value) -> Option<u32> {
        self.entries
            .binary_search_by_key(&constant.0, |(value, _)| value.0)
            .ok()
            .map(|at| at as u32 + 1)
    }

    pub fn forget_from(&mut self, instruction: usize) {
        self.entries.retain(|(value, _)| value.index() < instruction);
        self.traced.retain(|(value, _)| value.index() < instruction);
        let count = self.entries.len() as u32;
        self.columns.retain(|&(_, number)| number <= count);
    }

    pub fn finish(&self, function: &mut Function) -> Result<(), &'static str> {
        if self.traced.iter().any(|(value, found)| self.trace(function, *value).0 != *found) {
            return Err(CHANGED);
        }
        let is_handle =
            |&it: &Value| function.ty(it) == Ty::U32 && !self.trace(function, it).0.is_empty();
        if !self.entries.is_empty() && function.outputs.iter().any(is_handle) {
            return Err(RETURNED);
        }
        if self.may_escape {
            function.hoist_escaping_values();
        }
        Ok(())
    }
}

pub fn register(entry: Rc<dyn Any>) -> Term {
    let number = builder::with(|builder| builder.handles.entries.len() as u64 + 1);
    let handle = Term::constant(Ty::U32, number);
    builder::with(|builder| builder.handles.entries.push((handle.value, entry)));
    handle
}

/// The handle of an earlier entry.
pub fn find<E: Any>(is_wanted: &dyn Fn(&E) -> bool) -> Option<Term> {
    builder::with(|builder| {
        let mut entries = builder.handles.entries.iter();
        let found = entries.find(|(_, entry)| entry.downcast_ref().is_some_and(is_wanted));
        found.map(|&(value, _)| Term { value, ty: Ty::U32 })
    })
}

/// Says that every scalar of a buffer is this handle.
pub fn register_column(buffer: u32, handle: Term) {
    let number = handle.as_constant().unwrap_or(0) as u32;
    builder::with(|builder| builder.handles.columns.push((buffer, number)));
}

/// All that a handle can stand for, each with its number. That is nothing in code that never runs.
pub fn entries<E: Any>(handle: Term) -> SmallVec<[(u32, Rc<E>); 1]> {
    builder::with(|builder| {
        let (handles, function) = (&mut builder.handles, &builder.closure.function);
        let (numbers, is_known) = handles.trace(function, handle.value);
        let entry = |&number: &u32| {
            Some((number, handles.entries[number as usize - 1].1.clone().downcast().ok()?))
        };
        let entries = numbers.iter().filter_map(entry).collect();
        if function.constant(handle.value).is_none() {
            handles.may_escape = true;
            handles.traced.push((handle.value, numbers));
        }
        if !is_known {
            builder.refuse(FOREIGN);
        }
        entries
    })
}
