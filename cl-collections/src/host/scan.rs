//! An inclusive scan in two passes: each job's total, then each job's elements from its carry.
//!
//! Within a job, neighbours are combined pairwise, the pairs are scanned, and the gaps are filled
//! in. That takes two operations per element, all in whole blocks, and keeps the tree shallow.

use rayon::prelude::*;

use super::cascade::{unzip, with_destinations};
use super::lanes::{first_lane, lane_size, splat, with_word};
use super::machine::Machine;
use super::{Compiled, Launch, pieces, reduce};
use crate::error::Result;
use crate::ir::{Layout, Monoid, Ty};
use crate::storage::HostData;

/// A job's elements stay in the L2 cache.
const MOST_PER_JOB: usize = 1 << 13;

/// The lanes of each scalar of some elements.
struct Rows {
    scalars: Vec<(Ty, Vec<u64>)>,
    len: usize,
}

impl Rows {
    fn new(types: impl Iterator<Item = Ty>, len: usize) -> Rows {
        Rows {
            scalars: types.map(|ty| (ty, vec![0; (len * lane_size(ty)).div_ceil(8)])).collect(),
            len,
        }
    }

    fn like(&self, len: usize) -> Rows {
        Rows::new(self.scalars.iter().map(|&(ty, _)| ty), len)
    }

    fn lanes(&self, scalar: usize, from: usize) -> &[u8] {
        let (ty, words) = &self.scalars[scalar];
        &bytemuck::cast_slice(words)[from * lane_size(*ty)..]
    }

    fn lanes_mut(&mut self, from: usize) -> impl Iterator<Item = &mut [u8]> {
        self.scalars
            .iter_mut()
            .map(move |(ty, words)| &mut bytemuck::cast_slice_mut(words)[from * lane_size(*ty)..])
    }

    fn get(&self, index: usize) -> Vec<u64> {
        self.scalars
            .iter()
            .enumerate()
            .map(|(scalar, &(ty, _))| first_lane(ty, self.lanes(scalar, index)))
            .collect()
    }

    fn set(&mut self, index: usize, scalars: &[u64]) {
        for ((ty, words), &bits) in self.scalars.iter_mut().zip(scalars) {
            splat(
                *ty,
                bits,
                &mut bytemuck::cast_slice_mut(words)[index * lane_size(*ty)..][..lane_size(*ty)],
            );
        }
    }
}

struct Scanner<'a> {
    operator: Machine<'a>,
    lanes: usize,
}

impl<'a> Scanner<'a> {
    fn new(compiled: &'a Compiled, launch: &'a Launch) -> Self {
        let lanes = compiled.lanes.min(launch.len).max(1);
        Scanner { operator: Machine::new(&compiled.operator, launch, lanes), lanes }
    }

    /// Combines `count` elements of each side, from the index that comes with it.
    fn combine(&mut self, sides: [(&Rows, usize); 2], count: usize) -> Result<Rows> {
        let mut out = sides[0].0.like(count);
        let scalars = out.scalars.len();
        for start in (0..count).step_by(self.lanes) {
            let input = |number: usize| {
                let (rows, from) = sides[number / scalars];
                rows.lanes(number % scalars, from + start)
            };
            let lanes = self.lanes.min(count - start);
            with_destinations(out.lanes_mut(start), |destinations| {
                self.operator.combine(lanes, input, destinations)
            })?;
        }
        Ok(out)
    }

    fn scan(&mut self, rows: &mut Rows) -> Result<()> {
        let pairs = rows.len / 2;
        if pairs == 0 {
            return Ok(());
        }
        // The even elements, then the odd ones.
        let mut unzipped = rows.like(2 * pairs);
        for (scalar, target) in unzipped.lanes_mut(0).enumerate() {
            with_word!(lane_size(rows.scalars[scalar].0), Word => unzip::<Word>(rows.lanes(scalar, 0), target, pairs));
        }
        let mut odd = self.combine([(&unzipped, 0), (&unzipped, pairs)], pairs)?;
        self.scan(&mut odd)?;
        let even = self.combine([(&odd, 0), (&unzipped, 1)], pairs - 1)?;
        if rows.len % 2 == 1 {
            let last = self.combine([(&odd, pairs - 1), (rows, 2 * pairs)], 1)?;
            rows.set(2 * pairs, &last.get(0));
        }
        for (scalar, target) in rows.lanes_mut(1).enumerate() {
            with_word!(lane_size(odd.scalars[scalar].0), Word => zip::<Word>(odd.lanes(scalar, 0), even.lanes(scalar, 0), target, pairs - 1));
        }
        rows.set(2 * pairs - 1, &odd.get(pairs - 1));
        Ok(())
    }
}

fn zip<W: bytemuck::Pod>(first: &[u8], second: &[u8], target: &mut [u8], pairs: usize) {
    let [first, second] = [first, second].map(bytemuck::cast_slice::<u8, W>);
    let target = bytemuck::cast_slice_mut::<u8, W>(target).as_chunks_mut().0;
    for ((pair, &first), &second) in target[..pairs].iter_mut().zip(first).zip(second) {
        *pair = [first, second];
    }
}

pub fn run(
    compiled: &Compiled,
    launch: &Launch,
    monoid: &Monoid,
    layout: &Layout,
) -> Result<Vec<HostData>> {
    let mut data = pieces::allocate(layout, launch.len)?;
    let per_job = compiled.grain.min(MOST_PER_JOB);
    let jobs = launch.len.div_ceil(per_job);
    let indices = |job: usize| job * per_job..launch.len.min((job + 1) * per_job);

    let totals = (0..jobs.saturating_sub(1))
        .into_par_iter()
        .map(|job| reduce::run(compiled, launch, monoid, indices(job)));
    let totals = totals.collect::<Result<Vec<_>>>()?;
    let mut carries = Rows::new(monoid.operator.output_types(), totals.len());
    totals.iter().enumerate().for_each(|(job, total)| carries.set(job, total));
    Scanner::new(compiled, launch).scan(&mut carries)?;

    let pieces = pieces::cut(&mut data, layout, (0..jobs).map(|job| indices(job).len()));
    pieces.into_par_iter().enumerate().try_for_each(|(job, piece)| -> Result<()> {
        let (indices, mut scanner) = (indices(job), Scanner::new(compiled, launch));
        let (mut rows, mut filled) = (carries.like(indices.len()), 0);
        compiled.produce(launch, indices, |scalars| {
            rows.lanes_mut(filled)
                .zip(scalars)
                .for_each(|(target, lanes)| target[..lanes.len()].copy_from_slice(lanes));
            filled += compiled.lanes;
            Ok(())
        })?;
        if job > 0 {
            let first = scanner.combine([(&carries, job - 1), (&rows, 0)], 1)?;
            rows.set(0, &first.get(0));
        }
        scanner.scan(&mut rows)?;
        piece.fill(rows.len, (0..rows.scalars.len()).map(|scalar| rows.lanes(scalar, 0)));
        Ok(())
    })?;
    Ok(data)
}
