//! Shows a process the control groups in the folder that `FAULTY_DRIVER_CONTAINER` names.

use std::ffi::{CStr, CString, c_char, c_int};
use std::fs;

fn resident_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? << 10)
}

/// The file to open instead. A group uses what this process does, and its `others` file says.
fn redirected(path: &str) -> Option<String> {
    let folder = || std::env::var("FAULTY_DRIVER_CONTAINER").ok();
    match path.rsplit_once('/')? {
        ("/proc/self", name @ ("cgroup" | "mountinfo")) => Some(format!("{}/{name}", folder()?)),
        (group, "memory.current" | "memory.usage_in_bytes") => {
            let usage = format!("{}/usage of {:?}", folder()?, std::thread::current().id());
            let others: usize = fs::read_to_string(format!("{group}/others")).ok()?.parse().ok()?;
            fs::write(&usage, (others + resident_bytes()?).to_string()).ok().map(|()| usage)
        }
        _ => None,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes a C string.
    let asked = unsafe { CStr::from_ptr(path) };
    let other = asked.to_str().ok().and_then(redirected).and_then(|path| CString::new(path).ok());
    // SAFETY: either path is a C string.
    unsafe {
        libc::openat64(libc::AT_FDCWD, other.as_deref().unwrap_or(asked).as_ptr(), flags, mode)
    }
}
