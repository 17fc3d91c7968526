//! How a collection's elements are computed from those of others.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::node::{Edge, Handle};
use super::reuse::Origin;
use crate::error::{Location, Result};
use crate::ir::{Function, Inst, Layout, Value};
use crate::stage::{BufferSlot, Closure, Param, Table};

pub struct Recipe {
    pub operation: Operation,
    pub inputs: Vec<Edge>,
    /// The call that made it. Without one it is cheaper to recompute than to keep.
    pub origin: Option<Origin>,
    /// The user's line, which names its kernel in a profile.
    pub site: Option<Location>,
}

pub enum Operation {
    /// Each element is its own index.
    Indices,
    /// The scalars of all inputs, side by side.
    Zip,
    Alias,
    Map(Body),
    /// The second input's elements at the first's, which are indices in range.
    Gather,
    /// Drops the first scalar, a flag, and the elements where it is false.
    Filter,
    Scan(Body),
    /// As `Scan`, where the input ends in a flag that starts afresh, and that is not stored.
    SegmentedScan(Body),
    /// As `SegmentedScan`, where only the last result of each segment will be read.
    SegmentTotals(Body),
    /// How often the input's scalars name each of its own indices.
    Count,
    /// For each bin that the input's first scalar can name, a count and the sum of each other scalar.
    Tally,
    /// A stable sort by these bytes of the key that the body gives. The last one's counts are known.
    SortStretches {
        key: Body,
        starts: Vec<usize>,
        bytes: Vec<usize>,
    },
    /// A stable sort by the digit that the body gives, whose counts are known.
    Distribute {
        digit: Body,
        starts: Vec<usize>,
    },
    Deferred(Deferred),
}

/// Plans an operation from its inputs.
pub type Planner = Arc<dyn Fn(&[Handle]) -> Result<Handle> + Send + Sync>;

/// An operation that can only be planned once its inputs' lengths, or some of their data, are known.
pub struct Deferred {
    pub name: &'static str,
    pub plan: Planner,
}

impl Operation {
    /// Whether it can be part of a consumer's producer.
    pub fn fuses(&self) -> bool {
        use Operation::*;
        matches!(self, Indices | Zip | Alias | Map(_) | Gather | Filter)
    }

    /// Whether a filter before it has to close its gaps.
    pub fn needs_positions(&self) -> bool {
        use Operation::*;
        !matches!(self, Alias | Map(_) | Filter | Count | Tally)
    }
}

/// A closure whose captured sequences have joined the graph.
#[derive(Clone)]
pub struct Body {
    pub function: Function,
    pub params: Vec<Param>,
    pub buffers: Vec<BufferSlot>,
    pub tables: Vec<Edge>,
}

impl Body {
    /// `outputs` are the collections that the closure writes, in order.
    pub fn new(closure: Closure, outputs: &[Handle]) -> Result<Body> {
        let Closure { function, params, buffers, tables } = closure;
        let mut outputs = outputs.iter();
        let link = |table| match table {
            Table::Copied(stored) => {
                let columns = stored.columns.iter().map(|column| column.ty).collect();
                Some(Handle::stored(Layout { columns, ..Layout::default() }, None, stored).edge())
            }
            Table::Collection(handle) => handle.downcast_ref().map(Handle::edge),
            Table::Output => outputs.next().map(Handle::edge),
        };
        let tables: Vec<_> = tables.into_iter().filter_map(link).collect();
        tables.iter().try_for_each(|table| table.check())?;
        Ok(Body { function, params, buffers, tables })
    }

    /// This body, followed by one that reads no table.
    pub fn then(&self, next: Body) -> Body {
        let mut whole = self.clone();
        let first_param = whole.params.len() as u32;
        let mut moved_to: Vec<Value> = Vec::new();
        for (ty, mut inst) in next.function.body {
            inst.for_each_operand_mut(|operand| *operand = moved_to[operand.index()]);
            moved_to.push(match inst {
                Inst::Input(input) => self.function.outputs[input as usize],
                Inst::Param(slot) => whole.function.push(ty, Inst::Param(first_param + slot)),
                _ => whole.function.push(ty, inst),
            });
        }
        whole.function.outputs =
            next.function.outputs.iter().map(|output| moved_to[output.index()]).collect();
        whole.params.extend(next.params);
        whole
    }
}

impl Recipe {
    pub fn new(operation: Operation, inputs: &[&Handle], origin: Option<Origin>) -> Recipe {
        Recipe {
            operation,
            inputs: inputs.iter().map(|input| input.edge()).collect(),
            origin,
            site: None,
        }
    }

    pub fn body(&self) -> Option<&Body> {
        match &self.operation {
            Operation::Map(body)
            | Operation::Scan(body)
            | Operation::SegmentedScan(body)
            | Operation::SegmentTotals(body)
            | Operation::SortStretches { key: body, .. }
            | Operation::Distribute { digit: body, .. } => Some(body),
            _ => None,
        }
    }

    pub fn tables(&self) -> &[Edge] {
        self.body().map_or(&[], |body| &body.tables)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().chain(self.tables())
    }

    pub(super) fn reaches_deferred(&self) -> bool {
        matches!(self.operation, Operation::Deferred(_))
            || self.dependencies().any(|node| node.has_deferred.load(Relaxed))
    }
}
