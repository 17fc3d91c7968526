//! Reading elements back.

use super::CLVec;
use crate::element::from_bits;
use crate::error::Result;
use crate::exec;
use crate::plan::State;
use crate::stage::Element;

impl<T: Element> CLVec<T> {
    /// The number of elements. It computes nothing.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..1u64 << 30).map(|x| x * x).len()?, 1 << 30);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn len(&self) -> Result<usize> {
        self.handle.check().map(|()| self.handle.len)
    }

    /// Whether there are no elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::range(3..3).is_empty()?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The element at `index`, or `None` past the end. The first call computes only that element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let squares = CLVec::range(0..10).map(|x| x * x);
    /// assert_eq!((squares.get(3)?, squares.get(10)?), (Some(9), None));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn get(&self, index: usize) -> Result<Option<T>> {
        if index >= self.len()? {
            return Ok(None);
        }
        match self.handle.state() {
            State::Stored(stored) => {
                Ok(Some(from_bits(&stored.scalars(&self.handle.layout, index)?)))
            }
            _ => Ok(self.reindex(1, |first| first + index).into_vec()?.pop()),
        }
    }

    /// Copies the elements to a `Vec`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..3).to_vec()?, [0, 1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        T::load(exec::fetch(self.handle.node())?)
    }

    /// As [`to_vec`](Self::to_vec), but numbers that are on the host, and that no clone shares,
    /// are not copied.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from(vec![1, 2]).into_vec()?, [1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn into_vec(self) -> Result<Vec<T>> {
        let stored = exec::fetch(self.handle.node())?;
        drop(self);
        T::load(stored)
    }
}
