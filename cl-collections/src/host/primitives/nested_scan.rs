//! A scan whose carries are nested, as `Monoid::nests_carries` asks.
//!
//! The first pass finds the last result of each part by itself. Those totals form a tree, and the
//! second pass adds to a part's results one carry for each level of it.

use std::ops::Range;

use super::cascade::combine;
use super::output::Output;
use super::scan::{BLOCKS_PER_STRETCH, BLOCKS_PER_TREE, adds_lanes, sums};
use super::{Work, cut, reduce};
use crate::error::Result;
use crate::host::lanes::lane_size;
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::host::simd;
use crate::ir::{Layout, Monoid};
use crate::storage::HostData;

/// A node's children are combined in a chain, whose length bounds a float sum's error.
const RADIX: usize = 32;

pub fn run(work: &Work, monoid: &Monoid, layout: &Layout) -> Result<Vec<HostData>> {
    let (len, output) = (work.launch.len, Output::new(layout, work.launch.len)?);
    let is_sum = adds_lanes(monoid);
    let part = work.lanes * if is_sum { BLOCKS_PER_STRETCH } else { BLOCKS_PER_TREE };
    let per_job = work.per_job.max(part);
    let totals = Work::jobs(len.saturating_sub(1) / part * part, per_job, |_, indices| {
        if !is_sum {
            // Its pairwise total is the last result of `Halves`.
            return reduce::totals(work, monoid, indices, part, None);
        }
        let mut producer = work.producer();
        cut(indices, part).map(|part| last_sum(work, monoid, &mut producer, part)).collect()
    })?;
    let levels = carries(work, monoid, totals.into_iter().flatten().collect())?;

    Work::jobs(len, per_job, |_, indices| {
        let mut producer = work.producer();
        let mut halves = (!is_sum).then(|| Halves::new(work, monoid, part));
        cut(indices, part).try_for_each(|indices| {
            let nodes =
                std::iter::successors(Some(indices.start / part), |node| Some(node / RADIX));
            let outer = levels.iter().zip(nodes).filter(|(_, node)| node % RADIX > 0);
            let outer = outer.map(|(level, node)| &level[node - 1][..]);
            let Some(halves) = &mut halves else {
                let carries = Vec::from_iter([&monoid.identity[..]].into_iter().chain(outer));
                return sums(work, monoid, &mut producer, indices, &carries, &output);
            };
            halves.scan(&mut producer, indices.clone(), outer)?;
            for scalar in 0..layout.scalars.len() {
                let lanes = halves.rows.lanes(scalar, 0);
                // SAFETY: these elements are this job's alone.
                unsafe { output.write(scalar, indices.start, indices.len(), lanes) };
            }
            Ok(())
        })
    })?;
    // SAFETY: the jobs cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

/// What `sums` would store last, with no carry.
fn last_sum(
    work: &Work,
    monoid: &Monoid,
    producer: &mut Machine,
    indices: Range<usize>,
) -> Result<Vec<u64>> {
    let mut total = Rows::new(monoid.operator.output_types(), 1);
    total.fill(0, 1, &monoid.identity);
    for block in work.blocks(indices) {
        producer.produce(block)?;
        for (scalar, ty) in monoid.operator.output_types().enumerate() {
            simd::add_last_sum(work.level, ty, producer.output(scalar), total.lanes_mut(scalar, 0));
        }
    }
    Ok(total.get(0))
}

/// For each level of the tree, each node combined with its earlier siblings.
fn carries(work: &Work, monoid: &Monoid, mut nodes: Vec<Vec<u64>>) -> Result<Vec<Vec<Vec<u64>>>> {
    let [mut sides, mut both] = [(); 2].map(|()| Rows::new(monoid.operator.output_types(), 2));
    let (mut operator, mut levels) = (work.operator(), Vec::new());
    while !nodes.is_empty() {
        for node in (0..nodes.len()).filter(|node| node % RADIX > 0) {
            sides.fill(0, 1, &nodes[node - 1]);
            sides.fill(1, 1, &nodes[node]);
            combine(&mut operator, [(&sides, 0), (&sides, 1)], 1, (&mut both, 0))?;
            nodes[node] = both.get(0);
        }
        let parents = nodes.iter().skip(RADIX - 1).step_by(RADIX).cloned().collect();
        levels.push(std::mem::replace(&mut nodes, parents));
    }
    Ok(levels)
}

/// Scans by any operator: in blocks of 2, 4, 8 and so on, the upper half goes on from the lower.
struct Halves<'a> {
    work: &'a Work<'a>,
    operator: Machine<'a>,
    identity: Rows,
    rows: Rows,
    /// What goes in front of each of `rows`.
    befores: Rows,
    spare: Rows,
}

impl<'a> Halves<'a> {
    fn new(work: &'a Work<'a>, monoid: &Monoid, len: usize) -> Self {
        let [mut identity, rows, befores, spare] =
            [1, len, len, len].map(|len| Rows::new(monoid.operator.output_types(), len));
        identity.fill(0, 1, &monoid.identity);
        Halves { work, operator: work.operator(), identity, rows, befores, spare }
    }

    fn scan<'c>(
        &mut self,
        producer: &mut Machine,
        indices: Range<usize>,
        carries: impl Iterator<Item = &'c [u64]>,
    ) -> Result<()> {
        for block in self.work.blocks(indices.clone()) {
            producer.produce_into(block.clone(), &mut self.rows, block.start - indices.start)?;
        }
        let (len, padded) = (indices.len(), indices.len().next_power_of_two());
        for span in (0..padded.ilog2()).map(|level| 1 << level) {
            for (scalar, size) in self.identity.types().map(lane_size).enumerate() {
                let lanes =
                    [&self.rows.lanes(scalar, 0)[..padded * size], self.identity.lanes(scalar, 0)];
                let befores = self.befores.lanes_mut(scalar, 0);
                simd::spread_lower_ends(self.work.level, (size, span), lanes, befores);
            }
            self.prepend(len)?;
        }
        for carry in carries {
            self.befores.fill(0, len, carry);
            self.prepend(len)?;
        }
        Ok(())
    }

    fn prepend(&mut self, len: usize) -> Result<()> {
        for block in self.work.blocks(0..len) {
            let sides = [(&self.befores, block.start), (&self.rows, block.start)];
            combine(&mut self.operator, sides, block.len(), (&mut self.spare, block.start))?;
        }
        std::mem::swap(&mut self.rows, &mut self.spare);
        Ok(())
    }
}
