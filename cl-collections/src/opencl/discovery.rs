//! Finds the devices of all platforms.

use std::sync::Arc;

use ocl::ffi;

use super::capabilities::{Capabilities, DeviceKind, Teams};
use super::driver::{self, CallFailed, DeviceHandle, PlatformHandle, SharedContext};
use super::info::{DeviceInfo, PlatformInfo};
use super::verdicts::Verdicts;
use crate::threads;

const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const KERNEL_EXEC_TIMEOUT_NV: u32 = 0x4005;
const DEVICE_UUID: u32 = 0x106a;
/// Drivers that run on top of a graphics API, and so may show a GPU that has a driver of its own.
const LAYERS: [&str; 4] = ["openclon12", "clvk", "clover", "rusticl"];
/// The series of NVIDIA's driver that the suite has passed on.
const TESTED_NVIDIA: [&str; 1] = ["580."];
/// A driver starts threads as it loads, and PoCL aborts if it cannot.
const THREADS_FOR_DRIVERS: usize = 4;
/// Only its name gives away software that poses as a GPU or an accelerator.
const IMITATIONS: [&str; 8] = [
    "llvmpipe",
    "lavapipe",
    "softpipe",
    "swiftshader",
    "microsoft basic render",
    "oclgrind",
    "emulat",
    "simulat",
];

#[derive(Clone)]
pub struct Description {
    pub(super) handle: DeviceHandle,
    pub(super) context: SharedContext,
    pub info: DeviceInfo,
    pub platform: Arc<PlatformInfo>,
    /// All that tells this compiler from another, for the disk cache.
    pub(super) compiler: String,
    /// It is an emulator or a software renderer, whatever type it claims.
    pub is_imitation: bool,
    pub is_layer: bool,
    vendor_id: u64,
    uuid: Option<Vec<u8>>,
    /// Only a GPU whose driver has not been tested has any.
    pub verdicts: Option<Arc<Verdicts>>,
    pub capabilities: Capabilities,
}

impl Description {
    /// What a user may call the device. A platform's short name, such as PoCL, is in its version.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let short = self.platform.version_text.split_whitespace().nth(2);
        [self.info.name.as_str(), &self.platform.name].into_iter().chain(short)
    }

    /// Whether this is a layer over a GPU that the other may be too.
    pub fn may_repeat(&self, other: &Description) -> bool {
        self.is_layer
            && self.platform.id != other.platform.id
            && (self.info.kind.is_gpu() && other.info.kind.is_gpu())
            && self.vendor_id == other.vendor_id
            && self.uuid.as_ref().zip(other.uuid.as_ref()).is_none_or(|(own, other)| own == other)
    }
}

#[derive(Default)]
pub struct Discovered {
    pub platforms: Vec<Arc<PlatformInfo>>,
    pub devices: Vec<Description>,
}

/// What fails is skipped, and hides nothing else.
fn or_skipped<T>(what: &str, result: Result<T, CallFailed>) -> Option<T> {
    result.inspect_err(|failure| log::warn!("skipping {what}: {failure}")).ok()
}

/// Call this once: threads that discover at the same time lose devices.
pub fn discover() -> Discovered {
    if !driver::CAN_LOAD {
        return Discovered::default();
    } else if !threads::can_start(THREADS_FOR_DRIVERS) {
        log::warn!("skipping OpenCL: the system starts no more threads");
        return Discovered::default();
    }
    let list = || {
        let mut found = Discovered::default();
        for handle in driver::platforms()? {
            or_skipped("an OpenCL platform", found.add_platform(handle));
        }
        Ok(found)
    };
    let found = threads::on_large_stack(|| driver::undisturbed("clGetPlatformIDs", list));
    driver::rest_at_exit();
    or_skipped("OpenCL", found).unwrap_or_default()
}

impl Discovered {
    fn add_platform(&mut self, handle: PlatformHandle) -> Result<(), CallFailed> {
        let platform = Arc::new(PlatformInfo::query(handle)?);
        self.platforms.push(platform.clone());
        for device in handle.devices()? {
            self.devices
                .extend(or_skipped("an OpenCL device", describe(device, &platform)).flatten());
        }
        Ok(())
    }
}

fn mentions(name: &str, words: &[&str]) -> bool {
    let name = name.to_lowercase();
    words.iter().any(|word| name.contains(word))
}

fn teams(
    handle: DeviceHandle,
    info: &DeviceInfo,
    is_nvidia: bool,
    platform: &PlatformInfo,
) -> Option<Teams> {
    let has = |extension| info.has_extension(extension);
    if is_nvidia {
        return handle
            .number(COMPUTE_CAPABILITY_MAJOR_NV)
            .is_ok_and(|major| major >= 7)
            .then_some(Teams::Warps);
    } else if mentions(&platform.name, &["amd accelerated"]) && info.kind.is_gpu() {
        return Some(Teams::Wavefronts);
    } else if has("cl_intel_subgroups")
        && has("cl_intel_required_subgroup_size")
        && !mentions(&platform.name, &["portable"])
    {
        return Some(Teams::Intel);
    }
    let version = info.version.major.min(3);
    (has("cl_khr_subgroup_shuffle") && version >= 2)
        .then_some(Teams::Khronos { width: Teams::WIDEST, version })
}

