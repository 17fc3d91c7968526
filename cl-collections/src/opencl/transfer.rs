//! Moves bytes between the host and a device with memory of its own.
//!
//! Only pinned memory moves at the bus's speed, and pinning takes longer than the copy that it
//! saves. So threads copy through a few pinned slots, which are kept.

use rayon::prelude::*;

use super::OpenCl;
use super::driver::{CallFailed, Memory, Pinned};
use crate::sync::lock;
use crate::threads;

const SLOT_BYTES: usize = 4 << 20;
const MAX_THREADS: usize = 12;
/// Below this the driver's own staging is as fast.
const SMALLEST_STAGED: usize = 16 << 20;

fn share_per_thread(bytes: usize) -> usize {
    bytes.div_ceil(threads::count().min(MAX_THREADS)).next_multiple_of(SLOT_BYTES)
}

impl OpenCl {
    fn stages(&self, bytes: usize) -> bool {
        bytes >= SMALLEST_STAGED
            && !self.capabilities().shares_host_memory
            && self.capabilities().version >= (1, 1)
    }

    fn with_slot(
        &self,
        work: impl FnOnce(&mut Pinned) -> Result<(), CallFailed>,
    ) -> Result<(), CallFailed> {
        let idle = lock(&self.slots).pop();
        let mut slot = idle.map_or_else(|| self.queue()?.pin(SLOT_BYTES), Ok)?;
        let result = work(&mut slot);
        lock(&self.slots).push(slot);
        result
    }

    pub(super) fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<(), CallFailed> {
        let queue = self.queue()?;
        self.counters.bytes_uploaded.add(bytes.len());
        let staged = || {
            let share = share_per_thread(bytes.len());
            bytes.par_chunks(share).enumerate().try_for_each(|(thread, bytes)| {
                self.with_slot(|slot| {
                    (thread * share..)
                        .step_by(SLOT_BYTES)
                        .zip(bytes.chunks(SLOT_BYTES))
                        .try_for_each(|(offset, piece)| {
                            slot[..piece.len()].copy_from_slice(piece);
                            queue.write_and_wait(memory, offset, &slot[..piece.len()])
                        })
                })
            })
        };
        // Pinned memory can run out where a plain transfer still works.
        if bytes.is_empty() || (self.stages(bytes.len()) && threads::run(staged).is_ok()) {
            return Ok(());
        }
        self.retrying(|| queue.write(memory, bytes))
    }

    pub(super) fn read(
        &self,
        memory: &Memory,
        start: usize,
        bytes: &mut [u8],
    ) -> Result<(), CallFailed> {
        let queue = self.queue()?;
        let staged = |bytes: &mut [u8]| {
            let share = share_per_thread(bytes.len());
            bytes.par_chunks_mut(share).enumerate().try_for_each(|(thread, bytes)| {
                self.with_slot(|slot| {
                    (start + thread * share..)
                        .step_by(SLOT_BYTES)
                        .zip(bytes.chunks_mut(SLOT_BYTES))
                        .try_for_each(|(offset, piece)| {
                            queue.read(memory, offset, &mut slot[..piece.len()])?;
                            piece.copy_from_slice(&slot[..piece.len()]);
                            Ok(())
                        })
                })
            })
        };
        if bytes.is_empty() || (self.stages(bytes.len()) && threads::run(|| staged(bytes)).is_ok())
        {
            return Ok(());
        }
        queue.read(memory, start, bytes)
    }
}
