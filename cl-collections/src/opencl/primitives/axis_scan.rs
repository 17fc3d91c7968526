//! Scans along an axis, where there are enough scans to give each work-item one.

use super::Module;
use crate::ir::{Layout, Monoid};
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

/// Small groups spread a few thousand scans over all compute units.
const GROUP: usize = 64;
const MAX_LOADED_AHEAD: usize = 16;

pub struct AxisScan<'a>(pub &'a Monoid, pub &'a Layout);

impl Skeleton for AxisScan<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape {
            group: room.plain.group.min(GROUP),
            run: 1,
            runs: room.repeats.min(MAX_LOADED_AHEAD),
            ..room.plain
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.monoid(self.0);
        emitter.writers(self.1);
        emitter.add(&[include_str!("../kernels/axis_scan.cl")]);
        "axis_scan"
    }
}

impl Module for AxisScan<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let ([outer, len, inner], outputs) = (launcher.sizes(), launcher.outputs()?);
        let own = [outer * inner, len, inner].map(|size| launcher.index(size));
        launcher.enqueue((outer * inner).div_ceil(launcher.shape.group), &own, &outputs)?;
        launcher.start(outputs)
    }
}
