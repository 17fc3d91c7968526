//! Lists devices, and asks them about themselves.

use std::ptr::null_mut;

use ocl::ffi;

use super::{CallFailed, list, query, to_number, to_text};

#[derive(Clone, Copy)]
pub struct PlatformHandle(pub(super) ffi::cl_platform_id);

#[derive(Clone, Copy)]
pub struct DeviceHandle {
    pub platform: PlatformHandle,
    pub(super) device: ffi::cl_device_id,
}

// SAFETY: these ids are valid on any thread for the life of the process.
unsafe impl Send for DeviceHandle {}
// SAFETY: as above.
unsafe impl Sync for DeviceHandle {}

/// Whether a program for this target can load a driver at all.
pub const CAN_LOAD: bool = !cfg!(any(
    target_family = "wasm",
    all(target_vendor = "apple", not(target_os = "macos")),
    all(target_os = "linux", target_feature = "crt-static", not(feature = "link-opencl"))
));

pub fn platforms() -> Result<Vec<PlatformHandle>, CallFailed> {
    // SAFETY: `list` passes null, or room for `count` ids.
    let ids = list("clGetPlatformIDs", |count, ids, total| unsafe {
        ffi::clGetPlatformIDs(count, ids, total)
    })?;
    Ok(ids.into_iter().map(PlatformHandle).collect())
}

/// The stub answers every call alike if it found no library.
pub fn has_loader() -> bool {
    let name = PlatformHandle(null_mut()).text(ffi::CL_PLATFORM_NAME);
    !name.is_err_and(|failure| failure.status == ffi::CL_INVALID_OPERATION)
}

impl PlatformHandle {
    pub fn id(self) -> usize {
        self.0.addr()
    }

    pub fn devices(self) -> Result<Vec<DeviceHandle>, CallFailed> {
        // SAFETY: `list` passes null, or room for `count` ids.
        let ids = list("clGetDeviceIDs", |count, ids, total| unsafe {
            ffi::clGetDeviceIDs(self.0, ffi::CL_DEVICE_TYPE_ALL, count, ids, total)
        })?;
        Ok(ids.into_iter().map(|device| DeviceHandle { platform: self, device }).collect())
    }

    pub fn text(self, name: ffi::cl_platform_info) -> Result<String, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        let bytes = query("clGetPlatformInfo", |size, value, needed| unsafe {
            ffi::clGetPlatformInfo(self.0, name, size, value, needed)
        });
        Ok(to_text(&bytes?))
    }
}

impl DeviceHandle {
    pub fn bytes(self, name: ffi::cl_device_info) -> Result<Vec<u8>, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        query("clGetDeviceInfo", |size, value, needed| unsafe {
            ffi::clGetDeviceInfo(self.device, name, size, value, needed)
        })
    }

    pub fn text(self, name: ffi::cl_device_info) -> Result<String, CallFailed> {
        Ok(to_text(&self.bytes(name)?))
    }

    pub fn number(self, name: ffi::cl_device_info) -> Result<u64, CallFailed> {
        Ok(to_number(&self.bytes(name)?))
    }

    pub fn sizes(self, name: ffi::cl_device_info) -> Result<Vec<usize>, CallFailed> {
        Ok(self
            .bytes(name)?
            .chunks(size_of::<usize>())
            .map(|size| to_number(size) as usize)
            .collect())
    }
}
