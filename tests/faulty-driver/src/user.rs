//! Hides the user's account, which names a home folder where `HOME` does not.

use std::ffi::{c_char, c_int, c_void};

use libc::{passwd, uid_t};

use crate::is_set;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn getpwuid_r(
    user: uid_t,
    account: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    found: *mut *mut passwd,
) -> c_int {
    type Real = extern "C" fn(uid_t, *mut passwd, *mut c_char, usize, *mut *mut passwd) -> c_int;
    // SAFETY: these are the caller's pointers, and that is the function's type.
    unsafe {
        if is_set("unknown-user") {
            *found = std::ptr::null_mut();
            return 0;
        }
        let real = libc::dlsym(libc::RTLD_NEXT, c"getpwuid_r".as_ptr());
        std::mem::transmute::<*mut c_void, Real>(real)(user, account, buffer, len, found)
    }
}
