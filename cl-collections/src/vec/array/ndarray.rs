//! `ndarray`'s arrays. The elements are taken in the order of their memory, and a view restores theirs.

use ndarray::{
    ArcArray, Array, Array1, ArrayBase, ArrayRef, ArrayView, Axis, Data, Dim, Dimension, RawData,
};

use super::CLArray;
use crate::error::{Error, Result};
use crate::stage::Element;
use crate::storage;
use crate::vec::CLVec;

type Shape<const D: usize> = Dim<[usize; D]>;

/// What was done to an array to bring it into the order of its memory.
struct Straightened<const D: usize> {
    shape: [usize; D],
    is_reversed: [bool; D],
    /// Its axes, from that with the longest stride.
    order: [usize; D],
}

fn listed<const D: usize>(items: &[usize]) -> [usize; D] {
    std::array::from_fn(|axis| items[axis])
}

fn dimension<const D: usize>(items: [usize; D]) -> Shape<D>
where
    Shape<D>: Dimension,
{
    let mut dimension = Shape::<D>::zeros(D);
    (0..D).for_each(|axis| dimension[axis] = items[axis]);
    dimension
}

impl<const D: usize> Straightened<D>
where
    Shape<D>: Dimension,
{
    fn of<S: RawData>(mut array: ArrayBase<S, Shape<D>>) -> (Self, ArrayBase<S, Shape<D>>) {
        let (shape, is_reversed) =
            (listed(array.shape()), std::array::from_fn(|axis| array.strides()[axis] < 0));
        for axis in 0..D {
            if is_reversed[axis] {
                array.invert_axis(Axis(axis));
            } else if array.strides()[axis] == 0 && shape[axis] > 1 {
                array.collapse_axis(Axis(axis), 0);
            }
        }
        let mut order = std::array::from_fn(|axis| axis);
        if !array.is_standard_layout() {
            order.sort_by_key(|&axis| -array.strides()[axis]);
        }
        (Straightened { shape, is_reversed, order }, array.permuted_axes(dimension(order)))
    }

    #[track_caller]
    fn restored<T: Element>(&self, flat: CLVec<T>, stored_shape: [usize; D]) -> CLArray<T, D> {
        let (mut array, mut places) = (flat.reshape(stored_shape), [0; D]);
        (0..D).for_each(|place| places[self.order[place]] = place);
        if !places.is_sorted() {
            array = array.permuted_axes(places);
        }
        for axis in (0..D).filter(|&axis| self.is_reversed[axis]) {
            array = array.rev_axis(axis);
        }
        if array.shape() == self.shape { array } else { array.broadcast(self.shape) }
    }
}

fn copied<T: Element, S: Dimension>(array: &ArrayRef<T, S>) -> CLVec<T> {
    if let Some(all) = array.as_slice() {
        return all.into();
    }
    match storage::reserve(array.len()) {
        Ok(mut all) => {
            array.iter().for_each(|&element| all.push(element));
            all.into()
        }
        Err(error) => CLVec::new(Err(error)),
    }
}

struct Contiguous<T, S>(ArcArray<T, S>);

impl<T, S: Dimension> AsRef<[T]> for Contiguous<T, S> {
    fn as_ref(&self) -> &[T] {
        self.0.as_slice().unwrap_or_default()
    }
}

/// Numbers with no gaps between them are shared, in any order of axes. Others are copied.
impl<T: Element, const D: usize> From<ArcArray<T, Shape<D>>> for CLArray<T, D>
where
    Shape<D>: Dimension,
{
    #[track_caller]
    fn from(array: ArcArray<T, Shape<D>>) -> Self {
        let (straightened, array) = Straightened::of(array);
        let shape = listed(array.shape());
        let flat = if array.is_standard_layout() {
            CLVec::from_owner(Contiguous(array))
        } else {
            copied(&array)
        };
        straightened.restored(flat, shape)
    }
}

/// Numbers with no gaps between them are taken without a copy, in any order of axes.
impl<T: Element, const D: usize> From<Array<T, Shape<D>>> for CLArray<T, D>
where
    Shape<D>: Dimension,
{
    #[track_caller]
    fn from(array: Array<T, Shape<D>>) -> Self {
        array.into_shared().into()
    }
}

/// Copies the elements, whatever their strides. Those that a broadcast repeats are copied once.
impl<T: Element, const D: usize> From<ArrayView<'_, T, Shape<D>>> for CLArray<T, D>
where
    Shape<D>: Dimension,
{
    #[track_caller]
    fn from(view: ArrayView<'_, T, Shape<D>>) -> Self {
        let (straightened, view) = Straightened::of(view);
        straightened.restored(copied(&view), listed(view.shape()))
    }
}

impl<T: Element, S: Data<Elem = T>, const D: usize> From<&ArrayBase<S, Shape<D>>> for CLArray<T, D>
where
    Shape<D>: Dimension,
{
    #[track_caller]
    fn from(array: &ArrayBase<S, Shape<D>>) -> Self {
        array.view().into()
    }
}

impl<T: Element, const D: usize> From<&ArrayRef<T, Shape<D>>> for CLArray<T, D>
where
    Shape<D>: Dimension,
{
    #[track_caller]
    fn from(array: &ArrayRef<T, Shape<D>>) -> Self {
        array.view().into()
    }
}

impl<T: Element, const D: usize> CLArray<T, D>
where
    Shape<D>: Dimension,
{
    /// Copies the elements to an array in the standard layout.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(CLArray::from(a.t()).sum_axis(1).to_ndarray()?, ndarray::array![5, 7, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn to_ndarray(&self) -> Result<Array<T, Shape<D>>> {
        Array::from_shape_vec(dimension(self.shape), self.to_vec()?)
            .map_err(|error| Error::InvalidArgument { reason: error.to_string() })
    }
}

impl<T: Element> CLVec<T> {
    /// Copies the elements to an array of one axis.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..3).to_ndarray()?, ndarray::array![0, 1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn to_ndarray(&self) -> Result<Array1<T>> {
        self.to_vec().map(Array1::from_vec)
    }
}
