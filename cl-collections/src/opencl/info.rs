//! What drivers report about their platforms and devices.

use std::fmt;

use ocl::ffi;

use super::capabilities::DeviceKind;
use super::driver::{CallFailed, DeviceHandle, PlatformHandle};

/// A version of OpenCL, or of its language. Later ones compare as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Version {
        Version { major, minor }
    }

    /// The first `major.minor` in a version string, whatever the vendor put around it.
    fn parse(text: &str) -> Option<Version> {
        let is_other = |c: char| !c.is_ascii_digit();
        let mut numbers = text.trim_start_matches(is_other).split(is_other);
        Some(Version::new(numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What an OpenCL device reports about itself. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's own name.
    pub name: String,
    /// Who made it.
    pub vendor: String,
    /// What sort of processor it is.
    pub kind: DeviceKind,
    /// `FULL_PROFILE` or `EMBEDDED_PROFILE`.
    pub profile: String,
    /// The version of OpenCL that it supports.
    pub version: Version,
    /// That version as reported, with the vendor's additions.
    pub version_text: String,
    /// The version of OpenCL C that it compiles by default, which is never past 1.2. A later one takes
    /// an option such as `-cl-std=CL2.0`.
    pub c_version: Version,
    /// In the vendor's own form.
    pub driver_version: String,
    /// The names of its extensions.
    pub extensions: Vec<String>,
    /// Cores, or their like.
    pub compute_units: u32,
    /// The highest clock rate.
    pub clock_mhz: u32,
    /// The width of its pointers.
    pub address_bits: u32,
    /// All of its global memory.
    pub memory: u64,
    /// The largest buffer, and so the largest column.
    pub largest_allocation: u64,
    /// What one work-group can share.
    pub local_memory: u64,
    /// The largest `constant` buffer.
    pub constant_memory: u64,
    /// Whether its memory is the host's.
    pub has_unified_memory: bool,
    /// The most work-items in a group.
    pub largest_group: usize,
    /// The most along each dimension.
    pub largest_group_sides: Vec<usize>,
    /// The most that a kernel's arguments can take.
    pub argument_bytes: usize,
    /// The vectors that its compiler likes to be given.
    pub preferred_vector_widths: VectorWidths,
    /// The vectors that its hardware has. OpenCL 1.0 does not say.
    pub native_vector_widths: VectorWidths,
    /// How it computes with `half`, if it can.
    pub f16: Option<FloatSupport>,
    /// How it computes with `float`, if it can.
    pub f32: Option<FloatSupport>,
    /// How it computes with `double`, if it can.
    pub f64: Option<FloatSupport>,
}

/// The scalars in a vector of each type, or 0 where the device lacks the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorWidths {
    /// Of `char`.
    pub i8: u32,
    /// Of `short`.
    pub i16: u32,
    /// Of `int`.
    pub i32: u32,
    /// Of `long`.
    pub i64: u32,
    /// Of `half`.
    pub f16: u32,
    /// Of `float`.
    pub f32: u32,
    /// Of `double`.
    pub f64: u32,
}

/// What a device's arithmetic on one float type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatSupport {
    /// If not, tiny values become zero.
    pub has_denormals: bool,
    /// Whether those values exist.
    pub has_infinity_and_nan: bool,
    /// Whether it can round to the nearest value, with ties to even.
    pub rounds_to_nearest: bool,
    /// Whether it can round toward zero.
    pub rounds_to_zero: bool,
    /// Whether it can round up and down.
    pub rounds_to_infinity: bool,
    /// Whether it has a fused multiply-add.
    pub has_fma: bool,
    /// Whether it can round division and `sqrt` correctly. A driver need only say so for `f32`.
    pub rounds_division_correctly: bool,
}

impl FloatSupport {
    fn of(bits: u64) -> Option<FloatSupport> {
        let has = |flag| bits & flag != 0;
        has(u64::MAX).then_some(FloatSupport {
            has_denormals: has(ffi::CL_FP_DENORM),
            has_infinity_and_nan: has(ffi::CL_FP_INF_NAN),
            rounds_to_nearest: has(ffi::CL_FP_ROUND_TO_NEAREST),
            rounds_to_zero: has(ffi::CL_FP_ROUND_TO_ZERO),
            rounds_to_infinity: has(ffi::CL_FP_ROUND_TO_INF),
            has_fma: has(ffi::CL_FP_FMA),
            rounds_division_correctly: has(ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        })
    }
}

fn words(text: String) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

impl DeviceInfo {
    /// Whether it reports an extension of exactly this name.
    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions.iter().any(|reported| reported == extension)
    }

