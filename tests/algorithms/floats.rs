//! Where the order of floats, or a NaN's bits, could show in a result.

use std::cmp::Reverse;

use cl_collections::prelude::*;
use half::f16;

use crate::common::{assert_same, everywhere};

#[test]
fn neighbours_that_cancel_meet() {
    everywhere(|| {
        for len in [4, 512, 100_000] {
            let alternating = |pair: [f32; 2]| CLVec::from(pair.repeat(len / 2));
            assert_eq!(alternating([2.0, 0.5]).product(), Ok(1.0));
            assert_eq!(alternating([2.0, 0.5]).reduce(|a, b| a * b), Ok(Some(1.0)));
            let huge = alternating([3e38, -3e38]);
            assert_eq!(huge.sum(), Ok(0.0));
            assert_eq!(huge.map(|x| (1u32, x)).sum(), Ok((len as u32, 0.0)));
            assert_eq!(huge.reduce_chunks(len, |a, b| a + b).to_vec(), Ok(vec![0.0]));
            let odd = huge.skip(1).reshape([1, len - 1]);
            assert_eq!(odd.sum_axis(1).to_vec(), Ok(vec![-3e38]));
            let columns = huge.reshape([len, 1]).broadcast([len, 4]);
            assert_eq!(columns.sum_axis(0).to_vec(), Ok(vec![0.0; 4]));
            let factors = alternating([2.0, 0.5]).reduce_chunks(len, |a, b| a * b);
            assert_eq!(factors.to_vec(), Ok(vec![1.0]));
            assert_same(
                &huge.inclusive_scan(|a, b| a + b).to_vec().unwrap(),
                &[3e38, 0.0].repeat(len / 2),
            );
        }
        assert_eq!(CLVec::from([1.0, f64::INFINITY]).sum(), Ok(f64::INFINITY));
    });
}

#[test]
fn halves_are_totalled_as_f32s() {
    let [two, half] = [2.0, 0.5].map(f16::from_f32);
    let terms = [vec![two; 50_000], vec![-two; 50_000]].concat();
    let factors = [vec![two; 40], vec![half; 40]].concat();
    everywhere(|| {
        assert_eq!(CLVec::from(&terms).sum(), Ok(f16::ZERO));
        assert_eq!(CLVec::from(&terms).map(|x| (1u16, [x])).sum(), Ok((34_464, [f16::ZERO])));
        assert_eq!(CLVec::from(&factors).product(), Ok(f16::ONE));
        let inside = CLVec::from([f16::ONE]).map(cl!(|x| (0..3000).map(|_| x).sum::<f16>()));
        assert_eq!(inside.to_vec(), Ok(vec![f16::from_f32(3000.0)]));
    });
}

#[test]
fn every_nan_sorts_last() {
    let nans = [f32::NAN, -f32::NAN, f32::from_bits(u32::MAX)];
    let numbers = [f32::INFINITY, 1.0, 0.0, -0.0, f32::NEG_INFINITY];
    let mixed = [&nans[..2], &numbers, &nans[2..]].concat();
    let bits = |values: Vec<f32>| Vec::from_iter(values.into_iter().map(f32::to_bits));
    let ascending = Vec::from_iter(numbers.into_iter().rev().chain(nans));
    everywhere(|| {
        let (values, roots) = (CLVec::from(&mixed), CLVec::from([1.0f32, -1.0, 4.0]));
        assert_eq!(bits(values.sorted().to_vec().unwrap()), bits(ascending.clone()));
        let descending = values.sorted_by_key(Reverse).to_vec().unwrap();
        assert_eq!(bits(descending), bits([&numbers[..], &nans].concat()));
        assert_eq!(roots.k_largest_by_key(1, |x| x.ln()).to_vec(), Ok(vec![4.0]));
        assert_eq!(roots.k_smallest_by_key(3, |x| -x.ln()).to_vec(), Ok(vec![4.0, 1.0, -1.0]));
        let many = CLVec::range(-50_000..50_000).k_largest_by_key(2, |i| i.cast::<f64>().sqrt());
        assert_eq!(many.to_vec(), Ok(vec![49_999, 49_998]));
    });
}

