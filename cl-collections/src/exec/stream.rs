//! Reduces more than a device can hold, a window at a time. The windows are subtrees of the tree
//! that one launch would have, so the result is the same.

use std::sync::Arc;

use super::lanes::{Crew, Job, Pass, Results};
use super::step;
use crate::algorithms::Reducer;
use crate::device::Device;
use crate::error::Result;
use crate::graph::{Grouping, Handle, Node, Operation, Overlay, State};
use crate::ir::Layout;
use crate::plan::{Binding, Step, Windows};
use crate::site;
use crate::storage::Column;

/// Less is not worth streaming.
const MIN_TRIED_BYTES: usize = 64 << 20;
/// For a device that has less room than it should.
const BUDGET_IF_SHARED: usize = 256 << 20;

/// Whether the device has room for what the step would upload.
pub fn fits(device: &Device, step: &Step, overlay: &Overlay) -> bool {
    let Some(opencl) = device.backend.opencl() else { return true };
    let columns = step.buffers.iter().filter_map(|binding| step::column(binding, overlay).ok());
    let absent = Vec::from_iter(columns.filter(|column| column.device_copy(opencl.id()).is_none()));
    let size = absent.iter().map(|column| column.size()).sum::<usize>();
    // Only trying tells what other programs have left.
    let upload = |column: &Arc<Column>| site::at(step.site, || opencl.upload(column)).map(drop);
    absent.iter().all(|column| opencl.refuses_allocation(column.size()).is_none())
        && (absent.is_empty() || size <= opencl.free_memory())
        && (size < MIN_TRIED_BYTES || opencl.attempt(|| absent.iter().try_for_each(upload)).is_ok())
}

/// Those of a reduce's input, if they take less room, and it is not a window itself.
pub fn windows(device: &Device, reduced: &Node, step: &Step) -> Result<Option<(Windows, Reducer)>> {
    let State::Pending(recipe) = reduced.state() else { return Ok(None) };
    let Operation::Reduce(grouping @ Grouping { tree_len: None, .. }) = &recipe.operation else {
        return Ok(None);
    };
    let windows = Windows::of(recipe.inputs[0].node(), true, |_, stored| !stored.is_on_host())?;
    // A column that is read by position would be needed whole for each window.
    let stays_too_large = |Binding { node, column }: &Binding| {
        let size = node.len_or_expected().saturating_mul(node.layout.columns[*column].stride());
        !windows.cuts(node)
            && device.backend.opencl().and_then(|device| device.refuses_allocation(size)).is_some()
    };
    let grouping = Grouping { tree_len: Some(windows.extent), ..grouping.clone() };
    let helps = windows.host_bytes() > 0 && !step.buffers.iter().any(stays_too_large);
    Ok(helps.then(|| (windows, Reducer { operator: recipe.body.clone(), grouping })))
}

/// `total` reads an `Operation::Reduce`.
pub fn reduce(
    device: &Device,
    (windows, reducer): &(Windows, Reducer),
    total: fn(&Handle) -> Result<Option<Vec<u64>>>,
) -> Result<Option<Vec<u64>>> {
    let (mut start, extent) = (0, windows.extent);
    let jobs = Box::new(move |wanted: usize| {
        let range = start..start + wanted.min(extent - start);
        start = range.end;
        let (span, run) = (range.len(), move || total(&reducer.clone().of(&windows.get(range)?)?));
        Ok((span > 0).then(|| Job::new(span, run)))
    });
    // A second queue would need its own copy of what is only on the device.
    let results = if windows.resident.is_some() { Results::Resident } else { Results::Small };
    let footprint = windows.host_bytes();
    let pass = Pass { footprint, extent: Some(extent), shortest: 0, results, is_deep: false };
    let layout = Layout::of(reducer.operator.function.output_types());
    let combine = |partials: &[Vec<u64>]| total(&reducer.clone().of_partials(&layout, partials)?);
    let size = footprint.saturating_mul(extent);
    let is_shared = device
        .backend
        .opencl()
        .is_some_and(|it| size <= it.free_memory() && it.refuses_allocation(size).is_none());
    let budget = is_shared.then_some(BUDGET_IF_SHARED.min(size));
    Crew { devices: vec![device.clone()], budget, most_threads: usize::MAX }
        .fold(pass, jobs, &combine)
}
