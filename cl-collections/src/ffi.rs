//! Stands in for `ocl::ffi` on WebAssembly, where that crate does not build. There is no platform, so
//! no constant is ever sent, and every other call fails.
#![allow(non_camel_case_types, non_snake_case, clippy::too_many_arguments)]

use std::ffi::{c_char, c_void};

type Object = *mut c_void;
pub type cl_device_id = Object;
pub type cl_event = Object;
pub type cl_kernel = Object;
pub type cl_mem = Object;
pub type cl_platform_id = Object;
pub type cl_device_info = u32;
pub type cl_platform_info = u32;

/// Each gets the next number, from 0.
macro_rules! constants {
    ($($list:ident: $type:ty = $($name:ident)*;)*) => {$(
        #[allow(clippy::upper_case_acronyms)]
        enum $list { $($name),* }
        $(pub const $name: $type = $list::$name as $type;)*
    )*};
}

constants! {
    Statuses: i32 = CL_SUCCESS CL_BUILD_PROGRAM_FAILURE CL_COMPLETE CL_DEVICE_NOT_AVAILABLE
        CL_DEVICE_NOT_FOUND CL_INVALID_BUILD_OPTIONS CL_INVALID_KERNEL CL_INVALID_OPERATION
        CL_INVALID_PROGRAM_EXECUTABLE CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_HOST_MEMORY
        CL_OUT_OF_RESOURCES CL_QUEUED;
    Names: u32 = CL_CONTEXT_PLATFORM CL_DEVICE_ADDRESS_BITS CL_DEVICE_AVAILABLE
        CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_ENDIAN_LITTLE
        CL_DEVICE_EXTENSIONS CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_HALF_FP_CONFIG
        CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_LOCAL_MEM_SIZE CL_DEVICE_MAX_CLOCK_FREQUENCY
        CL_DEVICE_MAX_COMPUTE_UNITS CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE
        CL_DEVICE_MAX_PARAMETER_SIZE CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_MAX_WORK_ITEM_SIZES
        CL_DEVICE_NAME CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE
        CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT CL_DEVICE_OPENCL_C_VERSION
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT CL_DEVICE_PROFILE CL_DEVICE_SINGLE_FP_CONFIG
        CL_DEVICE_TYPE CL_DEVICE_VENDOR CL_DEVICE_VENDOR_ID CL_DEVICE_VERSION CL_DRIVER_VERSION
        CL_EVENT_COMMAND_EXECUTION_STATUS CL_FALSE CL_KERNEL_ARG_ADDRESS_CONSTANT
        CL_KERNEL_ARG_ADDRESS_GLOBAL CL_KERNEL_ARG_ADDRESS_LOCAL CL_KERNEL_ARG_ADDRESS_PRIVATE
        CL_KERNEL_ARG_ADDRESS_QUALIFIER CL_KERNEL_ARG_NAME CL_KERNEL_ARG_TYPE_NAME
        CL_KERNEL_ARG_TYPE_QUALIFIER CL_KERNEL_COMPILE_WORK_GROUP_SIZE CL_KERNEL_FUNCTION_NAME
        CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_NUM_ARGS CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        CL_KERNEL_PRIVATE_MEM_SIZE CL_KERNEL_WORK_GROUP_SIZE CL_MEM_SIZE CL_PLATFORM_EXTENSIONS
        CL_PLATFORM_NAME CL_PLATFORM_PROFILE CL_PLATFORM_VENDOR CL_PLATFORM_VERSION
        CL_PROGRAM_BINARIES CL_PROGRAM_BINARY_SIZES CL_PROGRAM_BUILD_LOG CL_PROGRAM_KERNEL_NAMES
        CL_PROGRAM_NUM_KERNELS CL_TRUE;
    Flags: u64 = CL_DEVICE_TYPE_ALL CL_DEVICE_TYPE_CPU CL_DEVICE_TYPE_GPU
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT CL_FP_DENORM CL_FP_FMA CL_FP_INF_NAN CL_FP_ROUND_TO_INF
        CL_FP_ROUND_TO_NEAREST CL_FP_ROUND_TO_ZERO CL_KERNEL_ARG_TYPE_CONST CL_MAP_READ CL_MAP_WRITE
        CL_MEM_ALLOC_HOST_PTR CL_MEM_READ_ONLY CL_MEM_READ_WRITE CL_MEM_USE_HOST_PTR;
}

macro_rules! functions {
    ($result:ty = $value:expr; $($name:ident($($type:ty),*);)*) => {$(
        pub unsafe extern "system" fn $name($(_: $type),*) -> $result {
            $value
        }
    )*};
}

type Callback = Option<extern "C" fn()>;
type Events = *const Object;

functions! { i32 = CL_DEVICE_NOT_FOUND;
    clBuildProgram(Object, u32, *const Object, *const c_char, Callback, Object);
    clCreateKernelsInProgram(Object, u32, *mut Object, *mut u32);
    clEnqueueCopyBuffer(Object, Object, Object, usize, usize, usize, u32, Events, *mut Object);
    clEnqueueFillBuffer(Object, Object, *const c_void, usize, usize, usize, u32, Events, *mut Object);
    clEnqueueNDRangeKernel(Object, Object, u32, *const usize, *const usize, *const usize, u32, Events, *mut Object);
    clEnqueueReadBuffer(Object, Object, u32, usize, usize, *mut c_void, u32, Events, *mut Object);
    clEnqueueWriteBuffer(Object, Object, u32, usize, usize, *const c_void, u32, Events, *mut Object);
    clFinish(Object);
    clFlush(Object);
    clGetDeviceIDs(Object, u64, u32, *mut Object, *mut u32);
    clGetDeviceInfo(Object, u32, usize, *mut c_void, *mut usize);
    clGetEventInfo(Object, u32, usize, *mut c_void, *mut usize);
    clGetKernelArgInfo(Object, u32, u32, usize, *mut c_void, *mut usize);
    clGetKernelInfo(Object, u32, usize, *mut c_void, *mut usize);
    clGetKernelWorkGroupInfo(Object, Object, u32, usize, *mut c_void, *mut usize);
    clGetMemObjectInfo(Object, u32, usize, *mut c_void, *mut usize);
    clGetPlatformIDs(u32, *mut Object, *mut u32);
    clGetPlatformInfo(Object, u32, usize, *mut c_void, *mut usize);
    clGetProgramBuildInfo(Object, Object, u32, usize, *mut c_void, *mut usize);
    clGetProgramInfo(Object, u32, usize, *mut c_void, *mut usize);
    clReleaseCommandQueue(Object);
    clReleaseContext(Object);
    clReleaseEvent(Object);
    clReleaseKernel(Object);
    clReleaseMemObject(Object);
    clReleaseProgram(Object);
    clSetKernelArg(Object, u32, usize, *const c_void);
    clWaitForEvents(u32, Events);
}

functions! { Object = std::ptr::null_mut();
    clCreateBuffer(Object, u64, usize, *mut c_void, *mut i32);
    clCreateCommandQueue(Object, Object, u64, *mut i32);
    clCreateContext(*const isize, u32, *const Object, Callback, Object, *mut i32);
    clCreateKernel(Object, *const c_char, *mut i32);
    clCreateProgramWithBinary(Object, u32, *const Object, *const usize, *const *const u8, *mut i32, *mut i32);
    clCreateProgramWithSource(Object, u32, *const *const c_char, *const usize, *mut i32);
    clEnqueueMapBuffer(Object, Object, u32, u64, usize, usize, u32, Events, *mut Object, *mut i32);
}
