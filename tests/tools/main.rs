//! Device information, sharing with `ocl`, hand-written kernels, counters and profiles.

#[path = "../common/mod.rs"]
mod common;

mod devices;
mod interop;
mod kernel_builds;
mod kernel_launches;
mod profiling;

/// Runs on a new instance of each OpenCL device.
fn on_opencl(test: impl Fn(&cl_collections::Device)) {
    common::pretending(|_| {}, test);
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: cl_collections::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
