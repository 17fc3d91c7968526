//! The process's back ends, each made once.

use std::sync::{Arc, Mutex, OnceLock};

use crate::counters::Counters;
use crate::host::{Host, SimdLevel};
use crate::opencl::{self, OpenCl, PlatformInfo};
use crate::plan::Limits;
use crate::storage::memory_limit;
use crate::sync::lock;

/// The host cannot portably ask how much memory it has, only what its container allows.
const LARGEST_KEPT_ON_HOST: usize = if usize::BITS == 64 { 1 << 31 } else { 1 << 28 };
const MOST_BUFFERS_PER_KERNEL: usize = 48;

#[allow(clippy::large_enum_variant, reason = "there are a few, and they never move")]
pub enum Backend {
    Host(Host),
    OpenCl(OpenCl),
}

pub fn host() -> &'static Backend {
    static HOST: OnceLock<Backend> = OnceLock::new();
    HOST.get_or_init(|| Backend::Host(Host::new(SimdLevel::best())))
}

pub struct System {
    pub platforms: Vec<Arc<PlatformInfo>>,
    pub devices: Vec<Backend>,
}

static SYSTEM: OnceLock<System> = OnceLock::new();

pub fn system() -> &'static System {
    SYSTEM.get_or_init(|| {
        let found = opencl::discover();
        let devices = found.devices.into_iter().map(OpenCl::new).map(Backend::OpenCl).collect();
        System { platforms: found.platforms, devices }
    })
}

/// The system's devices, if anything has asked for them.
pub fn discovered_devices() -> &'static [Backend] {
    SYSTEM.get().map_or(&[], |system| &system.devices)
}

impl Backend {
    /// A second instance that does not know of `extension`, or this one if it has no such thing.
    pub fn without_extension(&'static self, extension: &str) -> &'static Backend {
        static MADE: Mutex<Vec<(usize, String, &Backend)>> = Mutex::new(Vec::new());
        let Some(device) = self.opencl().filter(|device| device.capabilities().has(extension))
        else {
            return self;
        };
        let mut made = lock(&MADE);
        if let Some((.., known)) =
            made.iter().find(|(id, hidden, _)| *id == device.id() && hidden == extension)
        {
            return known;
        }
        let mut description = device.description.clone();
        description.capabilities.extensions.retain(|reported| reported != extension);
        let info = &mut description.info;
        info.extensions.retain(|reported| reported != extension);
        info.f16 = info.f16.filter(|_| extension != "cl_khr_fp16");
        info.f64 = info.f64.filter(|_| extension != "cl_khr_fp64");
        info.name += &format!(" without {extension}");
        let poorer = Box::leak(Box::new(Backend::OpenCl(OpenCl::new(description))));
        made.push((device.id(), extension.into(), poorer));
        poorer
    }

    /// A twin that can transfer while this one computes, if it has anything to transfer.
    pub fn second_queue(&'static self) -> Option<&'static Backend> {
        static MADE: Mutex<Vec<(usize, &Backend)>> = Mutex::new(Vec::new());
        let device = self.opencl().filter(|device| !device.capabilities().shares_host_memory)?;
        let mut made = lock(&MADE);
        if made.iter().all(|&(id, _)| id != device.id()) {
            made.push((device.id(), Box::leak(Box::new(Backend::OpenCl(device.with_new_queue())))));
        }
        made.iter().find(|&&(id, _)| id == device.id()).map(|&(_, twin)| twin)
    }

    pub fn name(&self) -> &str {
        self.opencl().map_or("host", OpenCl::name)
    }

    pub fn opencl(&self) -> Option<&OpenCl> {
        match self {
            Backend::Host(_) => None,
            Backend::OpenCl(device) => Some(device),
        }
    }

    pub fn counters(&self) -> &Counters {
        match self {
            Backend::Host(host) => &host.counters,
            Backend::OpenCl(device) => &device.counters,
        }
    }

    pub fn limits(&self) -> Limits {
        match self.opencl().map(|device| (device.capabilities(), device.usable_memory())) {
            None => Limits {
                buffers_per_kernel: MOST_BUFFERS_PER_KERNEL,
                largest_kept_bytes: LARGEST_KEPT_ON_HOST.min(memory_limit() / 4),
            },
            Some((device, memory)) => Limits {
                buffers_per_kernel: device.column_arguments().min(MOST_BUFFERS_PER_KERNEL),
                largest_kept_bytes: device.largest_allocation.min(memory / 8),
            },
        }
    }
}
