//! `for_each`: stores and atomics.

use std::sync::atomic::Ordering::Relaxed;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use crate::common::{assert_same, everywhere};

#[cl_fn]
fn put(out: &mut [u8], index: usize, value: u8) {
    if index < out.len() {
        out[index] = value;
    }
}

#[test]
fn stores_reach_several_outputs_and_no_clone() {
    let n = 1000;
    let reversed: Vec<_> = (0..n).rev().map(|i| (i as f32 + 1.0, [7, i as i16])).collect();
    let spaced: Vec<_> = (0..n).map(|i| if i % 3 == 0 { (i / 3) as u8 } else { 9 }).collect();
    everywhere(|| {
        let mut pairs = CLVec::from(vec![(1.0f32, [7i16; 2]); n]).eval().unwrap();
        let mut bytes = CLVec::repeat_n(9u8, n);
        let (clone, derived) = (pairs.clone(), bytes.map(|x| x + 1));
        let write = CLVec::range(0..n).for_each(
            &mut (&mut pairs, &mut bytes),
            cl!(|i, (pairs, bytes)| {
                pairs[n - 1 - i].0 += i as f32;
                pairs[n - 1 - i].1[1] = i as i16;
                put(bytes, 3 * i, i as u8);
            }),
        );
        write.unwrap();
        assert_same(&pairs.to_vec().unwrap(), &reversed);
        assert_same(&bytes.to_vec().unwrap(), &spaced);
        assert_same(&clone.to_vec().unwrap(), &vec![(1.0, [7; 2]); n]);
        assert_same(&derived.to_vec().unwrap(), &vec![10; n]);
    });
}

#[test]
fn a_captured_clone_keeps_the_old_values() {
    let expected: Vec<_> = (0..5000).map(|i| (i + 1) % 5000).collect();
    everywhere(|| {
        let mut values = CLVec::range(0..5000usize).eval().unwrap();
        let old = values.clone();
        old.for_each(&mut values, cl!(|i, out| out[i] = old[(i + 1) % old.len()])).unwrap();
        assert_same(&values.to_vec().unwrap(), &expected);
    });
}

#[test]
fn of_colliding_stores_one_whole_element_wins() {
    everywhere(|| {
        let mut slots = CLVec::repeat_n((0u32, 0u64, [0u32; 3]), 7);
        for round in 1..3 {
            let writers = CLVec::range(round * 200_000..(round + 1) * 200_000u32);
            let store = writers
                .for_each(&mut slots, cl!(|i, out| out[i as usize % 7] = (i, i.into(), [i; 3])));
            store.unwrap();
            for (slot, (i, wide, copies)) in slots.to_vec().unwrap().into_iter().enumerate() {
                assert_eq!((i as usize % 7, i / 200_000), (slot, round));
                assert_eq!((wide, copies), (i.into(), [i; 3]));
            }
        }
    });
}

macro_rules! atomics {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            let values: Vec<_> = (0..20_000).map(|i| (i * 7919 % 201 - 100) as $ty).collect();
            let mut expected = [0 as $ty, 0 as $ty, 50 as $ty, 50 as $ty];
            for &x in &values {
                expected = [expected[0] + x, expected[1] - x, expected[2].min(x), expected[3].max(x)];
            }
            everywhere(|| {
                let mut out = CLVec::from([0 as $ty, 0 as $ty, 50 as $ty, 50 as $ty]);
                CLVec::from(&values).for_each(&mut out, cl!(|x, out| {
                    out[0].fetch_add(x);
                    out[1].fetch_sub(x, Relaxed);
                    out[2].fetch_min(x);
                    out[3].fetch_max(x);
                })).unwrap();
                assert_eq!(out.to_vec().unwrap(), expected);
            });
        }
    )*};
}

#[allow(clippy::unnecessary_cast, reason = "the casts serve every type")]
mod atomics {
    use super::*;
    atomics!(u32 i32 u64 i64 f32 f64);
}

#[test]
fn atomics_give_the_old_value() {
    everywhere(|| {
        let mut out =
            (CLVec::from([0usize]), CLVec::repeat_n(0u32, 1000), CLVec::repeat_n(0u32, 10));
        let claim = CLVec::range(1..=1000u32).for_each(
            &mut out,
            cl!(|id, (next, queue, owners)| {
                let ticket = next[0].fetch_add(1);
                queue[ticket] = match owners[id as usize % 10].compare_exchange(0, id) {
                    Ok(_) => id,
                    Err(owner) => owner,
                };
            }),
        );
        claim.unwrap();
        let (mut seen, owners) = (out.1.to_vec().unwrap(), out.2.to_vec().unwrap());
        seen.sort_by_key(|owner| owner % 10);
        assert_eq!(seen, owners.iter().flat_map(|&owner| [owner; 100]).collect::<Vec<_>>());
        assert!(!owners.contains(&0));
    });
}

#[test]
fn a_bad_index_fails_the_write_and_nothing_else() {
    everywhere(|| {
        for (len, bad) in [(4, 4), (4, 1 << 32), (4, usize::MAX), (0, 0)] {
            for is_atomic in [false, true] {
                let mut out = CLVec::from(vec![5u32; len]);
                let clone = out.clone();
                let write = CLVec::from([0, bad, 1]).for_each(
                    &mut out,
                    cl!(|i, out| {
                        if is_atomic {
                            out[i].fetch_add(1);
                        } else {
                            out[i] = 1;
                        }
                    }),
                );
                let error = write.unwrap_err();
                assert!(matches!(error, Error::Fault { kind: FaultKind::IndexOutOfRange, .. }));
                let (now, stored) = (out.to_vec().unwrap(), if is_atomic { 6 } else { 1 });
                assert_eq!(now.len(), len);
                assert!(now.iter().enumerate().all(|(i, &x)| x == 5 || (i < 2 && x == stored)));
                assert_eq!(clone.to_vec().unwrap(), vec![5; len]);
            }
        }
    });
}
