//! A whole producer as vector code, which takes a strip of elements at a time. Each value has lanes
//! of its own size and stays in registers, and what the elements share is scalar code.
//!
//! The code writes only its results, so it can give up at any point. It does so at a fault, and where
//! a read would pass the end of a buffer.

mod assembly;
mod memory;
mod placement;
mod steps;
mod values;

use std::ops::Range;

use self::placement::Placement;
use self::steps::Access;
use self::values::Builder;
use super::frame::{Frame, Framed, Outputs};
use super::vectors::{GROUP, Step};
use crate::host::Launch;
use crate::host::simd::SimdLevel;
use crate::ir::{Function, Inst, Kernel, Value};

/// The share of the instructions that may go to values which find no register.
const TOLERATED_SPILLS: f32 = 0.15;

/// A function whose elements all take one way through it.
pub struct Stripped<'a> {
    pub function: &'a Function,
    /// Where its loop over the strips opens. That ends with the function.
    pub start: usize,
    pub varies: &'a dyn Fn(Value) -> bool,
    /// Whether masks stand in for branches.
    pub is_masked: bool,
}

pub struct Strips {
    framed: Framed,
    /// The elements of a strip.
    pub width: usize,
    /// Whether its speed is the same for any data, and beyond that of the other ways.
    pub is_regular: bool,
}

impl Strips {
    pub const WIDEST: usize = 64;

    pub fn new(
        stripped: &Stripped,
        kernel: &Kernel,
        level: SimdLevel,
        outputs: &Outputs,
    ) -> Option<Strips> {
        let has_loop =
            stripped.function.insts().skip(stripped.start + 1).any(|it| *it == Inst::Loop);
        // Wide strips hide waits and share a loop's scalar code, but wait for their slowest element.
        let widths: &[usize] = match (stripped.is_masked, has_loop) {
            (true, true) => &[16, 8, 32],
            (false, true) => &[Self::WIDEST, 32, 16, 8],
            (_, false) => &[32, 16, 8],
        };
        let mut best: Option<Placement> = None;
        'search: for &width in widths {
            let Some(steps) = Builder::run(stripped, kernel, outputs, width) else { continue };
            for together in [32, 16, GROUP].into_iter().filter(|&it| it <= width) {
                let placement = Placement::of(&steps, together);
                let suffices = placement.spills <= TOLERATED_SPILLS * placement.cost;
                best = best.filter(|best| best.cost <= placement.cost).or(Some(placement));
                if suffices {
                    break 'search;
                }
            }
        }
        let best = best?;
        let gathers = best.steps.iter().any(|it| matches!(it.1, Step::Own(Access::Gather { .. })));
        let framed = assembly::assemble(stripped, &best, kernel, level, outputs)?;
        let is_regular = !stripped.is_masked && !gathers && best.spills <= best.cost / 3.0;
        Some(Strips { framed, width: best.width, is_regular })
    }

    pub fn frame<'a>(&'a self, launch: &'a Launch) -> Frame<'a> {
        Frame::new(&self.framed, launch)
    }

    /// Gives the length of the first piece, unless it gave up. It has done the piece if that holds a
    /// strip, but of totals only its whole strips.
    ///
    /// # Safety
    /// The frame is its own, and the rest is as for `Frame::run`. Totals have a strip's lanes.
    pub unsafe fn run(
        &self,
        frame: &mut Frame,
        indices: Range<usize>,
        further: &dyn Fn(usize) -> *const u8,
        destination: &dyn Fn(usize) -> *mut u8,
    ) -> Option<usize> {
        // SAFETY: the caller's promise.
        let (fault, len) = unsafe { frame.run(indices, further, destination) };
        (fault == 0).then_some(len)
    }
}