/// Gives nothing for a device that cannot be used.
pub(super) fn describe(
    handle: DeviceHandle,
    platform: &Arc<PlatformInfo>,
) -> Result<Option<Description>, CallFailed> {
    let flag = |name| handle.number(name).map(|value| value != 0);
    let is_usable = flag(ffi::CL_DEVICE_AVAILABLE)?
        && flag(ffi::CL_DEVICE_COMPILER_AVAILABLE)?
        && flag(ffi::CL_DEVICE_ENDIAN_LITTLE)? == cfg!(target_endian = "little");
    if !is_usable {
        return Ok(None);
    }

    let mut info = DeviceInfo::query(handle)?;
    let size = |bytes| usize::try_from(bytes).unwrap_or(usize::MAX);
    // PoCL's CUDA device has the extension too.
    let is_nvidia =
        info.has_extension("cl_nv_device_attribute_query") && mentions(&platform.name, &["nvidia"]);
    let (is_embedded, is_mesa) =
        (info.profile == "EMBEDDED_PROFILE", mentions(&platform.name, &["rusticl", "clover"]));
    let mut capabilities = Capabilities {
        kind: info.kind,
        version: (info.c_version.major, info.c_version.minor),
        extensions: info.extensions.clone(),
        has_int64: !is_embedded || info.has_extension("cles_khr_int64"),
        has_f32_denormals: info.f32.is_some_and(|floats| floats.has_denormals),
        has_fma: info.f32.is_some_and(|floats| floats.has_fma),
        has_usual_floats: info
            .f32
            .is_some_and(|it| it.rounds_to_nearest && it.has_infinity_and_nan),
        // Mesa has one library of math functions for both profiles.
        has_loose_math: is_embedded && !is_mesa,
        teams: teams(handle, &info, is_nvidia, platform),
        groups_can_wait: is_nvidia,
        is_nvidia,
        refuses_null: mentions(&platform.name, &["clvk"]),
        needs_first_thread: info.name.starts_with("Oclgrind"),
        has_watchdog: false,
        failures_stick: is_nvidia,
        is_mesa,
        reorders_sums: info.kind == DeviceKind::Cpu && mentions(&platform.name, &["intel"]),
        cuts_loops: mentions(&info.name, &["llvmpipe", "lavapipe"]),
        shares_host_memory: info.has_unified_memory,
        rounds_division_correctly: info.f32.is_some_and(|floats| floats.rounds_division_correctly),
        compute_units: (info.compute_units as usize).max(1),
        largest_group: info
            .largest_group
            .min(info.largest_group_sides.first().map_or(1, |&side| side))
            .max(1),
        largest_group_of_kernels: usize::MAX,
        local_memory: size(info.local_memory),
        largest_allocation: size(info.largest_allocation),
        memory: size(info.memory),
        argument_bytes: info.argument_bytes,
    };
    // There a GPU's kernels can get the greatest of several `i8` wrong, and a CPU's do not.
    if capabilities.cuts_loops && info.driver_version.starts_with("22.") {
        capabilities.kind = DeviceKind::Cpu;
    }
    // Only NVIDIA's driver says when there is none.
    capabilities.has_watchdog =
        capabilities.is_gpu() && (!is_nvidia || flag(KERNEL_EXEC_TIMEOUT_NV).unwrap_or(true));

    let is_imitation = mentions(&info.name, &IMITATIONS);
    if is_imitation {
        info.kind = DeviceKind::Cpu;
    }

    let DeviceInfo { name, vendor, version_text, driver_version, .. } = &info;
    let compiler =
        [name, vendor, version_text, driver_version, &platform.name, &platform.version_text];
    let is_tested =
        capabilities.has_warps() && TESTED_NVIDIA.iter().any(|it| driver_version.starts_with(it));
    let (compiler, platform) = (compiler.map(String::as_str).join("\n"), platform.clone());
    Ok(Some(Description {
        handle,
        context: SharedContext::default(),
        is_layer: mentions(&platform.name, &LAYERS),
        vendor_id: handle.number(ffi::CL_DEVICE_VENDOR_ID)?,
        uuid: info
            .has_extension("cl_khr_device_uuid")
            .then(|| handle.bytes(DEVICE_UUID).ok())
            .flatten(),
        verdicts: (info.kind.is_gpu() && !is_tested).then(Arc::default),
        info,
        platform,
        compiler,
        is_imitation,
        capabilities,
    }))
}
