//! What every test binary shares: the devices to run on, and ways to compare results.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod profiles;
mod skip;

use std::cmp::Ordering;
use std::fmt::Debug;
use std::sync::OnceLock;

pub use cl_collections::__private::testing::{
    Capabilities, DeviceKind, Teams, capabilities, counters, hosts, pretend, pretend_to_be, waits,
};
use cl_collections::{Device, Fallback};
pub use profiles::{PROFILES, early_gpu, khronos_teams, llvmpipe, no_teams, teams};
pub use skip::{SKIPPED, announce, needs, needs_any};

/// The devices that `CLVEC_TEST_DEVICES` lists, separated by commas, or else all that there are.
/// Fallback is denied on each. With `CLVEC_TEST_PROFILE`, the first OpenCL one passes itself off as
/// that profile instead, and may fall back for what the profile lacks.
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| {
        let devices: Vec<_> = match std::env::var("CLVEC_TEST_DEVICES") {
            Ok(list) => list.split(',').map(|wanted| Device::select(wanted).unwrap()).collect(),
            Err(_) => Device::all(),
        };
        if let Ok(name) = std::env::var("CLVEC_TEST_PROFILE") {
            let profile = PROFILES.iter().find(|profile| profile.name == name).expect("a profile");
            let real = devices.iter().find(|device| !device.is_host()).expect("an OpenCL device");
            announce(&format!("testing on: {} as {name}", real.name()));
            return vec![
                pretend_to_be(real, &name, profile.describe).with_fallback(Fallback::Allow),
            ];
        }
        let lacking = match devices.iter().filter_map(capabilities).map(Capabilities::is_gpu).max()
        {
            Some(true) => "nothing",
            Some(false) => "a GPU",
            None => "any OpenCL device",
        };
        let names: Vec<_> = devices.iter().map(Device::name).collect();
        announce(&format!("testing on: {}; lacking: {lacking}", names.join(", ")));
        devices.iter().map(|device| device.with_fallback(Fallback::Deny)).collect()
    })
}

/// The OpenCL devices that are being tested. With none, the test is announced as skipped.
pub fn opencl_devices() -> Vec<&'static Device> {
    needs_any("an OpenCL device", devices().iter().filter(|device| !device.is_host()))
}

pub fn opencl_device() -> Option<&'static Device> {
    opencl_devices().first().copied()
}

/// Names the device when a test fails on it.
struct Blame<'a>(&'a Device);

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("on {} as {:?}", self.0, capabilities(self.0).map(|device| device.kind));
        }
    }
}

pub fn on(device: &Device, test: impl FnOnce()) {
    let _blame = Blame(device);
    device.install(test);
    if let Some(profile) = PROFILES.iter().find(|profile| profile.name == device.name()) {
        let reasons = std::mem::take(&mut *counters(device).fallback_reasons.lock().unwrap());
        for reason in reasons {
            assert!(profile.excuses(&reason), "{reason}");
        }
    }
}

/// Runs on each device, and on the host in each of its ways.
pub fn everywhere(test: impl Fn()) {
    static HOSTS: OnceLock<Vec<Device>> = OnceLock::new();
    let hosts = HOSTS.get_or_init(|| {
        let has_host = devices().iter().any(Device::is_host);
        hosts().into_iter().filter(|_| has_host).collect()
    });
    devices().iter().chain(hosts).for_each(|device| on(device, &test));
}

/// Runs on a new instance of each device, whose counters start at zero and see no other test.
pub fn on_fresh_devices(test: impl Fn(&Device)) {
    for device in devices().iter().map(|device| pretend(device, |_| {})) {
        on(&device, || test(&device));
    }
}

/// As [`on_fresh_devices`], on those that `suits` accepts. The test needs one, which is `what`.
pub fn on_suitable_devices(what: &str, suits: impl Fn(&Device) -> bool, test: impl Fn(&Device)) {
    for device in needs_any(what, devices().iter().filter(|device| suits(device))) {
        let device = pretend(device, |_| {});
        on(&device, || test(&device));
    }
}

/// Runs on a new instance of each real OpenCL device that believes `profile`.
pub fn pretending(profile: impl Fn(&mut Capabilities), test: impl Fn(&Device)) {
    let is_real = |device: &&Device| PROFILES.iter().all(|profile| profile.name != device.name());
    let reals = devices().iter().filter(|device| !device.is_host()).filter(is_real);
    let is_posing = std::env::var_os("CLVEC_TEST_PROFILE").is_some();
    let what = if is_posing { "CLVEC_TEST_PROFILE unset" } else { "an OpenCL device" };
    for real in needs_any(what, reals) {
        let device = pretend(real, &profile);
        on(&device, || test(&device));
    }
}

