//! Which segmented reduces and contractions run inside the kernel that reads them.
//!
//! The maps of their results are one such kernel. So are several reduces of the same rows, with the
//! maps between and after them, as in a softmax: each row is then read once.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::planner::Context;
use super::task::{Action, Task};
use super::weight::Weight;
use crate::graph::{Node, Operation, Recipe, Segments};
use crate::ir::Segmented;

/// A work-item of a contraction repeats them for each of its results.
const MAX_INSTRUCTIONS_AFTER_CONTRACTION: usize = 96;

/// Such a contraction takes about as long to compute again as to store and to read.
const MAX_SHALLOW_DEPTH: usize = 64;

/// A pending node's recipe, with the weight of all that fuses into it and whether that has a loop.
pub type Planned<'a> = dyn Fn(&Node) -> Option<(&'a Recipe, Weight, bool)> + 'a;

/// Which element of an earlier task's result a producer reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach {
    /// That at its own index.
    Own,
    /// That of its row, where rows are so long.
    Row(usize),
    Other,
}

#[derive(Clone, Copy)]
struct Read {
    reader: usize,
    reach: Reach,
    /// Whether anything else can ask for a value on the way.
    is_shared: bool,
}

/// For each task, how the later ones read it.
fn reads(tasks: &[Task], planned: &Planned) -> Vec<Vec<Read>> {
    let stores = |task: &Task| !matches!(task.action, Action::Measure | Action::Count);
    let stored = tasks.iter().enumerate().filter(|(_, task)| stores(task));
    let numbers = FxHashMap::from_iter(stored.map(|(number, task)| (task.node.id(), number)));
    let mut reads = vec![Vec::new(); tasks.len()];
    for (reader, task) in tasks.iter().enumerate() {
        let (mut work, mut seen) = (vec![(&*task.node, Reach::Own, false)], FxHashSet::default());
        while let Some((node, reach, is_shared)) = work.pop() {
            let Some((Recipe { operation, inputs, body, .. }, ..)) = planned(node) else {
                continue;
            };
            if task.action == Action::Measure && !operation.length_depends_on_data() {
                continue;
            }
            let reach = match operation {
                Operation::Map | Operation::Alias | Operation::Zip { needs_equal: true } => reach,
                Operation::Segments(Segments::Even { .. }, _) => reach,
                Operation::Reindex(map) if reach == Reach::Own => {
                    map.repeats_each().map_or(Reach::Other, Reach::Row)
                }
                _ => Reach::Other,
            };
            let tables = body.tables.iter().map(|table| (table, Reach::Other));
            for (input, reach) in inputs.iter().map(|input| (input, reach)).chain(tables) {
                let is_shared = is_shared || input.usage.is_shared();
                match numbers.get(&input.id()) {
                    Some(&read) if read < reader => {
                        reads[read].push(Read { reader, reach, is_shared })
                    }
                    _ if seen.insert((input.id(), reach, is_shared)) => {
                        work.push((input, reach, is_shared))
                    }
                    _ => {}
                }
            }
        }
    }
    reads
}

/// What the stages of one kernel have in common: the length of a row, that of all rows, and whether
/// operands may change places.
fn rows_of(recipe: &Recipe) -> Option<(usize, usize, bool)> {
    let Operation::Segments(Segments::Even { len, inner: 1 }, grouping) = &recipe.operation else {
        return None;
    };
    let all = &recipe.inputs[0].length;
    (*len <= Segmented::MAX_WHOLE_ROW && all.is_static && all.expected.is_multiple_of(*len))
        .then_some((*len, all.expected, grouping.commutes))
}

