//! Combining all elements into one.

use super::{CLVec, Combiner, Total};
use crate::element::from_bits;
use crate::error::Result;
use crate::ir::Op;
use crate::site;
use crate::stage::toolkit::{has_nan, is_less, select};
use crate::stage::{self, Arithmetic, Element, Ordered, SortKey, Staged, Val};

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
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<Option<T>> {
        self.reduce_by(&self.operator::<T, R>(op)?)
    }

    #[track_caller]
    pub(crate) fn reduce_by(&self, combiner: &Combiner) -> Result<Option<T>> {
        let scalars = site::at(site::caller(), || combiner.reduce(&self.handle))?;
        Ok(scalars.map(|scalars| from_bits(&scalars)))
    }

    /// A reduce by one of the library's own operators.
    #[track_caller]
    fn chosen_by(&self, choose: impl FnOnce(Val<T>, Val<T>) -> Val<T>) -> Result<Option<T>> {
        let wrapping = self.body(|| choose(stage::input(), stage::input()))?;
        self.reduce_by(&Combiner { wrapping, checked: None })
    }

    /// Whether `predicate` holds for some element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::from([1, -2]).any(cl!(|x| x < 0))?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn any<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        Ok(self.map_once(predicate).max()?.unwrap_or(false))
    }

    /// Whether `predicate` holds for every element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(!CLVec::from([1, -2]).all(cl!(|x| x < 0))?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn all<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        Ok(self.map_once(predicate).min()?.unwrap_or(true))
    }

    /// The index of the first element for which `predicate` holds.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, -2, -3]).position(cl!(|x| x < 0))?, Some(1));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn position<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> Result<Option<usize>> {
        let flags = self.map_once(predicate).enumerate();
        flags.map_from(None, |pair| (pair.right(), pair.left())).flagged(None).min()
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
        self.best_by_key(key, |earlier, later| is_less(later, earlier))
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
        self.best_by_key(key, |earlier, later| !is_less(later, earlier))
    }

    #[track_caller]
    fn best_by_key<R: Staged<Elem: SortKey>>(
        &self,
        key: impl Fn(T::Sym) -> R,
        later_wins: impl Fn(Val<R::Elem>, Val<R::Elem>) -> Val<bool>,
    ) -> Result<Option<T>> {
        let best = self.map_once(|element| (key(element), element)).chosen_by(|earlier, later| {
            let (old, new) = (earlier.left(), later.left());
            select(!has_nan(new) & (has_nan(old) | later_wins(old, new)), later, earlier)
        });
        Ok(best?.map(|(_, element)| element))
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
        self.total(Op::Mul)
    }

    #[track_caller]
    fn total(&self, op: Op) -> Result<T> {
        let total = Total::of::<T>(op)?;
        site::at(site::caller(), || total.finish(total.partial(&self.handle)?))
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
        self.chosen_by(T::least)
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
        self.chosen_by(T::greatest)
    }
}
