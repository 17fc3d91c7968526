//! Lets the drivers come to rest before the process ends.
//!
//! A driver's libraries are torn down at exit while its threads still compile or compute, and then
//! it crashes.

use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};

use super::Queue;
use crate::sync::lock;

static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());
/// Whether the process is ending. It is held for reading during each build and each launch.
static IS_ENDING: RwLock<bool> = RwLock::new(false);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// Lets the builds and launches that are under way end, refuses more, and waits for the queues.
extern "C" fn come_to_rest() {
    *IS_ENDING.write().unwrap_or_else(PoisonError::into_inner) = true;
    let queues = lock(&QUEUES).clone();
    for queue in queues {
        let _ = queue.finish();
    }
}

/// Keeps the process from ending while it is held, unless that has begun.
pub(super) fn postpone() -> Option<RwLockReadGuard<'static, bool>> {
    Some(IS_ENDING.read().unwrap_or_else(PoisonError::into_inner)).filter(|is_ending| !**is_ending)
}

pub fn finish_at_exit(queue: &'static Queue) {
    lock(&QUEUES).push(queue);
    prepare_for_exit();
}

/// Handlers run in the reverse order of their making, and a driver makes more as it goes. But the
/// main thread's locals are dropped before any of them.
pub fn prepare_for_exit() {
    struct OnMainThread;
    impl Drop for OnMainThread {
        fn drop(&mut self) {
            come_to_rest();
        }
    }
    thread_local! {
        static GUARD: Option<OnMainThread> =
            is_main_thread().then(|| OnMainThread);
    }
    static REGISTERED: Once = Once::new();
    let _ = GUARD.try_with(|_| {});
    REGISTERED.call_once(|| {
        atexit(come_to_rest);
    });
}

fn is_main_thread() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the calls have no conditions.
    return unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() };
    #[cfg(not(target_os = "linux"))]
    false
}
