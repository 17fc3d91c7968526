//! Finds the devices of all platforms.

use ocl::ffi;

use super::capabilities::{Capabilities, DeviceKind};
use super::driver::{self, CallFailed, DeviceHandle, SharedContext};

#[derive(Clone)]
pub struct Description {
    pub(super) handle: DeviceHandle,
    pub(super) context: SharedContext,
    pub name: String,
    pub platform: String,
    platform_version: String,
    /// All that tells this compiler from another, for the disk cache.
    pub(super) compiler: String,
    pub capabilities: Capabilities,
}

impl Description {
    /// What a user may call the device. A platform's short name, such as PoCL, is in its version.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str(), &self.platform]
            .into_iter()
            .chain(self.platform_version.split_whitespace().nth(2))
    }
}

/// Call this once: threads that discover at the same time lose devices.
pub fn discover() -> Vec<Description> {
    let describe = |handle: Result<DeviceHandle, CallFailed>| {
        let description = handle.and_then(describe);
        description
            .inspect_err(|failure| log::warn!("skipping an OpenCL device: {failure}"))
            .ok()?
    };
    let list = || Ok::<_, CallFailed>(driver::devices().into_iter().filter_map(describe).collect());
    let devices = driver::undisturbed("clGetPlatformIDs", list).unwrap_or_default();
    driver::rest_at_exit();
    devices
}

fn describe(handle: DeviceHandle) -> Result<Option<Description>, CallFailed> {
    let flag = |name| handle.number(name).map(|value| value != 0);
    let size = |name| handle.number(name).map(|value| usize::try_from(value).unwrap_or(usize::MAX));
    let is_usable = flag(ffi::CL_DEVICE_AVAILABLE)?
        && flag(ffi::CL_DEVICE_COMPILER_AVAILABLE)?
        && flag(ffi::CL_DEVICE_ENDIAN_LITTLE)? == cfg!(target_endian = "little");
    if !is_usable {
        return Ok(None);
    }

    let device_version = handle.text(ffi::CL_DEVICE_VERSION)?;
    // OpenCL 1.0 has neither this query nor the one for unified memory.
    let language_version = handle.text(ffi::CL_DEVICE_OPENCL_C_VERSION).unwrap_or_default();
    let is_integrated = flag(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap_or(false);
    let types = handle.number(ffi::CL_DEVICE_TYPE)?;
    // A simulator claims every type, and should not be preferred.
    let kind = match (types & ffi::CL_DEVICE_TYPE_CPU != 0, types & ffi::CL_DEVICE_TYPE_GPU != 0) {
        (true, _) => DeviceKind::Cpu,
        (_, true) if is_integrated => DeviceKind::IntegratedGpu,
        (_, true) => DeviceKind::DiscreteGpu,
        _ => DeviceKind::Accelerator,
    };
    let extensions: Vec<_> =
        handle.text(ffi::CL_DEVICE_EXTENSIONS)?.split_whitespace().map(String::from).collect();
    let floats = handle.number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
    const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
    const KERNEL_EXEC_TIMEOUT_NV: u32 = 0x4005;
    let mut capabilities = Capabilities {
        kind,
        version: parse_version(&language_version)
            .or(parse_version(&device_version))
            .unwrap_or((1, 0)),
        has_int64: handle.text(ffi::CL_DEVICE_PROFILE)? != "EMBEDDED_PROFILE"
            || extensions.iter().any(|extension| extension == "cles_khr_int64"),
        extensions,
        has_f32_denormals: floats & ffi::CL_FP_DENORM != 0,
        has_fma: floats & ffi::CL_FP_FMA != 0,
        has_warps: false,
        has_watchdog: false,
        largest_group_of_kernels: usize::MAX,
        shares_host_memory: is_integrated,
        rounds_division_correctly: floats & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        compute_units: size(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
        largest_group: size(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?
            .min(handle.largest_first_dimension()?)
            .max(1),
        local_memory: size(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?,
        largest_allocation: size(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        memory: size(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?,
        argument_bytes: size(ffi::CL_DEVICE_MAX_PARAMETER_SIZE)?,
    };

    capabilities.has_warps = capabilities.is_nvidia()
        && handle.number(COMPUTE_CAPABILITY_MAJOR_NV).is_ok_and(|major| major >= 7);

    // Only NVIDIA's driver says when there is none.
    capabilities.has_watchdog = capabilities.is_gpu()
        && (!capabilities.is_nvidia() || flag(KERNEL_EXEC_TIMEOUT_NV).unwrap_or(true));

    let (name, platform) =
        (handle.text(ffi::CL_DEVICE_NAME)?, handle.platform_text(ffi::CL_PLATFORM_NAME)?);
    let (vendor, driver) =
        (handle.text(ffi::CL_DEVICE_VENDOR)?, handle.text(ffi::CL_DRIVER_VERSION)?);
    let platform_version = handle.platform_text(ffi::CL_PLATFORM_VERSION)?;
    let compiler = [&name, &vendor, &device_version, &driver, &platform, &platform_version]
        .map(String::as_str)
        .join("\n");
    let context = SharedContext::default();
    Ok(Some(Description {
        handle,
        context,
        name,
        platform,
        platform_version,
        compiler,
        capabilities,
    }))
}

/// The first `major.minor` in a version string, whatever the vendor put around it.
fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut numbers =
        text.trim_start_matches(|c: char| !c.is_ascii_digit()).split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::parse_version;

    #[test]
    fn versions_parse_as_vendors_write_them() {
        assert_eq!(parse_version("OpenCL 2.1.0"), Some((2, 1)));
        assert_eq!(parse_version("OpenCL 1.2(Build 10)"), Some((1, 2)));
        assert_eq!(parse_version("OpenCL C 1.2 PoCL"), Some((1, 2)));
        assert_eq!(parse_version(""), None);
    }
}
