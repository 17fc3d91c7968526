//! Finds threads for parallel work. Every use of rayon goes through [`run`] or [`count`].
//!
//! Work belongs in the caller's pool, or else the global one. But rayon panics if that cannot
//! start, and in a forked child it waits for threads that are gone. Then a spare pool takes the
//! work, or as a last resort the calling thread.

use std::cell::Cell;
use std::error::Error;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::fork;
use crate::sync::lock;

/// As much as a main thread has. A driver's compiler expects no less.
const LARGE_STACK_BYTES: usize = 8 << 20;
const NEVER: usize = usize::MAX;

/// The generation of forks in which the global pool was seen to run.
static GLOBAL_RUNS_IN: AtomicUsize = AtomicUsize::new(NEVER);
/// Each with its generation.
static GLOBAL_TRIED: Mutex<Option<usize>> = Mutex::new(None);
static SPARE: Mutex<Option<(usize, &ThreadPool)>> = Mutex::new(None);

thread_local! {
    static AVOIDS_GLOBAL: Cell<bool> = const { Cell::new(false) };
}

/// Starts the global pool if nobody has, and says whether it can take work.
fn has_global_pool() -> bool {
    let generation = fork::generation();
    if GLOBAL_RUNS_IN.load(Relaxed) != generation {
        let mut tried = lock(&GLOBAL_TRIED);
        if tried.replace(generation) != Some(generation) {
            let runs = match ThreadPoolBuilder::new().build_global() {
                Ok(()) => true,
                Err(error) if error.source().is_some() => false,
                // Somebody has tried before: perhaps a parent process, and perhaps in vain.
                Err(_) => generation == 0 && catch_unwind(rayon::current_num_threads).is_ok(),
            };
            GLOBAL_RUNS_IN.store(if runs { generation } else { NEVER }, Relaxed);
        }
    }
    GLOBAL_RUNS_IN.load(Relaxed) == generation
}

fn spare_pool() -> Option<&'static ThreadPool> {
    let (generation, mut spare) = (fork::generation(), lock(&SPARE));
    if spare.is_none_or(|(made_in, _)| made_in != generation) {
        // 0 is rayon's default.
        let threads = if has_global_pool() { rayon::current_num_threads() } else { 0 };
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
        *spare = Some((generation, Box::leak(Box::new(pool))));
    }
    spare.map(|(_, pool)| pool)
}

/// The pool that work must move to, unless rayon can be called right here.
fn detour() -> Option<&'static ThreadPool> {
    if rayon::current_thread_index().is_some() || (!AVOIDS_GLOBAL.get() && has_global_pool()) {
        return None;
    }
    spare_pool().or_else(|| {
        // This starts no thread. The calling one stays a pool of its own for good.
        std::mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
        None
    })
}

/// Runs work that calls rayon.
pub fn run<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    match detour() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// How many threads [`run`] has.
pub fn count() -> usize {
    detour().map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads)
}

/// Keeps this thread's work out of the global pool, whose threads may all be waiting for it.
pub fn avoid_global_pool() {
    AVOIDS_GLOBAL.set(true);
}

/// Runs `work` on a new thread with a large stack, or here if none can be started.
pub fn on_large_stack<R: Send>(work: impl Fn() -> R + Sync) -> R {
    thread::scope(|scope| {
        let large = thread::Builder::new().stack_size(LARGE_STACK_BYTES);
        match large.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

/// Runs `work` on a new thread, which may use rayon while the caller's pool waits. It gives nothing if
/// none can be started.
pub fn apart<R: Send>(work: impl FnOnce() -> R + Send) -> Option<R> {
    thread::scope(|scope| {
        let large = thread::Builder::new().stack_size(LARGE_STACK_BYTES);
        let thread = large.spawn_scoped(scope, || (avoid_global_pool(), work()).1).ok()?;
        Some(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Whether the system would start so many more threads now.
pub fn can_start(threads: usize) -> bool {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read()));
        let started = Vec::from_iter((0..threads).map(start));
        drop(closed);
        started.into_iter().all(|thread| thread.is_ok_and(|thread| thread.join().is_ok()))
    })
}

/// Calls `job` so many times, in parallel. Generic code does without rayon's own this way.
pub fn repeat(times: usize, job: &(dyn Fn() + Sync)) {
    if times == 1 { job() } else { run(|| (0..times).into_par_iter().for_each(|_| job())) }
}
