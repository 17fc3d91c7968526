//! [`CLArray`]: its sources and its element-wise steps, with a file for each other family.

mod axes;
#[cfg(feature = "num-complex-04")]
mod fourier;
#[cfg(feature = "image-025")]
mod image;
#[cfg(feature = "ndarray-017")]
mod ndarray;
mod operators;
mod products;
mod results;
mod views;

use std::fmt;
use std::marker::PhantomData;

pub use self::views::Border;
use super::CLVec;
use super::derive::finished;
use crate::algorithms::arrays::Array;
use crate::element::{Describe, layout_of, to_bits};
use crate::error::Result;
use crate::graph::Handle;
use crate::site;
use crate::stage::{self, Capture, Element, Shaped, Slice, Source, Staged, Val, erase};

/// An array of 1 to 6 dimensions, in row-major order: a [`CLVec`] with a shape.
///
/// It is as lazy as that is. Views move no data, and element-wise steps are part of the kernels
/// around them. A wrong shape or axis is an error when a result is read. [The manual](crate::manual::arrays) has
/// NumPy's and ndarray's equivalents.
///
/// ```
/// use cl_collections::prelude::*;
///
/// let x = CLVec::from([1.0f32, 1.0, 0.0, 1000.0]).reshape([2, 2]);
/// let e = (&x - &x.max_axis(1).insert_axis(1)).map(|v| v.exp());
/// let softmax = &e / &e.sum_axis(1).insert_axis(1);
/// assert_eq!(softmax.to_vec()?, [0.5, 0.5, 0.0, 1.0]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
///
/// `+`, `-`, `*`, `/`, `%`, their assignments and negation work between arrays, which stretch as in
/// [`zip`](Self::zip), and with values and scalars. Under [`cl!`](crate::cl) a captured array has
/// `a[[i, j]]`, which is checked on each axis, and `a.shape()`.
pub struct CLArray<T, const D: usize> {
    flat: CLVec<T>,
    shape: [usize; D],
    is_transposed: bool,
}

/// The elements of a step's result, and whether it is transposed. It fills in the `shape`.
fn unpacked(array: Result<Array>, describe: Describe, shape: &mut [usize]) -> (Handle, bool) {
    let is_transposed = array.as_ref().is_ok_and(|array| array.is_transposed);
    array.iter().for_each(|array| shape.copy_from_slice(&array.shape));
    (finished(array.map(|array| array.elements), describe), is_transposed)
}

fn packed(elements: &Handle, shape: &[usize], is_transposed: bool) -> Result<Array> {
    elements.check().map(|()| Array { is_transposed, ..Array::new(elements.clone(), shape) })
}

impl<T: Element> CLVec<T> {
    /// The elements as an array, in row-major order. Their number must be the shape's.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.get([1, 0])?, Some(3));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn reshape<const D: usize>(&self, shape: [usize; D]) -> CLArray<T, D> {
        CLArray::new(site::at_caller(|| Array::of(&self.handle, &shape)), self.has_fast_math)
    }
}

impl<T: Element, const D: usize> CLArray<T, D> {
    fn new(array: Result<Array>, has_fast_math: bool) -> Self {
        const { assert!(1 <= D && D <= 6, "a `CLArray` has 1 to 6 dimensions") };
        let mut shape = [0; D];
        let (handle, is_transposed) = unpacked(array, T::describe, &mut shape);
        CLArray {
            flat: CLVec { handle, has_fast_math, element: PhantomData },
            shape,
            is_transposed,
        }
    }

    fn untyped(&self) -> Result<Array> {
        packed(&self.flat.handle, &self.shape, self.is_transposed)
    }

    #[track_caller]
    fn derive<U: Element, const E: usize>(
        &self,
        step: impl FnOnce(&Array) -> Result<Array>,
    ) -> CLArray<U, E> {
        CLArray::new(site::at_caller(|| step(&self.untyped()?)), self.flat.has_fast_math)
    }

    /// Other elements in this shape.
    fn with<U>(&self, flat: CLVec<U>) -> CLArray<U, D> {
        CLArray { flat, shape: self.shape, is_transposed: self.is_transposed }
    }

