//! Combines a stream of elements pairwise, whole blocks of lanes at a time.
//!
//! Each level collects two blocks, then halves them into one for the next. The tree stays
//! shallow, which bounds a float sum's error, and neighbours combine in order.

use super::lanes::{first_lane, lane_size, splat, with_word};
use super::machine::{Destination, Machine};
use crate::error::Result;
use crate::ir::{Monoid, Ty};

/// Up to two blocks of each scalar of an element.
struct Level {
    words: Vec<u64>,
    len: usize,
}

pub struct Cascade<'a> {
    monoid: &'a Monoid,
    operator: Machine<'a>,
    types: Vec<Ty>,
    lanes: usize,
    levels: Vec<Level>,
    /// The even elements of a level, then the odd ones.
    unzipped: Vec<u64>,
}

/// The bytes of each scalar's lanes, from `lane` on.
fn stretches<'a>(
    words: &'a mut [u64],
    types: &[Ty],
    lane: usize,
) -> impl Iterator<Item = &'a mut [u8]> {
    let stretches = words.chunks_mut(words.len() / types.len().max(1)).zip(types);
    stretches.map(move |(words, &ty)| &mut bytemuck::cast_slice_mut(words)[lane * lane_size(ty)..])
}

impl<'a> Cascade<'a> {
    pub fn new(monoid: &'a Monoid, operator: Machine<'a>, lanes: usize) -> Self {
        let types = monoid.operator.output_types().collect();
        Cascade { monoid, operator, types, lanes, levels: Vec::new(), unzipped: Vec::new() }
    }

    fn ensure_level(&mut self, level: usize) {
        if level == self.levels.len() {
            self.levels
                .push(Level { words: vec![0; 2 * self.lanes * self.types.len().max(1)], len: 0 });
        }
    }

    /// Adds the `count` elements that `fill` writes. Only the last call may add less than a block.
    pub fn push(
        &mut self,
        count: usize,
        fill: impl FnOnce(&mut [Destination]) -> Result<()>,
    ) -> Result<()> {
        self.ensure_level(0);
        let Level { words, len } = &mut self.levels[0];
        with_destinations(stretches(words, &self.types, *len), fill)?;
        *len += count;
        let mut level = 0;
        while self.levels[level].len == 2 * self.lanes {
            self.halve(level)?;
            level += 1;
        }
        Ok(())
    }

    /// The scalars of all elements combined.
    pub fn finish(mut self) -> Result<Vec<u64>> {
        self.ensure_level(0);
        for level in 0..self.levels.len() - 1 {
            self.halve(level)?;
        }
        // From here on the two top levels take turns.
        let top = self.levels.len() - 1;
        while self.levels[top].len > 1 {
            self.halve(top)?;
            self.levels.swap(top, top + 1);
        }
        let Level { words, len } = &mut self.levels[top];
        let scalars = stretches(words, &self.types, 0).zip(&self.types);
        Ok(if *len == 0 {
            self.monoid.identity.clone()
        } else {
            scalars.map(|(lanes, &ty)| first_lane(ty, lanes)).collect()
        })
    }

    fn halve(&mut self, level: usize) -> Result<()> {
        self.ensure_level(level + 1);
        let (lower, upper) = self.levels.split_at_mut(level + 1);
        let (from, to) = (&mut lower[level], &mut upper[0]);
        let pairs = from.len.div_ceil(2);
        if from.len % 2 == 1 {
            let padding = stretches(&mut from.words, &self.types, from.len).zip(&self.types);
            for ((lanes, &ty), &identity) in padding.zip(&self.monoid.identity) {
                splat(ty, identity, &mut lanes[..lane_size(ty)]);
            }
        }
        if !self.monoid.commutes {
            self.unzipped.resize(from.words.len(), 0);
            let sources = stretches(&mut from.words, &self.types, 0).zip(&self.types);
            for ((source, &ty), target) in
                sources.zip(stretches(&mut self.unzipped, &self.types, 0))
            {
                with_word!(lane_size(ty), Word => unzip::<Word>(source, target, pairs));
            }
        }

        let operands = if self.monoid.commutes { &from.words } else { &self.unzipped };
        let (scalars, stretch) = (self.types.len(), 2 * self.lanes);
        let input = |number: usize| {
            let (side, scalar) = (number / scalars, number % scalars);
            let lanes: &[u8] = bytemuck::cast_slice(&operands[scalar * stretch..][..stretch]);
            &lanes[side * pairs * lane_size(self.types[scalar])..]
        };
        let destinations = stretches(&mut to.words, &self.types, to.len);
        with_destinations(destinations, |destinations| {
            self.operator.combine(pairs, input, destinations)
        })?;
        (from.len, to.len) = (0, to.len + pairs);
        Ok(())
    }
}

/// Lists the destinations, on the stack if they are few.
pub fn with_destinations<'a, R>(
    stretches: impl Iterator<Item = &'a mut [u8]>,
    run: impl FnOnce(&mut [Destination<'a>]) -> R,
) -> R {
    const FEW: usize = 4;
    let mut stretches = stretches;
    match stretches.size_hint() {
        (_, Some(..=FEW)) => run(&mut std::array::from_fn::<_, FEW, _>(|_| stretches.next())),
        _ => run(&mut stretches.map(Some).collect::<Vec<_>>()),
    }
}

pub fn unzip<W: bytemuck::Pod>(source: &[u8], target: &mut [u8], pairs: usize) {
    let (even, odd) = bytemuck::cast_slice_mut::<u8, W>(target).split_at_mut(pairs);
    let source = bytemuck::cast_slice::<u8, W>(source).as_chunks().0;
    for ((even, odd), &[left, right]) in even.iter_mut().zip(odd).zip(source) {
        (*even, *odd) = (left, right);
    }
}
