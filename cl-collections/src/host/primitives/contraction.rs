//! Each job takes a tile of the results through the depth, a slab at a time. A product of floats
//! goes to `matrixmultiply`; any other operator has a result in each lane.

use std::ops::Range;

use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::machine::Machine;
use crate::host::program::Instruction;
use crate::host::rows::Rows;
use crate::ir::{Contraction, Strided, Ty};
use crate::storage::HostData;
use crate::threads;

/// It is `matrixmultiply`'s own, and fixed because it shapes how sums round.
const PRODUCT_SLAB: usize = 256;
const MAX_PRODUCT_SIDE: usize = 1024;
const MIN_PRODUCT_SIDE: usize = 64;
const FOLD_SLAB: usize = 32;
/// So many blocks of results share a slab of the right side.
const BLOCKS_PER_TILE: usize = 16;
const STEPS_PER_JOB: usize = 1 << 20;

/// Of the kernel's functions.
const LEFT: usize = 0;
const RIGHT: usize = 1;
const INIT: usize = 2;
const STEP: usize = 3;
const FINISH: usize = 4;

/// A rectangle of a side's elements.
#[derive(Clone, Copy)]
struct Slab {
    start: usize,
    /// From one row to the next.
    pitch: usize,
    shape: [usize; 2],
}

struct Side<'a> {
    work: &'a Work<'a>,
    function: usize,
    producer: Machine<'a>,
    /// The slab that was loaded last.
    elements: Rows,
}

impl Side<'_> {
    fn load(&mut self, Slab { start, pitch, shape: [high, wide] }: Slab) -> Result<()> {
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
        Slab { start, pitch, shape }: Slab,
        size: usize,
    ) -> Option<(*const u8, [isize; 2])> {
        let launch = self.work.launch;
        let along = [(pitch, shape[0]), (1, shape[1])].map(|(stride, len)| Strided {
            start,
            stride: stride as isize,
            len,
        });
        let (buffer, runs) = match self.work.programs[self.function].code[..] {
            [Instruction::Stream { buffer, column, .. }] if column.width == 1 => (buffer, along),
            [Instruction::Walk { buffer: Some(buffer), walk, .. }] => {
                let walk = &launch.arguments.walks[walk];
                let [map] = &walk.maps[..] else { return None };
                // Rows that start alike in the map's last axis are alike throughout.
                let last = map.axes.last()?.len;
                (map.axes.iter().all(|it| it.beyond.is_none())
                    && (pitch.is_multiple_of(last) || map.axes.len() == 1))
                    .then_some(())?;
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

    fn matrix(&mut self, slab: Slab, size: usize) -> Result<(*const u8, [isize; 2])> {
        match self.in_place(slab, size) {
            Some(matrix) => Ok(matrix),
            None => self
                .load(slab)
                .map(|()| (self.elements.lanes(0, 0).as_ptr(), [slab.shape[1] as isize, 1])),
        }
    }
}

/// Adds the product of two slabs to `sums`.
fn multiply([left, right]: &mut [Side; 2], slabs: [Slab; 2], sums: &mut Rows) -> Result<()> {
    let ([rows, depth], columns, ty) =
        (slabs[0].shape, slabs[1].shape[1], sums.types().next().unwrap_or(Ty::F32));
    let ((a, [a_row, a_column]), (b, [b_row, b_column])) =
        (left.matrix(slabs[0], ty.size())?, right.matrix(slabs[1], ty.size())?);
    let c = sums.address(0, 0, rows * columns);
    macro_rules! by {
        ($gemm:ident) => {
            // SAFETY: all three matrices lie inside their memory, and the sums share theirs with nothing.
            unsafe {
                matrixmultiply::$gemm(rows, depth, columns, 1.0, a.cast(), a_row, a_column, b.cast(), b_row, b_column, 1.0, c.cast(), columns as isize, 1)
            }
        };
    }
    if ty == Ty::F32 {
        by!(sgemm)
    } else {
        by!(dgemm)
    }
    Ok(())
}

/// What folding a tile takes, beside its sides.
struct Stepper<'a> {
    step: Machine<'a>,
    /// A block's left elements for one step, and its right elements for each step of a slab.
    operands: [Rows; 2],
    sums: [Rows; 2],
}

impl Stepper<'_> {
    /// A block of lanes is a few whole rows of the tile.
    fn fold(
        &mut self,
        [left, right]: &mut [Side; 2],
        slabs: [Slab; 2],
        sums: &mut Rows,
    ) -> Result<()> {
        let ([rows, depth], columns, lanes) = (slabs[0].shape, slabs[1].shape[1], left.work.lanes);
        let (Stepper { step, operands: [lefts, rights], sums: [own, next] }, high) =
            (self, (lanes / columns).min(rows));
        left.load(slabs[0])?;
        right.load(slabs[1])?;
        for (at, row) in (0..depth).flat_map(|at| (0..high).map(move |row| (at, row))) {
            rights.copy(at * lanes + row * columns, columns, &right.elements, at * columns);
        }
        let [of_sum, of_left] = [&*own, &*lefts].map(|rows| rows.types().count());
        for block in cut(0..rows, high) {
            let (first, count) = (block.start * columns, block.len() * columns);
            own.copy(0, count, sums, first);
            for at in 0..depth {
                for scalar in 0..of_left {
                    lefts.spread(
                        scalar,
                        left.elements.lanes(scalar, block.start * depth + at),
                        (block.len(), depth),
                        columns,
                    );
                }
                let input = |number: usize| match number {
                    _ if number < of_sum => own.lanes(number, 0),
                    _ if number < of_sum + of_left => lefts.lanes(number - of_sum, 0),
                    _ => rights.lanes(number - of_sum - of_left, at * lanes),
                };
                step.combine(count, input, next, 0)?;
                std::mem::swap(own, next);
            }
            sums.copy(first, count, own, 0);
        }
        Ok(())
    }
}

