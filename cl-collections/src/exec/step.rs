//! Runs one step, bringing its inputs to where it runs.

use std::sync::Arc;

use super::fallback::dispatch;
use super::{checks, diagnosis};
use crate::device::Device;
use crate::error::Result;
use crate::graph::{Node, Overlay};
use crate::host::Memory;
use crate::ir::{ColumnType, Launch, Outcome, Primitive, Ty};
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};
use crate::plan::{Binding, Step};
use crate::storage::{Column, Stored};
use crate::{profile, site};

/// A placeholder has none.
pub fn column(Binding { node, column }: &Binding, overlay: &Overlay) -> Result<Arc<Column>> {
    overlay.stored(node)?.columns.get(*column).cloned().ok_or_else(|| node.not_stored())
}

pub fn launch<'a, Buffer>(step: &'a Step, buffers: &'a [Buffer]) -> Launch<'a, Buffer> {
    let Step { kernel, len, arguments, params, .. } = step;
    Launch { kernel, len: *len, arguments, params, buffers, length: None, counts: None }
}

/// What it may store counts whole.
pub fn output_size(Step { kernel, arguments, .. }: &Step) -> usize {
    kernel.primitive.output_sizes(arguments.output_len).fold(0, usize::saturating_add)
}

/// Records a step in any profile.
pub fn timed<R, E>(step: &Step, device: &str, run: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
    profile::span((step.kernel.primitive.name(), device), step.site, || {
        Ok((run()?, step.size.saturating_add(output_size(step))))
    })
}

pub fn timed_on<R>(
    device: &OpenCl,
    step: &Step,
    run: impl FnOnce() -> Result<R, Obstacle>,
) -> Result<R, Obstacle> {
    device.finish_if_profiling()?;
    timed(step, device.name(), || {
        run().and_then(|result| device.finish_if_profiling().map(|()| result))
    })
}

/// Whether a select's device can reserve room for all of its input, so many times.
pub fn has_room(device: &Device, step: &Step, times: usize) -> bool {
    match (device.backend.opencl(), &step.kernel.primitive) {
        (Some(device), Primitive::Select(it) | Primitive::Partition(it)) => {
            device.has_room(it, step.len.saturating_mul(times))
        }
        _ => true,
    }
}

/// The length of each node that a step stores, where its outcome has `len`.
fn lens<'a>(step: &'a Step, nodes: &'a [&Arc<Node>], len: usize) -> impl Iterator<Item = usize> {
    nodes.iter().enumerate().map(move |(number, node)| match step.kernel.primitive {
        Primitive::Select(_) => len,
        Primitive::Partition(_) => [len, step.len - len][number],
        _ if node.length.is_static => node.length.expected,
        Primitive::Segmented(_) => len,
        _ => len / (node.scalars() / step.kernel.producer.outputs.len().max(1)).max(1),
    })
}

fn into_columns<Buffer>(
    outcome: Outcome<Buffer>,
    (step, nodes): (&Step, &[&Arc<Node>]),
    column: impl Fn(ColumnType, usize, Buffer) -> Column,
) -> Outcome<Arc<Column>> {
    let all = |len, buffers: Vec<Buffer>| {
        let shapes = nodes.iter().zip(lens(step, nodes, len));
        let shapes =
            shapes.flat_map(|(node, len)| node.layout.columns.iter().map(move |&ty| (ty, len)));
        shapes.zip(buffers).map(|((ty, len), it)| column(ty, len, it).into()).collect()
    };
    match outcome {
        Outcome::Columns { len, columns } => Outcome::Columns { len, columns: all(len, columns) },
        Outcome::Counted { count, columns } => Outcome::Counted {
            count: column(ColumnType { ty: Ty::USIZE, width: 1 }, 1, count).into(),
            columns: all(step.arguments.output_len, columns),
        },
        Outcome::Total(scalars) => Outcome::Total(scalars),
    }
}

/// It also gives the reason for any fallback.
pub fn run(
    device: &Device,
    step: &Step,
    overlay: &Overlay,
    nodes: &[&Arc<Node>],
    length: Option<&Arc<Column>>,
) -> Result<(Outcome<Arc<Column>>, Option<String>)> {
    if overlay.subjects.is_some() && length.is_none() {
        diagnosis::probe(device, step, overlay)?;
        if diagnosis::needs_host(device, step) {
            return unprobed(&Device::host(), step, overlay, nodes, None);
        }
    }
    unprobed(device, step, overlay, nodes, length)
}

