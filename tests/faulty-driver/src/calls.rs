//! OpenCL's functions. Every argument is passed on as one machine word.

use std::sync::LazyLock;

use crate::is_set;
use crate::plan::{Manner, failure};

const INVALID_PLATFORM: i32 = -32;
const QUEUE_CONTEXT: usize = 0x1090;
const DRIVER_VERSION: u32 = 0x102D;
const DEVICE_NAME: u32 = 0x102B;
const DEVICE_TYPE: u32 = 0x1000;
const BUILD_LOG: u32 = 0x1183;
/// No real platform has this address.
const BROKEN_PLATFORM: usize = 8;

/// Calls the loader's own function.
macro_rules! real {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        static ADDRESS: LazyLock<usize> = LazyLock::new(|| {
            let name = concat!(stringify!($name), "\0").as_ptr().cast();
            // SAFETY: the names end in NUL.
            unsafe { libc::dlsym(libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_LAZY), name) as usize }
        });
        type Function = extern "C" fn($(real!(@word $argument)),*) -> $result;
        let address = *ADDRESS;
        // SAFETY: the function takes these arguments, each in one register or stack slot.
        let function = unsafe { std::mem::transmute::<usize, Function>(address) };
        function($($argument),*)
    }};
    (@word $argument:expr) => { usize };
}

/// # Safety
/// `place` is null, or has room for the value.
unsafe fn put<T>(place: usize, value: T) {
    if place != 0 {
        // SAFETY: the caller's promise.
        unsafe { (place as *mut T).write_unaligned(value) };
    }
}

macro_rules! giving_a_status {
    ($($name:ident($($argument:ident),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: usize),*) -> i32 {
            failure(stringify!($name)).map_or_else(|| real!($name($($argument),*) -> i32), |(status, _)| status)
        }
    )*};
}

giving_a_status! {
    clBuildProgram(a, b, c, d, e, f);
    clGetProgramInfo(a, b, c, d, e);
    clGetKernelWorkGroupInfo(a, b, c, d, e, f);
    clSetKernelArg(a, b, c, d);
    clGetEventInfo(a, b, c, d, e);
    clWaitForEvents(a, b);
    clFlush(a);
    clFinish(a);
    clReleaseEvent(a);
    clReleaseMemObject(a);
    clReleaseKernel(a);
    clReleaseProgram(a);
    clReleaseContext(a);
}

macro_rules! giving_an_object {
    ($($name:ident($($argument:ident),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: usize,)* status: usize) -> usize {
            let Some((failed, _)) = failure(stringify!($name)) else {
                return real!($name($($argument,)* status) -> usize);
            };
            // SAFETY: the last argument is the place for the status.
            unsafe { put(status, failed) };
            0
        }
    )*};
}

giving_an_object! {
    clCreateContext(a, b, c, d, e);
    clCreateCommandQueue(a, b, c);
    clCreateBuffer(a, b, c, d);
    clCreateProgramWithSource(a, b, c, d);
    clCreateProgramWithBinary(a, b, c, d, e, f);
    clCreateKernel(a, b);
    clEnqueueMapBuffer(a, b, c, d, e, f, g, h, i);
}

macro_rules! enqueuing {
    ($($name:ident($($argument:ident),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(queue: usize, $($argument: usize,)* event: usize) -> i32 {
            match failure(stringify!($name)) {
                None => real!($name(queue, $($argument,)* event) -> i32),
                Some((status, Manner::Late)) => {
                    // SAFETY: the last argument is the place for the event.
                    unsafe { put(event, failed_event(queue, status)) };
                    0
                }
                Some((status, _)) => status,
            }
        }
    )*};
}

enqueuing! {
    clEnqueueNDRangeKernel(a, b, c, d, e, f, g);
    clEnqueueReadBuffer(a, b, c, d, e, f, g);
    clEnqueueWriteBuffer(a, b, c, d, e, f, g);
    clEnqueueCopyBuffer(a, b, c, d, e, f, g);
    clEnqueueFillBuffer(a, b, c, d, e, f, g);
}

fn failed_event(queue: usize, status: i32) -> usize {
    let mut context = 0usize;
    real!(clGetCommandQueueInfo(queue, QUEUE_CONTEXT, size_of::<usize>(), &raw mut context as usize, 0) -> i32);
    let event = real!(clCreateUserEvent(context, 0) -> usize);
    real!(clSetUserEventStatus(event, status as usize) -> i32);
    event
}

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
    match name as u32 {
        // SAFETY: the library asks for the size first.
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

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformIDs(room: usize, ids: usize, count: usize) -> i32 {
    if !is_set("broken-platform") {
        return real!(clGetPlatformIDs(room, ids, count) -> i32);
    }
    let mut real_count = 0u32;
    real!(clGetPlatformIDs(0, 0, &raw mut real_count as usize) -> i32);
    // SAFETY: the library asks for the count first, and then has room for that many.
    unsafe {
        put(count, real_count + 1);
        put(ids, BROKEN_PLATFORM);
    }
    match ids {
        0 => 0,
        _ => real!(clGetPlatformIDs(real_count as usize, ids + size_of::<usize>(), 0) -> i32),
    }
}

macro_rules! of_a_platform {
    ($($name:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(platform: usize, a: usize, b: usize, c: usize, d: usize) -> i32 {
            match platform {
                BROKEN_PLATFORM => INVALID_PLATFORM,
                _ => real!($name(platform, a, b, c, d) -> i32),
            }
        }
    )*};
}

of_a_platform! {
    clGetDeviceIDs;
    clGetPlatformInfo;
}
