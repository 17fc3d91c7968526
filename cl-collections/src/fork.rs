//! Tells a forked child from its parent, whose other threads it does not have.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// How many forks lie between this process and the one that the program started as. Threads that
/// were started in an earlier generation are gone.
pub fn generation() -> usize {
    FORKS.load(Relaxed)
}

/// Counting starts before `main`, since a program can start rayon's pool and fork before it first
/// calls the library.
#[cfg(unix)]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn count_forks() {
        // SAFETY: the handler only changes an atomic, which is allowed after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    count_forks
};
