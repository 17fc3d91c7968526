//! What the `clvec` command needs beyond the API. It is no part of that.

use super::Device;
pub use crate::opencl::{CAN_LOAD, CacheInfo, cache_info, clear_cache, has_loader};

/// The device with each family of kernels that it has, whatever a first use's check has found.
pub fn forms(device: &Device) -> Vec<(&'static str, Device)> {
    let Some(opencl) = device.backend.opencl() else { return vec![("SIMD", device.clone())] };
    let (capabilities, with) =
        (opencl.capabilities(), |has_teams| Device::unchecked(opencl, has_teams));
    match capabilities.teams {
        _ if capabilities.is_cpu() => vec![("a CPU's", with(true))],
        Some(_) => vec![("team", with(true)), ("portable", with(false))],
        None => vec![("portable", with(false))],
    }
}

/// Whether a step left its device for what that does not claim to have, and not for a failure.
pub fn is_a_lack(reason: &str) -> bool {
    [
        "which it lacks",
        "its embedded profile",
        "its f32 does not",
        "loops after",
        "it nests at most",
    ]
    .iter()
    .any(|it| reason.contains(it))
}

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
        (!device.has_usual_floats, "f32"),
        (device.has_loose_math, "exp, ln, cbrt and their kin, without fast_math"),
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
