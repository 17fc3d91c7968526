//! What other vendors' drivers do, as the layer plays it.

use std::process::Command;
use std::sync::Arc;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Error, Fallback, Version};

use crate::common::*;
use crate::layer::*;

const POSES_AS_A_GPU: (&str, &str) = ("FAULTY_DRIVER_DEVICE", "4 Radeon");

/// Runs `body` on the test device, in a process whose driver has these settings.
fn posing(test: &str, settings: &[(&str, &str)], body: impl Fn(&Device)) {
    let Some(device) = opencl_device().filter(|_| is_child() || can_pose()) else { return };
    if is_child() {
        on(device, || body(device));
        return println!("report: done");
    }
    assert_eq!(report(child_with(test, settings).output().unwrap()), "done");
}

fn child_with(test: &str, settings: &[(&str, &str)]) -> Command {
    let mut command = layered(&format!("vendors::{test}"));
    command
        .env("CLVEC_CACHE_DIR", "/dev/null")
        .env("CLVEC_TEST_DEVICES", "opencl")
        .envs(settings.iter().copied());
    command
}

/// The layer renames every platform and device.
fn can_pose() -> bool {
    let is_only_driver = Device::all().len() == 2;
    needs("a machine with one OpenCL device", is_only_driver)
}

#[track_caller]
fn assert_falls_back<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    assert!(
        matches!(&result, Err(Error::FallbackDenied { reason, .. }) if reason.contains(words)),
        "{result:?}"
    );
}

#[test]
fn clvk_is_given_no_null_buffer() {
    let settings = [("FAULTY_DRIVER", "refuses-null"), ("FAULTY_DRIVER_PLATFORM", "clvk")];
    posing("clvk_is_given_no_null_buffer", &settings, |real| {
        let values = Vec::from_iter((0..70_000u32).map(|it| it * 7919 % 1000));
        for device in [real.clone(), pretend(real, no_teams)] {
            let all = CLVec::from(&values).to_device(&device);
            assert_eq!(all.sum(), Ok(values.iter().sum()));
            let few = all.filter(cl!(|it| it == 7)).inclusive_scan(|a, b| a + b);
            assert_eq!(few.max(), Ok(Some(7 * 70)));
            assert_eq!(all.bincount(1000).to_vec(), Ok(vec![70; 1000]));
            assert_eq!(all.reshape([70, 1000]).sum_axis(1).to_vec(), Ok(vec![499_500; 70]));
            let quotients = all.map(cl!(|it| 5 / it)).submit();
            assert!(matches!(quotients.sum(), Err(Error::Fault { .. })));
        }
        let unaware = pretend(real, |device| device.refuses_null = false);
        assert_falls_back(CLVec::from(&values).to_device(&unaware).sum(), "clSetKernelArg");
    });
}

#[test]
fn a_layer_ranks_after_the_native_driver_and_joins_no_cluster_with_it() {
    let test = "a_layer_ranks_after_the_native_driver_and_joins_no_cluster_with_it";
    posing(test, &[POSES_AS_A_GPU, ("FAULTY_DRIVER_TWIN", "OpenCLOn12")], |_| {
        let [layer, native] = &Device::find().gpu().all()[..] else { panic!("there are two") };
        let [layer, native] = if layer.to_string().contains("OpenCLOn12") {
            [layer, native]
        } else {
            [native, layer]
        };
        assert_eq!((&Device::all()[0], &Device::select("gpu").unwrap()), (layer, native));
        assert_eq!(
            Cluster::new([layer.clone(), native.clone()]).devices(),
            std::slice::from_ref(native)
        );
        assert_eq!(Cluster::new([layer.clone()]).devices(), std::slice::from_ref(layer));
    });
}

