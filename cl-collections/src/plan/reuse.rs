//! When a value is worth keeping.
//!
//! A first use fuses through a value and a second one stores it, which computes it twice. To spare
//! a loop that, the call that made the value is remembered, and its next values are stored at their
//! first use, until one of them turns out to be used only once.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashSet;

use super::node::{Node, State};

/// A recipe may keep this much weight alive that nothing else needs.
const MOST_PINNED_WEIGHT: usize = 16;
const SOURCE_WEIGHT: usize = 1;
const RESULT_WEIGHT: usize = 4;
const MOST_NODES_SEARCHED: usize = 256;

pub type Origin = &'static Location<'static>;

thread_local! {
    /// The calls whose values tend to be used again. A collision only forgets one. Each thread has
    /// its own, so that how a float sum is grouped does not depend on other threads' timing.
    static REUSED: [Cell<usize>; 509] = const { [const { Cell::new(0) }; 509] };
}

fn key(origin: Origin) -> usize {
    std::ptr::from_ref(origin).addr()
}

fn with_entry<R>(key: usize, work: impl FnOnce(&Cell<usize>) -> R) -> R {
    REUSED.with(|entries| work(&entries[key % entries.len()]))
}

#[derive(Default)]
pub struct Usage {
    pub(super) handles: AtomicUsize,
    pub(super) edges: AtomicUsize,
    /// Steps that have read the value, or fused through it.
    uses: AtomicUsize,
    /// The origin's key, if the value was stored on its word.
    predicted_by: AtomicUsize,
    /// At least the number of stored collections that the recipe reaches.
    fan_in: AtomicUsize,
    is_source: bool,
}

impl Usage {
    pub(super) fn new(state: &State) -> Usage {
        let mut usage = Usage::default();
        usage.is_source = matches!(state, State::Stored(_));
        *usage.fan_in.get_mut() = match state {
            State::Pending(recipe) => {
                let fan_in = |node: &Node| match node.state() {
                    State::Pending(_) => node.usage.fan_in.load(Relaxed),
                    _ => 1,
                };
                recipe.dependencies().fold(0, |sum: usize, node| sum.saturating_add(fan_in(node)))
            }
            _ => 1,
        };
        usage
    }

    pub fn record_use(&self) {
        self.uses.fetch_add(1, Relaxed);
    }

    pub fn was_used(&self) -> bool {
        self.uses.load(Relaxed) > 0
    }

    pub fn has_handle(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    /// Whether anything but one consumer can still ask for the value.
    pub(super) fn is_shared(&self) -> bool {
        self.has_handle() || self.edges.load(Relaxed) > 1
    }

    pub(super) fn is_predicted(&self, origin: Origin) -> bool {
        self.is_shared() && with_entry(key(origin), Cell::get) == key(origin)
    }

    /// Notes that the value is being stored for the sake of later uses.
    pub fn record_keeping(&self, origin: Origin) {
        match self.was_used() {
            true => with_entry(key(origin), |entry| entry.set(key(origin))),
            false => self.predicted_by.store(key(origin), Relaxed),
        }
    }
}

impl Drop for Usage {
    fn drop(&mut self) {
        let key = *self.predicted_by.get_mut();
        if key != 0 && *self.uses.get_mut() < 2 && with_entry(key, Cell::get) == key {
            with_entry(key, Cell::take);
        }
    }
}

impl Node {
    /// Whether the recipe holds on to so many dropped collections that it should run now. An
    /// accumulator that nothing reads until its loop ends would otherwise pin every round's data.
    pub fn pins_too_much(&self) -> bool {
        let State::Pending(recipe) = self.state() else { return false };
        if self.usage.fan_in.load(Relaxed) <= MOST_PINNED_WEIGHT / RESULT_WEIGHT {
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
            if weight > MOST_PINNED_WEIGHT || seen.len() > MOST_NODES_SEARCHED {
                return true;
            }
        }
        self.usage.fan_in.store(fan_in, Relaxed);
        false
    }
}
