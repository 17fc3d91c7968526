//! Changing a collection. Clones never see it.

use std::panic::Location;

use super::{CLVec, Combiner};
use crate::error::{Error, FaultKind, Result};
use crate::stage::expansion::read;
use crate::stage::toolkit::{
    AtomicNum, assign, checked_index, eq, fetch_max, only_if, table, unchecked,
};
use crate::stage::{self, Element, Int, Staged, Val};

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
        if index >= self.positions()? {
            return Err(Error::Fault { kind: FaultKind::IndexOutOfRange, location: None });
        }
        let once = self.beside(&CLVec::indices(1));
        once.write_each(self, |_, out| assign(unchecked(out, index.pack()), Val::argument(&value)))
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
        let indices = self.beside(&CLVec::indices(self.positions()? as u128));
        indices.write_each(self, |index, out| {
            let element = unchecked(out, index);
            let old = T::unpack(read(element));
            assign(element, stage::user(|| f(old)))
        })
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
        let writes = self.addressed(indices, values)?;
        match writes.positions()? < u32::MAX as usize {
            true => self.store_last::<u32>(&writes),
            false => self.store_last::<u64>(&writes),
        }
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
        let writes = self.addressed(indices, values)?;
        let (combiner, origin) = (self.operator::<T, R>(&op)?, Some(Location::caller()));
        // Narrow indices make the sort lighter.
        let is_narrow = self.positions()? <= u32::MAX as usize;
        let by_index = |writes: &CLVec<(usize, T)>, combiner: Result<Combiner>| match is_narrow {
            true => {
                let narrow =
                    writes.map_from(None, |write| (write.left().cast::<u32>(), write.right()));
                let totals = narrow.group_by(combiner, origin).eval()?;
                Ok(totals.map_from(None, |total| (total.left().cast::<usize>(), total.right())))
            }
            false => writes.group_by(combiner, origin).eval(),
        };
        if combiner.checked.is_some() {
            // The new values could overflow by themselves, so the old one has to come first.
            let touched = by_index(&writes, self.operator::<T, _>(|first, _| first))?.unzip().0;
            let totals =
                by_index(&touched.zip(&self.gather(&touched)).chain(&writes), Ok(combiner))?;
            return totals.write_each(self, |total, out| {
                assign(unchecked(out, total.left()), total.right())
            });
        }
        by_index(&writes, Ok(combiner))?.write_each(self, |total, out| {
            let element = unchecked(out, total.left());
            let (old, new) = (T::unpack(read(element)), T::unpack(total.right()));
            assign(element, stage::user(|| op(old, new)))
        })
    }

    /// Pairs of a checked index into this collection and a value.
    #[track_caller]
    fn addressed<I: Int>(&self, indices: &CLVec<I>, values: &Self) -> Result<CLVec<(usize, T)>> {
        let len = self.positions()?;
        Ok(self.beside(indices).map_from(None, |index| checked_index(index, len)).zip_eq(values))
    }

    /// A first pass finds the last write to each index, and any bad index; a second makes them.
    #[track_caller]
    fn store_last<N: Int + AtomicNum>(&mut self, writes: &CLVec<(usize, T)>) -> Result<()> {
        let number = |index: Val<usize>| index.cast::<N>() + Val::constant(&N::one());
        let (mut last, writes) =
            (CLVec::repeat_n(N::zero(), self.positions()?), writes.enumerate());
        writes.write_each(&mut last, |row, last| {
            fetch_max(last, row.right().left(), number(row.left()))
        })?;
        writes.write_each(self, |row, out| {
            let (index, value) = (row.right().left(), row.right().right());
            let is_last = eq(unchecked(table(&last), index), number(row.left()));
            only_if(is_last, || assign(unchecked(out, index), value))
        })
    }
}
