//! Runs one step, bringing its inputs to where it runs.

use std::sync::Arc;

use super::fallback::dispatch;
use super::stored;
use crate::device::Device;
use crate::error::Result;
use crate::host::{self, Memory};
use crate::ir::{Inst, Kernel, Layout, Primitive};
use crate::opencl::{self, DeviceBuffer, Obstacle, OpenCl, Program};
use crate::plan::{Binding, Step};
use crate::storage::{Column, HostData, Stored};
use crate::{profile, site};

pub fn column(Binding { node, column }: &Binding) -> Result<Arc<Column>> {
    Ok(stored(node)?.columns[*column].clone())
}

/// The step's input columns. Asking for them counts as a use of all that it reads.
fn inputs(step: &Step) -> Result<Vec<Arc<Column>>> {
    step.sources.iter().for_each(|source| source.usage.record_use());
    step.buffers.iter().map(column).collect()
}

pub fn host_launch<'a>(step: &'a Step, buffers: &'a [Memory<'a>]) -> host::Launch<'a> {
    host::Launch { kernel: &step.kernel, len: step.len, params: &step.params, buffers }
}

pub fn opencl_launch<'a>(
    step: &'a Step,
    program: &'a Program,
    buffers: &'a [DeviceBuffer],
) -> opencl::Launch<'a> {
    opencl::Launch { kernel: &step.kernel, program, len: step.len, params: &step.params, buffers }
}

/// Records a step in any profile. What it reads by index, and what it may store, counts whole.
pub fn timed<R, E>(step: &Step, device: &str, run: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
    let Kernel { buffers, primitive, .. } = &step.kernel;
    profile::span((primitive.name(), device), step.site, || {
        let read = (step.lens.iter().zip(buffers))
            .map(|(len, buffer)| len.saturating_mul(buffer.column.stride()));
        let stored = primitive
            .output_columns()
            .iter()
            .map(|column| step.extra.output_len.saturating_mul(column.stride()));
        Ok((run()?, read.chain(stored).fold(0, usize::saturating_add)))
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

fn on_host<R>(
    step: &Step,
    inputs: &[Arc<Column>],
    run: impl FnOnce(&host::Launch) -> Result<R>,
) -> Result<R> {
    let buffers = inputs
        .iter()
        .map(|column| column.host_bytes().map(Memory::shared))
        .collect::<Result<Vec<_>>>()?;
    timed(step, "host", || run(&host_launch(step, &buffers)))
}

fn on_opencl<R>(
    device: &'static OpenCl,
    step: &Step,
    inputs: &[Arc<Column>],
    run: impl Fn(&opencl::Launch) -> Result<R, Obstacle>,
) -> Result<R, Obstacle> {
    let program = device.program(&step.kernel, step.site)?;
    device.attempt(|| {
        let upload = |column: &Arc<Column>| site::at(step.site, || device.upload(column));
        let buffers = inputs.iter().map(upload).collect::<Result<Vec<_>, _>>()?;
        timed_on(device, step, || run(&opencl_launch(step, &program, &buffers)))
    })
}

/// For each output column, the buffer that it would be a copy of, if that is all the step does.
pub fn copied_buffers(step: &Step, layout: &Layout) -> Option<Vec<usize>> {
    let producer = &step.kernel.producer;
    let Primitive::Map(_) = step.kernel.primitive else { return None };
    let mut buffers = vec![None; layout.columns.len()];
    for (&output, &(column, place)) in producer.outputs.iter().zip(&layout.scalars) {
        let Inst::Stream { buffer, place: source_place } = producer.inst(output) else {
            return None;
        };
        let buffer = buffer as usize;
        let is_copy = *buffers[column].get_or_insert(buffer) == buffer
            && source_place as usize == place
            && step.kernel.buffers[buffer].column == layout.columns[column]
            && step.buffers[buffer].node.len() == Some(step.len);
        if !is_copy {
            return None;
        }
    }
    let only_copies = producer.insts().all(|inst| matches!(inst, Inst::Stream { .. }));
    buffers.into_iter().collect::<Option<_>>().filter(|_| only_copies)
}

pub fn store(device: &Device, step: &Step, layout: &Layout) -> Result<Stored> {
    let (inputs, len) = (inputs(step)?, step.len);
    if len == 0 {
        let len = step.extra.output_len;
        let zeros = layout.columns.iter().map(|&column| HostData::zeroed(column, len));
        return Ok(Stored::on_host(&layout.columns, len, zeros.collect::<Result<_>>()?));
    }
    if let Some(buffers) = copied_buffers(step, layout) {
        return Ok(Stored {
            len,
            columns: buffers.iter().map(|&buffer| inputs[buffer].clone()).collect(),
            fallback: None,
        });
    }
    dispatch(
        device,
        |device| {
            let (len, outputs) = on_opencl(device, step, &inputs, |launch| {
                let (len, outputs) = device.store(launch, &step.extra)?;
                Ok((len, Vec::from_iter(outputs.into_iter().map(DeviceBuffer::stamped))))
            })?;
            let column = |(&ty, buffer)| Arc::new(Column::on_device(ty, len, Arc::new(buffer)));
            Ok(Stored {
                len,
                columns: layout.columns.iter().zip(outputs).map(column).collect(),
                fallback: None,
            })
        },
        |host, fallback| {
            let (len, outputs) = on_host(step, &inputs, |launch| host.store(launch, &step.extra))?;
            Ok(Stored { fallback, ..Stored::on_host(&layout.columns, len, outputs) })
        },
    )
}

pub fn reduce(device: &Device, step: &Step) -> Result<Vec<u64>> {
    let inputs = inputs(step)?;
    dispatch(
        device,
        |device| on_opencl(device, step, &inputs, |launch| device.reduce(launch)),
        |host, _| on_host(step, &inputs, |launch| host.reduce(launch)),
    )
}

/// Waits for the columns, and leaves them on the device.
pub fn settle(device: &Device, stored: &Stored) -> Result<()> {
    stored.columns.iter().try_for_each(|column| column.wait())?;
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
