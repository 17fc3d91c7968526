//! Reading elements back.

use super::CLVec;
use crate::eager::{reading, searching};
use crate::element::last_from_bits;
use crate::error::{Error, Result};
use crate::plan::Need;
use crate::stage::Element;
use crate::{exec, site};

impl<T: Element> CLVec<T> {
    /// The number of elements. It computes nothing, unless the number depends on the data; a filter
    /// is then counted, and not stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..1u64 << 30).map(|x| x * x).len()?, 1 << 30);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn len(&self) -> Result<usize> {
        site::at_caller(|| exec::len(self.handle.node(), Need::Length))
    }

    /// The same as [`len`](Self::len), under the name that iterators use.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).filter(cl!(|x| x % 3 == 0)).count()?, 4);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        self.len()
    }

    /// Whether there are no elements. A filter is run only until it keeps one.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert!(CLVec::range(3..3).is_empty()?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        site::at_caller(|| searching::is_empty(&self.handle))
    }

    /// The element at `index`, or `None` past the end. The first call computes only that element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let squares = CLVec::range(0..10).map(|x| x * x);
    /// assert_eq!((squares.get(3)?, squares.get(10)?), (Some(9), None));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn get(&self, index: usize) -> Result<Option<T>> {
        site::at_caller(|| reading::get(&self.handle, index)).map(last_from_bits)
    }

    /// The last element.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..10).last()?, Some(9));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn last(&self) -> Result<Option<T>> {
        site::at_caller(|| reading::last(&self.handle)).map(last_from_bits)
    }

    /// Copies the elements to a `Vec`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(0..3).to_vec()?, [0, 1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        site::at_caller(|| T::load(exec::fetch(self.handle.node())?))
    }

    /// Copies the elements into a slice of the same length.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut values = [0; 3];
    /// CLVec::range(1..4).copy_to_slice(&mut values)?;
    /// assert_eq!(values, [1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_to_slice(&self, values: &mut [T]) -> Result<()> {
        site::at_caller(|| match reading::positions(&self.handle)? {
            len if len == values.len() => T::load_into(&exec::fetch(self.handle.node())?, values),
            len => Err(Error::LengthMismatch { left: len, right: values.len() }),
        })
    }

    /// As [`to_vec`](Self::to_vec), but numbers that are on the host, and that no clone shares,
    /// are not copied.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from(vec![1, 2]).into_vec()?, [1, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn into_vec(self) -> Result<Vec<T>> {
        let stored = exec::fetch(self.handle.node())?;
        drop(self);
        site::at_caller(|| T::load(stored))
    }
}
