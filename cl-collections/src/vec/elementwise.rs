//! Steps that treat each element by itself.

use std::panic::Location;

use super::CLVec;
use crate::error::Error;
use crate::plan::{Operation, Recipe};
use crate::stage::{Element, Staged};

impl<T: Element> CLVec<T> {
    /// Applies `f` to each element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let values = CLVec::from([1, -2, 3]);
    /// assert_eq!(values.map(|x| x * 10).to_vec()?, [10, -20, 30]);
    /// assert_eq!(values.map(cl!(|x| x > 0)).to_vec()?, [true, false, true]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn map<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> CLVec<R::Elem> {
        self.map_from(Some(Location::caller()), |element| f(T::unpack(element)))
    }

    /// Pairs the elements with `other`'s, and stops at the end of the shorter.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let pairs = CLVec::from([1, 2, 3]).zip(&CLVec::from([0.5, 1.5]));
    /// assert_eq!(pairs.to_vec()?, [(1, 0.5), (2, 1.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn zip<U: Element>(&self, other: &CLVec<U>) -> CLVec<(T, U)> {
        let recipe = Recipe::new(Operation::Zip, &[&self.handle, &other.handle], None);
        self.derive(self.handle.len.min(other.handle.len), Ok(recipe))
    }

    /// As [`zip`](Self::zip), but unequal lengths are an [`Error::LengthMismatch`].
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::from([1, 2, 3]).zip_eq(&CLVec::from([1])).to_vec().is_err());
    /// ```
    pub fn zip_eq<U: Element>(&self, other: &CLVec<U>) -> CLVec<(T, U)> {
        match (self.len(), other.len()) {
            (Ok(left), Ok(right)) if left != right => {
                CLVec::new(Err(Error::LengthMismatch { left, right }))
            }
            _ => self.zip(other),
        }
    }

    /// Pairs each element with its index, which comes first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 8]).enumerate().to_vec()?, [(0, 7), (1, 8)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn enumerate(&self) -> CLVec<(usize, T)> {
        let indices = CLVec::indices(self.handle.len as u128);
        self.derive(
            self.handle.len,
            Ok(Recipe::new(Operation::Zip, &[&indices.handle, &self.handle], None)),
        )
    }
}

impl<A: Element, B: Element> CLVec<(A, B)> {
    /// Splits pairs into their first and their second halves.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let (numbers, flags) = CLVec::from([(1, true), (2, false)]).unzip();
    /// assert_eq!((numbers.to_vec()?, flags.to_vec()?), (vec![1, 2], vec![true, false]));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn unzip(&self) -> (CLVec<A>, CLVec<B>) {
        (
            self.map_from(None, |pair| pair.named_part::<A>("0")),
            self.map_from(None, |pair| pair.named_part::<B>("1")),
        )
    }
}
