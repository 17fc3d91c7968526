//! A collection: its elements, or the recipe for them.

use std::any::Any;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::reuse::{Origin, Usage};
use crate::error::{Error, Result};
use crate::ir::{Function, Layout};
use crate::stage::{BufferSlot, Closure, Param, Table};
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

pub struct Node {
    pub len: usize,
    pub layout: Layout,
    /// Without one, the collection runs wherever its consumer does.
    pub placement: Option<Placement>,
    pub usage: Usage,
    state: Mutex<State>,
}

#[derive(Clone)]
pub enum State {
    Pending(Arc<Recipe>),
    Stored(Arc<Stored>),
    Failed(Error),
}

pub struct Recipe {
    pub operation: Operation,
    pub inputs: Vec<Edge>,
    /// The call that made it. Without one it is cheaper to recompute than to keep.
    pub origin: Option<Origin>,
}

pub enum Operation {
    /// Each element is its own index.
    Indices,
    /// The scalars of all inputs, side by side.
    Zip,
    Map(Body),
    /// Each element is the input's at the index that the body gives for its own.
    Reindex(Body),
}

/// A closure whose captured sequences have joined the graph.
pub struct Body {
    pub function: Function,
    pub params: Vec<Param>,
    pub buffers: Vec<BufferSlot>,
    pub tables: Vec<Edge>,
}

impl Body {
    /// `outputs` are the collections that the closure writes, in order.
    pub fn new(closure: Closure, outputs: &[Handle]) -> Result<Body> {
        let Closure { function, params, buffers, tables } = closure;
        let mut outputs = outputs.iter();
        let link = |table| match table {
            Table::Copied(stored) => {
                let layout = Layout {
                    columns: stored.columns.iter().map(|column| column.ty).collect(),
                    scalars: Vec::new(),
                };
                Some(Handle::stored(layout, None, stored).edge())
            }
            Table::Collection(handle) => handle.downcast_ref().map(Handle::edge),
            Table::Output => outputs.next().map(Handle::edge),
        };
        let tables: Vec<_> = tables.into_iter().filter_map(link).collect();
        tables.iter().try_for_each(|table| table.check())?;
        Ok(Body { function, params, buffers, tables })
    }
}

impl Recipe {
    pub fn new(operation: Operation, inputs: &[&Handle], origin: Option<Origin>) -> Recipe {
        Recipe { operation, inputs: inputs.iter().map(|input| input.edge()).collect(), origin }
    }

    pub fn body(&self) -> Option<&Body> {
        match &self.operation {
            Operation::Map(body) | Operation::Reindex(body) => Some(body),
            Operation::Indices | Operation::Zip => None,
        }
    }

    pub fn tables(&self) -> &[Edge] {
        self.body().map_or(&[], |body| &body.tables)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().chain(self.tables())
    }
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
        let recipe = std::mem::replace(&mut *lock(&self.state), State::Stored(stored));
        drop(recipe);
    }

    /// Whether this is a copy of a captured slice, which has columns but no elements.
    pub fn is_snapshot(&self) -> bool {
        self.layout.scalars.is_empty() && !self.layout.columns.is_empty()
    }

    /// Bytes, when stored.
    pub fn size(&self) -> u128 {
        self.len as u128 * self.layout.stride() as u128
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
    fn with_state(
        layout: Layout,
        placement: Option<Placement>,
        len: usize,
        state: State,
    ) -> Handle {
        let usage = Usage::new(&state);
        Counted::new(Arc::new(Node { len, layout, placement, usage, state: Mutex::new(state) }))
    }

    pub fn stored(layout: Layout, placement: Option<Placement>, stored: Stored) -> Handle {
        Handle::with_state(layout, placement, stored.len, State::Stored(Arc::new(stored)))
    }

    pub fn failed(layout: Layout, error: Error) -> Handle {
        Handle::with_state(layout, None, 0, State::Failed(error))
    }

    pub fn pending(
        layout: Layout,
        placement: Option<Placement>,
        len: usize,
        recipe: Recipe,
    ) -> Handle {
        match recipe.inputs.iter().try_for_each(|input| input.check()) {
            Ok(()) => Handle::with_state(layout, placement, len, State::Pending(Arc::new(recipe))),
            Err(error) => Handle::failed(layout, error),
        }
    }

    pub fn edge(&self) -> Edge {
        Counted::new(self.0.clone())
    }
}
