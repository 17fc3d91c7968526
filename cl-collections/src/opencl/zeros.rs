//! Scratch that starts as zeros. Clearing it takes as long as a small launch, so small pieces come
//! from a sheet that is cleared once for many.

use std::sync::Arc;

use super::driver::{Argument, Memory};
use super::{DeviceBuffer, Obstacle, OpenCl};
use crate::ir::Ty;
use crate::sync::lock;

const SHEET_BYTES: usize = 2 << 20;
const LARGEST_PIECE: usize = SHEET_BYTES / 8;
/// Launches do not share a cache line.
const ALIGNMENT: usize = 128;

/// With how many of its bytes are used.
pub type Sheet = Option<(Arc<Memory>, usize)>;

pub enum Zeros {
    Piece(Arc<Memory>, usize),
    Own(DeviceBuffer),
}

impl Zeros {
    pub const NONE: [Argument<'static>; 2] = [Argument::Null, Argument::Scalar(0, Ty::U32)];

    /// A buffer, and the byte at which the zeros start in it.
    pub fn arguments(&self) -> [Argument<'_>; 2] {
        let (buffer, start) = match self {
            Zeros::Piece(sheet, start) => (Argument::Buffer(sheet), *start),
            Zeros::Own(buffer) => (buffer.argument(), 0),
        };
        [buffer, Argument::Scalar(start as u64, Ty::U32)]
    }
}

impl OpenCl {
    pub(super) fn zeroed_scratch(&'static self, size: usize) -> Result<Zeros, Obstacle> {
        let (device, size) = (self.capabilities(), size.next_multiple_of(ALIGNMENT));
        // If a driver could drop the clearing and go on, every later piece would be wrong.
        let has_sheet =
            device.failures_stick && device.version >= (1, 2) && device.memory >= 64 * SHEET_BYTES;
        if !has_sheet || size > LARGEST_PIECE {
            return self.zeros(size).map(Zeros::Own);
        }
        let (queue, mut sheet) = (self.queue()?, lock(&self.sheet));
        let (memory, used) = match sheet.take() {
            Some((memory, used)) if used + size <= SHEET_BYTES => (memory, used),
            full => {
                // Another thread may have a piece that it has yet to launch on.
                let memory = match full.filter(|(memory, _)| Arc::strong_count(memory) == 1) {
                    Some((memory, _)) => memory,
                    None => Arc::new(self.retrying(|| queue.allocate(SHEET_BYTES))?),
                };
                self.retrying(|| queue.zero(&memory, SHEET_BYTES))?;
                (memory, 0)
            }
        };
        *sheet = Some((memory.clone(), used + size));
        Ok(Zeros::Piece(memory, used))
    }
}
