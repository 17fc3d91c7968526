//! With debug assertions, what overflows in Rust is a fault, and regrouping alone is none.

#[path = "../../common/mod.rs"]
mod common;
#[path = "../../random-programs/src/suite.rs"]
mod random_programs;

use std::fmt::Debug;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Error, FaultKind, Result};

/// The workspace builds the library as for a release; `tests/package` builds it as a user does.
fn in_debug(test: impl Fn()) {
    cl_collections::__private::check_overflow(true);
    common::devices().iter().for_each(|device| common::on(device, &test));
}

#[track_caller]
fn assert_overflows<T: Debug>(result: Result<T>) {
    assert!(matches!(result, Err(Error::Fault { kind: FaultKind::Overflow, .. })), "{result:?}");
}

#[cl_fn]
fn before(x: u32) -> u32 {
    x - 1
}

#[test]
fn each_overflow_names_its_line() {
    in_debug(|| {
        let first_line = line!() + 3;
        let run = |case: u32, x: u32| {
            let results = CLVec::from([(case, x)]).map(cl!(|(case, x)| match case {
                0 => 3 - x,
                1 => u32::MAX - 2 + x,
                2 => x * (1 << 30),
                3 => 1 << (x + 28),
                4 => 1 >> (3 - x as i64),
                5 => -((x + 123) as i8) as u32,
                6 => ((x + 123) as i8).abs() as u32,
                7 => x.pow(14),
                8 => (x << 29).next_power_of_two(),
                9 => (u32::MAX - 9 + x).next_multiple_of(8),
                10 => [x << 29; 2].iter().sum(),
                11 => [x; 14].iter().product(),
                12 => (250u8..).take(x as usize + 1).count() as u32,
                _ => 0,
            }));
            results.to_vec()
        };
        for case in 0..13 {
            run(case, 2).unwrap();
            let Err(Error::Fault { kind: FaultKind::Overflow, location, .. }) = run(case, 5) else {
                panic!("case {case} does not overflow")
            };
            assert_eq!(location.unwrap().line, first_line + case);
        }
        assert_overflows(CLVec::from([0]).map(cl!(|x| before(x))).to_vec());
    });
}

#[test]
fn debug_assertions_hold() {
    in_debug(|| {
        let run = |x: u32| {
            let checked = CLVec::from([x]).map(cl!(|x| {
                debug_assert!(x != 1, "{x} is one");
                debug_assert_ne!(x, 2);
                debug_assert_eq!(x < 3, true);
            }));
            checked.to_vec()
        };
        run(0).unwrap();
        for x in 1..4 {
            assert!(matches!(run(x), Err(Error::Fault { kind: FaultKind::Assertion, .. })));
        }
    });
}

#[test]
fn bare_closures_and_operators_check() {
    in_debug(|| {
        let fives = CLVec::from([5u32; 3]);
        assert_overflows(fives.map(|x| 3 - x).to_vec());
        assert_overflows((&fives - 6).to_vec());
        assert_overflows((-CLVec::from([i8::MIN])).to_vec());
        assert_overflows(fives.clone().map_in_place(|x| x << 32u32));
        let mut counts = CLVec::from([250u8]);
        assert_overflows(CLVec::range(0..9).for_each(&mut counts, cl!(|_, out| out[0] += 1)));
    });
}

#[test]
fn the_librarys_own_arithmetic_may_wrap() {
    in_debug(|| {
        assert_eq!(CLVec::range(-100i8..=127).rev().skip(226).to_vec(), Ok(vec![-99, -100]));
        assert_eq!(CLVec::from([-128i8, 127]).histogram(-128..127, 2).to_vec(), Ok(vec![1, 0]));
        assert_eq!(CLVec::<u64>::random(1, 9).sorted().len(), Ok(9));
        let nothing = Vec::<u32>::new();
        let methods = CLVec::from([i32::MIN]).map(cl!(|x| {
            (x.unsigned_abs(), x.checked_ilog2(), nothing.last().copied(), x.abs_diff(1))
        }));
        assert_eq!(methods.to_vec(), Ok(vec![(1 << 31, None, None, (1 << 31) + 1)]));
    });
}