/// The tasks that can be part of the kernel of the task `last`, from the latest, each with whether
/// it is stored too.
fn stages(
    last: usize,
    (tasks, reads, sources): (&[Task], &[Vec<Read>], &[Vec<usize>]),
    planned: &Planned,
    context: &Context,
) -> Option<Vec<(usize, bool)>> {
    let Task { node, placement, action: Action::Store | Action::Keep, .. } = &tasks[last] else {
        return None;
    };
    let ((own, mut weight, has_loop), limits) = (planned(node)?, (context.limits)(*placement));
    let is_light = !has_loop && weight.instructions <= MAX_INSTRUCTIONS_AFTER_CONTRACTION;
    // How the last task reads the stages, and the first stage with the bytes of all items so far.
    let (mut last_reach, mut first) = (None, None);
    if !own.operation.fuses() {
        (last_reach, first) =
            (Some(Reach::Row(rows_of(own)?.0)), Some((own, node.layout.item_bytes())));
    }
    weight.buffers += node.layout.columns.len();
    let (mut members, mut candidates) = (Vec::new(), BTreeSet::from_iter(&sources[last]));
    while let Some(&number) = candidates.pop_last() {
        let (Task { node, action, spent, .. }, reads) = (&tasks[number], &reads[number]);
        let Some((recipe, more, _)) = planned(node) else { continue };
        let (rows, reach) = (rows_of(recipe), last_reach.unwrap_or(reads[0].reach));
        let by_row = rows.map(|(len, ..)| Reach::Row(len));
        let is_served = |read: &Read| match read.reader == last {
            true => read.reach == reach && (reach == Reach::Own || Some(reach) == by_row),
            false => {
                members.iter().any(|&(member, _)| member == read.reader)
                    && Some(read.reach) == by_row
            }
        };
        // A handle may be only a temporary of the expression that is read, so it does not stop this.
        let is_shared = reads.iter().any(|read| read.is_shared);
        let (is_reused, stores_elements) = (
            is_shared && node.usage.was_used_before(context.run),
            own.operation.fuses() && reach != Reach::Own,
        );
        let is_shallow = matches!(&recipe.operation, Operation::Contraction(it) if it.sizes[3] <= MAX_SHALLOW_DEPTH);
        let is_kept = !stores_elements && (is_reused || (is_shared && !is_shallow));
        let both = [weight, more, Weight::of_columns(node)].into_iter().sum::<Weight>();
        let bytes = node.layout.item_bytes() + first.map_or(0, |(_, bytes)| bytes);
        let joins = recipe.operation.takes_maps()
            && (*action == Action::Store
                && spent.is_empty()
                && !node.usage.is_carried.load(Relaxed))
            && tasks[number].placement.is_same_device(*placement)
            && reads.iter().all(is_served)
            && !(is_reused && stores_elements)
            && (is_light || !matches!(recipe.operation, Operation::Contraction(_)))
            && both.excess(Weight::limit(limits, 1)).is_none()
            && first.is_none_or(|(first, _)| {
                rows.is_some() && rows == rows_of(first) && bytes <= limits.max_shared_bytes
            });
        if joins {
            (weight, last_reach, first) = (both, Some(reach), Some((recipe, bytes)));
            members.push((number, is_kept));
            candidates.extend(&sources[number]);
        }
    }
    Some(members)
}

/// Moves each such task to just before its reader.
pub fn absorb(tasks: &mut Vec<Task>, planned: &Planned, context: &Context) {
    let (reads, mut sources) = (reads(tasks, planned), vec![Vec::new(); tasks.len()]);
    for (read, readers) in reads.iter().enumerate() {
        readers.iter().for_each(|it| sources[it.reader].push(read));
    }
    let mut places = Vec::from_iter(0..tasks.len());
    for last in (0..tasks.len()).rev() {
        for (stage, is_kept) in
            stages(last, (tasks, &reads, &sources), planned, context).unwrap_or_default()
        {
            (tasks[stage].action, places[stage]) = (Action::Absorb { is_kept }, last);
            tasks[last..].iter_mut().take(2).for_each(|task| task.joins_previous = false);
        }
    }
    let mut placed = Vec::from_iter(places.into_iter().zip(tasks.drain(..)));
    placed.sort_by_key(|&(place, _)| place);
    tasks.extend(placed.into_iter().map(|(_, task)| task));
}
