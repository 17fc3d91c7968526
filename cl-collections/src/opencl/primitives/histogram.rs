//! Counts into bins. A few groups each take a share, and count into copies in local memory.

use super::Module;
use crate::ir::Ty;
use crate::opencl::DeviceBuffer;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::zeros::Zeros;

const GROUPS_PER_COMPUTE_UNIT: usize = 6;
/// A group counts in 32 bits, and an element may name several bins.
const MAX_ELEMENTS_PER_GROUP: usize = 1 << 28;
const MIN_COUNTED_PER_GROUP: usize = 1 << 12;
/// Once each unit has a group, a further one is worth its additions to the result for so many elements.
const WORTH_ANOTHER_GROUP: usize = 1 << 16;
/// Each group also clears its own bins, and adds them up.
const MIN_PER_ITEM: usize = 16;
/// So many bytes of counts are quicker for the last group to copy out of scratch than to clear first.
const MAX_COPIED_BYTES: usize = 16 << 10;

/// How many groups fill the device, where each has counters of its own.
pub fn persistent_groups(launcher: &Launcher, min_elements_each: usize) -> usize {
    let (len, shape) = (launcher.launch.len, launcher.shape);
    let useful = len.div_ceil(shape.tile().max(min_elements_each));
    let wanted = launcher.capabilities().compute_units * GROUPS_PER_COMPUTE_UNIT;
    let per_group = launcher.max_per_item().max(MIN_PER_ITEM).saturating_mul(shape.group);
    wanted.min(useful).max(len.div_ceil(per_group.min(MAX_ELEMENTS_PER_GROUP)))
}

/// Starts a kernel that adds to one column of totals, and takes `further` arguments before that.
pub fn count(launcher: &Launcher, further: &[Argument], totals: DeviceBuffer) -> Launched {
    let (len, bins) = (launcher.launch.len, launcher.launch.arguments.output_len);
    let share = len / launcher.capabilities().compute_units.max(1);
    let groups = match launcher.may_trip_watchdog() {
        true => len.div_ceil(MIN_COUNTED_PER_GROUP),
        false => {
            persistent_groups(launcher, share.clamp(MIN_COUNTED_PER_GROUP, WORTH_ANOTHER_GROUP))
        }
    };
    let own = [launcher.index(len), launcher.index(groups), Argument::Scalar(bins as u64, Ty::U32)];
    launcher.enqueue(groups, &[&own, further].concat(), std::slice::from_ref(&totals))?;
    launcher.start(vec![totals])
}

/// Says where the 32-bit halves of a count are.
pub fn define_words(emitter: &mut Emitter) {
    let words = Ty::USIZE.size() / 4;
    emitter.define("COUNT_WORDS", words);
    emitter.define("LOW_WORD", if cfg!(target_endian = "big") { words - 1 } else { 0 });
}

pub struct Histogram;

impl Skeleton for Histogram {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape { form: room.form_of_arrivals(), ..room.busy() })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let device = emitter.device;
        define_words(emitter);
        emitter.add(&[include_str!("../kernels/add_count.cl")]);
        if device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/histogram.cl")]);
        } else {
            let local_bins = (1 << (device.local_memory / 6).max(1).ilog2()).min(8192);
            emitter.define("LOCAL_BINS", format!("{local_bins}u"));
            emitter.arrivals();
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
        let (device, bytes) =
            (launcher.device, launcher.launch.arguments.output_len * size_of::<usize>());
        if !launcher.counts_arrivals() || bytes > MAX_COPIED_BYTES {
            return count(launcher, &Zeros::NONE, device.zeros(bytes)?);
        }
        let scratch = device.zeroed_scratch(bytes + size_of::<u32>())?;
        count(launcher, &scratch.arguments(), device.buffer(bytes)?)
    }
}
