//! Sorts a few elements in one launch: a GPU compares all pairs, and a CPU merges.

use super::Module;
use crate::ir::{Function, Layout, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

const MAX_PARTS: usize = 8;

pub struct SmallSort<'a> {
    pub key: &'a Function,
    pub layout: &'a Layout,
}

impl Skeleton for SmallSort<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape { run: 1, group: room.group_with(16), ..room.plain })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(self.layout);
        emitter.digit(self.key);
        emitter.define("MAX_KEYS", emitter.device.longest_small_sort());
        emitter.define("PARTS", MAX_PARTS.min(emitter.shape.group));
        emitter.add(&[match emitter.device.is_cpu() {
            true => include_str!("../kernels/cpu/small_sort.cl"),
            false => include_str!("../kernels/small_sort.cl"),
        }]);
        "small_sort"
    }
}

impl Module for SmallSort<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (len, group, outputs) =
            (launcher.launch.len, launcher.shape.group, launcher.outputs()?);
        let count = Argument::Scalar(len as u64, Ty::U32);
        if launcher.capabilities().is_cpu() {
            let [keys, positions] = [(); 2].map(|()| launcher.device.buffer(8 * len));
            launcher.enqueue(1, &[count, keys?.argument(), positions?.argument()], &outputs)?;
        } else {
            launcher.enqueue(len.div_ceil(group / MAX_PARTS.min(group)), &[count], &outputs)?;
        }
        launcher.start(outputs)
    }
}
