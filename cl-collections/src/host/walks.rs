//! Reads a view a run at a time, where the producer's code would compute an offset for each lane.

use std::ops::Range;

use bytemuck::Zeroable;

use super::lanes::{InColumn, lane_size, with_scalar, with_word};
use super::simd::{self, SimdLevel};
use crate::ir::{Function, Inst, Op, Strided, Ty, Walk};

/// Finding a run takes about as long as computing so many offsets.
const MIN_AVERAGE_RUN: usize = 12;
const SAMPLED: usize = 256;

/// The runs for these indices, each with its first lane.
pub fn runs(
    walk: &Walk,
    Range { start, end }: Range<usize>,
) -> impl Iterator<Item = (usize, Strided)> {
    let mut next = start;
    std::iter::from_fn(move || {
        let run = (next < end)
            .then(|| walk.follow(Strided { start: next, stride: 1, len: end - next }))?;
        next += run.len;
        Some((next - run.len - start, run))
    })
}

pub fn has_long_runs(walk: &Walk) -> bool {
    let len = walk.maps.first().map_or(0, |map| map.len()).min(SAMPLED);
    len < SAMPLED || runs(walk, 0..len).nth(len / MIN_AVERAGE_RUN).is_none()
}

/// The function with its walks as instructions, or without them.
pub fn resolved(function: &Function, takes_walks: bool) -> Function {
    let mut resolved = function.clone();
    let walk = |inst| {
        if let Inst::Apply(Op::Walked(walk), _) = inst {
            Some(walk).filter(|_| takes_walks)
        } else {
            None
        }
    };
    for (_, inst) in &mut resolved.body {
        *inst = match *inst {
            Inst::Load { buffer, offset } => walk(function.inst(offset))
                .map_or(*inst, |walk| Inst::Walk { walk, buffer: Some(buffer) }),
            Inst::Apply(Op::Walked(_) | Op::Coordinate(_), operands) => {
                walk(*inst).map_or(Inst::Apply(Op::Bitcast, operands), |walk| Inst::Walk {
                    walk,
                    buffer: None,
                })
            }
            other => other,
        };
    }
    resolved.prune();
    resolved
}

fn offsets(Strided { start, stride, len }: Strided) -> impl Iterator<Item = usize> {
    (0..len).map(move |lane| start.wrapping_add(lane.wrapping_mul(stride as usize)))
}

/// Sets the first lanes to a run's indices.
pub fn number(ty: Ty, run: Strided, lanes: &mut [u8]) {
    with_word!(lane_size(ty), Word => {
        let lanes = bytemuck::cast_slice_mut::<u8, Word>(lanes).iter_mut();
        lanes.zip(offsets(run)).for_each(|(lane, offset)| *lane = offset as Word);
    })
}

/// Sets the first lanes to a column's scalars at a run's indices.
pub fn read(level: SimdLevel, ty: Ty, column: &[u8], run: Strided, lanes: &mut [u8]) {
    with_scalar!(ty, Scalar => {
        let scalars: &[Scalar] = bytemuck::cast_slice(column);
        let lanes = &mut bytemuck::cast_slice_mut(lanes)[..run.len];
        let at = |offset: usize| scalars.get(offset).map_or(Zeroable::zeroed(), |it| it.to_lane());
        match run.stride {
            0 => lanes.fill(at(run.start)),
            1.. => simd::read_column(level, scalars, run.stride as usize, run.start, lanes),
            _ => lanes.iter_mut().zip(offsets(run)).for_each(|(lane, offset)| *lane = at(offset)),
        }
    })
}
