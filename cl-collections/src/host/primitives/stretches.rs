//! Sorts each stretch by itself, a byte of the key at a time, between two copies in the cache.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::lanes::{lane_size, with_word};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::ir::{Extra, Layout};
use crate::storage::HostData;

const DIGITS: usize = 256;
const FEWEST_PER_JOB: usize = 1 << 14;

struct Sorter<'a> {
    work: &'a Work<'a>,
    layout: &'a Layout,
    bytes: &'a [usize],
    producer: Machine<'a>,
    key: Machine<'a>,
    keys: Rows,
    rows: [Rows; 2],
    capacity: usize,
}

pub fn run(work: &Work, layout: &Layout, extra: &Extra) -> Result<Vec<HostData>> {
    let (len, starts) = (work.launch.len, &extra.digit_starts);
    let output = Output::new(layout, len)?;
    let sorter = || Sorter {
        work,
        layout,
        bytes: &extra.key_bytes,
        producer: work.producer(),
        key: work.operator(),
        keys: Rows::new(
            work.launch.kernel.functions().skip(1).flat_map(|key| key.output_types()),
            work.lanes,
        ),
        rows: [(); 2].map(|()| Rows::new(layout.scalar_types(), 0)),
        capacity: 0,
    };
    let stretches =
        (0..starts.len()).into_par_iter().with_min_len(starts.len() * FEWEST_PER_JOB / len);
    stretches.try_for_each_init(sorter, |sorter, number| -> Result<()> {
        let stretch = starts[number]..starts.get(number + 1).copied().unwrap_or(len);
        with_word!(sorter.keys.types().map(lane_size).sum::<usize>(), Key => sorter.sort::<Key>(stretch.clone()))?;
        for scalar in 0..layout.scalars.len() {
            // SAFETY: the stretches do not overlap.
            unsafe { output.write(scalar, stretch.start, stretch.len(), sorter.rows[0].lanes(scalar, 0)) };
        }
        Ok(())
    })?;
    // SAFETY: the stretches cover all elements, and none failed.
    Ok(unsafe { output.finish() })
}

impl Sorter<'_> {
    /// Leaves the sorted elements in the first rows.
    fn sort<K: Pod + Into<u64>>(&mut self, stretch: Range<usize>) -> Result<()> {
        let (work, len) = (self.work, stretch.len());
        if len > self.capacity {
            self.capacity = len + len / 16;
            let rows = || Rows::try_new(self.layout.scalar_types(), self.capacity);
            self.rows = [rows()?, rows()?];
        }
        let mut counts = vec![[0; DIGITS]; self.bytes.len()];
        for block in work.blocks(0..len) {
            let indices = stretch.start + block.start..stretch.start + block.end;
            self.producer.produce_into(indices, &mut self.rows[0], block.start)?;
            self.find_keys(&block)?;
            let keys: &[K] = &bytemuck::cast_slice(self.keys.lanes(0, 0))[..block.len()];
            for (counts, &byte) in counts.iter_mut().zip(self.bytes) {
                keys.iter().for_each(|&key| counts[digit(key, byte)] += 1);
            }
        }

        for (counts, &byte) in
            counts.iter().zip(self.bytes).filter(|(counts, _)| !counts.contains(&len))
        {
            let mut end = 0;
            let starts = counts.map(|count| {
                end += count;
                end - count
            });
            let mut next = vec![starts; self.layout.scalars.len()];
            for block in work.blocks(0..len) {
                self.find_keys(&block)?;
                let keys: &[K] = &bytemuck::cast_slice(self.keys.lanes(0, 0))[..block.len()];
                let [from, to] = &mut self.rows;
                for ((scalar, ty), next) in from.types().enumerate().zip(&mut next) {
                    let (from, to) = (from.lanes(scalar, block.start), to.lanes_mut(scalar, 0));
                    with_word!(lane_size(ty), Word => scatter::<K, Word>(keys, byte, next, from, to));
                }
            }
            self.rows.swap(0, 1);
        }
        Ok(())
    }

    fn find_keys(&mut self, block: &Range<usize>) -> Result<()> {
        let input = |scalar| self.rows[0].lanes(scalar, block.start);
        self.key.combine(block.len(), input, &mut self.keys, 0)
    }
}

#[inline(always)]
fn digit(key: impl Into<u64>, byte: usize) -> usize {
    (key.into() >> (8 * byte)) as usize % DIGITS
}

fn scatter<K: Pod + Into<u64>, W: Pod>(
    keys: &[K],
    byte: usize,
    next: &mut [usize; DIGITS],
    from: &[u8],
    to: &mut [u8],
) {
    let to: &mut [W] = bytemuck::cast_slice_mut(to);
    let mut take = |key| {
        let next = &mut next[digit(key, byte)];
        std::mem::replace(next, *next + 1)
    };
    // Positions are found ahead of the stores, which a CPU would otherwise wait for.
    let ((groups, rest), from) = (keys.as_chunks::<8>(), bytemuck::cast_slice::<u8, W>(from));
    for (keys, lanes) in groups.iter().zip(from.as_chunks::<8>().0) {
        let mut positions = [0; 8];
        for (position, &key) in positions.iter_mut().zip(keys) {
            *position = take(key);
        }
        for (position, &lane) in positions.into_iter().zip(lanes) {
            to[position] = lane;
        }
    }
    rest.iter()
        .zip(&from[keys.len() - rest.len()..])
        .for_each(|(&key, &lane)| to[take(key)] = lane);
}
