//! Decides what to store before a value is read, so that everything else can fuse.
//!
//! Some stores are needed, whatever was read before. The others save work, and must change no
//! result. One of those that computes elements which the read would not, and that can fault,
//! *overreaches*: after a fault the read is planned again, cautiously, without it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::absorbing::absorb;
use super::arrays::WIDEST_TILE;
use super::rounds::Stretch;
use super::sharing::Pass;
use super::task::{Action, Plan, Task};
use super::weight::{MAX_NODES, Weight, moves_index, read_inputs};
use crate::device::{Limits, Placement};
use crate::graph::{
    Body, Keep, Loops, Node, Operation, Overlay, Query, Recipe, RunId, State, View,
};

/// How much larger a kernel may grow where a cut would overreach.
const CAUTIOUS_FACTOR: usize = 16;
/// A scan with a fixed tree repeats its producer for each element that a work-item holds.
const MAX_INSTRUCTIONS_BEFORE_FIXED_SCAN: usize = 48;
/// A kernel reads every piece of a concatenation for each element.
const MAX_FUSED_PIECES: usize = 8;
/// So many reads in a row have fused a view of the last one's, and each with a new kernel.
const MAX_GENERATIONS: usize = 2;

/// What computing an element again may cost in all, before it is stored instead.
const MAX_REPEATED_INSTRUCTIONS: usize = 256;
/// A work-item shares a broadcast element among about so many of its own.
const MAX_COUNTED_REPEATS: usize = 6;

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
    /// Only what is worth keeping, for a read that goes on by itself.
    Reuse,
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
    /// How many tasks there were when the first of what it fuses was weighed.
    weighed_after: usize,
    has_loop: bool,
    /// Whether it goes on from a value that was read and then dropped, as a loop's state does.
    is_successor: bool,
    /// How many reads have each dropped a value on its way, which is still pending.
    generations: usize,
    /// How many tasks must be over before it: in all, and for what it reads at other indices.
    after: [usize; 2],
    task: Option<usize>,
}

enum Work {
    Enter(Arc<Node>, Demand),
    Leave(usize, Option<Action>),
    Measure(Arc<Node>, Placement, Need),
    Learn(Arc<Node>, Placement, Action),
    Assemble(usize),
}

struct Planner<'a> {
    context: &'a Context<'a>,
    visits: FxHashMap<usize, Visit>,
    measured: FxHashSet<usize>,
    work: Vec<Work>,
    last_pass: Option<Pass>,
    plan: Plan,
}

/// The tasks, in order. For `Need::Elements` the last one stores `root`, unless it is stored.
pub fn plan(root: &Arc<Node>, need: Need, placement: Placement, context: &Context) -> Plan {
    let mut planner = Planner::new(context);
    planner.run(match need {
        Need::Elements => Work::Enter(root.clone(), Demand::whole(placement, true)),
        Need::Reuse => Work::Enter(root.clone(), Demand::whole(placement, false)),
        _ => Work::Measure(root.clone(), placement, need),
    });
    planner.finish()
}

/// The tasks that store each stretch's values. No kernel serves two, so equal ones get equal kernels.
pub fn plan_ahead(stretches: Vec<Stretch>, placement: Placement, context: &Context) -> Plan {
    let mut planner = Planner::new(context);
    planner.visits.reserve(MAX_NODES);
    for Stretch { stores, spent } in stretches {
        planner.last_pass = None;
        for (node, action) in stores {
            let (id, own) = (node.id(), node.placement.unwrap_or(placement));
            planner.run(Work::Enter(node, Demand::whole(own, action == Action::Store)));
            if planner.visits.contains_key(&id) {
                planner.store(id, action);
            }
        }
        planner.plan.tasks.last_mut().into_iter().for_each(|last| last.spent.extend(&spent));
    }
    planner.finish()
}

impl Visit {
    fn new(node: Arc<Node>, recipe: Arc<Recipe>, demand: Demand) -> Visit {
        let (weight, is_successor, generations, after, task) = Default::default();
        let has_loop = recipe.body.function.has_loop();
        Visit {
            node,
            recipe,
            demand,
            weight,
            weighed_after: 0,
            has_loop,
            is_successor,
            generations,
            after,
            task,
        }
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
        Operation::Reindex(_) => recipe.operation.may_skip(),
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

/// The longer of a concatenation's sides that is a pending one too, and the number of that side.
pub fn inner_concat(recipe: &Recipe, overlay: &Overlay) -> Option<(usize, Arc<Recipe>)> {
    let pending = |side: usize| match overlay.state(&recipe.inputs[side]) {
        State::Pending(inner) if matches!(inner.operation, Operation::Concat) => {
            Some((side, inner))
        }
        _ => None,
    };
    let sides =
        (0..2).filter(|_| matches!(recipe.operation, Operation::Concat)).filter_map(pending);
    sides.max_by_key(|&(side, _)| recipe.inputs[side].len_or_expected())
}

impl<'a> Planner<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        let (measured, last_pass, tasks, awaits_length) = Default::default();
        let (visits, work) =
            (FxHashMap::with_capacity_and_hasher(3, FxBuildHasher), Vec::with_capacity(8));
        let plan = Plan { tasks, used: Vec::with_capacity(8), awaits_length };
        Planner { context, visits, measured, work, last_pass, plan }
    }

