//! A test that a machine cannot run says so, by its name, though it passes.

use std::process::Command;

use crate::common::*;

/// The lines about skipped tests in a passing run of `test`, with the harness's capture on.
fn skips_on_the_host(test: &str, threads: &str) -> Vec<String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--exact", "--quiet", "--test-threads", threads]);
    command.env("CLVEC_TEST_DEVICES", "host").env("CLVEC_DEVICE", "host");
    let output = command.env_remove("CLVEC_TEST_PROFILE").output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && out.contains(" 1 passed"), "{out}{errors}");
    errors.lines().filter(|line| line.starts_with(SKIPPED)).map(String::from).collect()
}

#[test]
fn pretending_twice() {
    (0..2).for_each(|_| pretending(|_| {}, |device| assert!(!device.is_host())));
}

#[test]
fn needing_only_a_device() {
    assert!(needs("a device", !devices().is_empty()));
}

#[test]
fn a_test_without_its_driver_is_named_once() {
    let mut tests = vec!["skips::pretending_twice"];
    if cfg!(target_os = "linux") {
        // The second finds out in a child process.
        tests.extend(["cache::a_full_disk", "forks::a_child_leaves_its_parents_driver_alone"]);
    }
    for test in tests {
        for threads in ["1", "2"] {
            let expected = format!("skipped: {test}, where it needs an OpenCL device");
            assert_eq!(skips_on_the_host(test, threads), [expected]);
        }
    }
}

#[test]
fn a_test_that_runs_is_not_named() {
    assert_eq!(skips_on_the_host("skips::needing_only_a_device", "1"), [""; 0]);
}
