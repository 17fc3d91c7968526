//! Cuts the writing of a cache entry short.

use crate::is_set;

fn is_cache_entry(file: i32) -> bool {
    std::fs::read_link(format!("/proc/self/fd/{file}"))
        .is_ok_and(|path| path.extension().is_some_and(|extension| extension == "clpart"))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn write(file: i32, bytes: *const u8, len: usize) -> isize {
    let is_killed = is_set("killed-writing");
    let is_cut = (is_killed || is_set("disk-full")) && is_cache_entry(file);
    // SAFETY: these are the caller's bytes, or half of them.
    unsafe {
        let written =
            libc::syscall(libc::SYS_write, file, bytes, if is_cut { len / 2 } else { len });
        if !is_cut {
            return written as isize;
        }
        if is_killed {
            libc::raise(libc::SIGKILL);
        }
        *libc::__errno_location() = libc::ENOSPC;
    }
    -1
}
