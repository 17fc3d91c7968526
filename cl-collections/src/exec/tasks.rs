//! Carries out a plan's tasks, a kernel at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::run::Run;
use super::write::Write;
use super::{diagnosis, step, stream};
use crate::device::{Device, Fallback};
use crate::error::{Error, Result};
use crate::graph::{Node, Operation, State};
use crate::plan::{Action, Need, Step, Task};
use crate::storage::Stored;

fn is_reduce(node: &Node) -> bool {
    node.recipe().is_some_and(|recipe| matches!(recipe.operation, Operation::Reduce(_)))
}

/// Turns what only shows that a shortcut is not to be had into `None`.
pub(super) fn if_possible<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::OutOfMemory { .. } | Error::FallbackDenied { .. }) => Ok(None),
        result => result.map(Some),
    }
}

impl Run {
    /// Takes all but the last `left` tasks, and gives the elements of `root` if one stores them.
    /// Each goes once it is done, and with it any value that only later ones needed.
    pub(super) fn perform(
        &mut self,
        tasks: &mut VecDeque<Task>,
        left: usize,
        root: Option<&Arc<Node>>,
    ) -> Result<Option<Arc<Stored>>> {
        let has_several =
            tasks.len() > 1 || tasks.iter().any(|task| task.is(Operation::is_lowered));
        let builds =
            has_several && tasks.iter().any(|task| task.placement.backend.opencl().is_some());
        let is_outermost = builds && self.unbuilt.is_empty() && self.description.is_none();
        if is_outermost {
            self.unbuilt.extend(tasks.iter().cloned());
        }
        let mut of_root = None;
        while tasks.len() > left {
            let absorbed = tasks
                .iter()
                .take_while(|task| matches!(task.action, Action::Absorb { .. }))
                .count();
            let joined = tasks.iter().skip(absorbed + 1).take_while(|task| task.joins_previous);
            let members = absorbed + 1 + joined.count();
            let mut kernel = Vec::from_iter(tasks.drain(..members));
            let outputs =
                if absorbed > 0 { self.absorbing(&mut kernel) } else { self.together(&mut kernel) };
            let mut outputs = outputs?.into_iter();
            for task in &kernel {
                match outputs.next().map_or_else(|| self.alone(task), |stored| Ok(Some(stored)))? {
                    Some(stored) if root.is_some_and(|root| Arc::ptr_eq(root, &task.node)) => {
                        of_root = Some(stored.into());
                    }
                    Some(stored) => self.keep(&task.node, stored.into())?,
                    None => {}
                }
            }
            kernel.iter().flat_map(|task| &task.spent).for_each(|&id| self.release(id));
            if is_outermost {
                self.unbuilt.drain(..members.min(self.unbuilt.len()));
            }
        }
        if is_outermost {
            self.unbuilt.clear();
        }
        Ok(of_root)
    }

    /// The outputs of one kernel for several tasks, in their new order, or none if they have to take turns.
    fn together(&mut self, tasks: &mut [Task]) -> Result<Vec<Stored>> {
        let [first, _, ..] = tasks else { return Ok(Vec::new()) };
        let device = Device::at(first.placement).with_fallback(Fallback::Deny);
        let mut order = Vec::from_iter(tasks.iter().cloned());
        order.sort_by_cached_key(|task| !is_reduce(&task.node));
        let nodes = Vec::from_iter(order.iter().map(|task| &task.node));
        let step = if_possible(Step::shared(&nodes, &self.overlay))?;
        let Some(step) = step.filter(|step| stream::fits(&device, step, &self.overlay)) else {
            return Ok(Vec::new());
        };
        let outputs = if_possible(self.launch(&device, &step, &nodes))?;
        if outputs.is_some() {
            tasks.swap_with_slice(&mut order);
        }
        Ok(outputs.unwrap_or_default())
    }

    /// The outputs of the tasks that store, which are then the only ones, or none if all have to take turns.
    fn absorbing(&mut self, tasks: &mut Vec<Task>) -> Result<Vec<Stored>> {
        let Some(last) = tasks.last() else { return Ok(Vec::new()) };
        // Another thread may have stored one.
        let stages: Option<Vec<_>> =
            tasks.iter().map(|task| Some((&task.node, task.node.recipe()?))).collect();
        let Some(mut stages) = stages else { return Ok(Vec::new()) };
        stages.retain(|(_, recipe)| recipe.operation.takes_maps());
        let stores = |task: &Task| task.action != Action::Absorb { is_kept: false };
        let nodes = Vec::from_iter(tasks.iter().filter(|task| stores(task)).map(|task| &task.node));
        let Some(step) = if_possible(Step::absorbing(&stages, &nodes, &self.overlay))? else {
            return Ok(Vec::new());
        };
        let device = Device::at(last.placement).with_fallback(Fallback::Deny);
        let outputs = if_possible(self.launch(&device, &step, &nodes))?;
        if outputs.is_some() {
            tasks.retain(stores);
        }
        Ok(outputs.unwrap_or_default())
    }

