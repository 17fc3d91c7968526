use cl_collections::prelude::*;

use crate::common::*;

fn compose((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

fn check_order_at_every_length() {
    let mut random = fastrand::Rng::with_seed(2);
    for len in awkward_lengths().into_iter().chain([5_000_011]) {
        let maps: Vec<_> = (0..len).map(|_| (random.u32(..) | 1, random.u32(..))).collect();
        let composed = CLVec::from(&maps).reduce(|(a, b), (c, d)| (a * c, b * c + d));
        assert_eq!(composed.unwrap(), maps.into_iter().reduce(compose), "{len} maps");
    }
}

#[test]
fn reduce_keeps_the_order_of_operands() {
    everywhere(|| {
        check_order_at_every_length();
        assert_eq!(CLVec::range(0..70_000).reduce(|a, _| a).unwrap(), Some(0));
        assert_eq!(CLVec::range(0..70_000).reduce(|_, b| b).unwrap(), Some(69_999));
    });
}

#[test]
fn an_operator_only_sees_neighbours_and_no_padding() {
    everywhere(|| {
        for len in awkward_lengths() {
            let spans = CLVec::range(1..=len).map(|i| (i, i + 1));
            let whole = spans.reduce(cl!(|(start, end), (next, last)| {
                assert!(end == next);
                (start, last)
            }));
            assert_eq!(whole.unwrap(), (len > 0).then_some((1, len + 1)));
        }
    });
}

#[test]
fn built_in_reduces_match_iterators() {
    let mut random = fastrand::Rng::with_seed(3);
    for len in awkward_lengths() {
        let values: Vec<_> = (0..len).map(|_| random.i16(..) | 1).collect();
        everywhere(|| {
            let (clvec, plain) = (CLVec::from(&values), || values.iter().copied());
            assert_eq!(clvec.sum().unwrap(), plain().fold(0, i16::wrapping_add));
            assert_eq!(clvec.product().unwrap(), plain().fold(1, i16::wrapping_mul));
            assert_eq!(
                (clvec.min().unwrap(), clvec.max().unwrap()),
                (plain().min(), plain().max())
            );
        });
    }
}

#[test]
fn tuples_add_by_component_and_compare_by_field() {
    everywhere(|| {
        let values =
            CLVec::from([(2u8, 0.5f32, [1i64, 2]), (200, 4.0, [3, 4]), (200, 1.0, [1, 1])]);
        assert_eq!(values.sum().unwrap(), (146, 5.5, [5, 7]));
        assert_eq!(values.product().unwrap(), (128, 2.0, [3, 8]));
        let pairs = values.map(|(a, b, _)| (a, b));
        assert_eq!(
            (pairs.min().unwrap(), pairs.max().unwrap()),
            (Some((2, 0.5)), Some((200, 4.0)))
        );
        let flags = CLVec::from([true, false, true]);
        assert_eq!((flags.min().unwrap(), flags.max().unwrap()), (Some(false), Some(true)));
    });
}

#[test]
fn floats_skip_nan_and_keep_the_sign_of_zero() {
    everywhere(|| {
        let mixed = CLVec::from([7.0, f32::NAN, 5.0]);
        assert_eq!((mixed.min().unwrap(), mixed.max().unwrap()), (Some(5.0), Some(7.0)));
        assert!(CLVec::repeat_n(f32::NAN, 5000).max().unwrap().unwrap().is_nan());
        for len in [0, 5000] {
            let plain: f32 = vec![-0.0f32; len].into_iter().sum();
            assert_eq!(CLVec::repeat_n(-0.0f32, len).sum().unwrap().to_bits(), plain.to_bits());
        }
    });
}

fn check_float_sum_error() {
    let len = 1usize << 28;
    let exact = f64::from(0.1f32) * len as f64;
    let bound = f64::from(len.ilog2() + 32) * f64::from(f32::EPSILON) * exact;
    let sum = CLVec::repeat_n(0.1f32, len).sum().unwrap();
    assert!((f64::from(sum) - exact).abs() <= bound, "{sum} is not within {bound} of {exact}");
}

#[test]
fn a_long_float_sum_meets_its_error_bound() {
    everywhere(check_float_sum_error);
}

#[test]
fn a_float_sum_has_the_same_bits_at_any_thread_count_and_simd_level() {
    let mut random = fastrand::Rng::with_seed(4);
    let values = CLVec::from_iter((0..1_000_003).map(|_| random.f32() * 1000.0));
    let bits = || values.map(|x| x.cos()).sum().unwrap().to_bits();
    everywhere(|| {
        assert!(
            (0..20).map(|_| bits()).collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1])
        )
    });

    let expected = Device::host().install(bits);
    for (threads, host) in [1, 3, 8].into_iter().zip(hosts().iter().cycle()) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| host.install(bits)), expected, "{threads} threads on {host}");
    }
}

#[test]
fn groups_of_one_work() {
    pretending(
        |device| (device.kind, device.largest_group) = (DeviceKind::DiscreteGpu, 1),
        |_| {
            assert_eq!(CLVec::range(1..=1000).sum().unwrap(), 500_500);
            assert_eq!(CLVec::range(0..5).map(|x| x * x).to_vec().unwrap(), [0, 1, 4, 9, 16]);
            check_order_at_every_length();
            check_float_sum_error();
        },
    );
}

#[test]
fn a_sum_of_more_than_four_billion_elements_needs_no_memory() {
    let len = (1u64 << 32) + 5;
    // A CPU that stands in for a GPU would only repeat the other's work, slowly.
    let is_quick = |device: &Device| {
        capabilities(device).is_none_or(|it| it.kind != DeviceKind::IntegratedGpu)
    };
    on_suitable_devices("a CPU or a discrete GPU", is_quick, |device| {
        assert_eq!(
            CLVec::range(0..len).sum().unwrap(),
            (u128::from(len) * u128::from(len - 1) / 2) as u64
        );
        assert!(counters(device).most_bytes_held.get() < 16 << 20);
    });
}

#[test]
fn a_hashed_sum_of_eight_billion_elements_holds_under_16_mib() {
    let len = 1u64 << 33;
    // Only a GPU is quick enough. The hash permutes each 2^32 values, so the sum is known.
    let is_quick =
        |device: &Device| capabilities(device).is_some_and(|it| it.kind == DeviceKind::DiscreteGpu);
    on_suitable_devices("a discrete GPU", is_quick, |device| {
        let hash = |x: cl_collections::Val<u64>| {
            let scattered = x.cast::<u32>() * 0x9E37_79B1;
            (scattered ^ (scattered >> 16)).cast::<u64>()
        };
        assert_eq!(CLVec::range(0..len).map(hash).sum().unwrap(), u64::from(u32::MAX) << 32);
        let held = counters(device).most_bytes_held.get();
        println!("held {held} bytes on {device}");
        assert!(held < 16 << 20);
    });
}
