//! Combines a stream of elements pairwise, whole blocks of lanes at a time.
//!
//! Each level collects two blocks, then halves them into one for the next. The tree stays
//! shallow, which bounds a float sum's error, and neighbours combine in order.

use std::ops::Range;

use super::output::Output;
use super::{Work, cut};
use crate::error::Result;
use crate::host::lanes::{CHUNK, lane_size};
use crate::host::machine::Machine;
use crate::host::native::Strips;
use crate::host::rows::Rows;
use crate::host::simd::{self, SimdLevel};
use crate::ir::Monoid;

/// An operator that commutes takes this many blocks in a row, before they join the tree.
const BLOCKS_PER_CHAIN: usize = 16;

pub struct Cascade<'a> {
    work: &'a Work<'a>,
    monoid: &'a Monoid,
    operator: Machine<'a>,
    folding: Option<Machine<'a>>,
    /// Up to two blocks each, with how many elements they hold.
    levels: Vec<(Rows, usize)>,
    /// Two blocks, made when they are first needed.
    spare: Option<[Rows; 2]>,
}

/// Deals the first `2 * pairs` elements out to `even`, from `at`, and to `odd`.
pub fn unzip(
    level: SimdLevel,
    rows: &Rows,
    pairs: usize,
    (even, at): (&mut Rows, usize),
    odd: &mut Rows,
) {
    for (scalar, size) in rows.types().map(lane_size).enumerate() {
        let lanes = &rows.lanes(scalar, 0)[..2 * pairs.next_multiple_of(CHUNK) * size];
        simd::unzip(level, size, lanes, even.lanes_mut(scalar, at), odd.lanes_mut(scalar, 0));
    }
}

/// Combines `count` elements of each side, from the index that comes with it.
pub fn combine(
    operator: &mut Machine,
    sides: [(&Rows, usize); 2],
    count: usize,
    (out, at): (&mut Rows, usize),
) -> Result<()> {
    let scalars = out.types().count();
    let input = |number: usize| {
        let (side, scalar) = if number < scalars { (0, number) } else { (1, number - scalars) };
        sides[side].0.lanes(scalar, sides[side].1)
    };
    operator.combine(count, input, out, at)
}

impl<'a> Cascade<'a> {
    pub fn new(work: &'a Work<'a>, monoid: &'a Monoid) -> Self {
        Cascade {
            work,
            monoid,
            operator: work.operator(),
            folding: work.folding(),
            levels: Vec::new(),
            spare: None,
        }
    }

    fn take_spare(&mut self) -> [Rows; 2] {
        let block = || Rows::new(self.monoid.operator.output_types(), self.work.lanes);
        self.spare.take().unwrap_or_else(|| [block(), block()])
    }

    fn ensure_level(&mut self, level: usize) {
        if level == self.levels.len() {
            let rows = Rows::new(self.monoid.operator.output_types(), 2 * self.work.lanes);
            self.levels.push((rows, 0));
        }
    }

    /// Adds the `count` elements that `fill` writes from an index. Only the last call before
    /// `total` may add less than a block.
    pub fn push(
        &mut self,
        count: usize,
        fill: impl FnOnce(&mut Rows, usize) -> Result<()>,
    ) -> Result<()> {
        self.ensure_level(0);
        let (rows, len) = &mut self.levels[0];
        fill(rows, *len)?;
        *len += count;
        let mut level = 0;
        while self.levels[level].1 == 2 * self.work.lanes {
            self.halve(level, level + 1)?;
            level += 1;
        }
        Ok(())
    }

    /// Adds the first of these elements with their totals in registers, and gives how many.
    fn push_in_strips(&mut self, indices: Range<usize>) -> Result<usize> {
        let (monoid, lanes) = (self.monoid, self.work.lanes);
        let Some(folding) = self.folding.as_mut().filter(|_| lanes >= Strips::WIDEST) else {
            return Ok(0);
        };
        if !folding.adds_in_strips() {
            return Ok(0);
        }
        let mut totals = Rows::new(monoid.operator.output_types(), Strips::WIDEST);
        totals.fill(0, Strips::WIDEST, &monoid.identity);
        let done = folding.add_in_strips(indices.clone(), &mut totals)?;
        let count = if done == indices.len() { Strips::WIDEST } else { lanes };
        self.push(count, |rows, at| {
            rows.fill(at, count, &monoid.identity);
            rows.copy_from(at, &totals, Strips::WIDEST);
            Ok(())
        })?;
        Ok(done)
    }

