//! Who can still ask for a value, and who has. It decides what is kept, and never a result.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, Weak};

use super::node::Node;

/// Names one read, however many kernels and attempts that takes.
#[derive(Clone, Copy)]
pub struct RunId(u64);

impl RunId {
    pub fn next() -> RunId {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        RunId(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Default)]
pub struct Usage {
    pub(super) handles: AtomicUsize,
    pub(super) edges: AtomicUsize,
    /// The most steps of the user's on any path through what is pending.
    pub backlog: AtomicUsize,
    first_run: AtomicU64,
    /// Storing it whole has faulted where the read did not.
    pub is_unkeepable: AtomicBool,
    /// It was stored as a loop's state.
    pub is_carried: AtomicBool,
    /// It is too old to be part of a loop that is still going.
    pub is_forgotten: AtomicBool,
    /// Computing it ahead of a read has failed.
    pub is_abandoned: AtomicBool,
    /// The other half of a partition.
    pub sibling: OnceLock<Weak<Node>>,
}

impl Usage {
    pub fn record_use(&self, run: RunId) {
        if self.first_run.load(Relaxed) == 0 {
            self.first_run.store(run.0, Relaxed);
        }
    }

    /// Storing a value on request is no sign that a loop is reading it.
    pub fn forget_use(&self) {
        self.first_run.store(0, Relaxed);
    }

    pub fn was_used_before(&self, run: RunId) -> bool {
        ![0, run.0].contains(&self.first_run.load(Relaxed))
    }

    /// Whether an earlier read used it, and not the one that first used `other`.
    pub fn was_used_apart_from(&self, other: &Usage) -> bool {
        ![0, other.first_run.load(Relaxed)].contains(&self.first_run.load(Relaxed))
    }

    /// How many recipes and formulas read it.
    pub fn readers(&self) -> usize {
        self.edges.load(Relaxed)
    }

    /// Whether the search for loops passes it over.
    pub fn is_left_alone(&self) -> bool {
        self.is_forgotten.load(Relaxed) || self.is_abandoned.load(Relaxed)
    }

    pub fn has_handle(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    /// Whether anything but one consumer can still ask for the value.
    pub fn is_shared(&self) -> bool {
        self.has_handle() || self.edges.load(Relaxed) > 1
    }
}
