//! How a kernel's elements are dealt out to work-items.

use super::ItemLayout;
use crate::ir::{Inst, Kernel, Primitive};
use crate::opencl::launch::tune;
use crate::opencl::{Capabilities, DeviceKind};

/// A GPU reaches its memory's speed with accesses this wide.
const ACCESS_BYTES: usize = 16;
const GROUP: usize = 256;
/// Elements are only repeated in one work-item up to this much code, and this much data.
const MOST_UNROLLED_INSTRUCTIONS: usize = 512;
const MOST_UNROLLED_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub struct Shape {
    /// Work-items in a group: a power of two.
    pub group: usize,
    /// Neighbouring elements that a work-item loads and stores at once.
    pub run: usize,
    /// Runs that a work-item has in flight.
    pub runs: usize,
}

fn power_of_two_up_to(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

impl Shape {
    pub fn of(kernel: &Kernel, device: &Capabilities, largest_group: usize) -> Shape {
        let producer = &kernel.producer;
        let streamed = producer.body.iter().filter(|(_, inst)| matches!(inst, Inst::Stream { .. }));
        let stored = kernel.primitive.output_columns();
        let sizes = streamed
            .clone()
            .map(|(ty, _)| ty.size())
            .chain(stored.iter().map(|column| column.ty.size()));
        let bytes =
            streamed.map(|(ty, _)| ty.size()).sum::<usize>().max(ItemLayout::of(producer).size);

        let work = |inst: &&Inst| !matches!(inst, Inst::Const(_) | Inst::Param(_) | Inst::Input(_));
        let instructions =
            kernel.functions().flat_map(|function| function.insts().filter(work)).count();
        let repeats = match kernel.functions().any(|function| function.has_loop()) {
            true => 1,
            false => power_of_two_up_to(
                (tune("INSTS", MOST_UNROLLED_INSTRUCTIONS) / instructions.max(1))
                    .min(MOST_UNROLLED_BYTES / bytes),
            ),
        };
        let run = (ACCESS_BYTES / sizes.min().unwrap_or(4)).min(repeats).min(tune("RUN", 16));

        let group = tune("GROUP", GROUP).min(device.largest_group).min(largest_group);
        let (group, runs) = match kernel.primitive {
            Primitive::Map(_) => (group, 1),
            // A CPU core does best on a stretch of its own, with no barriers.
            Primitive::Reduce(_) if device.kind == DeviceKind::Cpu => (1, (repeats / run).min(4)),
            Primitive::Reduce(_) => {
                let fitting = device.local_memory / 2 / ItemLayout::of(producer).size;
                (group.min(fitting), (repeats / run).min(tune("RUNS", 4)))
            }
        };
        Shape { group: power_of_two_up_to(group), run, runs }
    }

    /// Elements that a group takes at once.
    pub fn tile(self) -> usize {
        self.group * self.run * self.runs
    }
}
