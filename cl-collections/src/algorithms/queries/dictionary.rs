//! A bin for each of a few known keys, by a perfect hash: a key's bucket has a factor that sends all of
//! that bucket's keys to bins of their own. So finding a bin takes no loop.

use std::cmp::Reverse;

use crate::element::Plain;
use crate::error::Result;
use crate::graph::Handle;
use crate::ir::{Layout, Ty};
use crate::stage::untyped::{Table, Term, are_equal};
use crate::stage::words;
use crate::storage::Stored;

const KEYS_PER_BUCKET: usize = 2;
/// One more bin for so many keys keeps the search for the last factors short.
const KEYS_PER_SPARE_BIN: usize = 10;
const MAX_TRIES: u32 = 1 << 12;

pub struct Dictionary {
    /// Each bin's key. A spare bin has one that belongs elsewhere, and so matches none.
    keys: Vec<Vec<u64>>,
    stored: Handle,
    factors: Handle,
}

fn home(hash: u32, len: usize) -> usize {
    ((u64::from(hash) * len as u64) >> 32) as usize
}

impl Dictionary {
    pub fn hash(key: &[Term]) -> Term {
        words::hash(&words::pack(key))
    }

    /// Each of `keys` has its hash first. There is none if two share that.
    pub fn of(layout: &Layout, keys: &[Vec<u64>]) -> Result<Option<Dictionary>> {
        let Some(first) = keys.iter().min() else { return Ok(None) };
        let mut buckets = vec![Vec::new(); keys.len().div_ceil(KEYS_PER_BUCKET)];
        let (count, len) = (buckets.len(), keys.len() + keys.len() / KEYS_PER_SPARE_BIN + 1);
        keys.iter().for_each(|key| buckets[home(key[0] as u32, count)].push(key));
        let mut order = Vec::from_iter(0..count);
        order.sort_by_key(|&bucket| Reverse(buckets[bucket].len()));

        let (mut factors, mut bins, mut places) = (vec![1u32; count], vec![None; len], Vec::new());
        for bucket in order {
            let fits = |&factor: &u32| {
                places.clear();
                buckets[bucket].iter().all(|key| {
                    let bin = home((key[0] as u32).wrapping_mul(factor), len);
                    let is_free = bins[bin].is_none() && !places.contains(&bin);
                    places.push(bin);
                    is_free
                })
            };
            let Some(factor) = (1..MAX_TRIES).map(|it| it.wrapping_mul(0x9e37_79b9) | 1).find(fits)
            else {
                return Ok(None);
            };
            factors[bucket] = factor;
            places.iter().zip(&buckets[bucket]).for_each(|(&bin, &key)| bins[bin] = Some(key));
        }
        let keys = Vec::from_iter(bins.into_iter().map(|key| key.unwrap_or(first)[1..].to_vec()));
        let stored = Handle::stored(layout.clone(), None, Stored::of_scalars(layout, &keys)?);
        let factors = Handle::stored(Layout::of([Ty::U32]), None, u32::store_vec(factors)?);
        Ok(Some(Dictionary { keys, stored, factors }))
    }

    pub fn bins(&self) -> usize {
        self.keys.len()
    }

    pub fn key(&self, bin: usize) -> &[u64] {
        &self.keys[bin]
    }

    /// A key that it lacks gets the bin after the last.
    pub fn bin(&self, key: &[Term]) -> Term {
        let [buckets, bins] = [self.factors.len_or_expected(), self.bins()]
            .map(|len| Term::argument(Ty::U32, len as u64));
        let (hash, at) = (Dictionary::hash(key), |table, index: Term| {
            Table::of(table).get(index.cast(Ty::USIZE))
        });
        let bin = words::home(hash * at(&self.factors, words::home(hash, buckets))[0], bins);
        are_equal(key, &at(&self.stored, bin)).select(bin, bins)
    }
}
