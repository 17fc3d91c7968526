//! What a slice, an iterator or a `CLFn` stands for.
//!
//! Such a value has a scalar that is only a number in a table here. It passes through variables and
//! branches as any other does, and is traced back to its constants wherever it is used.

use std::any::Any;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::builder::{self, Target, Term};
use crate::ir::{Flow, Function, Inst, Op, Ty, Value};

const FOREIGN: &str = "it uses a slice or an iterator that another closure made; pass on the start \
                       and the end, and take the slice again";
const RETURNED: &str = "it returns a slice or an iterator, which a collection cannot hold; return \
                        the start and the end, or use `flat_map`";
const CHANGED: &str = "a loop in it points a variable at another collection than it had at first; \
                       keep a flag, and choose the slice inside the loop";
const OUTLIVED: &str = "it keeps an iterator, or a slice of a copied array, while a loop makes the next \
                        one; keep its index, and index the array where it is";

type Numbers = SmallVec<[u32; 2]>;

#[derive(Default)]
pub struct Handles {
    /// Each with the constant that first gave its number, which is its position and one.
    entries: Vec<(Value, Rc<dyn Any>)>,
    /// The numbers of those that rest on variables, each with the instruction that fills these anew.
    renewals: Vec<(u32, Value)>,
    /// The variables that hold a byte string.
    pub literals: Vec<Target>,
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
        self.trace_noting(function, value, &mut FxHashSet::default())
    }

    /// The variables on the way join `seen`.
    fn trace_noting(
        &self,
        function: &Function,
        value: Value,
        seen: &mut FxHashSet<Value>,
    ) -> (Numbers, bool) {
        let mut work = SmallVec::<[_; 4]>::from_slice(&[value]);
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
        self.renewals.retain(|&(number, _)| number <= count);
        self.literals.retain(|it| matches!(it, Target::Variable(it) if it.index() < instruction));
    }

    /// Whether a variable that is used can hold a handle while what that stands for is made again.
    fn is_any_outlived(&self, function: &Function) -> bool {
        if self.traced.is_empty() || self.renewals.is_empty() || !function.has_loop() {
            return false;
        }
        let (flow, mut used) = (Flow::of(function), FxHashSet::default());
        self.traced.iter().for_each(|it| _ = self.trace_noting(function, it.0, &mut used));
        function.insts().enumerate().any(|(at, inst)| match *inst {
            Inst::Set { variable, value, .. } if used.contains(&variable) => {
                let numbers = self.trace(function, value).0;
                let mut renewals = self.renewals.iter().filter(|it| numbers.contains(&it.0));
                renewals.any(|&(_, renewal)| {
                    variable.0 < renewal.0 && flow.leads(Value(at as u32), renewal, variable)
                })
            }
            _ => false,
        })
    }

    pub fn finish(&self, function: &mut Function) -> Result<(), &'static str> {
        let has_grown = |(value, found): &(Value, Numbers)| {
            self.trace(function, *value).0.iter().any(|number| !found.contains(number))
        };
        if self.is_any_outlived(function) {
            return Err(OUTLIVED);
        } else if self.traced.iter().any(has_grown) {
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

/// Says that a new handle stands for something else each time that this instruction runs.
pub fn renewed_by(handle: Term, instruction: Value) {
    let number = handle.as_constant().unwrap_or(0) as u32;
    builder::with(|builder| builder.handles.renewals.push((number, instruction)));
}

/// Whether any of these scalars can be the handle of an `E`.
pub fn holds<E: Any>(terms: &[Term]) -> bool {
    builder::with(|builder| {
        let (handles, function) = (&builder.handles, &builder.closure.function);
        let numbers = terms.iter().flat_map(|term| handles.trace(function, term.value).0);
        handles.entries.iter().any(|it| it.1.is::<E>()) && { numbers }
            .any(|number| handles.entries[number as usize - 1].1.is::<E>())
    })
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
/// A variable that holds none yet can be given one further down a loop: any that `could_be`.
pub fn entries<E: Any>(handle: Term, could_be: &dyn Fn(&E) -> bool) -> SmallVec<[(u32, Rc<E>); 1]> {
    builder::with(|builder| {
        let (handles, function) = (&mut builder.handles, &builder.closure.function);
        let (mut numbers, is_known) = handles.trace(function, handle.value);
        let is_constant = function.constant(handle.value).is_some();
        if numbers.is_empty() && !is_constant {
            let all = (1..).zip(&handles.entries);
            numbers.extend(
                all.filter(|it| it.1.1.downcast_ref().is_some_and(could_be)).map(|it| it.0),
            );
        }
        let entry = |&number: &u32| {
            Some((number, handles.entries[number as usize - 1].1.clone().downcast().ok()?))
        };
        let entries = numbers.iter().filter_map(entry).collect();
        if !is_constant {
            handles.may_escape = true;
            handles.traced.push((handle.value, numbers));
        }
        if !is_known {
            builder.refuse(FOREIGN);
        }
        entries
    })
}
