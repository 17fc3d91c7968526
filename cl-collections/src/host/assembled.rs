//! Runs a function's assembled code for one thread: strips where they fit, and scalar code between.

use std::ops::Range;

use smallvec::SmallVec;

use super::Launch;
use super::native::{Frame, Outputs, Serial, Strips};
use super::simd::SimdLevel;
use super::ways::Ways;
use crate::error::Result;

/// So many elements may be left to scalar code, and one more for each few that strips have taken.
const FREE_ELEMENTS: usize = 96;
const ELEMENTS_PER_LEFTOVER: usize = 8;
/// What looking for a piece costs, in elements of scalar code.
const COST_OF_A_PIECE: usize = 2;

/// Where the first element's further inputs and results are.
#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub further: &'a dyn Fn(usize) -> *const u8,
    pub results: &'a [*mut u8],
}

pub struct Assembled<'a> {
    ways: &'a Ways,
    launch: &'a Launch<'a>,
    level: SimdLevel,
    /// These are made when they are first needed.
    serial: Option<(&'a Serial, Frame<'a>)>,
    strips: Option<(&'a Strips, Frame<'a>)>,
}

impl<'a> Assembled<'a> {
    pub fn new(ways: &'a Ways, launch: &'a Launch, level: SimdLevel) -> Self {
        Assembled { ways, launch, level, serial: None, strips: None }
    }

    pub fn has_serial(&mut self) -> bool {
        if self.serial.is_none() {
            let serial = self.ways.serial(self.launch.kernel, self.level);
            self.serial = serial.map(|it| (it, it.frame(self.launch)));
        }
        self.serial.is_some()
    }

    pub fn strips(&mut self) -> Option<&'a Strips> {
        if self.strips.is_none() {
            let strips = self.ways.strips(self.launch.kernel, self.level);
            self.strips = strips.map(|it| (it, it.frame(self.launch)));
        }
        self.strips.as_ref().map(|it| it.0)
    }

    /// Gives whether there is such code.
    ///
    /// # Safety
    /// There is at least one index. Each further input has a lane for each, and each result has room
    /// for as many, which nothing else uses.
    pub unsafe fn serially(&mut self, indices: Range<usize>, ends: Ends) -> Result<bool> {
        self.has_serial();
        let Some((serial, frame)) = &mut self.serial else { return Ok(false) };
        // SAFETY: the caller's promise.
        unsafe { serial.run(frame, indices, ends.further, &|it| ends.results[it]) }.map(|()| true)
    }

    /// Gives how many of the indices it has done. It stops where strips do not pay, or cannot go on.
    ///
    /// # Safety
    /// As for `serially`, but totals only need the lanes of the widest strip.
    pub unsafe fn in_strips(&mut self, indices: Range<usize>, ends: Ends) -> Result<usize> {
        let (ways, mut done, mut leftovers) = (self.ways, 0, 0);
        let are_totals = matches!(ways.outputs, Outputs::Totals { .. });
        while done < indices.len() && leftovers <= FREE_ELEMENTS + done / ELEMENTS_PER_LEFTOVER {
            let Some((strips, frame)) = &mut self.strips else { break };
            let (first, skipped) = (indices.start + done, if are_totals { 0 } else { done });
            let further =
                |it| (ends.further)(it).wrapping_add(skipped * ways.whole.size_of_input(it));
            let result = |it: usize| {
                ends.results[it].wrapping_add(skipped * ways.outputs.stride(it, ways.types[it]))
            };
            // SAFETY: these are the rest of the caller's.
            let Some(len) = (unsafe { strips.run(frame, first..indices.end, &further, &result) })
            else {
                break;
            };
            let rest = if are_totals || len < strips.width { len % strips.width } else { 0 };
            if rest > 0 {
                let results = SmallVec::<[_; 4]>::from_iter((0..ends.results.len()).map(result));
                let ends = Ends { further: &further, results: &results };
                // SAFETY: as above. Unless they are for totals, these are the whole piece.
                if !unsafe { self.serially(first + len - rest..first + len, ends) }? {
                    return Ok(done + len - rest);
                }
            }
            (done, leftovers) = (done + len, leftovers + rest + COST_OF_A_PIECE);
        }
        Ok(done)
    }
}
