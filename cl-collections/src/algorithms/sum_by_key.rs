//! Integer sums by key: in a table with a bin for every key between the least and the greatest, or
//! by sorting where that would be too large.

use super::sort::sorted;
use super::{Evaluator, Operator, Reducer, grouping};
use crate::device::Device;
use crate::error::Result;
use crate::graph::{Body, Handle, View};
use crate::ir::{Arguments, Layout, Op, Primitive, Ty};
use crate::stage::Key;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Term, scalar_wise};
use crate::storage::Stored;

/// In a long collection, so many keys are looked at first, in case they are already far apart.
const SAMPLE: usize = 1 << 10;
const MIN_SAMPLED: usize = 1 << 20;

/// For each scalar of a key, its least value, and how many values lie from there.
type Ranges = Vec<(i128, usize)>;

pub fn lower(
    evaluator: &mut dyn Evaluator,
    pairs: &Handle,
    key: Key,
    scalars: usize,
) -> Result<Handle> {
    if let Some(sums) = in_a_table(evaluator, pairs, &pairs.firsts(scalars)?)? {
        // The bins are in the order of the scalars, which is not that of a reversed key.
        let sums = Handle::stored(pairs.layout.clone(), Some(Device::host().placement()), sums);
        return sorted(&sums, key, usize::MAX);
    }
    let [keys, values] = pairs.layout.split_at(scalars);
    let add = Operator::trusted(scalar_wise(&values, &|_| Op::Add)?);
    let in_order = evaluator.compute(&sorted(pairs, key, usize::MAX)?)?;
    grouping::runs(&in_order, &Equality::of_bits(&keys)?, &add)
}

fn in_a_table(
    evaluator: &mut dyn Evaluator,
    pairs: &Handle,
    keys: &Handle,
) -> Result<Option<Stored>> {
    let row = 1 + pairs.scalars() - keys.scalars();
    let max_bins = evaluator.limits().max_dense_totals / row;
    let bins = |ranges: &Ranges| {
        let bins = ranges.iter().try_fold(1usize, |bins, &(_, len)| bins.checked_mul(len));
        bins.filter(|&bins| bins <= max_bins)
    };
    let every_byte = |ty: Ty| (ty.integer(ty.min_bits()), 256);
    let mut ranges = Vec::from_iter(keys.layout.scalar_types().map(every_byte));
    if keys.layout.stride() != 1 || bins(&ranges).is_none() {
        let is_long = keys.length.is_static && keys.length.expected >= MIN_SAMPLED;
        if is_long && bins(&ranges_of(evaluator, &keys.view(View::Take(SAMPLE))?)?).is_none() {
            return Ok(None);
        }
        ranges = ranges_of(evaluator, keys)?;
    }
    let Some(bins) = bins(&ranges) else { return Ok(None) };

    let binned = pairs.map(&|pair| {
        let number = |number: i128| Term::argument(Ty::U32, number as u64);
        let add = |bin: Term, (scalar, &(least, len)): (&Term, &(i128, usize))| {
            bin * number(len as i128) + (scalar.cast(Ty::U32) - number(least))
        };
        let bin = pair.iter().zip(&ranges).fold(Term::constant(Ty::U32, 0), add);
        [&[bin], &pair[ranges.len()..]].concat()
    })?;
    let sum = (Primitive::DenseSum, Arguments { output_len: bins * row, ..Arguments::default() });
    let totals = binned.primitive(sum, Body::default(), Layout::of([Ty::U64]))?;
    let Some(totals) = evaluator.read(&totals)? else { return Ok(None) };
    let pair = |(mut bin, totals): (usize, &[u64])| {
        let mut pair = [&vec![0; ranges.len()], &totals[1..]].concat();
        for (scalar, &(least, len)) in pair.iter_mut().zip(&ranges).rev() {
            (*scalar, bin) = ((least + (bin % len) as i128) as u64, bin / len);
        }
        pair
    };
    let found = totals.chunks(row).enumerate().filter(|(_, totals)| totals[0] > 0);
    Stored::of_scalars(&pairs.layout, &Vec::from_iter(found.map(pair))).map(Some)
}

fn ranges_of(evaluator: &mut dyn Evaluator, keys: &Handle) -> Result<Ranges> {
    let (twice, scalars) = (keys.map(&|key| [key, key].concat())?, keys.scalars());
    let widen = scalar_wise(&twice.layout, &|at| if at < scalars { Op::Min } else { Op::Max })?;
    let ends = evaluator.reduce(&Reducer::new(widen).of(&twice)?)?;
    let ends = ends.unwrap_or_else(|| vec![0; 2 * scalars]);
    let range = |(at, ty): (usize, Ty)| {
        let (least, greatest) = (ty.integer(ends[at]), ty.integer(ends[scalars + at]));
        (least, usize::try_from(greatest - least + 1).unwrap_or(usize::MAX))
    };
    Ok(keys.layout.scalar_types().enumerate().map(range).collect())
}