    pub(super) fn query(device: DeviceHandle) -> Result<DeviceInfo, CallFailed> {
        // Older versions lack some of these.
        let optional = |name| device.number(name).unwrap_or(0);
        let widths = |names: [u32; 7]| {
            let [i8, i16, i32, i64, f16, f32, f64] = names.map(|name| optional(name) as u32);
            VectorWidths { i8, i16, i32, i64, f16, f32, f64 }
        };
        let extensions = words(device.text(ffi::CL_DEVICE_EXTENSIONS)?);
        let extended = |extension: &str, name| {
            extensions.iter().find(|has| *has == extension)?;
            FloatSupport::of(optional(name))
        };
        let version_text = device.text(ffi::CL_DEVICE_VERSION)?;
        let version = Version::parse(&version_text).unwrap_or(Version::new(1, 0));
        let c_version = device.text(ffi::CL_DEVICE_OPENCL_C_VERSION).unwrap_or_default();
        let has_unified_memory = optional(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
        // A simulator claims every type, and should not be preferred.
        let kind = match device.number(ffi::CL_DEVICE_TYPE)? {
            types if types & ffi::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            types if types & ffi::CL_DEVICE_TYPE_GPU == 0 => DeviceKind::Accelerator,
            _ if has_unified_memory => DeviceKind::IntegratedGpu,
            _ => DeviceKind::DiscreteGpu,
        };
        Ok(DeviceInfo {
            name: device.text(ffi::CL_DEVICE_NAME)?,
            vendor: device.text(ffi::CL_DEVICE_VENDOR)?,
            kind,
            profile: device.text(ffi::CL_DEVICE_PROFILE)?,
            version,
            version_text,
            c_version: Version::parse(&c_version).unwrap_or(version).min(Version::new(1, 2)),
            driver_version: device.text(ffi::CL_DRIVER_VERSION)?,
            compute_units: device.number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)? as u32,
            clock_mhz: optional(ffi::CL_DEVICE_MAX_CLOCK_FREQUENCY) as u32,
            address_bits: optional(ffi::CL_DEVICE_ADDRESS_BITS) as u32,
            memory: device.number(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            largest_allocation: device.number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            local_memory: device.number(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?,
            constant_memory: optional(ffi::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
            has_unified_memory,
            largest_group: device.number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)? as usize,
            largest_group_sides: device.sizes(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
            argument_bytes: device.number(ffi::CL_DEVICE_MAX_PARAMETER_SIZE)? as usize,
            preferred_vector_widths: widths([
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
                ffi::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
            ]),
            native_vector_widths: widths([
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
                ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
            ]),
            f16: extended("cl_khr_fp16", ffi::CL_DEVICE_HALF_FP_CONFIG),
            f32: FloatSupport::of(device.number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?),
            f64: extended("cl_khr_fp64", ffi::CL_DEVICE_DOUBLE_FP_CONFIG),
            extensions,
        })
    }
}

pub struct PlatformInfo {
    pub id: usize,
    pub name: String,
    pub vendor: String,
    pub profile: String,
    pub version: Version,
    pub version_text: String,
    pub extensions: Vec<String>,
}

impl PlatformInfo {
    pub(super) fn query(platform: PlatformHandle) -> Result<PlatformInfo, CallFailed> {
        let version_text = platform.text(ffi::CL_PLATFORM_VERSION)?;
        Ok(PlatformInfo {
            id: platform.id(),
            name: platform.text(ffi::CL_PLATFORM_NAME)?,
            vendor: platform.text(ffi::CL_PLATFORM_VENDOR)?,
            profile: platform.text(ffi::CL_PLATFORM_PROFILE)?,
            version: Version::parse(&version_text).unwrap_or(Version::new(1, 0)),
            version_text,
            extensions: words(platform.text(ffi::CL_PLATFORM_EXTENSIONS)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn versions_parse_as_vendors_write_them() {
        assert_eq!(Version::parse("OpenCL 2.1.0"), Some(Version::new(2, 1)));
        assert_eq!(Version::parse("OpenCL 1.2(Build 10)"), Some(Version::new(1, 2)));
        assert_eq!(Version::parse("OpenCL C 1.2 PoCL"), Some(Version::new(1, 2)));
        assert_eq!(Version::parse(""), None);
    }
}
