//! Merges by merge path: a search on each tile's diagonal says which elements are its own, and in local
//! memory each work-item does the same for its few. A sort orders each tile, and then merges in passes.

use super::Module;
use crate::ir::{Merge, MergeForm, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, DeviceBuffer};

/// A work-item's elements take about so many bytes, and sorting them about so many instructions.
const HELD_BYTES: usize = 64;
const MAX_SORTING_INSTRUCTIONS: usize = 2048;

const SORT_TILES: u64 = 0;
const SPLIT: u64 = 1;
const MERGE: u64 = 2;
/// Further bits of a phase.
const READS_SECOND_HALF: u64 = 4;
const IS_LAST: u64 = 8;
const LANE_BITS: u64 = 4;

pub struct Merging<'a>(pub &'a Merge);

impl Skeleton for Merging<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    /// An odd number of `rows` keeps neighbouring work-items in different banks.
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let cost = room.kernel.cost();
        let by_code = match cost.has_loop || room.device.cuts_loops {
            true => 3,
            false => (2 * MAX_SORTING_INSTRUCTIONS / cost.instructions.max(1)).isqrt(),
        };
        let rows = (HELD_BYTES / room.item_bytes).min(by_code) | 1;
        let bytes = rows * room.item_bytes + size_of::<u32>();
        room.check_local(bytes)?;
        Ok(Shape { group: room.group_with(bytes), run: 1, runs: 1, rows, form: Form::Portable })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (Merge { functions, layout, form }, producer) = (self.0, &emitter.kernel.producer);
        emitter.struct_of("Item", producer);
        emitter.struct_of("Answer", &functions[0]);
        emitter.at_index(Framed::alone(producer, "produce", "Item"));
        let inputs = &[("a".into(), producer), ("b".into(), producer)];
        let given = "const Item a, const Item b, ";
        emitter.plain(Framed {
            given,
            inputs,
            ..Framed::alone(&functions[0], "compare", "Answer")
        });
        functions
            .get(1)
            .into_iter()
            .for_each(|it| emitter.plain(Framed::alone(it, "fault", "Answer")));
        emitter.define("contradict()", if functions.len() > 1 { "fault(ARGS)" } else { "" });
        emitter.define("CHECKS", functions.len() - 1);
        emitter.define("SORTS", u8::from(*form != MergeForm::Pair));
        emitter.writers(layout);
        emitter.add(&[include_str!("../kernels/merge.cl")]);
        "merge"
    }
}

impl Module for Merging<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (Launcher { device, launch, shape, .. }, outputs) = (launcher, launcher.outputs()?);
        let [segments, longest] =
            if self.0.form == MergeForm::Segments { launcher.sizes() } else { [1, launch.len] };
        let tiles_each = longest.div_ceil(shape.tile());
        let (tiles, sorts) = (segments * tiles_each, self.0.form != MergeForm::Pair);
        let passes = if sorts { tiles_each.next_power_of_two().ilog2() } else { 1 };
        // The first pass reads the first half, and only a later one the second.
        let halves = if sorts { passes.min(2) as usize } else { 0 };
        let scratch = device
            .buffer((halves * launch.len).max(1) * ItemLayout::of(&launch.kernel.producer).size)?;
        let splits =
            device.buffer(tiles.min(tiles * passes as usize + 1) * launcher.index_type().size())?;
        let offsets = launch.counts.map_or(Argument::Null, DeviceBuffer::argument);
        let enqueue = |phase: u64, lanes: usize, pass: usize| {
            let phase = Argument::Scalar(phase | u64::from(lanes.ilog2()) << LANE_BITS, Ty::U32);
            let sizes = [launch.len, tiles, tiles_each, pass].map(|it| launcher.index(it));
            let own =
                [&[phase], &sizes[..], &[offsets, splits.argument(), scratch.argument()]].concat();
            launcher.enqueue((tiles * lanes).div_ceil(shape.group), &own, &outputs)
        };
        let last = |is_last: bool| if is_last { IS_LAST } else { 0 };
        if sorts {
            let lanes = longest.div_ceil(shape.rows).next_power_of_two().min(shape.group);
            enqueue(SORT_TILES | READS_SECOND_HALF | last(passes == 0), lanes, 0)?;
        }
        for pass in 0..passes {
            let run = if sorts { pass as usize } else { launcher.sizes::<1>()[0] };
            let half = if pass % 2 == 1 { READS_SECOND_HALF } else { 0 };
            enqueue(SPLIT | half, 1, run)?;
            enqueue(MERGE | half | last(pass + 1 == passes), shape.group, run)?;
        }
        launcher.start(outputs)
    }
}
