//! A check of each primitive, on enough elements for several levels of tiles.

use std::collections::BTreeMap;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use super::{Check, Finding, compare, noise};

/// These have a form for a device's teams, and a portable one.
pub const WITH_TEAMS: &[Check] = &[
    ("scan", scan),
    ("scan of floats", scan_of_floats),
    ("filter", filter),
    ("partition", partition),
    ("sort", sort),
    ("sort of pairs", sort_of_pairs),
];

pub const OTHERS: &[Check] = &[
    ("map", map),
    ("loops and private arrays", loops),
    ("fault", fault),
    ("reduce", reduce),
    ("reduce in order", reduce_in_order),
    ("small sort", small_sort),
    ("sort by comparison", sort_by_comparison),
    ("histogram", histogram),
    ("sum by key", sum_by_key),
    ("maximum by key", maximum_by_key),
    ("atomic updates", updates),
    ("hash table", hash_table),
    ("flat_map", flat_map),
    ("uneven segments", uneven_segments),
    ("transpose", transpose),
    ("sums along axes", sums_along_axes),
    ("scan along an axis", scan_along_an_axis),
    ("matrix product", product),
];

const LEN: usize = 600_011;
const SIDES: [usize; 2] = [301, 517];

fn values() -> Vec<u32> {
    noise(LEN).map(|it| it as u32).collect()
}

fn small(len: usize) -> Vec<u32> {
    noise(len).map(|it| it as u32 % 100).collect()
}

fn pairs() -> Vec<(u32, u32)> {
    noise(LEN).map(|it| ((it >> 32) as u32 % 100, it as u32 >> 16)).collect()
}

fn running<T: Copy>(values: &[T], combine: fn(T, T) -> T) -> impl Iterator<Item = T> {
    values.iter().scan(None, move |total: &mut Option<T>, &it| {
        Some(*total.insert(total.map_or(it, |sum| combine(sum, it))))
    })
}

fn by_key(combine: fn(u32, u32) -> u32) -> BTreeMap<u32, u32> {
    let mut totals = BTreeMap::new();
    pairs().into_iter().for_each(|(key, it)| {
        _ = totals.entry(key).and_modify(|sum| *sum = combine(*sum, it)).or_insert(it)
    });
    totals
}

