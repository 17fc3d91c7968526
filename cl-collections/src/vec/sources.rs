//! Making a collection.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::CLVec;
use crate::algorithms::sources;
use crate::element::{Plain, layout_of, to_bits};
use crate::error::Result;
use crate::graph::Handle;
use crate::random::draws::{Random, draw, normal};
use crate::stage::{Element, Float, Int, erase};
use crate::storage::{Shared, Stored};
use crate::{device, site};

/// `a..b` or `a..=b`.
pub trait IntRange<T> {
    /// The first integer, and the one after the last.
    fn ends(self) -> (T, i128);
}

fn wide<T: Int>(value: T) -> i128 {
    T::TY.integer(value.to_raw())
}

impl<T: Int> IntRange<T> for Range<T> {
    fn ends(self) -> (T, i128) {
        (self.start, wide(self.end))
    }
}

impl<T: Int> IntRange<T> for RangeInclusive<T> {
    fn ends(self) -> (T, i128) {
        (*self.start(), if self.is_empty() { wide(*self.start()) } else { wide(*self.end()) + 1 })
    }
}

impl<T: Element> CLVec<T> {
    fn from_stored(stored: Result<Stored>) -> Self {
        CLVec::new(
            stored.map(|stored| Handle::stored(layout_of::<T>(), device::installed(), stored)),
        )
    }

    /// The elements of anything that has a slice of them, such as a mapped file. Numbers, and arrays
    /// of them, are read where they lie.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let owner: Box<[u8]> = Box::new([1, 2]);
    /// assert_eq!(CLVec::from_owner(owner).sum()?, 3);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn from_owner(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        CLVec::from_stored(T::store_shared(Shared::new(owner)))
    }

    /// `len` copies of `value`. Nothing is stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::repeat_n((1, true), 2).to_vec()?, [(1, true), (1, true)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn repeat_n(value: T, len: usize) -> Self {
        CLVec::new(site::at_caller(|| sources::repeated(&layout_of::<T>(), &to_bits(&value), len)))
    }
}

impl<T: Random> CLVec<T> {
    /// `len` random elements: floats uniform in `[0, 1)`, integers over all their bits. Nothing is
    /// stored, and every device gives the same bits. See [`random`](crate::random).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let points = CLVec::<(f32, f32)>::random(7, 100_000);
    /// let inside = points.filter(cl!(|(x, y)| x * x + y * y < 1.0)).count()?;
    /// assert!((inside as f32 / 25_000.0 - std::f32::consts::PI).abs() < 0.02);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn random(seed: u64, len: usize) -> Self {
        let body =
            erase::staged(&[usize::describe], &|it| draw::<T>(seed, it[0].retype()).untyped());
        CLVec::new(site::at_caller(|| sources::tabulated(layout_of::<T>(), body?, len)))
    }
}

impl<T: Float> CLVec<T> {
    /// `len` random floats from the standard normal distribution. Nothing is stored, and devices
    /// differ only as their logarithms and cosines round.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::<f32>::normal(7, 100_000).mean()? < Some(0.02));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn normal(seed: u64, len: usize) -> Self {
        let body =
            erase::staged(&[usize::describe], &|it| normal::<T>(seed, it[0].retype()).untyped());
        CLVec::new(site::at_caller(|| sources::tabulated(layout_of::<T>(), body?, len)))
    }
}

impl<T: Int> CLVec<T> {
    /// The integers of `a..b` or `a..=b`. Nothing is stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(-1..=1).to_vec()?, [-1, 0, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn range(range: impl IntRange<T>) -> Self {
        let (start, end) = range.ends();
        CLVec::new(site::at_caller(|| sources::range(T::TY, wide(start)..end)))
    }
}

impl CLVec<(usize, usize)> {
    /// Each `(row, column)` of a grid, row by row. Nothing is stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::grid(2, 2).to_vec()?, [(0, 0), (0, 1), (1, 0), (1, 1)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn grid(rows: usize, columns: usize) -> Self {
        CLVec::new(site::at_caller(|| sources::grid(rows, columns)))
    }
}

/// Takes numbers, and arrays of them, without a copy. Other elements are split into columns.
impl<T: Element> From<Vec<T>> for CLVec<T> {
    fn from(values: Vec<T>) -> Self {
        CLVec::from_stored(T::store_vec(values))
    }
}

/// Shares numbers without a copy. Other elements are split into columns.
impl<T: Element> From<Arc<[T]>> for CLVec<T> {
    fn from(values: Arc<[T]>) -> Self {
        CLVec::from_owner(values)
    }
}

impl<T: Element> From<&[T]> for CLVec<T> {
    fn from(values: &[T]) -> Self {
        CLVec::from_stored(T::store_slice(values))
    }
}

impl<T: Element> From<&Vec<T>> for CLVec<T> {
    fn from(values: &Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<T: Element, const N: usize> From<&[T; N]> for CLVec<T> {
    fn from(values: &[T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for CLVec<T> {
    fn from(values: [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<T: Element> FromIterator<T> for CLVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Element> Default for CLVec<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}
