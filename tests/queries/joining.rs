//! Joins and maps.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind, GroupKey};
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;
use crate::keys::*;

fn check_joins<K, W>(left: &[(K, u32)], right: &[(K, W)])
where
    K: GroupKey + Hash + Eq + Debug,
    W: Element + PartialEq + Debug,
{
    let groups = right.iter().copied().into_group_map();
    let matches = |key: K| groups.get(&key).into_iter().flatten().copied();
    let (ours, theirs, rows) = (CLVec::from(left), CLVec::from(right), || left.iter().copied());
    let inner = Vec::from_iter(rows().flat_map(|(k, v)| matches(k).map(move |w| (k, (v, w)))));
    assert_holds(&ours.inner_join(&theirs), inner.clone());
    let fused = ours.inner_join(&theirs).map(|(_, (v, _))| v).sum();
    assert_eq!(fused, Ok(inner.iter().map(|row| row.1.0).sum()));
    let padded = |key| matches(key).map(Some).pad_using(1, |_| None);
    assert_holds(
        &ours.left_join(&theirs),
        rows().flat_map(|(k, v)| padded(k).map(move |w| (k, (v, w)))),
    );
    let keys = theirs.unzip().0;
    assert_holds(&ours.semi_join(&keys), rows().filter(|row| groups.contains_key(&row.0)));
    assert_holds(&ours.anti_join(&keys), rows().filter(|row| !groups.contains_key(&row.0)));
}

fn numbered<K>(keys: impl IntoIterator<Item = K>) -> Vec<(K, u32)> {
    keys.into_iter().zip(0..).collect()
}

#[test]
fn each_join_on_each_kind_of_key() {
    everywhere(|| {
        for_each_kind(&[0, 1, 3001], |kind, len| {
            let repeats = matches!(kind, Kind::Equal | Kind::Few | Kind::Skewed | Kind::Extreme);
            let (left, right) = (
                numbered(kind.keys(1, len)),
                numbered(kind.keys(0, if repeats { len.min(40) } else { len })),
            );
            check_joins(&left, &right);
            check_joins(&left, &Vec::from_iter(right.into_iter().unique_by(|row| row.0)));
        });
        check_joins::<u32, u32>(&[(0, 1)], &[]);
        check_joins::<u32, u32>(&[], &[(0, 1)]);
    });
}

#[test]
fn keys_and_values_of_other_types() {
    let (left, right) = (Kind::Dense.keys(1, 900), Kind::Dense.keys(2, 700));
    everywhere(|| {
        let signed = |&key: &u32| i64::from(key) - 1400;
        check_joins(
            &numbered(left.iter().map(signed)),
            &Vec::from_iter(right.iter().map(signed).zip(records(&right))),
        );
        let compound =
            |&key: &u32| (key % 2 == 0, [key as u8, 7, (key >> 8) as u8, 0, 1], -(key as i16));
        let unique = right
            .iter()
            .unique()
            .map(|key| (compound(key), (*key as i8, *key % 3 == 0, *key as f32)));
        check_joins(&numbered(left.iter().map(compound)), &Vec::from_iter(unique));
    });
}

#[test]
fn an_enums_own_equality_counts() {
    use Shade::*;
    everywhere(|| {
        let (left, right) =
            (CLVec::from([(Gray, 1), (White, 2)]), CLVec::from([(Grey, 10), (Black, 20)]));
        assert_same(&left.inner_join(&right).to_vec().unwrap(), &[(Gray, (1, 10))]);
        let shades = CLVec::from([Gray, Black, Grey]);
        assert_same(&shades.unique().to_vec().unwrap(), &[Gray, Black]);
        assert_same(&shades.counts().to_vec().unwrap(), &[(Gray, 2), (Black, 1)]);
    });
}

