//! A plan: what to store, count and measure, in order.

use std::sync::Arc;

use crate::device::Placement;
use crate::graph::{Node, Operation, State};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Works out a length from what is known of the inputs.
    Measure,
    Count,
    Store,
    /// Stores, if there is room.
    Keep,
    /// Stores a long concatenation, a piece at a time. Each has a plan of its own.
    Assemble,
    /// Is part of the kernel of the next task that is not. It is stored if it `is_kept`, or if
    /// that kernel cannot be had.
    Absorb {
        is_kept: bool,
    },
    /// Reduces, for the host.
    Total,
}

#[derive(Clone)]
pub struct Task {
    pub node: Arc<Node>,
    pub placement: Placement,
    pub action: Action,
    pub overreaches: bool,
    /// Whether it is one more output of the kernel of the task before.
    pub joins_previous: bool,
    /// The ids of stored values that nothing reads after it.
    pub spent: Vec<usize>,
}

#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    /// The values that it reads or fuses through.
    pub used: Vec<Arc<Node>>,
    /// Whether a body needs a length that is not known yet.
    pub(super) awaits_length: bool,
}

impl Task {
    pub fn is(&self, test: fn(&Operation) -> bool) -> bool {
        matches!(self.node.state(), State::Pending(recipe) if test(&recipe.operation))
    }
}

impl Plan {
    /// In the plan of a reduce, where the last tasks start if they are a select and scans of its
    /// result. Nothing but their launches then needs its length.
    pub fn first_without_wait(&self) -> Option<usize> {
        let (reduce, tasks) = self.tasks.split_last().filter(|_| !self.awaits_length)?;
        let State::Pending(recipe) = reduce.node.state() else { return None };
        let is_alike = |task: &Task| {
            Arc::ptr_eq(&task.node.length, &recipe.inputs[0].length)
                && task.placement.is_same_device(reduce.placement)
        };
        let is_scan = |task: &Task| task.is(|it| matches!(it, Operation::Scan { .. }));
        let select = tasks.iter().rposition(|task| !is_alike(task) || !is_scan(task))?;
        let is_free =
            matches!(&recipe.operation, Operation::Reduce(grouping) if !grouping.is_fixed);
        let is_stored = is_alike(&tasks[select])
            && tasks[select].action == Action::Store
            && tasks[select].is(Operation::fuses);
        (is_free && is_stored && select + 1 < tasks.len()).then_some(select)
    }
}
