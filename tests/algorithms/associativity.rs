//! An operator that is plainly not associative is refused, and no good one is.

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Error, Result};
use half::f16;

#[track_caller]
fn assert_refused<T>(result: Result<T>) {
    let error = result.err().expect("it is refused");
    assert!(matches!(error, Error::Closure { .. }) && error.to_string().contains("`map` first"));
}

#[test]
fn a_fold_is_refused_by_every_method() {
    let numbers = CLVec::range(1..=10);
    let (pairs, mut target) = (numbers.map(|x| (x % 2, x)), CLVec::from([0]));
    assert_refused(numbers.reduce(|a, b| a + b * b));
    assert_refused(numbers.reduce(|a, b| a + b.pow(2)));
    assert_refused(numbers.map(|x| x.cast::<f32>()).reduce(|a, b| a + b.powi(2)));
    assert_refused(numbers.inclusive_scan(|a, b| a - b).to_vec());
    assert_refused(numbers.exclusive_scan(0, |a, _| a + 1).to_vec());
    assert_refused(numbers.reduce_chunks(3, |a, b| (a + b) / 2).to_vec());
    assert_refused(numbers.reduce_segments(&CLVec::from([0, 5]), 0, |a, b| a - b).to_vec());
    assert_refused(pairs.reduce_by_key(|a, _| a + 1).to_vec());
    assert_refused(pairs.reduce_runs(|a, b| a - b).to_vec());
    assert_refused(pairs.scan_runs(|a, b| a - b).to_vec());
    assert_refused(
        target.scatter_reduce(&CLVec::from([0; 3]), &CLVec::from([1, 2, 3]), |a, b| a - b),
    );
    assert_eq!(target.to_vec(), Ok(vec![0]));

    let sharded = Cluster::new([Device::host()]).split(pairs.clone());
    assert_refused(sharded.reduce(|a, b| (a.0, a.1 - b.1)));
    assert_refused(sharded.scan_runs(|a, b| a - b).len());
    assert_refused(sharded.reduce_by_key(|a, b| a - b).len());
}

macro_rules! each {
    ($check:ident: $($elements:expr => [$($op:expr),* $(,)?])*) => {$($(
        $check(CLVec::from($elements).reduce(cl!($op)).map_err(|error| (stringify!($op), error)));
    )*)*};
}

type Outcome<T> = std::result::Result<Option<T>, (&'static str, Error)>;

#[test]
fn what_is_plainly_not_associative_is_refused() {
    #[track_caller]
    fn check<T>(outcome: Outcome<T>) {
        assert_refused(outcome.map_err(|(_, error)| error));
    }
    let base = 10;
    each!(check:
        [1i32, 2, 3] => [
            |a, b| a * base + b, |a, b| a / b, |a, b| a + b.abs(), |a, b| a.max(b.abs()),
            |a, b| a + (b > 2) as i32, |a, b| a.wrapping_mul(31) ^ b, |a, b| (a + b) >> 1,
            |mut a, b| { a += b * b; a }, |a, b| a + if b > 5 { 1 } else { 0 }, |a, b| (a * 31 + b) % 1009,
        ]
        [1u8, 2, 3] => [|a, b| a - b, |a, b| a.saturating_sub(b), |a, b| a.rotate_left(1) ^ b]
        [1f32, 2.0] => [
            |a, b| 0.9 * a + 0.1 * b, |a, b| a + b.sqrt(), |a, b| (a * b).sqrt(), |a, b| (a - b).abs(),
            |a, b| b.mul_add(b, a),
        ]
        [f16::ONE; 2] => [|a, b| a - b]
        [(1f64, 1u32); 2] => [|(sum, n), (x, _)| (sum + x, n + 1)]
        [(1f64, 1f64); 2] => [|a, b| (a.0 + b.0, a.1 + b.0 * b.0)]
    );
}

#[test]
fn an_operator_that_is_associative_on_its_values_is_accepted() {
    fn check<T>(outcome: Outcome<T>) {
        assert!(outcome.unwrap().is_some());
    }
    let (one, modulus) = (1, 7);
    Device::host().install(|| {
        each!(check:
            [1i32, 2, 3] => [
                |a, _| a, |_, b| b, |a, b| a * one + b, |a, b| a + b + 1, |a, b| a + b - a * b,
                |a, b| (a + b) % modulus, |a, b| a * b % modulus, |a, b| (a + b).min(5),
                |a, b| if a + b >= modulus { a + b - modulus } else { a + b },
                |a, b| a.saturating_add(b), |a, b| a.abs().max(b.abs()), |a, b| a * b / 100,
                |a, b| (a >> 8) * (b >> 8), |a, b| a | (b & 6), |a, b| (a + b) & 255,
                |mut a, mut b| { while b != 0 { (a, b) = (b, a % b) } a }, |mut a, b| { a += b; a },
            ]
            [1u8, 2] => [|a, b| a + b + 255, |a, b| a + b * 255 * 255, |a, b| a ^ !b]
            [1f32, 2.0] => [
                |a, b| a.hypot(b), |a, b| (a.exp() + b.exp()).ln(), |a, b| a * b / (a + b),
                |a, b| (a + b) / (1.0 + a * b), |a, b| 1.0 - (1.0 - a) * (1.0 - b),
                |a, b| (a + b + (a - b).abs()) / 2.0,
            ]
            [f16::ONE; 2] => [|a, b| a + b, |a, b| a * b + a + b]
            [(1f32, 0f32); 2] => [
                |(a, b), (c, d)| (a * c, b * c + d),
                |(a, b), (c, d)| (a * c - b * d, a * d + b * c),
                |(n, a), (m, b)| (n + m, (n * a + m * b) / (n + m)),
                // Rotations, kept near unit length by one step of Newton's method.
                |(a, b), (c, d)| {
                    let (x, y) = (a * c - b * d, a * d + b * c);
                    let scale = (3.0 - x * x - y * y) / 2.0;
                    (x * scale, y * scale)
                },
            ]
        );
    });
}
