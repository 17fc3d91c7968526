//! The arithmetic of index maps, inside a producer.
//!
//! An index remembers the coordinates that it was made of, so a view of a view divides nothing.
//! Lengths are parameters, and where they allow it everything is in 32 bits.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::fuse::{Fuser, INDEX, Values};
use crate::ir::{Axis, Beyond, IndexMap, Inst, Op, Ty, Value, Walk};

/// Coordinates with their axes' lengths, from the outermost.
type Digits = SmallVec<[(Value, usize); 3]>;
/// Names one of a view's numbers, so that each read through the view has the same parameter.
type Name = (usize, usize, &'static str);

/// A wider column is read by its offsets.
const MAX_WALKED_WIDTH: usize = 4;

/// What is known in the function at hand.
#[derive(Default)]
pub struct Indexing {
    digits: FxHashMap<Value, Digits>,
    walks: FxHashMap<Value, u16>,
    computed: FxHashMap<(Ty, Inst), Value>,
    named: FxHashMap<(Name, Ty), Value>,
    /// The lengths of the axes that `Op::Coordinate` counts.
    pub frame: Vec<usize>,
    /// The walks to stored elements.
    pub reads: Vec<u16>,
}

fn type_for(largest: usize) -> Ty {
    if largest < 1 << 31 { Ty::U32 } else { Ty::USIZE }
}

impl Fuser<'_> {
    fn once(&mut self, ty: Ty, inst: Inst) -> Value {
        *self.indexing.computed.entry((ty, inst)).or_insert_with(|| self.function.push(ty, inst))
    }

    fn calculate(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.once(self.function.ty(left), Inst::Apply(op, [left, right, left]))
    }

    fn converted(&mut self, value: Value, ty: Ty) -> Value {
        if self.function.ty(value) == ty {
            value
        } else {
            self.once(ty, Inst::Apply(Op::Cast, [value; 3]))
        }
    }

    fn named(&mut self, name: Name, ty: Ty, number: usize) -> Value {
        if let Some(&value) = self.indexing.named.get(&(name, ty)) {
            return value;
        }
        let value = self.param(ty, number as u64 & ty.mask());
        *self.indexing.named.entry((name, ty)).or_insert(value)
    }

    /// As `Term::div_rem`, for a value whose top bit is clear.
    fn div_rem(&mut self, value: Value, divisor: usize) -> [Value; 2] {
        let (ty, shift) = (self.function.ty(value), divisor.next_power_of_two().ilog2());
        let multiplier = (1u128 << (ty.bits() - 1 + shift)).div_ceil(divisor as u128);
        let [multiplier, shift, divisor] =
            [multiplier as u64, shift.into(), divisor as u64].map(|bits| self.param(ty, bits));
        let doubled = self.calculate(Op::Add, value, value);
        let high = self.calculate(Op::MulHigh, doubled, multiplier);
        let quotient = self.calculate(Op::Shr, high, shift);
        let whole = self.calculate(Op::Mul, quotient, divisor);
        [quotient, self.calculate(Op::Sub, value, whole)]
    }

    /// The coordinates in `shape`, which has no 1, of the index that `digits` make up.
    fn regrouped(&mut self, mut digits: Digits, shape: &[usize], ty: Ty) -> Values {
        digits.iter_mut().for_each(|(digit, _)| *digit = self.converted(*digit, ty));
        let mut coordinates = Values::new();
        for (axis, &wanted) in shape.iter().enumerate().rev() {
            let (mut value, mut len) =
                digits.pop().unwrap_or_else(|| (self.once(ty, Inst::Const(0)), wanted));
            while let Some((outer, more)) =
                (axis == 0 || len % wanted != 0).then(|| digits.pop()).flatten()
            {
                let pitch = self.param(ty, len as u64);
                let before = self.calculate(Op::Mul, outer, pitch);
                (value, len) = (self.calculate(Op::Add, before, value), len * more);
            }
            if axis > 0 && len != wanted {
                let [quotient, remainder] = self.div_rem(value, wanted);
                digits.push((quotient, len.div_ceil(wanted)));
                value = remainder;
            }
            coordinates.insert(0, value);
        }
        coordinates
    }

    /// Marks the coordinates of the producer's own index in this shape.
    pub(super) fn set_frame(&mut self, shape: &[usize]) {
        let axes = Vec::from_iter(shape.iter().copied().enumerate().filter(|&(_, len)| len > 1));
        let (lens, len) =
            (Vec::from_iter(axes.iter().map(|&(_, len)| len)), shape.iter().product());
        let coordinates = self.regrouped(smallvec![(INDEX, len)], &lens, type_for(len));
        let mark = |(value, (axis, len))| {
            (
                self.once(
                    self.function.ty(value),
                    Inst::Apply(Op::Coordinate(axis as u8), [value; 3]),
                ),
                len,
            )
        };
        let digits = coordinates.into_iter().zip(axes).map(mark).collect();
        self.indexing.digits.insert(INDEX, digits);
        self.indexing.frame = shape.into();
    }

    fn coordinates(&mut self, index: Value, shape: &[usize], ty: Ty) -> Values {
        if index == INDEX && self.indexing.frame.is_empty() && shape.len() > 1 {
            self.set_frame(shape);
        }
        let known = self.indexing.digits.get(&index).cloned();
        self.regrouped(
            known.unwrap_or_else(|| smallvec![(index, shape.iter().product())]),
            shape,
            ty,
        )
    }

    /// As `Axis::position`.
    fn position(
        &mut self,
        axis: &Axis,
        coordinate: Value,
        (view, number): (usize, usize),
    ) -> Value {
        let ty = self.function.ty(coordinate);
        let with = |this: &mut Self, value, op, name, operand: usize| {
            let operand = this.named((view, number, name), ty, operand);
            this.calculate(op, value, operand)
        };
        match axis.beyond {
            None if axis.is_whole() => coordinate,
            None if axis.step == 1 => with(self, coordinate, Op::Add, "start", axis.start as usize),
            None => {
                let steps = with(self, coordinate, Op::Mul, "step", axis.step as usize);
                with(self, steps, Op::Add, "start", axis.start as usize)
            }
            Some(Beyond::Flag) => {
                let at = with(self, coordinate, Op::Add, "start", axis.start as usize);
                let extent = self.named((view, number, "extent"), ty, axis.extent);
                let is_outside = self.once(Ty::Bool, Inst::Apply(Op::Le, [extent, at, extent]));
                self.converted(is_outside, ty)
            }
            Some(Beyond::Clamp) => {
                let later =
                    with(self, coordinate, Op::Max, "first", axis.start.min(0).unsigned_abs());
                let at = with(self, later, Op::Add, "start", axis.start as usize);
                with(self, at, Op::Min, "last", axis.extent - 1)
            }
            Some(beyond @ (Beyond::Wrap | Beyond::Reflect)) => {
                let period = axis.period();
                let start = axis.start.rem_euclid(period as isize) as usize;
                let mut at = with(self, coordinate, Op::Add, "phase", start);
                if start + axis.len > 3 * period {
                    at = self.div_rem(at, period)[1];
                } else {
                    // A difference that is below zero wraps, and so is not the least.
                    for _ in 0..2 {
                        let earlier = with(self, at, Op::Sub, "period", period);
                        at = self.calculate(Op::Min, at, earlier);
                    }
                }
                if beyond == Beyond::Reflect {
                    let period = self.named((view, number, "period"), ty, period);
                    let mirrored = self.calculate(Op::Sub, period, at);
                    at = self.calculate(Op::Min, at, mirrored);
                }
                at
            }
        }
    }

    /// The index in the source for `index` in the view. With `shifts`, the view is a stencil's
    /// corners, and the index is that of a tap.
    pub(super) fn locate(
        &mut self,
        map: &IndexMap,
        shifts: Option<&[usize]>,
        index: Value,
    ) -> Value {
        let (offset, digits) = self.offset(map, std::ptr::from_ref(map).addr(), shifts, index);
        let offset = self.converted(offset, Ty::USIZE);
        let mut moved = map.clone();
        let shifted = moved.axes.iter_mut().zip(shifts.unwrap_or_default());
        shifted.for_each(|(axis, &shift)| axis.start = shift as isize);
        let located = self.walked(offset, index, |walk| walk.then(&moved));
        self.indexing.digits.insert(located, digits);
        located
    }

    /// Whether a map stays inside the axes that it clamps.
    pub(super) fn is_inside(&mut self, map: &IndexMap, index: Value) -> Value {
        let outside = map.outside();
        let (count, _) = self.offset(&outside, !std::ptr::from_ref(map).addr(), None, index);
        let count = self.walked(count, index, |walk| walk.then(&outside));
        let zero = self.once(self.function.ty(count), Inst::Const(0));
        self.function.push(Ty::Bool, Inst::Apply(Op::Eq, [count, zero, count]))
    }

    fn offset(
        &mut self,
        map: &IndexMap,
        view: usize,
        shifts: Option<&[usize]>,
        index: Value,
    ) -> (Value, Digits) {
        let axes = if shifts.is_some() { map.axes.clone() } else { map.merged().axes };
        let reach = axes.iter().map(|it| {
            it.beyond.map_or(0, |_| {
                it.len.saturating_add(it.period()).saturating_add(it.start.unsigned_abs())
            })
        });
        let ty = type_for(reach.fold(map.len().max(map.source_len()), usize::max));
        let lens =
            SmallVec::<[_; 6]>::from_iter(axes.iter().map(|it| it.len).filter(|&len| len > 1));
        let (mut coordinates, mut terms) =
            (self.coordinates(index, &lens, ty).into_iter(), Vec::new());
        for (number, axis) in axes.iter().enumerate() {
            let coordinate = (axis.len > 1).then(|| coordinates.next()).flatten();
            let shift = shifts.map(|shifts| self.once(ty, Inst::Const(shifts[number] as u64)));
            let position = match (coordinate, shift) {
                _ if !axis.moves() => continue,
                (Some(coordinate), Some(shift)) => self.calculate(Op::Add, coordinate, shift),
                (Some(coordinate), None) => self.position(axis, coordinate, (view, number)),
                (None, Some(shift)) => shift,
                (None, None) => self.named((view, number, "position"), ty, axis.position(0)),
            };
            terms.push((number, axis, position));
        }
        terms.sort_by_key(|(_, axis, _)| Reverse(axis.pitch));
        let mut offset = None;
        for &(number, axis, mut term) in &terms {
            if axis.pitch != 1 {
                let pitch = self.named((view, number, "pitch"), ty, axis.pitch);
                term = self.calculate(Op::Mul, term, pitch);
            }
            offset = Some(offset.map_or(term, |before| self.calculate(Op::Add, before, term)));
        }
        let digits = terms.iter().map(|&(_, axis, position)| (position, axis.extent)).collect();
        (offset.unwrap_or_else(|| self.once(ty, Inst::Const(0))), digits)
    }

    /// A new value that equals `value`. If a walk leads to `index`, it has one that goes on from there.
    fn walked(&mut self, value: Value, index: Value, further: impl FnOnce(&Walk) -> Walk) -> Value {
        let (ty, own) = (self.function.ty(value), Walk::default());
        let known = self.indexing.walks.get(&index).map(|&number| &self.walks[usize::from(number)]);
        let walk = known.or((index == INDEX).then_some(&own)).map(further);
        let Some((walk, number)) = walk.zip(u16::try_from(self.walks.len()).ok()) else {
            return self.function.push(ty, Inst::Apply(Op::Cast, [value; 3]));
        };
        let walked = self.function.push(ty, Inst::Apply(Op::Walked(number), [value; 3]));
        self.walks.push(walk);
        self.indexing.walks.insert(walked, number);
        walked
    }

    /// Notes a read at `index`, and gives the `offset` of its scalar in a column of this width.
    pub(super) fn read_at(
        &mut self,
        index: Value,
        offset: Value,
        (width, place): (usize, usize),
    ) -> Value {
        let Some(&walk) = self.indexing.walks.get(&index) else { return offset };
        self.indexing.reads.extend((self.indexing.reads.last() != Some(&walk)).then_some(walk));
        match width {
            2..=MAX_WALKED_WIDTH => self.walked(offset, index, |walk| Walk {
                scalar: Some((width, place)),
                ..walk.clone()
            }),
            _ => offset,
        }
    }

    /// The axis of the frame along which a source is contiguous, if one is not along the last.
    pub(super) fn transposed_axis(&self) -> Option<usize> {
        const MIN_UNCOALESCED_STRIDE: usize = 8;
        self.indexing.reads.iter().find_map(|&walk| {
            let strides = self.walks[usize::from(walk)].strides(&self.indexing.frame);
            let (&last, others) = strides.split_last()?;
            others
                .iter()
                .rposition(|&stride| stride == 1)
                .filter(|_| last >= MIN_UNCOALESCED_STRIDE)
        })
    }
}
