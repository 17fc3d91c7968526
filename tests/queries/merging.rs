//! Merges, sets, sorts by comparison, and segments.

use std::cmp::Ordering;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};
use itertools::{EitherOrBoth, Itertools};

use crate::cases::*;
use crate::common::*;
use crate::keys::*;

fn sorted(mut keys: Vec<u32>) -> Vec<u32> {
    keys.sort_unstable();
    keys
}

#[test]
fn merges_and_sets_on_each_kind_of_key() {
    everywhere(|| {
        for_each_kind(&[0, 5, 9001], |kind, len| {
            let (a, b) = (sorted(kind.keys(0, len)), sorted(kind.keys(1, (len * 3 / 4) ^ 1)));
            let (ours, theirs) = (CLVec::from(&a), CLVec::from(&b));
            assert_holds(&ours.merge(&theirs), a.iter().merge(&b).copied());
            assert_holds(&theirs.merge(&ours), a.iter().merge(&b).copied());
            let paired =
                Vec::from_iter(a.iter().copied().merge_join_by(b.iter().copied(), u32::cmp));
            let kept = |keeps: fn(&EitherOrBoth<u32>) -> bool| {
                paired.iter().filter(move |it| keeps(it)).map(|it| it.into_left())
            };
            assert_holds(&ours.set_union(&theirs), kept(|_| true));
            assert_holds(&ours.set_intersection(&theirs), kept(EitherOrBoth::is_both));
            assert_holds(&ours.set_difference(&theirs), kept(EitherOrBoth::is_left));
            assert_holds(&ours.set_symmetric_difference(&theirs), kept(|it| !it.is_both()));
            assert_holds(
                &ours.lower_bounds(&theirs),
                b.iter().map(|x| a.partition_point(|y| y < x)),
            );
            assert_holds(
                &ours.upper_bounds(&theirs),
                b.iter().map(|x| a.partition_point(|y| y <= x)),
            );
        });
    });
}

#[test]
fn a_merge_is_stable() {
    let [a, b] = [9001, 5000]
        .map(|len| Vec::from_iter(records(&noise(len)).into_iter().sorted_by_key(|it| it.tag)));
    let tagged = |side: &[Record]| Vec::from_iter(side.iter().map(|it| (it.tag, it.weight)));
    everywhere(|| {
        let merged = CLVec::from(&a).merge_by_key(&CLVec::from(&b), |it| it.tag);
        assert_holds(&merged, a.iter().merge_by(&b, |a, b| a.tag <= b.tag).copied());
        let merged = CLVec::from(tagged(&a)).merge_by_key(&CLVec::from(tagged(&b)), |it| it.0);
        assert_holds(&merged, tagged(&a).into_iter().merge_by(tagged(&b), |a, b| a.0 <= b.0));
    });
}

#[test]
fn unsorted_input_gives_only_elements_that_were_there() {
    let [a, b] = [20_000, 9000].map(|len| CLVec::from_iter(noise(len).into_iter().map(|x| x | 1)));
    everywhere(|| {
        let merged = a.merge(&b).to_vec().unwrap();
        assert!(merged.len() == 29_000 && merged.iter().all(|x| x % 2 == 1));
        assert!(a.set_union(&b).to_vec().unwrap().iter().all(|x| x % 2 == 1));
    });
}

#[test]
fn sorted_by_is_stable_at_every_length() {
    everywhere(|| {
        for_each_case(|values| {
            let ours = CLVec::from(values).sorted_by(cl!(|a, b| (b >> 20).cmp(&(a >> 20))));
            assert_holds(&ours, values.iter().copied().sorted_by(|a, b| (b >> 20).cmp(&(a >> 20))));
        });
        let records = records(&noise(SEVERAL_TILES));
        let ours = CLVec::from(&records).sorted_by(cl!(|a, b| a
            .tag
            .cmp(&b.tag)
            .then_with(|| a.corners[4].cmp(&b.corners[4]).reverse())
            .then(a.tag.cmp(&b.tag))));
        assert_holds(
            &ours,
            records
                .iter()
                .copied()
                .sorted_by(|a, b| a.tag.cmp(&b.tag).then(b.corners[4].cmp(&a.corners[4]))),
        );
    });
}

