//! Reduces many segments at once, so that the lanes stay full: columns a row at a time, and short
//! segments in rounds that each combine the neighbours in all of them.

use std::ops::Range;

use smallvec::SmallVec;

use super::cascade::{combine, unzip};
use super::scan::adds_lanes;
use super::{Work, cut};
use crate::error::Result;
use crate::host::lanes::CHUNK;
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::host::simd::plain;
use crate::ir::{Monoid, Op, Ty};

/// If operands may change places and nothing rounds, the halves of a segment this long are combined as they lie.
const MIN_HALVED: usize = 256;

pub struct Folder<'a> {
    work: &'a Work<'a>,
    monoid: &'a Monoid,
    operator: Machine<'a>,
    /// The segments, which become their totals.
    pub items: Rows,
    /// Where `items` has room for the identity.
    capacity: usize,
    spare: [Rows; 3],
    /// Of the left and the right operands, for each round of even segments.
    offsets: Vec<([usize; 3], [Vec<usize>; 2])>,
}

/// Combines `count` elements of each side, a block at a time.
pub fn combine_all(
    (work, operator): (&Work, &mut Machine),
    [(left, left_at), (right, right_at)]: [(&Rows, usize); 2],
    count: usize,
    (out, at): (&mut Rows, usize),
) -> Result<()> {
    cut(0..count, work.lanes).try_for_each(|block| {
        let sides = [(left, left_at + block.start), (right, right_at + block.start)];
        combine(operator, sides, block.len(), (out, at + block.start))
    })
}

/// For each scalar its operation, type and identity, if the operator adds whole lanes or takes their extremes.
pub fn plain_operations(
    Monoid { operator, identity, .. }: &Monoid,
) -> Option<SmallVec<[(Op, Ty, u64); 4]>> {
    let plain = |(at, ty): (usize, Ty)| {
        let op = operator.operation_on(at).filter(|op| matches!(op, Op::Add | Op::Min | Op::Max));
        op.filter(|_| ty.size() >= 4).map(|op| (op, ty, identity[at]))
    };
    operator
        .output_types()
        .enumerate()
        .map(plain)
        .collect::<Option<_>>()
        .filter(|_| operator.is_total())
}

/// Running totals of a stretch of columns.
pub struct Columns<'a> {
    work: &'a Work<'a>,
    operator: Machine<'a>,
    adds_lanes: bool,
    pub totals: Rows,
    next: Rows,
}

impl<'a> Columns<'a> {
    pub fn new(work: &'a Work<'a>, monoid: &Monoid, width: usize) -> Self {
        let [totals, next] = [(); 2].map(|()| Rows::new(monoid.operator.output_types(), width));
        Columns { work, operator: work.operator(), adds_lanes: adds_lanes(monoid), totals, next }
    }

    pub fn add_row(&mut self, row: &Rows, count: usize) -> Result<()> {
        combine_all(
            (self.work, &mut self.operator),
            [(&self.totals, 0), (row, 0)],
            count,
            (&mut self.next, 0),
        )?;
        std::mem::swap(&mut self.totals, &mut self.next);
        Ok(())
    }

    /// Adds what the producer gives for `indices`, from where that lies.
    pub fn add_produced(&mut self, producer: &mut Machine, indices: Range<usize>) -> Result<()> {
        let (Columns { work, operator, adds_lanes, totals, next }, first) = (self, indices.start);
        let scalars = totals.types().count();
        for block in work.blocks(indices) {
            let (at, count) = (block.start - first, block.len());
            producer.produce(block)?;
            if *adds_lanes {
                for (scalar, ty) in next.types().enumerate() {
                    plain::add_lanes(
                        work.level,
                        ty,
                        totals.lanes_mut(scalar, at),
                        producer.output(scalar),
                    );
                }
                continue;
            }
            let input = |number: usize| match number.checked_sub(scalars) {
                None => totals.lanes(number, at),
                Some(scalar) => producer.output(scalar),
            };
            operator.combine(count, input, next, at)?;
        }
        if !*adds_lanes {
            std::mem::swap(totals, next);
        }
        Ok(())
    }
}

impl<'a> Folder<'a> {
    /// `function` is the number of the monoid's operator.
    pub fn new(work: &'a Work<'a>, monoid: &'a Monoid, function: usize, capacity: usize) -> Self {
        let [items, spare @ ..] =
            [(); 4].map(|()| Rows::new(monoid.operator.output_types(), capacity + CHUNK));
        Folder {
            work,
            monoid,
            operator: work.machine(function),
            items,
            capacity,
            spare,
            offsets: Vec::new(),
        }
    }

    fn combine_spare(&mut self, count: usize) -> Result<()> {
        let [left, right, _] = &self.spare;
        combine_all(
            (self.work, &mut self.operator),
            [(left, 0), (right, 0)],
            count,
            (&mut self.items, 0),
        )
    }

