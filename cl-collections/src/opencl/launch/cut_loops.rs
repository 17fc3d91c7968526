//! Launches on llvmpipe, which ends a work-item's loops after 65,535 rounds in all, and says nothing.
//!
//! Work-items are given few elements there. A launch that still runs out of rounds notices, through
//! `cut_loops.cl`, and its step fails on the device.

use ocl::ffi;

use super::Launch;
use crate::ir::{Function, Inst, Op};
use crate::opencl::{Capabilities, DeviceBuffer, Obstacle, OpenCl};

/// A skeleton takes up to about twenty rounds for an element.
const MOST_ELEMENTS_PER_ITEM: usize = 1024;
/// Each of these takes a few rounds where it is done in software.
const DIVISIONS_PER_SHARE: usize = 4;

impl Launch<'_> {
    /// How many elements a work-item may take in turn.
    pub(super) fn most_per_item(&self, device: &Capabilities) -> usize {
        if !device.cuts_loops {
            return usize::MAX;
        }
        if self.kernel.functions().any(Function::has_loop) {
            return 1;
        }
        let insts = self.kernel.functions().flat_map(Function::insts);
        let divisions =
            insts.filter(|inst| matches!(inst, Inst::Apply(Op::Div | Op::Rem | Op::Sqrt, _)));
        MOST_ELEMENTS_PER_ITEM.div_ceil(1 + divisions.count() / DIVISIONS_PER_SHARE)
    }
}

impl OpenCl {
    /// Runs `work`. If that fails where loops are cut, it puts back what the launch has written to
    /// its buffers, which may be wrong.
    pub(super) fn undoing_cut_writes<R>(
        &'static self,
        launch: &Launch,
        work: impl FnOnce() -> Result<R, Obstacle>,
    ) -> Result<R, Obstacle> {
        if !self.capabilities().cuts_loops {
            return work();
        }
        let mut saved: Vec<(&DeviceBuffer, DeviceBuffer, usize)> = Vec::new();
        for (buffer, ty) in launch.buffers.iter().zip(&launch.kernel.buffers) {
            if ty.writable {
                let size = buffer.memory.number(ffi::CL_MEM_SIZE)? as usize;
                saved.push((buffer, self.copy(buffer, size)?, size));
            }
        }
        work().or_else(|obstacle| {
            for (buffer, copy, size) in &saved {
                self.queue()?.copy(&copy.memory, &buffer.memory, *size)?;
            }
            Err(obstacle)
        })
    }
}
