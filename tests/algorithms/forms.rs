//! Every primitive in the forms that the devices at hand would not choose.

use cl_collections::Fallback;
use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;
use crate::{counting, ordering, prefixes, selecting};

fn check_primitives(values: &[u32]) {
    prefixes::check_scan(values);
    selecting::check_filter(values);
    counting::check_bincount(values);
    ordering::check_sort(values);
}

fn check_a_few_lengths() {
    [1, 129, 2048, SEVERAL_TILES].map(noise).iter().for_each(|values| check_primitives(values));
}

#[test]
fn a_device_with_warps_runs_the_portable_form_too() {
    let has_warps = |device: &&Device| capabilities(device).is_some_and(|device| device.has_warps);
    for device in devices().iter().filter(has_warps) {
        on(&pretend(device, |device| device.has_warps = false), || {
            for_each_case(check_primitives);
            for_each_case(ordering::check_stable_sort);
            prefixes::check_tree_of_tiles(&[16, 32, 256]);
            prefixes::check_float_bits(100);
        });
    }
}

#[test]
fn no_fast_form_is_refused() {
    on_fresh_devices(|device| {
        let values = noise(SEVERAL_TILES);
        check_primitives(&values);
        ordering::check_stable_sort(&values);
        prefixes::check_bytes_and_structs(&values);
        selecting::check_bytes_and_structs(&values);
        assert_eq!(counters(device).fast_forms_refused.get(), 0);
    });
}

#[test]
fn groups_of_one_work() {
    pretending(
        |device| (device.kind, device.largest_group) = (DeviceKind::DiscreteGpu, 1),
        |_| {
            assert_eq!(CLVec::range(1..=1000).sum().unwrap(), 500_500);
            check_a_few_lengths();
        },
    );
}

#[test]
fn an_early_gpu_runs_each_primitive_or_falls_back() {
    pretending(early_gpu, |device| {
        device.with_fallback(Fallback::Allow).install(check_a_few_lengths);
    });
}
