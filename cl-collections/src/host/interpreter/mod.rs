//! Runs a program over one block of lanes at a time.
//!
//! A register is a pointer, so it can stand for a stretch of an input or of an output, and neither
//! is copied. The compiler gives each instruction registers of the types that it works on.

mod access;
mod compaction;
mod cuts;

use std::ops::Range;
use std::slice;

use bytemuck::Pod;

use self::compaction::Compaction;
use super::Launch;
use super::lanes::{CHUNK, Mask, splat, with_word};
use super::program::{Constant, Instruction, PRESENT, Program, Register, Slot, Source};
use super::rows::Rows;
use super::scratch::Scratch;
use super::simd::{Call, Lanes, Routine, SimdLevel};
use crate::error::Result;
use crate::ir::{POSITION_NOTES, Ty};

pub struct Interpreter<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    level: SimdLevel,
    /// The most lanes that a register holds.
    capacity: usize,
    /// The current block's first index, and its elements.
    first: usize,
    count: usize,
    /// The lanes that are being computed: the block with its padding, or fewer inside a loop.
    lanes: usize,
    registers: Vec<Lanes>,
    compaction: Compaction,
    notes: Vec<u64>,
    /// What the registers point into, unless they have been moved.
    arena: Scratch,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, level: SimdLevel, lanes: usize) -> Self {
        let capacity = lanes.max(1).next_multiple_of(CHUNK);
        let [uniform, varying] = program.bytes_per_lane;
        let mut interpreter = Interpreter {
            program,
            launch,
            level,
            capacity,
            first: 0,
            count: 0,
            lanes: 0,
            registers: Vec::new(),
            compaction: Compaction::default(),
            notes: Vec::new(),
            arena: Scratch::new(uniform * CHUNK + varying * capacity),
        };
        let lanes = |(register, slot): (Register, &Slot)| Lanes {
            start: interpreter.home(register),
            step: if slot.varies { slot.size * CHUNK } else { 0 },
        };
        interpreter.registers = program.slots.iter().enumerate().map(lanes).collect();
        for &(register, ty, constant) in &program.constants {
            let bits = match constant {
                Constant::Bits(bits) => bits,
                Constant::Param(slot) => launch.params[slot as usize],
            };
            // SAFETY: the register is in the arena, and nothing else refers to it.
            splat(ty, bits, unsafe { interpreter.write(register) });
        }
        interpreter.lanes = capacity;
        for &(_, register) in program.inputs.iter().filter(|it| it.0 == Source::Lane) {
            with_word!(program.slots[register].size, Word => {
                // SAFETY: as above.
                let lanes = unsafe { interpreter.write::<Word>(register) };
                lanes.iter_mut().zip(0..).for_each(|(lane, number)| *lane = number);
            });
        }
        interpreter
    }

    fn home(&mut self, register: Register) -> *mut u8 {
        let Slot { offset, varies, .. } = self.program.slots[register];
        let start = match varies {
            true => self.program.bytes_per_lane[0] * CHUNK + offset * self.capacity,
            false => offset * CHUNK,
        };
        self.arena.as_mut_ptr().wrapping_add(start)
    }

    /// Runs a producer, and stores each output that has a destination. It gives how many of the
    /// indices that was for, which is fewer only in a program for pieces.
    ///
    /// # Safety
    /// A destination has room for the block's lanes with their padding, and nothing else uses it.
    /// The `further` inputs stay as they are until the outputs have been read.
    pub unsafe fn produce<'b>(
        &mut self,
        indices: Range<usize>,
        further: &dyn Fn(usize) -> &'b [u8],
        destination: &mut dyn FnMut(usize) -> Option<*mut u8>,
    ) -> Result<usize> {
        self.begin(indices.start, indices.len());
        // SAFETY: these registers are `usize`s in the arena, and the caller's promise covers the rest.
        unsafe {
            for &(source, register) in &self.program.inputs {
                match source {
                    Source::Index => {
                        super::simd::count_from(self.level, indices.start, self.write(register))
                    }
                    Source::First => splat(Ty::USIZE, indices.start as u64, self.write(register)),
                    Source::Further(number) => self.read_from(register, further(number)),
                    Source::Lane => {}
                }
            }
            self.run(destination).map(|()| self.count)
        }
    }

    /// Runs an operator on `count` lanes of each of its inputs, which are padded, and stores the
    /// results in `rows` from `at`.
    pub fn combine<'b>(
        &mut self,
        count: usize,
        input: impl Fn(usize) -> &'b [u8],
        rows: &mut Rows,
        at: usize,
    ) -> Result<()> {
        self.begin(0, count);
        let lanes = self.lanes;
        for &(source, register) in &self.program.inputs {
            self.read_from(
                register,
                input(if let Source::Further(it) = source { it + 1 } else { 0 }),
            );
        }
        // SAFETY: the rows have the outputs' types, and `address` checks that there is room.
        unsafe { self.run(|scalar| Some(rows.address(scalar, at, lanes))) }
    }

    /// The lanes of an output, with their padding, after a producer ran without its destination.
    pub fn output(&self, number: usize) -> &[u8] {
        // SAFETY: the register holds this output, and nothing runs while it is borrowed.
        unsafe { self.read(self.program.outputs[number].register) }
    }

    fn begin(&mut self, first: usize, count: usize) {
        assert!(count <= self.capacity);
        (self.first, self.lanes) = (first, count.next_multiple_of(CHUNK));
        if count != std::mem::replace(&mut self.count, count) {
            // SAFETY: the mask is in the arena, and nothing else refers to it.
            let (present, padding) = unsafe { self.write::<Mask>(PRESENT) }.split_at_mut(count);
            present.fill(Mask::MAX);
            padding.fill(0);
        }
    }

    /// Gives an input register these lanes, which stay as they are until the block is done.
    fn read_from(&mut self, register: Register, lanes: &[u8]) {
        let len = self.byte_len(register).min(lanes.len());
        if self.program.moves_lanes || len < self.byte_len(register) {
            self.registers[register].start = self.home(register);
            // SAFETY: the register is in the arena, and nothing else refers to it.
            let own = unsafe { self.write(register) };
            own[..len].copy_from_slice(&lanes[..len]);
        } else {
            self.registers[register].start = lanes.as_ptr().cast_mut();
        }
    }

    /// # Safety
    /// As for `produce`.
    unsafe fn run(&mut self, mut destination: impl FnMut(usize) -> Option<*mut u8>) -> Result<()> {
        let outputs = || self.program.outputs.iter().enumerate();
        let (movable, fixed) = (outputs().filter(|(_, output)| output.is_movable), outputs());
        for (number, output) in movable {
            self.registers[output.register].start =
                destination(number).unwrap_or_else(|| self.home(output.register));
        }
        self.interpret()?;
        for (number, _) in fixed.filter(|(_, output)| !output.is_movable) {
            if let Some(destination) = destination(number) {
                let lanes = self.output(number);
                // SAFETY: the caller promised the room, which is no other output's.
                unsafe { destination.copy_from_nonoverlapping(lanes.as_ptr(), lanes.len()) };
            }
        }
        Ok(())
    }

    fn byte_len(&self, register: Register) -> usize {
        let Slot { size, varies, .. } = self.program.slots[register];
        size * if varies { self.lanes } else { CHUNK }
    }

    /// Of a register that all lanes share.
    #[inline(always)]
    fn shared(&self, register: Register) -> u64 {
        let start = self.registers[register].start;
        // SAFETY: a register has at least a chunk of lanes of its size.
        with_word!(self.program.slots[register].size, Word => unsafe { start.cast::<Word>().read() } as _)
    }

    /// # Safety
    /// `T` is no larger than a lane of the register, and nothing writes the register meanwhile.
    unsafe fn read<'b, T: Pod>(&self, register: Register) -> &'b [T] {
        let len = self.byte_len(register) / size_of::<T>();
        // SAFETY: a register has at least the lanes that are being computed.
        unsafe { slice::from_raw_parts(self.registers[register].start.cast(), len) }
    }

    /// # Safety
    /// As for `read`, and the register is in the arena, where nothing reads it meanwhile.
    unsafe fn write<'b, T: Pod>(&self, register: Register) -> &'b mut [T] {
        let len = self.byte_len(register) / size_of::<T>();
        // SAFETY: as in `read`.
        unsafe { slice::from_raw_parts_mut(self.registers[register].start.cast(), len) }
    }

    #[inline(always)]
    fn call(&self, routine: &Routine, registers: &[Register; 4], lanes: usize) -> bool {
        // SAFETY: these are the routine's own registers, whose slots are equal or apart.
        routine(&unsafe { Call::new(lanes / CHUNK, &self.registers, registers) })
    }

    fn interpret(&mut self) -> Result<()> {
        let (code, mut next) = (&self.program.code, 0);
        while let Some(instruction) = code.get(next) {
            next += 1;
            // Most instructions are these, and a test costs less than a jump through a table.
            if let Instruction::Apply { routine, registers, varies } = instruction {
                self.call(routine, registers, if *varies { self.lanes } else { CHUNK });
                continue;
            }
            match *instruction {
                Instruction::JumpIfNone { ref routine, ref registers, to } => {
                    if !self.call(routine, registers, self.lanes) {
                        next = to;
                    }
                }
                Instruction::JumpIf { flag, is, to } => {
                    if (self.shared(flag) != 0) == is {
                        next = to;
                    }
                }
                Instruction::Check { flag, is, site } => {
                    if (self.shared(flag) != 0) == is {
                        return Err(site.error(&[]));
                    }
                }
                Instruction::Cut(ref cut) => {
                    if self.cut(cut) && cut.restarts {
                        next = 0;
                    }
                }
                Instruction::Jump(to) => next = to,
                Instruction::EnterLoop => self.enter_loop(),
                Instruction::Repeat { start, mask, ref carried } => {
                    self.repeat(next - start, mask, carried);
                    next = start;
                }
                Instruction::LeaveLoop { ref carried } => self.leave_loop(carried),
                Instruction::Note { value, active } => {
                    // SAFETY: the registers have these types.
                    let (values, active) =
                        unsafe { (self.read::<u64>(value), self.read::<Mask>(active)) };
                    self.notes
                        .extend(active.iter().position(|&is| is != 0).map(|lane| values[lane]));
                }
                Instruction::Fault(site) => {
                    return Err(site.error(self.notes.get(POSITION_NOTES..).unwrap_or_default()));
                }
                _ => self.access(instruction),
            }
        }
        Ok(())
    }
}
