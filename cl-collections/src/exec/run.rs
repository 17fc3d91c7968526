//! One read, as a transaction. What it stores on a device joins the graph only once it is known to
//! be good, so after a failure every value can still be computed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::describe::Description;
use super::journal;
use super::replay::Scripts;
use crate::device::{self, Device, Limits, Placement};
use crate::error::{Error, Result};
use crate::graph::{Node, Overlay, RunId, State};
use crate::plan::{self, Context, Launched, Need, Plan, Stretch, Task};
use crate::site;
use crate::storage::Stored;

/// The share of a device's largest kept value that unconfirmed ones may hold on to.
const HELD_SHARE: u128 = 4;

pub fn device_of(node: &Node) -> Result<Device> {
    node.check()?;
    node.placement.map_or_else(Device::current, |placement| Ok(Device::at(placement)))
}

pub struct Run {
    pub id: RunId,
    /// Where a value runs that has no device of its own.
    pub device: Device,
    pub(super) overlay: Overlay,
    held_bytes: u128,
    pub(super) is_cautious: bool,
    /// What it has stored beyond what the read needs, and that can fault.
    overreached: Vec<Arc<Node>>,
    /// Whether it has needed more of the device than a cautious read would.
    pub(super) has_hurried: bool,
    /// The outermost plan's tasks, from those that are under way, until their kernels are built.
    pub(super) unbuilt: VecDeque<Task>,
    /// With one, each launch is listed, with the nodes that it stores.
    pub(super) launched: Option<Vec<Launched>>,
    /// With one, nothing is launched.
    pub(super) description: Option<Description>,
}

impl Run {
    pub(super) fn on(device: Device) -> Result<Run> {
        // A bad setting is reported at once, not at the first fallback.
        device.denies_fallback()?;
        let (overlay, held_bytes, is_cautious, overreached, has_hurried, unbuilt, description) =
            Default::default();
        let id = RunId::next();
        Ok(Run {
            id,
            device,
            overlay,
            held_bytes,
            is_cautious,
            overreached,
            has_hurried,
            unbuilt,
            launched: None,
            description,
        })
    }

    /// While this thread waits for rayon it may run other jobs, which did not install the device.
    fn attempt<R>(&mut self, work: &mut dyn FnMut(&mut Run) -> Result<R>) -> Result<R> {
        let result = device::with_installed(None, || work(self))?;
        self.commit().map(|()| result)
    }

    /// Runs `work` on the node's device, and again if it may have failed only for its shortcuts.
    pub fn read<R>(node: &Node, work: &mut dyn FnMut(&mut Run) -> Result<R>) -> Result<R> {
        let mut run = Run::on(device_of(node)?)?;
        journal::before_read(node);
        let result = match run.attempt(work) {
            Err(Error::Fault { .. }) if !run.overreached.is_empty() => run.cautiously(work),
            Err(Error::FallbackDenied { .. }) if run.has_hurried => run.cautiously(work),
            result => result,
        };
        result.map_err(|error| Run::diagnosed(error, &run.device, &mut |run| work(run).map(drop)))
    }

    fn cautiously<R>(&mut self, work: &mut dyn FnMut(&mut Run) -> Result<R>) -> Result<R> {
        let overreached = std::mem::take(&mut self.overreached);
        *self = Run { id: self.id, is_cautious: true, ..Run::on(self.device.clone())? };
        let result = self.attempt(work)?;
        overreached.iter().for_each(|node| node.usage.is_unkeepable.store(true, Relaxed));
        Ok(result)
    }

    /// The error with its details, if it is a fault that `work` meets again.
    pub fn diagnosed(
        error: Error,
        device: &Device,
        work: &mut dyn FnMut(&mut Run) -> Result<()>,
    ) -> Error {
        let (Error::Fault { position: None, .. }, Ok(mut run)) = (&error, Run::on(device.clone()))
        else {
            return error;
        };
        (run.is_cautious, run.overlay.subjects) = (true, Some(Arc::default()));
        match run.attempt(work) {
            Err(detailed @ Error::Fault { .. }) => detailed,
            _ => error,
        }
    }

    /// Stores what no read has asked for yet. Without `scripts` all stretches are planned at once,
    /// so that their kernels are built side by side.
    pub fn ahead(
        device: Device,
        mut stretches: Vec<Stretch>,
        mut scripts: Option<&mut Scripts>,
    ) -> Result<()> {
        let mut work = |run: &mut Run| {
            match &mut scripts {
                Some(scripts) => stretches.drain(..).try_for_each(|it| run.stretch(it, scripts))?,
                None => drop(run.plan_and_perform(std::mem::take(&mut stretches))?),
            }
            run.flush();
            Ok(())
        };
        site::at(None, || Run::on(device)?.attempt(&mut work))
    }

