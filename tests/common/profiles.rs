//! Poor devices that people have, for an OpenCL device to pass itself off as.

use cl_collections::__private::testing::{Capabilities, DeviceKind, Teams};

pub struct Profile {
    pub name: &'static str,
    pub describe: fn(&mut Capabilities),
    /// Part of each reason for which a step may leave such a device. Any other step must run on it.
    pub excuses: &'static [&'static str],
}

/// Excuses that every device has.
const MEMORY: [&str; 2] = ["exceeds its largest allocation", "have no room"];

impl Profile {
    pub fn excuses(&self, reason: &str) -> bool {
        self.excuses.iter().chain(&MEMORY).any(|excuse| reason.contains(excuse))
    }
}

pub const PROFILES: [Profile; 9] = [
    Profile {
        name: "early-gpu",
        describe: early_gpu,
        excuses: &[
            "f64 needs cl_khr_fp64",
            "8- and 16-bit values needs cl_khr_byte_addressable_store",
            "atomics",
            "columns, and its kernels can take",
        ],
    },
    Profile { name: "radeon", describe: radeon, excuses: &["cl_khr_int64"] },
    Profile { name: "core-i7", describe: core_i7, excuses: &[] },
    Profile {
        name: "mobile",
        describe: mobile,
        excuses: &["f64 needs cl_khr_fp64", "cl_khr_int64"],
    },
    Profile { name: "groups-of-1", describe: groups_of_1, excuses: &[] },
    Profile { name: "teams", describe: teams, excuses: &[] },
    Profile { name: "khronos-teams", describe: khronos_teams, excuses: &[] },
    Profile { name: "no-teams", describe: no_teams, excuses: &[] },
    Profile {
        name: "llvmpipe",
        describe: llvmpipe,
        excuses: &[
            "f64 needs cl_khr_fp64",
            "cl_khr_int64",
            "loops after 65,535 rounds",
            "it nests at most",
        ],
    },
];

const BYTE_STORES: &str = "cl_khr_byte_addressable_store";
const ATOMICS: &str = "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
                       cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics";

fn gpu(
    device: &mut Capabilities,
    extensions: &[&str],
    largest_group: usize,
    megabytes: [usize; 2],
) {
    (device.kind, device.version) = (DeviceKind::DiscreteGpu, (1, 2));
    device.extensions = extensions.join(" ").split_whitespace().map(String::from).collect();
    (device.teams, device.has_watchdog, device.shares_host_memory) = (None, true, false);
    device.is_nvidia = false;
    (device.has_f32_denormals, device.has_fma, device.rounds_division_correctly) =
        (false, false, false);
    (device.largest_group, device.local_memory, device.argument_bytes) =
        (largest_group, 32 << 10, 1024);
    [device.largest_allocation, device.memory] = megabytes.map(|size| size << 20);
}

/// A GPU of 2009.
pub fn early_gpu(device: &mut Capabilities) {
    gpu(device, &[], 128, [128, 256]);
    (device.version, device.local_memory, device.argument_bytes) = ((1, 0), 16 << 10, 256);
}

/// A Radeon R9 M395 under macOS.
fn radeon(device: &mut Capabilities) {
    gpu(device, &["cl_khr_fp64", BYTE_STORES, ATOMICS], 256, [512, 2048]);
}

/// A Core i7-6700K under macOS. There a kernel with a barrier is limited to groups of 1.
fn core_i7(device: &mut Capabilities) {
    let wide_atomics = "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics";
    gpu(device, &["cl_khr_fp64", BYTE_STORES, ATOMICS, wide_atomics], 1024, [8 << 10, 32 << 10]);
    (device.kind, device.largest_group_of_kernels, device.argument_bytes) =
        (DeviceKind::Cpu, 1, 4096);
    (device.has_watchdog, device.shares_host_memory) = (false, true);
    (device.has_f32_denormals, device.has_fma, device.rounds_division_correctly) =
        (true, true, true);
}

fn mobile(device: &mut Capabilities) {
    gpu(device, &["cl_khr_fp16", BYTE_STORES], 256, [256, 1024]);
    (device.kind, device.largest_group_of_kernels) = (DeviceKind::IntegratedGpu, 64);
    (device.shares_host_memory, device.has_fma) = (true, true);
}

/// Mesa's software renderer, as whichever kind of device the real one is.
pub fn llvmpipe(device: &mut Capabilities) {
    (device.is_mesa, device.cuts_loops) = (true, true);
    device.teams.take_if(|teams| *teams == Teams::Warps);
}

fn groups_of_1(device: &mut Capabilities) {
    (device.kind, device.largest_group) = (DeviceKind::IntegratedGpu, 1);
    (device.teams, device.shares_host_memory) = (None, false);
}

/// A GPU with the real device's team operations, whose groups do not wait for each other.
pub fn teams(device: &mut Capabilities) {
    (device.kind, device.groups_can_wait) = (DeviceKind::DiscreteGpu, false);
    device.local_memory = device.local_memory.min(48 << 10);
}

/// The same through Khronos's extensions, where the real device has Intel's too.
pub fn khronos_teams(device: &mut Capabilities) {
    teams(device);
    if device.teams == Some(Teams::Intel) {
        device.teams = Some(Teams::Khronos { width: Teams::WIDEST, version: 3 });
    }
}

pub fn no_teams(device: &mut Capabilities) {
    teams(device);
    device.teams = None;
}
