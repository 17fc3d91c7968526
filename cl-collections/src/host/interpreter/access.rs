//! The instructions that read and write buffers and arrays.

use super::Interpreter;
use crate::host::lanes::{CHUNK, Mask, lane_size, splat, with_word};
use crate::host::memory::{is_lanes, prefetch, read_lanes};
use crate::host::program::{Access, Array, Instruction, Register, Space};
use crate::host::walks;
use crate::ir::{ColumnType, Strided, Ty};

impl Interpreter<'_> {
    pub(super) fn access(&mut self, instruction: &Instruction) {
        // SAFETY: each register has the type that its instruction takes. One that is written is in
        // the arena, in a slot that none of the instruction's other registers has.
        unsafe {
            match *instruction {
                Instruction::Stream { out, buffer, column, place } => {
                    self.stream(out, buffer, column, place)
                }
                Instruction::Walk { out, walk, buffer, ty } => self.walk(out, walk, buffer, ty),
                Instruction::Run { out, buffer, ty, offset, step } => {
                    let run =
                        Strided { start: self.read(offset)[0], stride: step, len: self.count };
                    self.read_run(out, (buffer, ty), 0, run)
                }
                Instruction::Broadcast { out, buffer, ty, offset } => {
                    let bits = self.launch.buffers[buffer].scalar(ty, self.read(offset)[0]);
                    splat(ty, bits, self.write(out));
                }
                Instruction::Point { out, array: Array { first, len }, offset } => {
                    let offset = self.read::<usize>(offset)[0].min(len - 1);
                    self.registers[out] = self.registers[first + offset];
                }
                Instruction::Gather(Access { space, ty, offsets, data }) => match space {
                    Space::Buffer(buffer) => {
                        let (offsets, lanes) = (self.read(offsets), self.write(data));
                        self.launch.buffers[buffer].gather(self.level, ty, offsets, lanes)
                    }
                    Space::Array(array) => with_word!(lane_size(ty), Word => {
                        let cells = self.cells::<Word>(array, self.read(offsets));
                        self.write(data).iter_mut().zip(cells).for_each(|(lane, cell)| *lane = *cell);
                    }),
                },
                Instruction::Scatter { access: Access { space, ty, offsets, data }, active } => {
                    let (offsets, active) = (self.read(offsets), self.read::<Mask>(active));
                    match space {
                        Space::Buffer(buffer) => self.launch.buffers[buffer].scatter(
                            ty,
                            offsets,
                            self.read(data),
                            active,
                        ),
                        Space::Array(array) => with_word!(lane_size(ty), Word => {
                            let stores = self.cells::<Word>(array, offsets).zip(self.read(data));
                            for ((cell, &lane), _) in stores.zip(active).filter(|(_, is)| **is != 0) {
                                *cell = lane;
                            }
                        }),
                    }
                }
                Instruction::Atomic { access, active, op, expected, old } => {
                    let Access { space: Space::Buffer(buffer), ty, offsets, data } = access else {
                        return;
                    };
                    let (offsets, active) = (self.read(offsets), self.read(active));
                    let (operands, old) = ([self.read(data), self.read(expected)], self.write(old));
                    self.launch.buffers[buffer].update(op, ty, offsets, operands, active, old);
                }
                _ => {}
            }
        }
    }

    fn stream(&mut self, out: Register, buffer: usize, column: ColumnType, place: usize) {
        let elements = &self.launch.buffers[buffer].bytes()[self.first * column.stride()..];
        let size = self.lanes * column.stride();
        if place == 0 {
            prefetch(elements.get(size..2 * size).unwrap_or_default());
        }
        match elements.get(..size) {
            Some(lanes) if is_lanes(column) => self.read_from(out, lanes),
            _ => {
                self.registers[out].start = self.home(out);
                // SAFETY: the register is in the arena, and nothing else refers to it.
                read_lanes(self.level, column, place, elements, unsafe { self.write(out) });
            }
        }
    }

    fn walk(&mut self, out: Register, walk: usize, buffer: Option<usize>, ty: Ty) {
        let indices = self.first..self.first + self.count;
        for (lane, run) in walks::runs(&self.launch.arguments.walks[walk], indices) {
            match buffer {
                Some(buffer) => self.read_run(out, (buffer, ty), lane, run),
                // SAFETY: the register is in the arena, and nothing else refers to it.
                None => walks::number(
                    ty,
                    run,
                    &mut unsafe { self.write::<u8>(out) }[lane * lane_size(ty)..],
                ),
            }
        }
    }

    /// Gives the lanes from `first` on a buffer's scalars.
    fn read_run(&mut self, out: Register, (buffer, ty): (usize, Ty), first: usize, run: Strided) {
        let (column, size) = (self.launch.buffers[buffer].bytes(), lane_size(ty));
        if (run.len, run.stride, ty.size()) == (self.count, 1, size)
            && let Some(lanes) = column.get(run.start.saturating_mul(size)..)
        {
            return self.read_from(out, lanes);
        }
        self.registers[out].start = self.home(out);
        // SAFETY: the register is in the arena, and nothing else refers to it.
        walks::read(
            self.level,
            ty,
            column,
            run,
            &mut unsafe { self.write::<u8>(out) }[first * size..],
        );
    }

    /// Each lane's scalar of an array, at that lane's offset or else the last.
    fn cells<W>(&self, array: Array, offsets: &[usize]) -> impl Iterator<Item = *mut W> {
        let (start, last) = (self.registers[array.first].start.cast::<W>(), array.len - 1);
        let (stride, lane_mask) = match self.program.slots[array.first].varies {
            true => (self.capacity, usize::MAX),
            false => (CHUNK, 0),
        };
        let cell = move |(lane, &offset): (usize, &usize)| {
            start.wrapping_add(offset.min(last) * stride + (lane & lane_mask))
        };
        offsets.iter().enumerate().map(cell)
    }
}