    fn combine_at(&mut self, offsets: &[Vec<usize>; 2], count: usize) -> Result<()> {
        self.items.fill(self.capacity, 1, &self.monoid.identity);
        for (side, offsets) in self.spare.iter_mut().zip(offsets) {
            side.gather(self.work.level, &self.items, 0, &offsets[..count.next_multiple_of(CHUNK)]);
        }
        self.combine_spare(count)
    }

    fn combine_halves(&mut self, [segments, len, inner]: [usize; 3]) -> Result<()> {
        let (half, rest, out) = (len / 2 * inner, len % 2 * inner, &mut self.spare[2]);
        for segment in 0..segments {
            let (from, to) = (segment * len * inner, segment * (half + rest));
            let sides = [(&self.items, from), (&self.items, from + half)];
            combine_all((self.work, &mut self.operator), sides, half, (out, to))?;
            out.copy(to + half, rest, &self.items, from + 2 * half);
        }
        std::mem::swap(&mut self.items, out);
        Ok(())
    }

    fn pair_offsets(&self, [segments, len, inner]: [usize; 3]) -> [Vec<usize>; 2] {
        [0, 1].map(|side| {
            let pairs = (0..segments)
                .flat_map(|segment| (side..len + side).step_by(2).map(move |at| (segment, at)));
            let item = |(segment, at): (usize, usize)| {
                (0..inner).map(move |column| {
                    if at < len { (segment * len + at) * inner + column } else { self.capacity }
                })
            };
            pairs.flat_map(item).chain([0; CHUNK]).collect()
        })
    }

    /// Reduces the middle axis of `[segments, len, inner]`.
    pub fn fold(&mut self, [segments, mut len, inner]: [usize; 3]) -> Result<()> {
        let bounds = |segment| (segment * len, (segment + 1) * len);
        if inner == 1 && self.in_compiled_loops(&Vec::from_iter((0..segments).map(bounds))) {
            return Ok(());
        }
        if len * inner >= MIN_HALVED && adds_lanes(self.monoid) {
            for (scalar, ty) in self.monoid.operator.output_types().enumerate() {
                let (items, sums) =
                    (self.items.lanes(scalar, 0), self.spare[0].lanes_mut(scalar, 0));
                plain::sum_columns(ty, items, [segments, len, inner], sums);
            }
            std::mem::swap(&mut self.items, &mut self.spare[0]);
            return Ok(());
        }
        let may_reorder = self.monoid.commutes && !self.monoid.operator.rounds();
        while len > 1 {
            let (sizes, count) = ([segments, len, inner], segments * len.div_ceil(2) * inner);
            if may_reorder && len * inner >= MIN_HALVED {
                self.combine_halves(sizes)?;
            } else if inner == 1 && len % 2 == 0 {
                let [left, right, _] = &mut self.spare;
                unzip(self.work.level, &self.items, count, (left, 0), right);
                self.combine_spare(count)?;
            } else {
                let known = self
                    .offsets
                    .iter()
                    .position(|(known, _)| known[0] >= segments && known[1..] == sizes[1..]);
                let (sizes, offsets) = match known {
                    Some(at) => self.offsets.swap_remove(at),
                    None => (sizes, self.pair_offsets(sizes)),
                };
                self.combine_at(&offsets, count)?;
                self.offsets.push((sizes, offsets));
            }
            len = len.div_ceil(2);
        }
        Ok(())
    }

    /// Reduces these segments at once, if the operations are plain.
    fn in_compiled_loops(&mut self, segments: &[(usize, usize)]) -> bool {
        let Some(operations) = plain_operations(self.monoid) else { return false };
        for (scalar, operation) in operations.into_iter().enumerate() {
            let (items, totals) = (self.items.lanes(scalar, 0), self.spare[0].lanes_mut(scalar, 0));
            plain::reduce_segments(self.work.level, operation, items, segments, totals);
        }
        std::mem::swap(&mut self.items, &mut self.spare[0]);
        true
    }

    /// Reduces the segments between these starts and ends. An empty one gets the identity.
    pub fn fold_uneven(&mut self, segments: &mut [(usize, usize)]) -> Result<()> {
        if self.in_compiled_loops(segments) {
            return Ok(());
        }
        let mut offsets = [Vec::new(), Vec::new()];
        loop {
            let ([left, right], none) = (&mut offsets, self.capacity);
            left.clear();
            right.clear();
            for (start, end) in &mut *segments {
                let (first, pairs) = (left.len(), (*end - *start) / 2);
                left.extend((0..pairs).map(|pair| *start + 2 * pair));
                right.extend((0..pairs).map(|pair| *start + 2 * pair + 1));
                if *start + 2 * pairs < *end || pairs == 0 {
                    left.push(if start < end { *end - 1 } else { none });
                    right.push(none);
                }
                (*start, *end) = (first, left.len());
            }
            let count = left.len();
            offsets.iter_mut().for_each(|side| side.extend([0; CHUNK]));
            self.combine_at(&offsets, count)?;
            if count == segments.len() {
                return Ok(());
            }
        }
    }
}
