//! A map in tiles of two axes. It needs no local memory: lanes are placed so that each access uses
//! whole sectors of the cache, whichever of the two axes its array is contiguous along.

use super::Module;
use super::map::Map;
use crate::ir::Tiled;
use crate::opencl::Capabilities;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Framed, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

/// Neighbouring rows of a stencil share most of their loads and their borders' arithmetic.
const STENCIL_ROWS: usize = 4;
const TRANSPOSED_ROWS: usize = 2;
/// Of all of a work-item's elements, before the compiler finds what they share.
const MAX_INSTRUCTIONS: usize = 2048;

pub struct TiledMap<'a>(pub &'a Tiled);

impl TiledMap<'_> {
    /// How many lanes lie along the last axis: in a warp, and in a group.
    fn lanes(&self, Shape { group, run, .. }: Shape) -> [usize; 2] {
        let lanes = match (self.0.transposes, run) {
            (true, 1) => [8, 32],
            (true, _) => [4, 16],
            (false, _) => [Shape::WARP, 128],
        };
        [lanes[0].min(group), lanes[1].min(group / Shape::WARP * lanes[0]).max(lanes[0].min(group))]
    }
}

impl Skeleton for TiledMap<'_> {
    fn is_framed(&self, device: &Capabilities) -> bool {
        !device.is_cpu()
    }

    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let run = self.0.run.min(room.repeats);
        let most = match self.0.transposes {
            true => TRANSPOSED_ROWS,
            false => STENCIL_ROWS,
        };
        let rows =
            (MAX_INSTRUCTIONS / (run * room.kernel.cost().instructions).max(1)).clamp(1, most);
        let rows = if room.kernel.cost().has_loop || room.device.cuts_loops { 1 } else { rows };
        Ok(Shape { run, rows, ..room.plain })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (Tiled { layout, rank, across, transposes, .. }, function) =
            (self.0, &emitter.kernel.producer);
        if emitter.is_chunked {
            return Map(layout).source(emitter);
        }
        emitter.struct_of("Item", function);
        emitter.runs_for([function]);
        emitter.for_run(
            Framed {
                function,
                name: "produce",
                result: "Item",
                rank: *rank,
                given: "",
                inputs: &[],
            },
            rank - 1,
        );
        emitter.writers(layout);
        let [in_warp, in_group] = self.lanes(emitter.shape);
        let defined =
            [("RANK", *rank), ("ACROSS", *across), ("WARP_WIDTH", in_warp), ("WIDTH", in_group)];
        defined.into_iter().for_each(|(name, value)| emitter.define(name, value));
        emitter.define("TRANSPOSES", u8::from(*transposes));
        let coordinate = |axis| if axis == *across { "row".into() } else { format!("at[{axis}]") };
        emitter.define("COORDINATES(row)", Vec::from_iter((0..*rank).map(coordinate)).join(", "));
        emitter.add(&[include_str!("../kernels/tiled.cl")]);
        "tiled"
    }
}

impl Module for TiledMap<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (Tiled { layout, rank, across, .. }, shape) = (self.0, launcher.shape);
        if launcher.capabilities().is_cpu() {
            return Map(layout).launch(launcher);
        }
        let (mut tiles, lanes) = (launcher.launch.arguments.sizes.clone(), self.lanes(shape)[1]);
        let sizes: [u32; 8] =
            std::array::from_fn(|axis| tiles.get(axis).map_or(1, |&len| len as u32));
        tiles[rank - 1] = tiles[rank - 1].div_ceil(lanes * shape.run);
        tiles[*across] = tiles[*across].div_ceil(shape.group / lanes * shape.rows);
        let (own, outputs) = ([Argument::Bytes(bytemuck::bytes_of(&sizes))], launcher.outputs()?);
        launcher.enqueue(tiles.iter().product(), &own, &outputs)?;
        launcher.start(outputs)
    }
}
