//! Merges, sorts by comparison, and selections.

use cl_collections::Result;
use cl_collections::prelude::*;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

use super::{Bench, Row, random};

pub const ROWS: &[Row] = &[
    ("merge", |bench| of_sorted(bench, CLVec::merge, |a, b| a.iter().merge(b).copied().collect())),
    ("set_union", |bench| {
        of_sorted(bench, CLVec::set_union, |a, b| {
            paired(a, b).map(EitherOrBoth::into_left).collect()
        })
    }),
    ("set_intersection", |bench| {
        of_sorted(bench, CLVec::set_intersection, |a, b| {
            paired(a, b).filter_map(|it| Some(it.both()?.0)).collect()
        })
    }),
    ("sorted_by", sorted_by),
    ("sorted_segments", sorted_segments),
    ("nth_smallest", nth_smallest),
    ("k_largest_100", k_largest),
];

type Combine = fn(&CLVec<u32>, &CLVec<u32>) -> CLVec<u32>;

fn paired(a: &[u32], b: &[u32]) -> impl Iterator<Item = EitherOrBoth<u32>> {
    a.iter().copied().merge_join_by(b.iter().copied(), u32::cmp)
}

/// The plain form takes each range of values by itself.
fn of_sorted(
    bench: &mut Bench,
    ours: Combine,
    plain: fn(&[u32], &[u32]) -> Vec<u32>,
) -> Result<()> {
    let [left, right] =
        [1, 2].map(|seed| random(seed, bench.len / 2, |random| random.u32(..))?.1.sorted().eval());
    let (left, right) = (left?, right?);
    let (a, b) = (left.to_vec()?, right.to_vec()?);
    let range = |all: &[u32], top: u32| {
        all.partition_point(|x| x >> 24 < top)..all.partition_point(|x| x >> 24 <= top)
    };
    let rayon = || {
        (0..256)
            .into_par_iter()
            .flat_map_iter(|top| plain(&a[range(&a, top)], &b[range(&b, top)]))
            .collect()
    };
    bench.compare_collected(bench.len, || ours(&left, &right), rayon)
}

fn changed(values: &[u32], change: impl Fn(&mut [u32])) -> Vec<u32> {
    let mut copy: Vec<_> = values.par_iter().copied().collect();
    change(&mut copy);
    copy
}

fn sorted_by(bench: &mut Bench) -> Result<()> {
    let (plain, values) = random(1, bench.len, |random| random.u32(..))?;
    let rayon = || changed(&plain, |all| all.par_sort_by(|a, b| (b >> 1).cmp(&(a >> 1))));
    bench.compare_collected(
        bench.len,
        || values.sorted_by(cl!(|a, b| (b >> 1).cmp(&(a >> 1)))),
        rayon,
    )
}

fn sorted_segments(bench: &mut Bench) -> Result<()> {
    let (plain, values) = random(1, bench.len, |random| random.u32(..))?;
    let offsets = CLVec::from_iter((0..=bench.len as u32).step_by(256)).eval()?;
    let rayon =
        || changed(&plain, |all| all.par_chunks_exact_mut(256).for_each(<[u32]>::sort_unstable));
    bench.compare_collected(bench.len, || values.sorted_segments(&offsets), rayon)
}

fn nth_smallest(bench: &mut Bench) -> Result<()> {
    let ((plain, values), rank) = (random(1, bench.len, |random| random.u32(..))?, bench.len / 3);
    let rayon = || changed(&plain, |all| _ = all.select_nth_unstable(rank))[rank];
    bench.compare_with_rayon(
        bench.len,
        || values.nth_smallest(rank),
        rayon,
        |ours, plain| Ok(ours == Some(plain)),
    )
}

fn k_largest(bench: &mut Bench) -> Result<()> {
    let (plain, values) = random(1, bench.len, |random| random.u32(..))?;
    let rayon = || {
        let candidates: Vec<_> = plain
            .par_chunks(1 << 20)
            .flat_map_iter(|it| it.iter().copied().k_largest(100))
            .collect();
        candidates.into_iter().k_largest(100).collect()
    };
    bench.compare_collected(bench.len, || values.k_largest(100), rayon)
}
