//! Runs a test in a process that has `tests/faulty-driver` in front of OpenCL, and steers that.

use std::ffi::{CStr, CString};
use std::process::Command;

use cl_collections::{Device, Fallback};

use crate::common::*;

pub const OUT_OF_MEMORY: i32 = -4;
pub const ALWAYS: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    Refuse,
    Late,
    Hold,
}

pub fn layered(test: &str) -> Command {
    let mut command = child(test);
    command.env("LD_PRELOAD", layer());
    command
}

/// Runs `body` in such a process, on a new instance of the device, which may fall back.
pub fn behind_the_layer(test: &str, body: impl Fn(&Device)) {
    let Some(device) = opencl_device() else { return };
    if is_child() {
        // NVIDIA's driver is trusted never to drop a command in silence, as the layer does.
        let any_vendor = |device: &mut Capabilities| device.failures_stick = false;
        let device = pretend(device, any_vendor).with_fallback(Fallback::Allow);
        on(&device, || body(&device));
        return println!("report: done");
    }
    let mut command = layered(test);
    command.env("CLVEC_CACHE_DIR", "/dev/null").env("FAULTY_DRIVER_LOG", "");
    assert_eq!(report(command.output().unwrap()), "done");
}

fn function(name: &CStr) -> *mut libc::c_void {
    // SAFETY: the name ends in NUL.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    assert!(!address.is_null(), "the layer is not loaded");
    address
}

/// After `skip` calls of this name, `count` fail. Gives how many failed under the last plan.
pub fn fail(call: &str, (skip, count): (usize, usize), status: i32, manner: Manner) -> usize {
    type Plan = extern "C" fn(*const libc::c_char, usize, usize, i32, usize) -> usize;
    // SAFETY: this is the function's type.
    let plan: Plan = unsafe { std::mem::transmute(function(c"faulty_driver_plan")) };
    plan(CString::new(call).unwrap().as_ptr(), skip, count, status, manner as usize)
}

/// Gives how many calls failed.
pub fn heal() -> usize {
    fail("", (0, 0), 0, Manner::Refuse)
}

pub fn hits() -> usize {
    // SAFETY: this is the function's type.
    let hits: extern "C" fn() -> usize =
        unsafe { std::mem::transmute(function(c"faulty_driver_hits")) };
    hits()
}
