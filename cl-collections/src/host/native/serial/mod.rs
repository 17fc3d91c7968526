//! A whole producer as scalar code, which takes one element after another. That is faster than lanes
//! where elements go their own ways.
//!
//! `RBX` points at the frame and `RBP` counts the elements. `RAX`, `RCX`, `RDX` and the last two vector
//! registers hold nothing from one instruction to the next.

mod access;
mod arithmetic;
mod control;
mod places;

use std::ops::Range;

pub(super) use self::arithmetic::FROM_BITS;
pub(super) use self::control::Compiler;
pub(super) use self::places::{Places, word};
use super::assembler::opcodes::{ADD, COMPARE};
use super::assembler::{Condition, Operand, RBP};
use super::frame::{Binding, Frame, Framed, LAST, Outputs};
use crate::error::Result;
use crate::host::Launch;
use crate::host::simd::SimdLevel;
use crate::ir::{Function, Inst, Kernel, Nesting, Site};

pub struct Serial {
    framed: Framed,
    /// The code gives the number of its fault, from 1.
    sites: Vec<Site>,
}

impl Serial {
    /// The function has been lowered, and has no walks.
    pub fn new(
        function: &Function,
        kernel: &Kernel,
        level: SimdLevel,
        outputs: &Outputs,
    ) -> Option<Serial> {
        if function.insts().any(|inst| matches!(inst, Inst::Note(_))) {
            return None;
        }
        let nesting = Nesting::of(function);
        let mut this = Compiler::new(function, kernel, level, Places::of(function, &nesting, None));
        this.code.set(RBP, 0);
        let (element, mut at) = (this.code.here(), 0);
        while at < function.body.len() {
            at += this.instruction(at, nesting.parent(at))?;
        }
        for (number, &output) in function.outputs.iter().enumerate() {
            let column = outputs.column(number, function.ty(output));
            let place = this.element_of(Binding::Output(number), column.stride() as i32, 0);
            this.write(column.ty, place, output)?;
        }
        this.code.with_immediate(true, ADD, Operand::Reg(RBP), 1);
        this.code.combine(COMPARE, RBP, word(LAST));
        this.code.jump_if(Condition::NOT_ABOVE, element);
        this.finish().map(|(framed, sites)| Serial { framed, sites })
    }

    pub fn frame<'a>(&'a self, launch: &'a Launch) -> Frame<'a> {
        Frame::new(&self.framed, launch)
    }

    /// # Safety
    /// The frame is its own, and the rest is as for `Frame::run`.
    pub unsafe fn run(
        &self,
        frame: &mut Frame,
        indices: Range<usize>,
        further: &dyn Fn(usize) -> *const u8,
        destination: &dyn Fn(usize) -> *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let (fault, _) = unsafe { frame.run(indices, further, destination) };
        fault.checked_sub(1).map_or(Ok(()), |site| Err(self.sites[site].error(&[])))
    }
}
