//! Elements that one read has computed, and that no other sees until they are known to be good.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::node::{Node, Recipe, State};
use crate::error::Result;
use crate::storage::Stored;

/// A collection that a closure which can fault is given.
#[derive(Clone)]
pub struct Subject {
    pub node: Arc<Node>,
    /// As in `Recipe`.
    pub first_position: usize,
    /// Whether its indices are those before a filter.
    pub has_gaps: bool,
}

#[derive(Clone, Default)]
pub struct Overlay {
    /// Each with its place in the order of their launches.
    entries: FxHashMap<usize, (usize, Arc<Node>, Arc<Stored>)>,
    inserted: usize,
    /// For each query that has made its tables, a recipe that fuses.
    unfolded: Vec<(Arc<Node>, Arc<Recipe>)>,
    /// Only a read that looks for the cause of a fault has these. Its kernels keep their notes.
    pub subjects: Option<Arc<Mutex<Vec<Subject>>>>,
}

impl Overlay {
    pub fn state(&self, node: &Node) -> State {
        match self.entries.get(&node.id()) {
            Some((.., stored)) => State::Stored(stored.clone()),
            None => match (node.state(), self.unfolded.iter().find(|it| it.0.id() == node.id())) {
                (State::Pending(_), Some((_, recipe))) => State::Pending(recipe.clone()),
                (state, _) => state,
            },
        }
    }

    pub fn unfold(&mut self, query: Arc<Node>, recipe: Recipe) {
        self.unfolded.push((query, recipe.into()));
    }

    pub fn has_unfolded(&self) -> bool {
        !self.unfolded.is_empty()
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
        self.entries.insert(node.id(), (self.inserted, node, stored));
        self.inserted += 1;
    }

    pub fn remove(&mut self, id: usize) -> Option<Arc<Node>> {
        self.entries.remove(&id).map(|(_, node, _)| node)
    }

    /// In the order of their launches.
    pub fn take(&mut self) -> Vec<(Arc<Node>, Arc<Stored>)> {
        let mut entries = Vec::from_iter(self.entries.drain().map(|(_, entry)| entry));
        entries.sort_unstable_by_key(|&(order, ..)| order);
        entries.into_iter().map(|(_, node, stored)| (node, stored)).collect()
    }
}
