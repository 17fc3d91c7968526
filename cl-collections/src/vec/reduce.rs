//! Combining all elements into one.

use std::cmp::Ordering;

use super::CLVec;
use crate::eager::reducing::{Total, extreme, extreme_by, fold, reduce};
use crate::element::{from_bits, last_from_bits};
use crate::error::Result;
use crate::ir::Op;
use crate::site;
use crate::stage::{Arithmetic, Element, Float, Key, Num, Ordered, SortKey, Staged, erase};

impl<T: Element> CLVec<T> {
    /// Combines the elements with `op`, or gives `None` if there are none.
    ///
    /// `op` must be associative, and one that plainly is not, such as `a + b * b`, is an error. It
    /// need not be commutative.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// // Composes the maps `x -> a * x + b`.
    /// let maps = CLVec::from([(2, 1), (3, 0), (1, 5)]);
    /// let composed = maps.reduce(|(a, b), (c, d)| (a * c, b * c + d))?;
    /// assert_eq!(composed, Some((6, 8)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<R: Staged<Elem = T>>(
        &self,
        op: impl Fn(T::Sym, T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> Result<Option<T>> {
        site::at_caller(|| fold(&self.handle, &self.operator(op)?)).map(last_from_bits)
    }

    /// The first of the smallest elements by `compare`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2.0f32, -1.0]).min_by(cl!(|a, b| a.total_cmp(&b)))?, Some(-1.0));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn min_by<R: Staged<Elem = Ordering>>(
        &self,
        compare: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<Option<T>> {
        let compare = self.of_two(compare)?;
        site::at_caller(|| extreme_by(&self.handle, &compare, false)).map(last_from_bits)
    }

    /// The last of the largest elements by `compare`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2.0f32, -1.0]).max_by(cl!(|a, b| a.total_cmp(&b)))?, Some(2.0));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn max_by<R: Staged<Elem = Ordering>>(
        &self,
        compare: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<Option<T>> {
        let compare = self.of_two(compare)?;
        site::at_caller(|| extreme_by(&self.handle, &compare, true)).map(last_from_bits)
    }

    /// The first element with the smallest key. One whose key holds a NaN is skipped, unless all do.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([3, -1, 1]).min_by_key(|x| x.abs())?, Some(-1));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn min_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        let key = Key::by::<T, R>(key, self.has_fast_math)?;
        site::at_caller(|| extreme(&self.handle, &key, false)).map(last_from_bits)
    }

    /// The last element with the largest key. One whose key holds a NaN is skipped, unless all do.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([3, -3, 1]).max_by_key(|x| x.abs())?, Some(-3));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn max_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        let key = Key::by::<T, R>(key, self.has_fast_math)?;
        site::at_caller(|| extreme(&self.handle, &key, true)).map(last_from_bits)
    }
}

impl<T: Arithmetic> CLVec<T> {
    /// The sum of the elements, by component for tuples, arrays and vectors.
    ///
    /// Integers wrap, but in a debug build an exact total that does not fit is a fault. A float
    /// sum's error is at most (log2 n + 32) x epsilon x the sum of the magnitudes, and it has the
    /// same bits in every run on one device. `f16`s are added as `f32`s.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([(1, 0.5), (2, 0.25)]).sum()?, (3, 0.75));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Result<T> {
        self.total(Op::Add)
    }

    /// The product of the elements, by component for tuples, arrays and vectors.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(1..=5).product()?, 120);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn product(&self) -> Result<T> {
        self.total(const { crate::stage::Total::product_of::<T>() })
    }

    #[track_caller]
    fn total(&self, op: Op) -> Result<T> {
        Ok(from_bits(&site::at_caller(|| Total::of::<T>(op).compute(&|it| it.of(&self.handle)))?))
    }
}

impl<T: Ordered> CLVec<T> {
    /// The smallest element. Floats skip NaN, as [`f32::min`] does; tuples compare field by field.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7.0, f32::NAN, 5.0]).min()?, Some(5.0));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>> {
        site::at_caller(|| reduce(&self.handle, &erase::of_pair(T::least)?)).map(last_from_bits)
    }

    /// The largest element. Floats skip NaN, as [`f32::max`] does; tuples compare field by field.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([(1, 9), (2, 0), (2, 3)]).max()?, Some((2, 3)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>> {
        site::at_caller(|| reduce(&self.handle, &erase::of_pair(T::greatest)?)).map(last_from_bits)
    }
}

impl<T: Num + Arithmetic> CLVec<T> {
    /// The sum of the products of the elements. Unequal lengths are an error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, 2]).dot(&CLVec::from([10, 20]))?, 50);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn dot(&self, other: &Self) -> Result<T> {
        self.zip_eq(other).map(|(a, b)| a * b).sum()
    }
}

impl<T: Float + Arithmetic> CLVec<T> {
    /// The sum divided by the number of elements, or `None` if there are none.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1.0, 2.0]).mean()?, Some(1.5));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn mean(&self) -> Result<Option<T>> {
        let sum: f64 = if T::IS_HALF {
            self.map(|x| x.cast::<f32>()).sum()?.into()
        } else {
            self.sum()?.cast()
        };
        Ok(Some(self.len()?).filter(|&len| len > 0).map(|len| (sum / len as f64).cast()))
    }
}
