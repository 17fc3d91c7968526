//! Refuses memory that a container does not have. An allocation there succeeds whatever its size,
//! and the process is killed when it touches too much.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::container::GROUPS;
use super::out_of_host_memory;
use crate::error::Result;

/// Smaller allocations come out of the margin.
const SMALLEST_COUNTED: usize = 64 << 10;
/// What is left free for the rest of the program, as a share of the limit and at most.
const MARGIN_SHARE: usize = 16;
const LARGEST_MARGIN: usize = 64 << 20;
/// Asking the system takes a while, so it is asked this often for each margin that is allocated.
const CHECKS_PER_MARGIN: usize = 4;
/// An allocation of more than this share of the room must show in the usage before the next.
const UNTOUCHED_SHARE: usize = 32;

/// The bytes that were allowed since the system was last asked.
static UNCHECKED: AtomicUsize = AtomicUsize::new(0);
/// The bytes that other threads are asking for, or touching.
static PENDING: AtomicUsize = AtomicUsize::new(0);

/// The least limit of the containers that the process is in, or `usize::MAX`.
pub fn memory_limit() -> usize {
    GROUPS.iter().map(|group| group.limit).min().unwrap_or(usize::MAX)
}

/// Checks that there is room for `bytes` more, which the caller is about to fill.
pub fn admit(bytes: usize) -> Result<()> {
    admit_untouched(bytes, || {})
}

/// As `admit`, where more may be allocated first. If room is scarce, `touch` is called to make the
/// system hand the memory over now.
pub fn admit_untouched(bytes: usize, touch: impl FnOnce()) -> Result<()> {
    let limit = if bytes < SMALLEST_COUNTED { usize::MAX } else { memory_limit() };
    if limit == usize::MAX {
        return Ok(());
    }
    let (margin, counted) = ((limit / MARGIN_SHARE).min(LARGEST_MARGIN), bytes.min(limit));
    if UNCHECKED.fetch_add(counted, Relaxed).saturating_add(counted) < margin / CHECKS_PER_MARGIN {
        return Ok(());
    }
    UNCHECKED.store(0, Relaxed);
    let needed = PENDING.fetch_add(counted, Relaxed).saturating_add(bytes).saturating_add(margin);
    let plenty = needed.max(bytes.saturating_mul(UNTOUCHED_SHARE));
    let room = GROUPS.iter().map(|group| group.room(plenty)).min().unwrap_or(usize::MAX);
    if (needed..plenty).contains(&room) {
        touch();
    }
    PENDING.fetch_sub(counted, Relaxed);
    if room >= needed { Ok(()) } else { Err(out_of_host_memory(bytes, 1)) }
}
