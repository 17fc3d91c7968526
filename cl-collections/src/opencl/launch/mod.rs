//! What all primitives' launches share: statuses, parameters, and limits on one launch.

mod cut_loops;
mod slices;

use std::sync::Arc;

use smallvec::SmallVec;

use super::buffer::DeviceBuffer;
use super::driver::{Argument, KernelObject};
use super::emit::{FIRST_STATUS_BIT, Shape, Source, UPSTREAM_STATUSES};
use super::status::Status;
use super::{Capabilities, Obstacle, OpenCl};
use crate::ir::{Narrowing, Outcome, Ty};

pub type Launch<'a> = crate::ir::Launch<'a, DeviceBuffer>;
pub type Launched = Result<Outcome<DeviceBuffer>, Obstacle>;

pub struct Program {
    pub(super) object: KernelObject,
    pub(super) source: Source,
    /// The number of its first fault site, if it has any.
    pub(super) first_site: Option<u32>,
}

/// Enqueues the launches of one run of a kernel.
pub struct Launcher<'a> {
    pub device: &'static OpenCl,
    pub launch: &'a Launch<'a>,
    pub shape: Shape,
    program: &'a Program,
    status: Option<Arc<Status>>,
    upstream: Vec<&'a Arc<Status>>,
    spilled_params: Option<DeviceBuffer>,
}

impl<'a> Launcher<'a> {
    pub fn new(
        device: &'static OpenCl,
        program: &'a Program,
        launch: &'a Launch<'a>,
    ) -> Result<Self, Obstacle> {
        if !device.capabilities().has_int64 && launch.len > i32::MAX as usize {
            return Err(Obstacle::Device(
                "it cannot count so many elements without 64-bit integers".into(),
            ));
        }
        let mut upstream: Vec<&Arc<Status>> = Vec::new();
        for status in launch
            .buffers
            .iter()
            .chain(launch.length)
            .chain(launch.counts)
            .filter_map(DeviceBuffer::pending_status)
        {
            if !upstream.iter().any(|known| known.covers(status)) {
                upstream.retain(|known| !status.covers(known));
                upstream.push(status);
            }
        }
        upstream
            .drain(UPSTREAM_STATUSES.min(upstream.len())..)
            .try_for_each(|status| status.check())?;
        let can_fault = program.first_site.is_some()
            || !upstream.is_empty()
            || device.capabilities().cuts_loops;
        let status = can_fault.then(|| Status::new(device, &upstream).map(Arc::new)).transpose()?;
        let spills = program.source.spills_params;
        let spilled_params = spills.then(|| device.buffer_of(&spilled(launch))).transpose()?;
        Ok(Launcher {
            device,
            launch,
            shape: program.source.shape,
            program,
            status,
            upstream,
            spilled_params,
        })
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.device.capabilities()
    }

    pub fn index_type(&self) -> Ty {
        if self.capabilities().has_int64 { Ty::U64 } else { Ty::U32 }
    }

    pub fn index(&self, index: usize) -> Argument<'static> {
        Argument::Scalar(index as u64, self.index_type())
    }

    pub fn sizes<const N: usize>(&self) -> [usize; N] {
        std::array::from_fn(|axis| self.launch.arguments.sizes[axis])
    }

    /// Where the kernel finds its length, or null.
    pub fn length(&self) -> Argument<'_> {
        self.launch.length.map_or(Argument::Null, DeviceBuffer::argument)
    }

    /// Room for each column of the result.
    pub fn outputs(&self) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let Launch { kernel, arguments, .. } = self.launch;
        kernel
            .primitive
            .output_sizes(arguments.output_len)
            .map(|it| self.device.buffer(it))
            .collect()
    }

    /// Every kernel takes the number of the launch's first group, then its `own` arguments and
    /// its `outputs`.
    pub fn enqueue(
        &self,
        groups: usize,
        own: &[Argument],
        outputs: &[DeviceBuffer],
    ) -> Result<(), Obstacle> {
        let (Launch { kernel, params, buffers, .. }, program) = (self.launch, self.program);
        let absent = [Argument::Null, Argument::Scalar(0, Ty::U32)];
        let statuses = [self.status.as_ref()]
            .into_iter()
            .chain((0..UPSTREAM_STATUSES).map(|n| self.upstream.get(n).copied()));
        let mut shared = SmallVec::<[_; 24]>::from_iter(outputs.iter().map(DeviceBuffer::argument));
        shared.extend(statuses.flat_map(|status| status.map_or(absent, |it| it.arguments())));
        shared.push(Argument::Scalar(program.first_site.unwrap_or(0).into(), Ty::U32));
        let holds =
            |narrowing: &Narrowing| narrowing.holds(&kernel.producer, params, self.launch.len);
        shared.push(Argument::Scalar(
            program.source.narrowing.as_ref().is_some_and(holds).into(),
            Ty::U32,
        ));
        shared.extend(buffers.iter().chain(&self.spilled_params).map(DeviceBuffer::argument));
        if self.spilled_params.is_none() {
            shared.extend(
                params.iter().zip(&kernel.params).map(|(&bits, &ty)| Argument::Scalar(bits, ty)),
            );
        }

        let stand_in =
            self.capabilities().refuses_null.then(|| self.device.buffer(1)).transpose()?;
        if stand_in.is_some() {
            let statuses = shared[outputs.len()..].iter().step_by(2).take(1 + UPSTREAM_STATUSES);
            let all = (1..).zip(own).chain((FIRST_STATUS_BIT..).zip(statuses));
            let absent =
                all.filter(|it| matches!(it.1, Argument::Null)).map(|(bit, _)| 1 << bit).sum();
            shared.push(Argument::Scalar(absent, Ty::U32));
        }
        let present = |argument| match (argument, &stand_in) {
            (Argument::Null, Some(buffer)) => buffer.argument(),
            _ => argument,
        };

        let (queue, group) = (self.device.queue()?, program.source.shape.group);
        self.in_slices(groups, |first, count| {
            let arguments = || {
                [self.index(first)]
                    .into_iter()
                    .chain(own.iter().chain(&shared).copied().map(present))
            };
            self.device.retrying(|| queue.launch(&program.object, arguments(), count, group))?;
            self.device.counters.launches.add(1);
            Ok(())
        })?;
        match &self.status {
            Some(status) if self.device.capabilities().cuts_loops => status.check_loops(),
            _ => Ok(()),
        }
    }

    /// Has a buffer that the launches write carry any fault.
    pub fn with_status(&self, buffer: DeviceBuffer) -> DeviceBuffer {
        DeviceBuffer { status: self.status.clone(), ..buffer }
    }

    /// Lets the launches run.
    pub fn start(&self, outputs: Vec<DeviceBuffer>) -> Launched {
        self.device.queue()?.flush_now_and_then()?;
        // With no column to carry it, a fault has to come out now.
        self.status.iter().filter(|_| outputs.is_empty()).try_for_each(|status| status.check())?;
        let columns = outputs.into_iter().map(|output| self.with_status(output)).collect();
        Ok(Outcome::Columns { len: self.launch.arguments.output_len, columns })
    }
}

/// The parameters, each at the start of 8 bytes.
fn spilled(Launch { kernel, params, .. }: &Launch) -> Vec<u8> {
    let mut bytes = vec![0; 8 * params.len()];
    for ((slot, &bits), ty) in bytes.chunks_mut(8).zip(*params).zip(&kernel.params) {
        ty.write(bits, slot);
    }
    bytes
}
