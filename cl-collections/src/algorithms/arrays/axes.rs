//! Reduces, scans and sorts along an axis.

use super::Array;
use crate::algorithms::prefixes::{scan, scan_segments};
use crate::algorithms::segments;
use crate::algorithms::{Operator, Reducer, extremes, invalid, zip};
use crate::device::Limits;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{Arguments, Layout, Monoid, Primitive, Ty};
use crate::stage::untyped::Term;
use crate::stage::{Key, Total};

/// So many scans side by side keep a device busy, though each runs in order.
const MIN_SCANS_ON_CPU: usize = 32;
const MIN_SCANS_ON_GPU: usize = 1024;
/// A scan this short always runs in order.
const MAX_SHORT_SCAN: usize = 16;

/// The narrowest type for indices below `len`.
fn index_type(len: usize) -> Ty {
    if len <= u32::MAX as usize { Ty::U32 } else { Ty::USIZE }
}

impl Array {
    /// As `around`, for an axis that must have elements.
    fn filled_axis(&self, axis: usize) -> Result<[usize; 3]> {
        match self.around(axis)? {
            [_, 0, _] => invalid(&format!(
                "axis {axis} of the shape {:?} is empty, so it has a sum but no other reduce",
                self.shape
            )),
            sizes => Ok(sizes),
        }
    }

    fn totals(&self, axis: usize, reducer: Reducer) -> Result<Array> {
        let ([_, len, inner], shape) = (self.filled_axis(axis)?, self.shape_without(axis));
        match self.len() {
            0 => self.zeros(&self.elements.layout, &shape),
            _ if len == 1 => self.reshape(&shape),
            _ => Ok(Array::new(reducer.along(&self.elements, len, inner)?, &shape)),
        }
    }

    pub fn reduce(&self, axis: usize, operator: &Operator) -> Result<Array> {
        match operator.checked {
            None => self.totals(axis, Reducer::new(operator.wrapping.clone())),
            // Only a scan has the overflows of Rust's fold.
            Some(_) => self.scan(axis, operator)?.at(axis, self.filled_axis(axis)?[1] - 1),
        }
    }

    /// With `is_mean` the sum is divided by the length.
    pub fn sum(&self, axis: usize, total: &Total, is_mean: bool) -> Result<Array> {
        let ([_, len, _], layout) = (self.around(axis)?, &self.elements.layout);
        if len == 0 && !is_mean {
            return self.zeros(layout, &self.shape_without(axis));
        }
        let total = &if is_mean { total.with_wide_integers() } else { total.clone() };
        let start = |start| {
            self.elements.apply(Operation::Map, start?, total.partial_layout(), Keep::Never)
        };
        let partials = total.start().map(start).transpose()?;
        let is_plain = partials.is_none() && !is_mean;
        let sums = self.with(partials.unwrap_or_else(|| self.elements.clone()));
        let sums = sums.totals(axis, Reducer::new(total.operator()?))?;
        if is_plain {
            return Ok(sums);
        }
        let finish = |partial: &[Term]| match is_mean {
            true => total.mean(partial, len),
            false => total.finished(Term::flag(true), partial),
        };
        Ok(sums.with(sums.elements.step(Operation::Map, layout, Keep::IfReused, &finish)?))
    }

    /// The first position with the largest or the smallest key. A NaN loses.
    pub fn position_of_extreme(&self, axis: usize, key: &Key, is_largest: bool) -> Result<Array> {
        let ty = index_type(self.filled_axis(axis)?[1]);
        let ranks = zip(&[&self.coordinate(axis)?, &self.elements], true)?.map(&|row| {
            // As `==` has it, the zeros are equal. Adding 0.0 makes them one.
            let unsigned = |&x: &Term| if x.ty.is_float() { x + x.like(0) } else { x };
            let mut rank =
                extremes::rank(key, &Vec::from_iter(row[1..].iter().map(unsigned)), is_largest);
            rank.push(!row[0].cast(ty));
            rank
        })?;
        let best = self.with(ranks.clone()).totals(axis, extremes::greatest(&ranks.layout)?)?;
        let position = |rank: &[Term]| vec![(!rank[rank.len() - 1]).cast(Ty::USIZE)];
        Ok(best.with(best.elements.step(
            Operation::Map,
            &Layout::of([Ty::USIZE]),
            Keep::IfReused,
            &position,
        )?))
    }

    pub fn scan(&self, axis: usize, operator: &Operator) -> Result<Array> {
        let ([_, len, inner], layout) = (self.around(axis)?, self.elements.layout.clone());
        Ok(self.with(match self.len() {
            all if all == 0 || len == 1 => self.elements.clone(),
            all if all == len => scan(&self.elements, operator)?,
            _ => self.elements.apply(
                Operation::AxisScan { len, inner },
                operator.as_written().clone(),
                layout,
                Keep::Never,
            )?,
        }))
    }

    pub fn sorted(&self, axis: usize, key: &Key) -> Result<Array> {
        let [outer, len, inner] = self.around(axis)?;
        if self.len() == 0 || len == 1 {
            return Ok(self.clone());
        }
        let rows =
            self.reshape(&[outer, len, inner])?.moved(1, 2)?.reshape(&[outer * inner, len])?;
        let offsets = rows
            .elements
            .counting(outer * inner + 1)?
            .map(&|row| vec![row[0] * Term::count(len)])?;
        let rows = segments::sort(&rows.elements, &offsets, key.clone())?;
        Array::new(rows, &[outer, inner, len]).moved(2, 1)?.reshape(&self.shape)
    }
}

/// An `Operation::AxisScan`. Many scans run side by side, each in order. A few long ones, or a GPU's
/// rows, are the segments of one scan.
pub fn lower_scan(
    input: &Handle,
    [len, inner]: [usize; 2],
    operator: &Body,
    limits: Limits,
) -> Result<Handle> {
    let (all, layout) = (input.len_or_expected(), input.layout.clone());
    let is_in_order = len <= MAX_SHORT_SCAN
        || match limits.is_cpu {
            true => all / len >= MIN_SCANS_ON_CPU || (inner == 1 && operator.function.is_sum()),
            false => all / len >= MIN_SCANS_ON_GPU && inner > 1,
        };
    let sizes = [all / len / inner, len, inner];
    if is_in_order {
        let monoid = Monoid { identity: vec![0; input.scalars()], ..Monoid::default() };
        let arguments = Arguments { output_len: all, sizes: sizes.into(), ..Arguments::default() };
        return input.primitive(
            (Primitive::AxisScan(monoid, layout.clone()), arguments),
            operator.clone(),
            layout,
        );
    }
    let rows = Array::new(input.clone(), &sizes).moved(1, 2)?;
    let starts = rows.coordinate(2)?.map(&|position| vec![position[0].is(0)])?;
    let scanned = scan_segments(
        &rows.elements,
        Some(&starts),
        &Operator::written_as(operator.clone()),
        false,
    )?;
    Ok(rows.with(scanned).moved(2, 1)?.elements)
}