/// The rows and columns of a product's tile: as large as leaves every thread one.
fn product_tile([matrices, rows, columns]: [usize; 3]) -> [usize; 2] {
    let mut counts = [rows, columns].map(|len| len.div_ceil(MAX_PRODUCT_SIDE));
    loop {
        let tile = [rows.div_ceil(counts[0]), columns.div_ceil(counts[1])];
        let (tiles, longer) = (matrices * counts[0] * counts[1], usize::from(tile[1] > tile[0]));
        let is_even = tiles.is_multiple_of(threads::count()) || tiles >= 4 * threads::count();
        if is_even || tile[longer] < 2 * MIN_PRODUCT_SIDE {
            return tile;
        }
        counts[longer] += 1;
    }
}

pub fn run(
    work: &Work,
    Contraction { functions, layout, is_product, .. }: &Contraction,
) -> Result<Vec<HostData>> {
    let [batches, rows, columns, depth, span] = work.sizes();
    let (parts, output) =
        (depth.div_ceil(span), Output::new(layout, work.launch.arguments.output_len)?);
    let ([high, wide], slab) = match (is_product, columns.min(work.lanes)) {
        (true, _) => (product_tile([batches * parts, rows, columns]), PRODUCT_SLAB.min(span)),
        (false, wide) => {
            ([rows.min(work.lanes / wide * BLOCKS_PER_TILE), wide], FOLD_SLAB.min(span))
        }
    };
    let (down, across) = (rows.div_ceil(high), columns.div_ceil(wide));
    let room = |function: usize, len| {
        Rows::new(
            [&work.launch.kernel.producer]
                .into_iter()
                .chain(functions)
                .nth(function)
                .into_iter()
                .flat_map(|it| it.output_types()),
            len,
        )
    };
    let (mut init, mut first_sum) = (work.machine(INIT), room(INIT, 1));
    init.combine(1, |_| &[], &mut first_sum, 0)?;
    let first_sum = first_sum.get(0);

    let job = |_, tiles: Range<usize>| {
        let side = |(function, len)| Side {
            work,
            function,
            producer: work.machine(function),
            elements: room(function, len * slab),
        };
        let (mut sides, mut sums, mut finish) = (
            [(LEFT, high), (RIGHT, wide)].map(side),
            room(STEP, high * wide),
            work.machine(FINISH),
        );
        let mut stepper = (!is_product).then(|| Stepper {
            step: work.machine(STEP),
            operands: [room(LEFT, work.lanes), room(RIGHT, slab * work.lanes)],
            sums: [(); 2].map(|()| room(STEP, work.lanes)),
        });
        for tile in tiles {
            let (matrix, top, left) =
                (tile / across / down, tile / across % down * high, tile % across * wide);
            let (batch, from, high, wide) = (
                matrix / parts,
                matrix % parts * span,
                high.min(rows - top),
                wide.min(columns - left),
            );
            sums.fill(0, high * wide, &first_sum);
            for steps in cut(from..depth.min(from + span), slab) {
                let slabs = [
                    Slab {
                        start: (batch * rows + top) * depth + steps.start,
                        pitch: depth,
                        shape: [high, steps.len()],
                    },
                    Slab {
                        start: (batch * depth + steps.start) * columns + left,
                        pitch: columns,
                        shape: [steps.len(), wide],
                    },
                ];
                match &mut stepper {
                    Some(stepper) => stepper.fold(&mut sides, slabs, &mut sums),
                    None => multiply(&mut sides, slabs, &mut sums),
                }?;
            }
            let (stretches, count) = if wide == columns { (1, high * wide) } else { (high, wide) };
            for row in 0..stretches {
                let first = (matrix * rows + top + row) * columns + left;
                // SAFETY: a tile is its job's alone.
                unsafe {
                    work.finish(&mut finish, first..first + count, (&sums, row * wide), &output)
                }?;
            }
        }
        Ok(())
    };
    Work::jobs(batches * parts * down * across, STEPS_PER_JOB.div_ceil(high * wide * span), job)?;
    // SAFETY: the tiles cover all results, and none failed.
    Ok(unsafe { output.finish() })
}
