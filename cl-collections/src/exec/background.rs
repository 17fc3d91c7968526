//! Work on a thread of its own, as a future that any executor can drive.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::{future, thread};

use crate::sync::lock;
use crate::{fork, threads};

struct Progress<R> {
    result: Option<thread::Result<R>>,
    waker: Option<Waker>,
}

/// Where no thread can be started, or a fork has left it behind, the work is done when the future
/// is polled. A panic comes out there too.
pub fn in_background<R, F>(work: F) -> impl Future<Output = R> + Send
where
    R: Send + 'static,
    F: Fn() -> R + Clone + Send + 'static,
{
    let progress = Arc::new(Mutex::new(Progress { result: None, waker: None }));
    let (report, in_thread) = (progress.clone(), work.clone());
    let spawned = thread::Builder::new().name("cl-collections".into()).spawn(move || {
        threads::avoid_global_pool();
        let result = Some(catch_unwind(AssertUnwindSafe(in_thread)));
        let Progress { waker, .. } =
            std::mem::replace(&mut *lock(&report), Progress { result, waker: None });
        waker.into_iter().for_each(Waker::wake);
    });
    let (runs_in, mut work) = (spawned.ok().map(|_| fork::generation()), Some(work));
    future::poll_fn(move |context| {
        if let Some(work) = work.take_if(|_| runs_in != Some(fork::generation())) {
            return Poll::Ready(work());
        }
        let mut progress = lock(&progress);
        progress.waker = Some(context.waker().clone());
        let Some(result) = progress.result.take() else { return Poll::Pending };
        drop(progress);
        work = None;
        Poll::Ready(result.unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
