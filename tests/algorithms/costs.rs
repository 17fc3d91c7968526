//! Counts passes and memory.

use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

const LEN: usize = 1 << 22;
const BYTES: u64 = 4 * LEN as u64;

/// A permutation of `0..LEN`, spread over all 32 bits and stored on the device.
fn stored() -> CLVec<u32> {
    CLVec::range(0..LEN as u32).map(|x| (x * 0x9e37_79b9) << 10).eval().unwrap()
}

fn passes_of(device: &Device, work: impl FnOnce()) -> u64 {
    let before = counters(device).passes.get();
    work();
    counters(device).passes.get() - before
}

#[track_caller]
fn assert_peak(device: &Device, most: u64) {
    let peak = counters(device).most_bytes_held.get();
    assert!(peak <= most, "it held {peak} bytes, and may hold {most}");
}

#[test]
fn a_filter_between_maps_and_a_sum_is_one_pass_with_no_buffer() {
    on_fresh_devices(|device| {
        let terms = stored().map(|x| x >> 10).filter(cl!(|x| x < 1000)).map(|x| x * 2);
        assert_eq!(passes_of(device, || assert_eq!(terms.sum().unwrap(), 999_000)), 1);
        assert_peak(device, BYTES + BYTES / 100);
    });
}

#[test]
fn views_move_nothing() {
    on_fresh_devices(|device| {
        let input = stored();
        let passes = passes_of(device, || {
            let view = input.rev().chain(&input).skip(LEN / 2).take(LEN).step_by(1);
            assert_eq!(view.len().unwrap(), LEN);
            assert_eq!(view.min().unwrap(), Some(0));
        });
        assert_eq!(passes, 1);
        assert_peak(device, BYTES + BYTES / 100);
    });
}

#[test]
fn random_numbers_are_not_stored() {
    on_fresh_devices(|device| {
        let mean = CLVec::<f32>::random(1, LEN).sum().unwrap() / LEN as f32;
        assert!((mean - 0.5).abs() < 0.001, "{mean}");
        assert_eq!(counters(device).passes.get(), 1);
        assert_peak(device, BYTES / 100);
    });
}

fn smallest(input: &CLVec<u32>, count: u32) -> CLVec<u32> {
    input.filter(cl!(|x| x >> 10 < count)).eval().unwrap()
}

/// There is a total for each tile, and a GPU with groups of 1 has tiles of a few elements.
fn spare_for_tiny_tiles(device: &Device) -> u64 {
    let is_tiny = capabilities(device).is_some_and(|gpu| gpu.is_gpu() && gpu.largest_group == 1);
    if is_tiny { BYTES / 6 } else { 0 }
}

#[test]
fn a_small_result_does_not_keep_its_reservation() {
    on_fresh_devices(|device| {
        let input = stored();
        let results = Vec::from_iter((1..=8).map(|count| smallest(&input, count)));
        assert!(results.iter().map(|result| result.len().unwrap()).eq(1..=8));
        assert_peak(device, 2 * BYTES + BYTES / 50 + spare_for_tiny_tiles(device));
    });
}

#[test]
fn a_filter_whose_reservation_does_not_fit_counts_first() {
    pretending(
        |device| device.memory = BYTES as usize * 3 / 2,
        |device| {
            let kept = smallest(&stored(), 1000).to_vec().unwrap();
            let plain = (0..LEN as u32).map(|x| (x * 0x9e37_79b9) << 10);
            assert_equal(&kept, &Vec::from_iter(plain.filter(|x| x >> 10 < 1000)));
            assert_peak(device, BYTES + BYTES / 50);
        },
    );
}

#[test]
fn a_scan_needs_a_hundredth_of_its_input_as_scratch() {
    on_fresh_devices(|device| {
        let input = stored();
        let scanned = input.inclusive_scan(|a, b| a.max(b)).eval().unwrap();
        assert_eq!(scanned.get(LEN - 1).unwrap(), Some(u32::MAX << 10));
        assert_peak(device, 2 * BYTES + BYTES / 100 + spare_for_tiny_tiles(device));
    });
}

#[test]
fn a_sort_needs_one_more_copy_and_a_little() {
    on_fresh_devices(|device| {
        let input = stored();
        let sorted = input.sorted().eval().unwrap();
        assert_eq!(sorted.get(12_345).unwrap(), Some(12_345 << 10));
        assert_peak(device, 3 * BYTES + BYTES * 15 / 100);
    });
}

#[test]
fn digits_that_do_not_vary_are_skipped() {
    on_fresh_devices(|device| {
        if !has_atomics(device) {
            return;
        }
        // A GPU reads the counts only for a long sort.
        let is_cpu = capabilities(device).is_none_or(Capabilities::is_cpu);
        for &len in if is_cpu { &[5000, 40_000][..] } else { &[LEN] } {
            // The host sorts many elements by all digits in one pass.
            let digits = if device.is_host() && len > 5000 { [1; 3] } else { [2, 2, 4] };
            let passes = |mask: u32| {
                let values = Vec::from_iter(noise(len).into_iter().map(|x| x & mask | 0x8000_0000));
                passes_of(device, || crate::ordering::check_sort(&values))
            };
            let counting = passes(0);
            let digit = passes(0xff00) - counting;
            assert!(counting <= 1 && digit > 0);
            assert_eq!(
                [0xffff, 0xff_00ff, u32::MAX].map(passes),
                digits.map(|n| counting + n * digit)
            );
        }
    });
}

#[test]
fn top_k_does_not_sort_everything() {
    on_fresh_devices(|device| {
        let input = stored();
        let visited = |result: CLVec<u32>| {
            let before = counters(device).elements_visited.get();
            assert_eq!(result.eval().unwrap().get(9).unwrap(), Some(9 << 10));
            counters(device).elements_visited.get() - before
        };
        let (top, all) = (visited(input.k_smallest_by_key(10, |x| x)), visited(input.sorted()));
        // The host's sort takes two costly passes, where this takes three cheap ones.
        let allowed = if device.is_host() { all * 3 / 2 + all / 100 } else { all };
        assert!(
            top < allowed || !has_atomics(device),
            "top-k visited {top} elements, and a sort {all}"
        );
    });
}

#[test]
fn explain_lists_every_kernel_and_runs_none() {
    on_fresh_devices(|device| {
        let kept = CLVec::from(noise(5000)).filter(cl!(|x| x % 3 == 0));
        let groups = kept.zip(&kept.rev()).reduce_by_key(|a, b| a.max(b));
        let text = groups.sorted_by_key(|(_, largest)| largest).explain();
        let steps = text.lines().filter_map(|line| line.strip_prefix("step ")?.split(' ').nth(1));
        let steps = Vec::from_iter(steps);
        assert_eq!((steps[0], counters(device).launches.get()), ("select", 0), "{text}");
        assert!(steps.contains(&"scan") && steps.contains(&"radix"), "{steps:?}");
        assert_eq!(text.matches("a radix sort, which").count(), 2, "{text}");
    });
}

#[test]
fn a_filter_a_scan_and_a_sum_wait_once() {
    on_suitable_devices(
        "an OpenCL device that does not cut loops",
        |device| capabilities(device).is_some_and(|device| !device.cuts_loops),
        |device| {
            let input = CLVec::range(0..10_000u32).eval().unwrap();
            let sum = || input.filter(cl!(|x| x % 100 == 0)).inclusive_scan(|a, b| a + b).sum();
            assert_eq!(sum(), Ok((0..100).map(|n| 50 * n * (n + 1)).sum()));
            let before = waits(device);
            sum().unwrap();
            assert_eq!(waits(device), before + 1);
        },
    );
}
