//! Lists devices, and asks them about themselves.

use std::ffi::c_void;
use std::ptr::null_mut;

use ocl::ffi;

use super::{CallFailed, check, query, to_number, to_text};

#[derive(Clone, Copy)]
pub struct DeviceHandle {
    pub(super) platform: ffi::cl_platform_id,
    pub(super) device: ffi::cl_device_id,
}

// SAFETY: these ids are valid on any thread for the life of the process.
unsafe impl Send for DeviceHandle {}
// SAFETY: as above.
unsafe impl Sync for DeviceHandle {}

fn list(
    call: &'static str,
    get: impl Fn(u32, *mut *mut c_void, *mut u32) -> i32,
) -> Result<Vec<*mut c_void>, CallFailed> {
    const PLATFORM_NOT_FOUND: i32 = -1001;
    let mut count = 0;
    match get(0, null_mut(), &mut count) {
        ffi::CL_DEVICE_NOT_FOUND | PLATFORM_NOT_FOUND => return Ok(Vec::new()),
        status => check(call, status)?,
    }
    let mut ids = vec![null_mut(); count as usize];
    if count > 0 {
        check(call, get(count, ids.as_mut_ptr(), null_mut()))?;
    }
    Ok(ids)
}

/// A platform that fails takes one entry, and hides no other.
pub fn devices() -> Vec<Result<DeviceHandle, CallFailed>> {
    // SAFETY: `list` passes null, or room for `count` ids.
    let platforms = list("clGetPlatformIDs", |count, ids, total| unsafe {
        ffi::clGetPlatformIDs(count, ids, total)
    });
    let devices_of = |platform| {
        // SAFETY: as above, and the platform is one that was listed.
        let devices = list("clGetDeviceIDs", |count, ids, total| unsafe {
            ffi::clGetDeviceIDs(platform, ffi::CL_DEVICE_TYPE_ALL, count, ids, total)
        });
        match devices {
            Ok(devices) => {
                devices.into_iter().map(|device| Ok(DeviceHandle { platform, device })).collect()
            }
            Err(failure) => vec![Err(failure)],
        }
    };
    match platforms {
        Ok(platforms) => platforms.into_iter().flat_map(devices_of).collect(),
        Err(failure) => vec![Err(failure)],
    }
}

impl DeviceHandle {
    fn bytes(self, name: ffi::cl_device_info) -> Result<Vec<u8>, CallFailed> {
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

    pub fn largest_first_dimension(self) -> Result<usize, CallFailed> {
        let sizes = self.bytes(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        Ok(sizes.get(..size_of::<usize>()).map_or(1, to_number) as usize)
    }

    pub fn platform_text(self, name: ffi::cl_platform_info) -> Result<String, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        let bytes = query("clGetPlatformInfo", |size, value, needed| unsafe {
            ffi::clGetPlatformInfo(self.platform, name, size, value, needed)
        });
        Ok(to_text(&bytes?))
    }
}
