//! Scans, filters, histograms, sorts and groups.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::basics::compare_sums;
use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("scan_u32", scan_u32),
    ("scan_f32", scan_f32),
    ("filter_1", |bench| filter(bench, 1)),
    ("filter_50", |bench| filter(bench, 50)),
    ("filter_99", |bench| filter(bench, 99)),
    ("histogram_uniform", |bench| histogram(bench, 1)),
    ("histogram_skewed", |bench| histogram(bench, 8)),
    ("sort_u32", |bench| sort_integers(bench, u32::MAX)),
    ("sort_f32", sort_floats),
    ("sort_pairs", sort_pairs),
    ("sort_u16_values", |bench| sort_integers(bench, u16::MAX.into())),
    ("group_1000", |bench| group(bench, 1000)),
    ("group_16m", |bench| group(bench, 1 << 24)),
    ("filter_sum", filter_sum),
];

const CHUNK: usize = 1 << 16;

fn scan_in_order<T: Copy>(
    values: &[T],
    first: T,
    add: impl Fn(T, T) -> T,
) -> impl Iterator<Item = T> {
    values.iter().scan(first, move |total, &value| {
        *total = add(*total, value);
        Some(*total)
    })
}

/// Two passes: each chunk's total, then each chunk from its carry.
fn scan_in_parallel<T: Copy + Default + Send + Sync>(
    values: &[T],
    add: impl Fn(T, T) -> T + Copy + Sync,
) -> Vec<T> {
    let totals: Vec<_> = values
        .par_chunks(CHUNK)
        .map(|chunk| chunk.iter().copied().fold(T::default(), add))
        .collect();
    let carries: Vec<_> =
        [T::default()].into_iter().chain(scan_in_order(&totals, T::default(), add)).collect();
    let mut scanned = vec![T::default(); values.len()];
    (scanned.par_chunks_mut(CHUNK).zip(values.par_chunks(CHUNK)).zip(carries)).for_each(
        |((out, chunk), carry)| {
            out.iter_mut()
                .zip(scan_in_order(chunk, carry, add))
                .for_each(|(out, total)| *out = total);
        },
    );
    scanned
}

fn scan_u32(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.u32(..))?;
    bench.compare(
        xs.len(),
        || x.inclusive_scan(|a, b| a + b).eval(),
        || scan_in_order(&xs, 0, u32::wrapping_add).collect(),
        || scan_in_parallel(&xs, u32::wrapping_add),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

fn scan_f32(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1.0)?;
    let tolerance = f64::from(xs.len().max(1).ilog2() + 32) * f64::from(f32::EPSILON);
    bench.compare(
        xs.len(),
        || x.inclusive_scan(|a, b| a + b).eval(),
        || scan_in_order(&xs, 0.0, |a, b| a + b).collect(),
        || scan_in_parallel(&xs, |a, b| a + b),
        |ours, _| {
            let exact = scan_in_parallel(
                &xs.par_iter().map(|&x| f64::from(x)).collect::<Vec<_>>(),
                |a, b| a + b,
            );
            Ok(ours
                .into_vec()?
                .into_par_iter()
                .zip_eq(exact)
                .all(|(ours, exact)| (f64::from(ours) - exact).abs() <= tolerance * exact))
        },
    )
}

fn filter(bench: &mut Bench, percent: u32) -> Result<()> {
    let ((xs, x), threshold) =
        (random(1, bench.len, |random| random.u32(..))?, u32::MAX / 100 * percent);
    bench.compare(
        xs.len(),
        || x.filter(cl!(|x| x < threshold)).eval(),
        || xs.iter().copied().filter(|&x| x < threshold).collect::<Vec<_>>(),
        || xs.par_iter().copied().filter(|&x| x < threshold).collect(),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

fn histogram(bench: &mut Bench, skew: i32) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.f32().powi(skew))?;
    let count = |values: &[f32]| {
        let mut counts = vec![0usize; 256];
        values.iter().for_each(|&x| counts[(x * 256.0) as usize] += 1);
        counts
    };
    let add = |a: Vec<usize>, b: Vec<usize>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    bench.compare(
        xs.len(),
        || x.histogram(0.0..1.0, 256).eval(),
        || count(&xs),
        || xs.par_chunks(CHUNK).map(count).reduce(|| vec![0; 256], add),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

/// The plain sorts work in place, so each starts with a copy.
fn compare_sorts<T: Element + PartialEq>(
    bench: &mut Bench,
    values: &[T],
    ours: impl Fn() -> CLVec<T>,
    [in_order, in_parallel]: [fn(&mut [T]); 2],
) -> Result<()> {
    let sorted_by = |sort: fn(&mut [T])| {
        let mut copy: Vec<_> = values.par_iter().copied().collect();
        sort(&mut copy);
        copy
    };
    bench.compare(
        values.len(),
        || ours().eval(),
        || sorted_by(in_order),
        || sorted_by(in_parallel),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

fn sort_integers(bench: &mut Bench, largest: u32) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.u32(..) & largest)?;
    compare_sorts(bench, &xs, || x.sorted(), [<[u32]>::sort_unstable, |xs| xs.par_sort_unstable()])
}

fn sort_floats(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, -1000.0..1000.0)?;
    compare_sorts(
        bench,
        &xs,
        || x.sorted(),
        [|xs| xs.sort_unstable_by(f32::total_cmp), |xs| xs.par_sort_unstable_by(f32::total_cmp)],
    )
}

fn sort_pairs(bench: &mut Bench) -> Result<()> {
    let (plain, pairs) = random(1, bench.len, |random| (random.u32(..), random.u32(..)))?;
    let ours = || pairs.sorted_by_key(|(key, _)| key);
    compare_sorts(
        bench,
        &plain,
        ours,
        [|pairs| pairs.sort_by_key(|pair| pair.0), |pairs| pairs.par_sort_by_key(|pair| pair.0)],
    )
}

/// The plain forms know the range of the keys, and add into a table.
fn group(bench: &mut Bench, keys: u32) -> Result<()> {
    let (plain, pairs) = random(1, bench.len, |random| (random.u32(..keys), random.u32(..)))?;
    let plus = |total: Option<u32>, value: u32| Some(total.unwrap_or(0).wrapping_add(value));
    let table = |pairs: &[(u32, u32)]| {
        let mut totals = vec![None; keys as usize];
        pairs
            .iter()
            .for_each(|&(key, value)| totals[key as usize] = plus(totals[key as usize], value));
        totals
    };
    let merge = |a: Vec<_>, b: Vec<Option<u32>>| {
        a.into_iter().zip(b).map(|(a, b)| b.map_or(a, |b| plus(a, b))).collect()
    };
    let present = |totals: Vec<Option<u32>>| {
        Vec::from_iter((0..).zip(totals).filter_map(|(key, total)| Some((key, total?))))
    };
    let share = plain.len().div_ceil(rayon::current_num_threads()).max(1);
    bench.compare(
        plain.len(),
        || pairs.reduce_by_key(|a, b| a + b).eval(),
        || present(table(&plain)),
        || present(plain.par_chunks(share).map(table).reduce_with(merge).unwrap_or_default()),
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

fn filter_sum(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1000.0)?;
    let term = |x: &f32| Some(x * 0.5 + 1.0).filter(|&y| y > 250.0).map(|y| y * y);
    let ours = || x.map(|x| x * 0.5 + 1.0).filter(cl!(|y| y > 250.0)).map(|y| y * y).sum();
    compare_sums(
        bench,
        xs.len(),
        ours,
        || xs.iter().filter_map(term).sum(),
        || xs.par_iter().filter_map(term),
    )
}
