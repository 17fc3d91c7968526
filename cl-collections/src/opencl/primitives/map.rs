//! Stores each element: 16 bytes per access, or on a CPU in a plain loop over a chunk.

use super::Module;
use crate::ir::{Cost, Inst, Layout};
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

/// Enough to even out elements that differ in cost.
const CHUNKS_PER_CORE: usize = 64;
/// Whole vectors, and whole cache lines of words.
const CHUNK_STEP: usize = 32;

pub struct Map<'a>(pub &'a Layout);

impl Skeleton for Map<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let producer = &room.kernel.producer;
        let streams = producer.insts().any(|inst| matches!(inst, Inst::Stream { .. }));
        // Neighbouring work-items' loads by index coalesce only if their runs are short.
        let is_indexed = Cost::of([producer]).has_load && !streams && room.repeats >= 4;
        Ok(if is_indexed { Shape { run: 2, runs: 2, ..room.plain } } else { room.plain })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(self.0);
        emitter.add(&[match emitter.device.is_cpu() {
            true => include_str!("../kernels/cpu/map.cl"),
            false => include_str!("../kernels/map.cl"),
        }]);
        "map"
    }
}

impl Module for Map<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (len, outputs) = (launcher.launch.len, launcher.outputs()?);
        let (mut own, mut chunk) = (vec![launcher.index(len)], launcher.shape.tile());
        if launcher.capabilities().is_cpu() {
            let wanted = launcher.capabilities().compute_units * CHUNKS_PER_CORE;
            chunk = len.div_ceil(wanted).max(1).next_multiple_of(CHUNK_STEP);
            chunk = chunk.min(launcher.max_per_item());
            own.push(launcher.index(chunk));
        }
        launcher.undoing_cut_writes(|| launcher.enqueue(len.div_ceil(chunk), &own, &outputs))?;
        launcher.start(outputs)
    }
}
