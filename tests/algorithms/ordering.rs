use std::cmp::Reverse;

use cl_collections::FaultKind;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

pub fn check_sort(values: &[u32]) {
    assert_holds(&CLVec::from(values).sorted(), values.iter().copied().sorted());
}

/// Each key comes with its position, which shows whether equal ones kept their order.
fn numbered<K>(keys: impl IntoIterator<Item = K>) -> Vec<(K, u32)> {
    keys.into_iter().zip(0..).collect()
}

pub fn check_stable_sort(values: &[u32]) {
    let pairs = numbered(values.iter().map(|x| x & 0x0300_0f01));
    let sorted = CLVec::from(&pairs).sorted_by_key(|(key, _)| key);
    assert_holds(&sorted, pairs.into_iter().sorted_by_key(|&(key, _)| key));
}

#[test]
fn sorted_matches_std() {
    everywhere(|| {
        for_each_case(check_sort);
        check_sort(&noise(300_007));
    });
}

#[test]
fn sorted_by_key_is_stable() {
    everywhere(|| for_each_case(check_stable_sort));
}

#[test]
fn signed_keys_of_8_and_64_bits_are_sorted() {
    let values = noise(SEVERAL_TILES);
    let narrow = values.iter().map(|&x| x as i8).collect_vec();
    let wide = values.iter().map(|&x| (i64::from(x) * 0x1_9e37_79b9) >> (x % 64));
    let wide = wide.chain([i64::MAX, 0, -1, i64::MIN]).collect_vec();
    everywhere(|| {
        assert_holds(&CLVec::from(&narrow).sorted(), narrow.iter().copied().sorted());
        assert_holds(&CLVec::from(&wide).sorted(), wide.iter().copied().sorted());
    });
}

#[test]
fn floats_are_in_total_order_and_nans_keep_theirs_at_the_end() {
    let special = [0.0, f32::NAN, f32::INFINITY, f32::MAX, f32::from_bits(1)].map(|x| [x, -x]);
    let singles = noise(5000).into_iter().map(f32::from_bits).chain(special.concat()).collect_vec();
    let doubles = singles.iter().map(|&x| f64::from(x)).collect_vec();
    everywhere(|| {
        let sorted = CLVec::from(&singles).sorted().to_vec().unwrap();
        let expected =
            singles.iter().copied().sorted_by(nans_last(f32::total_cmp)).map(f32::to_bits);
        assert_equal(&sorted.into_iter().map(f32::to_bits).collect_vec(), &expected.collect_vec());
        let sorted = CLVec::from(&doubles).sorted().to_vec().unwrap();
        let expected =
            doubles.iter().copied().sorted_by(nans_last(f64::total_cmp)).map(f64::to_bits);
        assert_equal(&sorted.into_iter().map(f64::to_bits).collect_vec(), &expected.collect_vec());

        assert_same(&CLVec::from([0.0f32, -0.0]).sorted().to_vec().unwrap(), &[-0.0, 0.0]);
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
enum Tide {
    High = 300,
    Low = -2,
    Slack = 0,
}

#[test]
fn compound_keys_compare_by_field() {
    let tides = [Tide::High, Tide::Low, Tide::Slack];
    let key = |x: u32| (tides[x as usize % 3], x & 8 == 0, [(x >> 8) as i8 % 3, (x >> 16) as i8]);
    let rows = numbered(noise(7000).into_iter().map(key));
    everywhere(|| {
        assert_holds(
            &CLVec::from(&rows)
                .sorted_by_key(|((tide, flag, pair), _)| (tide, Reverse(flag), pair)),
            (rows.iter().copied())
                .sorted_by_key(|&((tide, flag, pair), _)| (tide, Reverse(flag), pair)),
        );
    });
}

#[test]
fn structs_are_sorted_in_descending_order() {
    everywhere(|| {
        for records in [0, 1, 2, SEVERAL_TILES].map(|len| records(&noise(len))) {
            let sorted = CLVec::from(&records).sorted_by_key(cl!(|record| Reverse(record.tag)));
            assert_holds(&sorted, records.into_iter().sorted_by_key(|record| Reverse(record.tag)));
        }
    });
}

#[test]
fn a_key_can_fault() {
    everywhere(|| {
        let sorted = |values: &[u8]| CLVec::from(values).sorted_by_key(|x| 12 / x);
        assert_holds(&sorted(&[1, 6, 5, 12]), [12, 6, 5, 1]);
        assert_fault(sorted(&[1, 0, 5]).to_vec(), FaultKind::DivisionByZero);
    });
}

#[test]
fn top_k_is_the_start_of_a_stable_sort() {
    use Pattern::*;
    let patterned =
        [Uniform, Equal, Ascending, Skewed, Runs].map(|pattern| (pattern, SEVERAL_TILES));
    for (pattern, len) in [(Uniform, 0), (Uniform, 1), (Uniform, 100)].into_iter().chain(patterned)
    {
        let case = Case::new(pattern, len);
        let pairs = numbered(case.values.iter().copied());
        let ascending = pairs.iter().copied().sorted_by_key(|pair| pair.0).collect_vec();
        let descending = pairs.iter().copied().sorted_by_key(|pair| Reverse(pair.0)).collect_vec();
        everywhere(|| {
            let clvec = CLVec::from(&pairs);
            for k in [0, 1, 10, 5000, len, usize::MAX] {
                let smallest = clvec.k_smallest_by_key(k, |(key, _)| key);
                assert_holds(&smallest, ascending.iter().copied().take(k));
                let largest = clvec.k_largest_by_key(k, |(key, _)| key);
                assert_holds(&largest, descending.iter().copied().take(k));
            }
        });
    }
}

#[test]
fn the_host_splits_long_stretches() {
    // On one thread, three top digits spread the elements well enough.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for mask in [0xff_ffff, 0xff_00ff, 0x03_0f0f, 0xff] {
        let mut pairs =
            numbered((0..900_001).map(|_| random.u32(..3) << 24 | random.u32(..) & mask));
        let ours = CLVec::from(&pairs).to_device(&Device::host()).sorted_by_key(|(key, _)| key);
        pairs.sort_by_key(|&(key, _)| key);
        assert_same(&pool.install(|| ours.to_vec()).unwrap(), &pairs);
    }
}
