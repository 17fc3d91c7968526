//! Counts into bins. A few groups each take a share, and count into copies in local memory.

use super::Module;
use crate::ir::Ty;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

const GROUPS_PER_COMPUTE_UNIT: usize = 6;
/// A group counts in 32 bits, and an element may name several bins.
const MAX_ELEMENTS_PER_GROUP: usize = 1 << 28;
const MIN_COUNTED_PER_GROUP: usize = 1 << 12;
/// Each group also clears its own bins, and adds them up.
const MIN_PER_ITEM: usize = 16;

/// How many groups fill the device, where each has counters of its own.
pub fn persistent_groups(launcher: &Launcher, min_elements_each: usize) -> usize {
    let (len, shape) = (launcher.launch.len, launcher.shape);
    let useful = len.div_ceil(shape.tile().max(min_elements_each));
    let wanted = launcher.capabilities().compute_units * GROUPS_PER_COMPUTE_UNIT;
    let per_group = launcher.max_per_item().max(MIN_PER_ITEM).saturating_mul(shape.group);
    wanted.min(useful).max(len.div_ceil(per_group.min(MAX_ELEMENTS_PER_GROUP)))
}

/// Starts a kernel that adds to one column of totals.
pub fn count(launcher: &Launcher, bytes_each: usize) -> Launched {
    let (len, bins) = (launcher.launch.len, launcher.launch.arguments.output_len);
    let totals = vec![launcher.device.zeros(bins * bytes_each)?];
    let groups = match launcher.may_trip_watchdog() {
        true => len.div_ceil(MIN_COUNTED_PER_GROUP),
        false => persistent_groups(launcher, MIN_COUNTED_PER_GROUP),
    };
    let own = [launcher.index(len), launcher.index(groups), Argument::Scalar(bins as u64, Ty::U32)];
    launcher.enqueue(groups, &own, &totals)?;
    launcher.start(totals)
}

pub struct Histogram;

impl Skeleton for Histogram {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(room.busy())
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (words, device) = (Ty::USIZE.size() / 4, emitter.device);
        emitter.define("COUNT_WORDS", words);
        emitter.define("LOW_WORD", if cfg!(target_endian = "big") { words - 1 } else { 0 });
        if device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/histogram.cl")]);
        } else {
            let local_bins = (1 << (device.local_memory / 6).max(1).ilog2()).min(8192);
            emitter.define("LOCAL_BINS", format!("{local_bins}u"));
            emitter.add(&[include_str!("../kernels/histogram.cl")]);
        }
        "count_bins"
    }

    fn counts(&self) -> bool {
        true
    }
}

impl Module for Histogram {
    fn launch(&self, launcher: &Launcher) -> Launched {
        count(launcher, size_of::<usize>())
    }
}