    fn alone(&mut self, Task { node, placement, action, .. }: &Task) -> Result<Option<Stored>> {
        let State::Pending(recipe) = self.overlay.state(node) else { return Ok(None) };
        let device = Device::at(*placement);
        let len = match action {
            Action::Store | Action::Absorb { .. } => {
                return self.elements(&device, node, false).map(Some);
            }
            // A value that cannot be kept can still be fused.
            Action::Keep => return if_possible(self.elements(&device, node, true)),
            Action::Assemble => return self.assembled(&device, node, recipe).map(Some),
            Action::Total => return self.total(&device, node).map(|_| None),
            _ if node.len().is_some() || self.description.is_some() => None,
            Action::Count => Some(self.count(&device, node)?),
            Action::Measure => Some(recipe.length(Node::len_or_expected)?),
        };
        len.map(|len| node.length.learn(len));
        Ok(None)
    }

    /// Computes a node whose inputs are ready.
    fn elements(&mut self, device: &Device, node: &Arc<Node>, is_optional: bool) -> Result<Stored> {
        let stored = match self.overlay.state(node) {
            State::Pending(recipe) if recipe.operation.is_lowered() => {
                self.lowered(device, node, &recipe)
            }
            State::Pending(recipe) if matches!(recipe.operation, Operation::Write) => {
                self.written(device, node, &recipe)
            }
            State::Pending(recipe) if matches!(recipe.operation, Operation::Reduce(_)) => {
                self.stored_total(device, node)
            }
            _ => match self.with_sibling(device, node)? {
                Some(stored) => Ok(stored),
                None => self.fused(device, node, is_optional),
            },
        }?;
        self.check_length(node, &stored).map(|()| stored)
    }

    fn check_length(&self, node: &Node, stored: &Stored) -> Result<()> {
        if self.description.is_none() && node.length.learn(stored.len) != stored.len {
            let reason = "a filter kept other elements than on the device that counted them";
            return Err(Error::InvalidArgument { reason: reason.into() });
        }
        Ok(())
    }

    /// Stores one half of a partition, and keeps the other, if that is still wanted.
    fn with_sibling(&mut self, device: &Device, node: &Arc<Node>) -> Result<Option<Stored>> {
        let is_wanted = |it: &Arc<Node>| {
            matches!(self.overlay.state(it), State::Pending(_))
                && (it.usage.has_handle() || it.usage.readers() > 0)
        };
        let sibling = node.usage.sibling.get().and_then(Weak::upgrade).filter(is_wanted);
        let Some(sibling) = sibling else { return Ok(None) };
        let device = &device.with_fallback(Fallback::Deny);
        let fits = |step: &Step| {
            step::output_size(step) / 2 <= device.backend.limits().max_kept_bytes
                && step::has_room(device, step, 1)
                && stream::fits(device, step, &self.overlay)
        };
        let Some(step) = Step::of_partition(node, &self.overlay)?.filter(fits) else {
            return Ok(None);
        };
        let mut halves =
            if_possible(self.launch(device, &step, &[node, &sibling]))?.unwrap_or_default();
        if let Some(rest) = halves.pop() {
            self.check_length(&sibling, &rest)?;
            self.keep(&sibling, rest.into())?;
        }
        Ok(halves.pop())
    }

    /// What `is_optional` is refused if it is too large to keep, or if its sources would have to stream.
    pub(super) fn fused(
        &mut self,
        device: &Device,
        node: &Arc<Node>,
        is_optional: bool,
    ) -> Result<Stored> {
        let mut step = Step::of(node, &self.overlay)?;
        let most = if is_optional { device.backend.limits().max_kept_bytes } else { usize::MAX };
        if is_optional && !stream::fits(device, &step, &self.overlay) {
            return Err(node.not_stored());
        }
        // A select reserves room for all of its input, unless it has counted first.
        let fits = step::has_room(device, &step, 1) && step::output_size(&step) <= most;
        if node.len().is_none() && !fits && self.description.is_none() {
            step.arguments.output_len = node.length.learn(self.count(device, node)?);
        }
        if step::output_size(&step) > most {
            return Err(node.not_stored());
        }
        Ok(self.launch(device, &step, &[node])?.remove(0))
    }

    /// Runs a step that stores these nodes.
    pub(super) fn launch(
        &mut self,
        device: &Device,
        step: &Step,
        nodes: &[&Arc<Node>],
    ) -> Result<Vec<Stored>> {
        if let Some(description) = &mut self.description {
            description.add(device, step, &self.overlay)?;
            return Ok(nodes
                .iter()
                .map(|node| Stored::placeholder(node.len_or_expected()))
                .collect());
        }
        self.build_ahead(device, step);
        let outputs = step::store(device, step, &self.overlay, nodes)?;
        if let Some(launched) = &mut self.launched {
            launched.push((
                device.placement(),
                step.clone(),
                nodes.iter().copied().cloned().collect(),
            ));
        }
        Ok(outputs)
    }

    /// The step of an `Operation::Write`, with all that it reads.
    pub fn write(&mut self, node: &Arc<Node>, destinations: usize) -> Result<Write> {
        let tasks = self.plan(node, Need::Elements)?.tasks;
        self.perform(&mut tasks.into(), 1, None)?;
        let recipe = node.recipe().ok_or_else(|| node.not_stored())?;
        if self.overlay.subjects.is_some() {
            let step = Step::of_primitive(node, &recipe, &self.overlay)?;
            diagnosis::probe(&self.device, &step, &self.overlay)?;
        }
        Write::new(node, &recipe, &self.overlay, destinations)
    }
}
