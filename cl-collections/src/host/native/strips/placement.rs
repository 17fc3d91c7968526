//! Orders the steps, and gives each vector one place for all its life.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::steps::{Access, Cell, Timed};
use crate::host::native::assembler::Reg;
use crate::host::native::lives::{Lives, ROUNDS, by_need};
use crate::host::native::vectors::{Step, Vector};

/// The others hold nothing from one step to the next.
pub const REGISTERS: usize = 13;
/// What counting the strips takes, in instructions.
const COST_OF_A_ROUND: f32 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(Reg),
    /// One of the frame's vectors.
    Slot(usize),
    /// Among the code's own data.
    Constant([u64; 4]),
}

pub struct Placement {
    pub width: usize,
    /// The steps that are needed, each with the vector that it makes or the cell that it sets.
    pub steps: Vec<(Vector, Step<Access>)>,
    pub places: Vec<Option<Place>>,
    pub slots: usize,
    /// About how many instructions an element takes, and how many of those are for want of registers.
    pub cost: f32,
    pub spills: f32,
}

fn cell_of(step: &Step<Access>) -> Option<Cell> {
    if let Step::Own(Access::Get(cell) | Access::Set(cell, _)) = *step { Some(cell) } else { None }
}

/// Within a stretch, `together` elements go through all steps before the next ones start.
fn order(Timed { steps, timings, .. }: &Timed, together: usize) -> Vec<Vector> {
    let (steps, mut is_needed) = (&steps.all, vec![false; steps.len()]);
    let read: FxHashSet<_> =
        steps.iter().filter(|it| it.has_result()).filter_map(cell_of).collect();
    for (at, step) in steps.iter().enumerate().rev() {
        is_needed[at] |=
            !step.has_result() && cell_of(step).is_none_or(|cell| read.contains(&cell));
        if is_needed[at] {
            step.inputs().iter().for_each(|&input| is_needed[input] = true);
        }
    }
    let (mut keys, mut last_accesses) = (Vec::<(usize, usize)>::new(), FxHashMap::default());
    for (at, (step, timing)) in steps.iter().zip(timings).enumerate() {
        let before = cell_of(step).and_then(|cell| last_accesses.insert(cell, at));
        let waits = step.inputs().iter().chain(&before).map(|&earlier| keys[earlier]);
        keys.push(waits.fold((timing.stretch, timing.lane / together), Ord::max));
    }
    let mut order = Vec::from_iter((0..steps.len()).filter(|&at| is_needed[at]));
    order.sort_by_key(|&at| keys[at]);
    order
}

/// When each vector is needed. A cell goes by the step that first names it, after all the vectors.
struct Needs {
    lives: Vec<Range<usize>>,
    weights: Vec<f32>,
    /// The vector or the cell whose place each has.
    owners: Vec<usize>,
    cells: FxHashMap<Cell, usize>,
}

impl Needs {
    fn of(timed @ Timed { steps, timings, .. }: &Timed, order: &[Vector]) -> Needs {
        let position = |stretch| order.partition_point(|&at| timings[at].stretch < stretch);
        let loops = Vec::from_iter(
            timed.loops.iter().rev().map(|&(first, last)| position(first)..position(last)),
        );
        let count = 2 * steps.len();
        let (lives, weights, cells) = (vec![0..0; count], vec![0.0; count], FxHashMap::default());
        let mut this = Needs { lives, weights, owners: (0..count).collect(), cells };
        for (now, &at) in order.iter().enumerate() {
            // What comes from outside a loop is needed in each of its rounds.
            let span = |depth| {
                loops
                    .iter()
                    .filter(|it| it.contains(&now))
                    .nth(depth)
                    .map_or(now..now, Range::clone)
            };
            let (step, weight) = (&steps.all[at], ROUNDS.powi(timings[at].depth.min(8) as i32));
            (this.lives[at], this.weights[at]) = (now..now + 1, weight);
            for &input in step.inputs() {
                this.lives[input].end = this.lives[input].end.max(span(timings[input].depth).end);
                this.weights[input] += weight;
            }
            if let Some(cell) = cell_of(step) {
                let (own, span) =
                    (*this.cells.entry(cell).or_insert(steps.len() + at), span(cell.depth));
                let start =
                    if own == steps.len() + at { span.start } else { this.lives[own].start };
                this.lives[own] = start..this.lives[own].end.max(span.end).max(start + 1);
            }
        }
        this
    }

