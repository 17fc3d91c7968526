//! Choosing a device by conditions.

use super::{Device, select};
use crate::error::Result;
use crate::opencl::{DeviceInfo, Version};

/// The devices that meet some conditions, from [`Device::find`].
#[derive(Clone, Debug)]
#[must_use]
pub struct DeviceQuery {
    matches: Vec<Device>,
    /// The conditions in words, for the error.
    wanted: String,
}

impl Device {
    /// Starts from all devices. The host meets no condition, since it is no OpenCL device.
    ///
    /// ```
    /// # use cl_collections::Device;
    /// // A GPU with f64, else the default.
    /// let device = Device::find().gpu().with_f64().or(Device::find()).best()?;
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn find() -> DeviceQuery {
        DeviceQuery { matches: Device::all(), wanted: "a device".into() }
    }
}

impl DeviceQuery {
    fn keep(mut self, condition: &str, holds: impl Fn(&DeviceInfo) -> bool) -> Self {
        self.matches.retain(|device| device.info().is_some_and(&holds));
        DeviceQuery { wanted: format!("{}, {condition}", self.wanted), ..self }
    }

    /// Keeps the real GPUs, discrete or integrated.
    pub fn gpu(self) -> Self {
        self.keep("a GPU", |info| info.kind.is_gpu())
    }

    /// Keeps those that compute with `f64`.
    pub fn with_f64(self) -> Self {
        self.keep("with f64", |info| info.f64.is_some())
    }

    /// Keeps those that report an extension.
    pub fn with_extension(self, extension: &str) -> Self {
        self.keep(&format!("with {extension}"), |info| info.has_extension(extension))
    }

    /// Keeps those with at least so much memory.
    pub fn with_memory(self, bytes: u64) -> Self {
        self.keep(&format!("with {bytes} bytes"), |info| info.memory >= bytes)
    }

    /// Keeps those with this version of OpenCL, or a later one.
    pub fn with_version(self, version: Version) -> Self {
        self.keep(&format!("with OpenCL {version}"), |info| info.version >= version)
    }

    /// Keeps those for which `condition` holds.
    pub fn matching(self, condition: impl Fn(&DeviceInfo) -> bool) -> Self {
        self.keep("meeting a closure's condition", condition)
    }

    /// These devices, or if there are none, the `other` ones.
    pub fn or(self, other: DeviceQuery) -> Self {
        let wanted = format!("{}; or {}", self.wanted, other.wanted);
        DeviceQuery { wanted, ..if self.matches.is_empty() { other } else { self } }
    }

    /// In the order of [`Device::all`].
    pub fn all(self) -> Vec<Device> {
        self.matches
    }

    /// A GPU, else the host, else another device; of several, the first by
    /// [`DeviceKind`](crate::DeviceKind) and then by memory. If there is none, the error names the
    /// conditions and lists the devices.
    pub fn best(self) -> Result<Device> {
        select::best(self.matches).ok_or_else(|| select::no_device(&self.wanted))
    }
}