    fn finish(mut self) -> Plan {
        if self.visits.values().any(|visit| visit.recipe.operation.takes_maps()) {
            let visit = |node: &Node| {
                self.visits.get(&node.id()).map(|it| (&*it.recipe, it.weight, it.has_loop))
            };
            absorb(&mut self.plan.tasks, &visit, self.context);
        }
        self.plan
    }

    fn run(&mut self, first: Work) {
        self.work.push(first);
        while let Some(work) = self.work.pop() {
            match work {
                Work::Enter(node, demand) => self.enter(node, demand),
                Work::Leave(id, action) => self.leave(id, action),
                Work::Measure(node, placement, need) => self.measure(node, placement, need),
                Work::Learn(node, placement, action) => self.push(node, placement, action),
                Work::Assemble(id) => self.store(id, Action::Assemble),
            }
        }
    }

    fn push(&mut self, node: Arc<Node>, placement: Placement, action: Action) {
        self.last_pass = None;
        let (overreaches, joins_previous, spent) = Default::default();
        self.plan.tasks.push(Task { node, placement, action, overreaches, joins_previous, spent });
    }

    fn is_long_concat(&self, recipe: &Recipe) -> bool {
        let inner = |recipe: &Recipe| inner_concat(recipe, self.context.overlay).map(|it| it.1);
        std::iter::successors(inner(recipe), |it| inner(it)).nth(MAX_FUSED_PIECES - 2).is_some()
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
            operation if operation.length_depends_on_data() => self.work.push(whole(&node, true)),
            _ => self.work.extend([learn(Action::Measure)].into_iter().chain(inputs)),
        }
    }

    fn fits(&self, node: &Node, placement: Placement) -> bool {
        node.size() <= (self.context.limits)(placement).max_kept_bytes as u128
    }

    fn may_keep(&self, node: &Node, placement: Placement) -> bool {
        !self.context.is_cautious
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
        let is_careful =
            self.context.is_cautious || (demand.is_partial && node.loops > Loops::None);
        if !is_careful && self.is_long_concat(&recipe) && self.fits(&node, own) {
            self.work
                .extend([Work::Assemble(id), Work::Measure(node.clone(), own, Need::Positions)]);
            self.visits.insert(id, Visit::new(node, recipe, Demand { placement: own, ..demand }));
            return;
        }
        let is_needed = demand.is_stored
            || !recipe.fuses()
            || (recipe.keep != Keep::Never && !own.is_same_device(demand.placement));
        demand.is_partial &= !is_needed && !matches!(recipe.operation, Operation::Filter);
        let (usage, has_loop) = (&node.usage, recipe.body.function.has_loop());
        let is_shared = usage.is_shared();
        let is_worth_keeping = match usage.was_used_before(self.context.run) {
            true => !demand.is_covered || is_shared,
            false => has_loop && is_shared && !demand.is_partial,
        };
        let action = match is_needed {
            true => Some(Action::Store),
            false => {
                (is_worth_keeping && recipe.keep == Keep::IfReused && self.may_keep(&node, own))
                    .then_some(Action::Keep)
            }
        };
        demand.placement = if action.is_some() { own } else { demand.placement };
        demand.is_covered = action.is_some() || (demand.is_covered && !is_shared);

        self.work.push(Work::Leave(id, action));
        let is_stored = matches!(recipe.operation, Operation::Sort { .. });
        let reads_only_length = matches!(recipe.operation, Operation::Indices { .. });
        let plans_itself = matches!(recipe.operation, Operation::Query(Query::Prefix(_)));
        let mut enter = |node: &Arc<Node>, is_stored, is_partial| {
            self.work.push(Work::Enter(node.clone(), Demand { is_stored, is_partial, ..demand }));
        };
        for (number, _) in awaited_lengths(&recipe) {
            enter(recipe.body.tables[number].node(), false, true);
        }
        for (number, input) in recipe.inputs.iter().enumerate() {
            if !plans_itself && (!reads_only_length || node.len().is_none()) {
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
        self.visits.insert(id, Visit::new(node, recipe, demand));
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
        self.spare_repeats(&recipe, demand);
        let is_derived = !operation.keeps_length() && !operation.length_depends_on_data();
        if node.len().is_none() && is_derived {
            self.push(node.clone(), demand.placement, Action::Measure);
        }
        let weight = self.cut_to_size(&node, &recipe, demand, false);

        let task_of = |node: &Node| self.visits.get(&node.id())?.task.map(|task| task + 1);
        let tables = recipe.body.tables.iter().filter_map(|table| task_of(table)).max();
        let (mut after, mut has_loop, mut is_successor) = ([tables.unwrap_or(0); 2], false, false);
        let (mut generations, mut weighed_after) = (0, self.plan.tasks.len());
        for (number, input) in read_inputs(&recipe) {
            let fused = self.fused(input);
            let [any, moved] = fused.map_or([task_of(input).unwrap_or(0), 0], |input| input.after);
            after = [
                after[0].max(any),
                after[1].max(if moves_index(&recipe, number) { any } else { moved }),
            ];
            weighed_after =
                fused.map_or(weighed_after, |input| input.weighed_after.min(weighed_after));
            has_loop |= fused.is_some_and(|input| input.has_loop);
            let is_older =
                !input.usage.has_handle() && input.usage.was_used_apart_from(&node.usage);
            generations =
                generations.max(fused.map_or(0, |it| it.generations + usize::from(is_older)));
            is_successor |= !input.usage.has_handle()
                && (input.usage.was_used_before(self.context.run)
                    || fused.is_some_and(|input| input.is_successor));
        }
        let is_state = (is_successor && !demand.is_partial && recipe.keep == Keep::IfReused)
            || generations >= MAX_GENERATIONS;
        if is_state && node.usage.has_handle() && self.may_keep(&node, demand.placement) {
            action = action.or(Some(Action::Keep));
        }
        // A loop may never end on an element that nobody asks for.
        let may_hang = demand.is_partial && (has_loop || recipe.body.function.has_loop());
        action = action.filter(|&action| action == Action::Store || !may_hang);
        self.visits.entry(id).and_modify(|visit| {
            (visit.weight, visit.after, visit.is_successor) = (weight, after, is_successor);
            visit.weighed_after = weighed_after;
            (visit.has_loop, visit.generations) = (visit.has_loop || has_loop, generations);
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

    /// A fixed tree does not make way for a costly producer, and a reduce by key reads its input twice.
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
            (Operation::Query(Query::ByKey { .. } | Query::Counts { .. }), [input]) => {
                (usize::MAX, input)
            }
            _ => return,
        };
        let is_costly = |it: &Visit| it.has_loop || it.weight.instructions > max_instructions;
        if self.fused(input).is_some_and(is_costly) && self.fits(input, placement) {
            self.store(input.id(), Action::Keep);
        }
    }

    /// Has a costly input stored where each of its elements is read many times.
    fn spare_repeats(&mut self, recipe: &Recipe, demand: Demand) {
        let repeats = match &recipe.operation {
            Operation::Reindex(map) => {
                [(map.len() / map.source_len().max(1)).min(MAX_COUNTED_REPEATS); 2]
            }
            Operation::Stencil(taps) => [taps.shifts.len(); 2],
            Operation::Contraction(fold) => {
                [2, 1].map(|side| fold.sizes[side].div_ceil(WIDEST_TILE))
            }
            _ => return,
        };
        for (input, times) in recipe.inputs.iter().zip(repeats).filter(|&(_, times)| times > 1) {
            let is_view = |it: &&Visit| {
                matches!(it.recipe.operation, Operation::Reindex(_))
                    && it.node.loops != Loops::Skipped
            };
            let below =
                |it: &&Visit| is_view(it).then(|| self.fused(&it.recipe.inputs[0])).flatten();
            let source = std::iter::successors(self.fused(input), below).find(|it| !is_view(it));
            let is_costly = |it: &&Visit| match it.has_loop {
                true => !demand.is_partial,
                false => {
                    it.weight.instructions * (times - 1) > MAX_REPEATED_INSTRUCTIONS
                        || (it.weight.nodes * times > MAX_NODES / 2 && recipe.inputs.len() == 1)
                }
            };
            let source =
                source.filter(is_costly).filter(|it| self.may_keep(&it.node, demand.placement));
            if let Some(id) = source.map(|it| it.node.id()) {
                self.store(id, Action::Keep);
                self.last_pass = None;
            }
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
        let Visit {
            node, recipe, demand, mut weight, weighed_after, has_loop, after, task, ..
        } = self.visits[&id].clone();
        if let Some(task) = task {
            if action == Action::Store && self.plan.tasks[task].action == Action::Keep {
                self.plan.tasks[task].action = action;
            }
            return;
        }
        // What was stored since it was weighed may have added buffers.
        if weight.nodes > 1 && weighed_after < self.plan.tasks.len() {
            weight = self.cut_to_size(&node, &recipe, demand, true);
        }
        let (placement, number) = (demand.placement, self.plan.tasks.len());
        let own = Pass::of((number, &node), &recipe, placement, (weight, has_loop));
        let last = self.last_pass.take().filter(|last| after[1] <= last.first);
        let joined = last
            .zip(own.as_ref())
            .and_then(|(last, own)| last.joined(own, (self.context.limits)(placement)));
        let (overreaches, joins_previous) = (demand.is_partial && node.can_fault, joined.is_some());
        self.plan.tasks.push(Task {
            node,
            placement,
            action,
            overreaches,
            joins_previous,
            spent: Vec::new(),
        });
        self.last_pass = joined.or(own);
        self.visits.entry(id).and_modify(|visit| visit.task = Some(number));
    }
}
