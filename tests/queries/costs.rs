//! What queries take in kernels, passes and memory.

use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

#[test]
fn a_long_key_takes_few_kernels() {
    for (keys, most) in [(413, 5), (90_000, 8)] {
        let key = |x: u32| -> [u8; 32] {
            std::array::from_fn(|at| {
                ((x % keys + 1).wrapping_mul(0x9e37_79b9).rotate_left(at as u32)) as u8
            })
        };
        let pairs = Vec::from_iter(noise(100_000).into_iter().map(|x| (key(x), 1.0f32)));
        let distinct =
            std::collections::HashSet::<_>::from_iter(pairs.iter().map(|pair| pair.0)).len();
        on_suitable_devices("atomics", has_atomics, |device| {
            let totals = CLVec::from(&pairs).reduce_by_key(|a, b| a + b).to_vec().unwrap();
            assert!(totals.is_sorted() && totals.len() == distinct);
            assert_eq!(totals.iter().map(|total| total.1).sum::<f32>(), 1e5);
            assert!(
                counters(device).kernels.get() <= most,
                "{} for {keys}",
                counters(device).kernels.get()
            );
        });
    }
}

#[test]
fn a_join_fuses_into_the_reduce_after_it() {
    const LEN: u32 = 1 << 21;
    on_suitable_devices("atomics", has_atomics, |device| {
        let right = CLVec::range(0..1000u32).map(|key| (key * 7919, key));
        let left = CLVec::range(0..LEN).map(|i| (i % 2000 * 7919, 1u64));
        let sum = left.inner_join(&right).map(|(_, (v, w))| v + w.cast::<u64>()).sum();
        assert_eq!(
            sum,
            Ok((0..u64::from(LEN))
                .map(|i| i % 2000)
                .filter(|&key| key < 1000)
                .map(|key| key + 1)
                .sum())
        );
        let counters = counters(device);
        assert!(counters.elements_visited.get() < u64::from(LEN) * 11 / 10, "{counters:?}");
        // Where loops are cut, each element has a work-item, and so a total, of its own.
        let cuts_loops = capabilities(device).is_some_and(|it| it.cuts_loops);
        assert!(cuts_loops || counters.most_bytes_held.get() < 1 << 20, "{counters:?}");
    });
}

#[test]
fn few_keys_take_one_pass() {
    const LEN: u32 = 1 << 21;
    on_fresh_devices(|device| {
        let totals = CLVec::range(0..LEN).map(|i| (i % 16, 1.0f32)).reduce_by_key(|a, b| a + b);
        assert_holds(&totals, (0..16).map(|key| (key, (LEN / 16) as f32)));
        assert!(counters(device).elements_visited.get() < u64::from(LEN) * 11 / 10);
    });
}

#[test]
fn a_loop_that_searches_its_state_settles() {
    let builds = |rounds: u32| {
        let all = std::cell::RefCell::new(Vec::new());
        on_fresh_devices(|device| {
            let mut state = CLVec::range(0..1_100_000u32).eval().unwrap();
            while state.any(cl!(|x| x < rounds)).unwrap() {
                state = state.map(|x| x + 1);
            }
            assert_eq!(state.min(), Ok(Some(rounds)));
            all.borrow_mut().push(counters(device).kernels.get());
        });
        all.into_inner()
    };
    assert_eq!(builds(6), builds(40));
}

#[test]
fn a_second_search_stops_early_too() {
    on_fresh_devices(|device| {
        let some = CLVec::range(0..20_000_000u32).filter(cl!(|x| x % 7 == 3));
        for _ in 0..3 {
            assert_holds(&some.take(2), [3, 10]);
            assert_eq!(some.map(|x| x + 1).any(cl!(|x| x == 11)), Ok(true));
        }
        assert!(counters(device).elements_visited.get() < 10_000_000);
    });
}
