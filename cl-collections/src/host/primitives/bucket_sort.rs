//! Deals the elements out by the top byte of their key. Then sorts each bucket by itself, a byte at
//! a time between two copies in the cache, and puts it back: fresh memory costs as much as a pass.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::output::Output;
use super::{Work, radix_pass};
use crate::error::Result;
use crate::host::lanes::{lane_size, with_word};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::ir::Layout;
use crate::storage::HostData;

const DIGITS: usize = 256;
const MIN_PER_JOB: usize = 1 << 14;
/// A longer bucket is split by its top byte first, so that the other passes stay in the cache.
const LONGEST_UNSPLIT: usize = 1 << 18;

struct Sorter<'a> {
    work: &'a Work<'a>,
    layout: &'a Layout,
    bytes: &'a [usize],
    key: Machine<'a>,
    keys: Rows,
    rows: [Rows; 2],
    capacity: usize,
}

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    let arguments = work.launch.arguments;
    let (len, starts) = (work.launch.len, &arguments.digit_starts);
    let (&top, bytes) = arguments.key_bytes.split_last().unwrap_or((&0, &[]));
    let output = radix_pass::by_byte(work, layout, top)?;
    let sorter = || Sorter {
        work,
        layout,
        bytes,
        key: work.operator(),
        keys: work.key_rows(),
        rows: [(); 2].map(|()| Rows::new(layout.scalar_types(), 0)),
        capacity: 0,
    };
    let buckets = (0..starts.len()).into_par_iter().with_min_len(starts.len() * MIN_PER_JOB / len);
    let sort = |sorter: &mut Sorter, number: usize| -> Result<()> {
        let bucket = starts[number]..starts.get(number + 1).copied().unwrap_or(len);
        with_word!(sorter.keys.types().map(lane_size).sum::<usize>(), Key => sorter.sort::<Key>(bucket, &output))
    };
    crate::threads::run(|| buckets.try_for_each_init(sorter, sort))?;
    // SAFETY: `by_byte` wrote every element.
    Ok(unsafe { output.finish() })
}

/// Positions in one of the sorter's two copies.
struct Place {
    copy: usize,
    range: Range<usize>,
}

impl Sorter<'_> {
    fn sort<K: Pod + Into<u64>>(&mut self, bucket: Range<usize>, output: &Output) -> Result<()> {
        let (work, len) = (self.work, bucket.len());
        if len > self.capacity {
            self.capacity = len + len / 16;
            let rows = || Rows::try_new(self.layout.scalar_types(), self.capacity + work.lanes);
            self.rows = [rows()?, rows()?];
        }
        let (first, rest) = match self.bytes {
            [lower @ .., top] if len > LONGEST_UNSPLIT && !lower.is_empty() => {
                (std::slice::from_ref(top), lower)
            }
            all => (all, &[][..]),
        };
        let mut counts = vec![[0; DIGITS]; first.len()];
        for block in work.blocks(0..len) {
            for scalar in 0..self.layout.scalars.len() {
                let lanes = self.rows[0].lanes_mut(scalar, block.start);
                // SAFETY: all elements were dealt out, and the buckets do not overlap.
                unsafe { output.read(scalar, bucket.start + block.start, block.len(), lanes) };
            }
            self.count::<K>(0, &block, first, &mut counts)?;
        }
        let Place { copy, .. } =
            self.passes::<K>(Place { copy: 0, range: 0..len }, first, &counts)?;

        let mut start = 0;
        for &part in if rest.is_empty() { std::slice::from_ref(&len) } else { &counts[0] } {
            let (range, mut counts) = (start..start + part, vec![[0; DIGITS]; rest.len()]);
            for block in work.blocks(range.clone()).take_while(|_| !rest.is_empty()) {
                self.count::<K>(copy, &block, rest, &mut counts)?;
            }
            let sorted = &self.passes::<K>(Place { copy, range }, rest, &counts)?;
            for scalar in 0..self.layout.scalars.len() {
                let lanes = self.rows[sorted.copy].lanes(scalar, start);
                // SAFETY: neither the buckets nor their parts overlap.
                unsafe { output.write(scalar, bucket.start + start, part, lanes) };
            }
            start += part;
        }
        Ok(())
    }

    fn count<K: Pod + Into<u64>>(
        &mut self,
        copy: usize,
        block: &Range<usize>,
        bytes: &[usize],
        counts: &mut [[usize; DIGITS]],
    ) -> Result<()> {
        self.find_keys(copy, block)?;
        let keys: &[K] = &bytemuck::cast_slice(self.keys.lanes(0, 0))[..block.len()];
        for (counts, &byte) in counts.iter_mut().zip(bytes) {
            keys.iter().for_each(|&key| counts[digit(key, byte)] += 1);
        }
        Ok(())
    }

    /// Moves the elements to the other copy for each byte that varies, and says where they end.
    fn passes<K: Pod + Into<u64>>(
        &mut self,
        Place { mut copy, range }: Place,
        bytes: &[usize],
        counts: &[[usize; DIGITS]],
    ) -> Result<Place> {
        let varies = |(counts, _): &(&[usize; DIGITS], _)| !counts.contains(&range.len());
        for (counts, &byte) in counts.iter().zip(bytes).filter(varies) {
            let mut end = range.start;
            let starts = counts.map(|count| {
                end += count;
                end - count
            });
            let mut next = vec![starts; self.layout.scalars.len()];
            for block in self.work.blocks(range.clone()) {
                self.find_keys(copy, &block)?;
                let keys: &[K] = &bytemuck::cast_slice(self.keys.lanes(0, 0))[..block.len()];
                let [first, second] = &mut self.rows;
                let (from, to) = if copy == 0 { (first, second) } else { (second, first) };
                for ((scalar, ty), next) in from.types().enumerate().zip(&mut next) {
                    let (from, to) = (from.lanes(scalar, block.start), to.lanes_mut(scalar, 0));
                    with_word!(lane_size(ty), Word => scatter::<K, Word>(keys, byte, next, from, to));
                }
            }
            copy = 1 - copy;
        }
        Ok(Place { copy, range })
    }

    fn find_keys(&mut self, copy: usize, block: &Range<usize>) -> Result<()> {
        let input = |scalar| self.rows[copy].lanes(scalar, block.start);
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
