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

/// How the lanes of a team read each other's registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Teams {
    /// NVIDIA's instructions, as from Volta on.
    Warps,
    /// AMD's built-in functions.
    Wavefronts,
    /// Intel's extensions, with which a kernel chooses its width.
    Intel,
    /// Khronos's, in this version of OpenCL C. Only a built kernel tells whether it is so wide.
    Khronos { width: usize, version: u32 },
}

impl Teams {
    pub const NARROWEST: usize = 4;
    pub const WIDEST: usize = 32;

    pub fn width(self) -> usize {
        match self {
            Teams::Warps | Teams::Wavefronts => Teams::WIDEST,
            Teams::Intel => 16,
            Teams::Khronos { width, .. } => width,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Capabilities {
    /// It decides the form of its kernels, and can differ from `DeviceInfo`'s.
    pub kind: DeviceKind,
    /// Of the OpenCL C that it compiles by default, as major and minor.
    pub version: (u32, u32),
    pub extensions: Vec<String>,
    pub has_int64: bool,
    pub has_f32_denormals: bool,
    pub has_fma: bool,
    /// Its `f32` rounds to the nearest, and has infinities and NaN. An embedded profile need not.
    pub has_usual_floats: bool,
    /// It has an embedded profile's looser bounds for some math functions.
    pub has_loose_math: bool,
    pub teams: Option<Teams>,
    /// A group can wait for one that has started. OpenCL does not promise that.
    pub groups_can_wait: bool,
    /// Its driver is NVIDIA's own.
    pub is_nvidia: bool,
    /// It takes no null buffer for an argument.
    pub refuses_null: bool,
    /// It may drive a display, and be reset if a launch takes too long.
    pub has_watchdog: bool,
    /// Once a command has failed, every later call does.
    pub failures_stick: bool,
    /// It is Oclgrind, whose check for uninitialized values crashes on any thread but the one that
    /// made the context.
    pub needs_first_thread: bool,
    /// Its compiler is Mesa's.
    pub is_mesa: bool,
    /// Its compiler vectorises a loop's float sum, and so rounds it otherwise: Intel's CPU runtime.
    pub reorders_sums: bool,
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

    /// Whether it takes NVIDIA's instructions.
    pub fn has_warps(&self) -> bool {
        self.teams == Some(Teams::Warps)
    }

    /// Whether a scan, a select and a radix pass each take one launch. If a driver could drop the
    /// clearing of the tickets and go on, groups would take tiles past their buffers' ends.
    pub fn sweeps_in_one_pass(&self) -> bool {
        self.has_warps() && self.groups_can_wait && self.failures_stick
    }

    pub fn has_ballot(&self) -> bool {
        match self.teams {
            Some(Teams::Warps | Teams::Wavefronts) => true,
            teams => teams.is_some() && self.has("cl_khr_subgroup_ballot"),
        }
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
        (self.argument_bytes / 8)
            .saturating_sub(super::emit::MAX_FIXED_ARGUMENTS + usize::from(self.refuses_null))
    }
}