/// Whether counts and sorts run on the device itself.
pub fn has_atomics(device: &Device) -> bool {
    capabilities(device).is_none_or(|device| device.version >= (1, 1))
}

/// Lengths at and around the sizes of runs, blocks, tiles and jobs.
pub fn awkward_lengths() -> Vec<usize> {
    let around = [4, 16, 64, 256, 512, 1024, 4096, 8192, 65_536]
        .into_iter()
        .flat_map(|size| size - 1..=size + 1);
    [0, 1, 2].into_iter().chain(around).chain([300_007]).collect()
}

/// Reports the first difference, where `assert_eq!` would print every element. Values are the same
/// if they print the same, so NaN is NaN and 0.0 is not -0.0.
#[track_caller]
pub fn assert_same<T: Debug + PartialEq>(actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), expected.len(), "lengths differ");
    let is_short = actual.len() < 1 << 12;
    for (index, (a, b)) in actual.iter().zip(expected).enumerate() {
        if a != b || is_short {
            assert_eq!(format!("{a:?}"), format!("{b:?}"), "at index {index} of {}", actual.len());
        }
    }
}

#[track_caller]
pub fn assert_says<T: Debug>(result: cl_collections::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// A size in Linux's status of this process, such as `VmRSS:`.
pub fn status_bytes(field: &str) -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next())?;
    Some(kilobytes.parse::<usize>().unwrap() << 10)
}

/// `order`, but with every NaN after all else, and equal to the others.
pub fn nans_last<T: cl_collections::Float>(
    order: fn(&T, &T) -> Ordering,
) -> impl Fn(&T, &T) -> Ordering {
    move |a, b| if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { order(a, b) }
}

/// How many `f32`s lie from the nearest one to `exact` up to `actual`.
pub fn ulps(actual: f32, exact: f64) -> u32 {
    let ordered =
        |x: f32| if x < 0.0 { -(x.abs().to_bits() as i64) } else { x.abs().to_bits() as i64 };
    match (actual.is_nan(), exact.is_nan()) {
        (false, false) => ordered(actual).abs_diff(ordered(exact as f32)) as u32,
        (true, true) => 0,
        _ => u32::MAX,
    }
}

/// Khronos's loader cuts this variable short in place, which would hide drivers from a child.
static DRIVER_LIST: OnceLock<Option<std::ffi::OsString>> = OnceLock::new();

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn save_driver_list() {
        DRIVER_LIST.get_or_init(|| std::env::var_os("OCL_ICD_FILENAMES"));
    }
    save_driver_list
};

/// Runs one test of this binary in a new process, which finds `CLVEC_TEST_CHILD` set.
pub fn child(test: &str) -> std::process::Command {
    // An emulator has to start it too.
    let (runner, program) =
        (std::env::var_os("CLVEC_TEST_RUNNER"), std::env::current_exe().unwrap());
    let mut command = std::process::Command::new(runner.as_deref().unwrap_or(program.as_os_str()));
    command.args(runner.map(|_| program));
    command.args([test, "--exact", "--nocapture"]).env("CLVEC_TEST_CHILD", "1");
    command.envs(DRIVER_LIST.get().into_iter().flatten().map(|list| ("OCL_ICD_FILENAMES", list)));
    command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    command
}

/// The library of `tests/faulty-driver`.
pub fn layer() -> std::path::PathBuf {
    std::env::current_exe().unwrap().with_file_name("libfaulty_driver.so")
}

/// Runs `body` in a process where no other test runs.
pub fn alone(test: &str, body: impl Fn()) {
    if !is_child() {
        return assert_eq!(report(child(test).arg("--include-ignored").output().unwrap()), "done");
    }
    body();
    println!("report: done");
}

pub fn is_child() -> bool {
    std::env::var_os("CLVEC_TEST_CHILD").is_some()
}

/// What a child printed after `report: `. It must have passed. What it skipped is passed on.
#[track_caller]
pub fn report(output: std::process::Output) -> String {
    let text = String::from_utf8_lossy(&output.stdout);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{text}{errors}");
    errors.lines().filter(|line| line.starts_with(SKIPPED)).for_each(skip::announce_once);
    text.lines()
        .find_map(|line| Some(line.split_once("report: ")?.1.to_owned()))
        .expect("the child reports")
}
