//! What the host assembles as one loop over vectors: narrow lanes, short arrays, runs at a step, masks,
//! and totals in registers. Each test also checks that it did assemble them.

#![allow(unused_variables, reason = "several closures share one pattern")]

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use crate::common::{assert_same, counters, hosts, on};

/// Several strips of any width, and a part of one.
const LEN: usize = 1237;

fn in_strips(test: impl Fn()) {
    let hosts = hosts();
    hosts.iter().for_each(|host| on(host, &test));
    let assembles = hosts.iter().any(|host| host.to_string().contains("AVX2"));
    assert_eq!(hosts.iter().any(|host| counters(host).launches_with_strips.get() > 0), assembles);
}

/// Often small, or next to the end of a type.
fn numbers(seed: u64) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..LEN).map(move |_| match random.u8(..3) {
        0 => random.u64(..),
        1 => random.i64(-3..4) as u64,
        _ => (1u64 << [7, 8, 15, 16, 31, 32, 63][random.usize(..7)])
            .wrapping_add(random.i64(-2..2) as u64),
    })
}

macro_rules! maps {
    ($input:expr, |$element:pat_param| $($body:expr),* $(,)?) => {$({
        let expected = Vec::from_iter($input.iter().map(|&$element| $body));
        in_strips(|| assert_same(&CLVec::from(&$input).map(cl!(|$element| $body)).to_vec().unwrap(), &expected));
    })*};
}

macro_rules! of_integers {
    ($($name:ident: $ty:ident),*) => {$(
        #[test]
        #[allow(clippy::unnecessary_cast)]
        fn $name() {
            let pairs = Vec::from_iter(numbers(1).zip(numbers(2)).map(|(a, b)| (a as $ty, b as $ty)));
            let shared = pairs[7].0;
            maps!(
                pairs,
                |(a, b)| (a.wrapping_add(b), a.wrapping_sub(shared), a.wrapping_mul(b), !a ^ b, a << 3, a >> 2),
                (a < b, a <= shared, a == b, a.min(b), a.max(b), if a != b && a > 5 { a } else { shared }),
                (a as u8, a as i8, a as u16, a as i16, (a as i8) as u32, (a as u16) as i64, a as u64, a as f32),
                (a.wrapping_shl(b as u32), a.count_ones(), (a as u32 / 7) as $ty, a.saturating_add(b), (a > b) as $ty),
                [a, b, shared],
            );
            let triples = Vec::from_iter(pairs.iter().map(|&(a, b)| [a, b, a ^ b]));
            maps!(triples, |[a, b, c]| [c, a], (a as i64, b as f32, c), [a < b, b < c, true, c == 0, a == 1]);

            for len in [1, 63, 64, 200, LEN] {
                let (own, all) = (Vec::from_iter(pairs[..len].iter().map(|it| it.0)), || CLVec::from(&pairs[..len]).map(cl!(|it| it.0)));
                let long = own.iter().fold(0u64, |sum, &it| sum.wrapping_add(it as u64));
                let run = || {
                    assert_eq!(all().reduce(cl!(|a, b| a.wrapping_add(b))).unwrap(), Some(long as $ty));
                    assert_eq!(all().map(cl!(|it| it as u64)).reduce(cl!(|a, b| a.wrapping_add(b))).unwrap(), Some(long));
                    assert_eq!(all().max().unwrap(), own.iter().copied().max());
                    assert_eq!(all().filter(cl!(|it| it > 3)).count().unwrap(), own.iter().filter(|&&it| it > 3).count());
                    let least = own.iter().copied().filter(|&it| it != 0).min();
                    assert_eq!(all().filter(cl!(|it| it != 0)).min().unwrap(), least);
                };
                if len < 64 { hosts().iter().for_each(|host| on(host, run)) } else { in_strips(run) }
            }

            let table = Vec::from_iter(pairs.iter().map(|it| it.1));
            let places = 0..(LEN - 40) / 5;
            let each = |i: usize| [table[i + 1], table[2 * i], table[5 * i + 2], table[LEN - 30 - i], table[LEN - 30 - 3 * i]];
            in_strips(|| {
                let read = cl!(|i: usize| [table[i + 1], table[2 * i], table[5 * i + 2], table[LEN - 30 - i], table[LEN - 30 - 3 * i]]);
                assert_same(&CLVec::range(places.clone()).map(read).to_vec().unwrap(), &Vec::from_iter(places.clone().map(each)));
            });
        }
    )*};
}

