//! No result, error or bit depends on what was read before.

use cl_collections::prelude::*;

use crate::common::*;

#[test]
fn an_element_that_nobody_reads_never_faults() {
    everywhere(|| {
        let quotients = CLVec::from([1, 2, 0]).map(|x| 10 / x);
        for _ in 0..3 {
            assert_eq!(quotients.get(0), Ok(Some(10)));
            assert_eq!(quotients.take(2).sum(), Ok(15));
            assert_says(quotients.sum(), &["zero"]);
        }
    });
}

/// Multiples of 2^-24, so that an `f64` holds their sum exactly.
fn fractions(seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..50_001).map(|_| random.u32(..1 << 24) as f32 / (1 << 24) as f32).collect()
}

#[test]
fn a_filters_sum_is_the_nearest_float_whoever_else_reads_it() {
    everywhere(|| {
        for plain in (0..8).map(fractions) {
            let exact: f64 = plain.iter().filter(|&&x| x > 0.3).map(|&x| f64::from(x)).sum();
            let kept = CLVec::from(plain).filter(cl!(|x| x > 0.3));
            let squares = || kept.map(|x| x * x).sum().unwrap().to_bits();
            let first = squares();
            std::thread::scope(|scope| {
                scope.spawn(|| kept.to_vec().unwrap());
                (0..3).for_each(|_| assert_eq!(kept.sum(), Ok(exact as f32)));
            });
            assert_eq!([squares(), squares()], [first; 2]);
        }
    });
}

#[test]
fn a_filters_sum_survives_cancellation_and_ties() {
    let (half_ulp, infinity) = (f32::EPSILON / 2.0, f32::INFINITY);
    let narrow: [(&[f32], f32); 8] = [
        (&[1e30, 1.0, -1e30], 1.0),
        (&[1.0, half_ulp], 1.0),
        (&[1.0, half_ulp, 1e-30], 1.0 + f32::EPSILON),
        (&[-1.0, -half_ulp, -1e-30], -1.0 - f32::EPSILON),
        (&[f32::MAX, f32::MAX, -f32::MAX], f32::MAX),
        (&[1.0, -infinity], -infinity),
        (&[infinity, -infinity], f32::NAN),
        (&[-0.0, -0.0], -0.0),
    ];
    let wide: [(&[f64], f64); 4] = [
        (&[1e300, 3.0, 1e150, -1e300, -1e150], 3.0),
        (&[1.0, f64::EPSILON / 2.0, 1e-300], 1.0 + f64::EPSILON),
        (&[5e-324, 1.0, 5e-324, -1.0], 1e-323),
        (&[2.5, -2.5], 0.0),
    ];
    everywhere(|| {
        for (terms, sum) in narrow {
            assert_same(&[CLVec::from(terms).filter(cl!(|x| x != 7.0)).sum().unwrap()], &[sum]);
        }
        for (terms, sum) in wide {
            assert_same(&[CLVec::from(terms).filter(cl!(|x| x != 7.0)).sum().unwrap()], &[sum]);
        }
    });
}

type Floats = CLVec<f32>;

/// Some of these round, and some fault on a few elements.
const STEPS: &[fn(&Floats, &Floats) -> Floats] = &[
    |a, _| a.map(|x| x * 1.7 + 0.1),
    |a, _| a.map(cl!(|x| x + (100 / (x.to_bits() % 3001)) as f32)),
    |a, _| a.map(cl!(|x| (0..x.to_bits() % 4).fold(x, |y, _| y * 0.9))),
    |a, _| a.filter(cl!(|x| x.to_bits() % 7 > 1)),
    |a, b| a.zip(b).map(|(a, b)| a * 0.3 + b),
    |a, b| a.chain(b),
    |a, _| a.take(300),
    |a, _| a.skip(7),
    |a, _| a.step_by(3),
    |a, _| a.rev(),
    |a, _| a.inclusive_scan(|a, b| a + b),
    |a, _| a.sorted(),
    |a, _| a.submit(),
];

/// It gives bits, or nothing if it fails.
type Read = fn(&Floats) -> Option<Vec<u32>>;

const READS: &[Read] = &[
    |v| Some(v.to_vec().ok()?.iter().map(|x| x.to_bits()).collect()),
    |v| Some(vec![v.sum().ok()?.to_bits()]),
    |v| Some(Vec::from_iter(v.get(5).ok()?.map(f32::to_bits))),
    |v| Some(Vec::from_iter(v.reduce(cl!(|a, b| a + b + a * b * 1e-9)).ok()?.map(f32::to_bits))),
    |v| Some(vec![v.len().ok()? as u32]),
    |v| v.eval().ok().map(|_| Vec::new()),
];

