//! An inclusive scan, over a tree of tiles' totals. Earlier launches fill that, or on NVIDIA the
//! one launch itself.

use super::Module;
use super::sweep::{MAX_CHUNK, MIN_CHUNK, sweep, wanted_chunks};
use crate::ir::{Layout, Monoid};
use crate::opencl::emit::{Emitter, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

const ITEMS_CARRY: &str = "#define HAS_CARRY
typedef Item Carry;
#define no_carry identity
#define combine_carries combine";

pub struct Scan<'a>(pub &'a Monoid, pub &'a Layout);

impl Skeleton for Scan<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        room.check_local(20 * room.item_bytes)?;
        Ok(room.tiled(room.group_with(2 * room.item_bytes), usize::MAX, room.item_bytes))
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.monoid(self.0);
        emitter.writers(self.1);
        if emitter.device.is_cpu() {
            let chunks = wanted_chunks(emitter.device.compute_units);
            let even = format!("(count + {chunks} - 1) / {chunks}");
            emitter.define(
                "CHUNK(count)",
                format!("min(max({even}, (Index){MIN_CHUNK}), (Index){MAX_CHUNK})"),
            );
            emitter.add(&[
                include_str!("../kernels/cpu/fold.cl"),
                include_str!("../kernels/cpu/scan.cl"),
            ]);
        } else {
            emitter.tiles(ITEMS_CARRY);
            emitter.add(&[include_str!("../kernels/scan.cl")]);
        }
        "scan"
    }
}

impl Module for Scan<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (item, outputs) =
            (ItemLayout::of(&launcher.launch.kernel.producer), launcher.outputs()?);
        sweep(launcher, item.size, &[launcher.length()], &outputs)?;
        launcher.start(outputs)
    }
}
