//! Devices, and which one a collection runs on.

mod backend;
mod info;
#[cfg(not(target_family = "wasm"))]
mod interop;
mod platform;
mod query;
pub(crate) mod select;
#[allow(missing_docs)]
pub mod testing;
#[allow(missing_docs)]
pub mod tools;

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

pub(crate) use self::backend::{Backend, Limits};
pub use self::info::Counters;
pub use self::platform::Platform;
pub use self::query::DeviceQuery;
use crate::error::{Error, Result};

/// Somewhere to compute: an OpenCL device, or the host's CPU.
///
/// ```
/// use cl_collections::prelude::*;
///
/// println!("running on {}", Device::current()?);
/// let sum = Device::host().install(|| CLVec::range(1..=100).sum())?;
/// assert_eq!(sum, 5050);
/// # Ok::<(), cl_collections::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: &'static Backend,
    /// Without one, `CLVEC_FALLBACK` decides.
    pub(crate) fallback: Option<Fallback>,
    /// Only a device from `from_ocl_queue` has one.
    _adoption: Option<Arc<dyn Send + Sync + std::panic::RefUnwindSafe>>,
}

/// What happens to a step that its device cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// It runs on the host, and the reason is logged.
    Allow,
    /// It fails with [`Error::FallbackDenied`](crate::Error::FallbackDenied).
    Deny,
}

/// A device as a collection names it. Unlike a `Device`, it does not keep an adopted queue in use.
#[derive(Clone, Copy)]
pub struct Placement {
    pub backend: &'static Backend,
    fallback: Option<Fallback>,
}

impl Placement {
    pub fn is_same_device(self, other: Placement) -> bool {
        std::ptr::eq(self.backend, other.backend)
    }
}

impl std::hash::Hash for Placement {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.backend, hasher);
    }
}

thread_local! {
    static INSTALLED: Cell<Option<Placement>> = const { Cell::new(None) };
}

/// Runs `work` with another device, or none, installed on this thread.
pub(crate) fn with_installed<R>(placement: Option<Placement>, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Placement>);
    impl Drop for Restore {
        fn drop(&mut self) {
            INSTALLED.set(self.0);
        }
    }
    let _restore = Restore(INSTALLED.replace(placement));
    work()
}

pub(crate) fn installed() -> Option<Placement> {
    INSTALLED.get()
}

impl Device {
    /// For what the host cannot do.
    pub(crate) fn opencl(&self, purpose: &str) -> Result<&'static crate::opencl::OpenCl> {
        self.backend.opencl().ok_or_else(|| Error::InvalidArgument {
            reason: format!("{purpose} needs an OpenCL device, and this is the host"),
        })
    }

    fn new(backend: &'static Backend) -> Device {
        Device { backend, fallback: None, _adoption: None }
    }

    /// The CPU, without OpenCL. It is always there.
    pub fn host() -> Device {
        Device::new(backend::host())
    }

    /// The OpenCL devices of all platforms, in the drivers' order, and then the host.
    pub fn all() -> Vec<Device> {
        backend::system().devices.iter().map(Device::new).chain([Device::host()]).collect()
    }

    /// The device that new work goes to: the installed one, else the one that `CLVEC_DEVICE`
    /// selects, else the best real GPU, else the host.
    pub fn current() -> Result<Device> {
        installed().map_or_else(select::default, |placement| Ok(Device::at(placement)))
    }

    /// Selects as `CLVEC_DEVICE` does: by `host`, `gpu`, `opencl`, an index into [`Device::all`],
    /// or part of a device's or a platform's name, in any letter case. The best match wins.
    ///
    /// ```
    /// # use cl_collections::Device;
    /// let device = Device::select("gpu").unwrap_or_else(|_| Device::host());
    /// ```
    pub fn select(wanted: &str) -> Result<Device> {
        select::select(wanted)
    }

    /// The name that the driver reports, or `host`.
    pub fn name(&self) -> &str {
        self.backend.name()
    }

    /// Whether this is [`Device::host`].
    pub fn is_host(&self) -> bool {
        matches!(self.backend, Backend::Host(_))
    }

    /// The same device, with this rule in place of `CLVEC_FALLBACK`'s.
    #[must_use]
    pub fn with_fallback(&self, fallback: Fallback) -> Device {
        Device { fallback: Some(fallback), ..self.clone() }
    }

    /// This device, as if its driver did not report an OpenCL extension. It shows how a program
    /// fares on poorer hardware. The result counts as another device, with memory of its own.
    ///
    /// ```
    /// use cl_collections::{Fallback, prelude::*};
    ///
    /// let poorer = Device::current()?.without_extension("cl_khr_fp64");
    /// let roots = CLVec::from([4.0f64]).to_device(&poorer.with_fallback(Fallback::Allow));
    /// assert_eq!(roots.map(|x| x.sqrt()).to_vec()?, [2.0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn without_extension(&self, extension: &str) -> Device {
        Device { backend: self.backend.without_extension(extension), ..self.clone() }
    }

    /// Sets how many bytes of idle buffers the device keeps for reuse. The default is a quarter of
    /// a discrete GPU's memory, and an eighth of another device's. The host keeps none.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// Device::current()?.set_pool_limit(64 << 20);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn set_pool_limit(&self, bytes: usize) {
        self.backend.opencl().into_iter().for_each(|device| device.limit_pool(bytes));
    }

    /// Gives all idle buffers back to the driver, as before another library needs the memory.
    pub fn trim_pool(&self) {
        self.backend.opencl().into_iter().for_each(|device| device.trim_pool(0));
    }

    /// Makes this the current device of this thread while `work` runs.
    ///
    /// A collection that is made meanwhile stays with this device. One that was made outside any
    /// `install` runs on whichever device is current when it is read.
    pub fn install<R>(&self, work: impl FnOnce() -> R) -> R {
        with_installed(Some(self.placement()), work)
    }

    pub(crate) fn unchecked(device: &crate::opencl::OpenCl, has_teams: bool) -> Device {
        Device::new(backend::unchecked(device, has_teams))
    }

    pub(crate) fn second_queue(&self) -> Option<Device> {
        Some(Device { backend: self.backend.second_queue()?, ..self.clone() })
    }

    pub(crate) fn denies_fallback(&self) -> Result<bool> {
        Ok(self.fallback.map_or_else(select::default_fallback, Ok)? == Fallback::Deny)
    }

    pub(crate) fn placement(&self) -> Placement {
        Placement { backend: self.backend, fallback: self.fallback }
    }

    pub(crate) fn at(Placement { backend, fallback }: Placement) -> Device {
        Device { backend, fallback, _adoption: None }
    }
}

/// Devices are equal whatever their fallback rules.
impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        std::ptr::eq(self.backend, other.backend)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Backend::Host(host) => {
                write!(f, "host ({} threads, {})", crate::threads::count(), host.level.name())
            }
            Backend::OpenCl(device) => {
                write!(f, "{} ({})", self.name(), device.description.platform.name)
            }
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
