//! What Mesa gets wrong. `tests/mesa` runs these on it; elsewhere a device passes itself off as it.

use cl_collections::prelude::*;
use cl_collections::{Error, Fallback};

use crate::common::*;

/// Runs in both families of kernels.
fn as_llvmpipe(test: impl Fn(&Device)) {
    // NVIDIA's compiler lacks a pragma that Mesa's kernels have.
    let can_pose = |device: &Device| capabilities(device).is_some_and(|it| !it.is_nvidia);
    if !needs("an OpenCL device that is not NVIDIA's", devices().iter().any(can_pose)) {
        return;
    }
    for kind in [DeviceKind::Cpu, DeviceKind::IntegratedGpu] {
        let describe = |device: &mut Capabilities| {
            llvmpipe(device);
            device.kind = kind;
        };
        pretending(describe, |device| {
            if can_pose(device) {
                test(device);
            }
        });
    }
}

#[cl_fn]
fn scrambled(seed: u32, rounds: u32) -> u32 {
    let mut x = seed;
    for round in 0..rounds {
        x = x.rotate_left(5).wrapping_mul(31) ^ round;
    }
    x
}

#[test]
fn long_collections_lose_no_element() {
    let values = Vec::from_iter((0..1_000_000u32).map(|i| i.wrapping_mul(2_654_435_761) >> 22));
    let running = Vec::from_iter(values.iter().scan(0, |total, x| {
        *total += x;
        Some(*total)
    }));
    let mut sorted = values.clone();
    sorted.sort_unstable();
    as_llvmpipe(|_| {
        let all = CLVec::from(&values);
        assert_same(&all.inclusive_scan(|a, b| a + b).to_vec().unwrap(), &running);
        assert_same(&all.sorted().to_vec().unwrap(), &sorted);
        assert_eq!(all.sum().ok().as_ref(), running.last());
        let even = CLVec::range(0..300_000).filter(cl!(|x| x % 2 == 0));
        assert_same(&even.to_vec().unwrap(), &Vec::from_iter((0..300_000).step_by(2)));
        for len in [1000, 1_000_000] {
            let totals = CLVec::repeat_n((7u32, 1u32), len).reduce_by_key(|a, b| a + b);
            assert_eq!(totals.to_vec(), Ok(vec![(7, len as u32)]));
        }
    });
}

#[test]
#[ignore = "only Mesa can fail it"]
fn a_long_loop_is_right_or_leaves_the_device() {
    let plain = |len, rounds| Vec::from_iter((0..len).map(|x| scrambled(x, rounds)));
    let lazy = |len, rounds: u32| CLVec::range(0..len).map(cl!(|x| scrambled(x, rounds)));
    as_llvmpipe(|device| {
        for (len, rounds) in [(5000, 100), (9, 60_000)] {
            assert_eq!(lazy(len, rounds).to_vec(), Ok(plain(len, rounds)));
        }
        assert_eq!(lazy(5000, 100).max(), Ok(plain(5000, 100).into_iter().max()));
        for rounds in [30_000, 65_530, 65_535, 65_536, 200_000] {
            device.with_fallback(Fallback::Allow).install(|| {
                assert_eq!(lazy(9, rounds).to_vec(), Ok(plain(9, rounds)));
                assert_eq!(lazy(9, rounds).max(), Ok(plain(9, rounds).into_iter().max()));
            });
        }
    });
}

#[test]
fn a_widened_integer_keeps_its_sign() {
    as_llvmpipe(|_| {
        let compared = CLVec::from([-15, 0, 15]).map(cl!(|x| (
            (x as i64) < 0,
            x as i64 >= -20,
            i64::try_from(x).ok()
        )));
        assert_eq!(
            compared.to_vec(),
            Ok(vec![(true, true, Some(-15)), (false, true, Some(0)), (false, true, Some(15))])
        );
    });
}

#[test]
fn deep_branches_are_right_or_leave_the_device() {
    macro_rules! checks {
        ($($step:tt)*) => {
            let count = [$($step),*].len() as u32;
            let found = CLVec::range(0..100u32).map(cl!(|x| {
                let mut k = 0;
                $(if x == k { return k; } k += $step;)*
                k
            }));
            assert_eq!(found.to_vec(), Ok(Vec::from_iter((0..100).map(|x| count.min(x)))));
        };
    }
    macro_rules! times {
        ($device:ident, [$($step:tt)*] twice $($rest:tt)*) => { times!($device, [$($step)* $($step)*] $($rest)*) };
        ($device:ident, [$($step:tt)*]) => { $device.with_fallback(Fallback::Allow).install(|| { checks!($($step)*); }) };
    }
    as_llvmpipe(|device| {
        times!(device, [1 1 1 1 1 1 1 1 1 1 1 1 1 1 1] twice twice);
        times!(device, [1 1 1] twice twice twice twice twice);
    });
}

#[test]
fn zeros_keep_their_signs() {
    as_llvmpipe(|_| {
        let values = [-0.0f32, 0.0, -2.0];
        let results = CLVec::from(values).map(cl!(|x| [x + 0.0, x * 0.0, 0.0 - x]));
        assert_same(&results.to_vec().unwrap(), &values.map(|x| [x + 0.0, x * 0.0, 0.0 - x]));
    });
}

#[test]
#[ignore = "only Mesa can fail it"]
fn a_byte_is_chosen_beside_a_constant() {
    as_llvmpipe(|_| {
        let rows = Vec::from_iter((0..3000).map(|i| ((i as i64 % 3, i as i8 % 5, i % 2 == 0), i)));
        let kept = CLVec::from(&rows).filter(cl!(|(_, i)| i > 100));
        let expected: i32 = (101..3000).sum();
        assert_eq!(kept.reduce_by_key(|a, b| a + b).map(|(_, sum)| sum).sum(), Ok(expected));
    });
}

#[test]
#[ignore = "only Mesa can fail it"]
fn a_long_loop_stores_no_wrong_value() {
    as_llvmpipe(|_| {
        let (mut out, rounds) = (CLVec::from([1u32, 2]), 100_000u32);
        let store = cl!(|i, out| out[i] = scrambled(i as u32, rounds));
        match CLVec::range(0..2usize).for_each(&mut out, store) {
            Ok(()) => {
                assert_eq!(out.to_vec(), Ok(vec![scrambled(0, rounds), scrambled(1, rounds)]))
            }
            Err(error) => {
                assert!(matches!(&error, Error::Driver { cause, .. } if cause.contains("65,535")));
                assert!(out.to_vec().map_or(true, |kept| kept == [1, 2]));
            }
        }
    });
}
