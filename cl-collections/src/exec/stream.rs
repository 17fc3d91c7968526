//! Reduces more than a device can hold, a stretch at a time.

use std::sync::Arc;

use super::lanes::{Crew, Job, Pass, Results};
use super::{prepare, step};
use crate::device::Device;
use crate::error::Result;
use crate::plan::{Binding, Body, Fuser, Handle, Need, Node, Step, Windows};
use crate::site;
use crate::storage::Stored;

/// Runs `step`, which reduces `node` by `operator`. A scalar past the element's says by 0 that
/// there was none.
pub fn reduce(device: &Device, step: &Step, node: &Arc<Node>, operator: &Body) -> Result<Vec<u64>> {
    if fits(device, step)? {
        return step::reduce(device, step);
    }
    let windows = &Windows::of(node, true, |_, stored| !stored.is_on_host())?;
    // A column that is read by position would be needed whole for each stretch.
    let stays_too_large = |binding: &Binding| {
        let size = binding
            .node
            .len_or_most()
            .saturating_mul(binding.node.layout.columns[binding.column].stride());
        !windows.cuts(&binding.node)
            && device.backend.opencl().and_then(|device| device.refuses_allocation(size)).is_some()
    };
    if windows.host_bytes() == 0 || step.buffers.iter().any(stays_too_large) {
        return step::reduce(device, step);
    }

    let reorders = step.reorders();
    let whole = move |device: &Device, elements: &Handle| {
        let _kept = prepare(device, elements.node(), Need::Fused, Some(operator))?;
        let mut step = Fuser::new(&[]).reduce(elements.node(), operator)?;
        if !reorders {
            step.keep_order();
        }
        step::reduce(device, &Step { site: site::current(), ..step })
    };
    let (mut start, extent, mut partials) = (0, windows.extent, Vec::new());
    let jobs = Box::new(move |wanted: usize| {
        let range = start..start + wanted.min(extent - start);
        start = range.end;
        let (span, run) = (range.len(), move || whole(&Device::current()?, &windows.get(range)?));
        Ok((span > 0).then(|| Job::new(span, run)))
    });
    // A second queue would need its own copy of what is only on the device.
    let results = if windows.resident.is_some() { Results::Resident } else { Results::Small };
    let pass = Pass {
        footprint: windows.host_bytes(),
        extent: Some(extent),
        shortest: 0,
        results,
        is_deep: false,
    };
    let scalars = node.layout.scalars.len();
    Crew { devices: vec![device.clone()], budget: None }.run(pass, jobs, |partial| {
        partials.extend((partial.get(scalars) != Some(&0)).then_some(partial));
        Ok(())
    })?;
    if partials.is_empty() {
        return Ok(vec![0; scalars + 1]);
    }
    let partials = Stored::of_scalars(&node.layout, &partials)?;
    whole(&Device::host(), &Handle::stored(node.layout.clone(), None, partials))
}

/// Whether the device has room for what the step would upload.
fn fits(device: &Device, step: &Step) -> Result<bool> {
    let Some(opencl) = device.backend.opencl() else { return Ok(true) };
    let mut absent = 0usize;
    for binding in &step.buffers {
        let column = step::column(binding)?;
        if column.device_copy(opencl.id()).is_none() {
            if opencl.refuses_allocation(column.size()).is_some() {
                return Ok(false);
            }
            absent += column.size();
        }
    }
    Ok(absent == 0 || absent <= opencl.free_memory())
}
