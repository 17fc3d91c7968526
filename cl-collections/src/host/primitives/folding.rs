//! Reduces many segments at once, so that the lanes stay full: columns a row at a time, and short
//! segments in rounds that each combine the neighbours in all of them.

use std::ops::{Add, Mul, Range};

use bytemuck::Pod;
use smallvec::SmallVec;

use super::cascade::{combine, unzip};
use super::scan::adds_lanes;
use super::{Work, cut};
use crate::error::Result;
use crate::host::lanes::{CHUNK, with_word};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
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

/// Runs `$body` with the zero and the addition of a lane of type `$ty`.
macro_rules! with_addition {
    ($ty:expr, |$zero:pat_param, $plus:ident| $body:expr) => {
        match $ty {
            Ty::F32 => with_addition!(@ $zero = -0.0f32, $plus = <f32 as Add>::add, $body),
            Ty::F64 => with_addition!(@ $zero = -0.0f64, $plus = <f64 as Add>::add, $body),
            Ty::U32 | Ty::I32 => with_addition!(@ $zero = 0u32, $plus = u32::wrapping_add, $body),
            _ => with_addition!(@ $zero = 0u64, $plus = u64::wrapping_add, $body),
        }
    };
    (@ $zero:pat_param = $nothing:expr, $plus:ident = $add:expr, $body:expr) => {{
        let ($zero, $plus) = ($nothing, $add);
        $body
    }};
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
                    with_addition!(ty, |_, plus| {
                        let sums =
                            bytemuck::cast_slice_mut(totals.lanes_mut(scalar, at)).iter_mut();
                        sums.zip(bytemuck::cast_slice(producer.output(scalar)))
                            .for_each(|(sum, &x)| *sum = plus(*sum, x));
                    });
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

/// Sums that lie side by side take every nth term, so they can overflow where neighbours would have
/// cancelled. Such a total is added again in order.
fn is_finite<T: Pod + PartialEq + From<u8> + Mul<Output = T>>(total: T) -> bool {
    total * T::from(0) == T::from(0)
}

/// The sum of each segment. A long one has several sums side by side, which the compiler vectorises.
fn add<T: Pod + PartialEq + From<u8> + Mul<Output = T>>(
    items: &[u8],
    segments: impl Iterator<Item = (usize, usize)>,
    sums: &mut [u8],
    zero: T,
    plus: impl Fn(T, T) -> T + Copy,
) {
    const SIDE_BY_SIDE: usize = 16;
    /// Subtotals keep the chain of additions, and so a float sum's error, short.
    const CHAIN: usize = 16;
    let (items, sums): (&[T], &mut [T]) =
        (bytemuck::cast_slice(items), bytemuck::cast_slice_mut(sums));
    let each =
        |a: [T; SIDE_BY_SIDE], b: &[T; SIDE_BY_SIDE]| std::array::from_fn(|at| plus(a[at], b[at]));
    let in_order = |terms: &[T]| terms.iter().copied().fold(zero, plus);
    for (sum, (start, end)) in sums.iter_mut().zip(segments) {
        let (whole, rest) = items[start..end].as_chunks();
        *sum = in_order(rest);
        if !whole.is_empty() {
            let subtotals =
                whole.chunks(CHAIN).map(|chain| chain.iter().fold([zero; SIDE_BY_SIDE], each));
            let totals =
                subtotals.fold([zero; SIDE_BY_SIDE], |totals, subtotal| each(totals, &subtotal));
            let quarters: [T; 4] = std::array::from_fn(|at| {
                plus(plus(totals[at], totals[at + 4]), plus(totals[at + 8], totals[at + 12]))
            });
            *sum = quarters.into_iter().fold(*sum, plus);
            if !is_finite(*sum) {
                *sum = in_order(&items[start..end]);
            }
        }
    }
}

/// The item of each segment that `beats` the others. NaN gives way to any.
fn extremes<T: Pod + PartialOrd>(
    items: &[u8],
    segments: impl Iterator<Item = (usize, usize)>,
    results: &mut [u8],
    identity: u64,
    beats: impl Fn(T, T) -> bool,
) {
    const SIDE_BY_SIDE: usize = 32;
    let (items, results): (&[T], &mut [T]) =
        (bytemuck::cast_slice(items), bytemuck::cast_slice_mut(results));
    let identity: T = with_word!(size_of::<T>(), Word => bytemuck::pod_read_unaligned(bytemuck::bytes_of(&(identity as Word))));
    let better = |best: T, item: T| if beats(item, best) { item } else { best };
    for (result, (start, end)) in results.iter_mut().zip(segments) {
        let own = &items[start..end];
        let first =
            own.iter().copied().find(|item| item.partial_cmp(item).is_some()).unwrap_or(identity);
        let ((whole, rest), mut best) = (own.as_chunks::<SIDE_BY_SIDE>(), [first; SIDE_BY_SIDE]);
        for items in whole {
            best.iter_mut().zip(items).for_each(|(best, &item)| *best = better(*best, item));
        }
        *result = rest
            .iter()
            .chain(&best[..SIDE_BY_SIDE * whole.len().min(1)])
            .copied()
            .fold(first, better);
    }
}

/// The sums along the middle axis, with several rows side by side.
fn add_columns<T: Pod + PartialEq + From<u8> + Mul<Output = T>>(
    items: &[u8],
    [segments, len, inner]: [usize; 3],
    sums: &mut [u8],
    zero: T,
    plus: impl Fn(T, T) -> T + Copy,
) {
    const SIDE_BY_SIDE: usize = 128;
    let (items, sums): (&[T], &mut [T]) =
        (bytemuck::cast_slice(items), bytemuck::cast_slice_mut(sums));
    let add_rows = |sums: &mut [T], rows: &[T]| {
        sums.fill(zero);
        for row in rows.chunks(sums.len()) {
            sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum = plus(*sum, x));
        }
    };
    let mut wide = vec![zero; SIDE_BY_SIDE.next_multiple_of(inner)];
    for (sums, rows) in sums.chunks_mut(inner).zip(items.chunks(len * inner)).take(segments) {
        add_rows(&mut wide, rows);
        add_rows(sums, &wide);
        if !sums.iter().copied().all(is_finite) {
            add_rows(sums, rows);
        }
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
        if inner == 1
            && self.in_compiled_loops(
                (0..segments).map(|segment| (segment * len, (segment + 1) * len)),
            )
        {
            return Ok(());
        }
        if len * inner >= MIN_HALVED && adds_lanes(self.monoid) {
            for (scalar, ty) in self.monoid.operator.output_types().enumerate() {
                let (items, sums) =
                    (self.items.lanes(scalar, 0), self.spare[0].lanes_mut(scalar, 0));
                with_addition!(ty, |zero, plus| add_columns(
                    items,
                    [segments, len, inner],
                    sums,
                    zero,
                    plus
                ));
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

    /// Reduces these segments at once, if the operator adds whole lanes or takes their extremes.
    fn in_compiled_loops(
        &mut self,
        segments: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> bool {
        let (operator, identity) = (&self.monoid.operator, &self.monoid.identity);
        let plain = |(at, ty): (usize, Ty)| {
            let op =
                operator.operation_on(at).filter(|op| matches!(op, Op::Add | Op::Min | Op::Max));
            op.filter(|op| ty.size() >= 4 && op.identity(ty).is_some()).map(|op| (ty, op))
        };
        let operations: Option<SmallVec<[_; 4]>> =
            operator.output_types().enumerate().map(plain).collect();
        let Some(operations) = operations.filter(|_| operator.is_total()) else { return false };
        for (scalar, (ty, op)) in operations.into_iter().enumerate() {
            let (items, sums) = (self.items.lanes(scalar, 0), self.spare[0].lanes_mut(scalar, 0));
            macro_rules! by_type {
                ($($ty:ident $number:ty),*) => {
                    match (ty, op) {
                        $((Ty::$ty, Op::Min) => extremes::<$number>(items, segments.clone(), sums, identity[scalar], |a, b| a < b),
                        (Ty::$ty, Op::Max) => extremes::<$number>(items, segments.clone(), sums, identity[scalar], |a, b| a > b),)*
                        _ => with_addition!(ty, |zero, plus| add(items, segments.clone(), sums, zero, plus)),
                    }
                };
            }
            by_type!(U32 u32, I32 i32, U64 u64, I64 i64, F32 f32, F64 f64);
        }
        std::mem::swap(&mut self.items, &mut self.spare[0]);
        true
    }

    /// Reduces the segments between these starts and ends. An empty one gets the identity.
    pub fn fold_uneven(&mut self, segments: &mut [(usize, usize)]) -> Result<()> {
        if self.in_compiled_loops(segments.iter().copied()) {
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
