use std::collections::BTreeMap;

use cl_collections::FaultKind::IndexOutOfRange;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

fn totals_by_key<K: Ord + Copy, V: Copy>(pairs: &[(K, V)], op: fn(V, V) -> V) -> BTreeMap<K, V> {
    let mut totals = BTreeMap::new();
    for &(key, value) in pairs {
        totals.entry(key).and_modify(|total| *total = op(*total, value)).or_insert(value);
    }
    totals
}

#[test]
fn reduce_by_key_gives_key_order_with_few_keys_and_with_many() {
    for_each_case(|values| {
        for mask in [3, 0x8000_01ff, u32::MAX] {
            let keys = values.iter().map(|x| (x & mask) as i32);
            let pairs = keys.zip(noise(values.len())).collect_vec();
            let expected = totals_by_key(&pairs, compose);
            everywhere(|| {
                let totals = CLVec::from(&pairs).reduce_by_key(cl!(|a, b| compose(a, b)));
                assert_holds(&totals, expected.clone());
            });
        }
    });
}

#[test]
fn reduce_by_key_takes_compound_keys_and_values() {
    let pair = |x: u32| ((x & 1 == 1, (x >> 8) as i8), (u64::from(x) << 8, 1u16));
    let pairs = noise(SEVERAL_TILES).into_iter().map(pair).collect_vec();
    let expected = totals_by_key(&pairs, |a, b| (a.0 + b.0, a.1 + b.1));
    everywhere(|| {
        let totals = CLVec::from(&pairs).reduce_by_key(|a, b| (a.0 + b.0, a.1 + b.1));
        assert_holds(&totals, expected.clone());
    });

    // A tile that stores past its share only shows when a later tile happens to run first.
    let sorted = pairs.into_iter().sorted_by_key(|pair| pair.0).collect_vec();
    let expected = Vec::from_iter(expected);
    everywhere(|| {
        let runs = CLVec::from(&sorted);
        for _ in 0..400 {
            let totals = runs.reduce_runs(|a, b| (a.0 + b.0, a.1 + b.1));
            assert_equal(&totals.to_vec().unwrap(), &expected);
        }
    });
}

#[test]
fn reduce_runs_gives_one_total_per_run() {
    everywhere(|| {
        for_each_case(|values| {
            let keys = values.iter().map(|&x| x as i32 % 2);
            let pairs = keys.zip(noise(values.len())).collect_vec();
            let totals = CLVec::from(&pairs).reduce_runs(cl!(|a, b| compose(a, b)));
            let join = |a: (i32, u32), b: (i32, u32)| match a.0 == b.0 {
                true => Ok((a.0, compose(a.1, b.1))),
                false => Err((a, b)),
            };
            assert_holds(&totals, pairs.into_iter().coalesce(join));
        });
    });
}

#[test]
fn reduce_chunks_includes_a_short_last_chunk() {
    everywhere(|| {
        for values in lengths().chain([SEVERAL_TILES]).map(noise) {
            for len in [1, 3, 256, 5000, usize::MAX] {
                let totals = CLVec::from(&values).reduce_chunks(len, cl!(|a, b| compose(a, b)));
                let total = |chunk: &[u32]| chunk.iter().copied().reduce(compose).unwrap();
                assert_holds(&totals, values.chunks(len).map(total));
            }
        }
        assert_invalid(CLVec::from([1]).reduce_chunks(0, |a, b| a + b).to_vec());
    });
}

const INIT: u32 = 0x0005_0003;

fn segment_totals(values: &[u32], offsets: &[i32]) -> CLVec<u32> {
    CLVec::from(values).reduce_segments(&CLVec::from(offsets), INIT, cl!(|a, b| compose(a, b)))
}

