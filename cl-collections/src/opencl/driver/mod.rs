//! Safe wrappers of the OpenCL calls that the back end makes.
//!
//! They use `ocl::ffi`, since `ocl`'s own wrappers panic on a missing platform, an unknown status
//! and a failed release.

mod backlog;
mod exit;
#[cfg(not(target_family = "wasm"))]
mod foreign;
mod host_memory;
mod info;
mod kernel;
mod program;
mod queue;

use std::ffi::c_void;
use std::fmt;

use ocl::ffi;

pub use self::backlog::Stamp;
pub use self::exit::{check_process, finish_at_exit, rest_at_exit, undisturbed};
#[cfg(not(target_family = "wasm"))]
pub use self::foreign::ForeignQueue;
pub use self::host_memory::{Lent, Pinned};
pub use self::info::{CAN_LOAD, DeviceHandle, PlatformHandle, has_loader, platforms};
pub use self::kernel::{Argument, KernelObject};
pub use self::program::{BuildFailed, ProgramObject};
pub use self::queue::{Memory, Queue, Quirks, SharedContext};

/// A call that returned an error.
#[derive(Clone, Copy, Debug)]
pub struct CallFailed {
    call: &'static str,
    status: i32,
    /// The call succeeded, and its command then failed.
    is_late: bool,
}

impl CallFailed {
    /// No call was made, since the process is a fork of the one that loaded the drivers.
    const FORKED: CallFailed =
        CallFailed { call: "fork", status: ffi::CL_DEVICE_NOT_AVAILABLE, is_late: false };

    fn new(call: &'static str, status: i32) -> CallFailed {
        CallFailed { call, status, is_late: false }
    }

    pub fn is_about_options(self) -> bool {
        self.status == ffi::CL_INVALID_BUILD_OPTIONS
    }

    pub fn refuses_kernel(self) -> bool {
        let refusals = [ffi::CL_INVALID_KERNEL, ffi::CL_INVALID_PROGRAM_EXECUTABLE];
        self.call == "clCreateKernel" && refusals.contains(&self.status)
    }

    pub fn is_out_of_memory(self) -> bool {
        [
            ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            ffi::CL_OUT_OF_RESOURCES,
            ffi::CL_OUT_OF_HOST_MEMORY,
        ]
        .contains(&self.status)
    }
}

impl fmt::Display for CallFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.call == CallFailed::FORKED.call {
            return f.write_str(
                "OpenCL does not work after a fork; fork before the first use of any device",
            );
        }
        let outcome = if self.is_late { "was accepted, and then failed with" } else { "returned" };
        write!(f, "{} {outcome} {}", self.call, self.status)?;
        #[cfg(not(target_family = "wasm"))]
        if let Some(name) = <ocl::core::Status as num_traits::FromPrimitive>::from_i32(self.status)
        {
            write!(f, " ({name:?})")?;
        }
        Ok(())
    }
}

fn check(call: &'static str, status: i32) -> Result<(), CallFailed> {
    if status == ffi::CL_SUCCESS { Ok(()) } else { Err(CallFailed::new(call, status)) }
}

/// An object that is released when dropped.
struct Owned {
    raw: *mut c_void,
    release: unsafe extern "system" fn(*mut c_void) -> i32,
}

// SAFETY: OpenCL objects belong to no thread. Setting arguments, the one call that is not
// thread-safe, is done under the queue's lock.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// `create` is given the place for its status.
    fn create(
        call: &'static str,
        release: unsafe extern "system" fn(*mut c_void) -> i32,
        create: impl FnOnce(&mut i32) -> *mut c_void,
    ) -> Result<Owned, CallFailed> {
        let mut status = ffi::CL_INVALID_OPERATION;
        let raw = undisturbed(call, || Ok(create(&mut status)))?;
        check(call, status)?;
        if raw.is_null() { Err(CallFailed::new(call, status)) } else { Ok(Owned { raw, release }) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the object's one reference. If the release fails there is nothing to do.
        let _ =
            undisturbed("a release", || check("a release", unsafe { (self.release)(self.raw) }));
    }
}

/// Asks for how many objects there are, and then for them.
fn list(
    call: &'static str,
    get: impl Fn(u32, *mut *mut c_void, *mut u32) -> i32,
) -> Result<Vec<*mut c_void>, CallFailed> {
    const PLATFORM_NOT_FOUND: i32 = -1001;
    let mut count = 0;
    match get(0, std::ptr::null_mut(), &mut count) {
        ffi::CL_DEVICE_NOT_FOUND | PLATFORM_NOT_FOUND => return Ok(Vec::new()),
        status => check(call, status)?,
    }
    let mut objects = vec![std::ptr::null_mut(); count as usize];
    if count > 0 {
        check(call, get(count, objects.as_mut_ptr(), std::ptr::null_mut()))?;
    }
    Ok(objects)
}

/// Asks for a value's size and then for its bytes, as all of OpenCL's info calls allow.
fn query(
    call: &'static str,
    get: impl Fn(usize, *mut c_void, *mut usize) -> i32,
) -> Result<Vec<u8>, CallFailed> {
    let mut size = 0;
    check(call, get(0, std::ptr::null_mut(), &mut size))?;
    let mut bytes = vec![0u8; size];
    if size > 0 {
        check(call, get(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    }
    Ok(bytes)
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_matches(|c: char| c == '\0' || c.is_whitespace()).to_owned()
}

/// An unsigned value of either width.
fn to_number(bytes: &[u8]) -> u64 {
    let narrow = || bytemuck::try_pod_read_unaligned::<u32>(bytes).map_or(0, u64::from);
    bytemuck::try_pod_read_unaligned(bytes).unwrap_or_else(|_| narrow())
}
