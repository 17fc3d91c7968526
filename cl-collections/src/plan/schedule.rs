//! Decides which values to store before a step, so that everything else can fuse into it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::{Node, Placement, State};
use super::recipe::{Operation, Recipe};
use super::reuse::Origin;

/// It bounds the work of fusing, where values are read at many indices.
const MOST_FUSED_NODES: usize = 128;
/// Past this a driver's compiler takes longer than a second pass would.
const MOST_FUSED_INSTRUCTIONS: usize = 4096;

/// What a device can take.
#[derive(Clone, Copy)]
pub struct Limits {
    pub buffers_per_kernel: usize,
    /// A larger value is recomputed rather than kept.
    pub largest_kept_bytes: usize,
}

/// How a step reads a collection.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Fused,
    Stored,
}

/// A value to store, and where.
pub struct Task {
    pub node: Arc<Node>,
    pub placement: Placement,
    /// Set if it is stored only for the sake of later uses.
    pub kept_for: Option<Origin>,
}

/// An upper bound on what fusing a value adds to a kernel.
#[derive(Clone, Copy, Default)]
struct Cost {
    nodes: usize,
    instructions: usize,
    buffers: usize,
}

impl Cost {
    fn of_reading(node: &Node) -> Cost {
        Cost { buffers: node.layout.columns.len(), ..Cost::default() }
    }
}

struct Visit {
    node: Arc<Node>,
    placement: Placement,
    /// Set once the node's inputs are planned, unless it is stored.
    fused: Option<Cost>,
    /// Whether fusing it gives elements with gaps between them, where a filter dropped some.
    has_gaps: bool,
}

enum Work {
    /// `covered`: the consumer is being stored, so it will not ask again.
    Enter {
        node: Arc<Node>,
        need: Need,
        placement: Placement,
        covered: bool,
    },
    Leave {
        id: usize,
        recipe: Arc<Recipe>,
        need: Need,
        kept_for: Option<Origin>,
    },
}

struct Scheduler<F> {
    limits: F,
    visits: FxHashMap<usize, Visit>,
    work: Vec<Work>,
    tasks: Vec<Task>,
}

/// The values to store, in order, before a step at `placement` can read `roots`.
pub fn schedule<'a>(
    roots: impl Iterator<Item = (&'a Arc<Node>, Need)>,
    placement: Placement,
    limits: impl Fn(Placement) -> Limits,
) -> Vec<Task> {
    let enter = |(node, need): (&Arc<Node>, Need)| Work::Enter {
        node: node.clone(),
        need,
        placement,
        covered: false,
    };
    let mut scheduler = Scheduler {
        limits,
        visits: FxHashMap::default(),
        work: roots.map(enter).collect(),
        tasks: Vec::new(),
    };
    while let Some(work) = scheduler.work.pop() {
        match work {
            Work::Enter { node, need, placement, covered } => {
                scheduler.enter(node, need, placement, covered)
            }
            Work::Leave { id, recipe, need, kept_for } => {
                scheduler.leave(id, &recipe, need, kept_for)
            }
        }
    }
    scheduler.tasks
}

impl<F: Fn(Placement) -> Limits> Scheduler<F> {
    fn enter(&mut self, node: Arc<Node>, mut need: Need, consumer: Placement, covered: bool) {
        let State::Pending(recipe) = node.state() else { return };
        let id = node.id();
        if self.visits.contains_key(&id) {
            if need == Need::Stored {
                self.store(id, None);
            }
            return;
        }

        let own = node.placement.unwrap_or(consumer);
        if !recipe.operation.fuses() || (recipe.origin.is_some() && !own.is_same_device(consumer)) {
            need = Need::Stored;
        }
        let fits = node.size() <= (self.limits)(own).largest_kept_bytes as u128;
        let kept_for = recipe.origin.filter(|&origin| {
            let is_reused = node.usage.was_used() && (!covered || node.usage.is_shared());
            need == Need::Fused && fits && (is_reused || node.usage.is_predicted(origin))
        });
        let is_stored = need == Need::Stored || kept_for.is_some();
        let placement = if is_stored { own } else { consumer };
        let covered = is_stored || (covered && !node.usage.is_shared());

        self.visits.insert(id, Visit { node, placement, fused: None, has_gaps: false });
        self.work.push(Work::Leave { id, recipe: recipe.clone(), need, kept_for });
        let inputs = recipe.inputs.iter().map(|input| (input, Need::Fused));
        for (edge, need) in inputs.chain(recipe.tables().iter().map(|table| (table, Need::Stored)))
        {
            self.work.push(Work::Enter { node: edge.node().clone(), need, placement, covered });
        }
    }

