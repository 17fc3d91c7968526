//! Launches on llvmpipe, which ends a work-item's loops after 65,535 rounds in all, and says nothing.
//!
//! Work-items are given few elements there. A launch that still runs out of rounds notices, through
//! `cut_loops.cl`, and its step fails on the device.

use ocl::ffi;

use super::Launcher;
use crate::ir::Cost;
use crate::opencl::{DeviceBuffer, Obstacle};

/// A skeleton takes up to about twenty rounds for an element.
const MAX_ELEMENTS_PER_ITEM: usize = 1024;
/// Each of these takes a few rounds where it is done in software.
const SLOW_OPERATIONS_PER_SHARE: usize = 4;

impl Launcher<'_> {
    /// How many elements a work-item may take in turn.
    pub fn max_per_item(&self) -> usize {
        if !self.capabilities().cuts_loops {
            return usize::MAX;
        }
        let cost = Cost::of(self.launch.kernel.shaping_functions());
        let shares = 1 + cost.slow_operations / SLOW_OPERATIONS_PER_SHARE;
        if cost.has_loop { 1 } else { MAX_ELEMENTS_PER_ITEM.div_ceil(shares) }
    }

    /// Runs `work`. If that fails where loops are cut, it puts back what the launch has written to
    /// its buffers, which may be wrong.
    pub fn undoing_cut_writes<R>(
        &self,
        work: impl FnOnce() -> Result<R, Obstacle>,
    ) -> Result<R, Obstacle> {
        let Launcher { device, launch, .. } = self;
        if !self.capabilities().cuts_loops {
            return work();
        }
        let mut saved: Vec<(&DeviceBuffer, DeviceBuffer, usize)> = Vec::new();
        for (buffer, ty) in launch.buffers.iter().zip(&launch.kernel.buffers) {
            if ty.writable {
                let size = buffer.memory.number(ffi::CL_MEM_SIZE)? as usize;
                saved.push((buffer, device.copy(buffer, size)?, size));
            }
        }
        work().or_else(|obstacle| {
            for (buffer, copy, size) in &saved {
                device.queue()?.copy(&copy.memory, (&buffer.memory, 0), *size)?;
            }
            Err(obstacle)
        })
    }
}
