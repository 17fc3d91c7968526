//! Searches. They stop soon after their answer, and a fault past that is no error.

use super::CLVec;
use crate::algorithms::selecting::positions;
use crate::eager::searching;
use crate::element::last_from_bits;
use crate::error::Result;
use crate::site;
use crate::stage::erase::Equality;
use crate::stage::{Element, Equal, Staged};

impl<T: Element> CLVec<T> {
    /// Whether `predicate` holds for some element. It stops soon after the first, as the other
    /// searches do, and a fault past that is no error.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::from([1, -2]).any(cl!(|x| x < 0))?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn any<R: Staged<Elem = bool>>(&self, predicate: impl Fn(T::Sym) -> R) -> Result<bool> {
        site::at_caller(|| searching::any(&self.handle, self.body(predicate)?, true))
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
        site::at_caller(|| searching::any(&self.handle, self.body(predicate)?, false))
            .map(|fails| !fails)
    }

    /// The index of the first element for which `predicate` holds.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..1u64 << 44).position(cl!(|x| x * x > 1000))?, Some(32));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn position<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> Result<Option<usize>> {
        site::at_caller(|| searching::position(&self.handle, &self.body(predicate)?))
    }

    /// The first element for which `predicate` holds.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, -2, -3]).find(cl!(|x| x < 0))?, Some(-2));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn find<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> Result<Option<T>> {
        site::at_caller(|| searching::find(&self.handle, &self.body(predicate)?))
            .map(last_from_bits)
    }

    /// The indices of all elements for which `predicate` holds.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([1, -2, -3]).positions(cl!(|x| x < 0)).to_vec()?, [1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn positions<R: Staged<Elem = bool>>(
        &self,
        predicate: impl Fn(T::Sym) -> R,
    ) -> CLVec<usize> {
        self.derive(|input| positions(input, &self.body(predicate)?))
    }

    /// Whether `other` has as many elements, and each equals this one's.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::range(1..3).eq(&CLVec::from([1, 2]))?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn eq(&self, other: &Self) -> Result<bool>
    where
        T: Equal,
    {
        site::at_caller(|| searching::are_equal(&self.handle, &other.handle, &Equality::of::<T>()?))
    }
}
