//! OpenCL's functions. Every argument is passed on as one machine word.

use crate::is_set;
use crate::plan::{Manner, failure};

const QUEUE_CONTEXT: usize = 0x1090;

/// Calls the loader's own function.
macro_rules! real {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        static ADDRESS: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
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
pub(crate) use real;

/// # Safety
/// `place` is null, or has room for the value.
pub unsafe fn put<T>(place: usize, value: T) {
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
    clGetProgramInfo(a, b, c, d, e);
    clGetKernelWorkGroupInfo(a, b, c, d, e, f);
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

/// `is_pointer` needs a further option.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clBuildProgram(
    a: usize,
    b: usize,
    c: usize,
    options: usize,
    e: usize,
    f: usize,
) -> i32 {
    let options =
        if is_set("refuses-null") { c"-w -cl-kernel-arg-info".as_ptr() as usize } else { options };
    failure("clBuildProgram")
        .map_or_else(|| real!(clBuildProgram(a, b, c, options, e, f) -> i32), |it| it.0)
}

/// As clvk does with `refuses-null`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelArg(
    kernel: usize,
    position: usize,
    size: usize,
    value: usize,
) -> i32 {
    const INVALID_MEMORY: i32 = -38;
    // SAFETY: the value has this size.
    let is_null =
        || size == 8 && value != 0 && unsafe { (value as *const usize).read_unaligned() } == 0;
    match failure("clSetKernelArg") {
        Some((status, _)) => status,
        None if is_set("refuses-null") && is_null() && is_pointer(kernel, position) => {
            INVALID_MEMORY
        }
        None => real!(clSetKernelArg(kernel, position, size, value) -> i32),
    }
}

fn is_pointer(kernel: usize, position: usize) -> bool {
    const ADDRESS_QUALIFIER: usize = 0x1196;
    const GLOBAL: u32 = 0x119B;
    let mut space = 0u32;
    real!(clGetKernelArgInfo(kernel, position, ADDRESS_QUALIFIER, 4, &raw mut space as usize, 0) -> i32);
    space == GLOBAL
}

/// With `shared`, another program has left room for no buffer of over 48 MiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBuffer(
    context: usize,
    flags: usize,
    size: usize,
    bytes: usize,
    status: usize,
) -> usize {
    const OUT_OF_MEMORY: i32 = -4;
    let is_full = (is_set("shared") && size > 48 << 20).then_some(OUT_OF_MEMORY);
    let Some(failed) = failure("clCreateBuffer").map(|it| it.0).or(is_full) else {
        return real!(clCreateBuffer(context, flags, size, bytes, status) -> usize);
    };
    // SAFETY: the last argument is the place for the status.
    unsafe { put(status, failed) };
    0
}

/// With `wrong-scan` a scan starts from a wrong identity, and with `wrong-team-scan` only one that shuffles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithSource(
    context: usize,
    count: usize,
    texts: *const *const u8,
    lens: *const usize,
    status: usize,
) -> usize {
    if let Some((failed, _)) = failure("clCreateProgramWithSource") {
        // SAFETY: the last argument is the place for the status.
        unsafe { put(status, failed) };
        return 0;
    }
    // SAFETY: the library passes one text, with its length.
    let mut text =
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(*texts, *lens) }).into_owned();
    if text.contains("void scan(")
        && (is_set("wrong-scan") || (is_set("wrong-team-scan") && text.contains("shuffle_from(")))
    {
        text = text.replacen("const Item item = {", "const Item item = {1 + ", 1);
    }
    let (start, len) = (text.as_ptr(), text.len());
    real!(clCreateProgramWithSource(context, count, &raw const start as usize, &raw const len as usize, status) -> usize)
}
