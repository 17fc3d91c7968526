//! Changing a collection. Clones never see it.

use super::CLVec;
use crate::eager::writing;
use crate::element::to_bits;
use crate::error::Result;
use crate::site;
use crate::stage::{Element, Int, Staged};

impl<T: Element> CLVec<T> {
    /// Replaces one element. An index out of range is a fault, and changes nothing.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut values = CLVec::from([1, 2, 3]);
    /// values.set(1, 20)?;
    /// assert_eq!(values.to_vec()?, [1, 20, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn set(&mut self, index: usize, value: T) -> Result<()> {
        site::at_caller(|| writing::set(&mut self.handle, index, &to_bits(&value)))
    }

    /// Replaces each element by what `f` gives for it. It takes no new memory, unless a clone
    /// shares the elements. After a fault, each element has its old value or its new one.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut values = CLVec::from([1, 2, 3]);
    /// values.map_in_place(|x| x * x)?;
    /// assert_eq!(values.to_vec()?, [1, 4, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn map_in_place<R: Staged<Elem = T>>(&mut self, f: impl Fn(T::Sym) -> R) -> Result<()> {
        let f = self.body(f)?;
        site::at_caller(|| writing::map_in_place(&mut self.handle, &f))
    }

    /// Stores each of `values` at its index. Of several for one index, the last wins. An index out
    /// of range is a fault, and changes nothing.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut slots = CLVec::repeat_n(0, 3);
    /// slots.scatter(&CLVec::from([2, 0, 2]), &CLVec::from([7, 8, 9]))?;
    /// assert_eq!(slots.to_vec()?, [8, 0, 9]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter<I: Int>(&mut self, indices: &CLVec<I>, values: &Self) -> Result<()> {
        site::at_caller(|| writing::scatter(&mut self.handle, &indices.handle, &values.handle))
    }

    /// Combines each of `values` into the element at its index: the old value first, then the new
    /// ones in their order. `op` is as for [`reduce`](Self::reduce). An index out of range is a
    /// fault, and changes nothing.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut totals = CLVec::from([100, 200, 300]);
    /// totals.scatter_reduce(&CLVec::from([2, 0, 2]), &CLVec::from([7, 8, 9]), |a, b| a + b)?;
    /// assert_eq!(totals.to_vec()?, [108, 200, 316]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter_reduce<I: Int, R: Staged<Elem = T>>(
        &mut self,
        indices: &CLVec<I>,
        values: &Self,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Result<()> {
        let (op, out) = (self.operator(op)?, &mut self.handle);
        site::at_caller(|| writing::scatter_reduce(out, &indices.handle, &values.handle, &op))
    }
}
