//! Carries plans out. Each function here is one read: see `run`.

mod background;
mod building;
mod checks;
mod describe;
mod diagnosis;
mod fallback;
mod journal;
mod lanes;
mod lowering;
mod replay;
mod run;
mod search;
mod step;
mod stream;
mod tasks;
mod totals;
mod write;

use std::sync::Arc;

pub use self::background::in_background;
pub use self::journal::note;
pub use self::lanes::{Combine, Crew, Job, Jobs, Pass, Results, idle};
use self::run::Run;
pub use self::run::device_of;
pub use self::search::search;
pub use self::totals::reduce;
pub use self::write::Writers;
use crate::algorithms::Evaluator;
use crate::device;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Node, Operation, Recipe, State};
use crate::ir::Layout;
use crate::plan::Need;
use crate::storage::Stored;

pub fn len(node: &Arc<Node>, need: Need) -> Result<usize> {
    node.check()?;
    if node.len().is_none() {
        Run::read(node, &mut |run| run.prepare(node, need).map(drop))?;
    }
    node.len().ok_or_else(|| node.not_stored())
}

/// Computes the elements, which the node then keeps. After a failure it is still pending.
pub fn store(node: &Arc<Node>) -> Result<Arc<Stored>> {
    Run::read(node, &mut |run| run.store(node))
}

/// Lets an algorithm compute on a collection's device.
pub fn evaluate<R>(
    collection: &Node,
    work: &mut dyn FnMut(&mut dyn Evaluator) -> Result<R>,
) -> Result<R> {
    Run::read(collection, &mut |run| work(run))
}

/// As `store`, and waits until the elements are on the node's device.
pub fn eval(node: &Arc<Node>) -> Result<()> {
    Run::read(node, &mut |run| {
        run.store(node).and_then(|stored| step::settle(&run.device, &stored))
    })?;
    node.usage.forget_use();
    Ok(())
}

/// Starts computing the elements, and does not wait. If that can fault they become a collection of
/// their own, since a clone may be read only where it does not.
pub fn submit(collection: &Handle) -> Result<Handle> {
    let stored = Run::read(collection, &mut |run| run.start(collection.node()))?;
    if stored.may_fault() {
        return Ok(Handle::twin(collection, stored));
    }
    collection.keep(stored);
    collection.usage.forget_use();
    Ok(collection.clone())
}

/// The elements, for the host. At a first use the node does not keep them, which saves a copy.
pub fn fetch(node: &Arc<Node>) -> Result<Stored> {
    let recipe = match node.state() {
        State::Stored(stored) => return Ok(Arc::unwrap_or_clone(stored)),
        State::Failed(error) => return Err(error),
        State::Pending(recipe) => recipe,
    };
    let (fuses, keep) = (recipe.fuses(), recipe.keep);
    drop(recipe);
    let fetched = Run::read(node, &mut |run| {
        let is_reused = keep == Keep::IfReused && node.usage.was_used_before(run.id);
        let stored = if is_reused || !fuses { run.store(node) } else { run.compute(node) }?;
        // Only inside the read does a fault get its details.
        if stored.may_fault() { stored.confirm().map(|()| stored) } else { Ok(stored) }
    });
    fetched.map(Arc::unwrap_or_clone)
}

/// Runs `body` over `input` for the sake of its stores to its first tables, the `destinations`.
pub fn for_each(
    input: &Handle,
    mut body: Body,
    destinations: &mut [&mut Handle],
    writers: Writers,
) -> Result<()> {
    let (device, mut contents) = (device_of(input)?, Vec::new());
    // Each has a placeholder of its own, so that two clones of one collection stay two destinations.
    for (table, destination) in body.tables.iter_mut().zip(&*destinations) {
        let stored = device.install(|| store(destination.node()))?;
        *table = Handle::stored(table.layout.clone(), None, Stored::placeholder(stored.len)).edge();
        contents.push(Arc::unwrap_or_clone(stored));
    }
    let recipe = Recipe { body, ..Recipe::new(Operation::Write, &[input]) };
    let node = Handle::pending(Layout::default(), Some(device.placement()), recipe)?;
    let mut write = Run::read(&node, &mut |run| run.write(node.node(), destinations.len()))?;
    // It is kept only to explain a fault, since it may hold on to a destination.
    let node = write.can_fault().then_some(node);
    // With the old handles gone, a column has one owner unless a clone shares it.
    for (destination, contents) in destinations.iter_mut().zip(&contents) {
        replace_contents(destination, Stored::placeholder(contents.len));
    }
    let result = device::with_installed(None, || write.run(&device, &mut contents, writers));
    destinations.iter_mut().zip(contents).for_each(|(it, contents)| replace_contents(it, contents));
    let (Err(error), Some(node)) = (&result, node) else { return result };
    let count = destinations.len();
    Err(Run::diagnosed(error.clone(), &device, &mut |run| run.write(node.node(), count).map(drop)))
}

pub fn replace_contents(collection: &mut Handle, contents: Stored) {
    *collection = Handle::stored(collection.layout.clone(), collection.placement, contents);
}

/// Describes what storing a collection would do, without doing it.
pub fn explain(node: &Arc<Node>) -> String {
    Run::explain(node).unwrap_or_else(|error| format!("reading it fails: {error}\n"))
}
