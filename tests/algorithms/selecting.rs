use cl_collections::FaultKind;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

/// Keeps none, 1%, half, 99% and all of uniform values.
pub fn check_filter(values: &[u32]) {
    for percent in [0, 1, 50, 99, 100] {
        let kept = CLVec::from(values).filter(cl!(|x| x % 100 < percent));
        assert_holds(&kept, values.iter().copied().filter(|x| x % 100 < percent));
    }
}

#[test]
fn filter_keeps_the_order() {
    everywhere(|| {
        for_each_case(check_filter);
        check_filter(&noise(32 * 8192 + 1));
    });
}

#[test]
fn filter_map_and_partition_match_iterators() {
    everywhere(|| {
        for_each_case(|values| {
            let (clvec, plain) = (CLVec::from(values), || values.iter().copied());
            assert_holds(
                &clvec.filter_map(cl!(|x| 1000u32.checked_div(x % 4).map(|y| (x as u8, y as u64)))),
                plain().filter_map(|x| 1000u32.checked_div(x % 4).map(|y| (x as u8, y as u64))),
            );
            let (small, large) = clvec.partition(cl!(|x| x < 1 << 30));
            let (plain_small, plain_large): (Vec<_>, Vec<_>) = plain().partition(|&x| x < 1 << 30);
            assert_holds(&small, plain_small);
            assert_holds(&large, plain_large);
        });
    });
}

pub fn check_bytes_and_structs(values: &[u32]) {
    let bytes = || values.iter().map(|&x| x as u8);
    let large = CLVec::from_iter(bytes()).filter(cl!(|x| x > 99));
    assert_holds(&large, bytes().filter(|&x| x > 99));
    let records = records(values);
    let odd = CLVec::from(&records).filter(|record| record.is_odd);
    assert_holds(&odd, records.into_iter().filter(|record| record.is_odd));
}

#[test]
fn bytes_and_structs_are_filtered() {
    everywhere(|| for_each_case(check_bytes_and_structs));
}

#[test]
fn dedup_drops_equal_neighbours() {
    everywhere(|| {
        for_each_case(|values| {
            let few = || values.iter().map(|x| x % 3);
            assert_holds(&CLVec::from_iter(few()).dedup(), few().dedup());
        });
        let floats = CLVec::from([0.0, -0.0, f32::NAN, f32::NAN, 1.0, 1.0]);
        assert_same(&floats.dedup().to_vec().unwrap(), &[0.0, f32::NAN, f32::NAN, 1.0]);
    });
}

#[test]
fn flat_map_takes_arrays_ranges_and_chains() {
    everywhere(|| {
        for_each_case(|values| {
            let (clvec, plain) = (CLVec::from(values), || values.iter().copied());
            let triples = clvec.flat_map(|x| [x, x + 1, !x]);
            assert_holds(&triples, plain().flat_map(|x| [x, x + 1, !x]));
            assert_holds(
                &clvec.flat_map(cl!(|x| (0..x % 4).map(|j| (x, j)))),
                plain().flat_map(|x| (0..x % 4).map(move |j| (x, j))),
            );
        });
        let ends = [0, -5, 70_000, 0, 0, 1, 3, 0];
        assert_holds(
            &CLVec::from(ends).flat_map(cl!(|end| 0..end)),
            ends.into_iter().flat_map(|end| 0..end),
        );
        assert_holds(
            &CLVec::from(ends).flat_map(cl!(|end| (0..=end).rev().filter(|j| j % 3 != 1))),
            ends.into_iter().flat_map(|end| (0..=end).rev().filter(|j| j % 3 != 1)),
        );
    });
}

#[test]
fn what_a_filter_drops_never_faults() {
    let divisors = Vec::from_iter(noise(SEVERAL_TILES).into_iter().map(|x| x % 3));
    let expected = Vec::from_iter(divisors.iter().filter(|&&x| x != 0).map(|x| 6 / x));
    everywhere(|| {
        let without = |bad: u32| CLVec::from(&divisors).filter(cl!(|x| x != bad)).map(|x| 6 / x);
        assert_holds(&without(0), expected.clone());
        assert_eq!(without(0).sum().unwrap(), expected.iter().sum::<u32>());
        assert_holds(&without(0).inclusive_scan(|a, b| a + b), running(&expected, |a, b| a + b));
        let threes = expected.iter().filter(|&&x| x == 3).count();
        let counts = [0, 0, 0, threes, 0, 0, expected.len() - threes];
        assert_holds(&without(0).bincount(7), counts);

        assert_fault(without(1).to_vec(), FaultKind::DivisionByZero);
        assert_fault(without(1).sum(), FaultKind::DivisionByZero);
    });
}

#[test]
fn an_empty_result_feeds_every_step() {
    everywhere(|| {
        let empty = || CLVec::from([1u32, 2]).filter(cl!(|x| x > 9));
        assert_holds(&empty().map(|x| x + 1), []);
        assert_holds(&empty().inclusive_scan(|a, b| a + b), []);
        assert_holds(&empty().sorted(), []);
        assert_holds(&empty().rev().dedup().flat_map(|x| [x, x]), []);
        assert_holds(&empty().bincount(2), [0, 0]);
        assert_eq!((empty().sum().unwrap(), empty().reduce(|a, _| a).unwrap()), (0, None));
        assert_eq!((empty().get(0).unwrap(), empty().is_empty().unwrap()), (None, true));
    });
}

#[test]
fn only_flat_map_takes_a_closure_that_ends_in_an_iterator() {
    let error = CLVec::from([1, 2]).map(cl!(|n| 0..n)).len().unwrap_err();
    assert!(error.to_string().contains("only `flat_map` takes"), "{error}");
}
