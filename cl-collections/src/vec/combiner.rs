//! The user's operator of a reduce, a scan or a group.
//!
//! Grouped otherwise than in Rust's fold, an operator could overflow where that does not. So it
//! runs wrapping, and each step of a scan by it is then checked: the first that overflows in Rust
//! has the same operands here.

use std::sync::Arc;

use super::CLVec;
use crate::error::{Error, FaultKind, Result};
use crate::ir::{Layout, Ty};
use crate::plan::{Body, Deferred, Handle, Len, Need, Operation, Recipe};
use crate::stage::toolkit::eq;
use crate::stage::{Param, Val};
use crate::{exec, site};

const NOT_ASSOCIATIVE: &str = "its operator is not associative, so it cannot run in parallel; `map` \
                               first and combine after, as in `.map(|x| x * x).reduce(|a, b| a + b)`";

#[derive(Clone)]
pub struct Combiner {
    pub wrapping: Body,
    /// The operator as it was written, if that faults on overflow.
    pub checked: Option<Body>,
}

fn pending(layout: &Layout, len: Len, operation: Operation, inputs: &[&Handle]) -> Handle {
    let recipe = Recipe { site: site::current(), ..Recipe::new(operation, inputs, None) };
    Handle::pending(layout.clone(), inputs.iter().find_map(|input| input.placement), len, recipe)
}

impl Combiner {
    pub fn new(body: Body) -> Result<Combiner> {
        let combiner = match body.function.wrapping() {
            Some(function) => {
                Combiner { wrapping: Body { function, ..body.clone() }, checked: Some(body) }
            }
            None => Combiner { wrapping: body, checked: None },
        };
        let Body { function, params, .. } = &combiner.wrapping;
        let known = |slot: u32| match params[slot as usize] {
            Param::Bits(bits) => Some(bits),
            Param::LengthOf { .. } => None,
        };
        match function.is_provably_not_associative(&known) {
            true => Err(Error::Closure { reason: NOT_ASSOCIATIVE.into() }),
            false => Ok(combiner),
        }
    }

    /// The scalars of all elements combined, if there are any.
    pub fn reduce(&self, elements: &Handle) -> Result<Option<Vec<u64>>> {
        let Some(checked) = &self.checked else {
            return exec::reduce(elements.node(), &self.wrapping);
        };
        // Only an overflow is worth the memory of a scan, which tells whether Rust has it too.
        let overflow = match exec::reduce(elements.node(), checked) {
            Err(overflow @ Error::Fault { kind: FaultKind::Overflow, .. }) => overflow,
            other => return other,
        };
        let scan = Operation::Scan(self.wrapping.clone());
        let scanned = pending(&elements.layout, elements.known_len(), scan, &[elements]);
        match exec::store(self.verified(&scanned, elements, None).node()) {
            Ok(stored) => stored.scalars(&elements.layout, stored.len.saturating_sub(1)).map(Some),
            Err(Error::OutOfMemory { .. }) => Err(overflow),
            Err(error) => Err(error),
        }
    }

    /// `scanned`, with the faults that Rust's fold over `elements` has, afresh at any `starts`.
    pub fn verified(&self, scanned: &Handle, elements: &Handle, starts: Option<&Handle>) -> Handle {
        let Some(checked) = &self.checked else { return scanned.clone() };
        let check = Body { function: checked.function.as_check(), ..checked.clone() };
        let inputs = Vec::from_iter([scanned, elements].into_iter().chain(starts));
        let has_starts = starts.is_some();
        let plan = Arc::new(move |inputs: &[Handle]| {
            let starts = inputs.get(2).filter(|_| has_starts);
            check_steps(&inputs[0], &inputs[1], starts, &check)
        });
        let operation = Operation::Deferred(Deferred { name: "a check for overflow", plan });
        pending(&scanned.layout, scanned.known_len(), operation, &inputs)
    }
}

fn check_steps(
    scanned: &Handle,
    elements: &Handle,
    starts: Option<&Handle>,
    check: &Body,
) -> Result<Handle> {
    let len = exec::len(scanned.node(), Need::Stored)?;
    let (indices, exactly) = (CLVec::indices(len as u128), Len::Exactly(len));
    let goes_on = match starts {
        Some(starts) => CLVec::<bool>::of(starts).map_from(None, |starts| !starts),
        None => indices.map_from(None, |index| !eq(index, Val::constant(&0))),
    };
    let earlier = indices.predecessors(len);
    let before = pending(&scanned.layout, exactly, Operation::Gather, &[&earlier.handle, scanned]);

    let mut layout = Layout::default();
    layout.push_array(&scanned.layout, 1);
    layout.push_array(&scanned.layout, 1);
    layout.push_scalar(Ty::Bool);
    layout.push_array(&scanned.layout, 1);
    let steps =
        pending(&layout, exactly, Operation::Zip, &[&before, elements, &goes_on.handle, scanned]);
    // Stored, since a later step may read only some of it.
    let checked = pending(&scanned.layout, exactly, Operation::Map(check.clone()), &[&steps]);
    exec::store(checked.node()).map(|_| checked)
}
