//! Each job takes a tile of the results through the depth, a slab at a time.

mod product;
mod sides;
mod stepper;

use std::ops::Range;

use self::product::Sums;
use self::sides::{Side, Slab};
use self::stepper::Stepper;
use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::ir::{Contraction, Inst};
use crate::storage::HostData;

const SLAB: usize = 32;
/// So many blocks of results share a slab of the right side.
const BLOCKS_PER_TILE: usize = 16;
const STEPS_PER_JOB: usize = 1 << 20;

/// Of the kernel's functions.
const LEFT: usize = 0;
const RIGHT: usize = 1;
const INIT: usize = 2;
const STEP: usize = 3;
const FINISH: usize = 4;

pub fn run(work: &Work, contraction: &Contraction) -> Result<Vec<HostData>> {
    let Contraction { functions: [_, _, step, finish], layout, is_product, are_transposed, .. } =
        contraction;
    let [batches, rows, columns, depth, span] = work.sizes();
    let (parts, output) =
        (depth.div_ceil(span), Output::new(layout, work.launch.arguments.output_len)?);
    let ([high, wide], slab) = match (is_product, columns.min(work.lanes)) {
        (true, _) => (product::tile([batches * parts, rows, columns]), product::SLAB),
        (false, wide) => ([rows.min(work.lanes / wide * BLOCKS_PER_TILE), wide], SLAB.min(span)),
    };
    let (down, across, ty) =
        (rows.div_ceil(high), columns.div_ceil(wide), step.output_types().next());
    let (mut init, mut first_sum) = (work.machine(INIT), work.room(INIT, 1));
    init.combine(1, |_| &[], &mut first_sum, 0)?;
    let first_sum = first_sum.get(0);
    // A product that is stored as it is needs no room of its own.
    let is_direct = *is_product
        && finish.outputs.len() == 1
        && finish.insts().eq([&Inst::Input(1)])
        && output.as_lanes(0, 0, 1).is_some();

    let job = |_, tiles: Range<usize>| {
        let (mut sides, mut finish) =
            ([LEFT, RIGHT].map(|side| Side::new(work, side)), work.machine(FINISH));
        let mut sums = work.room(STEP, if is_direct { 0 } else { high * wide });
        let mut stepper = (!is_product).then(|| Stepper::new(work, slab));
        for tile in tiles {
            let (matrix, top, left) =
                (tile / across / down, tile / across % down * high, tile % across * wide);
            let (high, wide) = (high.min(rows - top), wide.min(columns - left));
            let (batch, from) = (matrix / parts, matrix % parts * span);
            let first_of = |row: usize| (matrix * rows + top + row) * columns + left;
            if !is_product {
                sums.fill(0, high * wide, &first_sum);
            }
            for steps in cut(from..depth.min(from + span), slab) {
                let lefts = Slab::of(
                    batch,
                    [rows, depth],
                    [top..top + high, steps.clone()],
                    are_transposed[0],
                );
                let rights = Slab::of(
                    batch,
                    [depth, columns],
                    [steps.clone(), left..left + wide],
                    are_transposed[1],
                );
                if let Some(stepper) = &mut stepper {
                    stepper.fold(&mut sides, [lefts, rights], &mut sums)?;
                } else if let Some(ty) = ty {
                    let (start, pitch) =
                        match output.as_lanes(0, first_of(0), wide).filter(|_| is_direct) {
                            Some(start) => (start, columns),
                            None => (sums.address(0, 0, high * wide), wide),
                        };
                    // SAFETY: a tile is its job's alone, and lies inside the output.
                    unsafe {
                        product::multiply(
                            &mut sides,
                            [lefts, rights],
                            Sums { ty, start, pitch },
                            steps.start == from,
                        )
                    }?;
                }
            }
            let (stretches, count) = if wide == columns { (1, high * wide) } else { (high, wide) };
            for (row, first) in (0..stretches).map(first_of).enumerate().filter(|_| !is_direct) {
                // SAFETY: as above.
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
