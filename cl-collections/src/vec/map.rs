//! [`CLMap`].

use std::fmt;
use std::marker::PhantomData;

use super::CLVec;
use super::derive::finished;
use crate::algorithms::queries::{map_len, to_map};
use crate::element::{Plain, layout_of};
use crate::error::Result;
use crate::graph::Handle;
use crate::stage::lookup::Mapped;
use crate::stage::{self, Capture, Element, GroupKey, Source, Val, identity};
use crate::{exec, site};

/// A hash map for closures to look keys up in. [`CLVec::to_map`] makes one.
///
/// Under [`cl!`](crate::cl) it has `get(key)`, which gives an `Option` of the value,
/// `contains_key(key)`, `len()` and `is_empty()`. It is built at its first use, and is cheap to clone.
///
/// ```
/// use cl_collections::prelude::*;
///
/// let prices = CLVec::from([(7, 250), (9, 100)]).to_map();
/// let costs = CLVec::from([9, 8, 7]).map(cl!(|item| prices.get(item).unwrap_or(0)));
/// assert_eq!(costs.to_vec()?, [100, 0, 250]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub struct CLMap<K, V> {
    entries: Handle,
    pair: PhantomData<fn() -> (K, V)>,
}

impl<K: GroupKey, V: Element> CLVec<(K, V)> {
    /// A map from each key to its last value.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([(7, 1), (7, 2)]).to_map().len()?, 1);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn to_map(&self) -> CLMap<K, V> {
        let entries = site::at_caller(|| to_map(&self.handle, identity::<K>()?, &layout_of::<V>()));
        CLMap { entries: finished(entries, u32::describe), pair: PhantomData }
    }
}

impl<K, V> CLMap<K, V> {
    /// The number of distinct keys.
    #[track_caller]
    pub fn len(&self) -> Result<usize> {
        site::at_caller(|| map_len(&*exec::store(self.entries.node())?, &self.entries.layout))
    }

    /// Whether it has no keys.
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }
}

impl<K, V> Clone for CLMap<K, V> {
    fn clone(&self) -> Self {
        CLMap { entries: self.entries.clone(), ..*self }
    }
}

/// Computes nothing.
impl<K, V> fmt::Debug for CLMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [key, value] = [std::any::type_name::<K>(), std::any::type_name::<V>()];
        f.debug_struct(&format!("CLMap<{key}, {value}>")).finish_non_exhaustive()
    }
}

impl<K: GroupKey, V: Element> Capture<()> for CLMap<K, V> {
    type Elem = Mapped<K, V>;

    fn capture(&self, _: Source) -> Val<Mapped<K, V>> {
        stage::collection::<u32>(&self.entries).retype()
    }
}

stage::in_kernel!([K: GroupKey, V: Element] CLMap<K, V> => Mapped<K, V>;);
stage::placeholders!([K: GroupKey, V: Element] CLMap<K, V> => CLVec::default().to_map(););
