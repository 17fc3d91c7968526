//! An inclusive scan in two passes: the total of each stretch, then each stretch from its carry.
//!
//! Sums run through a vector's lanes. For any other operator, neighbours are combined pairwise up
//! a tree, and what lies before each node is handed back down. That takes two operations per
//! element, all in whole blocks. A running sum of floats goes through `nested_scan` instead.

use std::ops::Range;

use super::cascade::{combine, unzip};
use super::output::Output;
use super::{Work, cut, reduce};
use crate::error::Result;
use crate::host::lanes::{CHUNK, lane_size};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::host::simd;
use crate::ir::{Layout, Monoid};
use crate::storage::HostData;

/// Within a stretch the carry is a chain, which must be short to bound a float sum's error.
pub const BLOCKS_PER_STRETCH: usize = 64;
pub const BLOCKS_PER_TREE: usize = 4;

pub fn run(work: &Work, monoid: &Monoid, layout: &Layout) -> Result<Vec<HostData>> {
    let (len, output) = (work.launch.len, Output::new(layout, work.launch.len)?);
    let stretch = BLOCKS_PER_STRETCH * work.lanes;
    let per_job = work.per_job.max(stretch);
    let is_sum = adds_lanes(monoid);
    let carries = carries(work, monoid, stretch, per_job)?;
    Work::jobs(len, per_job, |_, indices| {
        let mut producer = work.producer();
        let mut tree =
            (!is_sum).then(|| Tree::new(work, monoid, len.min(BLOCKS_PER_TREE * work.lanes)));
        cut(indices, stretch).try_for_each(|indices| {
            let carry = carries.get(indices.start / stretch);
            match &mut tree {
                Some(tree) => tree.store(&mut producer, indices, &carry, &output, layout),
                None => sums(work, monoid, &mut producer, indices, &[&carry], &output),
            }
        })
    })?;
    // SAFETY: the jobs cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

/// For each stretch, all elements before it combined.
fn carries(work: &Work, monoid: &Monoid, stretch: usize, per_job: usize) -> Result<Rows> {
    let before_last = work.launch.len.saturating_sub(1) / stretch * stretch;
    let totals = Work::jobs(before_last, per_job, |_, indices| {
        reduce::totals(work, monoid, indices, stretch, None)
    })?;
    let (totals, mut tree) = (totals.concat(), Tree::new(work, monoid, before_last / stretch));
    totals.iter().enumerate().for_each(|(index, total)| tree.rows.fill(index, 1, total));
    tree.scan(totals.len(), &monoid.identity)?;
    Ok(tree.rows)
}

/// Whether a monoid adds whole lanes, which compiled loops such as `sums` can then do.
pub fn adds_lanes(monoid: &Monoid) -> bool {
    monoid.operator.is_sum() && monoid.operator.output_types().all(|ty| ty.size() >= 4)
}

/// Stores the running sums on top of each of `carries` in turn.
pub fn sums(
    work: &Work,
    monoid: &Monoid,
    producer: &mut Machine,
    indices: Range<usize>,
    carries: &[&[u64]],
    output: &Output,
) -> Result<()> {
    let types = || monoid.operator.output_types();
    let (mut rows, mut sums) = (Rows::new(types(), carries.len()), Rows::new(types(), work.lanes));
    carries.iter().enumerate().for_each(|(position, carry)| rows.fill(position, 1, carry));
    for block in work.blocks(indices) {
        producer.produce(block.clone())?;
        for (scalar, ty) in types().enumerate() {
            let (lanes, padded) = (producer.output(scalar), block.len().next_multiple_of(CHUNK));
            let carries = &mut rows.lanes_mut(scalar, 0)[..carries.len() * ty.size()];
            let in_place = output.as_lanes(scalar, block.start, padded);
            let target = in_place.unwrap_or_else(|| sums.address(scalar, 0, padded));
            // SAFETY: either has room for the lanes, and a block's elements are its job's alone.
            unsafe {
                let target = std::slice::from_raw_parts_mut(target.cast(), lanes.len());
                simd::prefix_sums(work.level, ty, lanes, carries, target);
                if in_place.is_none() {
                    output.write(scalar, block.start, block.len(), sums.lanes(scalar, 0));
                }
            }
        }
    }
    Ok(())
}

struct Tree<'a> {
    work: &'a Work<'a>,
    monoid: &'a Monoid,
    operator: Machine<'a>,
    rows: Rows,
    /// The left children of each level, one level after another.
    lefts: Rows,
    spare: [Rows; 2],
}

impl<'a> Tree<'a> {
    fn new(work: &'a Work<'a>, monoid: &'a Monoid, len: usize) -> Self {
        let [rows, lefts, spare @ ..] =
            [(); 4].map(|()| Rows::new(monoid.operator.output_types(), len.next_power_of_two()));
        Tree { work, monoid, operator: work.operator(), rows, lefts, spare }
    }

    fn store(
        &mut self,
        producer: &mut Machine,
        indices: Range<usize>,
        carry: &[u64],
        output: &Output,
        layout: &Layout,
    ) -> Result<()> {
        let mut carry = carry.to_vec();
        for leaves in cut(indices, BLOCKS_PER_TREE * self.work.lanes) {
            for block in self.work.blocks(leaves.clone()) {
                producer.produce_into(block.clone(), &mut self.rows, block.start - leaves.start)?;
            }
            self.scan(leaves.len(), &carry)?;
            carry = self.rows.get(leaves.len());
            for scalar in 0..layout.scalars.len() {
                // SAFETY: these elements are this job's alone.
                unsafe {
                    output.write(scalar, leaves.start, leaves.len(), self.rows.lanes(scalar, 1))
                };
            }
        }
        Ok(())
    }

    /// Leaves at each index up to and including `len` the carry combined with all rows before it.
    fn scan(&mut self, len: usize, carry: &[u64]) -> Result<()> {
        let Tree { work, monoid, operator, rows, lefts, spare: [rights, next] } = self;
        let mut combine =
            |[(a, from_a), (b, from_b)]: [(&Rows, usize); 2], count, out: &mut Rows| {
                work.blocks(0..count).try_for_each(|block| {
                    let sides = [(a, from_a + block.start), (b, from_b + block.start)];
                    combine(operator, sides, block.len(), (out, block.start))
                })
            };
        let size = len.next_power_of_two();
        rows.fill(len, size - len, &monoid.identity);
        let levels = || (0..size.ilog2()).map(|depth| (1 << depth, size - (2 << depth)));
        for (nodes, at) in levels().rev() {
            unzip(work.level, rows, nodes, (lefts, at), rights);
            combine([(lefts, at), (rights, 0)], nodes, rows)?;
        }
        rights.fill(0, 1, carry);
        combine([(rights, 0), (rows, 0)], 1, next)?;
        let total = next.get(0);

        rows.fill(0, 1, carry);
        for (nodes, at) in levels() {
            combine([(rows, 0), (lefts, at)], nodes, rights)?;
            for (scalar, size) in rows.types().map(lane_size).enumerate() {
                let before = &rows.lanes(scalar, 0)[..nodes.next_multiple_of(CHUNK) * size];
                simd::zip(
                    work.level,
                    size,
                    before,
                    rights.lanes(scalar, 0),
                    next.lanes_mut(scalar, 0),
                );
            }
            std::mem::swap(rows, next);
        }
        rows.fill(size, 1, &total);
        Ok(())
    }
}
