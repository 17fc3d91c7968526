//! Reduces: for the host, or to stay on the device.

use std::collections::VecDeque;
use std::sync::Arc;

use super::run::Run;
use super::{step, stream};
use crate::algorithms::Reducer;
use crate::device::{Device, Fallback};
use crate::error::Result;
use crate::graph::{Handle, Node, Operation};
use crate::ir::{Op, Outcome, Primitive};
use crate::plan::{Action, Need, Step, Task};
use crate::stage::untyped::{Term, scalar_wise};
use crate::storage::{Column, Stored};

/// A result this many times smaller than its columns is not kept in them.
const MAX_WASTE: usize = 4;

/// The scalars that an `Operation::Reduce` gives, if it has any elements.
pub fn reduce(reduced: &Handle) -> Result<Option<Vec<u64>>> {
    Run::read(reduced, &mut |run| run.reduced(reduced.node()))
}

/// The element in a reduce's item, unless a flag after it says that there is none.
fn element_of(reduced: &Node, mut item: Vec<u64>) -> Option<Vec<u64>> {
    let has_flag = matches!(&reduced.recipe()?.operation, Operation::Reduce(it) if it.has_flag);
    (!has_flag || item.pop() != Some(0)).then_some(item)
}

impl Run {
    pub(super) fn reduced(&mut self, reduced: &Arc<Node>) -> Result<Option<Vec<u64>>> {
        let plan = self.plan(reduced, Need::Elements)?;
        let may_hurry =
            self.limits().reads_lengths && !self.is_cautious && self.description.is_none();
        let hurried =
            plan.first_without_wait().filter(|_| may_hurry).map(|first| plan.tasks.len() - first);
        let mut tasks = VecDeque::from(plan.tasks);
        match tasks.back_mut() {
            Some(last) if last.joins_previous && self.description.is_none() => {
                let stored = self.perform(&mut tasks, 0, Some(reduced))?;
                let item =
                    stored.ok_or_else(|| reduced.not_stored())?.scalars(&reduced.layout, 0)?;
                return Ok(element_of(reduced, item));
            }
            last => last
                .into_iter()
                .for_each(|it| (it.action, it.joins_previous) = (Action::Total, false)),
        }
        if let Some(left) = hurried {
            self.perform(&mut tasks, left, None)?;
            if let Some(total) =
                self.total_without_waiting(&tasks.make_contiguous()[..left - 1], reduced)?
            {
                return Ok(total);
            }
        }
        self.perform(&mut tasks, 1, None)?;
        self.total(&self.device.clone(), reduced)
    }

    /// The length of a node that is ready to fuse, by a pass that stores nothing.
    pub(super) fn count(&mut self, device: &Device, node: &Arc<Node>) -> Result<usize> {
        let ones = Handle::of(node).map(&|_| vec![Term::index(1)])?;
        let total = Reducer::new(scalar_wise(&ones.layout, &|_| Op::Add)?).of(&ones)?;
        Ok(self.total(device, total.node())?.map_or(0, |total| total[0] as usize))
    }

    /// Reduces an input that is ready to fuse.
    pub(super) fn total(
        &mut self,
        device: &Device,
        reduced: &Arc<Node>,
    ) -> Result<Option<Vec<u64>>> {
        let step = Step::of(reduced, &self.overlay)?;
        if let Some(description) = &mut self.description {
            return description.add(device, &step, &self.overlay).map(|()| None);
        }
        if !stream::fits(device, &step, &self.overlay) && !self.overlay.has_unfolded() {
            self.commit()?;
            if let Some(windows) = stream::windows(device, reduced, &step)? {
                return stream::reduce(device, &windows, reduce);
            }
        }
        let total = (step.len > 0).then(|| step::total(device, &step, &self.overlay, None));
        Ok(total.transpose()?.and_then(|total| element_of(reduced, total)))
    }

    /// As `total`, with no wait unless the input has to stream.
    pub(super) fn stored_total(&mut self, device: &Device, reduced: &Arc<Node>) -> Result<Stored> {
        let step = Step::shared(&[reduced], &self.overlay)?;
        let is_reduce = matches!(step.kernel.primitive, Primitive::Reduce(..));
        if self.description.is_some() || !is_reduce || stream::fits(device, &step, &self.overlay) {
            return Ok(self.launch(device, &step, &[reduced])?.remove(0));
        }
        // A private copy, which no other thread can store meanwhile.
        let Some(recipe) = reduced.recipe() else {
            return self.overlay.stored(reduced).map(Arc::unwrap_or_clone);
        };
        let own = Handle::pending(
            reduced.layout.clone(),
            reduced.placement,
            Arc::unwrap_or_clone(recipe),
        )?;
        let item = self.total(device, own.node())?.map(|total| [total, vec![1]].concat());
        Stored::of_scalars(&reduced.layout, &[item.unwrap_or_default()])
    }

    /// Runs a select, scans of its result and their reduce with one wait, for the total and the
    /// length together. It gives nothing if it has not started.
    fn total_without_waiting(
        &mut self,
        tasks: &[Task],
        reduced: &Arc<Node>,
    ) -> Result<Option<Option<Vec<u64>>>> {
        let (device, node) = (&self.device.with_fallback(Fallback::Deny), &tasks[0].node);
        let mut select = Step::of(node, &self.overlay)?;
        let is_select = matches!(select.kernel.primitive, Primitive::Select(_)) && select.len > 0;
        if !is_select || node.len().is_some() || !step::has_room(device, &select, tasks.len()) {
            return Ok(None);
        }
        (self.has_hurried, select.arguments.leaves_count) = (true, true);
        let (mut overlay, capacity, mut length) = (self.overlay.clone(), select.len, None);
        for Task { node, .. } in tasks {
            let scan = length.as_ref().map(|_| Step::of(node, &overlay)).transpose()?;
            let step = scan.as_ref().unwrap_or(&select);
            let columns = match step::run(device, step, &overlay, &[node], length.as_ref())?.0 {
                Outcome::Counted { count, columns } => (length = Some(count), columns).1,
                Outcome::Columns { columns, .. } => columns,
                Outcome::Total(_) => Vec::new(),
            };
            overlay
                .insert(node.clone(), Stored { columns, ..Stored::placeholder(capacity) }.into());
        }
        let mut total =
            step::total(device, &Step::of(reduced, &overlay)?, &overlay, length.as_ref())?;
        let len = node.length.learn(total.pop().unwrap_or(0) as usize);
        for Task { node, .. } in
            tasks.iter().filter(|_| (capacity / MAX_WASTE..=capacity).contains(&len))
        {
            let cut = |column: &Arc<Column>| Arc::new(column.truncated(len));
            let columns = overlay.stored(node)?.columns.iter().map(cut).collect();
            self.keep(node, Stored { columns, ..Stored::placeholder(len) }.into())?;
        }
        Ok(Some(element_of(reduced, total).filter(|_| len > 0)))
    }
}
