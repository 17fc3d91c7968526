//! Elements of some rank, and other questions of order.

use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;
use crate::keys::*;

#[test]
fn ranks_on_each_kind_of_key() {
    let check = |kind: Kind, len: usize| {
        let mut keys = kind.keys(2, len);
        let ours = CLVec::from(&keys);
        keys.sort_unstable();
        for rank in [0, len / 3, len.saturating_sub(1), len] {
            assert_eq!(ours.nth_smallest(rank), Ok(keys.get(rank).copied()), "at {rank}");
        }
        for k in [0, 100] {
            assert_holds(&ours.k_smallest(k), keys.iter().copied().take(k));
            assert_holds(&ours.k_largest(k), keys.iter().copied().rev().take(k));
        }
    };
    everywhere(|| {
        for_each_kind(&[0, 1, SEVERAL_TILES], check);
        check(Kind::Sparse, 600_000);
        let many = CLVec::range(0..17_000_000u32).rev().map(|x| x >> 1);
        assert_eq!(many.nth_smallest(5_000_001), Ok(Some(2_500_000)));
    });
}

#[test]
fn a_nan_has_the_last_rank() {
    everywhere(|| {
        let values = CLVec::from([f32::NAN, 2.0, -0.0, 0.0]);
        let ranked = [0, 1, 3].map(|rank| values.nth_smallest(rank).unwrap().unwrap());
        assert_same(&ranked, &[-0.0, 0.0, f32::NAN]);
        assert_holds(&values.k_largest(1), [2.0]);
    });
}

#[test]
fn extremes_by_a_comparison() {
    everywhere(|| {
        for_each_case(|values| {
            let (ours, plain) = (CLVec::from(values), || values.iter().copied());
            assert_eq!(
                ours.min_by(cl!(|a, b| (a % 7).cmp(&(b % 7)))),
                Ok(plain().min_by_key(|x| x % 7))
            );
            assert_eq!(
                ours.max_by(cl!(|a, b| (a % 7).cmp(&(b % 7)))),
                Ok(plain().max_by_key(|x| x % 7))
            );
        });
    });
}

#[test]
fn is_sorted_is_stds() {
    const NAN: f32 = f32::NAN;
    everywhere(|| {
        for_each_case(|values| assert_eq!(CLVec::from(values).is_sorted(), Ok(values.is_sorted())));
        for floats in [&[0.0, -0.0, 1.0][..], &[NAN], &[1.0, NAN], &[NAN, 1.0], &[-1.0, -0.0, -1.0]]
        {
            assert_eq!(CLVec::from(floats).is_sorted(), Ok(floats.is_sorted()), "{floats:?}");
        }
        for pairs in [[(1, NAN), (2, 0.0)], [(1, NAN), (1, 0.0)], [(1, 0.0), (1, -0.0)]] {
            assert_eq!(CLVec::from(pairs).is_sorted(), Ok(pairs.is_sorted()), "{pairs:?}");
        }
    });
}

#[test]
fn a_shuffle_orders_by_the_published_generator() {
    let key = |index: u32| {
        let [low, high, ..] = cl_collections::random::philox([index, 0, 0, 0], [9, 0]);
        (high, low)
    };
    everywhere(|| {
        assert_holds(
            &CLVec::range(0..5000u32).shuffled(9),
            (0..5000).sorted_by_key(|&index| key(index)),
        )
    });
}
