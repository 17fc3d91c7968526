//! Lets the drivers come to rest before the process ends.
//!
//! A driver's libraries are torn down at exit while its threads still compile or compute, and then
//! it crashes.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use ocl::ffi;

use super::{CallFailed, Queue};
use crate::fork;
use crate::sync::lock;

/// A closure that never ends must not keep the process from ending.
const LONGEST_REST: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_micros(100);

/// The process that first called a driver, and its generation of forks.
static PROCESS: OnceLock<(u32, usize)> = OnceLock::new();
static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());
static IS_ENDING: AtomicBool = AtomicBool::new(false);
static THREADS_IN_DRIVERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// Fails in a forked child, where a call would wait for threads that the driver no longer has.
pub fn check_process() -> Result<(), CallFailed> {
    let (_, generation) = PROCESS.get_or_init(|| (std::process::id(), fork::generation()));
    if *generation == fork::generation() { Ok(()) } else { Err(CallFailed::FORKED) }
}

/// Makes calls that the process must not end in the middle of, unless it is already ending.
pub fn undisturbed<T, E: From<CallFailed>>(
    call: &'static str,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_IN_DRIVER.set(false);
            THREADS_IN_DRIVERS.fetch_sub(1, SeqCst);
        }
    }
    check_process()?;
    if IS_IN_DRIVER.replace(true) {
        return work();
    }
    THREADS_IN_DRIVERS.fetch_add(1, SeqCst);
    let _leave = Leave;
    if IS_ENDING.load(SeqCst) {
        return Err(CallFailed::new(call, ffi::CL_DEVICE_NOT_AVAILABLE).into());
    }
    work()
}

/// Lets the calls that are under way end, refuses more, and waits for the queues.
extern "C" fn come_to_rest() {
    // A forked child has none of the threads that it would wait for.
    let has_drivers = || PROCESS.get().is_some_and(|&(id, _)| id == std::process::id());
    // A driver that ends the process from inside a call would never return from it.
    if IS_ENDING.swap(true, SeqCst) || IS_IN_DRIVER.get() || !has_drivers() {
        return;
    }
    // A wait in a driver cannot be cut short, so another thread makes it.
    let resting = std::thread::Builder::new().spawn(|| {
        IS_IN_DRIVER.set(true);
        while THREADS_IN_DRIVERS.load(SeqCst) > 0 {
            std::thread::sleep(POLL);
        }
        for queue in lock(&QUEUES).iter() {
            let _ = queue.finish();
        }
    });
    let start = Instant::now();
    while resting.as_ref().is_ok_and(|rest| !rest.is_finished()) && start.elapsed() < LONGEST_REST {
        std::thread::sleep(POLL);
    }
}

pub fn finish_at_exit(queue: &'static Queue) {
    lock(&QUEUES).push(queue);
}

/// Call it once a driver is loaded: handlers run in the reverse order of their making.
pub fn rest_at_exit() {
    atexit(come_to_rest);
}

/// A driver adds handlers as it goes, which would run before ours. But the main thread's locals
/// are dropped before any handler, and only code that runs before `main` is sure to be on it.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    struct OnMainThread;
    impl Drop for OnMainThread {
        fn drop(&mut self) {
            come_to_rest();
        }
    }
    thread_local!(static GUARD: OnMainThread = const { OnMainThread });

    extern "C" fn guard_main_thread() {
        // SAFETY: the calls have no conditions. A shared library can be loaded on any thread.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() } {
            GUARD.with(|_| {});
        }
    }
    guard_main_thread
};
