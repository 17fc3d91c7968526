//! Arithmetic on whole collections.

use cl_collections::prelude::*;
use cl_collections::vector::F32x2;
use cl_collections::{Error, FaultKind};
use shapes::Point;

use crate::common::*;

#[test]
fn each_operator_works_with_each_kind_of_operand() {
    macro_rules! check {
        ($($op:tt $assign:tt),*) => {$(
            let (xs, ys) = ([7i32, -9, 100], [2, 4, -7]);
            let (x, y) = (CLVec::from(xs), CLVec::from(ys));
            let pairs: Vec<_> = xs.iter().zip(ys).map(|(x, y)| x $op y).collect();
            for result in [&x $op &y, x.clone() $op &y, &x $op y.clone(), x.clone() $op y.clone()] {
                assert_eq!(result.to_vec().unwrap(), pairs);
            }
            assert_eq!((&x $op 3).to_vec().unwrap(), xs.map(|x| x $op 3));
            assert_eq!((50 $op &x).to_vec().unwrap(), xs.map(|x| 50 $op x));
            assert_eq!((50 $op x.clone()).to_vec().unwrap(), xs.map(|x| 50 $op x));

            let mut changed = x.clone();
            changed $assign &y;
            changed $assign 3;
            assert_eq!(changed.to_vec().unwrap(), Vec::from_iter(pairs.iter().map(|x| x $op 3)));
            assert_eq!(x.to_vec().unwrap(), xs);
        )*};
    }
    everywhere(|| {
        check!(+ +=, - -=, * *=, / /=, % %=);
        assert_same(&(-CLVec::from([1.5f32, 0.0])).to_vec().unwrap(), &[-1.5, -0.0]);
    });
}

#[test]
fn operators_fuse_into_one_pass() {
    fn distance_squared<T: Float>(a: &CLVec<T>, b: &CLVec<T>, scale: T) -> T {
        let difference = (a - b) * scale;
        (&difference * &difference).sum().unwrap()
    }
    on_fresh_devices(|device| {
        let (a, b) = (CLVec::from([4.0f32, 6.0]), CLVec::from([1.0, 2.0]));
        assert_eq!(distance_squared(&a, &b, 2.0), 100.0);
        assert_eq!(counters(device).passes.get(), 1);
    });
}

#[test]
fn vectors_and_marked_types_have_their_operators() {
    everywhere(|| {
        let points = CLVec::from([Point { x: 1, y: 2 }]);
        let moved = &points + &points + Point { x: 10, y: 20 };
        assert_eq!(moved.to_vec().unwrap(), [Point { x: 12, y: 24 }]);
        let vectors = CLVec::from([F32x2::splat(3.0)]);
        assert_eq!((-(&vectors * &vectors)).to_vec().unwrap(), [F32x2::splat(-9.0)]);
    });
}

#[test]
fn unequal_lengths_and_division_by_zero_are_errors() {
    everywhere(|| {
        let values = CLVec::from([1, 0]);
        let error = (&values + CLVec::from([1])).to_vec().unwrap_err();
        assert!(matches!(error, Error::LengthMismatch { left: 2, right: 1, .. }));
        let error = (1i32 / values).to_vec().unwrap_err();
        assert!(matches!(error, Error::Fault { kind: FaultKind::DivisionByZero, .. }));
    });
}
