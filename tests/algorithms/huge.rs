//! Lengths that do not fit in 32 bits.

use cl_collections::prelude::*;

use crate::common::*;

#[test]
fn a_count_is_wider_than_32_bits() {
    // A profile of a GPU would only repeat the real device's work, slowly.
    let is_real = |device: &&Device| PROFILES.iter().all(|profile| profile.name != device.name());
    for device in needs_any("CLVEC_TEST_PROFILE unset", devices().iter().filter(is_real)) {
        on(device, || {
            let kept = CLVec::range(0..(1u64 << 32) + 5).filter(cl!(|x| x != 3));
            assert_eq!(kept.len().unwrap(), 4_294_967_300);
        });
    }
}

/// Element `i` is `i % PERIOD`.
const PERIOD: usize = 251;

fn sum_of_first(len: usize) -> usize {
    let triangle = |n: usize| n * n.saturating_sub(1) / 2;
    len / PERIOD * triangle(PERIOD) + triangle(len % PERIOD)
}

fn check_stored_elements() {
    // Long enough that what the filter keeps is past 2^32 too.
    const LEN: usize = (1 << 32) + (1 << 25) + 5;
    let probes =
        |len: usize| [0, 12_345, 1 << 31, (1 << 32) - 1, 1 << 32, (1 << 32) + 9999, len - 1];
    let bytes = CLVec::range(0..LEN).map(|i| (i % PERIOD).cast::<u8>()).eval().unwrap();
    let wide_sum = |bytes: &CLVec<u8>| bytes.map(|x| x.cast::<usize>()).sum().unwrap();
    assert!(bytes.explain().contains("stored"), "{}", bytes.explain());
    assert_eq!(wide_sum(&bytes), sum_of_first(LEN));

    let kept = bytes.filter(cl!(|x| x != 0)).eval().unwrap();
    let kept_len = LEN - LEN.div_ceil(PERIOD);
    assert_eq!((kept.len().unwrap(), wide_sum(&kept)), (kept_len, sum_of_first(LEN)));
    for index in probes(kept_len) {
        assert_eq!(kept.get(index).unwrap(), Some((index % (PERIOD - 1) + 1) as u8), "at {index}");
    }
    let is_misplaced = kept.enumerate().any(cl!(|(i, x)| x as usize != i % (PERIOD - 1) + 1));
    assert!(!is_misplaced.unwrap());
    drop(kept);

    let sums = bytes.map(|x| x.cast::<u32>()).inclusive_scan(|a, b| a + b).eval().unwrap();
    for index in probes(LEN) {
        assert_eq!(sums.get(index).unwrap(), Some(sum_of_first(index + 1) as u32), "at {index}");
    }
    let steps = multizip((&sums, &sums.skip(1), &bytes.skip(1)));
    assert!(steps.all(cl!(|(before, after, x)| after - before == x as u32)).unwrap());
}

#[test]
fn more_than_four_billion_stored_elements_are_filtered_scanned_and_summed() {
    let is_large = |device: &Capabilities| device.memory > 60_000_000_000;
    let large = devices().iter().filter(|device| capabilities(device).is_some_and(is_large));
    if let Some(device) = needs_any("a device with 60 GB", large).first() {
        on(device, check_stored_elements);
    }
}
