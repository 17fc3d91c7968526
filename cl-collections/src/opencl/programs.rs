//! Builds each kernel once: from memory, else from disk, else from source.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::disk_cache::Entry;
use super::driver::{BuildFailed, CallFailed, KernelObject, Queue, check_process, undisturbed};
use super::dump::dump;
use super::emit::{Form, Source};
use super::host_room::check_address_space;
use super::launch::Program;
use super::{Capabilities, Obstacle, OpenCl, Teams, Verdict, primitives, status};
use crate::error::Location;
use crate::ir::Kernel;
use crate::profile;

/// A rejected kernel is built again at each use until that has cost this much. From then on there
/// is a pause of so many builds' time, so that a compiler that always refuses slows a loop little.
const MAX_WASTED_FREELY: Duration = Duration::from_secs(5);
const PAUSE_IN_BUILDS: u32 = 20;
/// The lanes that a ballot has bits for. A wider sub-group is only a loop on a CPU.
const MOST_BALLOTED: usize = 128;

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
pub struct Slot {
    built: OnceLock<Result<Arc<Program>, Refusal>>,
    /// What the earlier tries took.
    wasted: Duration,
    /// If this one failed for a reason that may pass: when the next is due, and its `wasted`.
    next: OnceLock<(Instant, Duration)>,
}

impl Slot {
    fn next_if_due(&self) -> Option<Slot> {
        let &(_, wasted) = self.next.get().filter(|(due, _)| *due <= Instant::now())?;
        Some(Slot { wasted, ..Slot::default() })
    }

    fn plan_next(&self, cause: Cause, took: Duration) {
        let wasted = self.wasted + took;
        let pause = match cause {
            Cause::Lack => return,
            Cause::Rejection if wasted > MAX_WASTED_FREELY => took * PAUSE_IN_BUILDS,
            Cause::Rejection | Cause::Failure => Duration::ZERO,
        };
        self.next.get_or_init(|| (Instant::now() + pause, wasted));
    }
}

impl OpenCl {
    pub fn program(
        &self,
        kernel: &Kernel,
        site: Option<Location>,
    ) -> Result<Arc<Program>, Obstacle> {
        // A build that was under way at a fork would be waited for.
        check_process()?;
        let slot = self.programs.slot(kernel, Slot::next_if_due)?;
        self.counters.memory_cache_hits.add(slot.built.get().is_some_and(Result::is_ok).into());
        let build = || {
            let (start, built) = (Instant::now(), self.with_room(|| build_any_form(self, kernel)));
            let built = built.inspect_err(|refusal| slot.plan_next(refusal.cause, start.elapsed()));
            Ok((Arc::new(built?), 0))
        };
        let built = slot.built.get_or_init(|| profile::span(("build", self.name()), site, build));
        built.clone().map_err(|refusal| Obstacle::Device(refusal.reason))
    }

    pub fn has_tried(&self, kernel: &Kernel) -> bool {
        self.programs.peek(kernel).is_some()
    }

    /// Whether several threads may build at once.
    pub fn builds_side_by_side(&self) -> bool {
        self.capabilities().version >= (1, 1) && !self.capabilities().needs_first_thread
    }

    /// The source that `kernel` runs as, or why it cannot, as far as is known without building.
    pub fn preview(&self, kernel: &Kernel) -> Result<String, String> {
        match self.programs.peek(kernel).as_ref().and_then(|slot| slot.built.get()) {
            Some(Ok(program)) => Ok(program.source.text.clone()),
            Some(Err(refusal)) if refusal.cause != Cause::Failure => Err(refusal.reason.clone()),
            _ => primitives::source(kernel, self.capabilities(), usize::MAX).map(|it| it.text),
        }
    }
}

fn build_any_form(device: &OpenCl, kernel: &Kernel) -> Result<Program, Refusal> {
    let capabilities = device.capabilities();
    let portable = || build(device, kernel, Capabilities { teams: None, ..capabilities.clone() });
    match device.verdict(&kernel.primitive) {
        Some((_, Verdict::Right)) | None => {}
        Some((_, Verdict::RightIfPortable)) => return portable(),
        Some((checked, Verdict::Wrong)) => {
            return Err(Refusal {
                reason: format!("its {checked} gave wrong values in a check"),
                cause: Cause::Lack,
            });
        }
    }
    build(device, kernel, capabilities.clone()).or_else(|refusal| {
        if capabilities.teams.is_none() || refusal.cause == Cause::Failure {
            return Err(refusal);
        }
        let portable = portable()?;
        log::warn!("using a slower kernel on {}: {}", device.name(), refusal.reason);
        device.counters.fast_forms_refused.add(1);
        Ok(portable)
    })
}

fn build(
    device: &OpenCl,
    kernel: &Kernel,
    mut capabilities: Capabilities,
) -> Result<Program, Refusal> {
    let refusal = |cause, reason| Refusal { reason, cause };
    check_address_space(0).map_err(|error| refusal(Cause::Failure, error.to_string()))?;
    let (mut largest_group, mut was_refused) = (usize::MAX, false);
    loop {
        let source = primitives::source(kernel, &capabilities, largest_group)
            .map_err(|reason| refusal(Cause::Lack, reason))?;
        dump(&source);
        let passing = |failure: CallFailed| refusal(Cause::Failure, failure.to_string());
        let queue = device.queue().map_err(passing)?;
        let built = undisturbed("clBuildProgram", || compile(device, queue, &source));
        // Apple's GPUs refuse a kernel that needs too much only here, and for good.
        if let Err(BuildFailed::Call(failure)) = &built
            && failure.refuses_kernel()
        {
            if std::mem::replace(&mut was_refused, true) || source.shape.group == 1 {
                return Err(refusal(
                    Cause::Lack,
                    format!("its driver refuses the kernel: {failure}"),
                ));
            }
            largest_group = source.shape.group.div_ceil(4);
            continue;
        }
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
        if let (Form::Teams, Some(Teams::Khronos { width, version })) =
            (source.shape.form, capabilities.teams)
            && let real = object
                .sub_group_width(source.shape.group)
                .filter(|&it| it <= MOST_BALLOTED)
                .unwrap_or(1)
            && real % width != 0
        {
            let width = 1 << real.trailing_zeros();
            capabilities.teams =
                (width >= Teams::NARROWEST).then_some(Teams::Khronos { width, version });
        } else if source.shape.group <= largest_group {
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
