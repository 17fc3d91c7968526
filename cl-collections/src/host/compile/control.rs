//! Turns structured control flow into masks and jumps.
//!
//! A block has a mask of the lanes that are still in it, unless it is an `If` that all lanes take
//! alike. Code runs only while its mask has a lane. Results are computed in all lanes, and only
//! assignments and stores are masked.

use super::Compiler;
use crate::host::lanes::lane_size;
use crate::host::program::{Instruction, PRESENT, Register};
use crate::host::simd::{MaskUpdate, mask_routine};
use crate::ir::{Inst, Ty, Value};

pub struct Block {
    opener: usize,
    mask: Option<Register>,
    /// The first instruction inside, and the first register made inside.
    start: usize,
    first_register: Register,
    /// The instructions that jump to the end, or to the `Else`.
    leavers: Vec<usize>,
    /// The outermost block, by depth, that lanes have left from inside this one.
    exits_to: usize,
}

/// A flag, and whether its opposite is meant.
type Condition = (Register, bool);

impl Compiler<'_> {
    /// The depth of the innermost block that has a mask.
    fn masked_depth(&self) -> Option<usize> {
        self.blocks.iter().rposition(|block| block.mask.is_some())
    }

    pub(super) fn active(&self) -> Register {
        self.blocks.iter().rev().find_map(|block| block.mask).unwrap_or(PRESENT)
    }

    /// Compiles any control flow that starts at `index`, and gives how many instructions it took.
    pub(super) fn control(&mut self, index: usize) -> Option<usize> {
        let varies = self.divergence.varies(Value(index as u32));
        match self.function.body[index..] {
            [(_, Inst::If(_)), (_, Inst::Exit(target)), (_, Inst::End), ..] if varies => {
                let condition = self.condition(index);
                self.exit(target, Some(condition));
                return Some(3);
            }
            [(_, Inst::If(_)), (_, Inst::Fault(site)), (_, Inst::End), ..] if varies => {
                let (condition, past) = (self.condition(index), self.program.code.len() + 2);
                let active = self.active();
                let test = self.mask_jump(MaskUpdate::Test, active, active, condition, past);
                self.program.code.extend([test, Instruction::Fault(site)]);
                return Some(3);
            }
            [(_, Inst::If(_)), (_, Inst::Fault(site)), (_, Inst::End), ..] => {
                let (flag, is_negated) = self.condition(index);
                self.program.code.push(Instruction::Check { flag, is: !is_negated, site });
                return Some(3);
            }
            [(_, Inst::If(_)), ..] => {
                let (outer, condition) = (self.active(), self.condition(index));
                self.open(index, varies);
                self.enter_arm(outer, condition);
            }
            [(_, inst @ (Inst::Loop | Inst::Scope)), ..] => {
                let outer = self.active();
                self.open(index, true);
                self.copy(self.active(), outer);
                if inst == Inst::Loop && varies {
                    self.program.code.push(Instruction::EnterLoop);
                    self.program.moves_lanes = true;
                }
                self.blocks.last_mut()?.start = self.program.code.len();
            }
            [(_, Inst::Else), ..] => self.otherwise()?,
            [(_, Inst::End), ..] => self.end()?,
            [(_, Inst::Exit(target)), ..] => self.exit(target, None),
            _ => return None,
        }
        Some(1)
    }

    fn condition(&mut self, index: usize) -> Condition {
        let Inst::If(flag) = self.function.body[index].1 else { return (PRESENT, false) };
        (self.register(flag), self.merged.is_negated[index])
    }

    fn mask_jump(
        &self,
        update: MaskUpdate,
        out: Register,
        mask: Register,
        (flag, is_negated): Condition,
        to: usize,
    ) -> Instruction {
        let routine = mask_routine(self.level, update, is_negated);
        Instruction::JumpIfNone { routine, registers: [out, mask, flag, flag], to }
    }

    fn open(&mut self, opener: usize, has_mask: bool) {
        let mask = has_mask.then(|| self.registers.allocate(lane_size(Ty::Bool), true, 1));
        self.blocks.push(Block {
            opener,
            mask,
            start: self.program.code.len(),
            first_register: self.registers.slots.len(),
            leavers: Vec::new(),
            exits_to: self.blocks.len(),
        });
    }

    /// Adds a jump, whose target is set when the block at `depth` ends.
    fn leave(&mut self, depth: usize, jump: Instruction) {
        self.blocks[depth].leavers.push(self.program.code.len());
        self.program.code.push(jump);
    }

    fn land(&mut self, leavers: Vec<usize>) {
        let here = self.program.code.len();
        for leaver in leavers {
            self.program.code[leaver].target_mut().into_iter().for_each(|target| *target = here);
        }
    }

    /// Skips the innermost block's arm unless the condition holds in a lane of `outer`.
    fn enter_arm(&mut self, outer: Register, condition @ (flag, is_negated): Condition) {
        let depth = self.blocks.len() - 1;
        let jump = match self.blocks[depth].mask {
            Some(mask) => self.mask_jump(MaskUpdate::Keep, mask, outer, condition, 0),
            None => Instruction::JumpIf { flag, is: is_negated, to: 0 },
        };
        self.leave(depth, jump);
    }

    fn otherwise(&mut self) -> Option<()> {
        let mut block = self.blocks.pop()?;
        let (outer, (flag, is_negated)) = (self.active(), self.condition(block.opener));
        let leavers = std::mem::take(&mut block.leavers);
        self.blocks.push(block);
        self.land(leavers);
        self.enter_arm(outer, (flag, !is_negated));
        Some(())
    }

    fn end(&mut self) -> Option<()> {
        let Block { opener, mask, start, first_register, leavers, exits_to } = self.blocks.pop()?;
        let is_loop = self.function.body[opener].1 == Inst::Loop;
        if let Some(mask) = mask.filter(|_| is_loop && self.divergence.varies(Value(opener as u32)))
        {
            let mut carried = vec![mask];
            self.program.code[start..]
                .iter()
                .for_each(|inside| inside.list_registers(&mut carried));
            carried.retain(|&register| {
                register < first_register && self.registers.slots[register].varies
            });
            carried.sort_unstable();
            carried.dedup();
            self.program.code.push(Instruction::Repeat { start, mask, carried: carried.clone() });
            self.land(leavers);
            self.program.code.push(Instruction::LeaveLoop { carried });
        } else {
            self.program.code.extend(is_loop.then_some(Instruction::Jump(start)));
            self.land(leavers);
        }

        let Some(mask) = mask else { return Some(()) };
        self.registers.release(mask, 1);
        if let Some(outer) = self.masked_depth().filter(|_| exits_to < self.blocks.len()) {
            // The outer block may have lost its last lane in there.
            self.blocks[outer].exits_to = self.blocks[outer].exits_to.min(exits_to);
            let active = self.active();
            self.leave(outer, self.mask_jump(MaskUpdate::Test, active, active, (active, false), 0));
        }
        Some(())
    }

    /// Takes the active lanes, or those where `condition` holds, out of every block up to `target`.
    fn exit(&mut self, target: Value, condition: Option<Condition>) {
        let Some(depth) = self.masked_depth() else { return };
        let active = self.active();
        let outermost = self.blocks.iter().rposition(|block| block.opener == target.index());
        let outermost = outermost.unwrap_or(depth);
        self.blocks[depth].exits_to = self.blocks[depth].exits_to.min(outermost);
        let (flag, is_negated) = condition.unwrap_or((active, false));
        for outer in self.blocks[outermost..depth].iter().filter_map(|block| block.mask) {
            self.program.code.push(Instruction::Apply {
                routine: mask_routine(self.level, MaskUpdate::Remove, is_negated),
                registers: [outer, active, flag, outer],
                varies: true,
            });
        }
        let jump = match condition {
            Some(_) => self.mask_jump(MaskUpdate::Keep, active, active, (flag, !is_negated), 0),
            None => Instruction::Jump(0),
        };
        self.leave(depth, jump);
    }
}
