//! Reduces segments of any lengths. Each tile has an equal share of the elements and the segments'
//! ends together, so the work is even. A segment is then a range in a tree over its tile, and one
//! that spans tiles also a range in a tree over those.

use super::Module;
use super::segmented::declare;
use crate::ir::{Segmented, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, DeviceBuffer};

const ITEMS_PER_LANE: usize = 4;
/// A small group takes more for each lane.
const MIN_TILE: usize = 256;
/// Of the tree over tiles.
const RADIX: usize = 64;

pub struct Uneven<'a>(pub &'a Segmented);

impl Skeleton for Uneven<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    /// A lane takes `rows` times `runs` elements, of which `runs` are loaded ahead.
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        // The tree and the padding take a quarter more.
        let fitting = room.local_bytes / room.item_bytes * 4 / 5;
        room.check_local(3 * room.item_bytes)?;
        let tile = 1 << fitting.min(MIN_TILE.max(room.plain.group * ITEMS_PER_LANE)).ilog2();
        let group = room.plain.group.min(tile);
        let runs =
            if group == 1 { 1 } else { (tile / group).min(room.repeats).min(ITEMS_PER_LANE) };
        Ok(Shape { group, run: 1, runs, rows: tile / group / runs, form: Form::Portable })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (function, finish) = (&emitter.kernel.producer, self.0.finish());
        declare(emitter, self.0, finish);
        emitter.runs_for([function]);
        emitter.for_run(Framed::alone(function, "produce", "Item0"), 0);
        let inputs = &[("total".into(), &self.0.monoids[0].operator)];
        emitter.at_index(Framed {
            function: finish,
            name: "finish",
            result: "Item",
            rank: 0,
            given: "const Item0 total, ",
            inputs,
        });
        emitter.define("RADIX", RADIX);
        emitter
            .add(&[include_str!("../kernels/merge_path.cl"), include_str!("../kernels/uneven.cl")]);
        "uneven"
    }
}

impl Module for Uneven<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (Launcher { device, launch, shape, .. }, [count]) = (launcher, launcher.sizes());
        let (tiles, item) =
            (launch.len.div_ceil(shape.tile()), ItemLayout::of(&launch.kernel.producer).size);
        let firsts = device.buffer((tiles + 1) * launcher.index_type().size())?;
        let (shared, outputs) = (device.buffer(3 * tiles * item)?, launcher.outputs()?);
        let offsets = launch.counts.map_or(Argument::Null, DeviceBuffer::argument);
        let enqueue = |phase: usize, groups: usize| {
            let [count, segments] =
                [count, launch.arguments.output_len].map(|it| launcher.index(it));
            let own = [
                Argument::Scalar(phase as u64, Ty::U32),
                count,
                segments,
                offsets,
                firsts.argument(),
                shared.argument(),
            ];
            launcher.enqueue(groups, &own, &outputs)
        };
        enqueue(0, (tiles + 1).div_ceil(shape.group))?;
        enqueue(1, tiles)?;
        let levels = std::iter::successors(Some(tiles / RADIX), |nodes| Some(nodes / RADIX));
        for (level, nodes) in levels.take_while(|&nodes| nodes > 0).enumerate() {
            enqueue(3 + level, nodes.div_ceil(shape.group))?;
        }
        if tiles > 1 {
            enqueue(2, tiles.div_ceil(shape.group))?;
        }
        launcher.start(outputs)
    }
}
