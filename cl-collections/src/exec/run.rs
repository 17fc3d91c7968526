//! One read, as a transaction. What it stores on a device joins the graph only once it is known to
//! be good, so after a failure every value can still be computed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::describe::Description;
use super::write::{Write, Writers};
use super::{step, stream};
use crate::algorithms::{Evaluator, Reducer, sort, sum_by_key, zip};
use crate::device::{self, Device, Fallback, Limits};
use crate::error::{Error, Result};
use crate::graph::{Handle, Node, Operation, Overlay, RunId, State};
use crate::ir::{Op, Outcome, Primitive};
use crate::plan::{self, Action, Context, Need, Plan, Step, Task};
use crate::site;
use crate::stage::Key;
use crate::stage::untyped::{Term, scalar_wise};
use crate::storage::{Column, Stored};

/// The share of a device's largest kept value that unconfirmed ones may hold on to.
const HELD_SHARE: u128 = 4;
/// A result this many times smaller than its columns is not kept in them.
const MAX_WASTE: usize = 4;

pub fn device_of(node: &Node) -> Result<Device> {
    node.check()?;
    node.placement.map_or_else(Device::current, |placement| Ok(Device::at(placement)))
}

/// The scalars that an `Operation::Reduce` gives, if it has any elements.
pub fn reduce(reduced: &Handle) -> Result<Option<Vec<u64>>> {
    Run::read(reduced, &mut |run| run.reduce(reduced))
}

pub struct Run {
    pub id: RunId,
    /// Where a value runs that has no device of its own.
    pub device: Device,
    overlay: Overlay,
    held_bytes: u128,
    is_cautious: bool,
    /// What it has stored beyond what the read needs, and that can fault.
    overreached: Vec<Arc<Node>>,
    has_left_count: bool,
    /// With one, nothing is launched.
    description: Option<Description>,
}

impl Run {
    fn new(node: &Node) -> Result<Run> {
        let device = device_of(node)?;
        // A bad setting is reported at once, not at the first fallback.
        device.denies_fallback()?;
        Ok(Run {
            id: RunId::next(),
            device,
            overlay: Overlay::default(),
            held_bytes: 0,
            is_cautious: false,
            overreached: Vec::new(),
            has_left_count: false,
            description: None,
        })
    }

    /// Runs `work` on the node's device, and again if it may have failed only for its shortcuts.
    pub fn read<R>(node: &Node, work: &mut dyn FnMut(&mut Run) -> Result<R>) -> Result<R> {
        let mut run = Run::new(node)?;
        // While this thread waits for rayon it may run other jobs, which did not install the device.
        let mut attempt = |run: &mut Run| {
            let result = device::with_installed(None, || work(run))?;
            run.commit().map(|()| result)
        };
        match attempt(&mut run) {
            Err(Error::Fault { .. }) if !run.overreached.is_empty() => {}
            Err(Error::FallbackDenied { .. }) if run.has_left_count => {}
            result => return result,
        }
        let overreached = std::mem::take(&mut run.overreached);
        run = Run { id: run.id, is_cautious: true, ..Run::new(node)? };
        let result = attempt(&mut run)?;
        overreached.iter().for_each(|node| node.usage.is_unkeepable.store(true, Relaxed));
        Ok(result)
    }

    pub fn explain(node: &Arc<Node>) -> Result<String> {
        let mut run = Run::new(node)?;
        run.description = Some(Description::new(&run.device, node));
        device::with_installed(None, || run.compute(node))?;
        Ok(run.description.map(|description| description.text).unwrap_or_default())
    }

    fn commit(&mut self) -> Result<()> {
        let computed = self.overlay.take();
        // The last launch answers for most of those before it.
        computed.iter().rev().try_for_each(|(_, stored)| stored.confirm())?;
        computed.into_iter().for_each(|(node, stored)| node.keep(stored));
        self.held_bytes = 0;
        Ok(())
    }

