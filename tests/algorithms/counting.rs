use std::ops::Range;

use cl_collections::FaultKind::IndexOutOfRange;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

fn tally(bins: usize, names: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut counts = vec![0; bins];
    names.into_iter().for_each(|bin| counts[bin] += 1);
    counts
}

/// The most bins here do not fit in local memory.
pub fn check_bincount(values: &[u32]) {
    for bins in [1, 256, 1000, 70_001] {
        let names = values.iter().map(|x| x % bins as u32).collect_vec();
        let counts = CLVec::from(&names).bincount(bins).to_vec().unwrap();
        assert_equal(&counts, &tally(bins, names.into_iter().map(|bin| bin as usize)));
    }
}

#[test]
fn bincount_counts_each_value() {
    everywhere(|| {
        for_each_case(check_bincount);
        check_bincount(&Case::new(Pattern::Skewed, 300_007).values);
    });
}

#[test]
fn a_value_with_no_bin_is_a_fault() {
    everywhere(|| {
        for bad in [3, -1, 1 << 32, i64::MIN] {
            assert_fault(CLVec::from([0, bad, 2]).bincount(3).to_vec(), IndexOutOfRange);
        }
        assert_fault(CLVec::from([0i64]).bincount(0).to_vec(), IndexOutOfRange);
        assert_holds(&CLVec::<i64>::default().bincount(0), []);
    });
}

fn check_exact<T: Num + Into<i128>>(values: &[T], range: Range<T>) {
    let (low, high): (i128, i128) = (range.start.into(), range.end.into());
    for bins in [1, 7, 256, 1000] {
        let inside = values.iter().map(|&x| x.into()).filter(|x| (low..high).contains(x));
        let names = inside.map(|x: i128| ((x - low) * bins as i128 / (high - low)) as usize);
        assert_holds(&CLVec::from(values).histogram(range.clone(), bins), tally(bins, names));
    }
}

#[test]
fn an_integer_histogram_is_exact() {
    everywhere(|| {
        for_each_case(|values| check_exact(values, 50..4_000_000_000));
        for range in [-128..127, -3..4, 0..1] {
            check_exact(&Vec::from_iter(i8::MIN..=i8::MAX), range);
        }
        for range in [i64::MIN..i64::MAX, -5..1 << 61, -100..200] {
            // Rounding would show on either side of a bin's edge.
            let (low, span) =
                (i128::from(range.start), i128::from(range.end.abs_diff(range.start)));
            let edges = (0..=7000).map(|edge| low + span * edge / 7000);
            let values = edges.flat_map(|edge| (edge - 1..=edge + 1).map(|x| x as i64));
            check_exact(&values.collect_vec(), range);
        }
    });
}

#[test]
fn a_float_histogram_leaves_out_nan_and_what_is_outside() {
    // Eighths keep the arithmetic exact.
    let eighths = noise(SEVERAL_TILES).into_iter().map(|x| (x % 200) as f32 / 8.0 - 10.0);
    let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, -8.0, 8.0];
    let values = eighths.chain(special).collect_vec();
    let inside = values.iter().filter(|x| (-8.0..8.0).contains(*x));
    let expected = tally(32, inside.map(|x| ((x + 8.0) * 2.0) as usize));
    everywhere(|| {
        assert_holds(&CLVec::from(&values).histogram(-8.0..8.0, 32), expected.clone());
        let doubles = CLVec::from_iter(values.iter().map(|&x| f64::from(x)));
        assert_holds(&doubles.histogram(-8.0..8.0, 32), expected.clone());
        assert_holds(&CLVec::from([8f32.next_down()]).histogram(-8.0..8.0, 3), [0, 0, 1]);
        let extremes = CLVec::from([f32::MIN, -1e37, 1e37, 3e38]);
        assert_holds(&extremes.histogram(f32::MIN..f32::MAX, 4), [1, 1, 1, 1]);
    });
}

#[test]
fn a_histogram_needs_bins_and_a_range() {
    everywhere(|| {
        let values = CLVec::from([1f32]);
        assert_invalid(values.histogram(0.0..2.0, 0).to_vec());
        for high in [0.0, -1.0, f32::NAN, f32::INFINITY] {
            assert_invalid(values.histogram(0.0..high, 4).to_vec());
        }
    });
}
