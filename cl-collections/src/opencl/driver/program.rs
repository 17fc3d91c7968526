//! Builds programs.

use std::ffi::CString;
use std::ptr::null_mut;

use ocl::ffi;

use super::{CallFailed, Memory, Owned, Queue, check, query, to_number, to_text};
use crate::ir::Ty;

pub enum BuildFailed {
    /// The compiler refused the source, and said this.
    Rejected(String),
    Call(CallFailed),
}

impl From<CallFailed> for BuildFailed {
    fn from(failure: CallFailed) -> Self {
        BuildFailed::Call(failure)
    }
}

/// A program's one kernel.
pub struct KernelObject {
    pub(super) kernel: Owned,
    program: Owned,
    /// The kernel's own limit, which can be below the device's.
    pub largest_group: usize,
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Buffer(&'a Memory),
    /// A buffer that the kernel finds to be 0.
    Null,
    Scalar(u64, Ty),
}

impl Queue {
    pub fn build_source(
        &self,
        source: &str,
        options: &str,
        name: &str,
    ) -> Result<KernelObject, BuildFailed> {
        // SAFETY: one string is passed, with its length.
        let program =
            Owned::create("clCreateProgramWithSource", ffi::clReleaseProgram, |status| unsafe {
                ffi::clCreateProgramWithSource(
                    self.context.raw,
                    1,
                    &source.as_ptr().cast(),
                    &source.len(),
                    status,
                )
            })?;
        self.build(program, options, name)
    }

    /// The binary must be whole: some drivers abort the process on a truncated one.
    pub fn build_binary(
        &self,
        binary: &[u8],
        options: &str,
        name: &str,
    ) -> Result<KernelObject, BuildFailed> {
        // SAFETY: one binary is passed, with its length, for one device.
        let program =
            Owned::create("clCreateProgramWithBinary", ffi::clReleaseProgram, |status| unsafe {
                let (device, binary, len) = (&self.handle.device, &binary.as_ptr(), &binary.len());
                ffi::clCreateProgramWithBinary(
                    self.context.raw,
                    1,
                    device,
                    len,
                    binary,
                    null_mut(),
                    status,
                )
            })?;
        self.build(program, options, name)
    }

    fn build(
        &self,
        program: Owned,
        options: &str,
        name: &str,
    ) -> Result<KernelObject, BuildFailed> {
        let device = self.handle.device;
        let [options, name] = [options, name].map(|text| CString::new(text).unwrap_or_default());
        // SAFETY: the options end in NUL, and without a callback the call is over when it returns.
        let status = unsafe {
            ffi::clBuildProgram(program.raw, 1, &device, options.as_ptr(), None, null_mut())
        };
        if status == ffi::CL_BUILD_PROGRAM_FAILURE {
            // SAFETY: `query` passes null, or room for `size` bytes.
            let log = query("clGetProgramBuildInfo", |size, value, needed| unsafe {
                ffi::clGetProgramBuildInfo(
                    program.raw,
                    device,
                    ffi::CL_PROGRAM_BUILD_LOG,
                    size,
                    value,
                    needed,
                )
            });
            return Err(BuildFailed::Rejected(to_text(&log.unwrap_or_default())));
        }
        check("clBuildProgram", status)?;

        // SAFETY: the name ends in NUL.
        let kernel = Owned::create("clCreateKernel", ffi::clReleaseKernel, |status| unsafe {
            ffi::clCreateKernel(program.raw, name.as_ptr(), status)
        })?;
        let mut largest_group = [0u8; size_of::<usize>()];
        // SAFETY: there is room for the `size_t` that is asked for.
        check("clGetKernelWorkGroupInfo", unsafe {
            let (name, value) = (ffi::CL_KERNEL_WORK_GROUP_SIZE, largest_group.as_mut_ptr().cast());
            ffi::clGetKernelWorkGroupInfo(
                kernel.raw,
                device,
                name,
                size_of::<usize>(),
                value,
                null_mut(),
            )
        })?;
        Ok(KernelObject { kernel, program, largest_group: to_number(&largest_group) as usize })
    }
}

impl KernelObject {
    pub fn binary(&self) -> Result<Vec<u8>, CallFailed> {
        let program = self.program.raw;
        // SAFETY: `query` passes null, or room for `size` bytes.
        let size = query("clGetProgramInfo", |size, value, needed| unsafe {
            ffi::clGetProgramInfo(program, ffi::CL_PROGRAM_BINARY_SIZES, size, value, needed)
        })?;
        let mut binary = vec![0u8; to_number(&size) as usize];
        if !binary.is_empty() {
            let mut target = binary.as_mut_ptr();
            // SAFETY: the program has one device, and `target` has room for its binary.
            check("clGetProgramInfo", unsafe {
                ffi::clGetProgramInfo(
                    program,
                    ffi::CL_PROGRAM_BINARIES,
                    size_of::<*mut u8>(),
                    (&raw mut target).cast(),
                    null_mut(),
                )
            })?;
        }
        Ok(binary)
    }

    /// The caller holds the queue's lock until the kernel is enqueued.
    pub(super) fn set_argument(&self, position: u32, argument: Argument) -> Result<(), CallFailed> {
        let mut bytes = [0; 8];
        let (size, value) = match argument {
            Argument::Buffer(memory) => {
                (size_of::<ffi::cl_mem>(), (&raw const memory.0.raw).cast())
            }
            Argument::Null => (size_of::<ffi::cl_mem>(), std::ptr::from_ref(&0usize).cast()),
            Argument::Scalar(bits, ty) => {
                ty.write(bits, &mut bytes);
                (ty.size(), bytes.as_ptr().cast())
            }
        };
        // SAFETY: `value` points at `size` bytes, which the call copies.
        check("clSetKernelArg", unsafe {
            ffi::clSetKernelArg(self.kernel.raw, position, size, value)
        })
    }
}
