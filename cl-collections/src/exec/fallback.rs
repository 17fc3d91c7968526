//! The decision to run a step on the host after all.

use crate::device::{Backend, Device};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::opencl::{Obstacle, OpenCl};
use crate::sync::lock;

const MAX_REMEMBERED_REASONS: usize = 256;

/// Runs on the device, else on the host, which is told the reason.
pub fn dispatch<R>(
    device: &Device,
    on_opencl: impl FnOnce(&'static OpenCl) -> Result<R, Obstacle>,
    on_host: impl FnOnce(&'static Host, Option<String>) -> Result<R>,
) -> Result<R> {
    let opencl = match device.backend {
        Backend::Host(host) => return on_host(host, None),
        Backend::OpenCl(opencl) => opencl,
    };
    let reason = match on_opencl(opencl) {
        Ok(result) => return Ok(result),
        Err(Obstacle::Fatal(error)) => return Err(error),
        Err(Obstacle::Device(reason)) => reason,
    };
    match Device::host().backend {
        Backend::Host(host) if !device.denies_fallback()? => {
            opencl.counters.fallbacks.add(1);
            let reason = format!("{}: {reason}", device.name());
            log_once(opencl, &reason);
            on_host(host, Some(reason))
        }
        _ => Err(Error::FallbackDenied { device: device.name().into(), reason }),
    }
}

/// A loop would otherwise repeat the warning in every round.
fn log_once(device: &OpenCl, reason: &str) {
    let mut logged = lock(&device.counters.fallback_reasons);
    if logged.len() < MAX_REMEMBERED_REASONS && logged.iter().all(|known| known != reason) {
        logged.push(reason.into());
        drop(logged);
        log::warn!("falling back to the host from {reason}");
    }
}
