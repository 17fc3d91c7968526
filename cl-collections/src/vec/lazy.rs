//! Reduces whose results stay on the device.

use super::{CLScalar, CLVec};
use crate::algorithms::Formula;
use crate::eager::reducing::Total;
use crate::element::{layout_of, to_bits};
use crate::ir::Op;
use crate::site;
use crate::stage::{Arithmetic, Element, Ordered, Staged, Val, erase};

impl<T: Element> CLVec<T> {
    /// As [`sum`](Self::sum), with no wait, except that a filter before a sum of floats is stored
    /// first. A total that is not finite is not added again in order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!((CLVec::from([1, 2, 3]).lazy_sum() * 2).get()?, 12);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_sum(&self) -> CLScalar<T>
    where
        T: Arithmetic,
    {
        site::at_caller(|| CLScalar::new(Formula::total(&self.handle, &Total::of::<T>(Op::Add).0)))
    }

    /// As [`count`](Self::count), with no wait.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).filter(cl!(|x| x % 3 == 0)).lazy_count().get()?, 4);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_count(&self) -> CLScalar<usize> {
        site::at_caller(|| CLScalar::new(Formula::count(&self.handle)))
    }

    /// As [`min`](Self::min), with no wait.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 5]).lazy_min().get()?, Some(5));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_min(&self) -> CLScalar<Option<T>>
    where
        T: Ordered,
    {
        self.lazy_choice(T::least)
    }

    /// As [`max`](Self::max), with no wait.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 5]).lazy_max().get()?, Some(7));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_max(&self) -> CLScalar<Option<T>>
    where
        T: Ordered,
    {
        self.lazy_choice(T::greatest)
    }

    #[track_caller]
    fn lazy_choice(&self, choose: fn(Val<T>, Val<T>) -> Val<T>) -> CLScalar<Option<T>> {
        let optional =
            |operator| Formula::optional(&self.handle, operator, layout_of::<Option<T>>());
        site::at_caller(|| CLScalar::new(erase::of_pair(choose).and_then(optional)))
    }

    /// `init` and then the elements, combined as by [`reduce`](Self::reduce), with no wait. `init`
    /// is used once, so it need not be an identity.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2, 3]).lazy_reduce(10, |a, b| a * b).get()?, 60);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_reduce<R: Staged<Elem = T>>(
        &self,
        init: T,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> CLScalar<T> {
        let folded = |operator| Formula::folded(&self.handle, &to_bits(&init), &operator);
        site::at_caller(|| CLScalar::new(self.operator(op).and_then(folded)))
    }
}
