//! Builds each kernel once: from memory, else from disk, else from source.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::disk_cache::Entry;
use super::driver::{BuildFailed, CallFailed, KernelObject, Queue, undisturbed};
use super::dump::dump;
use super::emit::{Source, emit};
use super::host_room::check_address_space;
use super::{Capabilities, Obstacle, OpenCl, status};
use crate::error::Location;
use crate::ir::Kernel;
use crate::profile;
use crate::sync::lock;

const MOST_CACHED_PROGRAMS: usize = 2048;
/// A rejected kernel is built again at each use until that has cost this much. From then on there
/// is a pause of so many builds' time, so that a compiler that always refuses slows a loop little.
const MOST_WASTED_FREELY: Duration = Duration::from_secs(5);
const PAUSE_IN_BUILDS: u32 = 20;

pub struct Program {
    pub(super) object: KernelObject,
    pub(super) source: Source,
    /// The number of its first fault site, if it has any.
    pub(super) first_site: Option<u32>,
}

#[derive(Clone)]
struct Refusal {
    reason: String,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// The device lacks what the kernel needs.
    Lack,
    /// The compiler refused it. That may pass, as when a signal or a full disk has stopped it.
    Rejection,
    /// A call failed.
    Failure,
}

/// One try at a kernel.
#[derive(Default)]
struct Slot {
    built: OnceLock<Result<Arc<Program>, Refusal>>,
    /// What the earlier tries took.
    wasted: Duration,
    /// If this one failed for a reason that may pass: when the next is due, and its `wasted`.
    next: OnceLock<(Instant, Duration)>,
}

impl Slot {
    fn plan_next(&self, cause: Cause, took: Duration) {
        let wasted = self.wasted + took;
        let pause = match cause {
            Cause::Lack => return,
            Cause::Rejection if wasted > MOST_WASTED_FREELY => took * PAUSE_IN_BUILDS,
            Cause::Rejection | Cause::Failure => Duration::ZERO,
        };
        self.next.get_or_init(|| (Instant::now() + pause, wasted));
    }
}

/// A build holds only its own slot, so a slow one delays no other kernel.
#[derive(Default)]
pub struct Programs(Mutex<FxHashMap<Kernel, Arc<Slot>>>);

impl Programs {
    pub fn get(
        &self,
        device: &OpenCl,
        kernel: &Kernel,
        site: Option<Location>,
    ) -> Result<Arc<Program>, Obstacle> {
        let slot = self.slot(kernel);
        device.counters.memory_cache_hits.add(slot.built.get().is_some_and(Result::is_ok).into());
        let build = || {
            let (start, built) =
                (Instant::now(), device.with_room(|| build_any_form(device, kernel)));
            let built = built.inspect_err(|refusal| slot.plan_next(refusal.cause, start.elapsed()));
            Ok((Arc::new(built?), 0))
        };
        let built = slot.built.get_or_init(|| profile::span(("build", device.name()), site, build));
        built.clone().map_err(|refusal| Obstacle::Device(refusal.reason))
    }

    pub fn peek(&self, kernel: &Kernel) -> Option<Result<Arc<Program>, String>> {
        match lock(&self.0).get(kernel)?.built.get()?.clone() {
            Err(Refusal { cause: Cause::Failure, .. }) => None,
            built => Some(built.map_err(|refusal| refusal.reason)),
        }
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    fn slot(&self, kernel: &Kernel) -> Arc<Slot> {
        let mut slots = lock(&self.0);
        if let Some(slot) = slots.get_mut(kernel) {
            if let Some(&(_, wasted)) = slot.next.get().filter(|(due, _)| *due <= Instant::now()) {
                *slot = Arc::new(Slot { wasted, ..Slot::default() });
            }
            return slot.clone();
        }
        if slots.len() >= MOST_CACHED_PROGRAMS {
            slots.clear();
        }
        slots.entry(kernel.clone()).or_default().clone()
    }
}

fn build_any_form(device: &OpenCl, kernel: &Kernel) -> Result<Program, Refusal> {
    let capabilities = device.capabilities();
    build(device, kernel, capabilities).or_else(|refusal| {
        if !capabilities.has_warps || refusal.cause == Cause::Failure {
            return Err(refusal);
        }
        let portable =
            build(device, kernel, &Capabilities { has_warps: false, ..capabilities.clone() })?;
        log::warn!("using a slower kernel on {}: {}", device.name(), refusal.reason);
        device.counters.fast_forms_refused.add(1);
        Ok(portable)
    })
}

fn build(
    device: &OpenCl,
    kernel: &Kernel,
    capabilities: &Capabilities,
) -> Result<Program, Refusal> {
    let refusal = |cause, reason| Refusal { reason, cause };
    check_address_space(0).map_err(|error| refusal(Cause::Failure, error.to_string()))?;
    let mut largest_group = usize::MAX;
    loop {
        let source = emit(kernel, capabilities, largest_group)
            .map_err(|reason| refusal(Cause::Lack, reason))?;
        dump(&source);
        let passing = |failure: CallFailed| refusal(Cause::Failure, failure.to_string());
        let queue = device.queue().map_err(passing)?;
        let built = undisturbed("clBuildProgram", || compile(device, queue, &source));
        let object = built.map_err(|failure| match failure {
            BuildFailed::Rejected(log) if log.is_empty() => {
                refusal(Cause::Rejection, "its compiler rejected the kernel, with no log".into())
            }
            BuildFailed::Rejected(log) => {
                refusal(Cause::Rejection, format!("its compiler rejected the kernel: {log}"))
            }
            BuildFailed::Call(failure) => passing(failure),
        })?;
        // A kernel's own limit is known only once it is built.
        largest_group = object.largest_group.min(capabilities.largest_group_of_kernels).max(1);
        if source.shape.group <= largest_group {
            let sites = kernel.sites();
            device.counters.kernels.add(1);
            return Ok(Program {
                object,
                source,
                first_site: (!sites.is_empty()).then(|| status::register(&sites)),
            });
        }
    }
}

fn compile(
    device: &OpenCl,
    queue: &Queue,
    Source { text, options, name, .. }: &Source,
) -> Result<KernelObject, BuildFailed> {
    let entry = Entry::of(&[&device.description.compiler, options, text]);
    let cached = entry.as_ref().and_then(Entry::read);
    if let Some(object) =
        cached.and_then(|binary| queue.build_binary(&binary, options).ok()?.kernel(name).ok())
    {
        device.counters.disk_cache_hits.add(1);
        return Ok(object);
    }
    log::debug!("building for {}:\n{text}", device.name());
    device.counters.builds.add(1);
    let program = queue.build_source(text, options)?;
    let object = program.kernel(name)?;
    // Asking for the binary can take as long as the build.
    if let Some(entry) = entry.filter(Entry::can_be_written)
        && let Ok(binary) = program.binary()
    {
        entry.write(&binary);
    }
    Ok(object)
}
