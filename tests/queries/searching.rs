//! Searches, which stop early.

use cl_collections::FaultKind;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

#[test]
fn a_search_of_an_endless_range_stops() {
    everywhere(|| {
        let all = CLVec::range(0..1u64 << 44);
        assert_eq!(all.position(cl!(|x| x * x > 1000)), Ok(Some(32)));
        assert_eq!(all.find(cl!(|x| x > 3_000_000)), Ok(Some(3_000_001)));
        assert_eq!(all.any(cl!(|x| x == 5)), Ok(true));
        assert_eq!(all.all(cl!(|x| x != 5)), Ok(false));
        assert_eq!(all.eq(&all.map(|x| x % 100)), Ok(false));
        assert_eq!(all.map(|x| x % 100).is_sorted(), Ok(false));
        let flattened = || CLVec::from([1u64 << 40]).flat_map(cl!(|n| 0..n));
        assert_eq!(flattened().find(cl!(|x| x == 3)), Ok(Some(3)));
        assert_holds(&flattened().filter(cl!(|x| x > 4)).take(1 << 30).take(2), [5, 6]);
        let rare = all.filter(cl!(|x| x % 700_000 == 1));
        for _ in 0..2 {
            assert_eq!(rare.is_empty(), Ok(false));
            assert_holds(&rare.map(|x| x + 1).take(3), [2, 700_002, 1_400_002]);
            assert_eq!(rare.position(cl!(|x| x > 2_000_000)), Ok(Some(3)));
        }
    });
}

#[test]
fn the_lowest_index_wins_in_every_window() {
    const LEN: usize = 1_200_000;
    everywhere(|| {
        let values = CLVec::from_iter(0..LEN as u32);
        for at in [0, 16_383, 16_384, (1 << 20) - 1, 1 << 20, LEN - 1, LEN] {
            let (from, found) = (at as u32, (at < LEN).then_some(at));
            assert_eq!(values.position(cl!(|x| x >= from)), Ok(found));
            assert_eq!(values.find(cl!(|x| x >= from)), Ok(found.map(|at| at as u32)));
            assert_eq!(values.filter(cl!(|x| x >= from)).is_empty(), Ok(found.is_none()));
            assert_holds(&values.filter(cl!(|x| x >= from)).take(2), (from..LEN as u32).take(2));
        }
    });
}

#[test]
fn only_a_fault_before_the_answer_is_an_error() {
    everywhere(|| {
        for len in [100i32, 2_000_000] {
            // It divides by zero at 50.
            let quotients = CLVec::range(0..len).map(|x| 5000 / (50 - x));
            for _ in 0..2 {
                assert_eq!(quotients.position(cl!(|q| q == 5000)), Ok(Some(49)));
                assert_eq!(quotients.all(cl!(|q| q < 5000)), Ok(false));
                assert_holds(&quotients.filter(cl!(|q| q > 2000)).take(2), [2500, 5000]);
                assert_eq!(quotients.filter(cl!(|q| q > 2000)).is_empty(), Ok(false));
                assert_eq!(quotients.eq(&CLVec::repeat_n(100, len as usize)), Ok(false));
            }
            assert_fault(quotients.any(cl!(|q| q < 0)), FaultKind::DivisionByZero);
            assert_fault(
                quotients.filter(cl!(|q| q > 2000)).take(3).to_vec(),
                FaultKind::DivisionByZero,
            );
        }
    });
}

#[test]
fn searches_follow_steps_whose_length_is_not_known() {
    everywhere(|| {
        let odd = || CLVec::range(0..100_000u32).filter(cl!(|x| x % 2 == 1));
        assert_eq!(odd().enumerate().find(cl!(|(_, x)| x > 90_000)), Ok(Some((45_000, 90_001))));
        assert_eq!(odd().sorted().rev().any(cl!(|x| x == 1)), Ok(true));
        let doubled = || CLVec::range(0..30_000u32).flat_map(cl!(|x| (0..2).map(|k| 2 * x + k)));
        assert_eq!(doubled().position(cl!(|x| x == 59_999)), Ok(Some(59_999)));
        assert_holds(&doubled().filter(cl!(|x| x > 59_997)).take(5), [59_998, 59_999]);
        assert_eq!((odd().take(0).is_empty(), odd().last()), (Ok(true), Ok(Some(99_999))));
    });
}

#[test]
fn positions_and_equality() {
    everywhere(|| {
        for_each_case(|values| {
            let ours = CLVec::from(values);
            assert_holds(
                &ours.positions(cl!(|x| x % 3 == 0)),
                values.iter().positions(|x| x % 3 == 0),
            );
            assert_eq!(ours.eq(&ours.rev()), Ok(values.iter().eq(values.iter().rev())));
            assert_eq!(ours.eq(&ours.skip(1)), Ok(values.is_empty()));
            assert_eq!(ours.last(), Ok(values.last().copied()));
        });
        assert_eq!(CLVec::from([f32::NAN]).eq(&CLVec::from([f32::NAN])), Ok(false));
    });
}
