//! Walks the plan: stores what the schedule says, and runs the step that was asked for.

mod background;
mod deferred;
mod explain;
mod fallback;
mod handwritten;
mod kept;
mod lanes;
mod step;
mod stream;
mod write;

use std::sync::Arc;

pub use self::background::in_background;
pub use self::explain::explain;
pub use self::handwritten::{Given, launch};
use self::kept::Kept;
pub use self::lanes::{Crew, Job, Jobs, Pass, Results, idle};
pub use self::write::{Writers, for_each};
use crate::device::{self, Device};
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::ir::{Op, Primitive, Ty};

use crate::plan::{
    Body, FusedReduce, Fuser, Handle, Need, Node, Operation, Recipe, State, Step, Task, schedule,
};
use crate::site;
use crate::stage::{self, Val};
use crate::storage::Stored;
use crate::sync::lock;

pub fn device_of(node: &Node) -> Result<Device> {
    node.check()?;
    node.placement.map_or_else(Device::current, |placement| Ok(Device::at(placement)))
}

/// Runs `work` on the node's device.
fn on_device<R>(node: &Node, work: impl FnOnce(&Device) -> Result<R>) -> Result<R> {
    let device = device_of(node)?;
    // A bad setting is reported at once, not at the first fallback.
    device.denies_fallback()?;

    // While this thread waits for rayon it may run other jobs, which did not install the device.
    device::with_installed(None, || work(&device))
}

fn roots<'a>(
    node: &'a Arc<Node>,
    need: Need,
    body: Option<&'a Body>,
) -> impl Iterator<Item = (&'a Arc<Node>, Need)> {
    let tables = body.into_iter().flat_map(|body| &body.tables);
    [(node, need)].into_iter().chain(tables.map(|table| (table.node(), Need::Stored)))
}

/// What must be stored before a step can read `node` and run `body`.
fn tasks(device: &Device, node: &Arc<Node>, need: Need, body: Option<&Body>) -> Vec<Task> {
    schedule(roots(node, need, body), device.placement(), |placement| {
        Device::at(placement).backend.limits()
    })
}

fn prepare(device: &Device, node: &Arc<Node>, need: Need, body: Option<&Body>) -> Result<Kept> {
    deferred::resolve(roots(node, need, body).map(|(root, _)| root), device.placement())?;
    run_tasks(tasks(device, node, need, body))
}

fn run_tasks(tasks: impl IntoIterator<Item = Task>) -> Result<Kept> {
    let mut kept = Kept::default();
    for Task { node, placement, kept_for } in tasks {
        if let State::Pending(recipe) = node.state() {
            let device = Device::at(placement);
            match (compute(&device, &node), kept_for) {
                // A value that cannot be kept can still be fused.
                (Err(Error::OutOfMemory { .. } | Error::FallbackDenied { .. }), Some(_)) => {}
                (stored, _) => {
                    node.keep(Arc::new(stored?));
                    kept_for.into_iter().for_each(|origin| node.usage.record_keeping(origin));
                    kept.add(&device, node, recipe)?;
                }
            }
        }
    }
    Ok(kept)
}

fn compute(device: &Device, node: &Arc<Node>) -> Result<Stored> {
    let mut step = Fuser::new(&[]).store(node)?;
    if lacks_room_to_reserve(device, &step) {
        step.extra.output_len = count_kept(device, node)?;
    }
    step::store(device, &step, &node.layout)
}

/// A select reserves room for all of its input, unless it has counted first.
fn lacks_room_to_reserve(device: &Device, step: &Step) -> bool {
    match (device.backend.opencl(), &step.kernel.primitive) {
        (Some(device), Primitive::Select(layout)) if step.extra.output_len == step.len => {
            !device.has_room(layout, step.len)
        }
        _ => false,
    }
}

/// The length of a node that has been prepared for fusing, by a pass that stores nothing.
fn count_kept(device: &Device, node: &Arc<Node>) -> Result<usize> {
    let one = Body::new(stage::stage(|| Val::constant(&1usize))?, &[])?;
    let recipe = Recipe::new(Operation::Map(one), &[&Handle::of(node)], None);
    let ones = Handle::pending(layout_of::<usize>(), None, node.known_len(), recipe);
    let add = Body::new(stage::stage(|| stage::input::<usize>() + stage::input::<usize>())?, &[])?;
    let step = Fuser::new(&[]).reduce(ones.node(), &add)?;
    let len = if step.len == 0 {
        0
    } else {
        stream::reduce(device, &step, ones.node(), &add)?[0] as usize
    };
    node.learn_len(len);
    Ok(len)
}

/// The elements of a node that the schedule has stored.
fn stored(node: &Node) -> Result<Arc<Stored>> {
    match node.state() {
        State::Stored(stored) => Ok(stored),
        State::Failed(error) => Err(error),
        State::Pending(_) => Err(node.not_stored()),
    }
}

/// The length. Where it depends on a filter, `need` says whether to store the result or only count.
pub fn len(node: &Arc<Node>, need: Need) -> Result<usize> {
    node.check()?;
    if let Some(len) = node.len() {
        return Ok(len);
    }
    on_device(node, |device| {
        deferred::resolve([node].into_iter(), device.placement())?;
        let is_unknown = deferred::planned_len(node).is_none();
        let _kept = is_unknown.then(|| prepare(device, node, need, None)).transpose()?;
        deferred::planned_len(node).map_or_else(|| count_kept(device, node), Ok)
    })
}

