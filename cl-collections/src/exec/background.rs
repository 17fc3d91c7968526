//! Work on a thread of its own, as a future that any executor can drive.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Poll, ready};
use std::{future, thread};

use futures_channel::oneshot;

use crate::{fork, threads};

/// Where no thread can be started, or a fork has left it behind, the work is done when the future
/// is polled. A panic comes out there too.
pub fn in_background<R, F>(work: F) -> impl Future<Output = R> + Send
where
    R: Send + 'static,
    F: Fn() -> R + Clone + Send + 'static,
{
    let ((sender, mut receiver), in_thread) = (oneshot::channel(), work.clone());
    let spawned = thread::Builder::new().name("cl-collections".into()).spawn(move || {
        threads::avoid_global_pool();
        drop(sender.send(catch_unwind(AssertUnwindSafe(in_thread))));
    });
    let (runs_in, mut work) = (spawned.ok().map(|_| fork::generation()), Some(work));
    future::poll_fn(move |context| {
        if let Some(work) = work.take_if(|_| runs_in != Some(fork::generation())) {
            return Poll::Ready(work());
        }
        let result = ready!(Pin::new(&mut receiver).poll(context));
        work = None;
        let result = result.expect("a finished future is not polled again");
        Poll::Ready(result.unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
