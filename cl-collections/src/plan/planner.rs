//! Decides what to store before a value is read, so that everything else can fuse.
//!
//! Some stores are needed, whatever was read before. The others save work, and must change no
//! result. One of those that computes elements which the read would not, and that can fault,
//! *overreaches*: after a fault the read is planned again, cautiously, without it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::weight::{Weight, moves_index, read_inputs};
use crate::device::{Limits, Placement};
use crate::graph::{Body, Keep, Node, Operation, Overlay, Recipe, RunId, State, View};

/// How much larger a kernel may grow where a cut would overreach.
const CAUTIOUS_FACTOR: usize = 16;
/// A scan with a fixed tree repeats its producer for each element that a work-item holds.
const MAX_INSTRUCTIONS_BEFORE_FIXED_SCAN: usize = 48;

pub struct Context<'a> {
    pub overlay: &'a Overlay,
    pub limits: &'a dyn Fn(Placement) -> Limits,
    pub run: RunId,
    pub is_cautious: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Elements,
    /// A filter is counted.
    Length,
    /// The length, for a step that will go by position: a filter is stored.
    Positions,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Works out a length from what is known of the inputs.
    Measure,
    Count,
    Store,
    /// Stores, if there is room.
    Keep,
}

pub struct Task {
    pub node: Arc<Node>,
    pub placement: Placement,
    pub action: Action,
    pub overreaches: bool,
    /// Whether it is one more output of the kernel of the task before.
    pub joins_previous: bool,
}

#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    /// The values that it reads or fuses through.
    pub used: Vec<Arc<Node>>,
    /// Whether a body needs a length that is not known yet.
    awaits_length: bool,
}

/// How a consumer reads a node.
#[derive(Clone, Copy)]
struct Demand {
    placement: Placement,
    is_stored: bool,
    /// It may leave some elements out.
    is_partial: bool,
    /// It is being stored itself, so it will not ask again.
    is_covered: bool,
}

#[derive(Clone)]
struct Visit {
    node: Arc<Node>,
    recipe: Arc<Recipe>,
    /// Where it runs, and how it reads its own inputs.
    demand: Demand,
    weight: Weight,
    has_loop: bool,
    /// Whether it goes on from a value that was read and then dropped, as a loop's state does.
    is_successor: bool,
    /// How many tasks must be over before it: in all, and for what it reads at other indices.
    after: [usize; 2],
    task: Option<usize>,
}

enum Work {
    Enter(Arc<Node>, Demand),
    Leave(usize, Option<Action>),
    Measure(Arc<Node>, Placement, Need),
    Learn(Arc<Node>, Placement, Action),
}

struct Planner<'a> {
    context: &'a Context<'a>,
    visits: FxHashMap<usize, Visit>,
    measured: FxHashSet<usize>,
    work: Vec<Work>,
    /// The first task of the last kernel and its weight, if that is a map.
    open_map: Option<(usize, Weight)>,
    plan: Plan,
}

/// The tasks, in order. For `Need::Elements` the last one stores `root`, unless it is stored.
pub fn plan(root: &Arc<Node>, need: Need, placement: Placement, context: &Context) -> Plan {
    let work = vec![match need {
        Need::Elements => Work::Enter(root.clone(), Demand::whole(placement, true)),
        _ => Work::Measure(root.clone(), placement, need),
    }];
    let (visits, measured, plan) = Default::default();
    let mut planner = Planner { context, visits, measured, work, open_map: None, plan };
    while let Some(work) = planner.work.pop() {
        match work {
            Work::Enter(node, demand) => planner.enter(node, demand),
            Work::Leave(id, action) => planner.leave(id, action),
            Work::Measure(node, placement, need) => planner.measure(node, placement, need),
            Work::Learn(node, placement, action) => planner.push(node, placement, action),
        }
    }
    planner.plan
}

impl Task {
    fn is(&self, test: fn(&Operation) -> bool) -> bool {
        matches!(self.node.state(), State::Pending(recipe) if test(&recipe.operation))
    }
}

impl Plan {
    /// In the plan of a reduce, where the last tasks start if they are a select and scans of its
    /// result. Nothing but their launches then needs its length.
    pub fn first_without_wait(&self) -> Option<usize> {
        let (reduce, tasks) = self.tasks.split_last().filter(|_| !self.awaits_length)?;
        let State::Pending(recipe) = reduce.node.state() else { return None };
        let is_alike = |task: &Task| {
            Arc::ptr_eq(&task.node.length, &recipe.inputs[0].length)
                && task.placement.is_same_device(reduce.placement)
        };
        let is_scan = |task: &Task| task.is(|it| matches!(it, Operation::Scan { .. }));
        let select = tasks.iter().rposition(|task| !is_alike(task) || !is_scan(task))?;
        let is_free =
            matches!(&recipe.operation, Operation::Reduce(grouping) if !grouping.is_fixed);
        let is_stored = is_alike(&tasks[select])
            && tasks[select].action == Action::Store
            && tasks[select].is(Operation::fuses);
        (is_free && is_stored && select + 1 < tasks.len()).then_some(select)
    }
}

