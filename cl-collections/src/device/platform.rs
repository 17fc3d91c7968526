//! OpenCL platforms.

use std::fmt;

use super::{Device, backend};
use crate::opencl::{PlatformInfo, Version};

/// One vendor's OpenCL driver.
///
/// ```
/// for platform in cl_collections::Platform::all() {
///     println!("{} has OpenCL {}: {:?}", platform.name(), platform.version(), platform.devices());
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Platform(pub(super) &'static PlatformInfo);

impl Platform {
    /// In the loader's order. One that fails to answer is left out.
    pub fn all() -> Vec<Platform> {
        backend::system().platforms.iter().map(|info| Platform(info)).collect()
    }

    /// Those of [`Device::all`] that are this platform's. There may be none.
    pub fn devices(&self) -> Vec<Device> {
        Device::all().into_iter().filter(|device| device.platform() == Some(*self)).collect()
    }

    /// The name that it reports.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Who made it.
    pub fn vendor(&self) -> &str {
        &self.0.vendor
    }

    /// `FULL_PROFILE` or `EMBEDDED_PROFILE`.
    pub fn profile(&self) -> &str {
        &self.0.profile
    }

    /// The version of OpenCL that it supports. Its devices may have older ones.
    pub fn version(&self) -> Version {
        self.0.version
    }

    /// That version as reported, with the vendor's additions.
    pub fn version_text(&self) -> &str {
        &self.0.version_text
    }

    /// The extensions that all its devices have.
    pub fn extensions(&self) -> &[String] {
        &self.0.extensions
    }
}

impl PartialEq for Platform {
    fn eq(&self, other: &Platform) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Platform {}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.name()).finish()
    }
}
