//! Work on a thread of its own, as a future that any executor can drive.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::{future, thread};

use crate::sync::lock;

struct Progress<R> {
    result: Option<R>,
    waker: Option<Waker>,
}

/// Where no thread can be started, the work is done when the future is polled.
pub fn in_background<R, F>(work: F) -> impl Future<Output = R> + Send
where
    R: Send + 'static,
    F: Fn() -> R + Clone + Send + 'static,
{
    let progress = Arc::new(Mutex::new(Progress { result: None, waker: None }));
    let (report, in_thread) = (progress.clone(), work.clone());
    let spawned = thread::Builder::new().name("cl-collections".into()).spawn(move || {
        let result = Some(in_thread());
        drop(in_thread);
        let Progress { waker, .. } =
            std::mem::replace(&mut *lock(&report), Progress { result, waker: None });
        waker.into_iter().for_each(Waker::wake);
    });
    let leftover = spawned.is_err().then_some(work);
    future::poll_fn(move |context| {
        if let Some(work) = &leftover {
            return Poll::Ready(work());
        }
        let mut progress = lock(&progress);
        progress.waker = Some(context.waker().clone());
        progress.result.take().map_or(Poll::Pending, Poll::Ready)
    })
}
