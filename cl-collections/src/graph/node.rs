//! A collection: its elements, or the recipe for them.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use smallvec::SmallVec;

use super::operation::Operation;
use super::usage::Usage;
use crate::device::Placement;
use crate::error::{Error, Location, Result};
use crate::ir::{Closure, Cost, Layout};
use crate::site;
use crate::storage::Stored;
use crate::sync::lock;

pub type Body = Closure<Edge>;

#[derive(Clone)]
pub struct Recipe {
    pub operation: Operation,
    pub inputs: SmallVec<[Edge; 2]>,
    /// Empty, unless the operation has one.
    pub body: Body,
    pub keep: Keep,
    /// The user's line, which names its kernel in a profile.
    pub site: Option<Location>,
    /// The position that a fault reports for the input's first element, if that means anything.
    pub first_position: Option<usize>,
}

/// When a value that could fuse is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// It is cheaper to compute again.
    Never,
    IfReused,
    /// Any read of it has the faults of all its elements.
    Always,
}

impl Recipe {
    pub fn new(operation: Operation, inputs: &[&Handle]) -> Recipe {
        let inputs = inputs.iter().map(|input| input.edge()).collect();
        Recipe {
            operation,
            inputs,
            body: Body::default(),
            keep: Keep::Never,
            site: site::current(),
            first_position: Some(0),
        }
    }

    pub fn fuses(&self) -> bool {
        self.operation.fuses() && self.keep != Keep::Always
    }

    fn may_fuse(&self) -> bool {
        self.fuses() || self.operation.unfolds()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().chain(&self.body.tables)
    }

    /// The length, from what `of` gives for each input.
    pub fn length(&self, of: fn(&Node) -> usize) -> Result<usize> {
        self.operation.length(&SmallVec::<[_; 4]>::from_iter(self.inputs.iter().map(|it| of(it))))
    }
}

/// Element-wise steps share theirs, so what one learns all know.
pub struct Length {
    known: OnceLock<usize>,
    /// The length if it is static, and otherwise a guess that no read changes.
    pub expected: usize,
    /// Whether no data has a say in it.
    pub is_static: bool,
}

impl Length {
    fn exactly(len: usize) -> Arc<Length> {
        Arc::new(Length { known: len.into(), expected: len, is_static: true })
    }

    fn of(recipe: &Recipe) -> Result<Arc<Length>> {
        let Recipe { operation, inputs, .. } = recipe;
        if let Some(input) = inputs.last().filter(|_| operation.keeps_length()) {
            return Ok(input.length.clone());
        }
        let expected = operation.own_length().map(Ok);
        let is_static = expected.is_some()
            || !operation.length_depends_on_data() && inputs.iter().all(|it| it.length.is_static);
        let expected = expected.unwrap_or_else(|| recipe.length(|input| input.length.expected));
        if is_static {
            return expected.map(Length::exactly);
        }
        let expected = expected.unwrap_or(inputs[0].length.expected);
        Ok(Arc::new(Length { known: OnceLock::new(), expected, is_static }))
    }

    /// Gives the length that holds, which is the first that was learnt.
    pub fn learn(&self, len: usize) -> usize {
        *self.known.get_or_init(|| len)
    }
}

pub struct Node {
    /// It is higher than those of all that it reads.
    pub number: u64,
    pub layout: Layout,
    pub length: Arc<Length>,
    /// Without one, the collection runs wherever its consumer does.
    pub placement: Option<Placement>,
    /// Whether storing it can fault where a read of only some elements would not.
    pub can_fault: bool,
    pub loops: Loops,
    pub usage: Usage,
    /// It spares most checks the lock.
    has_failed: bool,
    state: Mutex<State>,
}

