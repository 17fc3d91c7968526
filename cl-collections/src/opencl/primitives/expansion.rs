//! Stores several items for each element. Each tile has an equal share of the items and the elements
//! together, and finds each item's element in local memory.

use super::Module;
use crate::ir::{Expansion, Function, Inst, Ty, Value};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, DeviceBuffer};

const TILE: usize = 3072;
const BYTES_PER_STEP: usize = 8;
const MAX_ROWS: usize = 64;

pub struct Expand<'a>(pub &'a Expansion);

impl Skeleton for Expand<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let tile = TILE.min(room.local_bytes / BYTES_PER_STEP);
        let most = if room.device.cuts_loops && room.kernel.cost().has_loop { 1 } else { MAX_ROWS };
        let group = room.group_with(BYTES_PER_STEP);
        Ok(Shape {
            group,
            run: 1,
            runs: room.repeats.min(Shape::MAX_RUNS),
            rows: ((tile / group).clamp(1, most) - 1) | 1,
            form: Form::Portable,
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (Expansion { item, layout }, producer) = (self.0, &emitter.kernel.producer);
        let position =
            Function { body: vec![(Ty::USIZE, Inst::Input(0))], outputs: vec![Value(0)] };
        for (name, function) in [("Element", producer), ("Position", &position), ("Item", item)] {
            emitter.struct_of(name, function);
        }
        emitter.at_index(Framed::alone(producer, "produce", "Element"));
        let inputs = &[("element".into(), producer), ("position".into(), &position)];
        let given = "const Element element, const Position position, ";
        emitter.plain(Framed { given, inputs, ..Framed::alone(item, "pick", "Item") });
        emitter.writers(layout);
        emitter.add(&[
            include_str!("../kernels/merge_path.cl"),
            include_str!("../kernels/expansion.cl"),
        ]);
        "expand"
    }
}

impl Module for Expand<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let Launcher { device, launch, shape, .. } = launcher;
        let (outputs, total) = (launcher.outputs()?, launch.arguments.output_len);
        let tiles = (launch.len + total).div_ceil(shape.group * shape.rows);
        let firsts = device.buffer((tiles + 1) * launcher.index_type().size())?;
        let ends = launch.counts.map_or(Argument::Null, DeviceBuffer::argument);
        for (phase, groups) in [(0, (tiles + 1).div_ceil(shape.group)), (1, tiles)] {
            let own = [
                Argument::Scalar(phase, Ty::U32),
                launcher.index(launch.len),
                launcher.index(total),
                ends,
                firsts.argument(),
            ];
            launcher.enqueue(groups, &own, &outputs)?;
        }
        launcher.start(outputs)
    }
}
