//! Builds each kernel once: from memory, else from disk, else from source.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::disk_cache::Entry;
use super::driver::{BuildFailed, CallFailed, KernelObject, Queue, undisturbed};
use super::dump::dump;
use super::emit::{Source, emit};
use super::{Capabilities, Obstacle, OpenCl, status};
use crate::error::Location;
use crate::ir::Kernel;
use crate::profile;
use crate::sync::lock;

const MOST_CACHED_PROGRAMS: usize = 2048;

pub struct Program {
    pub(super) object: KernelObject,
    pub(super) source: Source,
    /// The number of its first fault site, if it has any.
    pub(super) first_site: Option<u32>,
}

#[derive(Clone)]
struct Refusal {
    reason: String,
    /// Another try may succeed.
    is_transient: bool,
}

type Slot = Arc<OnceLock<Result<Arc<Program>, Refusal>>>;

/// A build holds only its own slot, so a slow one delays no other kernel.
#[derive(Default)]
pub struct Programs(Mutex<FxHashMap<Kernel, Slot>>);

impl Programs {
    pub fn get(
        &self,
        device: &OpenCl,
        kernel: &Kernel,
        site: Option<Location>,
    ) -> Result<Arc<Program>, Obstacle> {
        let slot = self.slot(kernel);
        device.counters.memory_cache_hits.add(slot.get().is_some_and(Result::is_ok).into());
        let build = || Ok((Arc::new(build_any_form(device, kernel)?), 0));
        slot.get_or_init(|| profile::span(("build", device.name()), site, build)).clone().map_err(
            |refusal| {
                if refusal.is_transient {
                    lock(&self.0).remove(kernel);
                }
                Obstacle::Device(refusal.reason)
            },
        )
    }

    pub fn peek(&self, kernel: &Kernel) -> Option<Result<Arc<Program>, String>> {
        let built = lock(&self.0).get(kernel)?.get()?.clone();
        Some(built.map_err(|refusal| refusal.reason))
    }

    fn slot(&self, kernel: &Kernel) -> Slot {
        let mut slots = lock(&self.0);
        if let Some(slot) = slots.get(kernel) {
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
        if !capabilities.has_warps || refusal.is_transient {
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
    let lasting = |reason| Refusal { reason, is_transient: false };
    let mut largest_group = usize::MAX;
    loop {
        let source = emit(kernel, capabilities, largest_group).map_err(lasting)?;
        dump(&source);
        let passing =
            |failure: CallFailed| Refusal { reason: failure.to_string(), is_transient: true };
        let queue = device.queue().map_err(passing)?;
        let built = undisturbed("clBuildProgram", || compile(device, queue, &source));
        let object = built.map_err(|failure| match failure {
            BuildFailed::Rejected(log) if log.is_empty() => {
                lasting("its compiler rejected the kernel, with no log".into())
            }
            BuildFailed::Rejected(log) => {
                lasting(format!("its compiler rejected the kernel: {log}"))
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
