//! Devices that lack something.

use std::sync::Mutex;

use cl_collections::prelude::*;
use cl_collections::{Error, Fallback};

use crate::common::*;

#[test]
fn an_f32_kernel_runs_on_opencl_1_0_with_no_extension() {
    pretending(early_gpu, |device| {
        let n = 1000;
        let cosines = CLVec::range(0..n).map(cl!(|i| (i as f32 / 100.0).cos())).enumerate();
        let explanation = cosines.explain();
        let source = explanation.split_once("source:").expect("it runs on the device").1;
        assert!(!source.contains("EXTENSION") && !source.contains("double"), "{source}");
        let code = source.lines().map(|line| line.split("//").next().unwrap());
        for token in code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '.')) {
            let is_decimal = token.starts_with(|c: char| c.is_ascii_digit()) && token.contains('.');
            assert!(!is_decimal || token.ends_with('f'), "{token} is a double constant");
        }

        let values = cosines.to_vec().unwrap();
        assert_eq!(values.len(), 1000);
        for (i, (index, cosine)) in values.into_iter().enumerate() {
            assert!(index == i && ulps(cosine, f64::from(i as f32 / 100.0).cos()) <= 4);
        }
        assert_eq!((counters(device).launches.get(), counters(device).fallbacks.get()), (1, 0));
    });
}

#[test]
fn f64_and_bytes_fall_back_from_opencl_1_0() {
    pretending(early_gpu, |device| {
        let doubles = || CLVec::range(0..1000).map(cl!(|i| (i as f64 / 100.0).cos())).enumerate();
        let bytes = || CLVec::range(0..1000).map(cl!(|i| (i * 3) as u8));
        let denied = |error| matches!(error, Error::FallbackDenied { reason, .. } if reason.contains("cl_khr_"));
        assert!(denied(doubles().to_vec().unwrap_err()) && denied(bytes().to_vec().unwrap_err()));

        device.with_fallback(Fallback::Allow).install(|| {
            assert!(doubles().explain().contains("falls back to the host"));
            assert!(doubles().explain().contains("cl_khr_fp64"));
            assert!(bytes().explain().contains("cl_khr_byte_addressable_store"));
            let cosines = doubles().to_vec().unwrap();
            assert_eq!(cosines.len(), 1000);
            for (i, (index, cosine)) in cosines.into_iter().enumerate() {
                assert!(index == i && (cosine - (i as f64 / 100.0).cos()).abs() <= f64::EPSILON);
            }
            let stored = bytes().eval().unwrap();
            assert!(stored.explain().contains("cl_khr_byte_addressable_store"));
            assert_same(
                &stored.to_vec().unwrap(),
                &Vec::from_iter((0..1000).map(|i| (i * 3) as u8)),
            );
            assert_eq!((counters(device).launches.get(), counters(device).fallbacks.get()), (0, 2));

            // Reading bytes needs no extension, so the next step is back on the device.
            assert_eq!(stored.map(|byte| byte.cast::<u32>()).max().unwrap(), Some(255));
            assert_eq!(counters(device).fallbacks.get(), 2);
        });
    });
}

#[test]
fn a_pragma_follows_what_the_kernel_computes() {
    pretending(
        |_| {},
        |_| {
            let halves = CLVec::from([3i64]).map(cl!(|x| (x as f64 * 0.5) as i64));
            assert!(halves.explain().contains("#pragma OPENCL EXTENSION cl_khr_fp64 : enable"));
            assert_eq!(halves.to_vec().unwrap(), [1]);
            let unused_double = CLVec::from([(1.5f64, 2u8)]).map(|(_, byte)| byte + 1);
            assert!(!unused_double.explain().contains("EXTENSION"));
            assert_eq!(unused_double.to_vec().unwrap(), [3]);
        },
    );
}

