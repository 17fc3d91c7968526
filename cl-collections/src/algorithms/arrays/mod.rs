//! Arrays: a row-major collection and its shape.

mod axes;
#[cfg(feature = "num-complex-04")]
mod fourier;
mod products;
mod stencils;
mod views;

use smallvec::SmallVec;

pub use self::axes::lower_scan;
#[cfg(feature = "num-complex-04")]
pub use self::fourier::lower_transform;
use super::sources::{indices, repeated};
use super::{invalid, zip};
use crate::error::{Error, Result};
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{Axis, IndexMap, Layout};

pub type Shape = SmallVec<[usize; 6]>;

/// Its length is static.
#[derive(Clone)]
pub struct Array {
    pub elements: Handle,
    pub shape: Shape,
    /// Whether it was made by swapping its last two axes, and so is quicker to read swapped back.
    pub is_transposed: bool,
}

/// The number of elements. As in ndarray, the axes that are not empty must fit by themselves.
fn len_of(shape: &[usize]) -> Result<usize> {
    let product = shape.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1)));
    match product.filter(|&product| product <= isize::MAX as usize) {
        Some(_) => Ok(shape.iter().product()),
        None => invalid(&format!(
            "the shape {shape:?} has too many elements; the most is {}",
            isize::MAX
        )),
    }
}

impl Array {
    pub fn new(elements: Handle, shape: &[usize]) -> Array {
        Array { elements, shape: shape.into(), is_transposed: false }
    }

    /// A length that depends on the data is checked when it is known.
    pub fn of(elements: &Handle, shape: &[usize]) -> Result<Array> {
        elements.check()?;
        let (len, own) = (len_of(shape)?, elements.length.expected);
        let elements = match elements.length.is_static {
            true if own != len => return Err(Error::wrong_length(&[own], shape)),
            true => elements.clone(),
            false => {
                let check = Operation::Reindex(Box::new(IndexMap::of(shape)));
                let keep = if len == 0 { Keep::Always } else { Keep::Never };
                elements.apply(check, Body::default(), elements.layout.clone(), keep)?
            }
        };
        Ok(Array::new(elements, shape))
    }

    pub fn filled(layout: &Layout, scalars: &[u64], shape: &[usize]) -> Result<Array> {
        Ok(Array::new(repeated(layout, scalars, len_of(shape)?)?, shape))
    }

    /// What `body` gives for the coordinates of each element.
    pub fn tabulated(layout: Layout, body: Body, shape: &[usize]) -> Result<Array> {
        let all = Array::new(indices(len_of(shape)? as u128)?, shape);
        Ok(Array::new(all.coordinates()?.apply(Operation::Map, body, layout, Keep::Never)?, shape))
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Array> {
        match len_of(shape)? == self.len() {
            true => Ok(Array::new(self.elements.clone(), shape)),
            false => Err(Error::wrong_length(&self.shape, shape)),
        }
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn with(&self, elements: Handle) -> Array {
        Array::new(elements, &self.shape)
    }

    /// Another array where this one runs, with one value throughout.
    fn beside_filled(&self, layout: &Layout, scalars: &[u64], shape: &[usize]) -> Result<Array> {
        let filled = Array::filled(layout, scalars, shape)?;
        Ok(filled.with(self.elements.beside(&filled.elements)?))
    }

    fn zeros(&self, layout: &Layout, shape: &[usize]) -> Result<Array> {
        self.beside_filled(layout, &vec![0; layout.scalars.len()], shape)
    }

    /// The numbers of elements before, along and after an axis.
    fn around(&self, axis: usize) -> Result<[usize; 3]> {
        let Some(&len) = self.shape.get(axis) else {
            return invalid(&format!("the shape {:?} has no axis {axis}", self.shape));
        };
        Ok([self.shape[..axis].iter().product(), len, self.shape[axis + 1..].iter().product()])
    }

    fn shape_with(&self, axis: usize, len: usize) -> Shape {
        let mut shape = self.shape.clone();
        shape[axis] = len;
        shape
    }

    fn shape_without(&self, axis: usize) -> Shape {
        [&self.shape[..axis], &self.shape[axis + 1..]].concat().into()
    }

    /// `values`, one for each position along an axis, repeated to this shape.
    fn spread(&self, axis: usize, values: Handle) -> Result<Handle> {
        let own = |(at, &len): (usize, &usize)| {
            if at == axis { Axis::whole(len, 1) } else { Axis::repeating(len) }
        };
        let map = IndexMap { axes: self.shape.iter().enumerate().map(own).collect() };
        Ok(Array::new(values, &[self.shape[axis]]).viewed(map, &self.shape)?.elements)
    }

    fn coordinate(&self, axis: usize) -> Result<Handle> {
        self.spread(axis, self.elements.beside(&indices(self.shape[axis] as u128)?)?)
    }

    fn coordinates(&self) -> Result<Handle> {
        let all = (0..self.shape.len()).map(|axis| self.coordinate(axis));
        zip(&Vec::from_iter(&all.collect::<Result<Vec<_>>>()?), true)
    }

    /// Each element after its coordinates, as `layout` has them.
    pub fn indexed(&self, layout: &Layout) -> Result<Array> {
        let pairs = zip(&[&self.coordinates()?, &self.elements], true)?;
        Ok(self.with(pairs.map_to(layout, &<[_]>::to_vec)?))
    }

    /// The shape to which both stretch.
    fn common_shape(&self, other: &Array, except_last: usize) -> Result<Shape> {
        let rank = self.shape.len().max(other.shape.len());
        let len = |shape: &Shape, axis: usize| {
            (axis + shape.len()).checked_sub(rank).map_or(1, |at| shape[at])
        };
        let common = (0..rank - except_last).map(|axis| {
            match (len(&self.shape, axis), len(&other.shape, axis)) {
                (1, len) | (len, 1) => Some(len),
                (left, right) => (left == right).then_some(left),
            }
        });
        common
            .collect::<Option<_>>()
            .map_or_else(|| self.misfit(other, "do not stretch to one shape"), Ok)
    }

    fn misfit<R>(&self, other: &Array, reason: &str) -> Result<R> {
        invalid(&format!("the shapes {:?} and {:?} {reason}", self.shape, other.shape))
    }

    pub fn zip(&self, other: &Array) -> Result<Array> {
        let shape = self.common_shape(other, 0)?;
        let pairs =
            zip(&[&self.broadcast(&shape)?.elements, &other.broadcast(&shape)?.elements], true)?;
        Ok(Array::new(pairs, &shape))
    }

    /// The index of the element at these coordinates, if there is one.
    pub fn index_of(&self, coordinates: &[usize]) -> Option<usize> {
        let mut axes = self.shape.iter().zip(coordinates);
        axes.try_fold(0, |index, (&len, &at)| (at < len).then(|| index * len + at))
    }

    /// The index here of each element of `source`, if that starts at these coordinates.
    pub fn places_of(&self, source: &Array, start: &[usize]) -> Result<Handle> {
        let mut places = self.with(self.elements.beside(&indices(self.len() as u128)?)?);
        for (axis, (&start, &len)) in start.iter().zip(&source.shape).enumerate() {
            let Some(end) = start.checked_add(len).filter(|&end| end <= self.shape[axis]) else {
                return self.misfit(
                    source,
                    &format!("do not fit: from {start}, the second passes the end of axis {axis}"),
                );
            };
            places = places.slice(axis, start..end)?;
        }
        Ok(places.elements)
    }
}
