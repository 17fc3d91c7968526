//! Reuses buffers: allocating one can take as long as a whole pass over it.
//!
//! The queue is in order, so a buffer can be handed out again while commands still use it.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::capabilities::DeviceKind;
use super::driver::{CallFailed, Memory};
use super::{Obstacle, OpenCl};
use crate::ir::Layout;
use crate::storage::memory_limit;
use crate::sync::lock;

const SMALLEST_BUFFER: usize = 4096;
const MAX_IDLE_BUFFERS: usize = 256;

#[derive(Default)]
pub struct Pool {
    /// Buffers with their sizes, the longest idle first.
    idle: Mutex<VecDeque<(usize, Arc<Memory>)>>,
    /// The most bytes that may be idle, if the user has said.
    limit: Mutex<Option<usize>>,
    leases: AtomicUsize,
    /// The user has dropped the device, so idle buffers go once the last one in use has.
    is_dropped: AtomicBool,
}

impl Pool {
    fn is_unused(&self) -> bool {
        self.is_dropped.load(Relaxed) && self.leases.load(Relaxed) == 0
    }
}

/// A buffer that goes back to its pool.
pub struct Lease {
    device: &'static OpenCl,
    size: usize,
    memory: Arc<Memory>,
    has_left: AtomicBool,
}

impl Lease {
    /// The user has the buffer too, so it must not be used again.
    pub(super) fn leave_pool(&self) {
        self.has_left.store(true, Relaxed);
    }
}

impl Deref for Lease {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.device.pool.leases.fetch_sub(1, Relaxed);
        match *self.has_left.get_mut() {
            true => self.device.counters.bytes_held.subtract(self.size),
            false => lock(&self.device.pool.idle).push_back((self.size, self.memory.clone())),
        }
        self.device.trim_pool(self.device.most_idle_bytes());
    }
}

impl OpenCl {
    /// Why a buffer of this size can never be had, if so.
    pub fn refuses_allocation(&self, size: usize) -> Option<String> {
        let largest = self.capabilities().largest_allocation;
        // NVIDIA accepts a larger one, and then loses the queue.
        (size > largest).then(|| {
            format!("a column of {size} bytes exceeds its largest allocation, {largest} bytes")
        })
    }

    /// What is not in use. Idle buffers count as free.
    pub fn free_memory(&self) -> usize {
        let idle: usize = lock(&self.pool.idle).iter().map(|(size, _)| size).sum();
        let in_use = (self.counters.bytes_held.get() as usize).saturating_sub(idle);
        self.usable_memory().saturating_sub(in_use)
    }

    /// Its memory, or where that is the host's, as much of it as a container allows.
    pub fn usable_memory(&self) -> usize {
        let device = self.capabilities();
        device.memory.min(if device.shares_host_memory { memory_limit() } else { usize::MAX })
    }

    /// Whether columns of this length would fit beside what is in use.
    pub fn has_room(&self, layout: &Layout, len: usize) -> bool {
        // Half is left for the inputs, which may not be there yet.
        len.saturating_mul(layout.stride()) <= self.free_memory() / 2
            && layout
                .columns
                .iter()
                .all(|column| self.refuses_allocation(len * column.stride()).is_none())
    }

    pub(super) fn allocate(&'static self, size: usize) -> Result<Lease, Obstacle> {
        if let Some(reason) = self.refuses_allocation(size) {
            return Err(Obstacle::Device(reason));
        }
        // Sixteen sizes per power of two waste at most a sixteenth.
        let step = 1 << size.max(SMALLEST_BUFFER).ilog2().saturating_sub(4);
        let size = size
            .max(SMALLEST_BUFFER)
            .next_multiple_of(step)
            .min(self.capabilities().largest_allocation);
        let idle = {
            let mut idle = lock(&self.pool.idle);
            idle.iter()
                .rposition(|(idle_size, _)| *idle_size == size)
                .and_then(|position| idle.remove(position))
        };
        let memory = match idle {
            Some((_, memory)) => memory,
            None => Arc::new(self.allocate_anew(size)?),
        };
        self.pool.leases.fetch_add(1, Relaxed);
        Ok(Lease { device: self, size, memory, has_left: AtomicBool::new(false) })
    }

    fn allocate_anew(&self, size: usize) -> Result<Memory, Obstacle> {
        let total = self.capabilities().memory;
        let is_full = || self.counters.bytes_held.get().saturating_add(size as u64) > total as u64;
        if is_full() {
            self.empty_pool()?;
        }
        if is_full() {
            return Err(Obstacle::Device(format!(
                "its {total} bytes of memory have no room for {size} more"
            )));
        }
        let memory = self.new_memory(size).or_else(|obstacle| match obstacle {
            Obstacle::Fatal(_) => {
                self.empty_pool()?;
                self.new_memory(size)
            }
            Obstacle::Device(_) => Err(obstacle),
        })?;
        self.counters.most_bytes_held.raise_to(self.counters.bytes_held.add(size));
        Ok(memory)
    }

    /// Drivers allocate late, so any command can run out of memory that the pool is holding.
    pub(super) fn retrying<T>(
        &self,
        command: impl Fn() -> Result<T, CallFailed>,
    ) -> Result<T, CallFailed> {
        match command() {
            Err(failure) if failure.is_out_of_memory() => {
                self.empty_pool().and_then(|()| command())
            }
            result => result,
        }
    }

    fn empty_pool(&self) -> Result<(), CallFailed> {
        self.trim_pool(0);
        // A released buffer is only freed once its commands are over.
        self.queue()?.finish()
    }

    /// Makes room, if that is what a command failed for.
    pub(super) fn relieved(&self, loss: CallFailed) -> CallFailed {
        if loss.is_out_of_memory() {
            self.trim_pool(0);
        }
        loss
    }

    /// Says whether the user has let go of the device. Its collections may live on.
    pub fn set_dropped(&self, is_dropped: bool) {
        self.pool.is_dropped.store(is_dropped, Relaxed);
        if is_dropped {
            self.trim_pool(0);
            lock(&self.slots).clear();
            lock(&self.sheet).take();
        }
    }

    /// Lets go of the kernels, if nothing is left of the device's collections.
    pub fn forget_kernels_if_unused(&self) {
        if self.pool.is_unused() {
            self.programs.clear();
            lock(&self.user_programs).clear();
            lock(&self.statuses).clear();
        }
    }

    pub fn limit_pool(&self, most_bytes: usize) {
        *lock(&self.pool.limit) = Some(most_bytes);
        self.trim_pool(most_bytes);
    }

    fn most_idle_bytes(&self) -> usize {
        if self.pool.is_unused() {
            return 0;
        }
        let share = if self.capabilities().kind == DeviceKind::DiscreteGpu { 4 } else { 8 };
        lock(&self.pool.limit).unwrap_or_else(|| self.usable_memory() / share)
    }

    pub fn trim_pool(&self, most_bytes: usize) {
        let mut idle = lock(&self.pool.idle);
        let mut bytes: usize = idle.iter().map(|(size, _)| size).sum();
        while (bytes > most_bytes || idle.len() > MAX_IDLE_BUFFERS)
            && let Some((size, _)) = idle.pop_front()
        {
            bytes -= size;
            self.counters.bytes_held.subtract(size);
        }
    }
}
