//! Steps that move no data.

use std::ops::RangeBounds;

use super::CLArray;
use crate::eager::reading::positions;
use crate::element::to_bits;
use crate::ir::Beyond;
use crate::rank::{Below, Rank};
use crate::stage::{Element, Int};
use crate::vec::CLVec;

/// What [`CLArray::pad`] puts around an array. Each shows `1 2 3` padded by two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border<T> {
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
    /// `1 1 | 1 2 3 | 3 3`
    Clamp,
    /// `3 2 | 1 2 3 | 2 1`, as NumPy's `reflect`.
    Reflect,
    /// `v v | 1 2 3 | v v`
    Value(T),
}

impl<T: Element, const D: usize> CLArray<T, D> {
    /// The same elements, in row-major order, in another shape.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.reshape([3, 2]).get([1, 0])?, Some(2));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reshape<const E: usize>(&self, shape: [usize; E]) -> CLArray<T, E> {
        self.derive(|array| array.reshape(&shape))
    }

    /// The elements in row-major order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.t().flatten().take(3).to_vec()?, [0, 3, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn flatten(&self) -> CLVec<T> {
        self.flat.clone()
    }

    /// The transpose: the axes in the opposite order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.t().to_vec()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn t(&self) -> Self {
        self.permuted_axes(std::array::from_fn(|axis| D - 1 - axis))
    }

    /// The array whose axis `k` is this one's axis `order[k]`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLArray::from_elem([2, 3, 4], 0).permuted_axes([2, 0, 1]).shape(), [4, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn permuted_axes(&self, order: [usize; D]) -> Self {
        self.derive(|array| array.permuted(&order))
    }

    /// A range of one axis. One that passes the end is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.slice_axis(1, 1..).to_vec()?, [1, 2, 4, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Self {
        let bounds = [range.start_bound().cloned(), range.end_bound().cloned()];
        self.derive(|array| array.slice_between(axis, bounds))
    }

    /// Every `step`th position of one axis, from the first. A step of 0 is an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.step_axis(1, 2).to_vec()?, [0, 2, 3, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn step_axis(&self, axis: usize, step: usize) -> Self {
        self.derive(|array| array.step_by(axis, step))
    }

    /// With one axis reversed.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.rev_axis(0).to_vec()?, [3, 4, 5, 0, 1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn rev_axis(&self, axis: usize) -> Self {
        self.derive(|array| array.reversed(axis))
    }

    /// The part at one position of an axis, without that axis.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.index_axis(1, 2).to_vec()?, [2, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn index_axis<const E: usize>(&self, axis: usize, index: usize) -> CLArray<T, E>
    where
        Rank<E>: Below<D>,
    {
        self.derive(|array| array.at(axis, index))
    }

    /// With a new axis of length 1, which is then number `axis`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.insert_axis(1).shape(), [2, 1, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn insert_axis<const E: usize>(&self, axis: usize) -> CLArray<T, E>
    where
        Rank<D>: Below<E>,
    {
        self.derive(|array| array.with_axis(axis))
    }

    /// Stretched to a shape: along axes of length 1, and along new leading ones.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 2]).reshape([2]).broadcast([2, 2]).to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn broadcast<const E: usize>(&self, shape: [usize; E]) -> CLArray<T, E> {
        self.derive(|array| array.broadcast(&shape))
    }

    /// With each element `shift` positions further along an axis, and around its end.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.roll(1, 1).to_vec()?, [2, 0, 1, 5, 3, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn roll(&self, axis: usize, shift: isize) -> Self {
        self.derive(|array| array.rolled(axis, shift))
    }

    /// The parts at these positions of an axis. One out of range is a fault. The shape has to be
    /// known, so this waits for indices whose number depends on the data.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.select(1, &CLVec::from([2u32, 0])).to_vec()?, [2, 0, 5, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn select<I: Int>(&self, axis: usize, indices: &CLVec<I>) -> Self {
        self.derive(|array| array.select(axis, &indices.handle, positions(&indices.handle)?))
    }

    /// This array and then `other`, along an axis. Their other axes must be equally long.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.concatenate(1, &CLArray::from_elem([2, 1], 9)).to_vec()?, [0, 1, 2, 9, 3, 4, 5, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn concatenate(&self, axis: usize, other: &Self) -> Self {
        self.derive(|array| array.concatenate(axis, &other.untyped()?))
    }

    /// With so many more positions at both ends of each axis.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::from([1, 2, 3]).reshape([3]);
    /// assert_eq!(a.pad([2], Border::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn pad(&self, widths: [usize; D], border: Border<T>) -> Self {
        let (beyond, value) = match border {
            Border::Wrap => (Beyond::Wrap, None),
            Border::Clamp => (Beyond::Clamp, None),
            Border::Reflect => (Beyond::Reflect, None),
            Border::Value(value) => (Beyond::Clamp, Some(to_bits(&value))),
        };
        self.derive(|array| array.padded(&widths, beyond, value.as_deref()))
    }
}
