//! Joins, groups and searches. The plain forms hash with `hashbrown`.

use std::hash::BuildHasher;

use cl_collections::Result;
use cl_collections::prelude::*;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("join", |bench| join(bench, 1, |random, keys| scattered(random.u32(..2 * keys)), scattered)),
    ("join_dense", |bench| join(bench, 1, |random, keys| random.u32(..2 * keys), |key| key)),
    ("join_zipf", |bench| {
        join(bench, 1, |random, keys| scattered(zipf(random, 2 * keys)), scattered)
    }),
    ("join_many", |bench| {
        join(bench, 4, |random, keys| scattered(random.u32(..2 * keys)), scattered)
    }),
    ("float_sum_100", float_sum),
    ("float_max_100", float_max),
    ("counts_10k", |bench| counts(bench, 10_000)),
    ("counts_1m", |bench| counts(bench, 1 << 20)),
    ("unique_1m", unique),
    ("scatter_sum", scatter_sum),
    ("bincount_1m", bincount),
    ("flat_map", |bench| repeat(bench, bench.len / 4, 3)),
    ("flat_map_floor", floor),
    ("run_length_decode", |bench| repeat(bench, bench.len / 32, 64)),
    ("position_early", |bench| position(bench, bench.len, 500)),
    ("position_of_1000", |bench| position(bench, 1000, 500)),
    ("position_last", |bench| position(bench, bench.len, bench.len - 1)),
];

/// One to one, and far from its neighbours'.
fn scattered(key: u32) -> u32 {
    let mixed = key.wrapping_mul(0x9e37_79b9);
    mixed ^ (mixed >> 15)
}

/// A rank whose chance is about its reciprocal.
fn zipf(random: &mut fastrand::Rng, keys: u32) -> u32 {
    f64::from(keys).powf(random.f64()) as u32 - 1
}

/// Each thread builds the table for its share of the keys.
struct Partitioned<V> {
    tables: Vec<HashMap<u32, V>>,
    hasher: hashbrown::DefaultHashBuilder,
}

impl<V: Send> Partitioned<V> {
    fn of(keys: &[u32], expected: usize, add: impl Fn(&mut HashMap<u32, V>, usize) + Sync) -> Self {
        let mut all = Partitioned { tables: Vec::new(), hasher: Default::default() };
        let (parts, hasher) = (rayon::current_num_threads(), &all.hasher);
        let table = |part| {
            let mut table = HashMap::with_capacity(expected / parts);
            (0..keys.len())
                .filter(|&row| Self::part(hasher, keys[row], parts) == part)
                .for_each(|row| add(&mut table, row));
            table
        };
        all.tables = (0..parts).into_par_iter().map(table).collect();
        all
    }

    fn part(hasher: &impl BuildHasher, key: u32, parts: usize) -> usize {
        (((hasher.hash_one(key) >> 32) * parts as u64) >> 32) as usize
    }

    fn get(&self, key: u32) -> Option<&V> {
        self.tables[Self::part(&self.hasher, key, self.tables.len())].get(&key)
    }
}

