//! Finds out which element faulted first, and with which numbers.
//!
//! A kernel reports only the site. So a read that has faulted is made again, and each of its steps
//! is first probed, on the same device, since another might round differently.

use super::step;
use crate::algorithms::Reducer;
use crate::device::{Device, Fallback};
use crate::error::{Error, Result};
use crate::graph::{Handle, Overlay, Subject};
use crate::ir::{Found, Inst, Op, Outcome, POSITION_NOTES};
use crate::plan::Step;
use crate::stage::untyped::{Term, scalar_wise};
use crate::sync::lock;

/// A probe takes ever longer prefixes, so an early fault is found soon.
const FIRST_PREFIX: usize = 1 << 16;
const GROWTH: usize = 8;
/// The most elements that go to the host for the numbers of an operator's fault.
const MAX_ON_HOST: usize = 1 << 26;

fn total(device: &Device, step: &Step, overlay: &Overlay) -> Result<Vec<u64>> {
    let on = |device: &Device| step::unprobed(device, step, overlay, &[], None);
    let result = match on(&device.with_fallback(Fallback::Deny)) {
        Err(Error::FallbackDenied { .. }) => on(&Device::host()),
        result => result,
    };
    Ok(if let (Outcome::Total(scalars), _) = result? { scalars } else { Vec::new() })
}

/// Gives the first fault of a step's producer, if the read is looking for one.
pub fn probe(device: &Device, step: &Step, overlay: &Overlay) -> Result<()> {
    let Some(probe) = overlay.subjects.as_ref().and_then(|_| step.kernel.probe()) else {
        return Ok(());
    };
    let mut prefix = step.with_kernel(probe.kernel.clone(), &probe.buffers);
    prefix.len = 0;
    while prefix.len < step.len {
        prefix.len = prefix.len.saturating_mul(GROWTH).max(FIRST_PREFIX).min(step.len);
        prefix.arguments.tree_len = prefix.len;
        let Some(Found { site, notes }) = probe.found(&total(device, &prefix, overlay)?) else {
            continue;
        };
        let mut error = site.error(notes.get(POSITION_NOTES..).unwrap_or_default());
        if let (Error::Fault { position, .. }, &[subject, index, ..]) = (&mut error, &notes[..]) {
            let subject =
                overlay.subjects.as_ref().and_then(|all| lock(all).get(subject as usize).cloned());
            *position =
                subject.and_then(|it| position_in(&it, index as usize, device, overlay).ok());
        }
        return Err(error);
    }
    Ok(())
}

fn position_in(
    subject: &Subject,
    index: usize,
    device: &Device,
    overlay: &Overlay,
) -> Result<usize> {
    if !subject.has_gaps || index == 0 {
        return Ok(subject.first_position + index);
    }
    let ones = Handle::of(&subject.node).map(&|_| vec![Term::index(1)])?;
    let count = Reducer::new(scalar_wise(&ones.layout, &|_| Op::Add)?).of(&ones)?;
    let mut earlier = Step::of(count.node(), overlay)?;
    earlier.len = index;
    Ok(subject.first_position
        + total(device, &earlier, overlay)?.first().map_or(0, |&it| it as usize))
}

/// Whether the host should try the step first. Only it can read the notes of a primitive's own function.
pub fn needs_host(device: &Device, step: &Step) -> bool {
    let mut insts = step.kernel.primitive.functions().flat_map(|function| function.insts());
    !device.is_host() && step.len <= MAX_ON_HOST && insts.any(|inst| matches!(inst, Inst::Note(_)))
}
