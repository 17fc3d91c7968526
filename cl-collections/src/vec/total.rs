//! `sum` and `product`, as partial totals that shards can share too.

use std::sync::atomic::Ordering::Relaxed;

use crate::device::Device;
use crate::element::from_bits;
use crate::error::{Error, FaultKind, Result};
use crate::ir::{Layout, Op};
use crate::plan::{Body, Handle, Operation, Recipe};
use crate::stage::{self, Arithmetic, LIBRARY_CHECKS_OVERFLOW};
use crate::storage::Stored;
use crate::{exec, site};

pub struct Total {
    staged: stage::Total,
    operator: Body,
}

impl Total {
    /// `op` is `Add` or `Mul`.
    pub fn of<T: Arithmetic>(op: Op) -> Result<Total> {
        Total::new(stage::Total::of::<T>(op, LIBRARY_CHECKS_OVERFLOW.load(Relaxed)))
    }

    fn new(staged: stage::Total) -> Result<Total> {
        Ok(Total { operator: Body::new(staged.operator()?, &[])?, staged })
    }

    fn partial_layout(&self) -> Layout {
        let mut layout = Layout::default();
        self.staged.partial_types().into_iter().for_each(|ty| layout.push_scalar(ty));
        layout
    }

    /// The partial total of these elements, if there are any.
    pub fn partial(&self, elements: &Handle) -> Result<Option<Vec<u64>>> {
        let Some(start) = self.staged.start() else {
            return exec::reduce(elements.node(), &self.operator);
        };
        let recipe = Recipe::new(Operation::Map(Body::new(start?, &[])?), &[elements], None);
        let (layout, len) = (self.partial_layout(), elements.known_len());
        exec::reduce(
            Handle::pending(layout, elements.placement, len, recipe).node(),
            &self.operator,
        )
    }

    /// The partial total of partial totals.
    pub fn combined(&self, partials: &[Vec<u64>]) -> Result<Option<Vec<u64>>> {
        let layout = self.partial_layout();
        let stored = Stored::of_scalars(&layout, partials)?;
        let partials = Handle::stored(layout, Some(Device::host().placement()), stored);
        exec::reduce(partials.node(), &self.operator)
    }

    pub fn finish<T: Arithmetic>(&self, partial: Option<Vec<u64>>) -> Result<T> {
        let overflow = || Error::Fault { kind: FaultKind::Overflow, location: site::current() };
        Ok(from_bits(&self.staged.finish(partial).ok_or_else(overflow)?))
    }
}
