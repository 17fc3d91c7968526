//! What a thread has made lately. It computes a loop's rounds as they pile up, so that the loop
//! needs no `eval` to hold flat memory.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::replay::Scripts;
use super::run::{Run, device_of};
use crate::error::Error;
use crate::graph::{Loops, Node};
use crate::plan::{Review, Rhythm, review};

/// A review is due after this much weight. A node has 1, and more for the bytes that it stores.
const WEIGHT_PER_REVIEW: usize = 64;
const BYTES_PER_WEIGHT: u128 = 16 << 10;
const MAX_WEIGHT: u128 = 32;
/// A loop whose rounds move between threads is reviewed after so many steps.
const STEPS_PER_REVIEW: usize = 16;
/// A shorter chain of steps is read as it is.
const MIN_STEPS_OF_LOOP: usize = 8;
/// A driver's failure or a lack of memory may pass, so the work is tried again while there is no more than this.
const MAX_RETRIED_NODES: usize = 1024;

#[derive(Default)]
struct Journal {
    nodes: Vec<Weak<Node>>,
    weight: usize,
    /// How many nodes the last review found, which the next will go through again.
    pending: usize,
    rhythm: Option<Rhythm>,
    scripts: Scripts,
}

thread_local! {
    static JOURNAL: RefCell<Journal> = RefCell::default();
}

/// Skips the work while the thread is ending, or while rayon has it run a job in the midst of a review.
fn with_journal(work: impl FnOnce(&mut Journal)) {
    let _ = JOURNAL.try_with(|journal| journal.try_borrow_mut().map(|mut it| work(&mut it)));
}

fn weight(stored: &Node) -> usize {
    (1 + stored.size() / BYTES_PER_WEIGHT).min(MAX_WEIGHT) as usize
}

/// Records a value that a read has stored, which later steps may come to pin.
pub fn note_stored(node: &Node) {
    with_journal(|journal| journal.weight += weight(node));
}

/// Records a step of the user's.
pub fn note(node: &Arc<Node>) {
    let is_pending = node.recipe().is_some();
    let steps = node.usage.backlog.fetch_add(is_pending.into(), Relaxed);
    with_journal(|journal| {
        while journal.nodes.pop_if(|node| node.strong_count() == 0).is_some() {}
        journal.nodes.extend(is_pending.then(|| Arc::downgrade(node)));
        journal.weight += if is_pending { 1 } else { weight(node) };
        let is_foreign = journal.pending == 0
            && steps > journal.nodes.len()
            && steps.is_multiple_of(STEPS_PER_REVIEW);
        if is_foreign || journal.weight >= WEIGHT_PER_REVIEW.max(journal.pending / 2) {
            journal.catch_up(None);
        }
    });
}

/// Leaves at most one round of a loop for the read of `root`.
pub fn before_read(root: &Node) {
    let steps = if root.loops == Loops::Skipped { 0 } else { root.usage.backlog.load(Relaxed) };
    with_journal(|journal| {
        if steps >= MIN_STEPS_OF_LOOP || (steps > 1 && journal.rhythm.is_some()) {
            journal.catch_up(Some(root));
        }
    });
}

impl Journal {
    fn catch_up(&mut self, root: Option<&Node>) {
        let max_bytes =
            |node: &Node| device_of(node).map_or(0, |it| it.backend.limits().max_kept_bytes);
        let is_read = root.is_some();
        let look = |roots| review(roots, self.rhythm, is_read, &max_bytes);
        let mut roots = Vec::from_iter(self.nodes.iter().filter_map(Weak::upgrade));
        if let Some(recipe) = root.and_then(Node::recipe) {
            let own = Vec::from_iter(recipe.dependencies().map(|it| it.node().clone()));
            // A read that needs none of the rounds leaves them to pile up.
            let Review { stretches, rhythm, continues, .. } = look(own.clone());
            if stretches.is_empty() && !(continues && self.rhythm.is_some()) {
                self.rhythm = self.rhythm.filter(|_| rhythm.is_some() || !roots.is_empty());
                return;
            }
            roots.extend(own);
        }
        let Review { stretches, rhythm, pending, .. } = look(roots);
        let scripts = self.rhythm.is_some().then_some(&mut self.scripts);
        let is_going = self.rhythm.is_some() || !stretches.is_empty();
        (self.weight, self.pending, self.rhythm) = (0, pending, rhythm.filter(|_| is_going));

        let stores = stretches.iter().flat_map(|stretch| &stretch.stores);
        let stores = Vec::from_iter(stores.map(|(node, _)| Arc::downgrade(node)));
        let last = stores.last().and_then(Weak::upgrade);
        let device = root.or(last.as_deref()).map(device_of);
        drop(last);
        // A failure leaves the values pending, to be met again when they are read.
        let result = device
            .filter(|_| !stores.is_empty())
            .map(|device| Run::ahead(device?, stretches, scripts));
        if !matches!(result, Some(Err(Error::Driver { .. } | Error::OutOfMemory { .. })) if pending <= MAX_RETRIED_NODES)
        {
            let left =
                stores.iter().filter_map(Weak::upgrade).filter(|node| node.recipe().is_some());
            left.for_each(|node| node.usage.is_abandoned.store(true, Relaxed));
        }
        let is_open = |node: Arc<Node>| node.recipe().is_some() && !node.usage.is_left_alone();
        self.nodes.retain(|node| node.upgrade().is_some_and(is_open));
    }
}
