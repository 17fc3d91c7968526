//! Takes back the keeping of values that the driver then failed to compute.

use std::sync::Arc;

use crate::plan::{Node, Recipe, State};

/// The user's values that one operation has stored, each with its recipe. Hold it until the
/// operation has waited for the device.
#[derive(Default)]
pub struct Kept(Vec<(Arc<Node>, Arc<Recipe>)>);

impl Kept {
    pub fn add(&mut self, node: Arc<Node>, recipe: Arc<Recipe>) {
        self.0.push((node, recipe));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        for (node, recipe) in self.0.drain(..) {
            if let State::Stored(stored) = node.state()
                && stored.columns.iter().any(|column| column.is_lost())
            {
                node.go_back_to(recipe);
            }
        }
    }
}
