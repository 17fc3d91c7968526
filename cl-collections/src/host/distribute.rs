//! One pass of a radix sort. Each job counts its digits, is dealt a piece of the output for each
//! digit, and fills the pieces in order.

use rayon::prelude::*;

use super::lanes::{Mask, with_word};
use super::machine::Machine;
use super::{Compiled, Launch, pieces};
use crate::error::Result;
use crate::ir::{ColumnType, Layout, Ty};
use crate::storage::HostData;

const DIGITS: usize = 256;
const JOBS_PER_THREAD: usize = 2;
const FEWEST_PER_JOB: usize = 1 << 15;

/// Runs the producer, and hands `sink` each block's scalars with their digits.
fn with_digits(
    compiled: &Compiled,
    launch: &Launch,
    indices: std::ops::Range<usize>,
    mut sink: impl FnMut(&[&[u8]], &[u32]),
) -> Result<()> {
    let mut machine = Machine::new(&compiled.operator, launch, compiled.lanes);
    let (mut digits, mut left) = (vec![0u32; compiled.lanes], indices.len());
    compiled.produce(launch, indices, |scalars| {
        let lanes = compiled.lanes.min(left);
        machine.combine(
            lanes,
            |number| scalars[number],
            &mut [Some(bytemuck::cast_slice_mut(&mut digits))],
        )?;
        sink(scalars, &digits[..lanes]);
        left -= lanes;
        Ok(())
    })
}

/// Puts each lane at the next place of its digit's piece, and moves that place on.
fn deal<From: bytemuck::Pod, To: bytemuck::Pod>(
    lanes: &[u8],
    digits: &[u32],
    pieces: &mut [&mut [u8]; DIGITS],
    next: &mut [usize; DIGITS],
    stride: usize,
    convert: impl Fn(From) -> To,
) {
    for (&lane, &digit) in bytemuck::cast_slice::<u8, From>(lanes).iter().zip(digits) {
        let digit = digit as usize % DIGITS;
        if let Some(target) = pieces[digit].get_mut(next[digit]..next[digit] + size_of::<To>()) {
            target.copy_from_slice(bytemuck::bytes_of(&convert(lane)));
        }
        next[digit] += stride;
    }
}

pub fn run(compiled: &Compiled, launch: &Launch, layout: &Layout) -> Result<Vec<HostData>> {
    let per_job =
        launch.len.div_ceil(rayon::current_num_threads() * JOBS_PER_THREAD).max(FEWEST_PER_JOB);
    let indices = |job: usize| job * per_job..launch.len.min((job + 1) * per_job);
    let count = |job| {
        let mut counts = [0; DIGITS];
        with_digits(compiled, launch, indices(job), |_, digits| {
            digits.iter().for_each(|&digit| counts[digit as usize % DIGITS] += 1)
        })?;
        Ok(counts)
    };
    let counts =
        (0..launch.len.div_ceil(per_job)).into_par_iter().map(count).collect::<Result<Vec<_>>>()?;

    let mut data = pieces::allocate(layout, launch.len)?;
    let lens = (0..DIGITS).flat_map(|digit| counts.iter().map(move |counts| counts[digit]));
    let mut jobs: Vec<Vec<[&mut [u8]; DIGITS]>> = counts
        .iter()
        .map(|_| layout.columns.iter().map(|_| std::array::from_fn(|_| &mut [][..])).collect())
        .collect();
    for (number, piece) in pieces::cut(&mut data, layout, lens).into_iter().enumerate() {
        let (digit, job) = (number / counts.len(), number % counts.len());
        jobs[job].iter_mut().zip(piece.columns).for_each(|(pieces, bytes)| pieces[digit] = bytes);
    }

    jobs.into_par_iter().enumerate().try_for_each(|(job, mut columns)| {
        let start = |&(column, place): &(usize, usize)| [place * layout.columns[column].ty.size(); DIGITS];
        let mut places: Vec<_> = layout.scalars.iter().map(start).collect();
        with_digits(compiled, launch, indices(job), |scalars, digits| {
            for ((&(column, _), lanes), next) in layout.scalars.iter().zip(scalars).zip(&mut places) {
                let (pieces, stride) = (&mut columns[column], layout.columns[column].stride());
                match layout.columns[column] {
                    ColumnType { ty: Ty::Bool, .. } => deal(lanes, digits, pieces, next, stride, |flag: Mask| flag as u8 & 1),
                    ColumnType { ty, .. } => with_word!(ty.size(), Word => deal(lanes, digits, pieces, next, stride, |word: Word| word)),
                }
            }
        })
    })?;
    Ok(data)
}
