//! The operator of a reduce, a scan or a group.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::graph::{Body, Grouping, Handle, Keep, Operation, Recipe, Segments};
use crate::ir::{Layout, Param, Ty};
use crate::stage::untyped::{Term, function};
use crate::storage::Stored;

const NOT_ASSOCIATIVE: &str = "its operator is not associative, so it cannot run in parallel; `map` \
                               first and combine after, as in `.map(|x| x * x).reduce(|a, b| a + b)`";

/// Grouped otherwise than in Rust's fold, an operator could overflow where that does not. So it
/// runs wrapping, and each step of a scan by it is then checked: the first that overflows in Rust
/// has the same operands here.
#[derive(Clone)]
pub struct Operator {
    pub wrapping: Body,
    /// As it was written, if that faults on overflow.
    pub checked: Option<Body>,
}

impl Operator {
    /// One of the user's.
    pub fn new(body: Body) -> Result<Operator> {
        let operator = Operator::written_as(body);
        let Body { function, params, .. } = &operator.wrapping;
        let known = |slot: u32| match params[slot as usize] {
            Param::Bits(bits) => Some(bits),
            Param::LengthOf { .. } => None,
        };
        match function.is_provably_not_associative(&known) {
            true => Err(Error::Closure { reason: NOT_ASSOCIATIVE.into() }),
            false => Ok(operator),
        }
    }

    pub fn written_as(body: Body) -> Operator {
        match body.function.wrapping() {
            Some(function) => {
                Operator { wrapping: Body { function, ..body.clone() }, checked: Some(body) }
            }
            None => Operator::trusted(body),
        }
    }

    /// One of the library's.
    pub fn trusted(wrapping: Body) -> Operator {
        Operator { wrapping, checked: None }
    }

    /// It keeps the earlier operand.
    pub fn first(layout: &Layout) -> Result<Operator> {
        function(&[layout, layout], &|both| both[..both.len() / 2].into()).map(Operator::trusted)
    }

    pub fn as_written(&self) -> &Body {
        self.checked.as_ref().unwrap_or(&self.wrapping)
    }
}

/// Makes the nodes of a reduce.
#[derive(Clone)]
pub struct Reducer {
    pub operator: Body,
    pub grouping: Grouping,
}

impl Reducer {
    pub fn new(operator: Body) -> Reducer {
        Reducer { grouping: Grouping::of(&operator.function), operator }
    }

    pub fn of(mut self, elements: &Handle) -> Result<Handle> {
        self.grouping.has_flag |= !elements.length.is_static;
        let mut layout = elements.layout.clone();
        if self.grouping.has_flag {
            layout.push_scalar(Ty::Bool);
        }
        elements.apply(Operation::Reduce(self.grouping), self.operator, layout, Keep::Never)
    }

    /// The total of each segment, and then any flag that says it has elements.
    pub fn of_segments(self, segments: Segments, inputs: &[&Handle]) -> Result<Handle> {
        let mut layout = inputs[0].layout.clone();
        if self.grouping.has_flag {
            layout.push_scalar(Ty::Bool);
        }
        let recipe = Recipe::new(Operation::Segments(segments, self.grouping), inputs);
        inputs[0].derive(layout, Recipe { body: self.operator, ..recipe })
    }

    /// The total of each segment, of which none is empty.
    pub fn along(self, elements: &Handle, len: usize, inner: usize) -> Result<Handle> {
        let has_flag = self.grouping.has_flag;
        let totals = self.of_segments(Segments::Even { len, inner }, &[elements])?;
        let element = |total: &[Term]| total[..elements.scalars()].into();
        if has_flag {
            totals.step(Operation::Map, &elements.layout, Keep::IfReused, &element)
        } else {
            Ok(totals)
        }
    }

    /// The reduce of what windows or shards gave. It combines neighbours, as the top of one
    /// launch's tree does.
    pub fn of_partials(mut self, layout: &Layout, partials: &[Vec<u64>]) -> Result<Handle> {
        self.grouping.commutes = false;
        let (host, stored) = (Device::host().placement(), Stored::of_scalars(layout, partials)?);
        self.of(&Handle::stored(layout.clone(), Some(host), stored))
    }
}
