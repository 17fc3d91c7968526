//! Moves the elements with each digit to where that digit starts. Groups first count their own
//! digits, or on NVIDIA look back at the counts of earlier groups during the one launch.

use super::Module;
use super::histogram::{define_words, persistent_groups};
use crate::ir::{Function, Layout, Ty};
use crate::opencl::Obstacle;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton, widest_field};
use crate::opencl::launch::{Launched, Launcher};

const DIGITS: usize = 256;
/// A work-item takes a round for each of its digits in each earlier group.
const MAX_GROUPS_PER_ITEM_IF_CUT: usize = 128;
const COUNTER_BYTES: usize = 10 << 10;
const MAX_HELD_BYTES: usize = 256;

pub struct RadixPass<'a> {
    pub digit: &'a Function,
    pub layout: &'a Layout,
    pub is_huge: bool,
    pub is_short: bool,
}

impl Skeleton for RadixPass<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let (device, plain) = (room.device, Shape { run: 1, ..room.plain });
        let staged = device.local_memory.saturating_sub(COUNTER_BYTES) / Shape::GROUP;
        let rows = (staged / widest_field(self.layout)).min(MAX_HELD_BYTES / room.item_bytes);
        let sweeps = device.sweeps_in_one_pass() && plain.group == Shape::GROUP && !self.is_huge;
        Ok(match sweeps && rows > 0 {
            true => Shape {
                rows: rows.min(if self.is_short { 8 } else { Shape::MAX_HELD_ITEMS }),
                uses_warps: true,
                ..plain
            },
            false => Shape { group: plain.group.min(128), rows: 8, ..plain },
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(self.layout);
        emitter.digit(self.digit);
        define_words(emitter);
        emitter.add(&[include_str!("../kernels/bins.cl")]);
        if emitter.device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/radix_pass.cl")]);
            return "distribute";
        }
        emitter.stagers(self.layout);
        emitter.field_list(self.layout);
        let pass = match emitter.shape.uses_warps {
            true => include_str!("../kernels/nvidia_radix_pass.cl"),
            false => include_str!("../kernels/radix_pass.cl"),
        };
        emitter.add(&[emitter.teams(), pass]);
        "distribute"
    }

    fn counts(&self) -> bool {
        true
    }
}

impl Module for RadixPass<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let Launcher { device, launch, shape, .. } = launcher;
        let (outputs, tiles) = (launcher.outputs()?, launch.len.div_ceil(shape.tile()));
        let bins =
            launch.counts.ok_or_else(|| Obstacle::Device("its digits are not counted".into()))?;
        let cuts_loops = device.capabilities().cuts_loops;
        let most = if cuts_loops { MAX_GROUPS_PER_ITEM_IF_CUT * shape.group } else { tiles };
        let tiles_per_group = match shape.uses_warps {
            true => 1,
            false => tiles.div_ceil(persistent_groups(launcher, 1 << 13).min(most)),
        };
        let groups = tiles.div_ceil(tiles_per_group);
        let counts = device.zeroed_scratch(groups * DIGITS * size_of::<u32>())?;
        for phase in (0..=u64::from(!shape.uses_warps && groups > 1)).rev() {
            let (len, phase) = (launcher.index(launch.len), Argument::Scalar(phase, Ty::U32));
            let (first_bin, [sheet, start]) =
                (launch.arguments.first_bin as u64, counts.arguments());
            let (tiles, first_bin) =
                (launcher.index(tiles_per_group), Argument::Scalar(first_bin, Ty::U32));
            let own = [len, phase, tiles, bins.argument(), first_bin, sheet, start];
            launcher.enqueue(groups, &own, &outputs)?;
        }
        launcher.start(outputs)
    }
}
