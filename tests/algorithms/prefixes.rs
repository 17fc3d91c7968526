use cl_collections::FaultKind;
use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

pub fn check_scan(values: &[u32]) {
    let scanned = CLVec::from(values).inclusive_scan(cl!(|a, b| compose(a, b)));
    assert_holds(&scanned, running(values, compose));
}

/// Tiles pass their totals on through a tree, which has boundaries of its own.
pub fn check_tree_of_tiles(tiles: &[usize]) {
    let values = noise(tiles.iter().max().unwrap() * 8192 + 1);
    let expected = running(&values, compose);
    for whole in tiles.iter().flat_map(|tiles| [tiles * 2048, tiles * 8192]) {
        for len in whole - 1..=whole + 1 {
            let scanned = CLVec::from(&values[..len]).inclusive_scan(cl!(|a, b| compose(a, b)));
            assert_equal(&scanned.to_vec().unwrap(), &expected[..len]);
        }
    }
}

#[test]
fn inclusive_scan_keeps_the_order_of_operands() {
    everywhere(|| {
        for_each_case(check_scan);
        assert_holds(&CLVec::range(0..70_000).inclusive_scan(|_, b| b), 0..70_000);
        assert_eq!(CLVec::range(0..70_000).reduce(|a, _| a).unwrap(), Some(0));
    });
}

#[test]
fn a_scan_is_right_around_each_level_of_the_tree_of_tiles() {
    everywhere(|| check_tree_of_tiles(&[16, 32, 256]));
}

#[test]
fn exclusive_scan_starts_with_its_initial_value() {
    everywhere(|| {
        for_each_case(|values| {
            let totals = running(&[&[0x0005_0003], values].concat(), compose);
            let scanned = CLVec::from(values).exclusive_scan(totals[0], cl!(|a, b| compose(a, b)));
            assert_equal(&scanned.to_vec().unwrap(), &totals[..values.len()]);
        });
        for len in [255, 256, 257, 65_537] {
            assert_holds(&CLVec::repeat_n(1, len).exclusive_scan(0, |a, b| a + b), 0..len);
        }
    });
}

#[test]
fn scan_runs_starts_again_at_each_new_key() {
    everywhere(|| {
        for_each_case(|values| {
            let keys = values.iter().map(|x| x % 3);
            let pairs = Vec::from_iter(keys.zip(noise(values.len())));
            let runs = pairs.chunk_by(|a, b| a.0 == b.0);
            let expected = runs.flat_map(|run| running(run, |a, b| (b.0, compose(a.1, b.1))));
            assert_holds(&CLVec::from(&pairs).scan_runs(cl!(|a, b| compose(a, b))), expected);
        });
    });
}

#[test]
fn an_operator_only_sees_neighbours_and_no_padding() {
    let joined = |spans: Vec<(u64, u64)>| {
        CLVec::from(spans).inclusive_scan(cl!(|(start, end), (next, last)| {
            assert!(end == next);
            (start, last)
        }))
    };
    everywhere(|| {
        for len in lengths().chain([300_007]).map(|len| len as u64) {
            let spans = (1..=len).map(|i| (i, i + 1)).collect();
            assert_holds(&joined(spans), (1..=len).map(|i| (1, i + 1)));
        }
        let broken = (1..=50_000).map(|i| (i + u64::from(i == 30_000), i + 1)).collect();
        assert_fault(joined(broken).to_vec(), FaultKind::Assertion);
    });
}

#[cl_fn]
fn merge(earlier: Record, later: Record) -> Record {
    Record {
        tag: earlier.tag + later.tag,
        weight: earlier.weight.max(later.weight),
        corners: if later.is_odd { later.corners } else { earlier.corners },
        is_odd: earlier.is_odd || later.is_odd,
    }
}

pub fn check_bytes_and_structs(values: &[u32]) {
    let bytes = Vec::from_iter(values.iter().map(|&x| x as u8));
    let sums = CLVec::from(&bytes).inclusive_scan(|a, b| a + b);
    assert_holds(&sums, running(&bytes, u8::wrapping_add));
    let records = records(values);
    let merged = CLVec::from(&records).inclusive_scan(cl!(|a, b| merge(a, b)));
    assert_holds(&merged, running(&records, merge));
}

#[test]
fn bytes_and_structs_are_scanned() {
    everywhere(|| for_each_case(check_bytes_and_structs));
}

pub fn check_float_bits(runs: usize) {
    const LEN: usize = 300_007;
    let values = Vec::from_iter(noise(LEN).into_iter().map(|x| (x >> 8) as f32 / 1000.0));
    let exact = running(&Vec::from_iter(values.iter().map(|&x| f64::from(x))), |a, b| a + b);
    let is_near = |sum: f32, exact: f64| {
        let bound = f64::from(LEN.ilog2() + 32) * f64::from(f32::EPSILON) * exact;
        (f64::from(sum) - exact).abs() <= bound
    };
    let input = CLVec::from(values);
    let run = || {
        let scanned = input.inclusive_scan(|a, b| a + b).map(|x| x.to_bits());
        (input.sum().unwrap().to_bits(), scanned.to_vec().unwrap())
    };
    let (sum, scanned) = run();
    assert!(is_near(f32::from_bits(sum), exact[LEN - 1]));
    let is_far = |index: &usize| !is_near(f32::from_bits(scanned[*index]), exact[*index]);
    assert_eq!((0..LEN).find(is_far), None);
    for (next_sum, next_scanned) in (1..runs).map(|_| run()) {
        assert_eq!(next_sum, sum);
        assert_equal(&next_scanned, &scanned);
    }
}

#[test]
fn float_sums_and_scans_are_accurate_and_the_same_in_every_run() {
    everywhere(|| check_float_bits(100));
}

#[test]
fn a_long_float_scan_meets_its_error_bound() {
    const LEN: usize = 1 << 24;
    everywhere(|| {
        let scanned = CLVec::repeat_n(0.1f32, LEN).inclusive_scan(|a, b| a + b).eval().unwrap();
        for index in [1000, 8191, 1 << 16, 1 << 20, LEN - 1] {
            let exact = f64::from(0.1f32) * (index + 1) as f64;
            let error = (f64::from(scanned.get(index).unwrap().unwrap()) - exact).abs();
            let bound = f64::from(LEN.ilog2() + 32) * f64::from(f32::EPSILON) * exact;
            assert!(error <= bound, "{error} at {index} exceeds {bound}");
        }
    });
}

#[test]
fn a_float_scan_has_the_same_bits_at_any_thread_count() {
    let values = CLVec::from_iter(noise(300_007).into_iter().map(|x| x as f32));
    let bits = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let scan = || values.inclusive_scan(|a, b| a + b).map(|x| x.to_bits()).to_vec().unwrap();
        pool.install(|| Device::host().install(scan))
    };
    [3, 8].into_iter().for_each(|threads| assert_equal(&bits(threads), &bits(1)));
}
