//! Rectangles of a contraction's two sides.

use std::ops::Range;

use crate::error::Result;
use crate::host::machine::Machine;
use crate::host::primitives::Work;
use crate::host::program::Instruction;
use crate::host::rows::Rows;
use crate::ir::Strided;

/// A rectangle of a side's elements.
#[derive(Clone, Copy)]
pub struct Slab {
    start: usize,
    /// From one row to the next.
    pitch: usize,
    pub shape: [usize; 2],
    /// Whether its rows are the matrix's columns.
    is_transposed: bool,
}

impl Slab {
    /// The part of a matrix of this `size` that has these rows and columns.
    pub fn of(
        batch: usize,
        mut size: [usize; 2],
        mut part: [Range<usize>; 2],
        is_transposed: bool,
    ) -> Slab {
        if is_transposed {
            size.reverse();
            part.reverse();
        }
        let start = (batch * size[0] + part[0].start) * size[1] + part[1].start;
        Slab { start, pitch: size[1], shape: part.map(|range| range.len()), is_transposed }
    }

    /// A pair for its rows and columns, as one for the matrix's.
    pub fn upright<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_transposed { [second, first] } else { [first, second] }
    }
}

pub struct Side<'a> {
    work: &'a Work<'a>,
    function: usize,
    producer: Machine<'a>,
    /// The slab that was loaded last.
    pub elements: Rows,
    /// How many it has room for.
    room: usize,
}

impl<'a> Side<'a> {
    pub fn new(work: &'a Work<'a>, function: usize) -> Self {
        Side {
            work,
            function,
            producer: work.machine(function),
            elements: work.room(function, 0),
            room: 0,
        }
    }

    pub fn load(&mut self, Slab { start, pitch, shape: [high, wide], .. }: Slab) -> Result<()> {
        if self.room < high * wide {
            (self.elements, self.room) = (self.work.room(self.function, high * wide), high * wide);
        }
        let (stretches, count) = if wide == pitch { (1, high * wide) } else { (high, wide) };
        (0..stretches).try_for_each(|row| {
            let first = start + row * pitch;
            self.work.produce(
                &mut self.producer,
                first..first + count,
                &mut self.elements,
                row * wide,
            )
        })
    }

    /// Where the slab is in a buffer, and its strides, if the producer only reads that evenly.
    fn in_place(
        &self,
        Slab { start, pitch, shape, .. }: Slab,
        size: usize,
    ) -> Option<(*const u8, [isize; 2])> {
        let launch = self.work.launch;
        let along = [(pitch, shape[0]), (1, shape[1])].map(|(stride, len)| Strided {
            start,
            stride: stride as isize,
            len,
        });
        let (buffer, runs) = match self.work.programs[self.function].whole.code[..] {
            [Instruction::Stream { buffer, column, .. }] if column.width == 1 => (buffer, along),
            [Instruction::Walk { buffer: Some(buffer), walk, .. }] => {
                let walk = &launch.arguments.walks[walk];
                let [map] = &walk.maps[..] else { return None };
                // Rows that start alike in the map's last axis are alike throughout.
                let mut lens = map.axes.iter().rev().map(|it| it.len).filter(|&len| len > 1);
                let starts_alike = pitch.is_multiple_of(lens.next()?) || lens.next().is_none();
                (starts_alike && map.axes.iter().all(|it| it.beyond.is_none())).then_some(())?;
                (buffer, along.map(|run| walk.follow(run)))
            }
            _ => return None,
        };
        let reach = |pick: fn(isize, isize) -> isize| -> isize {
            runs.iter().map(|run| pick(run.stride * (run.len as isize - 1), 0)).sum::<isize>()
                + runs[0].start as isize
        };
        let bytes = launch.buffers[buffer].bytes();
        let is_inside =
            reach(isize::min) >= 0 && (reach(isize::max) as usize + 1) * size <= bytes.len();
        (is_inside && runs.map(|run| run.len) == shape).then(|| {
            (bytes.as_ptr().wrapping_add(runs[0].start * size), runs.map(|run| run.stride))
        })
    }

    /// Its first element and its strides, in a buffer or else in `elements`.
    pub fn matrix(&mut self, slab: Slab, size: usize) -> Result<(*const u8, [isize; 2])> {
        let (start, strides) = match self.in_place(slab, size) {
            Some(matrix) => matrix,
            None => self
                .load(slab)
                .map(|()| (self.elements.lanes(0, 0).as_ptr(), [slab.shape[1] as isize, 1]))?,
        };
        Ok((start, slab.upright(strides)))
    }
}
