//! Gives a run's vectors the sixteen registers, and assembles its loop.
//!
//! The function takes the table of registers in `RDI` and the number of lanes in `RSI`. `RCX` counts
//! the lanes, and `RAX` points at a register's.

use super::groups::{Address, Transfer};
use crate::host::native::assembler::opcodes::{
    ADD, CLEAR_UPPER_HALVES, COMPARE, LOAD, RETURN, SUBTRACT,
};
use crate::host::native::assembler::{Assembler, Condition, Operand, RAX, RCX, RDI, RSI, RSP, Reg};
use crate::host::native::vectors::{self, LOAD_VECTOR, STORE_VECTOR, Steps, Vector};
use crate::host::program::Register;
use crate::host::simd::Lanes;

type Step = vectors::Step<Transfer>;

const VECTOR_BYTES: i32 = vectors::VECTOR_BYTES as i32;
/// They take less than a page, so the stack needs no probe.
const SPILL_SLOTS: i32 = 96;

impl Step {
    /// Whether it is loaded when it is needed, and so is never spilled.
    fn is_at_hand(&self) -> bool {
        matches!(self, Step::Constant(_) | Step::Own(Transfer::Load(_, true)))
    }
}

struct Allocator<'a> {
    steps: &'a [Step],
    code: &'a mut Assembler,
    /// For each vector, the steps that have yet to use it, the next one last.
    uses: Vec<Vec<usize>>,
    held: [Option<Vector>; 16],
    spilled: Vec<Option<i32>>,
    free_slots: Vec<i32>,
    spills: usize,
    pointed_at: Option<Register>,
}

/// Gives how many vectors were spilled, unless there was no room for them.
pub fn assemble(
    steps: &Steps<Transfer>,
    lanes_per_round: usize,
    code: &mut Assembler,
) -> Option<usize> {
    let (steps, mut uses) = (&steps.all, vec![Vec::new(); steps.len()]);
    for (at, step) in steps.iter().enumerate().rev() {
        if !uses[at].is_empty() || matches!(step, Step::Own(Transfer::Store(..))) {
            step.inputs().iter().for_each(|&input| uses[input].push(at));
        }
    }
    let stack = SPILL_SLOTS * VECTOR_BYTES;
    code.with_immediate(true, SUBTRACT, Operand::Reg(RSP), stack);
    code.set(RCX, 0);
    let round = code.here();
    let (spilled, free_slots) = (vec![None; steps.len()], (0..SPILL_SLOTS).rev().collect());
    let mut this = Allocator {
        steps,
        code,
        uses,
        held: [None; 16],
        spilled,
        free_slots,
        spills: 0,
        pointed_at: None,
    };
    (0..steps.len()).try_for_each(|at| this.step(at))?;
    let Allocator { code, spills, .. } = this;
    code.with_immediate(true, ADD, Operand::Reg(RCX), lanes_per_round as i32);
    code.combine(COMPARE, RCX, Operand::Reg(RSI));
    code.jump_if(Condition::BELOW, round);
    code.with_immediate(true, ADD, Operand::Reg(RSP), stack);
    code.put(CLEAR_UPPER_HALVES);
    code.put(RETURN);
    Some(spills)
}

impl Allocator<'_> {
    fn address(&mut self, Address { register, scale, offset }: Address) -> Operand {
        if self.pointed_at.replace(register) != Some(register) {
            let entry = register * size_of::<Lanes>() + std::mem::offset_of!(Lanes, start);
            self.code.general(true, LOAD, RAX, Operand::At(RDI, entry as i32));
        }
        match scale {
            0 => Operand::At(RAX, offset as i32),
            _ => Operand::Indexed(RAX, RCX, scale, offset as i32),
        }
    }

    /// A register for a vector. It turns out the one that is needed last, unless that is `kept`.
    fn claim(&mut self, vector: Vector, kept: &[Vector]) -> Option<Reg> {
        let next_use = |&reg: &usize| match self.held[reg] {
            None => usize::MAX,
            Some(held) if kept.contains(&held) => 0,
            Some(held) => {
                let next = self.uses[held].last().copied().unwrap_or(0);
                next + if self.steps[held].is_at_hand() { self.steps.len() } else { 0 }
            }
        };
        let reg = (0..self.held.len()).rev().max_by_key(next_use)?;
        if let Some(old) = self.held[reg].replace(vector)
            && !self.steps[old].is_at_hand()
            && self.spilled[old].is_none()
        {
            let slot = *self.spilled[old].insert(self.free_slots.pop()?);
            self.code.vex(
                STORE_VECTOR,
                true,
                [reg as Reg, 0],
                Operand::At(RSP, slot * VECTOR_BYTES),
            );
            self.spills += 1;
        }
        Some(reg as Reg)
    }

    fn fetch(&mut self, vector: Vector, kept: &[Vector]) -> Option<Reg> {
        if let Some(reg) = self.held.iter().position(|&held| held == Some(vector)) {
            return Some(reg as Reg);
        }
        let reg = self.claim(vector, kept)?;
        let (code, source) = match (self.spilled[vector], self.steps[vector]) {
            (Some(slot), _) => (LOAD_VECTOR, Operand::At(RSP, slot * VECTOR_BYTES)),
            (_, Step::Constant(bits)) => (LOAD_VECTOR, self.code.constant(bits)),
            (_, Step::Own(Transfer::Load(address, _))) => (LOAD_VECTOR, self.address(address)),
            _ => return None,
        };
        self.code.vex(code, true, [reg, 0], source);
        Some(reg)
    }

    fn release(&mut self, vector: Vector) {
        self.uses[vector].pop();
        if self.uses[vector].is_empty() {
            self.held.iter_mut().for_each(|held| _ = held.take_if(|held| *held == vector));
            self.free_slots.extend(self.spilled[vector].take());
        }
    }

    fn step(&mut self, at: usize) -> Option<()> {
        let step = self.steps[at];
        match step {
            Step::Own(Transfer::Store(..)) => {}
            _ if self.uses[at].is_empty() || step.is_at_hand() => return Some(()),
            Step::Own(Transfer::Load(..)) => return self.fetch(at, &[]).map(drop),
            _ => {}
        }
        let (inputs, mut regs) = (step.inputs(), [0; 3]);
        for (reg, &input) in regs.iter_mut().zip(inputs) {
            *reg = self.fetch(input, inputs)?;
        }
        // This one adds to its result, which must not be a factor meanwhile.
        let early = if let Step::MulAdd(..) = step { Some(self.claim(at, inputs)?) } else { None };
        inputs.iter().for_each(|&input| self.release(input));
        if let Step::Own(Transfer::Store(address, _)) = step {
            let place = self.address(address);
            self.code.vex(STORE_VECTOR, true, [regs[0], 0], place);
        } else {
            let out = early.or_else(|| self.claim(at, &[]))?;
            step.assemble(self.code, out, regs, Operand::Reg(regs[1]));
        }
        Some(())
    }
}
