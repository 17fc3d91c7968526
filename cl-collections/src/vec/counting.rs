//! Counts by value.

use std::ops::Range;

use super::CLVec;
use crate::algorithms::counting::{Ends, bincount, histogram};
use crate::stage::{Int, Num};

impl<T: Int> CLVec<T> {
    /// How often each of `0..bins` occurs. Any other value is a fault.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([2, 0, 2]).bincount(4).to_vec()?, [1, 0, 2, 0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, bins: usize) -> CLVec<usize> {
        self.derive(|values| bincount(values, bins))
    }
}

impl<T: Num> CLVec<T> {
    /// How many values fall in each of `bins` equal parts of `range`. Others are left out.
    ///
    /// A value's bin is `(x - low) * bins / (high - low)`, computed exactly and rounded down. The
    /// range must be finite and not empty.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let values = CLVec::from([0.1, 0.2, 0.9, 1.0]);
    /// assert_eq!(values.histogram(0.0..1.0, 2).to_vec()?, [2, 1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn histogram(&self, range: Range<T>, bins: usize) -> CLVec<usize> {
        self.derive(|values| histogram(values, Ends::of(range.start, range.end)?, bins))
    }
}
