//! What the driver says of itself.

use crate::calls::{put, real};
use crate::is_set;

const INVALID_PLATFORM: i32 = -32;
const PLATFORM_NAME: u32 = 0x0902;
const DRIVER_VERSION: u32 = 0x102D;
const DEVICE_NAME: u32 = 0x102B;
const DEVICE_TYPE: u32 = 0x1000;
const BUILD_LOG: u32 = 0x1183;
/// No real platform has this address.
const BROKEN_PLATFORM: usize = 8;

/// # Safety
/// The arguments are those of a query: `value` is null or has room for the text.
unsafe fn answer(text: &str, value: usize, size: usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        put(size, text.len());
        text.bytes()
            .enumerate()
            .filter(|_| value != 0)
            .for_each(|(at, byte)| put(value + at, byte));
    }
    0
}

/// The log is empty, unless `FAULTY_DRIVER_LOG` has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetProgramBuildInfo(
    program: usize,
    device: usize,
    name: usize,
    room: usize,
    value: usize,
    size: usize,
) -> i32 {
    match name as u32 {
        // SAFETY: the library asks for the size first.
        BUILD_LOG => unsafe {
            answer(&std::env::var("FAULTY_DRIVER_LOG").unwrap_or_default(), value, size)
        },
        _ => real!(clGetProgramBuildInfo(program, device, name, room, value, size) -> i32),
    }
}

/// The type's bits and the name that `FAULTY_DRIVER_DEVICE` gives every device, as in `4 Radeon`.
fn posing() -> Option<(u64, String)> {
    let pose = std::env::var("FAULTY_DRIVER_DEVICE").ok()?;
    let (bits, name) = pose.split_once(' ')?;
    Some((bits.parse().ok()?, name.into()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceInfo(
    device: usize,
    name: usize,
    room: usize,
    value: usize,
    size: usize,
) -> i32 {
    // As in `FAULTY_DRIVER_INFO_102E=EMBEDDED_PROFILE`.
    if let Ok(text) = std::env::var(format!("FAULTY_DRIVER_INFO_{:X}", name as u32)) {
        // SAFETY: the library asks for the size first.
        return unsafe {
            match text.parse::<u64>() {
                Ok(number) => (put(size, size_of::<u64>()), put(value, number), 0).2,
                Err(_) => answer(&text, value, size),
            }
        };
    }
    match name as u32 {
        // SAFETY: as above.
        DRIVER_VERSION if is_set("updated") => unsafe { answer("99.0\0", value, size) },
        // SAFETY: as above.
        DEVICE_NAME if posing().is_some() => unsafe {
            answer(&posing().unwrap_or_default().1, value, size)
        },
        // SAFETY: as above.
        DEVICE_TYPE if posing().is_some() => unsafe {
            put(size, size_of::<u64>());
            put(value, posing().unwrap_or_default().0);
            0
        },
        _ => real!(clGetDeviceInfo(device, name, room, value, size) -> i32),
    }
}

/// The one platform, as `FAULTY_DRIVER_TWIN` has it shown a second time, under that name.
const TWIN_PLATFORM: usize = 16;

fn first_platform() -> usize {
    let mut first = 0usize;
    real!(clGetPlatformIDs(1, &raw mut first as usize, 0) -> i32);
    first
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformIDs(room: usize, ids: usize, count: usize) -> i32 {
    let twin = std::env::var_os("FAULTY_DRIVER_TWIN").map(|_| TWIN_PLATFORM);
    let Some(added) = is_set("broken-platform").then_some(BROKEN_PLATFORM).or(twin) else {
        return real!(clGetPlatformIDs(room, ids, count) -> i32);
    };
    let mut real_count = 0u32;
    real!(clGetPlatformIDs(0, 0, &raw mut real_count as usize) -> i32);
    // SAFETY: the library asks for the count first, and then has room for that many.
    unsafe {
        put(count, real_count + 1);
        put(ids, added);
    }
    match ids {
        0 => 0,
        _ => real!(clGetPlatformIDs(real_count as usize, ids + size_of::<usize>(), 0) -> i32),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceIDs(
    platform: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> i32 {
    match platform {
        BROKEN_PLATFORM => INVALID_PLATFORM,
        TWIN_PLATFORM => real!(clGetDeviceIDs(first_platform(), a, b, c, d) -> i32),
        _ => real!(clGetDeviceIDs(platform, a, b, c, d) -> i32),
    }
}

/// `FAULTY_DRIVER_PLATFORM` renames the real ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: usize,
    name: usize,
    room: usize,
    value: usize,
    size: usize,
) -> i32 {
    let (variable, real) = match platform {
        BROKEN_PLATFORM => return INVALID_PLATFORM,
        TWIN_PLATFORM => ("FAULTY_DRIVER_TWIN", first_platform()),
        _ => ("FAULTY_DRIVER_PLATFORM", platform),
    };
    match std::env::var(variable) {
        // SAFETY: the library asks for the size first.
        Ok(text) if name as u32 == PLATFORM_NAME => unsafe { answer(&text, value, size) },
        _ => real!(clGetPlatformInfo(real, name, room, value, size) -> i32),
    }
}