#[test]
fn a_comparison_sees_only_elements_and_loses_none() {
    everywhere(|| {
        let positive =
            CLVec::range(1..3000u32).sorted_by(cl!(|a, b| (10_000 / a).cmp(&(10_000 / b))));
        assert_holds(&positive, (1..3000).sorted_by_key(|x| 10_000 / x));
        assert_fault(
            CLVec::range(0..30u32).sorted_by(cl!(|a, b| (10_000 / a).cmp(&(10_000 / b)))).to_vec(),
            FaultKind::DivisionByZero,
        );
        for len in [50, 700, 30_000] {
            let values = noise(len);
            let ours =
                CLVec::from(&values).sorted_by(cl!(|a, b| if a.wrapping_sub(b) >= 1 << 31 {
                    Ordering::Less
                } else {
                    Ordering::Greater
                }));
            match ours.to_vec() {
                Ok(all) => assert_equal(&sorted(all), &sorted(values)),
                Err(error) => assert!(
                    matches!(error, Error::Fault { kind: FaultKind::Unordered, .. }),
                    "{error}"
                ),
            }
        }
    });
}

#[test]
fn segments_are_sorted_and_scanned() {
    let values = noise(40_000);
    let mut random = fastrand::Rng::with_seed(4);
    let mut cuts = |count: usize| sorted(Vec::from_iter((0..count).map(|_| random.u32(..=40_000))));
    let even = [1, 2, 17, 256, 5000, 20_000].map(|len| Vec::from_iter((0..=40_000).step_by(len)));
    let skewed = [vec![0], (30_000..40_000).collect()].concat();
    let all = Vec::from_iter(even.into_iter().chain([
        vec![],
        vec![7],
        vec![7, 7],
        cuts(5),
        cuts(900),
        skewed,
    ]));
    everywhere(|| {
        for offsets in &all {
            let (mut in_order, mut scanned) = (values.clone(), values.clone());
            for range in offsets.windows(2).map(|it| it[0] as usize..it[1] as usize) {
                in_order[range.clone()].sort_unstable();
                scanned[range.clone()].copy_from_slice(&running(&values[range], compose));
            }
            let (ours, offsets) = (CLVec::from(&values), CLVec::from(offsets));
            assert_holds(&ours.sorted_segments(&offsets), in_order);
            assert_holds(&ours.scan_segments(&offsets, cl!(|a, b| compose(a, b))), scanned);
        }
        let floats = CLVec::from([f32::NAN, 0.0, -0.0, 5.0, -1.0])
            .sorted_segments(&CLVec::from([0u32, 3, 5]));
        assert_same(&floats.to_vec().unwrap(), &[-0.0, 0.0, f32::NAN, -1.0, 5.0]);
        for bad in [[2u32, 1], [0, 4]].map(CLVec::from) {
            assert_fault(
                CLVec::from([1u32, 2, 3]).sorted_segments(&bad).to_vec(),
                FaultKind::IndexOutOfRange,
            );
            assert_fault(
                CLVec::from([1u32, 2, 3]).scan_segments(&bad, |a, b| a + b).to_vec(),
                FaultKind::IndexOutOfRange,
            );
        }
    });
}

#[test]
fn items_are_the_same_stored_or_fused() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut counts = |len: usize, most: u32| Vec::from_iter((0..len).map(|_| random.u32(..=most)));
    let all = [
        vec![],
        vec![0; 5000],
        counts(9000, 3),
        counts(40, 3000),
        [vec![0; 7000], vec![9000, 0, 1], vec![0; 5000]].concat(),
    ];
    everywhere(|| {
        for counts in &all {
            let items =
                || CLVec::from(counts).enumerate().flat_map(cl!(|(i, n)| (0..n).map(|k| (i, k))));
            let expected = Vec::from_iter(
                counts.iter().enumerate().flat_map(|(i, &n)| (0..n).map(move |k| (i, k))),
            );
            assert_holds(&items(), expected.clone());
            assert_holds(&items().map(|(i, k)| (k, i)), expected.iter().map(|&(i, k)| (k, i)));
        }
    });
}