#[test]
fn reduce_segments_takes_empty_huge_and_partial_segments() {
    everywhere(|| {
        for values in lengths().chain([SEVERAL_TILES]).map(noise) {
            let len = values.len() as i32;
            let cuts = values.iter().step_by(3).map(|x| (x % (len as u32 + 1)) as i32);
            let (short, huge) = (cuts.sorted().collect_vec(), [0, 0, len / 100, len, len]);
            for offsets in [&short[..], &huge, &[len / 3, len / 2], &[len], &[]] {
                let expected = offsets.iter().tuple_windows().map(|(&start, &end)| {
                    values[start as usize..end as usize].iter().copied().fold(INIT, compose)
                });
                assert_holds(&segment_totals(&values, offsets), expected);
            }
        }
    });
}

#[test]
fn bad_offsets_are_a_fault() {
    everywhere(|| {
        for offsets in [[0, 3, 2], [0, 2, 5], [-1, 2, 4], [5, 5, 5], [4, 0, 4]] {
            assert_fault(segment_totals(&[1, 2, 3, 4], &offsets).to_vec(), IndexOutOfRange);
        }
        assert_fault(segment_totals(&[], &[0, 1]).to_vec(), IndexOutOfRange);
    });
}

#[test]
fn an_operator_never_joins_two_groups() {
    let groups = (0..SEVERAL_TILES as u32).map(|i| i / 1000).collect_vec();
    everywhere(|| {
        let totals = CLVec::from(&groups).reduce_chunks(
            1000,
            cl!(|a, b| {
                assert!(a == b);
                a
            }),
        );
        assert_holds(&totals, groups.iter().copied().dedup());
    });
}

/// The same sums in plain Rust, in key order.
fn sums_by_key<K: Ord + Copy, V: Copy>(pairs: &[(K, V)], add: impl Fn(V, V) -> V) -> Vec<(K, V)> {
    let mut totals = std::collections::BTreeMap::new();
    for &(key, value) in pairs {
        totals.entry(key).and_modify(|total| *total = add(*total, value)).or_insert(value);
    }
    totals.into_iter().collect()
}

#[test]
fn integer_sums_of_nearby_keys_take_no_sort() {
    use std::cmp::Reverse;
    let mut random = fastrand::Rng::with_seed(8);
    let pairs = Vec::from_iter((0..200_003).map(|_| {
        let key =
            (random.i64(-2..3) * 2 + i64::MIN / 2, Reverse(random.i8(-128..-120)), random.bool());
        (key, (random.u64(..), random.i32(..), random.i8(..), random.i64(..)))
    }));
    let kept = Vec::from_iter(pairs.iter().copied().filter(|(_, value)| value.2 > -100));
    let expected = sums_by_key(&kept, |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2, a.3 + b.3));
    on_fresh_devices(|device| {
        let kept = CLVec::from(&pairs).filter(cl!(|(_, value)| value.2 > -100));
        let sums = kept.reduce_by_key(|a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2, a.3 + b.3));
        assert_same(&sums.to_vec().unwrap(), &expected);
        assert_eq!(counters(device).passes.get(), 1 + u64::from(has_atomics(device)));
    });
}

#[test]
fn integer_sums_by_key_at_each_spread_of_the_keys() {
    let mut random = fastrand::Rng::with_seed(9);
    for (len, keys) in [(0, 1), (1, 1), (5000, 700), (5000, 2048), (5000, 70_000), (1 << 20, 3)] {
        let mut pairs = Vec::from_iter((0..len).map(|_| (random.u32(..keys), random.u32(..))));
        // Far from the sample that is looked at first.
        pairs.extend((len == 1 << 20).then_some((u32::MAX, 1)));
        let bytes = Vec::from_iter(pairs.iter().map(|&(key, value)| (key as i8, value)));
        let expected = (sums_by_key(&pairs, |a, b| a + b), sums_by_key(&bytes, |a, b| a + b));
        everywhere(|| {
            assert_same(
                &CLVec::from(&pairs).reduce_by_key(|a, b| a + b).to_vec().unwrap(),
                &expected.0,
            );
            assert_same(
                &CLVec::from(&bytes).reduce_by_key(|a, b| a + b).to_vec().unwrap(),
                &expected.1,
            );
        });
    }
}