pub(super) fn unprobed(
    device: &Device,
    step: &Step,
    overlay: &Overlay,
    nodes: &[&Arc<Node>],
    length: Option<&Arc<Column>>,
) -> Result<(Outcome<Arc<Column>>, Option<String>)> {
    let inputs = step.buffers.iter().map(|it| column(it, overlay)).collect::<Result<Vec<_>>>()?;
    let (output, counts) =
        ((step, nodes), step.counts.as_ref().map(|it| column(it, overlay)).transpose()?);
    let on_opencl = |device: &'static OpenCl| {
        let program = checks::program(device, &step.kernel, step.site)?;
        device.attempt(|| {
            let upload = |column: &Arc<Column>| site::at(step.site, || device.upload(column));
            let buffers = inputs.iter().map(upload).collect::<Result<Vec<_>, _>>()?;
            let (length, counts) =
                (length.map(upload).transpose()?, counts.as_ref().map(upload).transpose()?);
            let launch = Launch {
                length: length.as_ref(),
                counts: counts.as_ref(),
                ..launch(step, &buffers)
            };
            let outcome = timed_on(device, step, || device.run(&program, &launch))?;
            let column =
                |ty, len, it: DeviceBuffer| Column::on_device(ty, len, Arc::new(it.stamped()));
            Ok((into_columns(outcome, output, column), None))
        })
    };
    dispatch(device, on_opencl, |host, fallback| {
        let buffers = inputs.iter().map(|column| column.host_bytes().map(Memory::shared));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let offsets = counts
            .as_ref()
            .filter(|_| !matches!(step.kernel.primitive, Primitive::RadixPass { .. }));
        let offsets = offsets.map(|column| column.host_bytes().map(Memory::shared)).transpose()?;
        let launch = Launch { counts: offsets.as_ref(), ..launch(step, &buffers) };
        let outcome = timed(step, "host", || host.run(&launch))?;
        Ok((into_columns(outcome, output, Column::on_host), fallback))
    })
}

/// The elements of each node that the step stores.
pub fn store(
    device: &Device,
    step: &Step,
    overlay: &Overlay,
    nodes: &[&Arc<Node>],
) -> Result<Vec<Stored>> {
    let mut len = step.arguments.output_len;
    if step.len == 0 {
        let zeros = |(node, len): (&&Arc<Node>, usize)| {
            Stored::filled(&node.layout.columns, len, |_, _| Ok(()))
        };
        return nodes.iter().zip(lens(step, nodes, len)).map(zeros).collect();
    }
    let (mut columns, mut fallback) = (Vec::new(), None);
    if let Some(buffers) = step.copied_buffers() {
        columns = buffers
            .iter()
            .map(|&buffer| column(&step.buffers[buffer], overlay))
            .collect::<Result<_>>()?;
    } else if let (Outcome::Columns { len: found, columns: new }, reason) =
        run(device, step, overlay, nodes, None)?
    {
        (len, columns, fallback) = (found, new, reason);
    }
    let mut columns = columns.into_iter();
    let stored = |(node, len): (&&Arc<Node>, usize)| Stored {
        len,
        columns: columns.by_ref().take(node.layout.columns.len()).collect(),
        fallback: fallback.clone(),
    };
    Ok(nodes.iter().zip(lens(step, nodes, len)).map(stored).collect())
}

pub fn total(
    device: &Device,
    step: &Step,
    overlay: &Overlay,
    length: Option<&Arc<Column>>,
) -> Result<Vec<u64>> {
    match run(device, step, overlay, &[], length)?.0 {
        Outcome::Total(scalars) => Ok(scalars),
        _ => Ok(Vec::new()),
    }
}

/// Waits for the columns, and leaves them on the device.
pub fn settle(device: &Device, stored: &Stored) -> Result<()> {
    stored.wait()?;
    if stored.len == 0 || stored.fallback.is_some() {
        return Ok(());
    }
    dispatch(
        device,
        |device| {
            let absent =
                || stored.columns.iter().filter(|column| column.device_copy(device.id()).is_none());
            device.attempt(|| {
                absent().try_for_each(|column| device.upload(column).and_then(|_| device.finish()))
            })
        },
        |_, _| stored.columns.iter().try_for_each(|column| column.host_bytes().map(drop)),
    )
}
