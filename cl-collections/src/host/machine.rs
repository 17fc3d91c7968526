//! Runs a program over one block of lanes at a time.
//!
//! A register is a pointer, so it can stand for a stretch of an input or of an output, and neither
//! is copied. The compiler keeps each instruction's output apart from its inputs.

use std::ops::Range;

use bytemuck::Pod;

use super::Launch;
use super::lanes::{Mask, lane_size, splat, with_word};
use super::memory::{is_lanes, read_lanes};
use super::program::{Access, Instruction, Output, Program, Register, Space, Uniform};
use crate::error::Result;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code)] [u8; 64]);

pub struct Machine<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    /// The most lanes that a register holds.
    capacity: usize,
    /// The lanes of the current block.
    lanes: usize,
    registers: Vec<*mut u8>,
    /// What the registers point into, unless they have been moved.
    arena: Vec<CacheLine>,
}

/// Where an output goes: a stretch of lanes, or nowhere but its register.
pub type Destination<'a> = Option<&'a mut [u8]>;

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, lanes: usize) -> Self {
        // A multiple of 8 keeps every register aligned.
        let capacity = lanes.next_multiple_of(8);
        let mut arena = vec![CacheLine([0; 64]); (program.bytes_per_lane * capacity).div_ceil(64)];
        let start = arena.as_mut_ptr().cast::<u8>();
        let registers =
            program.offsets.iter().map(|offset| start.wrapping_add(offset * capacity)).collect();
        let machine = Machine { program, launch, capacity, lanes: capacity, registers, arena };
        for &(register, ty, uniform) in &program.uniforms {
            let bits = match uniform {
                Uniform::Const(bits) => bits,
                Uniform::Param(slot) => launch.params[slot as usize],
            };
            // SAFETY: the register is in the arena, and nothing else refers to it.
            splat(ty, bits, unsafe { machine.write(register, lane_size(ty)) });
        }
        machine
    }

    /// Runs a producer, and hands `rest` each output that has no destination.
    pub fn produce<'b>(
        &mut self,
        indices: Range<usize>,
        destinations: &mut [Destination<'b>],
        rest: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        self.count_through(&indices);
        self.run(indices.start, destinations, rest)
    }

    /// Runs a producer, and shows `sink` the outputs where they are.
    pub fn produce_in_place(
        &mut self,
        indices: Range<usize>,
        sink: impl FnOnce(&[&[u8]]) -> Result<()>,
    ) -> Result<()> {
        self.count_through(&indices);
        self.interpret(indices.start)?;
        // SAFETY: the registers hold these outputs, and nothing runs while they are borrowed.
        let lanes = |output: &Output| unsafe { self.read(output.register, lane_size(output.ty)) };
        sink(&self.program.outputs.iter().map(lanes).collect::<Vec<_>>())
    }

    fn count_through(&mut self, indices: &Range<usize>) {
        self.lanes = indices.len().min(self.capacity);
        for &(_, _, register) in &self.program.inputs {
            // SAFETY: a producer's one input is a `usize` in the arena.
            let lanes = unsafe { self.write::<usize>(register, 1) };
            lanes.iter_mut().enumerate().for_each(|(lane, index)| *index = indices.start + lane);
        }
    }

    /// Runs an operator on the lanes of each of its inputs.
    pub fn combine<'b, 'c>(
        &mut self,
        lanes: usize,
        input: impl Fn(usize) -> &'c [u8],
        destinations: &mut [Destination<'b>],
    ) -> Result<()> {
        self.lanes = lanes.min(self.capacity);
        for &(number, ty, register) in &self.program.inputs {
            self.registers[register] =
                input(number)[..self.lanes * lane_size(ty)].as_ptr().cast_mut();
        }
        self.run(0, destinations, |_, _| {})
    }

    fn run(
        &mut self,
        first: usize,
        destinations: &mut [Destination],
        mut rest: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let outputs = &self.program.outputs;
        for (output, destination) in
            outputs.iter().zip(&mut *destinations).filter(|(output, _)| output.is_movable)
        {
            self.registers[output.register] = match destination {
                Some(lanes) => lanes[..self.lanes * lane_size(output.ty)].as_mut_ptr(),
                None => self.home(output.register),
            };
        }
        self.interpret(first)?;
        for (number, output) in outputs.iter().enumerate() {
            // SAFETY: the register holds this output, and is not the destination that it is copied to.
            let lanes = unsafe { self.read(output.register, lane_size(output.ty)) };
            match &mut destinations[number] {
                Some(_) if output.is_movable => {}
                Some(destination) => destination[..lanes.len()].copy_from_slice(lanes),
                None => rest(number, lanes),
            }
        }
        Ok(())
    }

    fn home(&mut self, register: Register) -> *mut u8 {
        self.arena
            .as_mut_ptr()
            .cast::<u8>()
            .wrapping_add(self.program.offsets[register] * self.capacity)
    }

    /// # Safety
    /// A lane of the register is `per_lane` values of `T`, and nothing writes it meanwhile.
    unsafe fn read<'b, T: Pod>(&self, register: Register, per_lane: usize) -> &'b [T] {
        // SAFETY: a register has at least the current block's lanes.
        unsafe {
            std::slice::from_raw_parts(self.registers[register].cast(), self.lanes * per_lane)
        }
    }

    /// # Safety
    /// As for `read`, and nothing reads the register meanwhile either.
    unsafe fn write<'b, T: Pod>(&self, register: Register, per_lane: usize) -> &'b mut [T] {
        // SAFETY: a register has at least the current block's lanes.
        unsafe {
            std::slice::from_raw_parts_mut(self.registers[register].cast(), self.lanes * per_lane)
        }
    }

    fn interpret(&mut self, first: usize) -> Result<()> {
        let mut next = 0;
        while let Some(instruction) = self.program.code.get(next) {
            next += 1;
            // SAFETY: the compiler gives each instruction registers of the types that it works on,
            // and writes only one that is none of its inputs and no stretch of a shared buffer.
            unsafe {
                match instruction {
                    Instruction::Apply(routine, registers) => {
                        routine.run(self.lanes, registers.map(|register| self.registers[register]));
                    }
                    Instruction::Narrow { routine, registers, on_none } => {
                        if !routine
                            .run(self.lanes, registers.map(|register| self.registers[register]))
                        {
                            next = *on_none;
                        }
                    }
                    Instruction::JumpIfAny { mask, to } => {
                        if self.read::<Mask>(*mask, 1).iter().any(|&lane| lane != 0) {
                            next = *to;
                        }
                    }
                    Instruction::Jump(to) => next = *to,
                    &Instruction::Stream { out, buffer, column, place } => {
                        let stride = column.stride();
                        let elements = &self.launch.buffers[buffer].bytes()[first * stride..]
                            [..self.lanes * stride];
                        if is_lanes(column) {
                            self.registers[out] = elements.as_ptr().cast_mut();
                        } else {
                            read_lanes(
                                column,
                                place,
                                elements,
                                self.write(out, lane_size(column.ty)),
                            );
                        }
                    }
                    &Instruction::Gather(access) => self.gather(access),
                    &Instruction::Scatter { access, active } => {
                        self.scatter(access, self.read(active, 1))
                    }
                    &Instruction::Atomic {
                        access: Access { space, ty, offsets, data },
                        active,
                        op,
                        expected,
                        old,
                    } => {
                        if let Space::Buffer(buffer) = space {
                            let operands =
                                [data, expected].map(|register| self.read(register, ty.size()));
                            let (offsets, active) = (self.read(offsets, 1), self.read(active, 1));
                            self.launch.buffers[buffer].update(
                                op,
                                ty,
                                offsets,
                                operands,
                                active,
                                self.write(old, ty.size()),
                            );
                        }
                    }
                    Instruction::Fault(site) => return Err((*site).into()),
                }
            }
        }
        Ok(())
    }

    /// Each lane's scalar of a variable, at that lane's offset.
    fn cells<W>(
        &self,
        first: Register,
        len: usize,
        offsets: &[usize],
    ) -> impl Iterator<Item = (usize, *mut W)> {
        let (start, capacity) = (self.registers[first].cast::<W>(), self.capacity);
        let in_range = offsets.iter().enumerate().filter(move |&(_, &offset)| offset < len);
        in_range.map(move |(lane, offset)| (lane, start.wrapping_add(offset * capacity + lane)))
    }

    /// # Safety
    /// The access is one of this program's.
    unsafe fn gather(&self, Access { space, ty, offsets, data }: Access) {
        // SAFETY: the registers have these types, and a variable's lie in a row in the arena.
        unsafe {
            let offsets = self.read(offsets, 1);
            match space {
                Space::Buffer(buffer) => {
                    self.launch.buffers[buffer].gather(ty, offsets, self.write(data, lane_size(ty)))
                }
                Space::Variable { first, len } => with_word!(lane_size(ty), Word => {
                    let lanes = self.write::<Word>(data, 1);
                    self.cells(first, len, offsets).for_each(|(lane, cell)| lanes[lane] = *cell);
                }),
            }
        }
    }

    /// # Safety
    /// The access is one of this program's.
    unsafe fn scatter(&self, Access { space, ty, offsets, data }: Access, active: &[Mask]) {
        // SAFETY: as in `gather`; and what is stored is never read in place from the same variable.
        unsafe {
            let offsets = self.read(offsets, 1);
            match space {
                Space::Buffer(buffer) => self.launch.buffers[buffer].scatter(
                    ty,
                    offsets,
                    self.read(data, lane_size(ty)),
                    active,
                ),
                Space::Variable { first, len } => with_word!(lane_size(ty), Word => {
                    let lanes = self.read::<Word>(data, 1);
                    let cells = self.cells(first, len, offsets).filter(|&(lane, _)| active[lane] != 0);
                    cells.for_each(|(lane, cell)| *cell = lanes[lane]);
                }),
            }
        }
    }
}
