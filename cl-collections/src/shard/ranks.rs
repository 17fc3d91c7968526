//! The processes of a cluster, and the elements that they exchange.

use std::sync::Arc;

use super::link::Link;
use super::wire::{decode, encode};
use crate::element::layout_of;
use crate::error::Result;
use crate::graph::Handle;
use crate::ir::Layout;
use crate::stage::Element;
use crate::storage::Stored;

/// By default, this process alone.
#[derive(Clone, Default)]
pub struct Ranks(pub Option<Arc<Link>>);

impl PartialEq for Ranks {
    fn eq(&self, other: &Ranks) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

fn to_bytes<T: Element>(values: &[T]) -> Result<Vec<u8>> {
    encode(&[T::store_slice(values)?])
}

fn from_bytes<T: Element>(bytes: Vec<u8>) -> Result<Vec<T>> {
    decode(&layout_of::<T>(), &bytes)?.pop().map_or(Ok(Vec::new()), T::load)
}

impl Ranks {
    pub fn own(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.rank)
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |link| link.ranks)
    }

    /// Runs an operation of all ranks, outside of which nothing may be exchanged.
    pub fn together<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        match &self.0 {
            Some(link) => link.together(work),
            None => work(),
        }
    }

    /// Each rank's values.
    pub fn gather_values<T: Element>(&self, own: &[T]) -> Result<Vec<Vec<T>>> {
        let Some(link) = &self.0 else { return Ok(vec![own.into()]) };
        link.gather(&to_bytes(own)?)?.into_iter().map(from_bytes).collect()
    }

    /// The scalars of each rank's element, for those that have one.
    pub fn gather_element(&self, own: Option<Vec<u64>>) -> Result<Vec<Option<Vec<u64>>>> {
        // An element may have no scalars, so one more says that it is there.
        let all = self.gather_values(&own.map_or(Vec::new(), |own| [own, vec![0]].concat()))?;
        Ok(all.into_iter().map(|mut scalars| scalars.pop().map(|_| scalars)).collect())
    }

    /// Sends each rank its values, and gives those from each.
    pub fn exchange_values<'a, T: Element>(
        &self,
        outgoing: impl Iterator<Item = &'a [T]>,
    ) -> Result<Vec<Vec<T>>> {
        let Some(link) = &self.0 else { return Ok(outgoing.map(Vec::from).collect()) };
        link.exchange(outgoing.map(to_bytes).collect::<Result<_>>()?)?
            .into_iter()
            .map(from_bytes)
            .collect()
    }

    /// Sends each rank its pieces, and gives those from all, in the ranks' order.
    pub fn exchange_elements(
        &self,
        layout: &Layout,
        mut outgoing: Vec<Vec<Stored>>,
    ) -> Result<Vec<Handle>> {
        let own = std::mem::take(&mut outgoing[self.own()]);
        let mut incoming = vec![Vec::new()];
        if let Some(link) = &self.0 {
            let messages = outgoing.into_iter().map(|pieces| encode(&pieces));
            let received = link.exchange(messages.collect::<Result<_>>()?)?.into_iter();
            incoming = received.map(|bytes| decode(layout, &bytes)).collect::<Result<_>>()?;
        }
        incoming[self.own()] = own;
        Ok(incoming
            .into_iter()
            .flatten()
            .map(|it| Handle::stored(layout.clone(), None, it))
            .collect())
    }
}
