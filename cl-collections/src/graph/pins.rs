//! How much a recipe keeps alive that nothing else needs.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::node::{Keep, Node, State};

const MAX_PINNED_WEIGHT: usize = 16;
const SOURCE_WEIGHT: usize = 1;
const RESULT_WEIGHT: usize = 4;
const MAX_NODES_SEARCHED: usize = 256;

impl Node {
    /// Whether the recipe holds on to so many dropped collections that it should run now. An
    /// accumulator that nothing reads until its loop ends would otherwise pin every round's data.
    pub fn pins_too_much(&self) -> bool {
        let pins_several = self.usage.fan_in.load(Relaxed) > MAX_PINNED_WEIGHT / RESULT_WEIGHT;
        let Some(State::Pending(recipe)) = pins_several.then(|| self.state()) else { return false };
        if recipe.keep == Keep::Never && recipe.fuses() {
            return false;
        }
        let (mut seen, mut recipes) = (FxHashSet::default(), vec![recipe]);
        let (mut fan_in, mut weight) = (0, 0);
        while let Some(recipe) = recipes.pop() {
            for node in recipe.dependencies().filter(|node| seen.insert(node.id())) {
                if let State::Pending(recipe) = node.state() {
                    recipes.push(recipe);
                    continue;
                }
                fan_in += 1;
                if !node.usage.has_handle() {
                    weight += if node.usage.is_source { SOURCE_WEIGHT } else { RESULT_WEIGHT };
                }
            }
            if weight > MAX_PINNED_WEIGHT || seen.len() > MAX_NODES_SEARCHED {
                return true;
            }
        }
        self.usage.fan_in.store(fan_in, Relaxed);
        false
    }
}
