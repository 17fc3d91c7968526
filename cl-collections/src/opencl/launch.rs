//! Enqueues the primitives.

use std::sync::Arc;

use super::buffer::DeviceBuffer;
use super::driver::Argument;
use super::emit::{ItemLayout, UPSTREAM_STATUSES};
use super::status::Status;
use super::{Obstacle, OpenCl, Program};
use crate::ir::{Kernel, Layout, Narrowing, Ty};
use crate::storage::DeviceData;

/// Some drivers count work-items in 32 bits.
const MOST_ITEMS_PER_LAUNCH: usize = 1 << 30;
/// A reduce adds at most 16 x 16 tiles in a row per lane, which bounds a float sum's error.
const MOST_TILES_PER_GROUP: usize = 256;
const GROUPS_PER_COMPUTE_UNIT: usize = 32;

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
        let can_fault = launch.program.first_site.is_some() || !upstream.is_empty();
        let status = can_fault.then(|| Status::new(device).map(Arc::new)).transpose()?;
        let spills = launch.program.source.spills_params;
        let spilled_params = spills.then(|| device.buffer_of(&spilled(launch))).transpose()?;
        device.counters.passes.add(1);
        Ok(Shared { device, launch, status, upstream, spilled_params })
    }

    fn index(&self, index: usize) -> Argument<'static> {
        Argument::Scalar(
            index as u64,
            if self.device.capabilities().has_int64 { Ty::U64 } else { Ty::U32 },
        )
    }

    /// `own` is given the number of the launch's first group.
    fn enqueue<'b>(
        &'b self,
        groups: usize,
        own: impl Fn(usize) -> Vec<Argument<'b>>,
    ) -> Result<(), Obstacle> {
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
                .map(|buffer| Argument::Buffer(&buffer.lease)),
        );
        if self.spilled_params.is_none() {
            shared.extend(
                params.iter().zip(&kernel.params).map(|(&bits, &ty)| Argument::Scalar(bits, ty)),
            );
        }

        let (queue, group) = (self.device.queue()?, program.source.shape.group);
        let most_groups = MOST_ITEMS_PER_LAUNCH / group;
        for first in (0..groups).step_by(most_groups) {
            let arguments = || own(first).into_iter().chain(shared.iter().copied());
            self.device.retrying(|| {
                queue.launch(&program.object, arguments(), most_groups.min(groups - first), group)
            })?;
            self.device.counters.launches.add(1);
        }
        Ok(())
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

impl OpenCl {
    /// Starts a map, and gives the columns that it fills.
    pub fn map(
        &'static self,
        launch: &Launch,
        layout: &Layout,
    ) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let mut outputs = (layout.columns.iter())
            .map(|column| self.buffer(launch.len.saturating_mul(column.stride())))
            .collect::<Result<Vec<_>, _>>()?;
        let shared = Shared::new(self, launch)?;
        let shape = launch.program.source.shape;
        shared.enqueue(launch.len.div_ceil(shape.tile()), |first_group| {
            let mut own = vec![shared.index(first_group), shared.index(launch.len)];
            own.extend(outputs.iter().map(|output| Argument::Buffer(&output.lease)));
            own
        })?;
        self.queue()?.flush()?;
        match &shared.status {
            // With no column to carry it, a fault has to come out now.
            Some(status) if outputs.is_empty() => status.check()?,
            status => outputs.iter_mut().for_each(|output| output.status = status.clone()),
        }
        Ok(outputs)
    }

    /// Reduces in passes, each leaving one partial result per group, and waits for the last.
    pub fn reduce(&'static self, launch: &Launch) -> Result<Vec<u64>, Obstacle> {
        let item = ItemLayout::of(&launch.kernel.producer);
        let shared = Shared::new(self, launch)?;
        let tile = launch.program.source.shape.tile();
        let wanted_groups = self.capabilities().compute_units * {
            static G: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
            *G.get_or_init(|| tune("GROUPS", GROUPS_PER_COMPUTE_UNIT))
        };
        let (mut count, mut partials) = (launch.len, None::<DeviceBuffer>);
        let total = loop {
            let tiles = count.div_ceil(tile);
            // Partial results are cheap to read, so another launch would cost more than it saves.
            let fewest_tiles = if partials.is_some() { 16 } else { 1 };
            let tiles_per_group =
                tiles.div_ceil(wanted_groups).clamp(fewest_tiles, MOST_TILES_PER_GROUP);
            let groups = tiles.div_ceil(tiles_per_group).max(1);
            let results = self.buffer(groups.saturating_mul(item.size))?;
            shared.enqueue(groups, |first_group| {
                let input = partials
                    .as_ref()
                    .map_or(Argument::Null, |partials| Argument::Buffer(&partials.lease));
                let sizes = [first_group, count, tiles_per_group].map(|size| shared.index(size));
                [&sizes[..], &[input, Argument::Buffer(&results.lease)]].concat()
            })?;
            if groups == 1 {
                break DeviceBuffer { status: shared.status.clone(), ..results };
            }
            (count, partials) = (groups, Some(results));
        };
        let mut bytes = vec![0; item.size];
        total.read(0, &mut bytes)?;
        Ok(item.scalars(&bytes))
    }
}

pub fn tune(name: &str, default: usize) -> usize {
    std::env::var(format!("TUNE_{name}"))
        .ok()
        .and_then(|value| value.parse().ok())
        .unwrap_or(default)
}