impl Demand {
    fn whole(placement: Placement, is_stored: bool) -> Demand {
        Demand { placement, is_stored, is_partial: false, is_covered: false }
    }
}

/// Whether reading all of a node can leave some of an input out.
fn skips(node: &Node, recipe: &Recipe, (number, input): (usize, &Node)) -> bool {
    match recipe.operation {
        Operation::View(View::Take(usize::MAX) | View::Reversed) | Operation::Concat => false,
        Operation::Zip { needs_equal } => {
            !needs_equal && (node.len().is_none() || node.len() != input.len())
        }
        Operation::Indices { .. } => true,
        _ => moves_index(recipe, number),
    }
}

/// The tables of which only a length is read, and that is not known yet.
fn awaited_lengths(Recipe { body, .. }: &Recipe) -> impl Iterator<Item = (usize, &Node)> {
    let tables = body.tables.iter().map(|table| &**table).enumerate();
    tables.filter(|&(number, table)| table.len().is_none() && !has_buffers(body, number))
}

fn has_buffers(body: &Body, table: usize) -> bool {
    body.buffers.iter().any(|slot| slot.table == table)
}

impl Planner<'_> {
    fn push(&mut self, node: Arc<Node>, placement: Placement, action: Action) {
        self.open_map = None;
        let task = Task { node, placement, action, overreaches: false, joins_previous: false };
        self.plan.tasks.push(task);
    }

    /// Plans only what the length depends on.
    fn measure(&mut self, node: Arc<Node>, consumer: Placement, need: Need) {
        let State::Pending(recipe) = self.context.overlay.state(&node) else { return };
        if node.len().is_some() || !self.measured.insert(node.id()) {
            return;
        }
        let placement = node.placement.unwrap_or(consumer);
        let whole =
            |node: &Arc<Node>, stores| Work::Enter(node.clone(), Demand::whole(placement, stores));
        let learn = |action| Work::Learn(node.clone(), placement, action);
        let mut inputs =
            recipe.inputs.iter().map(|it| Work::Measure(it.node().clone(), placement, need));
        match &recipe.operation {
            operation if operation.keeps_length() => self.work.extend(inputs.next_back()),
            Operation::Filter if need == Need::Length => {
                self.work.extend([learn(Action::Count), whole(&node, false)]);
            }
            Operation::IndicesUpToLast => self.work.push(whole(&node, false)),
            operation if operation.length_depends_on_data() => self.work.push(whole(&node, true)),
            _ => self.work.extend([learn(Action::Measure)].into_iter().chain(inputs)),
        }
    }

    fn fits(&self, node: &Node, placement: Placement) -> bool {
        node.size() <= (self.context.limits)(placement).max_kept_bytes as u128
    }

    fn may_keep(&self, node: &Node, recipe: &Recipe, placement: Placement) -> bool {
        recipe.keep == Keep::IfReused
            && !self.context.is_cautious
            && !node.usage.is_unkeepable.load(Relaxed)
            && self.fits(node, placement)
    }

    fn enter(&mut self, node: Arc<Node>, mut demand: Demand) {
        self.plan.used.push(node.clone());
        let State::Pending(recipe) = self.context.overlay.state(&node) else { return };
        let id = node.id();
        if let Some(visit) = self.visits.get_mut(&id) {
            visit.demand.is_partial &= demand.is_partial;
            if demand.is_stored {
                self.store(id, Action::Store);
            }
            return;
        }

        let own = node.placement.unwrap_or(demand.placement);
        let is_needed = demand.is_stored
            || !recipe.fuses()
            || (recipe.keep != Keep::Never && !own.is_same_device(demand.placement));
        demand.is_partial &= !is_needed && !matches!(recipe.operation, Operation::Filter);
        let (usage, has_loop) = (&node.usage, recipe.body.function.has_loop());
        let is_shared = usage.is_shared();
        let is_worth_keeping = match usage.was_used_before(self.context.run) {
            true => !demand.is_covered || is_shared,
            false => has_loop && usage.has_handle() && !demand.is_partial,
        };
        let action = match is_needed {
            true => Some(Action::Store),
            false => {
                (is_worth_keeping && self.may_keep(&node, &recipe, own)).then_some(Action::Keep)
            }
        };
        demand.placement = if action.is_some() { own } else { demand.placement };
        demand.is_covered = action.is_some() || (demand.is_covered && !is_shared);

        self.work.push(Work::Leave(id, action));
        let is_stored =
            matches!(recipe.operation, Operation::Sort { .. } | Operation::IndicesUpToLast);
        let reads_only_length = matches!(recipe.operation, Operation::Indices { .. });
        let mut enter = |node: &Arc<Node>, is_stored, is_partial| {
            self.work.push(Work::Enter(node.clone(), Demand { is_stored, is_partial, ..demand }));
        };
        for (number, _) in awaited_lengths(&recipe) {
            enter(recipe.body.tables[number].node(), false, true);
        }
        for (number, input) in recipe.inputs.iter().enumerate() {
            if !reads_only_length || node.len().is_none() {
                let is_partial = demand.is_partial || skips(&node, &recipe, (number, input));
                enter(input.node(), is_stored, is_partial);
            }
        }
        for (number, table) in recipe.body.tables.iter().enumerate() {
            self.plan.awaits_length |= table.len().is_none();
            if has_buffers(&recipe.body, number) {
                enter(table.node(), true, false);
            }
        }
        let (weight, is_successor, after, task) = Default::default();
        let visit = Visit { node, recipe, demand, weight, has_loop, is_successor, after, task };
        self.visits.insert(id, visit);
    }

    fn fused(&self, node: &Node) -> Option<&Visit> {
        self.visits.get(&node.id()).filter(|visit| visit.task.is_none())
    }

    fn leave(&mut self, id: usize, mut action: Option<Action>) {
        let Visit { node, recipe, demand, .. } = &self.visits[&id];
        let (node, recipe, demand) = (node.clone(), recipe.clone(), *demand);
        let operation = &recipe.operation;
        for input in recipe.inputs.iter().filter(|_| operation.needs_positions()) {
            self.close_gaps(input);
        }
        awaited_lengths(&recipe).for_each(|(_, table)| self.close_gaps(table));
        self.simplify_producer(&recipe, demand.placement);
        let is_derived = !operation.keeps_length() && !operation.length_depends_on_data();
        if node.len().is_none() && (is_derived || matches!(operation, Operation::IndicesUpToLast)) {
            self.push(node.clone(), demand.placement, Action::Measure);
        }
        let weight = self.cut_to_size(&node, &recipe, demand, false);

        let task_of = |node: &Node| self.visits.get(&node.id())?.task.map(|task| task + 1);
        let tables = recipe.body.tables.iter().filter_map(|table| task_of(table)).max();
        let (mut after, mut has_loop, mut is_successor) = ([tables.unwrap_or(0); 2], false, false);
        for (number, input) in read_inputs(&recipe) {
            let fused = self.fused(input);
            let [any, moved] = fused.map_or([task_of(input).unwrap_or(0), 0], |input| input.after);
            after = [
                after[0].max(any),
                after[1].max(if moves_index(&recipe, number) { any } else { moved }),
            ];
            has_loop |= fused.is_some_and(|input| input.has_loop);
            is_successor |= !input.usage.has_handle()
                && (input.usage.was_used_before(self.context.run)
                    || fused.is_some_and(|input| input.is_successor));
        }
        if is_successor
            && node.usage.has_handle()
            && !demand.is_partial
            && self.may_keep(&node, &recipe, demand.placement)
        {
            action = action.or(Some(Action::Keep));
        }
        // A loop may never end on an element that nobody asks for.
        let may_hang = demand.is_partial && (has_loop || recipe.body.function.has_loop());
        action = action.filter(|&action| action == Action::Store || !may_hang);
        self.visits.entry(id).and_modify(|visit| {
            (visit.weight, visit.after, visit.is_successor) = (weight, after, is_successor);
            visit.has_loop |= has_loop;
        });
        action.into_iter().for_each(|action| self.store(id, action));
    }

    /// The pending maps from `node` down to a filter, and that, or nothing if there is no filter.
    fn back_to_filter(&self, node: &Node) -> Vec<&Visit> {
        let (mut path, mut next) = (Vec::new(), Some(node).filter(|node| !node.length.is_static));
        while let Some(visit) = next.and_then(|node| self.visits.get(&node.id())) {
            path.push(visit);
            let is_stored =
                visit.task.is_some_and(|at| self.plan.tasks[at].action == Action::Store);
            match visit.recipe.operation {
                _ if is_stored => break,
                Operation::Filter => return path,
                Operation::Map | Operation::Alias => next = Some(&visit.recipe.inputs[0]),
                _ => break,
            }
        }
        Vec::new()
    }

    /// Has a filter stored, if `node` would have its gaps.
    fn close_gaps(&mut self, node: &Node) {
        let path = self.back_to_filter(node);
        let is_harmless = |visit: &&&Visit| !(visit.demand.is_partial && visit.node.can_fault);
        let harmless = || path.iter().filter(is_harmless);
        let chosen = harmless().find(|visit| visit.task.is_some()).or(harmless().next());
        if let Some(id) = chosen.map(|visit| visit.node.id()) {
            self.store(id, Action::Store);
        }
    }

    /// A fixed tree does not make way for a costly producer, and a sum by key reads its input twice.
    fn simplify_producer(&mut self, recipe: &Recipe, placement: Placement) {
        let (max_instructions, input) = match (&recipe.operation, &recipe.inputs[..]) {
            (Operation::Reduce(grouping), [input]) if grouping.is_fixed => {
                // Gaps would move elements within the tree.
                if !self.back_to_filter(input).is_empty() {
                    self.store(input.id(), Action::Keep);
                }
                (usize::MAX, input)
            }
            (Operation::Scan { .. }, [input]) if recipe.body.function.rounds() => {
                (MAX_INSTRUCTIONS_BEFORE_FIXED_SCAN, input)
            }
            (Operation::SumByKey { .. }, [input]) => (usize::MAX, input),
            _ => return,
        };
        let is_costly = |it: &Visit| it.has_loop || it.weight.instructions > max_instructions;
        if self.fused(input).is_some_and(is_costly) && self.fits(input, placement) {
            self.store(input.id(), Action::Keep);
        }
    }

    fn weigh(&self, recipe: &Recipe, limit: Weight) -> Weight {
        Weight::of_graph(recipe, limit.nodes, |it| Some(&*self.fused(it)?.recipe))
    }

    /// Stores inputs until the rest fits one kernel, and gives the weight of that.
    fn cut_to_size(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        demand: Demand,
        is_exact: bool,
    ) -> Weight {
        let overreaches = |visit: &Visit| visit.demand.is_partial && visit.node.can_fault;
        let is_cautious = self.context.is_cautious
            && read_inputs(recipe).any(|(_, input)| self.fused(input).is_some_and(overreaches));
        let factor = if is_cautious { CAUTIOUS_FACTOR } else { 1 };
        let mut limit = Weight::limit((self.context.limits)(demand.placement), factor);
        limit.buffers = limit.buffers.saturating_sub(node.layout.columns.len());
        loop {
            let of = |input| self.fused(input).map_or(Weight::of_columns(input), |it| it.weight);
            let inputs = read_inputs(recipe).map(|(_, input)| of(input));
            let mut weight: Weight = inputs.chain([Weight::of_own(recipe)]).sum();
            // That sum counts what is shared once for each path to it.
            if is_exact || weight.excess(limit).is_some() {
                weight = self.weigh(recipe, limit);
            }
            let Some(measure) = weight.excess(limit) else { return weight };
            let saving = |input| {
                let fused =
                    self.fused(input).map_or(0, |it| measure(self.weigh(&it.recipe, limit)));
                fused.saturating_sub(measure(Weight::of_columns(input)))
            };
            let savings = read_inputs(recipe).map(|(_, input)| (saving(input), input.id()));
            // The first of equals, so that the cut does not depend on addresses.
            match savings.fold((0, 0), |best, next| if next.0 > best.0 { next } else { best }) {
                (0, _) => return weight,
                (_, input) => self.store(input, Action::Store),
            }
        }
    }

    fn store(&mut self, id: usize, action: Action) {
        let Visit { node, recipe, demand, mut weight, after, task, .. } = self.visits[&id].clone();
        if let Some(task) = task {
            if action == Action::Store {
                self.plan.tasks[task].action = action;
            }
            return;
        }
        // What was stored since it was weighed may have added buffers.
        if weight.nodes > 1 && !self.plan.tasks.is_empty() {
            weight = self.cut_to_size(&node, &recipe, demand, true);
        }
        let (placement, number) = (demand.placement, self.plan.tasks.len());
        let is_map = recipe.keep != Keep::Never
            && matches!(recipe.operation, Operation::Map | Operation::Gather)
            && node.length.is_static;
        let own = (number, [weight, Weight::of_columns(&node)].into_iter().sum());
        let joined =
            self.open_map.map(|(first, all)| (first, [all, own.1].into_iter().sum::<Weight>()));
        let joined = joined.filter(|&(first, weight)| {
            let other = &self.plan.tasks[first];
            is_map
                && after[1] <= first
                && other.node.len() == node.len()
                && other.placement.is_same_device(placement)
                && weight.excess(Weight::limit((self.context.limits)(placement), 1)).is_none()
        });
        let (overreaches, joins_previous) = (demand.is_partial && node.can_fault, joined.is_some());
        self.plan.tasks.push(Task { node, placement, action, overreaches, joins_previous });
        self.open_map = joined.or(is_map.then_some(own));
        self.visits.entry(id).and_modify(|visit| visit.task = Some(number));
    }
}
