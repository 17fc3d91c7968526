//! What a device is, and what it has done.

use super::{Device, Platform};
use crate::opencl::DeviceInfo;

/// A device's running totals since the process started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels compiled from source.
    pub builds: u64,
    /// Kernels loaded from the disk cache.
    pub disk_cache_hits: u64,
    /// Uses of a kernel that this process had ready.
    pub memory_cache_hits: u64,
    /// Kernels started. One step can take several.
    pub launches: u64,
    /// Steps that were meant for this device and ran on the host.
    pub fallbacks: u64,
    /// Copied from the host.
    pub bytes_uploaded: u64,
    /// Copied to the host.
    pub bytes_downloaded: u64,
    /// The buffers that it holds now, idle ones included. The host does not count its own.
    pub bytes_held: u64,
    /// The most that it has held.
    pub most_bytes_held: u64,
}

impl Device {
    /// What the driver reported when the device was found. The host has none.
    ///
    /// ```
    /// use cl_collections::{Device, Version};
    ///
    /// if let Some(info) = Device::current()?.info() {
    ///     println!("{} MiB; OpenCL 2: {}", info.memory >> 20, info.version >= Version::new(2, 0));
    /// }
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn info(&self) -> Option<&DeviceInfo> {
        self.backend.opencl().map(|device| &device.description.info)
    }

    /// The driver that it belongs to. The host has none.
    pub fn platform(&self) -> Option<Platform> {
        self.backend.opencl().map(|device| Platform(&device.description.platform))
    }

    /// What it has done so far, for all threads.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let host = Device::host();
    /// let before = host.counters();
    /// host.install(|| CLVec::range(0..10).sum())?;
    /// assert!(host.counters().launches > before.launches);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn counters(&self) -> Counters {
        let live = self.backend.counters();
        Counters {
            builds: live.builds.get(),
            disk_cache_hits: live.disk_cache_hits.get(),
            memory_cache_hits: live.memory_cache_hits.get(),
            launches: live.launches.get(),
            fallbacks: live.fallbacks.get(),
            bytes_uploaded: live.bytes_uploaded.get(),
            bytes_downloaded: live.bytes_downloaded.get(),
            bytes_held: live.bytes_held.get(),
            most_bytes_held: live.most_bytes_held.get(),
        }
    }
}
