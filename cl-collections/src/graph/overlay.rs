//! Elements that one read has computed, and that no other sees until they are known to be good.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::{Node, State};
use crate::error::Result;
use crate::storage::Stored;

#[derive(Default)]
pub struct Overlay {
    /// In the order of their launches.
    entries: Vec<(Arc<Node>, Arc<Stored>)>,
    positions: FxHashMap<usize, usize>,
}

impl Overlay {
    pub fn state(&self, node: &Node) -> State {
        match self.positions.get(&node.id()) {
            Some(&position) => State::Stored(self.entries[position].1.clone()),
            None => node.state(),
        }
    }

    /// The elements of a node that the plan has stored.
    pub fn stored(&self, node: &Node) -> Result<Arc<Stored>> {
        match self.state(node) {
            State::Stored(stored) => Ok(stored),
            State::Failed(error) => Err(error),
            State::Pending(_) => Err(node.not_stored()),
        }
    }

    pub fn insert(&mut self, node: Arc<Node>, stored: Arc<Stored>) {
        self.positions.insert(node.id(), self.entries.len());
        self.entries.push((node, stored));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn take(&mut self) -> Vec<(Arc<Node>, Arc<Stored>)> {
        std::mem::take(self).entries
    }
}