fn random_graph(seed: u64) -> Vec<Floats> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut values = vec![CLVec::from(&fractions(seed % 16)[..random.usize(1..3000)])];
    for _ in 0..random.usize(2..8) {
        let [a, b] = [2, 8]
            .map(|reach| &values[random.usize(values.len().saturating_sub(reach)..values.len())]);
        values.push(random.choice(STEPS).unwrap()(a, b));
    }
    values
}

/// Each read of a graph that others have read and dropped parts of, against that of a new graph.
fn check_orders(seed: u64, reads: usize) {
    let mut random = fastrand::Rng::with_seed(!seed);
    let mut clones = Vec::from_iter(random_graph(seed).into_iter().enumerate());
    for turn in 0..reads {
        let (at, read) = (random.usize(..clones.len()), random.usize(..READS.len()));
        let (number, clone) = clones[at].clone();
        let fresh = random_graph(seed).swap_remove(number);
        let (actual, expected) = (READS[read](&clone), READS[read](&fresh));
        let context = format!("seed {seed}, turn {turn}: read {read} of value {number}");
        assert_eq!(actual.is_some(), expected.is_some(), "{context}");
        assert!(actual == expected, "{context}");
        if clones.len() > 1 && random.u8(..4) == 0 {
            clones.swap_remove(at);
        }
    }
}

#[test]
fn clones_read_in_any_order_give_the_same_bits_and_faults() {
    everywhere(|| (0..2).for_each(|seed| check_orders(seed, 8)));
}

#[test]
fn many_more_match_on_the_host() {
    on(&Device::host(), || (0..1500).for_each(|seed| check_orders(seed, 12)));
}

#[test]
fn a_scan_of_a_pending_sort_is_reduced() {
    everywhere(|| {
        let running = CLVec::from([3u32, 1, 2]).sorted().inclusive_scan(|a, b| a + b);
        assert_eq!(running.max(), Ok(Some(6)));
    });
}

#[test]
fn a_loop_runs_only_on_the_elements_that_are_read() {
    everywhere(|| {
        let steps_of = |starts: &CLVec<u32>| {
            starts.map(cl!(|start| {
                let (mut n, mut steps) = (start, 0u32);
                while n != 1 {
                    n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
                    steps += 1;
                }
                steps
            }))
        };
        let steps = steps_of(&CLVec::range(0..100));
        (0..3).for_each(|_| assert_eq!(steps.skip(1).max(), Ok(Some(118))));
        // Five takes five steps.
        let rounds = (0..10).fold(CLVec::from([0, 5]), |starts, _| steps_of(&starts));
        assert_eq!(rounds.get(1), Ok(Some(5)));
        let pieces = (0..9).fold(steps, |all, _| CLVec::from([7]).chain(&all));
        assert_eq!(pieces.get(0), Ok(Some(7)));
    });
}

#[test]
fn two_threads_read_the_same_segments() {
    everywhere(|| {
        let (ones, offsets) = (CLVec::repeat_n(1u32, 40_000), CLVec::range(0..=20_000u32) * 2);
        for _ in 0..20 {
            let sums = ones.reduce_segments(&offsets, 0, |a, b| a + b);
            let read = || assert_eq!(sums.to_vec(), Ok(vec![2; 20_000]));
            std::thread::scope(|scope| (scope.spawn(read), read()).1);
        }
    });
}

/// Of this device, an eighth is 1 MiB.
fn on_small_devices(test: impl Fn(&Device)) {
    pretending(|it| (it.largest_allocation, it.memory) = (8 << 20, 8 << 20), test);
}

#[test]
fn what_is_kept_goes_by_its_real_size() {
    on_small_devices(|device| {
        let items = CLVec::from([1u32 << 20]).flat_map(cl!(|n| 0..n));
        (0..3).for_each(|_| assert_eq!(items.max(), Ok(Some((1 << 20) - 1))));
        assert!(device.counters().most_bytes_held < 1 << 20, "{:?}", device.counters());

        let few = CLVec::range(0..1u32 << 20).filter(cl!(|x| x % 100 == 0));
        let factors = few.map(cl!(|x| 1.0 + (x % 7) as f32 * 1e-5));
        let first = factors.product().unwrap();
        assert_eq!(factors.eval().unwrap().product(), Ok(first));
    });
}

#[test]
fn the_longest_sort_can_be_explained() {
    everywhere(|| assert!(CLVec::range(0..i64::MAX).sorted().explain().contains("radix")));
}
