//! Who can still ask for a value, and who has. It decides what is kept, and never a result.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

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
    /// At least the number of stored collections that the recipe reaches.
    pub(super) fan_in: AtomicUsize,
    /// Whether it was given, rather than computed.
    pub(super) is_source: bool,
    first_run: AtomicU64,
    /// Storing it whole has faulted where the read did not.
    pub is_unkeepable: AtomicBool,
}

impl Usage {
    pub(super) fn new(fan_in: usize, is_source: bool) -> Usage {
        Usage { fan_in: fan_in.into(), is_source, ..Usage::default() }
    }

    pub fn record_use(&self, run: RunId) {
        let _ = self.first_run.compare_exchange(0, run.0, Relaxed, Relaxed);
    }

    /// Storing a value on request is no sign that a loop is reading it.
    pub fn forget_use(&self) {
        self.first_run.store(0, Relaxed);
    }

    pub fn was_used_before(&self, run: RunId) -> bool {
        ![0, run.0].contains(&self.first_run.load(Relaxed))
    }

    pub fn has_handle(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    /// Whether anything but one consumer can still ask for the value.
    pub fn is_shared(&self) -> bool {
        self.has_handle() || self.edges.load(Relaxed) > 1
    }
}
