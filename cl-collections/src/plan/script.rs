//! The steps of one stretch of a loop, kept to serve the next that has the same outline.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fuse::Binding;
use super::rounds::Stretch;
use super::step::Step;
use crate::device::Placement;
use crate::graph::{Node, Operation, Overlay, Recipe, State};
use crate::ir::Param;

/// All that is hashed into it, so that equal keys mean equal values.
#[derive(PartialEq)]
pub struct Key(Vec<u64>);

macro_rules! push_as_words {
    ($($method:ident $ty:ty),*) => {$(
        fn $method(&mut self, number: $ty) {
            self.0.push(number as u64);
        }
    )*};
}

impl Hasher for Key {
    push_as_words!(write_u8 u8, write_u32 u32, write_u64 u64, write_usize usize);

    fn write(&mut self, bytes: &[u8]) {
        self.0.extend(bytes.iter().map(|&byte| u64::from(byte)));
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// What a stretch computes. Its key has all but the captured values and the stored elements.
pub struct Outline {
    pub key: Key,
    /// Each with its recipe, unless it is stored.
    nodes: Vec<(Arc<Node>, Option<Arc<Recipe>>)>,
}

impl Outline {
    /// It gives nothing where the data has a say in the steps.
    pub fn of(stretch: &Stretch, placement: Placement, overlay: &Overlay) -> Option<Outline> {
        let (mut key, mut nodes) = (Key(Vec::with_capacity(2048)), Vec::with_capacity(32));
        let mut numbers = FxHashMap::with_capacity_and_hasher(32, FxBuildHasher);
        let mut number = |node: &Arc<Node>, nodes: &mut Vec<_>| {
            *numbers.entry(node.id()).or_insert_with(|| {
                nodes.push((node.clone(), None));
                nodes.len()
            })
        };
        (placement, stretch.stores.len()).hash(&mut key);
        stretch.stores.iter().for_each(|(node, _)| number(node, &mut nodes).hash(&mut key));
        let mut next = 0;
        while let Some((node, _)) = nodes.get(next) {
            node.length.is_static.then_some(())?;
            (&node.layout, node.length.expected, node.placement).hash(&mut key);
            match overlay.state(node) {
                State::Pending(recipe) => {
                    let Recipe { operation, inputs, body, site, .. } = &*recipe;
                    let is_one_step = operation.takes_maps()
                        || matches!(operation, Operation::Reduce(_) | Operation::Scan { .. });
                    (is_one_step || operation.fuses()).then_some(())?;
                    (inputs.len(), body.tables.len(), site.map(|site| site.line)).hash(&mut key);
                    (operation, &body.function, &body.buffers, body.params.len()).hash(&mut key);
                    for param in &body.params {
                        if let Param::LengthOf { table } = param { table + 1 } else { 0 }
                            .hash(&mut key);
                    }
                    recipe
                        .dependencies()
                        .for_each(|it| number(it.node(), &mut nodes).hash(&mut key));
                    nodes[next].1 = Some(recipe);
                }
                State::Stored(_) => usize::MAX.hash(&mut key),
                State::Failed(_) => return None,
            }
            next += 1;
        }
        Some(Outline { key, nodes })
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.nodes.iter().map(|(node, _)| node)
    }

    fn position(&self, node: &Node) -> Option<usize> {
        self.nodes().position(|own| own.id() == node.id())
    }

    fn params(&self, node: usize) -> &[Param] {
        self.nodes[node].1.as_ref().map_or(&[], |recipe| &recipe.body.params)
    }

    /// The node and the slot of the captured value at an address.
    fn origin(&self, address: usize) -> Option<(usize, usize)> {
        let is_there = |param: &Param| std::ptr::from_ref(param).addr() == address;
        (0..self.nodes.len()).find_map(|at| Some((at, self.params(at).iter().position(is_there)?)))
    }
}

/// A step as it ran, with the nodes that it stored.
pub type Launched = (Placement, Step, Vec<Arc<Node>>);

/// A step that names nodes by their places in an outline.
pub struct Cue {
    pub placement: Placement,
    pub step: Step,
    /// Each parameter that is a captured value, with its node and its slot there.
    captures: Vec<(usize, (usize, usize))>,
    buffers: Vec<(usize, usize)>,
    outputs: Vec<usize>,
}

impl Cue {
    pub fn of((placement, mut step, outputs): Launched, outline: &Outline) -> Option<Cue> {
        step.counts.is_none().then_some(())?;
        let captures = step.origins.iter().enumerate().filter(|&(_, &address)| address != 0);
        let captures = captures.map(|(slot, &address)| Some((slot, outline.origin(address)?)));
        let buffers =
            step.buffers.drain(..).map(|it| Some((outline.position(&it.node)?, it.column)));
        Some(Cue {
            captures: captures.collect::<Option<_>>()?,
            buffers: buffers.collect::<Option<_>>()?,
            outputs: outputs.iter().map(|node| outline.position(node)).collect::<Option<_>>()?,
            placement,
            step,
        })
    }

    /// Lends `run` the step for this outline's nodes, and those that it stores.
    pub fn with<R>(&mut self, outline: &Outline, run: impl FnOnce(&Step, &[&Arc<Node>]) -> R) -> R {
        for &(slot, (node, captured)) in &self.captures {
            if let Param::Bits(bits) = outline.params(node)[captured] {
                self.step.params[slot] = bits;
            }
        }
        let node = |at: usize| &outline.nodes[at].0;
        let bind = |&(at, column): &(usize, usize)| Binding { node: node(at).clone(), column };
        self.step.buffers.extend(self.buffers.iter().map(bind));
        let result = run(&self.step, &Vec::from_iter(self.outputs.iter().map(|&at| node(at))));
        self.step.buffers.clear();
        result
    }
}