/// Composes affine maps, which do not commute.
#[cl_fn]
fn compose((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

fn affine_maps() -> Vec<(u32, u32)> {
    values().into_iter().map(|it| (it | 1, it >> 7)).collect()
}

fn scan() -> Finding {
    let maps = affine_maps();
    compare(CLVec::from(&maps).inclusive_scan(cl!(compose)).to_vec()?, running(&maps, compose))
}

/// Whole numbers this small add up exactly.
fn scan_of_floats() -> Finding {
    let floats = Vec::from_iter(small(LEN).into_iter().map(|it| (it % 8) as f32));
    compare(
        CLVec::from(&floats).inclusive_scan(|a, b| a + b).to_vec()?,
        running(&floats, |a, b| a + b),
    )
}

fn filter() -> Finding {
    compare(
        CLVec::from(values()).filter(cl!(|it| it % 3 == 0)).to_vec()?,
        values().into_iter().filter(|it| it % 3 == 0),
    )
}

fn partition() -> Finding {
    let (kept, rest) = CLVec::from(pairs()).partition(cl!(|it| it.0 < 30));
    let expected: (Vec<_>, Vec<_>) = pairs().into_iter().partition(|it| it.0 < 30);
    compare([kept.to_vec()?, rest.to_vec()?].concat(), [expected.0, expected.1].concat())
}

fn sorted(mut values: Vec<u32>, sort: fn(CLVec<u32>) -> CLVec<u32>) -> Finding {
    let found = sort(CLVec::from(&values)).to_vec()?;
    values.sort_unstable();
    compare(found, values)
}

fn sort() -> Finding {
    sorted(values(), |it| it.sorted())
}

fn small_sort() -> Finding {
    sorted(values()[..301].into(), |it| it.sorted())
}

fn sort_by_comparison() -> Finding {
    sorted(values()[..50_001].into(), |it| it.sorted_by(cl!(|a, b| a.cmp(&b))))
}

fn sort_of_pairs() -> Finding {
    let mut expected = pairs();
    expected.sort_by_key(|it| it.0);
    compare(CLVec::from(pairs()).sorted_by_key(|(key, _)| key).to_vec()?, expected)
}

fn map() -> Finding {
    let found = CLVec::from(values()).map(cl!(|it| (it as u8, it ^ (it >> 7)))).to_vec()?;
    compare(found, values().into_iter().map(|it| (it as u8, it ^ (it >> 7))))
}

#[cl_fn]
fn commonest_digit(mut number: u32) -> u32 {
    let mut counts = [0u32; 10];
    while number > 0 {
        counts[number as usize % 10] += 1;
        number /= 10;
    }
    counts.iter().fold(0, |most, &count| most.max(count))
}

fn loops() -> Finding {
    compare(
        CLVec::from(values()).map(cl!(commonest_digit)).to_vec()?,
        values().into_iter().map(commonest_digit),
    )
}

fn fault() -> Finding {
    match CLVec::from(small(LEN)).map(cl!(|it| 1000 / it)).to_vec() {
        Err(Error::Fault { kind: FaultKind::DivisionByZero, .. }) => Ok(None),
        other => other.map(|_| Some("a division by zero went unnoticed".into())),
    }
}

fn reduce() -> Finding {
    compare(vec![CLVec::from(small(LEN)).sum()?], [small(LEN).into_iter().sum()])
}

fn reduce_in_order() -> Finding {
    compare(
        vec![CLVec::from(affine_maps()).reduce(cl!(compose))?],
        [affine_maps().into_iter().reduce(compose)],
    )
}

fn histogram() -> Finding {
    let mut counts = [0; 100];
    small(LEN).into_iter().for_each(|it| counts[it as usize] += 1);
    compare(CLVec::from(small(LEN)).bincount(100).to_vec()?, counts)
}

fn sum_by_key() -> Finding {
    compare(CLVec::from(pairs()).reduce_by_key(|a, b| a + b).to_vec()?, by_key(|a, b| a + b))
}

fn maximum_by_key() -> Finding {
    compare(CLVec::from(pairs()).reduce_by_key(|a, b| a.max(b)).to_vec()?, by_key(u32::max))
}

fn updates() -> Finding {
    let mut sums = CLVec::repeat_n(0u32, 100);
    CLVec::from(pairs())
        .for_each(&mut sums, cl!(|(key, it): (u32, u32), sums| sums[key as usize] += it))?;
    compare(sums.to_vec()?, by_key(|a, b| a + b).into_values())
}

fn hash_table() -> Finding {
    let (keys, mut seen) = (
        Vec::from_iter(values().into_iter().map(|it| it % 50_000 * 7919)),
        std::collections::HashSet::new(),
    );
    compare(CLVec::from(&keys).unique().to_vec()?, keys.into_iter().filter(|&it| seen.insert(it)))
}

fn flat_map() -> Finding {
    let found = CLVec::from(small(20_011)).flat_map(cl!(|it| 0..it % 7)).to_vec()?;
    compare(found, small(20_011).into_iter().flat_map(|it| 0..it % 7))
}

fn uneven_segments() -> Finding {
    let ends = Vec::from_iter(running(&small(2003), |a, b| a + b).map(|it| it as usize));
    let (offsets, items) = ([&[0], &ends[..]].concat(), small(ends[ends.len() - 1]));
    let found =
        CLVec::from(&items).reduce_segments(&CLVec::from(&offsets), 0, |a, b| a + b).to_vec()?;
    compare(found, offsets.windows(2).map(|it| items[it[0]..it[1]].iter().sum()))
}

fn matrix() -> (Vec<u32>, CLArray<u32, 2>) {
    let cells = small(SIDES[0] * SIDES[1]);
    (cells.clone(), CLVec::from(cells).reshape(SIDES))
}

fn column(cells: &[u32], at: usize) -> impl Iterator<Item = u32> {
    cells[at..].iter().copied().step_by(SIDES[1])
}

fn transpose() -> Finding {
    let (cells, array) = matrix();
    compare(array.t().to_vec()?, (0..SIDES[1]).flat_map(|at| column(&cells, at)))
}

fn sums_along_axes() -> Finding {
    let (cells, array) = matrix();
    let expected = (0..SIDES[1])
        .map(|at| column(&cells, at).sum())
        .chain(cells.chunks(SIDES[1]).map(|row| row.iter().sum()));
    compare([array.sum_axis(0).to_vec()?, array.sum_axis(1).to_vec()?].concat(), expected)
}

fn scan_along_an_axis() -> Finding {
    let (mut cells, array) = matrix();
    (SIDES[1]..cells.len()).for_each(|at| cells[at] += cells[at - SIDES[1]]);
    compare(array.scan_axis(0, |a, b| a + b).to_vec()?, cells)
}

fn product() -> Finding {
    let (cells, array) = matrix();
    let (floats, rows) = (array.map(cl!(|it| it as f32)).eval()?, || cells.chunks(SIDES[1]));
    let dot = |a: &[u32], b: &[u32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<u32>() as f32;
    compare(floats.dot(&floats.t()).to_vec()?, rows().flat_map(|a| rows().map(move |b| dot(a, b))))
}
