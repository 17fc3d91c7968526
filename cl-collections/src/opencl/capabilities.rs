//! What a device can do, as far as the emitter and the scheduler care.

use std::fmt;

/// The sorts of OpenCL device, from the most preferred. Only a GPU is ever the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// Anything else that is no CPU.
    Accelerator,
    /// A CPU, or software on one that imitates another device, such as Oclgrind or llvmpipe.
    Cpu,
}

impl DeviceKind {
    pub(crate) fn is_gpu(self) -> bool {
        matches!(self, DeviceKind::DiscreteGpu | DeviceKind::IntegratedGpu)
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            DeviceKind::DiscreteGpu => "discrete GPU",
            DeviceKind::IntegratedGpu => "integrated GPU",
            DeviceKind::Accelerator => "accelerator",
            DeviceKind::Cpu => "CPU",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Capabilities {
    /// It decides the form of its kernels, and can differ from `DeviceInfo`'s.
    pub kind: DeviceKind,
    /// Of OpenCL C, as major and minor.
    pub version: (u32, u32),
    pub extensions: Vec<String>,
    pub has_int64: bool,
    pub has_f32_denormals: bool,
    pub has_fma: bool,
    /// It has NVIDIA's warp instructions, as from Volta on.
    pub has_warps: bool,
    /// A group can wait for an earlier one. OpenCL does not promise that.
    pub groups_start_in_order: bool,
    /// It may drive a display, and be reset if a launch takes too long.
    pub has_watchdog: bool,
    /// Once a command has failed, every later call does.
    pub failures_stick: bool,
    /// It is Oclgrind, whose check for uninitialized values crashes on any thread but the one that
    /// made the context.
    pub needs_first_thread: bool,
    /// Its compiler is Mesa's.
    pub is_mesa: bool,
    /// It is llvmpipe, which ends a work-item's loops after 65,535 rounds.
    pub cuts_loops: bool,
    pub shares_host_memory: bool,
    pub rounds_division_correctly: bool,
    pub compute_units: usize,
    pub largest_group: usize,
    /// Drivers only tell this once a kernel is built, so a real device has no limit here.
    pub largest_group_of_kernels: usize,
    pub local_memory: usize,
    pub largest_allocation: usize,
    pub memory: usize,
    pub argument_bytes: usize,
}

impl Capabilities {
    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|reported| reported == extension)
    }

    pub fn is_nvidia(&self) -> bool {
        self.has("cl_nv_device_attribute_query")
    }

    /// Whether a scan, a select and a radix pass each take one launch.
    pub fn sweeps_in_one_pass(&self) -> bool {
        self.has_warps && self.groups_start_in_order
    }

    pub fn is_cpu(&self) -> bool {
        self.kind == DeviceKind::Cpu
    }

    pub fn is_gpu(&self) -> bool {
        self.kind.is_gpu()
    }

    /// How many elements one launch sorts. A GPU's work grows with the square of that.
    pub fn longest_small_sort(&self) -> usize {
        match self.is_cpu() {
            true if self.cuts_loops => 1 << 9,
            true => 1 << 12,
            false => {
                (512 * self.compute_units.isqrt()).min(self.local_memory / 12).clamp(1, 1 << 12)
            }
        }
    }

    /// How many of a kernel's arguments, of up to 8 bytes each, are left for columns.
    pub fn column_arguments(&self) -> usize {
        (self.argument_bytes / 8).saturating_sub(super::emit::MAX_FIXED_ARGUMENTS)
    }
}
