use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

#[test]
fn searches_match_iterators() {
    everywhere(|| {
        for_each_case(|values| {
            let (clvec, plain) = (CLVec::from(values), || values.iter().copied());
            for wanted in [values.first(), values.last(), Some(&5)].into_iter().flatten().copied() {
                let position = plain().position(|x| x == wanted);
                assert_eq!(clvec.position(cl!(|x| x == wanted)).unwrap(), position);
                assert_eq!(clvec.any(cl!(|x| x == wanted)).unwrap(), position.is_some());
                assert_eq!(clvec.all(cl!(|x| x == wanted)).unwrap(), plain().all(|x| x == wanted));
                let count = clvec.filter(cl!(|x| x < wanted)).count().unwrap();
                assert_eq!(count, plain().filter(|&x| x < wanted).count());
            }
        });
    });
}

#[test]
fn positions_count_only_what_a_filter_kept() {
    everywhere(|| {
        let odd = || CLVec::range(0..10_000u32).filter(cl!(|x| x % 2 == 1));
        assert_eq!(odd().position(cl!(|x| x > 9000)).unwrap(), Some(4500));
        assert_eq!((odd().get(4999).unwrap(), odd().get(5000).unwrap()), (Some(9999), None));
    });
}

#[test]
fn of_equal_keys_the_first_is_least_and_the_last_is_greatest() {
    everywhere(|| {
        for_each_case(|values| {
            let pairs = values.iter().map(|&x| x as i8).enumerate().collect_vec();
            let (clvec, plain) = (CLVec::from(&pairs), || pairs.iter().copied());
            assert_eq!(clvec.min_by_key(|(_, x)| x).unwrap(), plain().min_by_key(|&(_, x)| x));
            assert_eq!(clvec.max_by_key(|(_, x)| x).unwrap(), plain().max_by_key(|&(_, x)| x));
        });
    });
}

#[test]
fn nan_does_not_reset_a_maximum() {
    everywhere(|| {
        let values = CLVec::from([7.0, f32::NAN, 5.0]);
        assert_eq!(values.max().unwrap(), Some(7.0));
        assert_holds(&values.inclusive_scan(|a, b| a.max(b)), [7.0; 3]);
    });
}

#[test]
fn copy_to_slice_needs_the_same_length() {
    everywhere(|| {
        let mut words = [0; 5];
        CLVec::range(1..6u32).copy_to_slice(&mut words).unwrap();
        assert_mismatch(CLVec::range(0..4).copy_to_slice(&mut words));
        assert_mismatch(CLVec::range(0..6).copy_to_slice(&mut words));
        assert_eq!(words, [1, 2, 3, 4, 5]);
        CLVec::<u32>::default().copy_to_slice(&mut []).unwrap();

        let (original, mut copy) = (records(&noise(1000)), records(&[0; 1000]));
        CLVec::from(&original).rev().copy_to_slice(&mut copy).unwrap();
        assert_equal(&copy, &original.into_iter().rev().collect_vec());
    });
}