    /// A `Get` or a `Set` needs no copy if nothing else wants the cell while the vector is in use.
    fn share_cells(&mut self, Timed { steps, timings, .. }: &Timed, order: &[Vector]) {
        let (mut next_sets, mut upcoming) = (vec![usize::MAX; order.len()], FxHashMap::default());
        for (now, step) in order.iter().map(|&at| &steps.all[at]).enumerate().rev() {
            let Some(cell) = cell_of(step) else { continue };
            next_sets[now] = upcoming.get(&cell).copied().unwrap_or(usize::MAX);
            upcoming.extend((!step.has_result()).then_some((cell, now)));
        }
        let mut busy_until = FxHashMap::default();
        for (now, &at) in order.iter().enumerate() {
            let Some(cell) = cell_of(&steps.all[at]) else { continue };
            let (own, busy_until) = (self.cells[&cell], busy_until.entry(cell).or_insert(0));
            let resident = match steps.all[at].inputs().first() {
                Some(&vector) => Some(vector).filter(|&vector| {
                    self.owners[vector] == vector
                        && timings[vector].stretch == timings[at].stretch
                        && self.lives[vector].start >= *busy_until
                }),
                None => Some(at),
            };
            *busy_until = now.max(*busy_until);
            let Some(vector) = resident.filter(|&it| self.lives[it].end < next_sets[now]) else {
                self.weights[own] += ROUNDS.powi(timings[at].depth.min(8) as i32);
                continue;
            };
            let (Range { start, end }, life) = (self.lives[vector].clone(), &mut self.lives[own]);
            (*life, *busy_until) = (life.start.min(start)..life.end.max(end), end.max(*busy_until));
            self.owners[vector] = own;
            self.weights[own] += self.weights[vector];
        }
    }
}

impl Placement {
    pub fn of(timed: &Timed, together: usize) -> Placement {
        let (all, order) = (&timed.steps.all, order(timed, together));
        let mut needs = Needs::of(timed, &order);
        needs.share_cells(timed, &order);
        let Needs { lives, weights, owners, cells } = needs;
        let vectors = order.iter().copied().filter(|&at| all[at].has_result() && owners[at] == at);
        let mut wanting = Vec::from_iter(vectors.chain(cells.values().copied()));
        wanting.sort_unstable();
        by_need(&mut wanting, |at| (weights[at], lives[at].len()));

        let (mut places, mut slots, mut spills) = (vec![None; owners.len()], 0, 0.0);
        let (mut in_registers, mut in_slots) = (Lives::default(), Lives::default());
        for at in wanting {
            places[at] = match (in_registers.claim(0..REGISTERS, lives[at].clone()), all.get(at)) {
                (Some(reg), _) => Some(Place::Register(reg as Reg)),
                (None, Some(&Step::Constant(bits))) => Some(Place::Constant(bits)),
                (None, _) => {
                    // One that never changes is only read, mostly by the instruction that uses it.
                    let is_fixed = timed.timings.get(at).is_some_and(|it| it.depth == 0);
                    spills += weights[at] * if is_fixed { 0.1 } else { 1.0 };
                    let slot = in_slots.claim(0..usize::MAX, lives[at].clone());
                    slots = slots.max(slot.map_or(0, |slot| slot + 1));
                    slot.map(Place::Slot)
                }
            };
        }
        let places = owners.iter().map(|&owner| places[owner]).collect();
        let made = |at: Vector| {
            if let Step::Own(Access::Set(cell, _)) = all[at] { cells[&cell] } else { at }
        };
        let weight = |&at: &Vector| ROUNDS.powi(timed.timings[at].depth.min(8) as i32);
        let work = order.iter().filter(|&&at| cell_of(&all[at]).is_none()).map(weight).sum::<f32>();
        let each = |cost: f32| cost / timed.width as f32;
        let step = |at: Vector| match all[at] {
            // From here on it is a copy.
            Step::Own(Access::Get(cell)) => (at, Step::Own(Access::Set(cell, cells[&cell]))),
            step => (made(at), step),
        };
        Placement {
            width: timed.width,
            steps: order.iter().copied().map(step).collect(),
            places,
            slots,
            cost: each(work + spills + ROUNDS * COST_OF_A_ROUND),
            spills: each(spills),
        }
    }
}
