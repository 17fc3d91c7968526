//! A collection: its elements, or the recipe for them.

use std::any::Any;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::recipe::{Operation, Recipe};
use super::reuse::Usage;
use crate::error::{Error, Result};
use crate::ir::{Function, Layout};

use crate::storage::Stored;
use crate::sync::lock;

/// A device, which the plan only compares and hands back.
#[derive(Clone, Copy)]
pub struct Placement {
    pub backend: &'static (dyn Any + Send + Sync),
    pub denies_fallback: Option<bool>,
}

impl Placement {
    pub fn is_same_device(self, other: Placement) -> bool {
        std::ptr::addr_eq(self.backend, other.backend)
    }
}

#[derive(Clone, Copy)]
pub enum Len {
    Exactly(usize),
    AtMost(usize),
}

pub struct Node {
    /// Unknown until it is computed, if it depends on the data.
    len: OnceLock<usize>,
    /// About the most that the length can be.
    pub most_len: usize,
    pub layout: Layout,
    /// Without one, the collection runs wherever its consumer does.
    pub placement: Option<Placement>,
    pub usage: Usage,
    /// Float reduces that were fused with the recipe. Stored, the elements would be grouped
    /// differently, and asking again must give the same bits.
    pub fused_reduces: Mutex<Vec<FusedReduce>>,
    /// Whether an `Operation::Deferred` may be among what it depends on.
    pub has_deferred: AtomicBool,
    state: Mutex<State>,
}

pub struct FusedReduce {
    pub operator: Function,
    pub placement: Placement,
    pub scalars: Vec<u64>,
}

#[derive(Clone)]
pub enum State {
    Pending(Arc<Recipe>),
    Stored(Arc<Stored>),
    Failed(Error),
}

impl Node {
    pub fn state(&self) -> State {
        lock(&self.state).clone()
    }

    pub fn check(&self) -> Result<()> {
        match &*lock(&self.state) {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Keeps the elements, and lets go of the inputs.
    pub fn keep(&self, stored: Arc<Stored>) {
        self.learn_len(stored.len);
        let recipe = std::mem::replace(&mut *lock(&self.state), State::Stored(stored));
        drop(recipe);
    }

    /// Undoes `keep`.
    pub fn go_back_to(&self, recipe: Arc<Recipe>) {
        let stored = std::mem::replace(&mut *lock(&self.state), State::Pending(recipe));
        drop(stored);
    }

    /// Puts a plan in place of the deferred operation that made it.
    pub fn become_alias_of(&self, planned: &Handle) {
        planned.len().into_iter().for_each(|len| self.learn_len(len));
        let alias = State::Pending(Arc::new(Recipe::new(Operation::Alias, &[planned], None)));
        let mut state = lock(&self.state);
        if matches!(&*state, State::Pending(recipe) if matches!(recipe.operation, Operation::Deferred(_)))
        {
            let deferred = std::mem::replace(&mut *state, alias);
            drop(state);
            drop(deferred);
        }
    }

    pub fn len(&self) -> Option<usize> {
        self.len.get().copied()
    }

    pub fn known_len(&self) -> Len {
        self.len().map_or(Len::AtMost(self.most_len), Len::Exactly)
    }

    pub fn learn_len(&self, len: usize) {
        self.len.get_or_init(|| len);
    }

    pub fn len_or_most(&self) -> usize {
        self.len().unwrap_or(self.most_len)
    }

    /// Whether this is a copy of a captured slice, which has columns but no elements.
    pub fn is_snapshot(&self) -> bool {
        self.layout.scalars.is_empty() && !self.layout.columns.is_empty()
    }

    /// Bytes, when stored.
    pub fn size(&self) -> u128 {
        self.len_or_most() as u128 * self.layout.stride() as u128
    }

    /// The error for needing the elements of a node that was to be kept, and did not fit.
    pub fn not_stored(&self) -> Error {
        Error::OutOfMemory { device: "the device".into(), bytes: self.size() }
    }

    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn take_dependencies(&mut self, into: &mut Vec<Arc<Node>>) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let State::Pending(recipe) = state
            && let Some(recipe) = Arc::get_mut(recipe)
        {
            into.extend(recipe.dependencies().map(|edge| edge.node().clone()));
            recipe.inputs.clear();
            recipe.operation = Operation::Zip;
        }
    }
}

/// Drops a long chain in a loop, where recursion would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.take_dependencies(&mut orphans);
        while let Some(node) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(node) {
                node.take_dependencies(&mut orphans);
            }
        }
    }
}

/// A reference to a node, counted by whether the user or another node holds it.
pub struct Counted<const BY_USER: bool>(Arc<Node>);
pub type Handle = Counted<true>;
pub type Edge = Counted<false>;

impl<const BY_USER: bool> Counted<BY_USER> {
    fn new(node: Arc<Node>) -> Self {
        let counted = Counted(node);
        counted.count().fetch_add(1, Relaxed);
        counted
    }

    fn count(&self) -> &AtomicUsize {
        if BY_USER { &self.0.usage.handles } else { &self.0.usage.edges }
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.0
    }
}

impl<const BY_USER: bool> Clone for Counted<BY_USER> {
    fn clone(&self) -> Self {
        Counted::new(self.0.clone())
    }
}

impl<const BY_USER: bool> Drop for Counted<BY_USER> {
    fn drop(&mut self) {
        self.count().fetch_sub(1, Relaxed);
    }
}

impl<const BY_USER: bool> Deref for Counted<BY_USER> {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Handle {
    fn with_state(layout: Layout, placement: Option<Placement>, len: Len, state: State) -> Handle {
        let (len, most_len) = match len {
            Len::Exactly(len) => (OnceLock::from(len), len),
            Len::AtMost(len) => (OnceLock::new(), len),
        };
        let has_deferred =
            AtomicBool::new(matches!(&state, State::Pending(recipe) if recipe.reaches_deferred()));
        let (usage, state) = (Usage::new(&state), Mutex::new(state));
        Counted::new(Arc::new(Node {
            len,
            most_len,
            layout,
            placement,
            usage,
            fused_reduces: Mutex::default(),
            has_deferred,
            state,
        }))
    }

    pub fn stored(layout: Layout, placement: Option<Placement>, stored: Stored) -> Handle {
        Handle::with_state(
            layout,
            placement,
            Len::Exactly(stored.len),
            State::Stored(Arc::new(stored)),
        )
    }

    pub fn failed(layout: Layout, error: Error) -> Handle {
        Handle::with_state(layout, None, Len::Exactly(0), State::Failed(error))
    }

    pub fn pending(
        layout: Layout,
        placement: Option<Placement>,
        len: Len,
        recipe: Recipe,
    ) -> Handle {
        match recipe.inputs.iter().try_for_each(|input| input.check()) {
            Ok(()) => Handle::with_state(layout, placement, len, State::Pending(Arc::new(recipe))),
            Err(error) => Handle::failed(layout, error),
        }
    }

    pub fn of(node: &Arc<Node>) -> Handle {
        Counted::new(node.clone())
    }

    pub fn edge(&self) -> Edge {
        Counted::new(self.0.clone())
    }
}
