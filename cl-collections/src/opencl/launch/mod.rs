//! Enqueues the primitives.

mod bins;
mod cut_loops;
mod reduce;
mod slices;
mod tiled;

use std::sync::Arc;

use super::buffer::DeviceBuffer;
use super::driver::Argument;
use super::emit::UPSTREAM_STATUSES;
use super::status::Status;
use super::{Obstacle, OpenCl, Program};
use crate::ir::{Extra, Kernel, Layout, Narrowing, Primitive, Ty};

/// Enough to even out elements that differ in cost.
const MAP_CHUNKS_PER_CORE: usize = 64;
/// Whole vectors, and whole cache lines of words.
const MAP_CHUNK_STEP: usize = 32;

/// One run of a kernel.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program,
    pub len: usize,
    pub params: &'a [u64],
    pub buffers: &'a [DeviceBuffer],
}

/// What every launch of one run is passed, after the primitive's own arguments.
struct Shared<'a> {
    device: &'static OpenCl,
    launch: &'a Launch<'a>,
    status: Option<Arc<Status>>,
    upstream: Vec<&'a Arc<Status>>,
    spilled_params: Option<DeviceBuffer>,
}

impl<'a> Shared<'a> {
    fn new(device: &'static OpenCl, launch: &'a Launch<'a>) -> Result<Self, Obstacle> {
        if !device.capabilities().has_int64 && launch.len > i32::MAX as usize {
            return Err(Obstacle::Device(
                "it cannot count so many elements without 64-bit integers".into(),
            ));
        }
        let mut upstream: Vec<&Arc<Status>> = Vec::new();
        for status in launch.buffers.iter().filter_map(DeviceBuffer::pending_status) {
            match upstream.iter().any(|known| Arc::ptr_eq(known, status)) {
                true => {}
                false if upstream.len() < UPSTREAM_STATUSES => upstream.push(status),
                false => status.check()?,
            }
        }
        let can_fault = launch.program.first_site.is_some()
            || !upstream.is_empty()
            || device.capabilities().cuts_loops;
        let status = can_fault.then(|| Status::new(device).map(Arc::new)).transpose()?;
        let spills = launch.program.source.spills_params;
        let spilled_params = spills.then(|| device.buffer_of(&spilled(launch))).transpose()?;
        device.counters.passes.add(1);
        device.counters.elements_visited.add(launch.len);
        Ok(Shared { device, launch, status, upstream, spilled_params })
    }

    fn index(&self, index: usize) -> Argument<'static> {
        Argument::Scalar(index as u64, self.device.index_type())
    }

    /// Every kernel takes the number of the launch's first group, then its `own` arguments.
    fn enqueue(&self, groups: usize, own: &[Argument]) -> Result<(), Obstacle> {
        let Launch { kernel, program, params, buffers, .. } = self.launch;
        let absent = [Argument::Null, Argument::Scalar(0, Ty::U32)];
        let statuses = [self.status.as_ref()]
            .into_iter()
            .chain((0..UPSTREAM_STATUSES).map(|n| self.upstream.get(n).copied()));
        let mut shared: Vec<_> = statuses
            .flat_map(|status| status.map_or(absent, |status| status.arguments()))
            .collect();
        shared.push(Argument::Scalar(program.first_site.unwrap_or(0).into(), Ty::U32));
        let holds =
            |narrowing: &Narrowing| narrowing.holds(&kernel.producer, params, self.launch.len);
        shared.push(Argument::Scalar(
            program.source.narrowing.as_ref().is_some_and(holds).into(),
            Ty::U32,
        ));
        shared.extend(
            buffers
                .iter()
                .chain(&self.spilled_params)
                .map(|buffer| Argument::Buffer(&buffer.memory)),
        );
        if self.spilled_params.is_none() {
            shared.extend(
                params.iter().zip(&kernel.params).map(|(&bits, &ty)| Argument::Scalar(bits, ty)),
            );
        }

        let (queue, group) = (self.device.queue()?, program.source.shape.group);
        self.device.in_slices(self.launch, groups, |first, count| {
            let arguments =
                || [self.index(first)].into_iter().chain(own.iter().chain(&shared).copied());
            self.device.retrying(|| queue.launch(&program.object, arguments(), count, group))?;
            self.device.counters.launches.add(1);
            Ok(())
        })?;
        match &self.status {
            Some(status) if self.device.capabilities().cuts_loops => status.check_loops(),
            _ => Ok(()),
        }
    }

    /// Lets the launches run, and has their outputs carry any fault.
    fn start(&self, mut outputs: Vec<DeviceBuffer>) -> Result<Vec<DeviceBuffer>, Obstacle> {
        self.device.queue()?.flush()?;
        match &self.status {
            // With no column to carry it, a fault has to come out now.
            Some(status) if outputs.is_empty() => status.check()?,
            status => outputs.iter_mut().for_each(|output| output.status = status.clone()),
        }
        Ok(outputs)
    }
}

fn buffer_arguments(buffers: &[DeviceBuffer]) -> Vec<Argument<'_>> {
    buffers.iter().map(|buffer| Argument::Buffer(&buffer.memory)).collect()
}

/// The parameters, each at the start of 8 bytes.
fn spilled(Launch { kernel, params, .. }: &Launch) -> Vec<u8> {
    let mut bytes = vec![0; 8 * params.len()];
    for ((slot, &bits), ty) in bytes.chunks_mut(8).zip(*params).zip(&kernel.params) {
        ty.write(bits, slot);
    }
    bytes
}

impl OpenCl {
    fn index_type(&self) -> Ty {
        if self.capabilities().has_int64 { Ty::U64 } else { Ty::U32 }
    }

    /// Starts any primitive but a reduce, and gives the length and the columns of its result.
    pub fn store(
        &'static self,
        launch: &Launch,
        extra: &Extra,
    ) -> Result<(usize, Vec<DeviceBuffer>), Obstacle> {
        let columns = match &launch.kernel.primitive {
            Primitive::Map(layout) => self.map(launch, layout),
            Primitive::Scan(_, layout) => self.scan(launch, layout),
            Primitive::Select(layout) => return self.select(launch, layout, extra.output_len),
            Primitive::Count => self.count(launch, extra.output_len, size_of::<usize>()),
            Primitive::Tally => self.count(launch, extra.output_len, size_of::<u64>()),
            Primitive::Distribute { layout, .. } => {
                self.distribute(launch, layout, &extra.digit_starts)
            }
            Primitive::Reduce(_) | Primitive::SortStretches { .. } => Ok(Vec::new()),
        };
        Ok((extra.output_len, columns?))
    }

    fn map(&'static self, launch: &Launch, layout: &Layout) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let (outputs, shared) = (self.columns(layout, launch.len)?, Shared::new(self, launch)?);
        let (mut own, mut chunk) =
            (vec![shared.index(launch.len)], launch.program.source.shape.tile());
        if self.capabilities().is_cpu() {
            let wanted = self.capabilities().compute_units * MAP_CHUNKS_PER_CORE;
            chunk = launch.len.div_ceil(wanted).max(1).next_multiple_of(MAP_CHUNK_STEP);
            chunk = chunk.min(launch.most_per_item(self.capabilities()));
            own.push(shared.index(chunk));
        }
        own.extend(buffer_arguments(&outputs));
        self.undoing_cut_writes(launch, || shared.enqueue(launch.len.div_ceil(chunk), &own))?;
        shared.start(outputs)
    }
}
