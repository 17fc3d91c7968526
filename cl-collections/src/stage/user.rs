//! What holds while the user's own code is staged, as against the library's.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHasher;

use super::builder::{self, Builder};
use super::value::Untyped;

/// Whether bare closures and totals check for overflow. Only the tests change it.
pub static LIBRARY_CHECKS_OVERFLOW: AtomicBool = AtomicBool::new(cfg!(debug_assertions));

const UNREPEATABLE: &str = "it did something else when it was called again, but a closure without \
                            `cl!` is not called for each element; compute that value outside it, \
                            or draw random numbers with `CLVec::random`";

/// The expansion of a `cl!` or a `#[cl_fn]`, while it is being staged. A destructor would make rustc
/// compile a way to unwind from each of its calls.
pub struct Translated {
    start: usize,
    outer_checks_overflow: bool,
}

pub fn translated(checks_overflow: bool) -> Translated {
    let (start, outer_checks_overflow) = builder::with(|builder| {
        (builder.len(), std::mem::replace(&mut builder.checks_overflow, checks_overflow))
    });
    Translated { start, outer_checks_overflow }
}

impl Translated {
    pub fn end(self) {
        builder::with(|builder| {
            builder.checks_overflow = self.outer_checks_overflow;
            builder.last_translated = Some(self.start..builder.len());
        });
    }
}

/// For a closure of the library's that stands for a bare one, and need not be called again.
pub fn as_if_bare<R>(stage: impl FnOnce() -> R) -> R {
    let start = builder::with(|builder| builder.len());
    let result = stage();
    builder::with(|builder| builder.last_translated = Some(start..builder.len()));
    result
}

/// A bare closure can run any Rust, whose result would be frozen into the kernel.
pub(super) fn twice_if_bare(call: &dyn Fn() -> Untyped) -> Untyped {
    let (start, outer_checks_overflow) = builder::with(|builder| {
        builder.last_translated = None;
        let checks_overflow = LIBRARY_CHECKS_OVERFLOW.load(Relaxed);
        (builder.mark(), std::mem::replace(&mut builder.checks_overflow, checks_overflow))
    });
    let mut result = call();
    let first = builder::with(|builder| {
        let is_bare = builder.last_translated != Some(start.instructions..builder.len());
        (is_bare && builder.error.is_none()).then(|| {
            let first = fingerprint(builder, start, result);
            builder.rewind(start);
            first
        })
    });
    if first.is_some() {
        result = call();
    }
    builder::with(|builder| {
        builder.checks_overflow = outer_checks_overflow;
        if first.is_some_and(|first| first != fingerprint(builder, start, result)) {
            builder.refuse(UNREPEATABLE);
        }
    });
    result
}

fn fingerprint(builder: &Builder, start: builder::Mark, result: Untyped) -> u64 {
    let mut hasher = FxHasher::default();
    builder.closure.function.body[start.instructions..].hash(&mut hasher);
    builder.closure.params[start.params..].hash(&mut hasher);
    result.values_in(builder).for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}
