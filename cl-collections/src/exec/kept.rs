//! Takes back the keeping of values that the driver then failed to compute.

use std::sync::Arc;

use crate::device::Device;
use crate::error::Result;
use crate::plan::{Node, Recipe, State};

/// The share of a device's largest kept value that finished steps may hold on to.
const HELD_SHARE: usize = 4;

/// The values that one operation has stored on devices, each with its recipe. Hold it until the
/// operation has waited for the device.
#[derive(Default)]
pub struct Kept {
    values: Vec<(Arc<Node>, Arc<Recipe>)>,
    /// Of the values before the last.
    held_bytes: u128,
}

impl Kept {
    /// A recipe keeps its inputs alive, so a long chain of large values waits now and then.
    pub fn add(&mut self, device: &Device, node: Arc<Node>, recipe: Arc<Recipe>) -> Result<()> {
        if device.is_host() {
            return Ok(());
        }
        self.held_bytes += self.values.last().map_or(0, |(last, _)| last.size());
        self.values.push((node, recipe));
        if self.held_bytes > (device.backend.limits().largest_kept_bytes / HELD_SHARE) as u128 {
            std::mem::take(self).confirm()?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Waits for the values.
    pub fn confirm(self) -> Result<()> {
        self.values.iter().try_for_each(|(node, _)| wait(node))
    }
}

/// Waits for the node's elements, if it has them.
pub fn wait(node: &Node) -> Result<()> {
    match node.state() {
        State::Stored(stored) => stored.columns.iter().try_for_each(|column| column.wait()),
        _ => Ok(()),
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        for (node, recipe) in self.values.drain(..) {
            if let State::Stored(stored) = node.state()
                && stored.columns.iter().any(|column| column.is_lost())
            {
                node.go_back_to(recipe);
            }
        }
    }
}
