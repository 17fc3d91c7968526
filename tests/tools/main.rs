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