#[test]
fn joins_follow_filters_and_each_other() {
    let [a, b, c] = [1, 2, 3].map(|seed| numbered(Kind::Dense.keys(seed, 2000)));
    let (of_b, of_c) = (
        b.iter().copied().filter(|row| row.1 % 3 > 0).into_group_map(),
        HashSet::<u32>::from_iter(c.iter().map(|it| it.0)),
    );
    let rows = a.iter().filter(|row| row.1 % 2 == 0 && of_c.contains(&row.0));
    let expected = Vec::from_iter(
        rows.flat_map(|&(k, v)| of_b.get(&k).into_iter().flatten().map(move |w| v + w)),
    );
    everywhere(|| {
        let [a, b, c] = [&a, &b, &c].map(CLVec::from);
        let sums = || {
            let joined =
                a.filter(cl!(|(_, v)| v % 2 == 0)).inner_join(&b.filter(cl!(|(_, w)| w % 3 > 0)));
            joined.semi_join(&c.unzip().0).map(|(_, (v, w))| v + w)
        };
        assert_holds(&sums(), expected.clone());
        assert_eq!(sums().count(), Ok(expected.len()));
        assert_holds(&sums().rev().take(5), expected.iter().copied().rev().take(5));
        let held = sums();
        for _ in 0..3 {
            assert_eq!(held.max(), Ok(expected.iter().copied().max()));
        }
        assert!(sums().explain().contains("a join"));
    });
}

#[test]
fn a_result_that_cannot_fit_is_refused_and_can_still_be_counted() {
    everywhere(|| {
        let side = CLVec::repeat_n((7u32, 1u64), 1 << 19);
        assert_eq!(side.inner_join(&side).count(), Ok(1 << 38));
        let stored = side.inner_join(&side).eval();
        assert!(
            matches!(stored, Err(Error::OutOfMemory { .. } | Error::FallbackDenied { .. })),
            "{stored:?}"
        );
        assert_eq!(side.inner_join(&side).get(1 << 37), Ok(Some((7, (1, 1)))));
    });
}

#[test]
fn a_fault_on_either_side_comes_through() {
    everywhere(|| {
        let (good, bad) = (CLVec::from([(1, 1)]), CLVec::from([1, 0]).map(|x| (1 / x, x)));
        assert_fault(good.inner_join(&bad).to_vec(), FaultKind::DivisionByZero);
        assert_fault(bad.inner_join(&good).count(), FaultKind::DivisionByZero);
        assert_fault(bad.to_map().len(), FaultKind::DivisionByZero);
    });
}

#[test]
fn a_map_has_each_keys_last_value() {
    everywhere(|| {
        for_each_kind(&[0, 1, 3001], |kind, len| {
            let pairs = numbered(kind.keys(0, len));
            let (plain, map) =
                (HashMap::<_, _>::from_iter(pairs.clone()), CLVec::from(pairs).to_map());
            let wanted = [kind.keys(1, 2000), Kind::Extreme.keys(1, 20)].concat();
            let found = CLVec::from(&wanted).map(cl!(|key| (
                map.get(key),
                map.contains_key(key),
                map.len(),
                map.is_empty()
            )));
            assert_holds(
                &found,
                wanted.iter().map(|key| {
                    (
                        plain.get(key).copied(),
                        plain.contains_key(key),
                        plain.len(),
                        plain.is_empty(),
                    )
                }),
            );
            assert_eq!(map.len(), Ok(plain.len()));
        });
    });
}

#[test]
fn a_map_takes_compound_keys_and_values() {
    let keys = Kind::Sparse.keys(3, 500);
    let pairs =
        Vec::from_iter(keys.iter().map(|&key| (key as i64 - 9, key as u8)).zip(records(&keys)));
    let plain = HashMap::<_, _>::from_iter(pairs[..300].iter().copied());
    everywhere(|| {
        let map = CLVec::from(&pairs[..300]).to_map();
        assert_holds(
            &CLVec::from(&pairs).map(cl!(|(key, _)| map.get(&key))),
            pairs.iter().map(|pair| plain.get(&pair.0).copied()),
        );
    });
}
