//! Combining all elements into one.

use super::{CLVec, argument};
use crate::element::from_bits;
use crate::error::Result;
use crate::exec;
use crate::stage::{Arithmetic, Element, Ordered, Staged};

impl<T: Element> CLVec<T> {
    /// Combines the elements with `op`, or gives `None` if there are none.
    ///
    /// `op` must be associative. It need not be commutative: operands keep their order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// // Composes the maps `x -> a * x + b`.
    /// let maps = CLVec::from([(2, 1), (3, 0), (1, 5)]);
    /// let composed = maps.reduce(|(a, b), (c, d)| (a * c, b * c + d))?;
    /// assert_eq!(composed, Some((6, 8)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn reduce<R: Staged<Elem = T>>(
        &self,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<Option<T>> {
        let operator = self.body(|| op(argument::<T>(), argument::<T>()))?;
        Ok(exec::reduce(self.handle.node(), &operator)?.map(|scalars| from_bits(&scalars)))
    }
}

impl<T: Arithmetic> CLVec<T> {
    /// The sum of the elements, by component for tuples, arrays and vectors.
    ///
    /// Integers wrap. A float sum's error is at most (log2 n + 32) x epsilon x the sum of the
    /// magnitudes, and it has the same bits in every run on one device.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([(1, 0.5), (2, 0.25)]).sum()?, (3, 0.75));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn sum(&self) -> Result<T> {
        Ok(self.reduce(|a, b| T::sum_of(a.pack(), b.pack()))?.unwrap_or_else(T::empty_sum))
    }

    /// The product of the elements, by component for tuples, arrays and vectors.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(1..=5).product()?, 120);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn product(&self) -> Result<T> {
        Ok(self.reduce(|a, b| T::product_of(a.pack(), b.pack()))?.unwrap_or_else(T::empty_product))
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
    pub fn min(&self) -> Result<Option<T>> {
        self.reduce(|a, b| T::least(a.pack(), b.pack()))
    }

    /// The largest element. Floats skip NaN, as [`f32::max`] does; tuples compare field by field.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([(1, 9), (2, 0), (2, 3)]).max()?, Some((2, 3)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn max(&self) -> Result<Option<T>> {
        self.reduce(|a, b| T::greatest(a.pack(), b.pack()))
    }
}