/// The right side has each of its keys so many times, and half of the left side's keys are its own.
fn join(
    bench: &mut Bench,
    repeats: u32,
    left_key: fn(&mut fastrand::Rng, u32) -> u32,
    right_key: fn(u32) -> u32,
) -> Result<()> {
    let (lefts, rights) = (bench.len / 2, (bench.len / 16).max(4) as u32);
    let (plain, left) =
        random(1, lefts, |random| (left_key(random, rights / repeats), random.u32(..)))?;
    let mut keys = Vec::from_iter((0..rights).map(|row| right_key(row / repeats * 2)));
    fastrand::Rng::with_seed(2).shuffle(&mut keys);
    let (values, value) = random(3, keys.len(), |random| random.u32(..))?;
    let right = CLVec::from(&keys).zip(&value).eval()?;
    // A key's rows are a list, which starts in the table.
    let rayon = || {
        let next =
            Vec::from_iter((0..keys.len()).map(|_| std::sync::atomic::AtomicU32::new(u32::MAX)));
        let relaxed = std::sync::atomic::Ordering::Relaxed;
        let table = Partitioned::of(&keys, keys.len() / repeats as usize, |table, row| {
            let entry = if repeats == 1 { values[row] } else { row as u32 };
            table
                .insert(keys[row], entry)
                .into_iter()
                .for_each(|earlier| next[row].store(earlier, relaxed));
        });
        let total = |&(key, own): &(u32, u32)| match table.get(key).copied() {
            Some(value) if repeats == 1 => u64::from(own ^ value),
            first => {
                let rows = std::iter::successors(first, |&row| {
                    Some(next[row as usize].load(relaxed)).filter(|&it| it != u32::MAX)
                });
                rows.map(|row| u64::from(own ^ values[row as usize])).sum()
            }
        };
        plain.par_iter().map(total).sum::<u64>()
    };
    let ours = || left.inner_join(&right).map(|(_, (v, w))| (v ^ w).cast::<u64>()).sum();
    bench.compare_with_rayon(lefts, ours, rayon, |ours, plain| Ok(ours == plain))
}

/// A table for each thread, which are then combined.
fn totals<T: Sync, V: Copy + Send>(
    rows: &[T],
    pair: impl Fn(&T) -> (u32, V) + Sync,
    op: impl Fn(V, V) -> V + Sync,
) -> Vec<(u32, V)> {
    let add = |table: &mut HashMap<u32, V>, (key, value)| {
        table.entry(key).and_modify(|total| *total = op(*total, value)).or_insert(value);
    };
    let table = |rows: &[T]| {
        let mut table = HashMap::new();
        rows.iter().for_each(|row| add(&mut table, pair(row)));
        table
    };
    let merge = |mut table, other: HashMap<_, _>| {
        other.into_iter().for_each(|total| add(&mut table, total));
        table
    };
    let shares = rows.par_chunks(rows.len().div_ceil(rayon::current_num_threads()));
    let mut totals = Vec::from_iter(shares.map(table).reduce_with(merge).unwrap_or_default());
    totals.par_sort_unstable_by_key(|total| total.0);
    totals
}

fn float_sum(bench: &mut Bench) -> Result<()> {
    let (plain, pairs) = random(1, bench.len, |random| (random.u32(..100), random.f32()))?;
    let is_near = |(a, b): (&(u32, f32), &(u32, f64))| {
        a.0 == b.0 && (f64::from(a.1) - b.1).abs() <= 1e-6 * b.1
    };
    bench.compare_with_rayon(
        plain.len(),
        || pairs.reduce_by_key(|a, b| a + b).to_vec(),
        || totals(&plain, |&(key, value)| (key, f64::from(value)), |a, b| a + b),
        |ours, plain| Ok(ours.len() == plain.len() && ours.iter().zip(&plain).all(is_near)),
    )
}

fn float_max(bench: &mut Bench) -> Result<()> {
    let (plain, pairs) = random(1, bench.len, |random| (random.u32(..100), random.f32()))?;
    bench.compare_collected(
        plain.len(),
        || pairs.reduce_by_key(|a, b| a.max(b)),
        || totals(&plain, |&pair| pair, f32::max),
    )
}

fn counts(bench: &mut Bench, distinct: u32) -> Result<()> {
    let (plain, keys) = random(1, bench.len, |random| scattered(random.u32(..distinct)))?;
    bench.compare_collected(
        plain.len(),
        || keys.counts(),
        || totals(&plain, |&key| (key, 1), |a, b| a + b),
    )
}

