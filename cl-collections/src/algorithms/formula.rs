//! A single value, as a function of stored results. Each closure that uses it computes it afresh,
//! which saves a launch.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smallvec::SmallVec;

use super::prefixes::scan;
use super::sources::repeated;
use super::{Operator, Reducer};
use crate::device;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Recipe, View};
use crate::ir::{Cost, Inst, Layout, Op, Ty};
use crate::stage::Total;
use crate::stage::untyped::{Table, Term, arguments, branch, call, function, scalar_wise, select};

/// A longer formula is stored, and not repeated in its users.
const MAX_INSTRUCTIONS: usize = 64;

pub type Caller = &'static Location<'static>;

#[derive(Clone)]
pub struct Formula {
    /// It takes no inputs, and its tables have one element each.
    body: Body,
    layout: Layout,
    /// Those tables. The user holds them through this.
    pub sources: SmallVec<[Handle; 2]>,
    /// The calls that it was made by, each with whether a kernel has used what it gave. Such a one
    /// that comes again is a loop, which would give each round a longer formula and a new kernel.
    calls: SmallVec<[Arc<(Caller, AtomicBool)>; 4]>,
}

impl Formula {
    fn new(layout: Layout, stage: &dyn Fn() -> Vec<Term>) -> Result<Formula> {
        let body = function(&[], &|_| stage())?;
        let sources = body.tables.iter().map(|table| Handle::of(table.node())).collect();
        Ok(Formula { body, layout, sources, calls: SmallVec::new() })
    }

    pub fn known(layout: Layout, scalars: &[u64]) -> Result<Formula> {
        Formula::new(layout.clone(), &|| arguments(&layout, scalars))
    }

    fn first_of(one: &Handle) -> Result<Formula> {
        Formula::new(one.layout.clone(), &|| Table::of(one).get(Term::index(0)))
    }

    /// `finish` is given whether there were any elements, and their total.
    fn of_reduce(
        elements: &Handle,
        operator: Body,
        layout: Layout,
        finish: &dyn Fn(Term, &[Term]) -> Vec<Term>,
    ) -> Result<Formula> {
        let reduced = Reducer::new(operator).of(elements)?;
        Formula::new(layout, &|| {
            let item = Table::of(&reduced).get(Term::index(0));
            let (total, flag) = item.split_at(elements.scalars());
            finish(
                flag.first().copied().unwrap_or_else(|| Term::flag(elements.length.expected > 0)),
                total,
            )
        })
    }

    pub fn total(elements: &Handle, total: &Total) -> Result<Formula> {
        let start =
            |start| elements.apply(Operation::Map, start?, total.partial_layout(), Keep::Never);
        let partials = total.start().map_or_else(|| Ok(elements.clone()), start)?;
        Formula::of_reduce(
            &partials,
            total.operator()?,
            elements.layout.clone(),
            &|has_any, partial| total.finished(has_any, partial),
        )
    }

    pub fn count(elements: &Handle) -> Result<Formula> {
        let layout = Layout::of([Ty::USIZE]);
        if elements.length.is_static {
            return elements
                .check()
                .and_then(|()| Formula::known(layout, &[elements.length.expected as u64]));
        }
        let ones = elements.map(&|_| vec![Term::index(1)])?;
        Formula::of_reduce(&ones, scalar_wise(&layout, &|_| Op::Add)?, layout, &|_, count| {
            count.into()
        })
    }

    /// An `Option` of the elements combined.
    pub fn optional(elements: &Handle, operator: Body, layout: Layout) -> Result<Formula> {
        Formula::of_reduce(elements, operator, layout, &|has_any, total| {
            let zeros = Vec::from_iter(total.iter().map(|scalar| scalar.like(0)));
            [vec![has_any], select(has_any, total, &zeros)].concat()
        })
    }

    pub fn folded(elements: &Handle, init: &[u64], operator: &Operator) -> Result<Formula> {
        let layout = &elements.layout;
        // Only a scan has the overflows of Rust's fold.
        if operator.checked.is_some() {
            let all = elements.beside(&repeated(layout, init, 1)?)?.chain(elements)?;
            let last = scan(&all, operator)?.view(View::Reversed)?.view(View::Take(1))?;
            return Formula::first_of(&last);
        }
        Formula::of_reduce(
            elements,
            operator.wrapping.clone(),
            layout.clone(),
            &|has_any, total| {
                let init = arguments(layout, init);
                branch(has_any, &|| call(&operator.wrapping, &[&init, total].concat()), &init)
            },
        )
    }

    /// What `body` gives for the operands' scalars, or without one those themselves.
    pub fn applied(
        operands: &[&Formula],
        body: Option<&Body>,
        layout: Layout,
        caller: Caller,
    ) -> Result<Formula> {
        let is_repeated =
            |call: &Arc<(Caller, AtomicBool)>| call.0 == caller && call.1.load(Relaxed);
        let settle =
            |it: &&Formula| it.calls.iter().any(is_repeated).then(|| it.stored()).transpose();
        let settled = operands.iter().map(settle).collect::<Result<SmallVec<[_; 2]>>>()?;
        let operands =
            || operands.iter().zip(&settled).map(|(&own, stored)| stored.as_ref().unwrap_or(own));
        let mut formula = Formula::new(layout, &|| {
            let scalars = Vec::from_iter(operands().flat_map(|operand| call(&operand.body, &[])));
            body.map_or_else(|| scalars.clone(), |body| call(body, &scalars))
        })?;
        formula.calls = operands().flat_map(|it| it.calls.iter().cloned()).collect();
        formula.calls.push(Arc::new((caller, AtomicBool::new(false))));
        let function = &formula.body.function;
        let Cost { has_loop, can_fault, .. } = Cost::of([function]);
        // A fault must not depend on whether its user has any elements.
        let is_long = has_loop
            || can_fault
            || function.body.len() > MAX_INSTRUCTIONS + 4 * function.outputs.len();
        if is_long || formula.calls.len() > MAX_INSTRUCTIONS {
            formula.stored()
        } else {
            Ok(formula)
        }
    }

    /// The function, for a kernel.
    pub fn used(&self) -> &Body {
        self.calls.iter().for_each(|call| call.1.store(true, Relaxed));
        &self.body
    }

    fn stored(&self) -> Result<Formula> {
        Formula::first_of(&self.collection()?)
    }

    /// A collection of this one element.
    pub fn collection(&self) -> Result<Handle> {
        let function = &self.body.function;
        let is_load = |(column, &output): (usize, _)| matches!(function.inst(output), Inst::Load { buffer, .. } if buffer as usize == column);
        if let [source] = &self.sources[..]
            && source.layout == self.layout
            && source.scalars() == source.layout.columns.len()
            && function.outputs.iter().enumerate().all(is_load)
            && function.insts().all(|inst| matches!(inst, Inst::Const(_) | Inst::Load { .. }))
        {
            return Ok(source.clone());
        }
        let placement = self.sources.iter().find_map(|it| it.placement).or_else(device::installed);
        let index = Handle::pending(
            Layout::of([Ty::USIZE]),
            placement,
            Recipe::new(Operation::Indices { times: 1, per: 1 }, &[]),
        )?;
        index.apply(Operation::Map, self.used().clone(), self.layout.clone(), Keep::Never)
    }
}