#[test]
fn a_kernel_that_is_refused_gets_one_more_try_in_smaller_groups() {
    const INVALID_KERNEL: i32 = -48;
    posing("a_kernel_that_is_refused_gets_one_more_try_in_smaller_groups", &[], |real| {
        let device = pretend(real, no_teams);
        let numbers = CLVec::range(1..=1000).to_device(&device);
        fail("clCreateKernel", (0, 1), INVALID_KERNEL, Manner::Refuse);
        assert_eq!((numbers.sum(), heal()), (Ok(500_500), 1));
        fail("clCreateKernel", (0, ALWAYS), INVALID_KERNEL, Manner::Refuse);
        (0..5).for_each(|_| {
            assert_falls_back(CLVec::range(1..=1000).to_device(&device).max(), "refuses the kernel")
        });
        assert_eq!(heal(), 2);
    });
}

#[test]
fn only_bytes_that_a_driver_reads_in_place_are_lent_and_only_once() {
    struct Part(Arc<Vec<u32>>, std::ops::Range<usize>);
    impl AsRef<[u32]> for Part {
        fn as_ref(&self) -> &[u32] {
            &self.0[self.1.clone()]
        }
    }
    const LEN: usize = 1 << 19;
    let Some(real) = opencl_device() else { return };
    let ones = Arc::new(vec![1u32; 2 * LEN]);
    let aligned = ones.as_ptr().align_offset(64);
    let device =
        pretend(real, |it| (it.kind, it.shares_host_memory) = (DeviceKind::IntegratedGpu, true));
    let upload = |start: usize| {
        let before = counters(&device).bytes_uploaded.get();
        let part = CLVec::from_owner(Part(ones.clone(), start..start + LEN)).to_device(&device);
        assert_eq!(part.sum(), Ok(LEN as u32));
        (counters(&device).bytes_uploaded.get() > before, part)
    };
    assert!(upload(aligned + 1).0, "it is not aligned");
    let (is_copied, first) = upload(aligned);
    assert_eq!((is_copied, upload(aligned + 16).0), (false, true));
    drop(first);
    assert!(!upload(aligned + 16).0, "the first loan is over");
}

#[test]
fn a_sort_on_hundreds_of_compute_units_is_right() {
    let mut values = Vec::from_iter((0..700_000u32).map(|it| it.wrapping_mul(2_654_435_761) >> 24));
    let unsorted = values.clone();
    values.sort_unstable();
    pretending(
        |it| (no_teams(it), it.compute_units = 512).0,
        |_| assert_same(&CLVec::from(&unsorted).sorted().to_vec().unwrap(), &values),
    );
}

#[test]
fn nvidias_extension_on_another_platform_gets_none_of_its_forms() {
    let extensions = "cl_khr_byte_addressable_store cl_nv_device_attribute_query";
    let settings = [
        ("FAULTY_DRIVER_INFO_1030", extensions),
        ("FAULTY_DRIVER_INFO_4000", "9"),
        ("FAULTY_DRIVER_PLATFORM", "Portable Computing Language"),
    ];
    posing("nvidias_extension_on_another_platform_gets_none_of_its_forms", &settings, |device| {
        let it = capabilities(device).unwrap();
        assert_eq!((it.teams, it.groups_can_wait, it.failures_stick), (None, false, false));
        assert_eq!(CLVec::from([3i16]).map(|it| -it).to_vec(), Ok(vec![-3]));
    });
}

#[test]
fn an_embedded_profile_leaves_what_it_does_less_exactly_to_the_host() {
    let settings =
        [("FAULTY_DRIVER_INFO_102E", "EMBEDDED_PROFILE"), ("FAULTY_DRIVER_PLATFORM", "Mobile")];
    posing("an_embedded_profile_leaves_what_it_does_less_exactly_to_the_host", &settings, |_| {
        let zero = CLVec::from([0.0f32]);
        assert_falls_back(zero.map(|it| it.exp()).to_vec(), "embedded profile");
        assert_eq!(zero.map(|it| it.cos() + 1.0).to_vec(), Ok(vec![2.0]));
        assert!(zero.fast_math().map(|it| it.exp()).to_vec().is_ok());
    });
}

