//! Running totals of what a device has done.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Gives the new total.
    pub(crate) fn add(&self, amount: usize) -> u64 {
        self.0.fetch_add(amount as u64, Relaxed).wrapping_add(amount as u64)
    }

    pub(crate) fn subtract(&self, amount: usize) {
        self.0.fetch_sub(amount as u64, Relaxed);
    }

    pub(crate) fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }
}

#[derive(Debug, Default)]
pub struct Counters {
    /// Kernels made ready. Each takes a build or a hit, or two if its first shape does not fit.
    pub kernels: Counter,
    /// Kernels compiled from source.
    pub builds: Counter,
    pub disk_cache_hits: Counter,
    pub memory_cache_hits: Counter,
    /// Passes over a collection. One may take several launches.
    pub passes: Counter,
    /// The lengths of those passes, added up.
    pub elements_visited: Counter,
    pub launches: Counter,
    /// Of the host, those whose producer was assembled as strips.
    pub launches_with_strips: Counter,
    /// Steps that were meant for this device and ran on the host.
    pub fallbacks: Counter,
    /// Each reason for one, up to a few hundred.
    pub fallback_reasons: Mutex<Vec<String>>,
    /// Kernels whose vendor's form did not build, and that run in the portable one.
    pub fast_forms_refused: Counter,
    pub bytes_uploaded: Counter,
    pub bytes_downloaded: Counter,
    /// Device memory held now, idle buffers included.
    pub bytes_held: Counter,
    pub most_bytes_held: Counter,
}
