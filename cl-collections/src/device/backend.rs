//! The process's back ends, each made once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::counters::Counters;
use crate::host::{Host, SimdLevel};
use crate::opencl::{self, OpenCl, PlatformInfo};
use crate::storage::memory_limit;
use crate::sync::lock;

/// The host cannot portably ask how much memory it has, only what its container allows.
const MAX_KEPT_ON_HOST: usize = if usize::BITS == 64 { 1 << 31 } else { 1 << 28 };
const MAX_BUFFERS_PER_KERNEL: usize = 48;
const MAX_SHARED_BYTES: usize = 64;

/// What the planner and the algorithms know of a device.
#[derive(Clone, Copy)]
pub struct Limits {
    pub buffers_per_kernel: usize,
    /// A larger value is recomputed rather than kept.
    pub max_kept_bytes: usize,
    /// The counts and sums that fit a GPU's local memory, or a CPU's cache.
    pub max_dense_totals: usize,
    /// The totals that each work-item of a keyed reduce has room for.
    pub keyed_bytes: usize,
    pub has_wide_atomics: bool,
    pub has_f64: bool,
    pub sorts_buckets: bool,
    /// A CPU loses little by waiting for a launch.
    pub is_cpu: bool,
    /// How many elements one launch sorts, and by how many bytes of key.
    pub small_sort: (usize, usize),
    /// The largest item of a reduce that is shared. A larger one could change the tree.
    pub max_shared_bytes: usize,
    /// Whether a scan or a reduce can take its length from a launch that has not ended.
    pub reads_lengths: bool,
    /// The points that a group transforms at once. The host takes any number.
    #[cfg(feature = "num-complex-04")]
    pub fourier_bytes: Option<usize>,
}

#[allow(clippy::large_enum_variant, reason = "there are a few, and they never move")]
pub enum Backend {
    Host(Host),
    OpenCl(OpenCl),
}

pub fn host() -> &'static Backend {
    static HOST: OnceLock<Backend> = OnceLock::new();
    HOST.get_or_init(|| Backend::Host(Host::new(SimdLevel::best(), None)))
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

/// Why a device has a further instance.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Variant {
    SecondQueue,
    Without(String),
    Unchecked { has_teams: bool },
}

/// Each is made once.
fn instance_of(of: &OpenCl, variant: Variant, make: impl Fn() -> OpenCl) -> &'static Backend {
    static MADE: Mutex<BTreeMap<(usize, Variant), &Backend>> = Mutex::new(BTreeMap::new());
    lock(&MADE)
        .entry((of.id(), variant))
        .or_insert_with(|| Box::leak(Box::new(Backend::OpenCl(make()))))
}

/// An instance that runs each form whatever a check has found.
pub fn unchecked(device: &OpenCl, has_teams: bool) -> &'static Backend {
    instance_of(device, Variant::Unchecked { has_teams }, || {
        let mut description = device.description.clone();
        description.verdicts = None;
        description.capabilities.teams.take_if(|_| !has_teams);
        OpenCl::new(description)
    })
}

impl Backend {
    /// A second instance that does not know of `extension`, or this one if it has no such thing.
    pub fn without_extension(&'static self, extension: &str) -> &'static Backend {
        let Some(device) = self.opencl().filter(|device| device.capabilities().has(extension))
        else {
            return self;
        };
        instance_of(device, Variant::Without(extension.into()), || {
            let mut description = device.description.clone();
            description.capabilities.extensions.retain(|reported| reported != extension);
            let info = &mut description.info;
            info.extensions.retain(|reported| reported != extension);
            info.f16 = info.f16.filter(|_| extension != "cl_khr_fp16");
            info.f64 = info.f64.filter(|_| extension != "cl_khr_fp64");
            info.name += &format!(" without {extension}");
            OpenCl::new(description)
        })
    }

    /// A twin that can transfer while this one computes, if it has anything to transfer.
    pub fn second_queue(&'static self) -> Option<&'static Backend> {
        let device = self.opencl().filter(|device| !device.capabilities().shares_host_memory)?;
        Some(instance_of(device, Variant::SecondQueue, || device.with_new_queue()))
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
                buffers_per_kernel: MAX_BUFFERS_PER_KERNEL,
                max_kept_bytes: MAX_KEPT_ON_HOST.min(memory_limit() / 4),
                max_dense_totals: 1 << 17,
                keyed_bytes: 1 << 17,
                has_wide_atomics: true,
                has_f64: true,
                sorts_buckets: true,
                is_cpu: true,
                small_sort: (1 << 12, 8),
                max_shared_bytes: MAX_SHARED_BYTES,
                reads_lengths: false,
                #[cfg(feature = "num-complex-04")]
                fourier_bytes: None,
            },
            Some((device, memory)) => Limits {
                buffers_per_kernel: device.column_arguments().min(MAX_BUFFERS_PER_KERNEL),
                max_kept_bytes: device.largest_allocation.min(memory / 8),
                max_dense_totals: 1 << 12,
                keyed_bytes: (device.local_memory / if device.is_cpu() { 2 } else { 40 })
                    .min(1 << 16),
                has_wide_atomics: device.has("cl_khr_int64_base_atomics")
                    && device.has("cl_khr_int64_extended_atomics"),
                has_f64: device.has("cl_khr_fp64"),
                sorts_buckets: false,
                #[cfg(feature = "num-complex-04")]
                fourier_bytes: Some(crate::ir::FourierPass::tile_bytes(device.local_memory)),
                is_cpu: device.is_cpu(),
                small_sort: (device.longest_small_sort(), if device.has_int64 { 8 } else { 4 }),
                max_shared_bytes: MAX_SHARED_BYTES.min(device.local_memory / 4 * 3 / 256),
                reads_lengths: !device.cuts_loops,
            },
        }
    }
}