fn unique(bench: &mut Bench) -> Result<()> {
    let (plain, keys) = random(1, bench.len, |random| scattered(random.u32(..1 << 20)))?;
    let rayon = || {
        Partitioned::of(&plain, 0, |table, row| _ = table.insert(plain[row], ()))
            .tables
            .iter()
            .map(HashMap::len)
            .sum::<usize>()
    };
    bench.compare_with_rayon(
        plain.len(),
        || keys.unique().count(),
        rayon,
        |ours, plain| Ok(ours == plain),
    )
}

const PLACES: usize = 1 << 20;

/// An array of all places for each thread.
fn added<T: Sync, V: Copy + Default + Send + std::ops::AddAssign>(
    rows: &[T],
    pair: impl Fn(&T) -> (u32, V) + Sync,
) -> Vec<V> {
    let table = |rows: &[T]| {
        let mut table = vec![V::default(); PLACES];
        rows.iter().map(&pair).for_each(|(at, value)| table[at as usize] += value);
        table
    };
    let add = |mut a: Vec<V>, b: Vec<V>| (a.iter_mut().zip(b).for_each(|(a, b)| *a += b), a).1;
    rows.par_chunks(rows.len().div_ceil(rayon::current_num_threads()))
        .map(table)
        .reduce_with(add)
        .unwrap_or_default()
}

fn scatter_sum(bench: &mut Bench) -> Result<()> {
    let (indices, at) = random(1, bench.len / 4, |random| random.u32(..PLACES as u32))?;
    let (plain, values) = uniform(2, indices.len(), -1.0..1.0)?;
    let writes = Vec::from_iter(indices.into_iter().zip(plain));
    let ours = || {
        let mut sums = CLVec::repeat_n(0.0, PLACES);
        sums.scatter_reduce(&at, &values, |a, b| a + b).and_then(|()| sums.eval())
    };
    let agrees = |ours: CLVec<f32>, plain: Vec<f32>| {
        Ok(ours.into_vec()?.iter().zip(plain).all(|(a, b)| (a - b).abs() < 1e-4))
    };
    bench.compare_with_rayon(writes.len(), ours, || added(&writes, |&write| write), agrees)
}

fn bincount(bench: &mut Bench) -> Result<()> {
    let (plain, values) = random(1, bench.len, |random| random.u32(..PLACES as u32))?;
    bench.compare_collected(
        plain.len(),
        || values.bincount(PLACES),
        || added(&plain, |&at| (at, 1)),
    )
}

/// Each element's upper bits, as often as its lower ones say, which is up to `most`.
fn repeat(bench: &mut Bench, len: usize, most: u32) -> Result<()> {
    let (plain, runs) = random(1, len, |random| random.u32(..) << 8 | random.u32(..=most))?;
    bench.compare_collected(
        len * most as usize / 2,
        || runs.flat_map(cl!(|run| (0..run & 255).map(|_| run >> 8))),
        || plain.par_iter().flat_map_iter(|&run| (0..run & 255).map(move |_| run >> 8)).collect(),
    )
}

/// A map that stores as much as `flat_map` does.
fn floor(bench: &mut Bench) -> Result<()> {
    let (plain, values) = random(1, bench.len / 8 * 3, |random| random.u32(..))?;
    bench.compare_exactly(&plain, || values.map(|x| x >> 8), |x| x >> 8)
}

fn position(bench: &mut Bench, len: usize, at: usize) -> Result<()> {
    let (mut plain, _) = random(1, len, |random| random.u32(1..))?;
    plain[at.min(len - 1)] = 0;
    let values = CLVec::from(&plain).eval()?;
    let rayon = || {
        let first = |(chunk, values): (usize, &[u32])| {
            Some(chunk << 14 | values.iter().position(|&x| x == 0)?)
        };
        plain.par_chunks(1 << 14).enumerate().find_map_first(first)
    };
    bench.compare_with_rayon(
        len,
        || values.position(cl!(|x| x == 0)),
        rayon,
        |ours, plain| Ok(ours == plain),
    )
}
