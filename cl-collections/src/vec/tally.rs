//! Integer sums by key, in a table with a bin for every key between the least and the greatest.

use super::CLVec;
use crate::device::Device;
use crate::element::{from_bits, layout_of};
use crate::error::Result;
use crate::exec;
use crate::ir::{Op, Ty};
use crate::plan::{Len, Operation, Recipe};
use crate::stage::toolkit::{bin_of, scalar_wise};
use crate::stage::{self, Element, GroupKey, Staged};

/// The counts and sums that fit a GPU's local memory, and a CPU's cache.
const MOST_TOTALS: usize = 1 << 12;
const MOST_TOTALS_ON_HOST: usize = 1 << 17;
/// In a long collection, so many keys are looked at first, in case they are already far apart.
const SAMPLE: usize = 1 << 10;
const FEWEST_SAMPLED: usize = 1 << 20;

/// For each scalar of a key, the bits of its least value, and how many values lie from there.
type Ranges = Vec<(u64, usize)>;

impl<K: GroupKey, V: Element> CLVec<(K, V)> {
    /// Each key with the sum of its values, unless the table would be too large.
    #[track_caller]
    pub(super) fn tally(&self) -> Result<Option<Self>> {
        let most_totals =
            if Device::current()?.is_host() { MOST_TOTALS_ON_HOST } else { MOST_TOTALS };
        let (keys, row) = (self.unzip().0, 1 + V::SCALARS);
        let bins = |ranges: &Ranges| {
            let bins = ranges.iter().try_fold(1usize, |bins, &(_, len)| bins.checked_mul(len));
            bins.filter(|&bins| bins <= most_totals / row)
        };
        let every_byte =
            Vec::from_iter(layout_of::<K>().scalar_types().map(|ty| (ty.min_bits(), 256)));
        let is_long = self.handle.len().is_some_and(|len| len >= FEWEST_SAMPLED);
        let ranges = match () {
            _ if layout_of::<K>().stride() == 1 && bins(&every_byte).is_some() => every_byte,
            _ if is_long && bins(&keys.take(SAMPLE).ranges()?).is_none() => return Ok(None),
            _ => keys.ranges()?,
        };
        let Some(bins) = bins(&ranges) else { return Ok(None) };

        let binned = self.map_from(None, |pair| (bin_of(pair.left(), &ranges), pair.right()));
        let recipe = Recipe::new(Operation::Tally, &[&binned.handle], None);
        let totals = self.derive::<u64>(Len::Exactly(bins * row), Ok(recipe)).into_vec()?;
        let found = totals.chunks(row).enumerate().filter(|(_, totals)| totals[0] > 0);
        let pairs =
            found.map(|(bin, totals)| (key_of::<K>(bin, &ranges), from_bits::<V>(&totals[1..])));
        // The bins are in the order of the scalars, which is not that of a reversed key.
        let in_order =
            Device::host().install(|| Self::from_iter(pairs).sorted_by_key(|(key, _)| key));
        Ok(Some(Self::from(in_order.into_vec()?)))
    }
}

impl<K: GroupKey> CLVec<K> {
    fn ranges(&self) -> Result<Ranges> {
        let widen = self.body(|| {
            let (a, b) = (stage::input::<(K, K)>(), stage::input::<(K, K)>());
            (scalar_wise(Op::Min, a.left(), b.left()), scalar_wise(Op::Max, a.right(), b.right()))
        })?;
        let twice = self.map_from(None, |key| (key, key).pack());
        let ends = exec::reduce_in_passing(twice.handle.node(), &widen)?;
        let ends = ends.unwrap_or_else(|| vec![0; 2 * K::SCALARS]);
        let range = |(scalar, ty): (usize, Ty)| {
            let (least, greatest) = (ends[scalar], ends[K::SCALARS + scalar]);
            let len = ty.integer(greatest) - ty.integer(least) + 1;
            (least, usize::try_from(len).unwrap_or(usize::MAX))
        };
        Ok(layout_of::<K>().scalar_types().enumerate().map(range).collect())
    }
}

fn key_of<K: Element>(mut bin: usize, ranges: &Ranges) -> K {
    let mut scalars = vec![0; ranges.len()];
    for (scalar, &(least, len)) in scalars.iter_mut().zip(ranges).rev() {
        (*scalar, bin) = (least.wrapping_add((bin % len) as u64), bin / len);
    }
    from_bits(&scalars)
}
