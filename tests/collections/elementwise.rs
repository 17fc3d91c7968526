use cl_collections::Error;
use cl_collections::prelude::*;

use crate::common::*;

#[test]
fn the_first_example_is_within_its_error_bound() {
    let mut random = fastrand::Rng::with_seed(1);
    let any_bits = std::iter::repeat_with(|| f32::from_bits(random.u32(..))).take(100_000);
    let input: Vec<_> = (0..100_000).map(|i| i as f32).chain(any_bits).collect();
    everywhere(|| {
        let clvec = CLVec::from(&input);
        #[rustfmt::skip]
        let cosines = clvec.map(|x| (x/100.0).cos());
        for (x, cosine) in input.iter().zip(cosines.to_vec().unwrap()) {
            assert!(ulps(cosine, f64::from(x / 100.0).cos()) <= 4, "cos({x} / 100) gave {cosine}");
        }
    });
}

#[test]
fn sine_and_cosine_are_exact_at_their_crests_and_zeros() {
    everywhere(|| {
        let angles = CLVec::from([0.0, -0.0, std::f32::consts::FRAC_PI_2]);
        let expected = [(0.0, 1.0), (-0.0, 1.0), (1.0, -4.371_139e-8)];
        assert_same(&angles.map(|x| (x.sin(), x.cos())).to_vec().unwrap(), &expected);
    });
}

#[test]
fn division_by_a_captured_number_is_exact() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut any = |keep: u32, set: u32| f32::from_bits(random.u32(..) & keep | set);
    // Half are of moderate size, where a GPU multiplies by the reciprocal.
    let dividends: Vec<_> = (0..1 << 15)
        .flat_map(|_| [any(!0, 0), any(0x87ff_ffff, 0x3800_0000)])
        .chain([0.0, -0.0])
        .collect();
    let edges = [100.0, 3.0, 0.0, f32::INFINITY, f32::MAX, 1e-42, 2f32.next_down()];
    let divisors: Vec<_> = (0..200).map(|_| any(0xbfff_ffff, 0x2000_0000)).chain(edges).collect();
    everywhere(|| {
        let clvec = CLVec::from(&dividends);
        for &divisor in &divisors {
            for (x, quotient) in dividends.iter().zip(clvec.map(|x| x / divisor).to_vec().unwrap())
            {
                let is_same = quotient.to_bits() == (x / divisor).to_bits()
                    || (quotient.is_nan() && (x / divisor).is_nan());
                assert!(is_same, "{x:e} / {divisor:e} gave {quotient:e}");
            }
        }
    });
}

#[test]
fn offsets_keep_all_64_bits_whatever_the_arguments() {
    let table: Vec<_> = (0..1000).collect();
    let plain = |i: usize, scale: usize, shift: usize| {
        table.get(i.wrapping_mul(scale).wrapping_sub(shift) / 2).copied()
    };
    everywhere(|| {
        let clvec = CLVec::from(&table);
        for (scale, shift) in
            [(3, 0), (3, 5), (1 << 32, 0), ((1 << 32) + 1, 1 << 32), (usize::MAX, usize::MAX - 99)]
        {
            let found = CLVec::range(0..1000usize)
                .map(cl!(|i| clvec.get((i * scale - shift) / 2).copied()));
            assert_same(
                &found.to_vec().unwrap(),
                &Vec::from_iter((0..1000).map(|i| plain(i, scale, shift))),
            );
            let before =
                CLVec::range(0..1000usize).map(cl!(|i| clvec.get(i * scale - shift).copied()));
            let expected = (0..1000usize)
                .map(|i| table.get(i.wrapping_mul(scale).wrapping_sub(shift)).copied());
            assert_same(&before.to_vec().unwrap(), &Vec::from_iter(expected));
        }
    });
}

