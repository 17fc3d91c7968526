//! Steps that treat each element by itself.

use super::CLVec;
use crate::algorithms::zip;
use crate::element::{for_each_tuple, layout_of};
use crate::graph::{Handle, Keep, Operation};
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
    #[must_use]
    pub fn map<R: Staged>(
        &self,
        f: impl Fn(T::Sym) -> R, // Pass a function as `cl!(name)`.
    ) -> CLVec<R::Elem> {
        let layout = layout_of::<R::Elem>();
        self.derive(|input| input.apply(Operation::Map, self.body(f)?, layout, Keep::IfReused))
    }

    /// Pairs the elements with `other`'s, and stops at the end of the shorter.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let pairs = CLVec::from([1, 2, 3]).zip(&CLVec::from([0.5, 1.5]));
    /// assert_eq!(pairs.to_vec()?, [(1, 0.5), (2, 1.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn zip<U: Element>(&self, other: &CLVec<U>) -> CLVec<(T, U)> {
        self.derive(|left| zip(&[left, &other.handle], false))
    }

    /// As [`zip`](Self::zip), but unequal lengths are an
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::from([1, 2, 3]).zip_eq(&CLVec::from([1])).to_vec().is_err());
    /// ```
    #[must_use]
    #[track_caller]
    pub fn zip_eq<U: Element>(&self, other: &CLVec<U>) -> CLVec<(T, U)> {
        self.derive(|left| zip(&[left, &other.handle], true))
    }

    /// Pairs each element with its index, which comes first.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([7, 8]).enumerate().to_vec()?, [(0, 7), (1, 8)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn enumerate(&self) -> CLVec<(usize, T)> {
        self.derive(Handle::enumerate)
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
    #[must_use]
    #[track_caller]
    pub fn unzip(&self) -> (CLVec<A>, CLVec<B>) {
        (self.derive(|it| it.firsts(A::SCALARS)), self.derive(|it| it.seconds(A::SCALARS)))
    }
}

/// A tuple of references to collections.
pub trait Multizip {
    type Item: Element;

    fn zipped(self) -> CLVec<Self::Item>;
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Element),*> Multizip for ($(&CLVec<$field>,)*) {
            type Item = ($($field,)*);

            fn zipped(self) -> CLVec<Self::Item> {
                self.0.derive(|_| zip(&[$(&self.$index.handle),*], false))
            }
        }
    };
}
for_each_tuple!(tuple);

/// Zips a tuple of collections into one of flat tuples, and stops at the end of the shortest.
///
/// ```
/// # use cl_collections::prelude::*;
/// let (a, b, c) = (CLVec::from([1, 2]), CLVec::from([10, 20]), CLVec::from([100, 200, 300]));
/// assert_eq!(multizip((&a, &b, &c)).map(|(a, b, c)| a + b + c).to_vec()?, [111, 222]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
#[must_use]
pub fn multizip<M: Multizip>(collections: M) -> CLVec<M::Item> {
    collections.zipped()
}
