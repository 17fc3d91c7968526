//! Where the time goes: see [`Profile`].

mod report;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::clock::Instant;
use crate::error::Location;
use crate::sync::lock;

static RECORDERS: AtomicUsize = AtomicUsize::new(0);
/// Each span with its start, for as long as anything records.
static SPANS: Mutex<Vec<(Instant, Span)>> = Mutex::new(Vec::new());

/// Each kernel, build and transfer of a stretch of a program. It prints as a table.
///
/// ```
/// use cl_collections::{prelude::*, profile::Profile};
///
/// let (sum, profile) = Profile::record(|| CLVec::range(0..1000).map(|x| x * x).sum());
/// println!("{profile}");
/// assert!(profile.spans().iter().any(|span| span.name == "reduce"));
/// assert_eq!(sum, Ok(332_833_500));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Profile {
    spans: Vec<Span>,
}

/// One thing that a device did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// `build`, `upload`, `download`, a primitive such as `map`, or a hand-written kernel's name.
    pub name: String,
    /// The line that asked for it.
    pub location: Option<Location>,
    /// The device's name.
    pub device: String,
    /// From the start of the recording.
    pub start: Duration,
    /// By the host's clock, with the launch and the wait.
    pub duration: Duration,
    /// The sizes of the columns that it read and wrote, added up.
    pub bytes: u64,
    thread: usize,
}

impl Profile {
    /// Runs `work`, and records what all threads do meanwhile.
    ///
    /// Each kernel is then waited for, so that none overlaps the host's work or another kernel of
    /// the same thread. A lazy collection runs where it is read, so read it inside `work`.
    pub fn record<R>(work: impl FnOnce() -> R) -> (R, Profile) {
        struct Recorder;
        impl Drop for Recorder {
            fn drop(&mut self) {
                let mut spans = lock(&SPANS);
                if RECORDERS.fetch_sub(1, Relaxed) == 1 {
                    *spans = Vec::new();
                }
            }
        }
        RECORDERS.fetch_add(1, Relaxed);
        let (_recorder, began) = (Recorder, Instant::now());
        let result = work();
        let own = |(start, span): &(Instant, Span)| {
            Some(Span { start: start.checked_duration_since(began)?, ..span.clone() })
        };
        let mut spans: Vec<_> = lock(&SPANS).iter().filter_map(own).collect();
        spans.sort_by_key(|span| span.start);
        (result, Profile { spans })
    }

    /// In the order in which they started.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }
}

pub(crate) fn is_on() -> bool {
    RECORDERS.load(Relaxed) > 0
}

/// Records `work` if it succeeds. It gives its result and the bytes that it moved.
pub(crate) fn span<R, E>(
    (name, device): (&str, &str),
    location: Option<Location>,
    work: impl FnOnce() -> Result<(R, usize), E>,
) -> Result<R, E> {
    static THREADS: AtomicUsize = AtomicUsize::new(1);
    thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));

    let start = is_on().then(Instant::now);
    let (result, bytes) = work()?;
    if let Some(start) = start {
        let span = Span {
            duration: start.elapsed(),
            name: name.into(),
            location,
            device: device.into(),
            start: Duration::ZERO,
            bytes: bytes as u64,
            thread: THREAD.with(|thread| *thread),
        };
        lock(&SPANS).extend(is_on().then_some((start, span)));
    }
    Ok(result)
}
