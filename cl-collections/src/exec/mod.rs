//! Walks the plan: stores what the schedule says, and runs the step that was asked for.

mod explain;
mod fallback;
mod step;
mod write;

use std::sync::Arc;

pub use self::explain::explain;
pub use self::write::for_each;
use crate::device::{self, Device};
use crate::error::{Error, Result};
use crate::plan::{Body, Fuser, Need, Node, State, Task, schedule};
use crate::storage::Stored;

/// Runs `work` on the node's device.
fn on_device<R>(node: &Node, work: impl FnOnce(&Device) -> Result<R>) -> Result<R> {
    node.check()?;
    let device =
        node.placement.map_or_else(Device::current, |placement| Ok(Device::at(placement)))?;
    // A bad setting is reported at once, not at the first fallback.
    device.denies_fallback()?;
    // While this thread waits for rayon it may run other jobs, which did not install the device.
    device::with_installed(None, || work(&device))
}

/// What must be stored before a step can read `node` and run `body`.
fn tasks(device: &Device, node: &Arc<Node>, need: Need, body: Option<&Body>) -> Vec<Task> {
    let tables =
        body.into_iter().flat_map(|body| &body.tables).map(|table| (table.node(), Need::Stored));
    let roots = [(node, need)].into_iter().chain(tables);
    schedule(roots, device.placement(), |placement| Device::at(placement).backend.limits())
}

fn run_tasks(tasks: impl IntoIterator<Item = Task>) -> Result<()> {
    for Task { node, placement, kept_for } in tasks {
        if let State::Pending(_) = node.state() {
            match (compute(&Device::at(placement), &node), kept_for) {
                (Err(Error::OutOfMemory { .. }), Some(_)) => {}
                (stored, _) => {
                    node.keep(Arc::new(stored?));
                    kept_for.into_iter().for_each(|origin| node.usage.record_keeping(origin));
                }
            }
        }
    }
    Ok(())
}

fn compute(device: &Device, node: &Arc<Node>) -> Result<Stored> {
    step::store(device, &Fuser::new(&[]).map(node)?, &node.layout)
}

/// The elements of a node that the schedule has stored.
fn stored(node: &Node) -> Result<Arc<Stored>> {
    match node.state() {
        State::Stored(stored) => Ok(stored),
        State::Failed(error) => Err(error),
        State::Pending(_) => {
            Err(Error::OutOfMemory { device: "the device".into(), bytes: node.size() })
        }
    }
}

/// Starts computing the elements, which the node then keeps.
pub fn submit(node: &Arc<Node>) -> Result<Arc<Stored>> {
    on_device(node, |device| run_tasks(tasks(device, node, Need::Stored, None)))?;
    stored(node)
}

/// Computes the elements, keeps them on the node's device, and waits.
pub fn eval(node: &Arc<Node>) -> Result<()> {
    let stored = submit(node)?;
    on_device(node, |device| step::settle(device, &stored))
}

/// The elements, for the host. At a first use the node does not keep them, which saves a copy.
pub fn fetch(node: &Arc<Node>) -> Result<Stored> {
    let State::Pending(recipe) = node.state() else {
        return stored(node).map(Arc::unwrap_or_clone);
    };
    if node.usage.was_used() && recipe.origin.is_some() {
        return submit(node).map(Arc::unwrap_or_clone);
    }
    on_device(node, |device| {
        run_tasks(
            tasks(device, node, Need::Stored, None)
                .into_iter()
                .filter(|task| task.node.id() != node.id()),
        )?;
        node.usage.record_use();
        compute(device, node)
    })
}

/// The scalars of all elements combined, if there are any.
pub fn reduce(node: &Arc<Node>, operator: &Body) -> Result<Option<Vec<u64>>> {
    on_device(node, |device| {
        if node.len == 0 {
            return Ok(None);
        }
        run_tasks(tasks(device, node, Need::Fused, Some(operator)))?;
        step::reduce(device, &Fuser::new(&[]).reduce(node, operator)?).map(Some)
    })
}