    fn leave(&mut self, id: usize, recipe: &Recipe, need: Need, kept_for: Option<Origin>) {
        let mut has_gaps = matches!(recipe.operation, Operation::Filter);
        for input in &recipe.inputs {
            let Some(visit) = self.visits.get(&input.id()).filter(|visit| visit.has_gaps) else {
                continue;
            };
            if !recipe.operation.needs_positions() {
                has_gaps |= visit.fused.is_some();
            } else if visit.fused.is_some() {
                self.store(input.id(), None);
            } else if let Some(task) =
                self.tasks.iter_mut().rfind(|task| task.node.id() == input.id())
            {
                // It is no longer stored only for the sake of later uses.
                task.kept_for = None;
            }
        }
        let visit = &self.visits[&id];
        let limits = (self.limits)(visit.placement);
        let input_buffers =
            limits.buffers_per_kernel.saturating_sub(visit.node.layout.columns.len());
        let cost = loop {
            let cost = self.cost(recipe);
            let heaviest = |weight: fn(Cost) -> usize| {
                let saving = |input: &Node| {
                    Some(
                        weight(self.fused_cost(input)?)
                            .saturating_sub(weight(Cost::of_reading(input))),
                    )
                };
                let savings =
                    recipe.inputs.iter().filter_map(|input| Some((saving(input)?, input.id())));
                // The first of equals, so that the cut does not depend on addresses.
                savings.filter(|&(saving, _)| saving > 0).rev().max_by_key(|&(saving, _)| saving)
            };
            let cut = match () {
                _ if cost.nodes > MOST_FUSED_NODES => heaviest(|cost| cost.nodes),
                _ if cost.instructions > MOST_FUSED_INSTRUCTIONS => {
                    heaviest(|cost| cost.instructions)
                }
                _ if cost.buffers > input_buffers => heaviest(|cost| cost.buffers),
                _ => None,
            };
            match cut {
                Some((_, input)) => self.store(input, None),
                None => break cost,
            }
        };
        self.visits
            .entry(id)
            .and_modify(|visit| (visit.fused, visit.has_gaps) = (Some(cost), has_gaps));
        if need == Need::Stored || kept_for.is_some() {
            self.store(id, kept_for);
        }
    }

    fn fused_cost(&self, node: &Node) -> Option<Cost> {
        self.visits.get(&node.id())?.fused
    }

    fn cost(&self, recipe: &Recipe) -> Cost {
        let mut total = Cost { nodes: 1, ..Cost::default() };
        if let Some(body) = recipe.body() {
            // Arrays count too, or a chain of closures could hold more than a stack does.
            total.instructions = body.function.body.len() + body.function.variable_bytes() / 16;
            total.buffers = body.buffers.len();
        }
        for input in &recipe.inputs {
            let cost = self.fused_cost(input).unwrap_or(Cost::of_reading(input));
            total.nodes += cost.nodes;
            total.instructions += cost.instructions;
            total.buffers += cost.buffers;
        }
        total
    }

    fn store(&mut self, id: usize, kept_for: Option<Origin>) {
        if let Some(visit) = self.visits.get_mut(&id)
            && visit.fused.take().is_some()
        {
            self.tasks.push(Task {
                node: visit.node.clone(),
                placement: visit.placement,
                kept_for,
            });
        }
    }
}