    /// Adds what the producer gives for `indices`, which no other job has. Its further scalars go
    /// to `beside`.
    pub fn push_produced(
        &mut self,
        producer: &mut Machine,
        mut indices: Range<usize>,
        beside: Option<&Output>,
    ) -> Result<()> {
        indices.start += self.push_in_strips(indices.clone())?;
        let (scalars, beside) = (self.monoid.identity.len(), beside.filter(|it| it.scalars() > 0));
        let produce = |producer: &mut Machine, part: Range<usize>| {
            producer.produce(part.clone())?;
            for (output, at) in
                beside.iter().flat_map(|it| (0..it.scalars()).map(move |at| (it, at)))
            {
                // SAFETY: the elements are this job's.
                unsafe { output.write(at, part.start, part.len(), producer.output(scalars + at)) };
            }
            Result::<()>::Ok(())
        };
        let (lanes, part, work) = (self.work.lanes, self.work.producer_lanes, self.work);
        for group in cut(indices, BLOCKS_PER_CHAIN * lanes) {
            if !self.monoid.commutes || group.len() < BLOCKS_PER_CHAIN * lanes {
                for block in work.blocks(group) {
                    self.push(block.len(), |rows, at| {
                        cut(block.clone(), work.producer_lanes).try_for_each(|part| {
                            let at = at + part.start - block.start;
                            if beside.is_none() {
                                return producer.produce_into(part, rows, at);
                            }
                            produce(producer, part.clone())?;
                            (0..scalars)
                                .for_each(|it| rows.set(it, at, part.len(), producer.output(it)));
                            Ok(())
                        })
                    })?;
                }
                continue;
            }
            // Lane by lane, which reads a stored input where it is.
            let [mut sums, mut next] = self.take_spare();
            sums.fill(0, lanes, &self.monoid.identity);
            for block in work.blocks(group) {
                for at in (0..lanes).step_by(part) {
                    let indices = block.start + at..block.start + at + part;
                    if let Some(folding) = &mut self.folding {
                        folding.produce_from(indices, &|it| sums.lanes(it, at), &mut next, at)?;
                        continue;
                    }
                    produce(producer, indices)?;
                    let input = |number: usize| match number.checked_sub(scalars) {
                        None => sums.lanes(number, at),
                        Some(scalar) => producer.output(scalar),
                    };
                    self.operator.combine(part, input, &mut next, at)?;
                }
                std::mem::swap(&mut sums, &mut next);
            }
            self.push(lanes, |rows, at| {
                rows.copy_from(at, &sums, lanes);
                Ok(())
            })?;
            self.spare = Some([sums, next]);
        }
        Ok(())
    }

    /// The scalars of all elements combined. It leaves the cascade empty.
    pub fn total(&mut self) -> Result<Vec<u64>> {
        let Some(mut top) = self.levels.iter().rposition(|&(_, len)| len > 0) else {
            return Ok(self.monoid.identity.clone());
        };
        for level in 0..top {
            self.halve(level, level + 1)?;
        }
        // From here on two levels take turns.
        let mut spare = usize::from(top == 0);
        while self.levels[top].1 > 1 {
            self.halve(top, spare)?;
            (top, spare) = (spare, top);
        }
        self.levels[top].1 = 0;
        Ok(self.levels[top].0.get(0))
    }

    fn halve(&mut self, from: usize, to: usize) -> Result<()> {
        self.ensure_level(to);
        if !self.monoid.commutes {
            self.spare = Some(self.take_spare());
        }
        let Ok([(from, len), (to, filled)]) = self.levels.get_disjoint_mut([from, to]) else {
            return Ok(());
        };
        let pairs = len.div_ceil(2);
        if pairs == 0 {
            return Ok(());
        }
        from.fill(*len, *len % 2, &self.monoid.identity);
        let sides = match self.spare.as_mut().filter(|_| !self.monoid.commutes) {
            None => [(&*from, 0), (&*from, pairs)],
            Some([even, odd]) => {
                unzip(self.work.level, from, pairs, (even, 0), odd);
                [(&*even, 0), (&*odd, 0)]
            }
        };
        combine(&mut self.operator, sides, pairs, (to, *filled))?;
        (*len, *filled) = (0, *filled + pairs);
        Ok(())
    }
}
