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
        return list.split(',').map(|wanted| select(wanted.trim())).collect();
    }
    let current = Device::current()?;
    let is_by_index =
        variable("CLVEC_DEVICE").is_some_and(|wanted| wanted.parse::<usize>().is_ok());
    if is_by_index || current.is_host() {
        return Ok(vec![current]);
    }
    let alike =
        Vec::from_iter(Device::all().into_iter().filter(|device| device.name() == current.name()));
    let chosen = alike.iter().position(|device| *device == current).map(|first| Device {
        backend: alike[(first + rank_in_node) % alike.len()].backend,
        ..current.clone()
    });
    Ok(vec![chosen.unwrap_or(current)])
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

/// A real GPU, else the host, else what is left, with imitations last; then by kind and by size.
pub fn best(devices: impl IntoIterator<Item = Device>) -> Option<Device> {
    devices.into_iter().min_by_key(|device| {
        let rank = device.backend.opencl().map(|device| {
            let Description { is_imitation, info, .. } = &device.description;
            (*is_imitation, info.kind, std::cmp::Reverse(info.memory))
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
