//! Reduces into a few bins, by any operator. Each work-item has a table of its own in local memory,
//! so it needs no atomics, and which values meet depends on the length and the device alone.

use super::Module;
use crate::ir::{Keyed, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, DeviceBuffer};

const RUN: usize = 4;
/// The tables leave room for few work-items, so each has many loads in flight.
const MAX_RUNS: usize = 4;
const MAX_BINS_ON_CPU: usize = 1 << 12;
const PARTS_PER_UNIT: usize = 14;
/// Elements for each work-item. The upper bound limits the error of an operator that rounds.
const SPANS: [usize; 2] = [64, 1 << 14];
const FAN_IN: usize = 64;

pub struct KeyedReduce<'a>(pub &'a Keyed);

impl Skeleton for KeyedReduce<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    /// `rows` are the bins of one group. One more takes all other items.
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let item = ItemLayout::of(&self.0.monoid.operator).size;
        room.check_local(2 * (item + size_of::<u32>()))?;
        let wanted = if room.device.is_cpu() { MAX_BINS_ON_CPU } else { self.0.capacity };
        let group = room
            .group_with((wanted + 1) * (item + 1))
            .max(room.group_with(3 * item).min(Shape::WARP));
        let rows = wanted.min((room.local_bytes / (group * item + size_of::<u32>())).max(2) - 1);
        let bytes = Emitter::streamed_bytes([&room.kernel.producer]);
        let (run, runs) = match group == 1 || room.device.cuts_loops {
            true => (1, 1),
            false => (
                RUN,
                Room::repeats(room.kernel.cost(), 0).min(64 / bytes.max(1)).clamp(1, MAX_RUNS),
            ),
        };
        Ok(Shape { group, run, runs, rows, form: Form::Portable })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (Keyed { monoid, layout, .. }, producer) = (self.0, &emitter.kernel.producer);
        emitter.with_suffix(&["Item", "identity", "combine"], 0, |emitter| {
            emitter.struct_of("Item", &monoid.operator);
            emitter.monoid(monoid);
        });
        emitter.struct_of("Item", producer);
        emitter.runs_for([producer]);
        emitter.for_run(Framed::alone(producer, "produce", "Item"), 0);
        emitter.at_index(Framed::alone(producer, "produce_one", "Item"));
        emitter.writers(layout);
        let fields = |of: &str, first: usize| {
            String::from_iter(
                (0..monoid.identity.len()).map(|at| format!("{of}.f{}, ", first + at)),
            )
        };
        emitter.define("VALUE_OF(item)", format!("{{{}}}", fields("item", 1)));
        emitter.define("ITEM_OF(has_any, total)", format!("{{has_any, {}}}", fields("total", 0)));
        emitter.define("FAN_IN", FAN_IN);
        emitter.add(&[include_str!("../kernels/keyed.cl")]);
        "keyed"
    }
}

impl Module for KeyedReduce<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (Launcher { device, launch, shape, .. }, outputs) = (launcher, launcher.outputs()?);
        let (bins, item) =
            (launch.arguments.output_len, ItemLayout::of(&launch.kernel.producer).size);
        let slabs = bins.div_ceil(shape.rows);
        let each =
            launch.len.div_ceil(device.capabilities().compute_units * PARTS_PER_UNIT * shape.group);
        let each = each
            .max(SPANS[0].max(2 * bins.max(shape.rows)))
            .min(SPANS[1])
            .min(launcher.max_per_item());
        let span = each.next_multiple_of(shape.run * MAX_RUNS.min(each)) * shape.group;
        let (mut count, mut parts, mut partials) =
            (launch.len, launch.len.div_ceil(span), None::<DeviceBuffer>);
        loop {
            let results = (partials.is_none() || parts > 1)
                .then(|| device.buffer(parts * bins * item))
                .transpose()?;
            let [input, output] = [&partials, &results]
                .map(|it| it.as_ref().map_or(Argument::Null, DeviceBuffer::argument));
            let [span, bin_count] = [span, bins].map(|it| Argument::Scalar(it as u64, Ty::U32));
            let groups = if partials.is_none() {
                parts * slabs
            } else {
                (parts * bins).div_ceil(shape.group)
            };
            launcher.enqueue(
                groups,
                &[launcher.index(count), span, bin_count, input, output],
                &outputs,
            )?;
            if results.is_none() {
                return launcher.start(outputs);
            }
            (count, parts, partials) = (parts, parts.div_ceil(FAN_IN), results);
        }
    }
}