    pub fn explain(node: &Arc<Node>) -> Result<String> {
        let mut run = Run::on(device_of(node)?)?;
        run.description = Some(Description::new(&run.device, node));
        device::with_installed(None, || run.compute(node))?;
        Ok(run.description.map(|description| description.text).unwrap_or_default())
    }

    pub(super) fn limits(&self) -> Limits {
        self.device.backend.limits()
    }

    /// Starts what is enqueued. A failure shows at the next wait.
    fn flush(&self) {
        self.device.backend.opencl().into_iter().for_each(|device| drop(device.flush()));
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        let computed = self.overlay.take();
        // The last launch answers for most of those before it.
        computed.iter().rev().try_for_each(|(_, stored)| stored.confirm())?;
        computed.into_iter().for_each(|(node, stored)| node.keep(stored));
        self.held_bytes = 0;
        Ok(())
    }

    pub(super) fn keep(&mut self, node: &Arc<Node>, stored: Arc<Stored>) -> Result<()> {
        journal::note_stored(node);
        if self.description.is_some() {
            self.overlay.insert(node.clone(), stored);
        } else if self.held_bytes == 0 && stored.is_on_host() {
            node.keep(stored);
        } else {
            // A recipe keeps its inputs alive, so a long chain of large values waits now and then.
            let is_full = self.held_bytes > self.limits().max_kept_bytes as u128 / HELD_SHARE;
            self.held_bytes += node.size().max(1);
            self.overlay.insert(node.clone(), stored);
            return if is_full { self.commit() } else { Ok(()) };
        }
        Ok(())
    }

    /// Lets go of a value that nothing will read again. Its recipe stays, in case the read fails.
    pub(super) fn release(&mut self, id: usize) {
        let bytes = self.overlay.remove(id).map_or(0, |node| node.size());
        self.held_bytes = self.held_bytes.saturating_sub(bytes).max(self.held_bytes.min(1));
    }

    pub(super) fn planned(&mut self, plan: &mut dyn FnMut(&Context) -> Plan) -> Plan {
        let Run { overlay, is_cautious, id: run, .. } = &*self;
        let limits = &|placement: Placement| placement.backend.limits();
        let mut plan = plan(&Context { overlay, limits, run: *run, is_cautious: *is_cautious });
        for node in plan
            .used
            .drain(..)
            .filter(|_| self.description.is_none() && self.overlay.subjects.is_none())
        {
            node.usage.record_use(self.id);
        }
        let overreaching = plan.tasks.iter().filter(|task| task.overreaches);
        self.overreached.extend(overreaching.map(|task| task.node.clone()));
        plan
    }

    /// A query that it would store only for a later step is unfolded, and the plan made again.
    pub(super) fn plan(&mut self, node: &Arc<Node>, need: Need) -> Result<Plan> {
        loop {
            let (placement, overreached) = (self.device.placement(), self.overreached.len());
            let plan = self.planned(&mut |context| plan::plan(node, need, placement, context));
            let unfolds = |task: &&Task| {
                (need != Need::Elements || !Arc::ptr_eq(&task.node, node))
                    && matches!(self.overlay.state(&task.node), State::Pending(it) if it.operation.unfolds())
            };
            let Some(query) = plan.tasks.iter().find(unfolds) else { return Ok(plan) };
            self.overreached.truncate(overreached);
            self.unfold(query)?;
        }
    }

    /// Gives the node's elements if it had to compute them, and leaves it to the caller to keep those.
    pub fn prepare(&mut self, node: &Arc<Node>, need: Need) -> Result<Option<Arc<Stored>>> {
        let tasks = self.plan(node, need)?.tasks;
        self.perform(&mut tasks.into(), 0, (need == Need::Elements).then_some(node))
    }

    /// The elements, which the node does not keep.
    pub fn compute(&mut self, node: &Arc<Node>) -> Result<Arc<Stored>> {
        self.prepare(node, Need::Elements)?.map_or_else(|| self.overlay.stored(node), Ok)
    }

    pub fn store(&mut self, node: &Arc<Node>) -> Result<Arc<Stored>> {
        match self.prepare(node, Need::Elements)? {
            Some(stored) => self.keep(node, stored.clone()).map(|()| stored),
            None => self.overlay.stored(node),
        }
    }

    /// As `compute`, where the read is not to wait: what only waiting could confirm is not kept.
    pub fn start(&mut self, node: &Arc<Node>) -> Result<Arc<Stored>> {
        let stored = self.compute(node)?;
        self.flush();
        if self.overreached.is_empty() {
            let sure = self.overlay.take().into_iter().filter(|(_, stored)| !stored.may_fault());
            sure.for_each(|(node, stored)| node.keep(stored));
        }
        Ok(stored)
    }
}
