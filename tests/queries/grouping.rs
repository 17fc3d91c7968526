//! Distinct elements, and reduces by key in a table.

use std::collections::{BTreeMap, HashMap};

use cl_collections::FaultKind;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;
use crate::keys::*;

fn by_key<K: Ord, V: Copy>(
    pairs: impl IntoIterator<Item = (K, V)>,
    op: impl Fn(V, V) -> V,
) -> BTreeMap<K, V> {
    let mut totals = BTreeMap::new();
    for (key, value) in pairs {
        totals.entry(key).and_modify(|total| *total = op(*total, value)).or_insert(value);
    }
    totals
}

#[test]
fn unique_and_counts_on_each_kind_of_key() {
    everywhere(|| {
        for_each_kind(&[0, 1, SEVERAL_TILES], |kind, len| {
            let keys = kind.keys(5, len);
            let (ours, plain) = (CLVec::from(&keys), || keys.iter().copied());
            assert_holds(&ours.unique(), plain().unique());
            assert_holds(&ours.counts(), by_key(plain().map(|key| (key, 1)), |a, b| a + b));
            assert_holds(&ours.dedup_with_count(), plain().dedup_with_count());
            let wide = |key: u32| (u64::from(key) << 30, key as u8);
            assert_holds(
                &ours.map(|key| (key.cast::<u64>() << 30, key.cast::<u8>())).unique(),
                plain().map(wide).unique(),
            );
        });
    });
}

/// A sample of these keys sees few, or one that is common, so the first table is too small.
#[test]
fn a_table_grows_where_its_estimate_was_low() {
    let mut random = fastrand::Rng::with_seed(1);
    let keys = Vec::from_iter(
        (0..400_000).map(|_| if random.u8(..8) > 0 { random.u32(..300) } else { random.u32(..) }),
    );
    let expected = Vec::from_iter(keys.iter().copied().unique());
    everywhere(|| assert_holds(&CLVec::from(&keys).unique(), expected.clone()));
}

#[test]
fn values_keep_their_order_in_a_table() {
    let values = noise(SEVERAL_TILES);
    everywhere(|| {
        for (keys, spread) in [(1, 1), (5, 1), (100, 1), (700, 1), (100, 0x0123_4567)] {
            let pairs = Vec::from_iter(values.iter().map(|&x| ((x >> 8) % keys * spread, x)));
            let expected =
                |kept: fn(&(u32, u32)) -> bool| by_key(pairs.iter().copied().filter(kept), compose);
            let ours = CLVec::from(&pairs);
            assert_holds(&ours.reduce_by_key(cl!(|a, b| compose(a, b))), expected(|_| true));
            let some = ours.filter(cl!(|(key, x)| x % 3 == 0 && key != 2));
            assert_holds(
                &some.reduce_by_key(cl!(|a, b| compose(a, b))),
                expected(|(key, x)| x % 3 == 0 && *key != 2),
            );
        }
    });
}

#[test]
fn plain_operations_and_structs_in_a_table() {
    let values = noise(SEVERAL_TILES);
    let pairs = Vec::from_iter(
        values
            .iter()
            .map(|&x| ((x % 50) as i8 - 20, ((x >> 20) as f32, x as i32, u64::from(x) << 9))),
    );
    let op = |a: (f32, i32, u64), b: (f32, i32, u64)| (a.0 + b.0, a.1.max(b.1), a.2.min(b.2));
    let of_records =
        Vec::from_iter(values.iter().map(|x| (x % 3 == 0, x % 4)).zip(records(&values)));
    everywhere(|| {
        let totals =
            CLVec::from(&pairs).reduce_by_key(|a, b| (a.0 + b.0, a.1.max(b.1), a.2.min(b.2)));
        assert_holds(&totals, by_key(pairs.clone(), op));
        let heaviest = CLVec::from(&of_records).reduce_by_key(cl!(|a, b| if b.weight > a.weight {
            b
        } else {
            a
        }));
        assert_holds(
            &heaviest,
            by_key(of_records.clone(), |a, b| if b.weight > a.weight { b } else { a }),
        );
    });
}

#[test]
fn a_key_that_the_sample_missed_is_found() {
    const LEN: u32 = 1 << 20;
    everywhere(|| {
        let pairs = CLVec::range(0..LEN).map(cl!(|i| (if i == 777_778 { 11 } else { i % 4 }, i)));
        assert_holds(
            &pairs.reduce_by_key(|a, b| a.max(b)),
            (0..4).zip(LEN - 4..).chain([(11, 777_778)]),
        );
        let far_apart = pairs.map(|(key, i)| (key * 1_000_003, i)).reduce_by_key(|a, b| a.min(b));
        assert_holds(
            &far_apart,
            (0..4).map(|key| (key * 1_000_003, key)).chain([(11_000_033, 777_778)]),
        );
    });
}