    /// What `f` gives for the coordinates of each element. Nothing is stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLArray::from_shape_fn([2, 2], cl!(|[i, j]| 10 * i + j));
    /// assert_eq!(a.to_vec()?, [0, 1, 10, 11]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn from_shape_fn<R: Staged<Elem = T>>(
        shape: [usize; D],
        f: impl Fn([Val<usize>; D]) -> R,
    ) -> Self {
        let tabulated =
            || Array::tabulated(layout_of::<T>(), erase::unary::<[usize; D], R>(f)?, &shape);
        CLArray::new(site::at_caller(tabulated), false)
    }

    /// One value throughout. Nothing is stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLArray::from_elem([2, 3], 7).sum()?, 42);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn from_elem(shape: [usize; D], value: T) -> Self {
        CLArray::new(
            site::at_caller(|| Array::filled(&layout_of::<T>(), &to_bits(&value), &shape)),
            false,
        )
    }

    /// Applies `f` to each element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.map(|x| x * x).to_vec()?, [0, 1, 4, 9, 16, 25]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn map<R: Staged>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> CLArray<R::Elem, D> {
        self.with(self.flat.map(f))
    }

    /// Pairs the elements with `other`'s. As in NumPy, an axis of length 1 stretches, on either side,
    /// and an `other` of fewer dimensions stretches over the leading axes.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let (a, b) = (CLVec::from([1, 2]).reshape([2, 1]), CLVec::from([7, 8]).reshape([2]));
    /// assert_eq!(a.zip(&b).to_vec()?, [(1, 7), (1, 8), (2, 7), (2, 8)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn zip<U: Element, const E: usize>(&self, other: &CLArray<U, E>) -> CLArray<(T, U), D> {
        const {
            assert!(
                E <= D,
                "the left array needs as many dimensions as the right; use `insert_axis`"
            )
        };
        self.derive(|left| left.zip(&other.untyped()?))
    }

    /// Pairs each element with its coordinates, which come first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::from([7, 8]).reshape([2, 1]);
    /// assert_eq!(a.indexed().to_vec()?, [([0, 0], 7), ([1, 0], 8)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn indexed(&self) -> CLArray<([usize; D], T), D> {
        self.derive(|array| array.indexed(&layout_of::<([usize; D], T)>()))
    }

    /// What `f` gives for each place where a window of this shape fits, so each axis gets shorter
    /// by the window's less one; [`pad`](Self::pad) first to keep the shape. `f` needs
    /// [`cl!`](crate::cl), and reads the window as `w[[i, j]]`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::from([1, 2, 4]).reshape([1, 3]).pad([0, 1], Border::Clamp);
    /// assert_eq!(a.stencil([1, 3], cl!(|w| w[[0, 2]] - w[[0, 0]])).to_vec()?, [1, 3, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn stencil<R: Staged>(
        &self,
        shape: [usize; D],
        f: impl Fn(Val<Shaped<Slice<T>, D>>) -> R,
    ) -> CLArray<R::Elem, D> {
        let body = |window: stage::Window| {
            let body = stage::of_window(window, &|window| f(window.retype()).pack().untyped());
            erase::relaxed(body, self.flat.has_fast_math)
        };
        self.derive(|array| array.stencil(&shape, layout_of::<R::Elem>(), &body))
    }
}

impl<T, const D: usize> Clone for CLArray<T, D> {
    fn clone(&self) -> Self {
        CLArray { flat: self.flat.clone(), ..*self }
    }
}

/// Shows the shape, and computes nothing.
impl<T, const D: usize> fmt::Debug for CLArray<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct(&format!("CLArray<{}, {D}>", std::any::type_name::<T>()));
        match self.flat.handle.check() {
            Ok(()) => shown.field("shape", &self.shape).finish_non_exhaustive(),
            Err(error) => shown.field("error", &error).finish(),
        }
    }
}

impl<T: Element, const D: usize> Capture<()> for CLArray<T, D> {
    type Elem = Shaped<Slice<T>, D>;

    fn capture(&self, source: Source) -> Val<Self::Elem> {
        stage::shaped(Capture::<()>::capture(&self.flat, source).untyped(), &self.shape).retype()
    }
}

stage::in_kernel!([T: Element, const D: usize] CLArray<T, D> => Shaped<Slice<T>, D>;);
stage::placeholders!([T: Element, const D: usize] CLArray<T, D> => CLArray { flat: CLVec::default(), shape: [0; D], is_transposed: false };);
