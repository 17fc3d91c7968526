//! Random chains of steps, which meet the planner in ways that nobody thought to write down.

use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

/// A step's name, and the step on both sides, each given the same random number.
type Step = (&'static str, fn(&CLVec<u32>, u32) -> CLVec<u32>, fn(Vec<u32>, u32) -> Vec<u32>);

const STEPS: &[Step] = &[
    ("map", |v, k| v.map(|x| x * 31 + k), |v, k| v.iter().map(|x| x * 31 + k).collect()),
    (
        "filter",
        |v, k| v.filter(cl!(|x| (x ^ k) % 5 > 1)),
        |v, k| v.into_iter().filter(|x| (x ^ k) % 5 > 1).collect(),
    ),
    (
        "filter_map",
        |v, _| v.filter_map(cl!(|x| x.checked_div(x % 4))),
        |v, _| v.into_iter().filter_map(|x| x.checked_div(x % 4)).collect(),
    ),
    (
        "partition",
        |v, _| {
            let (odd, even) = v.partition(cl!(|x| x % 2 == 1));
            even.chain(&odd)
        },
        |v, _| v.into_iter().sorted_by_key(|x| x % 2).collect(),
    ),
    ("take", |v, k| v.take(k as usize), |v, k| v.into_iter().take(k as usize).collect()),
    ("skip", |v, k| v.skip(k as usize / 64), |v, k| v.into_iter().skip(k as usize / 64).collect()),
    ("step_by", |v, _| v.step_by(3), |v, _| v.into_iter().step_by(3).collect()),
    ("rev", |v, _| v.rev(), |v, _| v.into_iter().rev().collect()),
    ("chain", |v, _| v.chain(v), |v, _| v.repeat(2)),
    (
        "zip",
        |v, _| v.zip(&v.skip(1)).map(|(a, b)| a - b),
        |v, _| v.into_iter().tuple_windows().map(|(a, b)| a - b).collect(),
    ),
    (
        "enumerate",
        |v, _| v.enumerate().map(|(i, x)| x ^ i.cast::<u32>()),
        |v, _| v.into_iter().zip(0..).map(|(x, i)| x ^ i).collect(),
    ),
    (
        "gather",
        |v, k| CLVec::range(k..k + 100).gather(&v.map(|x| x % 100)),
        |v, k| v.into_iter().map(|x| k + x % 100).collect(),
    ),
    (
        "array_chunks",
        |v, _| v.array_chunks::<2>().map(|[a, b]| a - b),
        |v, _| v.into_iter().tuples().map(|(a, b)| a - b).collect(),
    ),
    ("dedup", |v, _| v.dedup(), |v, _| v.into_iter().dedup().collect()),
    (
        "flat_map of arrays",
        |v, _| v.flat_map(|x| [x, !x]),
        |v, _| v.into_iter().flat_map(|x| [x, !x]).collect(),
    ),
    (
        "flat_map of ranges",
        |v, _| v.flat_map(cl!(|x| (0..x % 4).map(|j| x + j))),
        |v, _| v.into_iter().flat_map(|x| (0..x % 4).map(move |j| x + j)).collect(),
    ),
    (
        "inclusive_scan",
        |v, _| v.inclusive_scan(cl!(|a, b| compose(a, b))),
        |v, _| running(&v, compose),
    ),
    (
        "exclusive_scan",
        |v, k| v.exclusive_scan(k, |a, b| a + b),
        |v, k| running(&[&[k], &v[..]].concat()[..v.len()], u32::wrapping_add),
    ),
    ("sorted", |v, _| v.sorted(), |v, _| v.into_iter().sorted().collect()),
    (
        "k_largest_by_key",
        |v, k| v.k_largest_by_key(k as usize / 8, |x| x),
        |v, k| v.into_iter().k_largest(k as usize / 8).collect(),
    ),
    (
        "reduce_chunks",
        |v, _| v.reduce_chunks(3, cl!(|a, b| compose(a, b))),
        |v, _| v.chunks(3).filter_map(|chunk| chunk.iter().copied().reduce(compose)).collect(),
    ),
    (
        "reduce_by_key",
        |v, _| v.map(|x| (x % 999, x)).reduce_by_key(cl!(|a, b| compose(a, b))).unzip().1,
        |v, _| {
            let totals = v.into_iter().into_grouping_map_by(|x| x % 999);
            let totals = totals.reduce(|a, _, b| compose(a, b));
            totals.into_iter().sorted().map(|(_, total)| total).collect()
        },
    ),
    (
        "bincount",
        |v, _| v.map(|x| x % 50).bincount(50).map(|count| count.cast::<u32>()),
        |v, _| {
            let counts = v.into_iter().counts_by(|x| x % 50);
            (0..50).map(|bin| *counts.get(&bin).unwrap_or(&0) as u32).collect()
        },
    ),
    (
        "map_in_place",
        |v, k| {
            let mut changed = v.clone();
            changed.map_in_place(|x| x ^ k).unwrap();
            changed
        },
        |v, k| v.into_iter().map(|x| x ^ k).collect(),
    ),
    ("submit", |v, _| v.submit(), |v, _| v),
];

fn check_pipeline(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let pattern = random.choice([Pattern::Uniform, Pattern::Skewed, Pattern::Runs]).unwrap();
    let len = random.choice([0, 1, 2, 33, 257, 2048, 4097, 8193]).unwrap();
    let case = Case::new(pattern, if seed < 8 { 8193 } else { len });
    let (mut clvec, mut plain) = (CLVec::from(&case.values), case.values.clone());
    let (mut names, mut kept) = (Vec::new(), Vec::new());
    for _ in 0..random.usize(2..=6) {
        let ((name, step, plain_step), k) = (random.choice(STEPS).unwrap(), random.u32(..10_000));
        // A value with a live handle is planned differently, and must still be right afterwards.
        if random.u8(..5) == 0 {
            kept.push((clvec.clone(), plain.clone()));
        }
        (clvec, plain) = (step(&clvec, k), plain_step(plain, k));
        names.push(name);
    }
    println!("pipeline {seed}: {names:?}");
    match random.u8(..4) {
        0 => assert_eq!(clvec.len().unwrap(), plain.len()),
        1 => assert_eq!(
            clvec.reduce(cl!(|a, b| compose(a, b))).unwrap(),
            plain.iter().copied().reduce(compose)
        ),
        _ => {}
    }
    assert_holds(&clvec, plain);
    kept.into_iter().for_each(|(clvec, plain)| assert_holds(&clvec, plain));
}

#[test]
fn random_pipelines_match_iterators() {
    // Each compiles several kernels, so the profiles share them out.
    everywhere(|| {
        let device = Device::current().unwrap();
        match PROFILES.iter().position(|profile| profile.name == device.name()) {
            Some(first) => (first as u64..8).step_by(PROFILES.len()).for_each(check_pipeline),
            None => (0..8).for_each(check_pipeline),
        }
    });
}

#[test]
fn many_more_match_on_the_host() {
    on(&Device::host(), || (8..1000).for_each(check_pipeline));
}
