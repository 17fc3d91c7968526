//! What this project's own tests need to see and to pretend. It is no part of the API.

use super::{Backend, Device};
pub use crate::counters::Counters;
use crate::host::{Host, SimdLevel, Way};
use crate::opencl::OpenCl;
pub use crate::opencl::{Capabilities, DeviceKind, Teams};

fn instance(backend: Backend, like: &Device) -> Device {
    Device { fallback: like.fallback, ..Device::new(Box::leak(Box::new(backend))) }
}

/// A new instance of a device, with caches and counters of its own, that believes `change`.
pub fn pretend(device: &Device, change: impl FnOnce(&mut Capabilities)) -> Device {
    let backend = match device.backend {
        Backend::Host(host) => Backend::Host(Host::new(host.level, host.only)),
        Backend::OpenCl(real) => {
            let mut description = real.description.clone();
            change(&mut description.capabilities);
            Backend::OpenCl(OpenCl::new(description))
        }
    };
    instance(backend, device)
}

/// The host held to each way that this machine has: its assembled code, and lanes at each SIMD level.
pub fn hosts() -> Vec<Device> {
    let assembled = [Way::Serial, Way::Strips].map(|way| (SimdLevel::best(), way));
    let interpreted = SimdLevel::available().into_iter().map(|level| (level, Way::Lanes));
    let all = assembled.into_iter().filter(|it| it.0.assembles()).chain(interpreted);
    all.map(|(level, way)| instance(Backend::Host(Host::new(level, Some(way))), &Device::host()))
        .collect()
}

pub fn capabilities(device: &Device) -> Option<&'static Capabilities> {
    device.backend.opencl().map(OpenCl::capabilities)
}

pub fn counters(device: &Device) -> &'static Counters {
    device.backend.counters()
}

/// How often the host has waited for the device.
pub fn waits(device: &Device) -> u64 {
    device.backend.opencl().map_or(0, OpenCl::waits)
}

/// As `pretend`, under another name.
pub fn pretend_to_be(
    device: &Device,
    name: &str,
    change: impl FnOnce(&mut Capabilities),
) -> Device {
    let Some(real) = device.backend.opencl() else { return device.clone() };
    let mut description = real.description.clone();
    description.info.name = name.into();
    change(&mut description.capabilities);
    instance(Backend::OpenCl(OpenCl::new(description)), device)
}