#[test]
fn an_embedded_device_runs_what_needs_no_64_bit_integer() {
    pretending(
        |device| device.has_int64 = false,
        |device| {
            let odd = CLVec::range(0..1000).map(cl!(|x| if x % 2 == 1 { x } else { 0 }));
            assert!(!odd.explain().contains("long"), "{}", odd.explain());
            assert_eq!(odd.sum().unwrap(), 250_000);
            let wide = || CLVec::range(0..3u64).map(|x| x << 40).sum();
            assert!(matches!(wide(), Err(Error::FallbackDenied { .. })));
            assert_eq!(device.with_fallback(Fallback::Allow).install(wide).unwrap(), 3 << 40);
        },
    );
}

#[test]
fn data_past_the_memory_falls_back_and_the_device_goes_on() {
    pretending(
        |device| (device.largest_allocation, device.memory) = (1 << 20, 3 << 20),
        |device| {
            device.with_fallback(Fallback::Allow).install(|| {
                assert_eq!(CLVec::from(vec![1u32; 1 << 20]).rev().sum().unwrap(), 1 << 20);
                assert_eq!(counters(device).fallbacks.get(), 1);
                let held: Vec<_> =
                    (0..5u32).map(|k| CLVec::range(0..1 << 18).map(|x| x + k).submit()).collect();
                assert_eq!(held.iter().map(|v| v.get(1).unwrap().unwrap()).sum::<u32>(), 15);
                assert_eq!(counters(device).fallbacks.get(), 3);
            });
            assert_eq!(CLVec::from(vec![1u32; 1 << 17]).sum().unwrap(), 1 << 17);
        },
    );
}

#[test]
fn a_reason_is_logged_once() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    pretending(
        |device| device.largest_allocation = 12_345,
        |device| {
            for _ in 0..3 {
                let large =
                    CLVec::repeat_n(1u8, 20_000).to_device(&device.with_fallback(Fallback::Allow));
                assert_eq!(large.to_vec().unwrap().len(), 20_000);
            }
            let warnings = WARNINGS.0.lock().unwrap();
            let is_ours = |warning: &&String| {
                warning.contains(device.name()) && warning.contains("12345 bytes")
            };
            assert_eq!(warnings.iter().filter(is_ours).count(), 1, "{warnings:?}");
        },
    );
}

#[test]
fn software_division_and_roots_are_exact() {
    let mut random = fastrand::Rng::with_seed(5);
    let edges =
        [0.0, -0.0, 1.0, -3.0, f32::MAX, f32::MIN_POSITIVE, 1e-45, 3e-39, f32::INFINITY, f32::NAN];
    let edge_pairs = edges.into_iter().flat_map(|a| edges.map(|b| (a, b)));
    let mut any = || f32::from_bits(random.u32(..));
    let pairs: Vec<_> =
        edge_pairs.chain(std::iter::repeat_with(|| (any(), any())).take(1 << 20)).collect();
    let bits = |(a, b): (f32, f32)| [a, b].map(|x| (!x.is_nan()).then(|| x.to_bits()));
    let expected: Vec<_> = pairs.iter().map(|&(a, b)| bits((a / b, a.sqrt()))).collect();
    pretending(
        |device| device.rounds_division_correctly = false,
        |_| {
            let results = CLVec::from(&pairs).map(|(a, b)| (a / b, a.sqrt()));
            assert!(results.explain().contains("exact_divide("));
            assert_same(
                &Vec::from_iter(results.to_vec().unwrap().into_iter().map(bits)),
                &expected,
            );
        },
    );
}

#[test]
fn a_device_can_act_as_if_it_lacked_an_extension() {
    pretending(
        |_| {},
        |device| {
            let poorer = device.without_extension("cl_khr_fp64");
            assert!(poorer != *device && poorer == device.without_extension("cl_khr_fp64"));
            assert_eq!(device.without_extension("cl_no_such_thing"), *device);
            assert_eq!((CLVec::from([2.0f32]).to_device(&poorer) * 2.0).sum(), Ok(4.0));
            let error = (CLVec::from([2.0f64]).to_device(&poorer) * 2.0).sum().unwrap_err();
            assert!(matches!(error, Error::FallbackDenied { .. }), "{error}");
        },
    );
}