of_integers!(of_u8: u8, of_i8: i8, of_u16: u16, of_i16: i16, of_u32: u32, of_i32: i32, of_u64: u64, of_i64: i64);

#[test]
fn floats_become_integers_and_indices() {
    let table = Vec::from_iter(numbers(3).map(|it| it as f64));
    for scale in [1e-17, 1e-5, 1.0] {
        let floats = Vec::from_iter(numbers(4).map(|it| it as i64 as f64 * scale));
        maps!(
            floats,
            |x| (x as i64, x as u64, x as i32, x as u8),
            (x as f32 as u64, x as f32 as i16),
            table[x as usize & 1023]
        );
    }
    let odd =
        Vec::from_iter((0..LEN).map(|at| [0.5, -0.5, f64::NAN, f64::INFINITY, 3.9][at / 250]));
    maps!(odd, |x| (x as i64, x as u32));
}

#[cl_fn]
fn wandering(mut state: u32) -> u32 {
    let (mut counts, mut total) = ([0u8; 6], 0u32);
    'outer: for round in 0..state % 23 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        if state >> 29 == 0 {
            continue;
        }
        let mut step = 0;
        loop {
            counts[(state >> 8) as usize % 6] += 1;
            if (state >> step) & 0x7f == 0x55 {
                break 'outer;
            } else if step == round {
                total += counts[step as usize % 6] as u32;
                break;
            } else if (state >> step) & 0xff == 3 {
                return total;
            }
            step += 1;
        }
    }
    total * 100 + counts[2] as u32
}

#[test]
fn elements_part_and_meet_again() {
    let states =
        Vec::from_iter(numbers(5).zip(0..).map(|(it, at)| (it as u32).wrapping_add(at * 7919)));
    let table = Vec::from_iter(0..100u32);
    maps!(
        states,
        |state| wandering(state),
        if state < 100 { table[state as usize] } else { state / 3 }
    );
}

#[test]
fn a_choice_that_folds_to_a_shared_value_is_still_narrow() {
    let (inputs, shared) = (Vec::from_iter(numbers(6).map(|it| it as u32)), 300u32);
    maps!(inputs, |x| {
        let mut sum = 0u32;
        for round in 0..4u32 {
            let chosen = if round % 2 == 0 { x } else { shared };
            sum = sum.wrapping_add((chosen > 3) as u32 + (chosen as u8).wrapping_add(250) as u32);
        }
        sum
    });
}

#[test]
fn a_fault_in_any_lane_is_reported() {
    let table = [1.5f32; 40].to_vec();
    for at in [0, 31, 64, LEN - 1] {
        let indices = Vec::from_iter((0..LEN).map(|it| if it == at { 1 << 32 } else { it % 40 }));
        in_strips(|| {
            let by_data = CLVec::from(&indices).map(cl!(|it| table[it])).sum();
            let by_place =
                CLVec::range(0..at + 1).map(cl!(|it| indices[it + LEN - at] as u32)).max();
            for error in [by_data.map(drop), by_place.map(drop)] {
                assert!(
                    matches!(error, Err(Error::Fault { kind: FaultKind::IndexOutOfRange, .. })),
                    "{error:?}"
                );
            }
        });
    }
}

#[test]
fn a_key_whose_values_change_no_total_is_still_there() {
    let pairs = Vec::from_iter(
        (0..10_000u32).map(|at| (at % 4, [-0.0, 1.0, f32::NAN, 0.0][at as usize % 4])),
    );
    for host in hosts() {
        on(&host, || {
            let largest = CLVec::from(&pairs).reduce_by_key(|a, b| a.max(b)).to_vec().unwrap();
            assert_eq!(format!("{largest:?}"), "[(0, -0.0), (1, 1.0), (2, NaN), (3, 0.0)]");
            let sums = CLVec::from(&pairs)
                .filter(cl!(|it| it.0 != 2))
                .reduce_by_key(|a, b| a + b)
                .to_vec()
                .unwrap();
            assert_eq!(format!("{sums:?}"), "[(0, -0.0), (1, 2500.0), (3, 0.0)]");
        });
    }
}
