//! Stands in for the OpenCL library at link time and finds the real one at run time, so that a
//! program builds and starts on a machine without OpenCL. `build.rs` compiles it.
//!
//! The archive is linked as a C library, so nothing here may call into `core`.
#![no_std]
#![allow(non_snake_case)]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A pointer or a `size_t`.
type W = usize;
type I = i32;
type L = u64;

const INVALID_OPERATION: I = -59;
const PLATFORM_NOT_FOUND: I = -1001;

/// What a function returns when the system's library lacks it.
trait Absent {
    const RESULT: Self;
}
impl Absent for I {
    const RESULT: I = INVALID_OPERATION;
}
impl Absent for W {
    const RESULT: W = 0;
}
impl Absent for () {
    const RESULT: () = ();
}

/// Such a target has no drivers.
#[cfg(any(target_vendor = "apple", target_family = "wasm", not(any(unix, windows))))]
unsafe fn find(_: *const u8) -> W {
    0
}

#[cfg(all(unix, not(target_vendor = "apple"), not(target_family = "wasm")))]
unsafe fn find(name: *const u8) -> W {
    unsafe extern "C" {
        fn dlopen(file: *const u8, flags: I) -> W;
        fn dlsym(library: W, name: *const u8) -> W;
    }
    const RTLD_LAZY: I = 1;
    const RTLD_DEFAULT: W = if cfg!(target_os = "android") && W::BITS == 32 {
        W::MAX
    } else if cfg!(any(target_os = "linux", target_os = "android")) {
        0
    } else {
        W::MAX - 1
    };
    // SAFETY: the names end in NUL, and the library is never unloaded.
    unsafe {
        // A preloaded library, such as Oclgrind's, comes first.
        let preloaded = dlsym(RTLD_DEFAULT, name);
        if preloaded != 0 {
            return preloaded;
        }
        let mut library = dlopen("libOpenCL.so.1\0".as_ptr(), RTLD_LAZY);
        if library == 0 {
            library = dlopen("libOpenCL.so\0".as_ptr(), RTLD_LAZY);
        }
        if library == 0 { 0 } else { dlsym(library, name) }
    }
}

#[cfg(windows)]
unsafe fn find(name: *const u8) -> W {
    unsafe extern "system" {
        fn LoadLibraryExA(file: *const u8, reserved: W, flags: u32) -> W;
        fn GetProcAddress(library: W, name: *const u8) -> W;
    }
    const SEARCH_DEFAULT_DIRS: u32 = 0x1000;
    // SAFETY: the names end in NUL, and the library is never unloaded.
    unsafe {
        let library = LoadLibraryExA("OpenCL.dll\0".as_ptr(), 0, SEARCH_DEFAULT_DIRS);
        if library == 0 { 0 } else { GetProcAddress(library, name) }
    }
}

/// Calls the system's function of this name.
macro_rules! call {
    ($name:ident($($arg:ident: $ty:ty),*) -> $ret:ty) => {{
        static ADDRESS: AtomicUsize = AtomicUsize::new(0);
        if ADDRESS.load(Relaxed) == 0 {
            // SAFETY: the name ends in NUL.
            ADDRESS.store(unsafe { find(concat!(stringify!($name), "\0").as_ptr()) }, Relaxed);
        }
        match ADDRESS.load(Relaxed) {
            0 => <$ret>::RESULT,
            // SAFETY: OpenCL gives the function of this name arguments of these sizes.
            address => unsafe {
                core::mem::transmute::<W, unsafe extern "system" fn($($ty),*) -> $ret>(address)(
                    $($arg),*
                )
            },
        }
    }};
}

macro_rules! export {
    ($name:ident($($arg:ident: $ty:ty),*) -> $ret:ty $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($arg: $ty),*) -> $ret $body

        // Hidden, or `find` would find this function itself, and a cdylib would export it.
        #[cfg(all(unix, not(target_vendor = "apple"), not(target_family = "wasm")))]
        core::arch::global_asm!(concat!(".hidden ", stringify!($name)));

        // `cl-sys` imports from a DLL, which means through a pointer of this name.
        #[cfg(windows)]
        const _: () = {
            #[unsafe(export_name = concat!("__imp_", stringify!($name)))]
            static IMPORT: unsafe extern "system" fn($($ty),*) -> $ret = $name;
        };
    };
}

macro_rules! forward {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {$(
        export!($name($($arg: $ty),*) -> $ret { call!($name($($arg: $ty),*) -> $ret) });
    )*};
}

// No loader and no driver both mean zero platforms; `ocl` would sleep and panic on the error.
export!(clGetPlatformIDs(capacity: I, platforms: W, count: *mut u32) -> I {
    match call!(clGetPlatformIDs(capacity: I, platforms: W, count: *mut u32) -> I) {
        INVALID_OPERATION | PLATFORM_NOT_FOUND => {
            if !count.is_null() {
                // SAFETY: the caller passes null or a place for the count.
                unsafe { *count = 0 };
            }
            0
        }
        status => status,
    }
});

include!("functions.rs");