#[test]
fn floats_that_round_to_zero_are_left_to_the_host() {
    posing(
        "floats_that_round_to_zero_are_left_to_the_host",
        &[("FAULTY_DRIVER_INFO_101B", "8")],
        |_| {
            assert_falls_back(CLVec::from([1.0f32]).map(|it| it + 1.0).to_vec(), "does not round");
            assert_eq!(CLVec::from([1]).map(|it| it + 1).to_vec(), Ok(vec![2]));
        },
    );
}

#[test]
fn the_default_language_is_never_past_1_2() {
    posing(
        "the_default_language_is_never_past_1_2",
        &[("FAULTY_DRIVER_INFO_103D", "OpenCL C 2.0")],
        |device| {
            let version = device
                .info()
                .map(|it| it.c_version)
                .map(|Version { major, minor, .. }| (major, minor));
            assert_eq!(version, Some((1, 2)));
        },
    );
}

#[test]
fn a_reduce_streams_through_what_other_programs_have_left() {
    posing(
        "a_reduce_streams_through_what_other_programs_have_left",
        &[("FAULTY_DRIVER", "shared")],
        |real| {
            let device =
                pretend(real, |it| (it.shares_host_memory, it.failures_stick) = (false, false));
            assert_eq!(CLVec::from(vec![3u32; 20 << 20]).to_device(&device).sum(), Ok(60 << 20));
        },
    );
}

#[test]
fn the_stub_has_the_functions_of_later_versions() {
    let stub =
        concat!(include_str!("../../cl-collections/loader/functions.rs"), "clGetPlatformIDs(");
    let later = [
        "clCreateBufferWithProperties",
        "clCreateImageWithProperties",
        "clSetContextDestructorCallback",
    ];
    assert!(later.iter().all(|name| stub.contains(&format!("{name}("))));
    unsafe extern "system" {
        fn clSetProgramSpecializationConstant(
            program: usize,
            id: u32,
            size: usize,
            value: usize,
        ) -> i32;
    }
    // SAFETY: a null program is an error.
    assert!(unsafe { clSetProgramSpecializationConstant(0, 0, 0, 0) } < 0);
}

/// Whether the scan is right, and how many steps fell back.
fn scan_once() -> String {
    let device = Device::select("gpu").unwrap().with_fallback(Fallback::Allow);
    let sums = CLVec::range(1..=50_000u32)
        .to_device(&device)
        .inclusive_scan(|a, b| a + b)
        .to_vec()
        .unwrap();
    let is_right = sums
        .into_iter()
        .eq((1..=50_000u32).map(|it| (u64::from(it) * u64::from(it + 1) / 2) as u32));
    format!("{is_right} {}", counters(&device).fallbacks.get())
}

#[test]
fn the_first_use_of_a_gpu_finds_a_wrong_scan_and_remembers_it() {
    const TEST: &str = "the_first_use_of_a_gpu_finds_a_wrong_scan_and_remembers_it";
    if is_child() {
        return println!("report: {}", scan_once());
    }
    let Some(device) = opencl_device().filter(|_| can_pose()) else { return };
    let run = |trouble, cache: &tempfile::TempDir| {
        let mut command = child_with(TEST, &[POSES_AS_A_GPU, ("FAULTY_DRIVER", trouble)]);
        report(command.env("CLVEC_CACHE_DIR", cache.path()).output().unwrap())
    };
    let [sound, faulty, partly] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    assert_eq!(run("", &sound), "true 0");
    assert_eq!(run("wrong-scan", &faulty), "true 1");
    assert_eq!(run("", &faulty), "true 1", "the verdict is remembered");
    if capabilities(device).is_some_and(|it| it.teams.is_some()) {
        assert_eq!(run("wrong-team-scan", &partly), "true 0", "the portable form takes over");
    }
}