/// Starts computing the elements, which the node then keeps.
pub fn submit(node: &Arc<Node>) -> Result<Arc<Stored>> {
    on_device(node, |device| prepare(device, node, Need::Stored, None))?;
    stored(node)
}

/// As `submit`, for a step that the user did not ask to start. It waits for what it had to
/// compute, so that a failure leaves that pending.
pub fn store(node: &Arc<Node>) -> Result<Arc<Stored>> {
    on_device(node, |device| prepare(device, node, Need::Stored, None)?.confirm())?;
    stored(node)
}

/// Computes the elements, keeps them on the node's device, and waits.
pub fn eval(node: &Arc<Node>) -> Result<()> {
    on_device(node, |device| {
        let _kept = prepare(device, node, Need::Stored, None)?;
        step::settle(device, &*stored(node)?)
    })
}

/// The elements, for the host. At a first use the node does not keep them, which saves a copy.
pub fn fetch(node: &Arc<Node>) -> Result<Stored> {
    let State::Pending(recipe) = node.state() else {
        return stored(node).map(Arc::unwrap_or_clone);
    };
    let keeps = (node.usage.was_used() && recipe.origin.is_some()) || !recipe.operation.fuses();
    drop(recipe);
    on_device(node, |device| {
        deferred::resolve([node].into_iter(), device.placement())?;
        let tasks = tasks(device, node, Need::Stored, None).into_iter();
        let kept = run_tasks(tasks.filter(|task| keeps || task.node.id() != node.id()))?;
        let stored = match keeps {
            true => Arc::unwrap_or_clone(stored(node)?),
            false => {
                node.usage.record_use();
                compute(device, node).inspect(|stored| node.learn_len(stored.len))?
            }
        };
        if !kept.is_empty() {
            stored.columns.iter().try_for_each(|column| column.wait())?;
        }
        Ok(stored)
    })
}

/// The scalars of all elements combined, if there are any.
pub fn reduce(node: &Arc<Node>, operator: &Body) -> Result<Option<Vec<u64>>> {
    reduce_with(node, operator, |_| {})
}

/// As `reduce`, for a look before the real use. Unless it is costly, nothing is kept for its sake.
pub fn reduce_in_passing(node: &Arc<Node>, operator: &Body) -> Result<Option<Vec<u64>>> {
    reduce_with(node, operator, |step| {
        if !step.kernel.producer.has_loop() {
            step.sources.clear();
        }
    })
}

fn reduce_with(
    node: &Arc<Node>,
    operator: &Body,
    adjust: impl FnOnce(&mut Step),
) -> Result<Option<Vec<u64>>> {
    on_device(node, |device| {
        let _kept = prepare(device, node, Need::Fused, Some(operator))?;
        let mut step = Fuser::new(&[]).reduce(node, operator)?;
        step.site = site::current();
        adjust(&mut step);
        if step.len == 0 {
            return Ok(None);
        }
        let scalars = repeatable(device, node, operator, || {
            let scalars = stream::reduce(device, &step, node, operator)?;
            if !may_have_overflowed_out_of_order(&step, operator, &scalars) {
                return Ok(scalars);
            }
            step.keep_order();
            stream::reduce(device, &step, node, operator)
        })?;
        Ok((scalars.get(node.layout.scalars.len()) != Some(&0)).then_some(scalars))
    })
}

/// Floats are summed fastest out of order, where large ones may miss the neighbours that cancel them.
fn may_have_overflowed_out_of_order(step: &Step, operator: &Body, total: &[u64]) -> bool {
    let is_finite = |(ty, &bits): (Ty, &u64)| match ty {
        Ty::F32 => f32::from_bits(bits as u32).is_finite(),
        Ty::F64 => f64::from_bits(bits).is_finite(),
        _ => true,
    };
    !operator.function.output_types().zip(total).all(is_finite)
        && step.reorders()
        && operator.function.applies_to_floats(Op::Add)
}

/// Gives what the same float reduce of this node gave before, if that was fused.
fn repeatable(
    device: &Device,
    node: &Node,
    operator: &Body,
    reduce: impl FnOnce() -> Result<Vec<u64>>,
) -> Result<Vec<u64>> {
    let (function, placement) = (&operator.function, device.placement());
    if !function.body.iter().any(|(ty, _)| ty.is_float()) || !operator.params.is_empty() {
        return reduce();
    }
    let is_same = |earlier: &&FusedReduce| {
        earlier.operator == *function && earlier.placement.is_same_device(placement)
    };
    if let Some(earlier) = lock(&node.fused_reduces).iter().find(is_same) {
        return Ok(earlier.scalars.clone());
    }
    let is_fused = matches!(node.state(), State::Pending(recipe) if recipe.origin.is_some());
    let scalars = reduce()?;
    if is_fused {
        lock(&node.fused_reduces).push(FusedReduce {
            operator: function.clone(),
            placement,
            scalars: scalars.clone(),
        });
    }
    Ok(scalars)
}