/// What fuses into a node. A loop may never end on an element that nobody asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loops {
    None,
    Some,
    /// A view leaves out elements that take one.
    Skipped,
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

    /// The recipe, while it is pending.
    pub fn recipe(&self) -> Option<Arc<Recipe>> {
        if let State::Pending(recipe) = &*lock(&self.state) { Some(recipe.clone()) } else { None }
    }

    pub fn check(&self) -> Result<()> {
        if !self.has_failed {
            return Ok(());
        }
        match &*lock(&self.state) {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Keeps the elements, and lets go of the inputs.
    pub fn keep(&self, stored: Arc<Stored>) {
        self.usage.backlog.store(0, Relaxed);
        let recipe = std::mem::replace(&mut *lock(&self.state), State::Stored(stored));
        drop(recipe);
    }

    pub fn len(&self) -> Option<usize> {
        self.length.known.get().copied()
    }

    pub fn len_or_expected(&self) -> usize {
        self.len().unwrap_or(self.length.expected)
    }

    pub fn scalars(&self) -> usize {
        self.layout.scalars.len()
    }

    /// Whether this is a copy of a captured slice, which has columns but no elements.
    pub fn is_snapshot(&self) -> bool {
        self.layout.scalars.is_empty() && !self.layout.columns.is_empty()
    }

    /// Bytes, when stored.
    pub fn size(&self) -> u128 {
        self.len_or_expected() as u128 * self.layout.stride() as u128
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
            && let Some(Recipe { inputs, body, .. }) = Arc::get_mut(recipe)
        {
            into.extend(inputs.drain(..).chain(body.tables.drain(..)).map(|it| it.node().clone()));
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
    fn with(
        layout: Layout,
        placement: Option<Placement>,
        length: Arc<Length>,
        state: State,
    ) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (usage, mut can_fault, mut loops) = (Usage::default(), false, Loops::None);
        if let State::Pending(recipe) = &state {
            let backlogs = recipe.dependencies().map(|node| node.usage.backlog.load(Relaxed));
            usage.backlog.store(backlogs.fold(0, usize::max), Relaxed);
            let cost = Cost::of([&recipe.body.function]);
            let fused = recipe.inputs.iter().filter(|input| input.loops > Loops::None);
            loops = match fused
                .filter(|input| input.recipe().is_some_and(|it| it.may_fuse()))
                .map(|it| it.loops)
                .max()
            {
                Some(_) if recipe.operation.may_skip() => Loops::Skipped,
                inherited => {
                    inherited.unwrap_or(if cost.has_loop { Loops::Some } else { Loops::None })
                }
            };
            // Any read of a filter computes all of its input.
            can_fault = recipe.may_fuse()
                && !matches!(recipe.operation, Operation::Filter)
                && (recipe.inputs.iter().any(|input| input.can_fault) || cost.can_fault);
        }
        let has_failed = matches!(state, State::Failed(_));
        let (number, state) = (NEXT.fetch_add(1, Relaxed), Mutex::new(state));
        Counted::new(Arc::new(Node {
            number,
            layout,
            length,
            placement,
            can_fault,
            loops,
            usage,
            has_failed,
            state,
        }))
    }

    pub fn stored(layout: Layout, placement: Option<Placement>, stored: Stored) -> Handle {
        Handle::with(layout, placement, Length::exactly(stored.len), State::Stored(stored.into()))
    }

    pub fn failed(layout: Layout, error: Error) -> Handle {
        Handle::with(layout, None, Length::exactly(0), State::Failed(error))
    }

    pub fn pending(layout: Layout, placement: Option<Placement>, recipe: Recipe) -> Result<Handle> {
        recipe.dependencies().try_for_each(|node| node.check())?;
        Ok(Handle::with(layout, placement, Length::of(&recipe)?, State::Pending(recipe.into())))
    }

    /// Another collection that is as `node` would be with these elements.
    pub fn twin(node: &Node, stored: Arc<Stored>) -> Handle {
        let Node { layout, placement, length, .. } = node;
        Handle::with(layout.clone(), *placement, length.clone(), State::Stored(stored))
    }

    pub fn of(node: &Arc<Node>) -> Handle {
        Counted::new(node.clone())
    }

    pub fn edge(&self) -> Edge {
        Counted::new(self.0.clone())
    }
}
