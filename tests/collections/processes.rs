//! What differs from one process to the next: the environment, and the disk cache.

use std::fs;

use std::process::Command;

use cl_collections::prelude::*;

use crate::common::*;

/// As a child, sums on the default device and reports how that went.
#[test]
fn sum_and_report() {
    let sum = CLVec::from([1, 2]).map(|x| x * 7).sum();
    match (sum, is_child()) {
        (Ok(sum), true) => {
            let device = Device::current().unwrap();
            println!(
                "report: {sum} on {} after {} builds",
                device.name(),
                counters(&device).builds.get()
            );
        }
        (Err(error), true) => println!("report: {error}"),
        (sum, false) => assert_eq!(sum, Ok(21)),
    }
}

fn summing(device: &str) -> Command {
    let mut command = child("processes::sum_and_report");
    command.env("CLVEC_DEVICE", device).env("CLVEC_FALLBACK", "deny");
    command
}

fn run(command: &mut Command) -> String {
    report(command.output().unwrap())
}

#[test]
fn a_cache_that_cannot_be_made_is_only_a_miss() {
    pretending(
        |_| {},
        |device| {
            let file = tempfile::NamedTempFile::new().unwrap();
            let result =
                run(summing(device.name()).env("CLVEC_CACHE_DIR", file.path().join("inside")));
            assert_eq!(result, format!("21 on {} after 1 builds", device.name()));
        },
    );
}

#[test]
fn the_variable_selects_a_device_or_lists_them() {
    let all = Device::all();
    assert!(run(&mut summing("HoSt")).starts_with("21 on host"));
    assert!(run(&mut summing(&(all.len() - 1).to_string())).starts_with("21 on host"));
    assert!(
        run(&mut summing(&all[0].name().to_uppercase()))
            .starts_with(&format!("21 on {}", all[0].name()))
    );
    for wrong in ["no such device", "99"] {
        let message = run(&mut summing(wrong));
        assert!(
            message.contains(wrong) && all.iter().all(|device| message.contains(device.name())),
            "{message}"
        );
    }
    let message = run(summing("host").env("CLVEC_FALLBACK", "never"));
    assert_eq!(message, "CLVEC_FALLBACK is `never`, but must be `allow` or `deny`");
}

#[test]
fn the_default_is_a_gpu_or_the_host() {
    let best = Device::select("gpu").unwrap_or_else(|_| Device::host());
    assert!(run(&mut summing("")).starts_with(&format!("21 on {} ", best.name())));
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_driver_the_host_runs() {
    let no_drivers = tempfile::tempdir().unwrap();
    let mut command = summing("");
    command.env("OCL_ICD_VENDORS", no_drivers.path()).env_remove("OCL_ICD_FILENAMES");
    assert!(run(&mut command).starts_with("21 on host"));
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_loader_the_host_runs() {
    // A broken library of the loader's name hides the real one, and would stop a program that linked it.
    let libraries = tempfile::tempdir().unwrap();
    for name in ["libOpenCL.so", "libOpenCL.so.1"] {
        fs::write(libraries.path().join(name), "not a library").unwrap();
    }
    assert!(run(summing("").env("LD_LIBRARY_PATH", libraries.path())).starts_with("21 on host"));
}
