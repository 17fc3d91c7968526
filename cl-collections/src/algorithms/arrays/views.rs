//! Steps that move no data. Nearly all are one index map.

use std::ops::{Bound, Range};

use super::{Array, Shape, len_of};
use crate::algorithms::sources::indices;
use crate::algorithms::views::checked_indices;
use crate::algorithms::{invalid, zip};
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Loops, Operation, Recipe};
use crate::ir::{Axis, Beyond, IndexMap};
use crate::stage::untyped::{Term, arguments, function};

impl Array {
    pub(super) fn viewed(&self, mut map: IndexMap, shape: &[usize]) -> Result<Array> {
        if len_of(shape)? == 0 {
            return self.zeros(&self.elements.layout, shape);
        }
        let mut source = self.elements.clone();
        // A view of a view is one, so that a loop that makes more gets no new kernel.
        if let Some(recipe) = source.recipe()
            && let Operation::Reindex(inner) = &recipe.operation
            && recipe.body.function.outputs.is_empty()
            && recipe.inputs[0].length.is_static
            // The planner stores a costly part that is repeated, if it is a step of its own.
            && (source.loops != Loops::Skipped || map.len() <= map.source_len())
            && let Some(both) = map.then(inner)
        {
            (source, map) = (Handle::of(recipe.inputs[0].node()), both);
        }
        let operation = match map.is_identity() {
            true if source.id() == self.elements.id() => return Ok(Array::new(source, shape)),
            true => Operation::Alias,
            false => Operation::Reindex(Box::new(map)),
        };
        Ok(Array::new(
            self.elements.derive(source.layout.clone(), Recipe::new(operation, &[&source]))?,
            shape,
        ))
    }

    /// The view in which one axis is `changed`.
    fn along(&self, axis: usize, changed: impl FnOnce(Axis) -> Axis) -> Result<Array> {
        self.around(axis)?;
        let mut map = IndexMap::of(&self.shape);
        map.axes[axis] = changed(map.axes[axis]);
        let shape = self.shape_with(axis, map.axes[axis].len);
        Ok(Array { is_transposed: self.is_transposed, ..self.viewed(map, &shape)? })
    }

    pub fn permuted(&self, order: &[usize]) -> Result<Array> {
        let (rank, own) = (self.shape.len(), IndexMap::of(&self.shape).axes);
        if !(0..rank).all(|axis| order.contains(&axis)) {
            return invalid(&format!(
                "{order:?} does not name each axis of the shape {:?} once",
                self.shape
            ));
        }
        let shape = Shape::from_iter(order.iter().map(|&axis| self.shape[axis]));
        let permuted =
            self.viewed(IndexMap { axes: order.iter().map(|&axis| own[axis]).collect() }, &shape)?;
        let swaps = rank > 1 && order[rank - 2..] == [rank - 1, rank - 2];
        Ok(Array { is_transposed: swaps && !self.is_transposed, ..permuted })
    }

    /// With one axis in another place, and the others in their order.
    pub(super) fn moved(&self, from: usize, to: usize) -> Result<Array> {
        let mut order = Shape::from_iter((0..self.shape.len()).filter(|&axis| axis != from));
        order.insert(to, from);
        self.permuted(&order)
    }

