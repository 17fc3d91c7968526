//! Work that grows no faster than the job, and small jobs that take few launches.

use cl_collections::Error;
use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

fn visits_of(device: &Device, work: impl FnOnce()) -> u64 {
    let before = counters(device).elements_visited.get();
    work();
    counters(device).elements_visited.get() - before
}

#[test]
fn a_chain_of_many_pieces_is_linear() {
    const PIECE: u32 = 500;
    on_fresh_devices(|device| {
        let piece = |number| CLVec::range(number * PIECE..(number + 1) * PIECE).map(|x| x * 2);
        let visits = visits_of(device, || {
            let later = (401..800).fold(piece(400), |all, number| all.chain(&piece(number)));
            let all = (0..400).rfold(later, |all, number| piece(number).chain(&all));
            assert_eq!(all.to_vec(), Ok(Vec::from_iter((0..800 * PIECE).map(|x| x * 2))));
        });
        assert!(visits <= 4 * 800 * u64::from(PIECE), "{visits}");
        assert!(counters(device).kernels.get() <= 4);
    });
}

#[test]
fn a_chain_of_many_filters_has_each_ones_elements() {
    everywhere(|| {
        let below = |end: u32| CLVec::range(0..20).filter(cl!(|x| x < end));
        let all = (1..20).fold(below(0), |all, end| all.chain(&below(end)));
        assert_eq!(all.to_vec(), Ok(Vec::from_iter((0..20).flat_map(|end| 0..end))));
    });
}

#[test]
fn a_side_of_a_chain_that_is_not_read_does_not_fault() {
    everywhere(|| {
        let (good, bad) = (CLVec::from([1, 2]), CLVec::from([0, 1, 0]).map(|x| 10 / x));
        assert_eq!(good.chain(&bad).take(2).to_vec(), Ok(vec![1, 2]));
        assert_eq!(bad.chain(&good).skip(3).sum(), Ok(3));
        let nowhere = CLVec::<i32>::from([]).gather(&CLVec::from([0u32]));
        assert_eq!(good.chain(&nowhere).take(2).sum(), Ok(3));
        let long = (0..12).fold(bad.clone(), |all, _| good.chain(&all));
        assert_eq!(long.take(24).sum(), Ok(36));
        assert_says(long.sum(), &["zero"]);
    });
}

#[test]
fn flat_map_runs_what_comes_before_its_iterator_once() {
    // Run again for each item, the loop would take 2^38 rounds.
    let rounds = if devices().iter().filter_map(capabilities).any(|it| it.cuts_loops) {
        1 << 10
    } else {
        1 << 18
    };
    let hash = (0..rounds).fold(1u32, |hash, i| hash.rotate_left(5) ^ i);
    everywhere(|| {
        let items = CLVec::from([rounds]).flat_map(cl!(|n| {
            let mut hash = 1u32;
            for i in 0..n {
                hash = hash.rotate_left(5) ^ i;
            }
            (0..4 * n).map(move |k| k ^ hash)
        }));
        assert_eq!(items.to_vec(), Ok(Vec::from_iter((0..4 * rounds).map(|k| k ^ hash))));
    });
}

#[test]
fn a_flat_map_that_cannot_fit_is_refused_before_it_starts() {
    let device = pretend(&Device::host(), |_| {});
    let items = CLVec::from([1u64 << 44; 2]).to_device(&device).flat_map(cl!(|n| 0..n));
    assert_eq!(items.len(), Ok(1 << 45));
    assert!(matches!(items.to_vec(), Err(Error::OutOfMemory { .. })));
}

#[test]
fn a_few_writes_do_not_cost_the_destinations_length() {
    on_fresh_devices(|device| {
        let mut out = CLVec::repeat_n(0u32, 1 << 20).eval().unwrap();
        let (at, values) = (CLVec::from([7u32, 900_000, 7]), CLVec::from([1, 2, 3]));
        assert!(visits_of(device, || out.scatter(&at, &values).unwrap()) < 100);
        assert_says(out.scatter(&CLVec::from([0u32, 1 << 20]), &values.take(2)), &["index"]);
        assert_eq!((out.get(7), out.sum()), (Ok(Some(3)), Ok(5)));
    });
}

#[test]
fn long_arrays_move_and_add_a_scalar_at_a_time() {
    let rows = Vec::from_iter(
        (0..70).map(|row| std::array::from_fn::<f32, 784, _>(|at| (row * at) as f32)),
    );
    everywhere(|| {
        let ours = CLVec::from(&rows);
        let moved = ours.rev().skip(1).chain(&ours.gather(&CLVec::from([3u32])));
        assert!(moved.explain().len() < 10_000);
        let plain = rows.iter().rev().skip(1).chain([&rows[3]]).copied();
        assert!(moved.to_vec() == Ok(plain.collect()));
        assert!(ours.sum() == Ok(std::array::from_fn(|at| (69 * 35 * at) as f32)));
        assert!(ours.take(1).sum() == Ok(rows[0]) && ours.take(0).sum() == Ok([0.0; 784]));
    });
}

#[test]
fn a_small_sort_is_one_launch_and_a_gpu_reads_nothing_back_for_a_larger_one() {
    on_suitable_devices("a device with atomics", has_atomics, |device| {
        for len in [2, 77, 50_000] {
            let mut plain =
                Vec::from_iter(noise(len).into_iter().map(|x| x / 1000 * 1000).zip(0u32..));
            let input = CLVec::from(&plain).eval().unwrap();
            let totals =
                || (counters(device).launches.get(), counters(device).bytes_downloaded.get());
            let (before, sorted) = (totals(), input.sorted_by_key(|(key, _)| key).eval().unwrap());
            assert!(len > 100 || totals().0 == before.0 + 1);
            assert!(
                totals().1 == before.1 || capabilities(device).is_some_and(Capabilities::is_cpu)
            );
            plain.sort_by_key(|&(key, _)| key);
            assert_eq!(sorted.to_vec(), Ok(plain));
        }
    });
}

#[test]
fn the_extremes_of_many_elements_keep_their_ties_and_skip_nan() {
    const LEN: usize = 100_000;
    everywhere(|| {
        let mut plain = Vec::from_iter((0..LEN).map(|i| (i % 1000) as f32 - 5.0));
        (plain[0], plain[LEN - 1]) = (f32::NAN, -f32::NAN);
        for (plain, most, least) in [(plain, LEN - 1001, 1000), (vec![f32::NAN; LEN], 0, 0)] {
            let pairs = CLVec::from(plain).enumerate();
            let found = [pairs.max_by_key(|(_, x)| x), pairs.min_by_key(|(_, x)| x)];
            assert_eq!(found.map(|pair| pair.unwrap().unwrap().0), [most, least]);
        }
    });
}

#[test]
fn long_arrays_are_gathered_by_their_own_items() {
    let rows = [[1u32; 100], std::array::from_fn(|at| at as u32 / 6)];
    everywhere(|| {
        let table = CLVec::from(rows);
        assert!(table.gather(&table.map(|row| row[5])).to_vec() == Ok(vec![rows[1], rows[0]]));
    });
}