#[test]
fn map_covers_every_length() {
    everywhere(|| {
        for len in awkward_lengths() {
            let values: Vec<_> = (0..len as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
            let expected: Vec<_> =
                values.iter().map(|&x| (x >> 3, x as u8, f64::from(x) / 2.0)).collect();
            let mapped =
                CLVec::from(values).map(|x| (x >> 3, x.cast::<u8>(), x.cast::<f64>() / 2.0));
            assert_same(&mapped.to_vec().unwrap(), &expected);
        }
    });
}

#[test]
fn unsuffixed_numbers_infer() {
    everywhere(|| {
        assert_eq!(
            CLVec::from(vec![0.0, 100.0]).map(|x| (x / 100.0).sqrt()).to_vec().unwrap(),
            [0.0, 1.0]
        );
        assert_eq!(CLVec::range(0..3).map(|x| x * 2 + 1).to_vec().unwrap(), [1, 3, 5]);
        assert_eq!(CLVec::from([1f32]).map(|x| 2.0 - x).to_vec().unwrap(), [1.0]);
    });
}

#[test]
fn cl_closures_bind_branch_cast_and_capture() {
    let (threshold, gain) = (3, 0.5f32);
    let plain = |x: i32| {
        let scaled = x as f32 * gain;
        if x > threshold && x != 7 { scaled } else { -scaled }
    };
    everywhere(|| {
        let staged = CLVec::range(-5..10).map(cl!(|x| {
            let scaled = x as f32 * gain;
            if x > threshold && x != 7 { scaled } else { -scaled }
        }));
        assert_same(&staged.to_vec().unwrap(), &Vec::from_iter((-5..10).map(plain)));
    });
}

#[test]
fn captures_are_snapshots() {
    everywhere(|| {
        let (mut offset, mut table) = (1, vec![10, 20]);
        let shifted = CLVec::range(0..2usize).map(cl!(|i| table[i] + offset));
        (offset, table[0]) = (100, 0);
        assert_eq!((shifted.to_vec().unwrap(), offset, table[0]), (vec![11, 21], 100, 0));
    });
}

#[test]
fn zip_stops_at_the_shorter_and_zip_eq_refuses() {
    everywhere(|| {
        let (long, short) = (CLVec::from([1, 2, 3]), CLVec::from([0.5f32, 1.5]));
        assert_eq!(long.zip(&short).to_vec().unwrap(), [(1, 0.5), (2, 1.5)]);
        assert_eq!(short.zip(&long).unzip().1.to_vec().unwrap(), [1, 2]);
        assert_eq!(long.zip_eq(&long).map(|(a, b)| a * b).sum().unwrap(), 14);
        let uneven = long.zip_eq(&short).map(|(a, _)| a).enumerate();
        for error in [
            uneven.len().unwrap_err(),
            uneven.to_vec().unwrap_err(),
            uneven.submit().get(0).unwrap_err(),
        ] {
            assert!(matches!(error, Error::LengthMismatch { left: 3, right: 2, .. }));
        }
    });
}

#[test]
fn get_reads_pending_and_stored_elements() {
    everywhere(|| {
        let pairs = || CLVec::range(0..1000).map(|x| (x * x, [x.cast::<u8>(); 3]));
        for clvec in [pairs(), pairs().submit(), pairs().eval().unwrap()] {
            assert_eq!(clvec.get(999).unwrap(), Some((998_001, [231; 3])));
            assert_eq!(clvec.get(2).unwrap(), Some((4, [2; 3])));
            assert_eq!(clvec.get(1000).unwrap(), None);
        }
    });
}

#[test]
fn generic_code_runs_for_each_type() {
    fn norm<T: Float>(values: &CLVec<T>, scale: T) -> T {
        values.map(|x| (x * scale).powi(2)).sum().unwrap().sqrt()
    }
    everywhere(|| {
        assert_eq!(norm(&CLVec::from([3f32, 4.0]), 2.0), 10.0);
        assert_eq!(norm(&CLVec::from([3f64, 4.0]), 0.5), 2.5);
    });
}

#[test]
fn operands_on_different_devices_follow_the_receiver() {
    on_fresh_devices(|first| {
        for second in devices().iter().map(|device| pretend(device, |_| {})) {
            let passes = || (counters(first).passes.get(), counters(&second).passes.get());
            let before = passes();
            let left = CLVec::range(0..100).map(|x| x + 1);
            let right = CLVec::range(0..100).to_device(&second).map(|x| x * 2);
            assert_eq!(left.zip(&right).map(|(a, b)| a + b).sum().unwrap(), 5050 + 9900);
            assert_eq!(passes(), (before.0 + 1, before.1 + 1));
        }
    });
}

#[test]
fn a_collection_made_outside_install_runs_on_the_current_device() {
    let outside = CLVec::from([1, 2, 3]);
    on_fresh_devices(|device| {
        assert_eq!(Device::current().unwrap(), *device);
        assert_eq!((outside.sum().unwrap(), counters(device).passes.get()), (6, 1));
    });
}
