//! Joins of pairs by their keys.

use super::CLVec;
use crate::element::layout_of;
use crate::graph::{Handle, Join, Query};
use crate::stage::{Element, GroupKey, identity};

/// Rows come in this collection's order, and each one's matches in the other's. That one becomes a
/// table, so let it be the smaller.
impl<K: GroupKey, V: Element> CLVec<(K, V)> {
    /// A row for each two pairs with equal keys.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let orders = CLVec::from([(7, 100), (2, 200), (7, 300)]);
    /// let joined = orders.inner_join(&CLVec::from([(7, true)]));
    /// assert_eq!(joined.to_vec()?, [(7, (100, true)), (7, (300, true))]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn inner_join<W: Element>(&self, other: &CLVec<(K, W)>) -> CLVec<(K, (V, W))> {
        self.join(&other.handle, Join::Inner)
    }

    /// As [`inner_join`](Self::inner_join), with one row for each pair that has no match.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let orders = CLVec::from([(7, 100), (2, 200), (7, 300)]);
    /// let joined = orders.left_join(&CLVec::from([(2, true)]));
    /// assert_eq!(joined.take(2).to_vec()?, [(7, (100, None)), (2, (200, Some(true)))]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn left_join<W: Element>(&self, other: &CLVec<(K, W)>) -> CLVec<(K, (V, Option<W>))> {
        self.join(&other.handle, Join::Left)
    }

    /// The pairs whose key is among `keys`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let orders = CLVec::from([(7, 100), (2, 200), (7, 300)]);
    /// assert_eq!(orders.semi_join(&CLVec::from([2, 2])).to_vec()?, [(2, 200)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn semi_join(&self, keys: &CLVec<K>) -> Self {
        self.join(&keys.handle, Join::Semi)
    }

    /// The pairs whose key is not among `keys`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let orders = CLVec::from([(7, 100), (2, 200), (7, 300)]);
    /// assert_eq!(orders.anti_join(&CLVec::from([7])).to_vec()?, [(2, 200)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn anti_join(&self, keys: &CLVec<K>) -> Self {
        self.join(&keys.handle, Join::Anti)
    }

    #[track_caller]
    fn join<U: Element>(&self, right: &Handle, kind: Join) -> CLVec<U> {
        let query = Query::Join { key_scalars: K::SCALARS, kind };
        self.derive(|left| left.query(query, Some(right), identity::<K>()?, &layout_of::<U>()))
    }
}