#[test]
fn a_total_faults_only_if_it_does_not_fit() {
    in_debug(|| {
        let cluster = Cluster::new([Device::current().unwrap()]).with_budget(1 << 16);
        let swings = [vec![i32::MAX; 5000], vec![-i32::MAX; 5000], vec![7]].concat();
        assert_eq!(CLVec::from(&swings).sum(), Ok(7));
        assert_eq!(cluster.split(CLVec::from(&swings)).sum(), Ok(7));
        assert_overflows(CLVec::range(0..100_000i32).sum());
        assert_overflows(cluster.split(CLVec::range(0..100_000i32)).sum());
        assert_overflows(CLVec::repeat_n((0.5f32, 128u8), 512).sum());
        assert_eq!(CLVec::from([(0.5f32, u64::MAX), (1.0, 0)]).sum(), Ok((1.5, u64::MAX)));

        assert_eq!(CLVec::from([-1, 1, 1 << 30, 2]).product(), Ok(i32::MIN));
        assert_eq!(CLVec::from([0, 9, 1 << 30, 1 << 30]).product(), Ok(0));
        assert_overflows(CLVec::from([1, 1, 1 << 30, 2]).product());
        assert_overflows(CLVec::repeat_n(2u64, 100).product());
        assert_overflows(CLVec::repeat_n(u64::MAX, 3).product());
        assert_eq!(CLVec::from([u64::MAX, 1]).product(), Ok(u64::MAX));
    });
}

#[test]
fn an_operator_faults_where_rusts_fold_does() {
    // No running total overflows, but most pairs of neighbours do.
    let safe = [-i32::MAX, i32::MAX, i32::MAX, -i32::MAX, 0].repeat(1000);
    let running = Vec::from_iter(safe.iter().scan(0, |sum, x| {
        *sum += x;
        Some(*sum)
    }));
    in_debug(|| {
        let cluster = Cluster::new([Device::current().unwrap()]).with_budget(1 << 16);
        for (values, fits) in
            [(safe.clone(), true), ([&safe[..], &[i32::MAX; 2], &[0; 3]].concat(), false)]
        {
            let (len, values) = (values.len(), CLVec::from(values));
            let (pairs, mut target) = (values.map(|x| (1u8, x)), CLVec::from([0]));
            let scattered = target.scatter_reduce(&CLVec::repeat_n(0, len), &values, |a, b| a + b);
            let totals = [
                values.reduce(|a, b| a + b),
                values.inclusive_scan(cl!(|a, b| a + b)).get(len - 1),
                values.reduce_chunks(len, |a, b| a + b).get(0),
                values.reduce_segments(&CLVec::from([0, len]), 0, |a, b| a + b).get(0),
                pairs.reduce_by_key(|a, b| a + b).unzip().1.get(0),
                scattered.and_then(|()| target.get(0)),
                cluster.split(values.clone()).reduce(|a, b| a + b),
                cluster.split(pairs.clone()).reduce_by_key(|a, b| a + b).map(|(_, sum)| sum).max(),
            ];
            for total in totals {
                if fits { assert_eq!(total, Ok(Some(0))) } else { assert_overflows(total) }
            }
        }
        assert_eq!(CLVec::from(&safe).inclusive_scan(|a, b| a + b).to_vec().unwrap(), running);

        // The new values overflow by themselves, and not after the old one.
        let (large, mut target) = (CLVec::from([i32::MAX, 5]), CLVec::from([-9]));
        target.scatter_reduce(&CLVec::from([0, 0]), &large, |a, b| a + b).unwrap();
        let segment = large.reduce_segments(&CLVec::from([0, 2]), -9, |a, b| a + b);
        assert_eq!([target.get(0), segment.get(0)], [const { Ok(Some(i32::MAX - 4)) }; 2]);
    });
}

#[test]
fn a_group_that_wraps_and_is_then_compared_gives_no_wrong_value() {
    in_debug(|| {
        let steps = CLVec::from([-100i8, 0, 100, 100, -100, 0, 0, 0, 0, 0, 0, 0]).map(|x| (x, x));
        match steps.reduce(|a, b| (a.0 + b.0, a.1.max(a.0 + b.1))) {
            Ok(sum_and_peak) => assert_eq!(sum_and_peak, Some((0, 100))),
            failure => assert_overflows(failure),
        }
    });
}
