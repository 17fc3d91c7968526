//! Keeps a loop from computing the lanes that have left it.
//!
//! The lanes that go on are swapped to the front, and the block shrinks until the loop ends. That
//! is done once the work wasted since the last time would have paid for it.

use super::Interpreter;
use crate::host::lanes::{CHUNK, Mask, with_word};
use crate::host::program::Register;
use crate::host::simd::count_set;

/// Costs are in instructions on one lane.
const COST_OF_SEARCH: usize = 8;
const COST_OF_SWAP: usize = 8;
/// The lanes are counted after about this many instructions.
const INSTRUCTIONS_PER_COUNT: usize = 32;

#[derive(Default)]
pub struct Compaction {
    loops: Vec<Frame>,
    swaps: Vec<[u16; 2]>,
    /// Room for the lanes that have left, and for those past them that have not.
    found: [Vec<u16>; 2],
}

struct Frame {
    lanes: usize,
    first_swap: usize,
    uncounted: usize,
    waste: usize,
}

impl Interpreter<'_> {
    pub(super) fn enter_loop(&mut self) {
        let first_swap = self.compaction.swaps.len();
        self.compaction.loops.push(Frame { lanes: self.lanes, first_swap, uncounted: 0, waste: 0 });
    }

    pub(super) fn repeat(&mut self, instructions: usize, mask: Register, carried: &[Register]) {
        // SAFETY: the register is a mask, and is not read once lanes are swapped.
        let (mask, lanes) = (unsafe { self.read::<Mask>(mask) }, self.lanes);
        let Some(frame) = self.compaction.loops.last_mut() else { return };
        frame.uncounted += instructions;
        if lanes == CHUNK || frame.uncounted < INSTRUCTIONS_PER_COUNT {
            return;
        }
        let active = count_set(self.level, mask);
        let kept = active.next_multiple_of(CHUNK);
        frame.waste += (lanes - kept) * std::mem::take(&mut frame.uncounted);
        let swaps = active * (lanes - kept) / lanes;
        if frame.waste < COST_OF_SEARCH * lanes + COST_OF_SWAP * swaps * carried.len() {
            return;
        }
        frame.waste = 0;

        let Compaction { swaps, found: [holes, stragglers], .. } = &mut self.compaction;
        let stragglers = find(mask, kept..lanes, Mask::MAX, stragglers);
        let (holes, first) = (find(mask, 0..kept, 0, holes), swaps.len());
        swaps.extend(holes.iter().zip(stragglers).map(|(&hole, &lane)| [hole, lane]));
        self.swap(carried, self.compaction.swaps[first..].iter());
        self.lanes = kept;
    }

    pub(super) fn leave_loop(&mut self, carried: &[Register]) {
        let Some(Frame { lanes, first_swap, .. }) = self.compaction.loops.pop() else { return };
        self.lanes = lanes;
        if first_swap < self.compaction.swaps.len() {
            self.swap(carried, self.compaction.swaps[first_swap..].iter().rev());
            self.compaction.swaps.truncate(first_swap);
        }
    }

    fn swap<'a>(&self, registers: &[Register], swaps: impl Iterator<Item = &'a [u16; 2]> + Clone) {
        for &register in registers {
            with_word!(self.program.slots[register].size, Word => {
                let lanes = self.registers[register].start.cast::<Word>();
                for &[a, b] in swaps.clone() {
                    // SAFETY: both are lanes of the block, and a loop's registers are its own.
                    unsafe { lanes.add(a.into()).swap(lanes.add(b.into())) };
                }
            });
        }
    }
}

/// The lanes in `range` that have the `wanted` value. Nothing branches on the mask.
fn find<'a>(
    mask: &[Mask],
    range: std::ops::Range<usize>,
    wanted: Mask,
    found: &'a mut Vec<u16>,
) -> &'a [u16] {
    found.resize(found.len().max(range.len()), 0);
    let mut count = 0;
    for (lane, &value) in range.clone().zip(&mask[range]) {
        found[count] = lane as u16;
        count += usize::from(value == wanted);
    }
    &found[..count]
}
