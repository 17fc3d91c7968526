//! `CLScalar`, and results that share a pass.

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use crate::common::*;

fn passes_of<R>(device: &Device, work: impl FnOnce() -> R) -> (R, u64) {
    let (before, result) = (counters(device).passes.get(), work());
    (result, counters(device).passes.get() - before)
}

fn visits_of<R>(device: &Device, work: impl FnOnce() -> R) -> (R, u64) {
    let (before, result) = (counters(device).elements_visited.get(), work());
    (result, counters(device).elements_visited.get() - before)
}

#[test]
fn lazy_reduces_match_std() {
    everywhere(|| {
        for len in [0, 1, 700, 70_001] {
            let plain = Vec::from_iter((0..len).map(|i: i32| i.wrapping_mul(7919) % 1000 - 300));
            let all = CLVec::from(&plain);
            let odd = Vec::from_iter(plain.iter().copied().filter(|x| x % 2 != 0));
            for (v, plain) in [(all.filter(cl!(|x| x % 2 != 0)), odd), (all, plain)] {
                let ours = v.lazy_sum().zip(&v.lazy_count()).zip(&v.lazy_min().zip(&v.lazy_max()));
                let items = || plain.iter().copied();
                assert_eq!(
                    ours.get(),
                    Ok(((items().sum(), plain.len()), (items().min(), items().max())))
                );
            }
        }
    });
}

#[test]
fn a_lazy_reduce_uses_its_start_once_and_keeps_the_order() {
    everywhere(|| {
        for len in [0, 5000u32] {
            let maps = CLVec::range(0..len).map(|i| (2 * i + 1, i));
            let composed = maps.lazy_reduce((3, 4), |(a, b), (c, d)| (a * c, b * c + d));
            let plain =
                (0..len).fold((3u32, 4u32), |(a, b), i| (a * (2 * i + 1), b * (2 * i + 1) + i));
            assert_eq!(composed.get(), Ok(plain));
        }
    });
}

#[test]
fn scalars_have_arithmetic() {
    everywhere(|| {
        let (v, two) = (CLVec::from([1i32, 2, 3]), CLScalar::from(2));
        let mut total = v.lazy_sum();
        assert_eq!((-(&total * &two) + 20 % &total - 1).get(), Ok(-11));
        total /= &two;
        assert_eq!((&total - &v * &total).to_vec(), Ok(vec![0, -3, -6]));
        assert_eq!(v.map(cl!(|x| x < total.value())).to_vec(), Ok(vec![true, true, false]));
        let largest = v.lazy_max();
        assert_eq!(v.map(cl!(|x| largest.value().unwrap_or(0) - x)).to_vec(), Ok(vec![2, 1, 0]));
        assert_same(&[CLVec::<f32>::from([]).lazy_sum().get().unwrap()], &[-0.0]);
    });
}

#[test]
fn an_error_shows_at_the_read_that_needs_the_value() {
    everywhere(|| {
        let v = CLVec::from([1, 0]);
        let (bad, good) = (v.map(|x| 10 / x).lazy_sum(), v.lazy_sum());
        let is_fault =
            |error| matches!(error, Error::Fault { kind: FaultKind::DivisionByZero, .. });
        assert!(is_fault(good.zip(&bad).get().unwrap_err()));
        assert!(is_fault((&v * &bad).to_vec().unwrap_err()));
        assert_eq!(good.get(), Ok(1));
        let unequal = (&v + &CLVec::from([1])).lazy_sum() + 1;
        assert!(matches!((&v * &unequal).sum(), Err(Error::LengthMismatch { .. })));
    });
}

#[test]
fn a_scalar_feeds_the_next_kernel_with_no_launch_and_no_transfer() {
    on_fresh_devices(|device| {
        let v = CLVec::from([3.0f32, 4.0]).eval().unwrap();
        let unit = &v / (&v * &v).lazy_sum().map(|squares| squares.sqrt());
        assert_eq!(passes_of(device, || unit.eval().unwrap()).1, 2);
        assert_eq!(
            (counters(device).launches.get(), counters(device).bytes_downloaded.get()),
            (2, 0)
        );
        assert_eq!(unit.to_vec(), Ok(vec![0.6, 0.8]));
    });
}

#[test]
fn reduces_that_are_read_together_share_a_pass_and_keep_their_bits() {
    const LEN: u64 = 300_007;
    on_fresh_devices(|device| {
        let v = CLVec::<f32>::random(1, LEN as usize).eval().unwrap();
        let together =
            v.lazy_sum().zip(&(&v * &v).lazy_sum()).zip(&v.lazy_min().zip(&v.lazy_max()));
        let (together, visits) = visits_of(device, || together.get().unwrap());
        let sums = (v.sum().unwrap(), (&v * &v).sum().unwrap());
        assert_eq!(together, (sums, (v.min().unwrap(), v.max().unwrap())));
        assert!(visits <= LEN + 1, "{visits}");
    });
}

#[test]
fn a_kept_value_shares_the_pass_of_its_reduce() {
    on_fresh_devices(|device| {
        let squares = CLVec::range(0..70_001u32).map(|x| x * x);
        let plain = Vec::from_iter((0..70_001u32).map(|x| x * x));
        assert_eq!(squares.max(), Ok(plain.iter().copied().max()));
        assert_eq!(passes_of(device, || squares.sum()), (Ok(plain.iter().sum()), 1));
        assert_eq!(passes_of(device, || squares.to_vec()), (Ok(plain), 0));
    });
}

#[test]
fn one_pass_stores_both_halves_of_a_partition() {
    on_fresh_devices(|device| {
        for (len, step) in [(1, 2), (5000, 1), (5000, 1000), (70_001, 3u32)] {
            let (kept, rest) =
                CLVec::range(0..len).map(|x| (x, x * 3)).partition(cl!(|(x, _)| x % step == 0));
            let (halves, passes) =
                passes_of(device, || (kept.to_vec().unwrap(), rest.to_vec().unwrap()));
            assert_eq!(halves, (0..len).map(|x| (x, x * 3)).partition(|(x, _)| x % step == 0));
            assert_eq!(passes, 1);
        }
    });
}

#[test]
fn reading_a_scalar_changes_no_later_result() {
    everywhere(|| {
        let [first, second] = [false, true].map(|reads| {
            let step = |it: &CLScalar<(i32, f32)>| it.map(|(n, x)| (n, (x * 0.37).exp()));
            let divide = |it: &CLScalar<i32>| it.map(|n| 10 / n);
            let (start, quotient) = (step(&CLScalar::from((0, 1.3))), divide(&CLScalar::from(0)));
            if reads {
                assert!(start.get().is_ok() && quotient.get().is_err());
            }
            let next = step(&start);
            let sums = CLVec::from([0.0f32]).fast_math().map(|x| x + next.value().1);
            (sums.to_vec(), (CLVec::from([]) + divide(&quotient)).to_vec().is_ok())
        });
        assert_eq!(first, second);
    });
}