    fn keep(&mut self, node: &Arc<Node>, stored: Arc<Stored>) -> Result<()> {
        if self.description.is_some() {
            self.overlay.insert(node.clone(), stored);
        } else if stored.is_on_host() && self.held_bytes == 0 {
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

    fn plan(&mut self, node: &Arc<Node>, need: Need) -> Plan {
        let Run { overlay, is_cautious, id: run, .. } = &*self;
        let limits = &|placement: device::Placement| placement.backend.limits();
        let context = Context { overlay, limits, run: *run, is_cautious: *is_cautious };
        let mut plan = plan::plan(node, need, self.device.placement(), &context);
        for node in plan.used.drain(..).filter(|_| self.description.is_none()) {
            node.usage.record_use(self.id);
        }
        let overreaching = plan.tasks.iter().filter(|task| task.overreaches);
        self.overreached.extend(overreaching.map(|task| task.node.clone()));
        plan
    }

    /// Gives the node's elements if it had to compute them, and leaves it to the caller to keep those.
    pub fn prepare(&mut self, node: &Arc<Node>, need: Need) -> Result<Option<Arc<Stored>>> {
        let tasks = self.plan(node, need).tasks;
        self.perform(tasks, (need == Need::Elements).then_some(node))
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
        if self.overreached.is_empty() {
            let sure = self.overlay.take().into_iter().filter(|(_, stored)| !stored.may_fault());
            sure.for_each(|(node, stored)| node.keep(stored));
        }
        Ok(stored)
    }

    /// Each task goes once it is done, and with it any value that only later ones needed.
    fn perform(
        &mut self,
        tasks: Vec<Task>,
        root: Option<&Arc<Node>>,
    ) -> Result<Option<Arc<Stored>>> {
        let (mut tasks, mut of_root) = (tasks.into_iter().peekable(), None);
        while let Some(first) = tasks.next() {
            let mut kernel = vec![first];
            kernel.extend(std::iter::from_fn(|| tasks.next_if(|task| task.joins_previous)));
            let mut outputs = self.together(&kernel)?.into_iter();
            for task in &kernel {
                match outputs.next().map_or_else(|| self.alone(task), |stored| Ok(Some(stored)))? {
                    Some(stored) if root.is_some_and(|root| Arc::ptr_eq(root, &task.node)) => {
                        of_root = Some(stored.into());
                    }
                    Some(stored) => self.keep(&task.node, stored.into())?,
                    None => {}
                }
            }
        }
        Ok(of_root)
    }

    /// The outputs of one kernel for several maps, or none if they have to take turns.
    fn together(&mut self, tasks: &[Task]) -> Result<Vec<Stored>> {
        let [first, _, ..] = tasks else { return Ok(Vec::new()) };
        let outputs = Vec::from_iter(tasks.iter().map(|task| Handle::of(&task.node)));
        let all = site::at(None, || zip(&Vec::from_iter(&outputs), true))?;
        let device = Device::at(first.placement).with_fallback(Fallback::Deny);
        let mut all = match self.launch(&device, all.node()) {
            Err(Error::OutOfMemory { .. } | Error::FallbackDenied { .. }) => return Ok(Vec::new()),
            all => all?,
        };
        let part = |output: &Handle| {
            let columns = all.columns.drain(..output.layout.columns.len().min(all.columns.len()));
            Stored { columns: columns.collect(), ..Stored::placeholder(all.len) }
        };
        Ok(outputs.iter().map(part).collect())
    }

    fn alone(&mut self, Task { node, placement, action, .. }: &Task) -> Result<Option<Stored>> {
        let State::Pending(recipe) = self.overlay.state(node) else { return Ok(None) };
        let device = Device::at(*placement);
        let len = match action {
            Action::Store => return self.elements(&device, node, false).map(Some),
            // A value that cannot be kept can still be fused.
            Action::Keep => match self.elements(&device, node, true) {
                Err(Error::OutOfMemory { .. } | Error::FallbackDenied { .. }) => None,
                stored => return stored.map(Some),
            },
            _ if node.len().is_some() || self.description.is_some() => None,
            Action::Count => Some(self.count(&device, node)?),
            Action::Measure if recipe.operation.length_depends_on_data() => {
                let stored = self.overlay.stored(&recipe.inputs[0])?;
                let last = stored.scalars(&recipe.inputs[0].layout, stored.len - 1)?[0];
                Some(Operation::Indices { times: last.into(), per: 1 }.length(&[])?)
            }
            Action::Measure => Some(recipe.length(Node::len_or_expected)?),
        };
        len.map(|len| node.length.learn(len));
        Ok(None)
    }

    fn on<R>(&mut self, device: &Device, work: impl FnOnce(&mut Run) -> R) -> R {
        let outer = std::mem::replace(&mut self.device, device.clone());
        let result = work(self);
        self.device = outer;
        result
    }

    /// Computes a node whose inputs are ready.
    fn elements(&mut self, device: &Device, node: &Arc<Node>, is_optional: bool) -> Result<Stored> {
        let State::Pending(recipe) = self.overlay.state(node) else {
            return self.launch(device, node);
        };
        let input = || Handle::of(recipe.inputs[0].node());
        let key = |floats: &[usize]| Key {
            body: recipe.body.clone(),
            floats: floats.into(),
            rounds: false,
        };
        let mut lower = |name, lower: &dyn Fn(&mut Run) -> Result<Handle>| {
            self.description.iter_mut().for_each(|description| description.note(name));
            let lowered = |run: &mut Run| lower(run).and_then(|it| run.compute(it.node()));
            self.on(device, |run| site::at(recipe.site, || lowered(run))).map(Arc::unwrap_or_clone)
        };
        let stored = match &recipe.operation {
            Operation::Sort { floats, limit } => {
                let name = "a radix sort, which skips the digits that all keys share";
                lower(name, &|run| sort::lower(run, &input(), key(floats), *limit))
            }
            Operation::SumByKey { key_scalars } => {
                let name = "a sum by key: a dense sum if the keys lie close, and otherwise a sort";
                lower(name, &|run| sum_by_key::lower(run, &input(), key(&[]), *key_scalars))
            }
            Operation::Write => {
                let mut contents = vec![self.launch(device, recipe.inputs[1].node())?];
                match self.description {
                    Some(_) => self.launch(device, node).map(drop),
                    None => Write::new(node, &recipe, &self.overlay, 1)?.run(
                        device,
                        &mut contents,
                        Writers::KeepApart,
                    ),
                }
                .map(|()| contents.remove(0))
            }
            _ => self.launch_within(device, node, is_optional),
        }?;
        if self.description.is_none() && node.length.learn(stored.len) != stored.len {
            let reason = "a filter kept other elements than on the device that counted them";
            return Err(Error::InvalidArgument { reason: reason.into() });
        }
        Ok(stored)
    }

    fn launch(&mut self, device: &Device, node: &Arc<Node>) -> Result<Stored> {
        self.launch_within(device, node, false)
    }

    /// What `is_optional` is refused if it is too large to keep, or if its sources would have to stream.
    fn launch_within(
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
        if let Some(description) = &mut self.description {
            description.add(device, &step, &self.overlay)?;
            return Ok(Stored::placeholder(node.len_or_expected()));
        }
        step::store(device, &step, &self.overlay, &node.layout)
    }

    /// The length of a node that is ready to fuse, by a pass that stores nothing.
    fn count(&mut self, device: &Device, node: &Arc<Node>) -> Result<usize> {
        let ones = Handle::of(node).map(&|_| vec![Term::index(1)])?;
        let total = Reducer::new(scalar_wise(&ones.layout, &|_| Op::Add)?).of(&ones)?;
        Ok(self.total(device, &total)?.map_or(0, |total| total[0] as usize))
    }

    /// Reduces an input that is ready to fuse.
    fn total(&mut self, device: &Device, reduced: &Handle) -> Result<Option<Vec<u64>>> {
        let step = Step::of(reduced.node(), &self.overlay)?;
        if let Some(description) = &mut self.description {
            return description.add(device, &step, &self.overlay).map(|()| None);
        }
        if !stream::fits(device, &step, &self.overlay) {
            self.commit()?;
            if let Some(windows) = stream::windows(device, reduced, &step)? {
                return stream::reduce(device, reduced, &windows, reduce);
            }
        }
        let total = (step.len > 0).then(|| step::total(device, &step, &self.overlay, None));
        Ok(total.transpose()?.and_then(|total| element_of(reduced, total)))
    }

    /// Runs a select, scans of its result and their reduce with one wait, for the total and the
    /// length together. It gives nothing if it has not started.
    fn total_without_waiting(
        &mut self,
        tasks: &[Task],
        reduced: &Handle,
    ) -> Result<Option<Option<Vec<u64>>>> {
        let (device, node) = (&self.device.with_fallback(Fallback::Deny), &tasks[0].node);
        let mut select = Step::of(node, &self.overlay)?;
        let is_select = matches!(select.kernel.primitive, Primitive::Select(_)) && select.len > 0;
        if !is_select || node.len().is_some() || !step::has_room(device, &select, tasks.len()) {
            return Ok(None);
        }
        (self.has_left_count, select.arguments.leaves_count) = (true, true);
        let (confirmed, capacity, mut length) = (self.overlay.len(), select.len, None);
        for Task { node, .. } in tasks {
            let scan = length.as_ref().map(|_| Step::of(node, &self.overlay)).transpose()?;
            let step = scan.as_ref().unwrap_or(&select);
            let columns =
                match step::run(device, step, &self.overlay, &node.layout, length.as_ref())?.0 {
                    Outcome::Counted { count, columns } => (length = Some(count), columns).1,
                    Outcome::Columns { columns, .. } => columns,
                    Outcome::Total(_) => Vec::new(),
                };
            self.overlay
                .insert(node.clone(), Stored { columns, ..Stored::placeholder(capacity) }.into());
        }
        let step = Step::of(reduced.node(), &self.overlay)?;
        let mut total = step::total(device, &step, &self.overlay, length.as_ref())?;
        let len = node.length.learn(total.pop().unwrap_or(0) as usize);
        for (number, (node, mut stored)) in self.overlay.take().into_iter().enumerate() {
            if number >= confirmed {
                let cut = |column: &Arc<Column>| Arc::new(column.truncated(len));
                let columns = stored.columns.iter().map(cut).collect();
                stored = Stored { columns, ..Stored::placeholder(len) }.into();
            }
            if number < confirmed || (capacity / MAX_WASTE..=capacity).contains(&len) {
                self.overlay.insert(node, stored);
            }
        }
        Ok(Some(element_of(reduced, total).filter(|_| len > 0)))
    }

    /// The step of an `Operation::Write`, with all that it reads.
    pub fn write(&mut self, node: &Arc<Node>, destinations: usize) -> Result<Write> {
        let mut tasks = self.plan(node, Need::Elements).tasks;
        tasks.pop();
        self.perform(tasks, None)?;
        let State::Pending(recipe) = node.state() else { return Err(node.not_stored()) };
        Write::new(node, &recipe, &self.overlay, destinations)
    }
}

/// The element in a reduce's item, unless the flag after it says that there is none.
fn element_of(reduced: &Node, mut item: Vec<u64>) -> Option<Vec<u64>> {
    (item.split_off(reduced.scalars()).first() != Some(&0)).then_some(item)
}

impl Evaluator for Run {
    fn limits(&self) -> Limits {
        self.device.backend.limits()
    }

    fn compute(&mut self, collection: &Handle) -> Result<Handle> {
        let stored = Arc::unwrap_or_clone(Run::compute(self, collection.node())?);
        Ok(Handle::stored(collection.layout.clone(), collection.placement, stored))
    }

    fn read(&mut self, collection: &Handle) -> Result<Option<Vec<u64>>> {
        let stored = Run::compute(self, collection.node())?;
        self.description.is_none().then(|| stored.to_scalars(&collection.layout)).transpose()
    }

    fn reduce(&mut self, reduced: &Handle) -> Result<Option<Vec<u64>>> {
        let mut plan = self.plan(reduced.node(), Need::Elements);
        let may_hurry =
            self.limits().reads_lengths && !self.is_cautious && self.description.is_none();
        let first = plan.first_without_wait().filter(|_| may_hurry);
        plan.tasks.pop();
        let last = plan.tasks.split_off(first.unwrap_or(plan.tasks.len()));
        self.perform(plan.tasks, None)?;
        if !last.is_empty()
            && let Some(total) = self.total_without_waiting(&last, reduced)?
        {
            return Ok(total);
        }
        self.perform(last, None)?;
        self.total(&self.device.clone(), reduced)
    }
}