#[track_caller]
fn assert_never_falls<T: Float>(running: impl IntoIterator<Item = T>, terms: &[f32]) {
    let (mut last, mut exact) = (T::zero(), 0.0);
    for (index, (sum, &term)) in itertools::zip_eq(running, terms).enumerate() {
        exact += f64::from(term);
        assert!(sum >= last, "it falls from {last} to {sum} at {index}");
        assert!(
            (sum.cast::<f64>() - exact).abs() <= 64.0 * T::epsilon().cast::<f64>() * exact,
            "at {index}"
        );
        last = sum;
    }
}

#[test]
fn a_running_sum_never_falls() {
    let mut random = fastrand::Rng::with_seed(3);
    // Terms that are too small to show are where two groupings cross.
    let terms = Vec::from_iter((0..2_200_000).map(|_| random.f32().powi(8)));
    let few = &terms[..100_000];
    everywhere(|| {
        let (all, some) = (CLVec::from(&terms), CLVec::from(few));
        assert_never_falls(all.inclusive_scan(|a, b| a + b).to_vec().unwrap(), &terms);
        let exclusive = some.exclusive_scan(0.0, |a, b| a + b).skip(1);
        assert_never_falls(exclusive.to_vec().unwrap(), &few[..few.len() - 1]);
        let with_maximum = some.map(|x| (x, x)).inclusive_scan(|a, b| (a.0 + b.0, a.1.max(b.1)));
        assert_never_falls(with_maximum.unzip().0.to_vec().unwrap(), few);
        let runs = some.enumerate().map(|(i, x)| (i / 70_000, x)).scan_runs(|a, b| a + b);
        let runs = runs.unzip().1.to_vec().unwrap();
        for (sums, terms) in runs.chunks(70_000).zip(few.chunks(70_000)) {
            assert_never_falls(sums.iter().copied(), terms);
        }
    });
}

#[test]
fn a_run_keeps_the_first_of_its_equal_keys() {
    everywhere(|| {
        let runs = CLVec::from([(-0.0f32, 1), (0.0, 2), (1.0, 4)]).reduce_runs(|a, b| a + b);
        assert_same(&runs.to_vec().unwrap(), &[(-0.0, 3), (1.0, 4)]);
    });
}

#[test]
fn whole_numbers_fill_equal_bins() {
    everywhere(|| {
        let numbers = CLVec::range(0..10_000_000u32).map(|i| i.cast::<f32>());
        assert_eq!(numbers.histogram(0.0..1e7, 10).to_vec(), Ok(vec![1_000_000; 10]));
    });
}

/// Each float near an edge, against arithmetic on whole multiples of 2^-80.
#[test]
fn a_float_beside_an_edge_is_in_the_exact_bin() {
    macro_rules! check {
        ($float:ty: $($range:expr, $bins:expr;)*) => {$({
            let (range, bins): (std::ops::Range<$float>, usize) = ($range, $bins);
            let whole = |x: $float| (f64::from(x) * 2f64.powi(80)).floor() as i128;
            let (low, high) = (f64::from(range.start), f64::from(range.end));
            let edges = (0..=bins).step_by(bins.div_ceil(300));
            let edges = edges.map(|k| (low + (high - low) * k as f64 / bins as f64) as $float);
            let values = Vec::from_iter(edges.flat_map(|x| [x.next_down(), x, x.next_up()]));
            // A device may flush the neighbours of zero.
            let values = Vec::from_iter(values.into_iter().filter(|x| !x.is_subnormal()).chain([-1e-30, 1e-30]));
            let mut expected = vec![0; bins];
            for &x in values.iter().filter(|x| range.contains(x)) {
                let offset = whole(x) - whole(range.start);
                expected[(offset * bins as i128 / (whole(range.end) - whole(range.start))) as usize] += 1;
            }
            everywhere(|| {
                assert_same(&CLVec::from(&values).histogram(range.clone(), bins).to_vec().unwrap(), &expected);
            });
        })*};
    }
    check!(f32: 0.0..1.0, 10; 0.1..999.9, 257; -1.0..1.0, 6; -3.0..5.0, 16; 0.0..3.0, 12; 0.0..7.0, 600_001;);
    check!(f64: 0.0..1.0, 10; 0.1..999.9, 257; -0.3..0.6, 9;);
}
