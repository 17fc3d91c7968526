//! Reduces in passes, each leaving one partial result per group. On NVIDIA the last group to end
//! takes the last pass in the same launch.
//!
//! Partial results are combined in a binary tree. In a fixed tree each stands for a power of two of
//! elements, so a window of the input is a subtree, and can be reduced by itself.

use super::Module;
use crate::ir::{Cost, Layout, Monoid, Outcome};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::zeros::Zeros;
use crate::opencl::{Capabilities, DeviceBuffer};

/// A lane adds at most 16 x 16 tiles in a row, which bounds a float sum's error.
const MAX_TILES_PER_GROUP: usize = 256;
/// Where computing is the limit, more and smaller groups even out the load.
const GROUPS_PER_UNIT_IF_LIGHT: usize = 32;
const GROUPS_PER_UNIT_IF_HEAVY: usize = 64;
/// A slice is whole groups, so each must be short.
const MAX_GROUPS_IF_SLICED: usize = 1 << 16;
const MAX_LIGHT_OPERATIONS: usize = 14;
/// More would take registers from the first pass.
const MAX_FAN_IN: usize = 16;
const MIN_LIGHT_CPU_TILES: usize = 128;
/// A group of a fixed tree has at most one element for so many bytes of memory: no more than a window.
const BYTES_PER_FIXED_ELEMENT: usize = 1 << 11;

pub struct Reduce<'a>(pub &'a Monoid, pub &'a Layout);

/// How many partial results a work-item of `reduce.cl` takes.
fn fan_in(item_bytes: usize, cost: Cost, device: &Capabilities) -> usize {
    // Intel's GPUs have 512 bytes of registers for a work-item, in all.
    let held = if device.has_warps() { 512 } else { 128 };
    let by_code = if cost.has_loop { 2 } else { 2048 / cost.instructions.max(1) };
    1 << (held / item_bytes).min(by_code).clamp(2, MAX_FAN_IN).ilog2()
}

impl Skeleton for Reduce<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape {
            group: room.group_with(room.item_bytes),
            form: room.form_of_arrivals(),
            ..room.busy()
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.monoid(self.0);
        emitter.writers(self.1);
        if emitter.device.is_cpu() {
            emitter
                .define("STORES_ELEMENTS", u8::from(self.1.scalars.len() > self.0.identity.len()));
            let fold = include_str!("../kernels/cpu/fold.cl");
            emitter.add(&[fold, include_str!("../kernels/cpu/reduce.cl")]);
            return "reduce";
        }
        let item = ItemLayout::of(&emitter.kernel.producer);
        emitter.define("FAN_IN", fan_in(item.size, Cost::of([&self.0.operator]), emitter.device));
        emitter.arrivals();
        emitter.define("REPEATS", Room::repeats_with_producer(emitter.kernel));
        emitter.add(&[include_str!("../kernels/reduce.cl")]);
        "reduce"
    }
}

impl Reduce<'_> {
    /// In the first pass.
    fn tiles_per_group(&self, launcher: &Launcher) -> usize {
        let (device, shape, is_fixed) =
            (launcher.capabilities(), launcher.shape, self.0.has_fixed_tree);
        let cost = Cost::of(launcher.launch.kernel.shaping_functions());
        let is_heavy = !self.0.commutes || !cost.is_within(MAX_LIGHT_OPERATIONS);
        let per_unit = if is_heavy { GROUPS_PER_UNIT_IF_HEAVY } else { GROUPS_PER_UNIT_IF_LIGHT };
        let is_sliced = if is_fixed { device.has_watchdog } else { launcher.may_trip_watchdog() };
        let groups = if is_sliced { MAX_GROUPS_IF_SLICED } else { device.compute_units * per_unit };
        // One launch can then finish them.
        let groups = if shape.form == Form::OnePass && !is_heavy && !is_sliced {
            groups.min(Shape::GROUP * MAX_FAN_IN)
        } else {
            groups
        };
        let fewest = if device.is_cpu() && !is_heavy { MIN_LIGHT_CPU_TILES } else { 1 };
        let tiles = launcher.launch.arguments.tree_len.div_ceil(shape.tile());
        let tiles = tiles.div_ceil(groups).max(fewest);
        let most =
            (launcher.max_per_item() / (shape.tile() / shape.group)).clamp(2, MAX_TILES_PER_GROUP);
        if !is_fixed {
            return tiles.min(most);
        }
        let memory = device.memory.min(device.largest_allocation.saturating_mul(32));
        let most = most.min(memory / BYTES_PER_FIXED_ELEMENT / shape.tile()).max(1);
        tiles.next_power_of_two().min(1 << most.ilog2())
    }
}

impl Module for Reduce<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let Launcher { device, launch, shape, .. } = launcher;
        let (item, index) = (ItemLayout::of(&launch.kernel.producer), launcher.index_type());
        let partials_per_group = match device.capabilities().is_cpu() {
            true => 1 << launcher.max_per_item().clamp(2, 1 << 13).ilog2(),
            false => {
                shape.group * fan_in(item.size, Cost::of([&self.0.operator]), device.capabilities())
            }
        };
        let (mut count, mut partials) = (launch.len, None::<DeviceBuffer>);
        let mut span = self.tiles_per_group(launcher) * shape.tile();
        let outputs = launcher.outputs()?;
        let total = loop {
            let groups = count.div_ceil(span).max(1);
            let results = device.buffer(groups.saturating_mul(item.size) + index.size())?;
            let [length, input] = match &partials {
                None => [launcher.length(), Argument::Null],
                Some(partials) => [Argument::Null, partials.argument()],
            };
            let ends = launcher.counts_arrivals() && (2..=partials_per_group).contains(&groups);
            let arrivals = ends.then(|| device.zeroed_scratch(size_of::<u32>())).transpose()?;
            let [sheet, start] = arrivals.as_ref().map_or(Zeros::NONE, Zeros::arguments);
            let (count_argument, results_argument) = (launcher.index(count), results.argument());
            let own = [
                count_argument,
                length,
                launcher.index(span),
                input,
                results_argument,
                sheet,
                start,
            ];
            launcher.enqueue(groups, &own, &outputs)?;
            if groups == 1 || ends {
                break launcher.with_status(results);
            }
            (count, span, partials) = (groups, partials_per_group, Some(results));
        };
        if !outputs.is_empty() {
            return launcher.start(outputs);
        }
        let mut bytes = vec![0; item.size + launch.length.map_or(0, |_| index.size())];
        if let Some(length) = launch.length {
            device.queue()?.copy(&length.memory, (&total.memory, item.size), index.size())?;
        }
        total.read_result(&mut bytes)?;
        let length = launch.length.map(|_| index.read(&bytes[item.size..]));
        Ok(Outcome::Total(item.scalars(&bytes).into_iter().chain(length).collect()))
    }
}
