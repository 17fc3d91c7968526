//! Choosing a device, by name or by default.

use std::sync::OnceLock;

use super::{Device, Fallback};
use crate::error::{Error, Result};
use crate::opencl::Description;

pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub fn default() -> Result<Device> {
    static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();
    let choose = || match variable("CLVEC_DEVICE") {
        Some(wanted) => select(&wanted),
        None => Ok(best(Device::all()).unwrap_or_else(Device::host)),
    };
    DEFAULT
        .get_or_init(|| {
            choose().inspect(|device| log::info!("the default device is {}", device.name()))
        })
        .clone()
}

/// The devices of a cluster, for the rank with this number on its machine.
pub fn for_rank(rank_in_node: usize) -> Result<Vec<Device>> {
    if let Some(list) = variable("CLVEC_DEVICES") {
        let own =
            |wanted: &str| select(wanted).map(|device| in_turn(device, Some(wanted), rank_in_node));
        return list.split(',').map(str::trim).map(own).collect();
    }
    Ok(vec![in_turn(Device::current()?, variable("CLVEC_DEVICE").as_deref(), rank_in_node)])
}

/// One of the devices of this one's name and platform, unless it was `wanted` by its index.
fn in_turn(device: Device, wanted: Option<&str>, turn: usize) -> Device {
    if device.is_host() || wanted.is_some_and(|wanted| wanted.parse::<usize>().is_ok()) {
        return device;
    }
    let kind = |it: &Device| it.backend.opencl().map(|it| (it.name(), it.description.platform.id));
    let alike =
        Vec::from_iter(Device::all().into_iter().filter(|other| kind(other) == kind(&device)));
    let first = alike.iter().position(|other| *other == device);
    Device {
        backend: first.map_or(device.backend, |first| alike[(first + turn) % alike.len()].backend),
        ..device
    }
}

/// Without the layers over a GPU that another of them is.
pub fn without_repeats(devices: Vec<Device>) -> Vec<Device> {
    let describe = |at: usize| devices[at].backend.opencl().map(|it| &it.description);
    let repeats = |at: usize, other: usize| {
        describe(at)
            .zip(describe(other))
            .is_some_and(|(own, it)| own.may_repeat(it) && (!it.is_layer || other < at))
    };
    let all = 0..devices.len();
    all.clone()
        .filter(|&at| !all.clone().any(|other| repeats(at, other)))
        .map(|at| devices[at].clone())
        .collect()
}

pub fn default_fallback() -> Result<Fallback> {
    static DEFAULT: OnceLock<Result<Fallback>> = OnceLock::new();
    let read = || match variable("CLVEC_FALLBACK") {
        None => Ok(Fallback::Allow),
        Some(value) if value.eq_ignore_ascii_case("allow") => Ok(Fallback::Allow),
        Some(value) if value.eq_ignore_ascii_case("deny") => Ok(Fallback::Deny),
        Some(value) => Err(Error::Environment {
            variable: "CLVEC_FALLBACK",
            value,
            expected: "`allow` or `deny`",
        }),
    };
    DEFAULT.get_or_init(read).clone()
}

/// A real GPU, else the host, else what is left, with imitations last; then native drivers
/// before layers, and by kind and by size.
pub fn best(devices: impl IntoIterator<Item = Device>) -> Option<Device> {
    devices.into_iter().min_by_key(|device| {
        let rank = device.backend.opencl().map(|device| {
            let Description { is_imitation, is_layer, info, .. } = &device.description;
            (*is_imitation, *is_layer, info.kind, std::cmp::Reverse(info.memory))
        });
        (!device.info().is_some_and(|info| info.kind.is_gpu()), rank)
    })
}

pub fn select(wanted: &str) -> Result<Device> {
    let pattern = wanted.trim().to_lowercase();
    if pattern == "host" {
        return Ok(Device::host());
    }
    let devices = Device::all();
    let matches = |device: &Device| {
        device.backend.opencl().is_some_and(|device| match pattern.as_str() {
            "opencl" => true,
            "gpu" => device.description.info.kind.is_gpu(),
            _ => device.description.names().any(|name| name.to_lowercase().contains(&pattern)),
        })
    };
    // A number past the list may be part of a name, such as 4090.
    let by_index = pattern.parse().ok().filter(|&index: &usize| index < devices.len().max(100));
    let found = match by_index {
        Some(index) => devices.get(index).cloned(),
        None => best(devices.iter().filter(|device| matches(device)).cloned()),
    };
    found.ok_or_else(|| no_device(wanted))
}

pub fn no_device(wanted: &str) -> Error {
    let devices = Device::all().into_iter().enumerate();
    let available = devices.map(|(index, device)| format!("{index}: {device}")).collect();
    Error::NoDevice { wanted: wanted.into(), available }
}
