//! What the `clvec` command needs beyond the API. It is no part of that.

use super::Device;
pub use crate::opencl::{CacheInfo, cache_info, clear_cache, has_loader};

/// The steps that would leave a device for the host, in words.
pub fn fallbacks(device: &Device) -> Vec<String> {
    let Some(device) = device.backend.opencl().map(|device| device.capabilities()) else {
        return Vec::new();
    };
    let lacks = |extensions: &[&str]| !extensions.iter().all(|extension| device.has(extension));
    let is_first_version = device.version < (1, 1);
    let counting = ["cl_khr_global_int32_base_atomics", "cl_khr_local_int32_base_atomics"];
    let atomics = [counting[0], "cl_khr_global_int32_extended_atomics"];
    let steps = [
        (lacks(&["cl_khr_fp64"]), "f64"),
        (!device.has_int64, "64-bit integers and usize"),
        (
            is_first_version && lacks(&["cl_khr_byte_addressable_store"]),
            "storing 8- and 16-bit values",
        ),
        (is_first_version && lacks(&counting), "counts and sorts"),
        (is_first_version && lacks(&atomics), "32-bit atomics, and scatter"),
        (lacks(&["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]), "64-bit atomics"),
    ];
    let large = format!(
        "a column of more than {} MiB, unless it is only reduced",
        device.largest_allocation >> 20
    );
    steps
        .into_iter()
        .filter(|&(falls_back, _)| falls_back)
        .map(|(_, step)| step.into())
        .chain([large])
        .collect()
}
