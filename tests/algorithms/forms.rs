//! Every primitive in the forms that the devices at hand would not choose.

use std::sync::Mutex;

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
fn a_device_with_teams_runs_each_form() {
    let has_teams = |device: &&Device| capabilities(device).is_some_and(|it| it.teams.is_some());
    let all = needs_any("a device with sub-groups", devices().iter().filter(has_teams));
    for (device, form) in
        all.into_iter().flat_map(|it| [teams, khronos_teams, no_teams].map(|form| (it, form)))
    {
        let device = pretend(device, form);
        on(&device, || {
            for_each_case(check_primitives);
            for_each_case(ordering::check_stable_sort);
            prefixes::check_tree_of_tiles(&[16, 32, 256]);
            prefixes::check_float_bits(100);
        });
        assert_eq!(counters(&device).fast_forms_refused.get(), 0);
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
fn a_cpu_of_any_size_runs_each_primitive() {
    for cores in [1, 3, 64] {
        pretending(
            |device| {
                (device.kind, device.teams) = (DeviceKind::Cpu, None);
                (device.compute_units, device.largest_group) = (cores, 1);
            },
            |_| {
                for len in [1, 65, 2049, 4096, 4097, 300_007] {
                    check_primitives(&noise(len));
                }
                prefixes::check_float_bits(3);
            },
        );
    }
}

/// Collects the source of each kernel that is built.
struct Sources(Mutex<String>);

impl log::Log for Sources {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }
    fn log(&self, record: &log::Record) {
        *self.0.lock().unwrap() += &record.args().to_string();
    }
    fn flush(&self) {}
}

#[test]
fn a_cpus_kernels_have_no_barriers_and_no_local_memory() {
    if !is_child() {
        let mut child = child("forms::a_cpus_kernels_have_no_barriers_and_no_local_memory");
        let cache = tempfile::tempdir().unwrap();
        report(child.env("CLVEC_CACHE_DIR", cache.path()).output().unwrap());
        return;
    }
    static SOURCES: Sources = Sources(Mutex::new(String::new()));
    log::set_logger(&SOURCES).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    pretending(
        |device| (device.kind, device.teams) = (DeviceKind::Cpu, None),
        |_| {
            check_primitives(&noise(SEVERAL_TILES));
            assert_eq!(CLVec::range(1..=1000).eval().unwrap().sum().unwrap(), 500_500);
            let sources = SOURCES.0.lock().unwrap().clone();
            for kernel in ["map", "reduce", "scan", "select_kept", "count_bins", "distribute"] {
                assert!(sources.contains(&format!("void {kernel}(")), "no {kernel} was built");
            }
            assert!(!sources.contains("barrier(") && !sources.contains("local "), "{sources}");
        },
    );
    println!("report: done");
}

#[test]
fn a_large_angle_spoils_no_neighbour() {
    let angles = Vec::from_iter((0..1000).map(|i| if i % 300 == 7 { 1e20 } else { i as f32 }));
    everywhere(|| {
        let cosines = CLVec::from(&angles).map(|x| x.cos()).to_vec().unwrap();
        for (&angle, cosine) in angles.iter().zip(cosines) {
            assert!(ulps(cosine, f64::from(angle).cos()) <= 4, "at {angle}");
        }
    });
}

#[test]
fn exp_and_ln_are_accurate_over_the_whole_range() {
    let inputs = Vec::from_iter((0..=u32::MAX).step_by(4099).map(f32::from_bits));
    everywhere(|| {
        let results = CLVec::from(&inputs).map(|x| (x.exp(), x.ln())).to_vec().unwrap();
        let flushes = capabilities(&Device::current().unwrap())
            .is_some_and(|device| !device.has_f32_denormals);
        for (&x, (exp, ln)) in inputs.iter().zip(results) {
            let exact = f64::from(x).exp();
            let is_flushed = flushes && (x.is_subnormal() || (exact as f32).is_subnormal());
            assert!(
                is_flushed || (ulps(exp, exact) <= 3 && ulps(ln, f64::from(x).ln()) <= 3),
                "at {x:e}"
            );
        }
    });
}

#[test]
fn an_early_gpu_runs_each_primitive_or_falls_back() {
    pretending(early_gpu, |device| {
        device.with_fallback(Fallback::Allow).install(check_a_few_lengths);
    });
}