    pub fn slice_between(&self, axis: usize, bounds: [Bound<usize>; 2]) -> Result<Array> {
        let start = match bounds[0] {
            Bound::Included(start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bounds[1] {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(end) => end,
            Bound::Unbounded => self.around(axis)?[1],
        };
        self.slice(axis, start..end)
    }

    pub(super) fn slice(&self, axis: usize, range: Range<usize>) -> Result<Array> {
        if range.end > self.around(axis)?[1] || range.start > range.end {
            return invalid(&format!(
                "axis {axis} of the shape {:?} has no range {range:?}",
                self.shape
            ));
        }
        self.along(axis, |it| Axis { len: range.len(), start: range.start as isize, ..it })
    }

    pub fn step_by(&self, axis: usize, step: usize) -> Result<Array> {
        if step == 0 {
            return invalid("`step_axis` needs a step of at least 1");
        }
        self.along(axis, |it| Axis {
            len: it.len.div_ceil(step),
            step: if step < it.len { step as isize } else { 1 },
            ..it
        })
    }

    pub fn reversed(&self, axis: usize) -> Result<Array> {
        self.along(axis, |it| Axis { start: it.len as isize - 1, step: -1, ..it })
    }

    pub fn rolled(&self, axis: usize, shift: isize) -> Result<Array> {
        let start =
            |len: usize| (-i128::from(shift as i64)).rem_euclid(len.max(1) as i128) as isize;
        self.along(axis, |it| Axis { start: start(it.len), beyond: Some(Beyond::Wrap), ..it })
    }

    pub fn at(&self, axis: usize, index: usize) -> Result<Array> {
        if index >= self.around(axis)?[1] {
            return invalid(&format!(
                "axis {axis} of the shape {:?} has no index {index}",
                self.shape
            ));
        }
        self.slice(axis, index..index + 1)?.reshape(&self.shape_without(axis))
    }

    pub fn with_axis(&self, axis: usize) -> Result<Array> {
        let Some((before, after)) = self.shape.split_at_checked(axis) else {
            return invalid(&format!("the shape {:?} cannot get a new axis {axis}", self.shape));
        };
        self.reshape(&[before, &[1], after].concat())
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Array> {
        if *self.shape == *shape {
            return Ok(self.clone());
        }
        let (own, added) =
            (IndexMap::of(&self.shape).axes, shape.len().checked_sub(self.shape.len()));
        let axis = |(at, &len): (usize, &usize)| match at.checked_sub(added?).map(|at| own[at]) {
            Some(own) if own.len != 1 => (own.len == len).then_some(own),
            _ => Some(Axis::repeating(len)),
        };
        match shape.iter().enumerate().map(axis).collect() {
            Some(axes) => self.viewed(IndexMap { axes }, shape),
            None => invalid(&format!("the shape {:?} does not stretch to {shape:?}", self.shape)),
        }
    }

    /// A border that is a value has those `scalars`, and clamps.
    pub fn padded(
        &self,
        widths: &[usize],
        beyond: Beyond,
        scalars: Option<&[u64]>,
    ) -> Result<Array> {
        let (mut map, layout) = (IndexMap::of(&self.shape), &self.elements.layout);
        for (axis, &width) in map.axes.iter_mut().zip(widths).filter(|&(_, &width)| width > 0) {
            let len = width.saturating_mul(2).saturating_add(axis.len);
            *axis =
                Axis { len, start: (width as isize).wrapping_neg(), beyond: Some(beyond), ..*axis };
        }
        let shape = Shape::from_iter(map.axes.iter().map(|axis| axis.len));
        match scalars {
            None if self.len() == 0 && len_of(&shape)? > 0 => invalid(&format!(
                "the shape {:?} has no elements to pad with; use `Border::Value`",
                self.shape
            )),
            None => self.viewed(map, &shape),
            Some(scalars) if len_of(&shape)? == 0 || self.len() == 0 => {
                self.beside_filled(layout, scalars, &shape)
            }
            Some(scalars) => {
                let border: Body = function(&[], &|_| arguments(layout, scalars))?;
                let padded = self.elements.apply(
                    Operation::Reindex(Box::new(map)),
                    border,
                    layout.clone(),
                    Keep::Never,
                )?;
                Ok(Array::new(padded, &shape))
            }
        }
    }

    /// The coordinates of an array of `[outer, len, inner]` that runs where this one does.
    fn frame(&self, shape: [usize; 3]) -> Result<Array> {
        Ok(Array::new(self.elements.beside(&indices(len_of(&shape)? as u128)?)?, &shape))
    }

    /// There are `count` of the `chosen` indices.
    pub fn select(&self, axis: usize, chosen: &Handle, count: usize) -> Result<Array> {
        let ([outer, len, inner], shape) = (self.around(axis)?, self.shape_with(axis, count));
        let chosen = Array::of(chosen, &[count])?.elements;
        let chosen = checked_indices(&self.elements.beside(&indices(len as u128)?)?, &chosen)?;
        let frame = self.frame([outer, count, inner])?;
        let places =
            zip(&[&frame.coordinate(0)?, &frame.spread(1, chosen)?, &frame.coordinate(2)?], true)?;
        let places = places
            .map(&|at| vec![(at[0] * Term::count(len) + at[1]) * Term::count(inner) + at[2]])?;
        Ok(Array::new(self.elements.at(&places, Keep::IfReused)?, &shape))
    }

    pub fn concatenate(&self, axis: usize, other: &Array) -> Result<Array> {
        let [outer, len, inner] = self.around(axis)?;
        if self.shape_without(axis) != other.shape_without(axis) {
            return self.misfit(other, &format!("differ in another axis than {axis}"));
        }
        let (shape, both) =
            (self.shape_with(axis, len + other.shape[axis]), self.elements.chain(&other.elements)?);
        if len_of(&shape)? == 0 || outer == 1 {
            return Ok(Array::new(both, &shape));
        }
        let (head, tail) = (len * inner, other.shape[axis] * inner);
        let frame = self.frame([outer, head + tail, 1])?;
        let places = zip(&[&frame.coordinate(0)?, &frame.coordinate(1)?], true)?.map(&|at| {
            let in_tail = at[0] * Term::count(tail) + Term::count(self.len() - head);
            vec![at[1].lt(Term::count(head)).select(at[0] * Term::count(head), in_tail) + at[1]]
        })?;
        Ok(Array::new(both.at(&places, Keep::Never)?, &shape))
    }
}