#[test]
fn float_sums_by_key_are_accurate_and_keep_their_bits() {
    const LEN: u32 = 2_000_000;
    everywhere(|| {
        let pairs = || CLVec::range(0..LEN).map(cl!(|i| ((i % 1000 == 0) as u32, 0.1f32)));
        let totals = pairs().reduce_by_key(|a, b| a + b).to_vec().unwrap();
        for (total, count) in totals.iter().zip_eq([LEN - 2000, 2000]) {
            assert!(ulps(total.1, f64::from(0.1f32) * f64::from(count)) <= 2, "{total:?}");
        }
        let doubles = pairs()
            .map(|(key, _)| (key, key.cast::<f64>() * 0.0 + 0.1))
            .reduce_by_key(|a, b| a + b);
        assert!((doubles.to_vec().unwrap()[0].1 - 199_800.0).abs() < 1e-10);
        let random = || CLVec::<(u8, f32)>::random(3, 50_000).filter(cl!(|(key, _)| key < 90));
        let [fused, stored] =
            [random(), random().eval().unwrap()].map(|it| it.reduce_by_key(|a, b| a + b).to_vec());
        assert_eq!(fused, stored);
    });
}

#[test]
fn floats_at_the_ends_of_their_range() {
    everywhere(|| {
        let sums = |values: [f32; 2]| {
            CLVec::from(values.map(|x| (3u32, x)).repeat(5000))
                .reduce_by_key(|a, b| a + b)
                .to_vec()
                .unwrap()
        };
        assert_same(&sums([-0.0, -0.0]), &[(3, -0.0)]);
        assert_same(&sums([3e38, -3e38]), &[(3, 0.0)]);
        assert_same(&sums([1.0, f32::INFINITY]), &[(3, f32::INFINITY)]);
        let largest = CLVec::from([(1u32, f32::NAN), (4, f32::NAN), (4, -2.0)].repeat(3000))
            .reduce_by_key(|a, b| a.max(b));
        assert_same(&largest.to_vec().unwrap(), &[(1, f32::NAN), (4, -2.0)]);
    });
}

#[test]
fn scatter_reduce_of_many_values() {
    const PLACES: usize = 1 << 17;
    let at = Vec::from_iter(noise(200_000).iter().map(|x| x % PLACES as u32));
    let integers = Vec::from_iter(noise(200_001)[1..].iter().map(|&x| x as i32));
    everywhere(|| {
        let indices = CLVec::from(&at);
        let (mut least, mut expected) = (CLVec::repeat_n(5, PLACES), vec![5; PLACES]);
        least.scatter_reduce(&indices, &CLVec::from(&integers), |a, b| a.min(b)).unwrap();
        at.iter()
            .zip(&integers)
            .for_each(|(&at, &x)| expected[at as usize] = x.min(expected[at as usize]));
        assert_holds(&least, expected);

        // The last of these spans more than two limbs.
        for spread in [1, 40, 100] {
            let floats = Vec::from_iter(
                integers.iter().map(|&x| x as f32 * 0.5f32.powi(x.rem_euclid(spread))),
            );
            let (mut sums, mut exact) =
                (CLVec::repeat_n(0.0f32, PLACES), vec![[0.0f64; 2]; PLACES]);
            sums.scatter_reduce(&indices, &CLVec::from(&floats), |a, b| a + b).unwrap();
            for (&at, &x) in at.iter().zip(&floats) {
                let [sum, size] = &mut exact[at as usize];
                (*sum, *size) = (*sum + f64::from(x), *size + f64::from(x.abs()));
            }
            for (actual, [sum, size]) in sums.to_vec().unwrap().into_iter().zip_eq(exact) {
                assert!((f64::from(actual) - sum).abs() <= 4e-7 * size, "{actual} for {sum}");
            }
        }
        let mut few = CLVec::repeat_n(1, PLACES - 1);
        assert_fault(
            few.scatter_reduce(
                &indices.chain(&CLVec::from([1 << 17])),
                &CLVec::repeat_n(1, 200_001),
                |a, b| a + b,
            ),
            FaultKind::IndexOutOfRange,
        );
        assert_eq!(few.sum(), Ok(PLACES as i32 - 1));
    });
}

#[test]
fn ranges_with_equal_contents_get_the_first_ones_index() {
    let mut random = fastrand::Rng::with_seed(8);
    let text = Vec::from_iter((0..5000).map(|_| [0, 0, b'a'][random.usize(..3)]));
    let starts = Vec::from_iter((0..3000).map(|_| random.u32(..4900)));
    let ranges =
        Vec::from_iter(starts.into_iter().map(|start| (start, start + random.u32(..12))).chain([
            (0, 5000),
            (5000, 5000),
            (0, 5000),
        ]));
    let mut firsts = HashMap::new();
    let first = |(index, &(start, end)): (usize, &(u32, u32))| {
        *firsts.entry(&text[start as usize..end as usize]).or_insert(index)
    };
    let expected = Vec::from_iter(ranges.iter().enumerate().map(first));
    everywhere(|| {
        let text = CLVec::from(&text);
        assert_holds(&text.intern(&CLVec::from(&ranges)), expected.clone());
        assert_holds(&text.intern(&CLVec::<(u32, u32)>::default()), []);
        assert_holds(&text.take(0).intern(&CLVec::from([(0u32, 0); 2])), [0, 0]);
        for bad in [(3u32, 2), (0, 5001)] {
            assert_fault(text.intern(&CLVec::from([bad])).to_vec(), FaultKind::IndexOutOfRange);
        }
    });
}
