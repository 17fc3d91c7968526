//! Folds by any operator, with a result in each lane.

use super::sides::{Side, Slab};
use super::{LEFT, RIGHT, STEP};
use crate::error::Result;
use crate::host::machine::Machine;
use crate::host::primitives::{Work, cut};
use crate::host::rows::Rows;

/// What folding a tile takes, beside its sides.
pub struct Stepper<'a> {
    work: &'a Work<'a>,
    step: Machine<'a>,
    /// A block's left elements for one step, and its right elements for each step of a slab.
    operands: [Rows; 2],
    sums: [Rows; 2],
}

impl<'a> Stepper<'a> {
    pub fn new(work: &'a Work<'a>, slab: usize) -> Self {
        let operands = [work.room(LEFT, work.lanes), work.room(RIGHT, slab * work.lanes)];
        Stepper {
            work,
            step: work.machine(STEP),
            operands,
            sums: [(); 2].map(|()| work.room(STEP, work.lanes)),
        }
    }

    /// A block of lanes is a few whole rows of the tile.
    pub fn fold(
        &mut self,
        [left, right]: &mut [Side; 2],
        slabs: [Slab; 2],
        sums: &mut Rows,
    ) -> Result<()> {
        let ([rows, depth], columns, lanes) = (
            slabs[0].upright(slabs[0].shape),
            slabs[1].upright(slabs[1].shape)[1],
            self.work.lanes,
        );
        let (Stepper { step, operands: [lefts, rights], sums: [own, next], .. }, high) =
            (self, (lanes / columns).min(rows));
        left.load(slabs[0])?;
        right.load(slabs[1])?;
        let [[left_row, left_step], [right_step, right_column]] =
            slabs.map(|it| it.upright([it.shape[1], 1]));
        for at in 0..depth {
            for row in 0..high {
                rights.copy_strided(
                    at * lanes + row * columns,
                    columns,
                    &right.elements,
                    (at * right_step, right_column),
                );
            }
        }
        let [of_sum, of_left] = [&*own, &*lefts].map(|rows| rows.types().count());
        for block in cut(0..rows, high) {
            let (first, count) = (block.start * columns, block.len() * columns);
            own.copy(0, count, sums, first);
            for at in 0..depth {
                for scalar in 0..of_left {
                    lefts.spread(
                        scalar,
                        left.elements.lanes(scalar, block.start * left_row + at * left_step),
                        (block.len(), left_row),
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
