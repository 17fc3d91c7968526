//! Builds programs.

use std::ffi::CString;
use std::ptr::null_mut;

use ocl::ffi;

use super::{
    CallFailed, DeviceHandle, KernelObject, Owned, Queue, check, query, to_number, to_text,
};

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

pub struct ProgramObject {
    program: Owned,
    handle: DeviceHandle,
}

impl Queue {
    pub fn build_source(&self, source: &str, options: &str) -> Result<ProgramObject, BuildFailed> {
        // The driver takes a length of 0 to mean that the text ends in NUL.
        let source = if source.is_empty() { "\n" } else { source };
        // SAFETY: one string is passed, with its length.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateProgramWithSource(
                self.context.raw,
                1,
                &source.as_ptr().cast(),
                &source.len(),
                status,
            )
        };
        let program = Owned::create("clCreateProgramWithSource", ffi::clReleaseProgram, create)?;
        self.build(program, options)
    }

    /// The binary must be whole: some drivers abort the process on a truncated one.
    pub fn build_binary(&self, binary: &[u8], options: &str) -> Result<ProgramObject, BuildFailed> {
        let (device, len) = (&self.handle.device, &binary.len());
        // SAFETY: one binary is passed, with its length, for one device.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateProgramWithBinary(
                self.context.raw,
                1,
                device,
                len,
                &binary.as_ptr(),
                null_mut(),
                status,
            )
        };
        let program = Owned::create("clCreateProgramWithBinary", ffi::clReleaseProgram, create)?;
        self.build(program, options)
    }

    fn build(&self, program: Owned, options: &str) -> Result<ProgramObject, BuildFailed> {
        let (device, options) = (self.handle.device, CString::new(options).unwrap_or_default());
        // SAFETY: the options end in NUL, and without a callback the call is over when it returns.
        let status = unsafe {
            ffi::clBuildProgram(program.raw, 1, &device, options.as_ptr(), None, null_mut())
        };
        let program = ProgramObject { program, handle: self.handle };
        if status == ffi::CL_BUILD_PROGRAM_FAILURE {
            return Err(BuildFailed::Rejected(program.log()));
        }
        check("clBuildProgram", status)?;
        Ok(program)
    }
}

impl ProgramObject {
    pub fn log(&self) -> String {
        let (program, name) = (self.program.raw, ffi::CL_PROGRAM_BUILD_LOG);
        // SAFETY: `query` passes null, or room for `size` bytes.
        let log = query("clGetProgramBuildInfo", |size, value, needed| unsafe {
            ffi::clGetProgramBuildInfo(program, self.handle.device, name, size, value, needed)
        });
        to_text(&log.unwrap_or_default())
    }

    pub fn kernel(&self, name: &str) -> Result<KernelObject, CallFailed> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the name ends in NUL.
        let kernel = Owned::create("clCreateKernel", ffi::clReleaseKernel, |status| unsafe {
            ffi::clCreateKernel(self.program.raw, name.as_ptr(), status)
        })?;
        KernelObject::new(kernel, self.handle)
    }

    fn info(&self, name: u32) -> Result<Vec<u8>, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        query("clGetProgramInfo", |size, value, needed| unsafe {
            ffi::clGetProgramInfo(self.program.raw, name, size, value, needed)
        })
    }

    pub fn kernels(&self) -> Result<Vec<KernelObject>, CallFailed> {
        // OpenCL 1.2 has the names. Asked for all at once, Oclgrind also gives those it cannot make.
        match self.info(ffi::CL_PROGRAM_NUM_KERNELS).map(|count| to_number(&count)) {
            // NVIDIA's driver crashes when asked for the names of none.
            Ok(0) => return Ok(Vec::new()),
            Ok(_) => {
                let names = to_text(&self.info(ffi::CL_PROGRAM_KERNEL_NAMES)?);
                return names.split_terminator(';').map(|name| self.kernel(name)).collect();
            }
            Err(_) => {}
        }
        // SAFETY: `list` passes null, or room for `count` kernels.
        let kernels = super::list("clCreateKernelsInProgram", |count, kernels, total| unsafe {
            ffi::clCreateKernelsInProgram(self.program.raw, count, kernels, total)
        })?;
        let owned = Vec::from_iter(
            kernels.into_iter().map(|raw| Owned { raw, release: ffi::clReleaseKernel }),
        );
        owned.into_iter().map(|kernel| KernelObject::new(kernel, self.handle)).collect()
    }

    /// The binary for this device. A context of the user's can have others, which have none.
    pub fn binary(&self) -> Result<Vec<u8>, CallFailed> {
        let (program, sizes) = (self.program.raw, self.info(ffi::CL_PROGRAM_BINARY_SIZES)?);
        let room = |size| vec![0u8; to_number(size) as usize];
        let mut binaries: Vec<_> = sizes.chunks(size_of::<usize>()).map(room).collect();
        let start =
            |binary: &mut Vec<u8>| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() };
        let mut targets: Vec<_> = binaries.iter_mut().map(start).collect();
        // SAFETY: each target has room for its device's binary.
        check("clGetProgramInfo", unsafe {
            let (name, value) = (ffi::CL_PROGRAM_BINARIES, targets.as_mut_ptr().cast());
            ffi::clGetProgramInfo(program, name, sizes.len(), value, null_mut())
        })?;
        Ok(binaries.into_iter().find(|binary| !binary.is_empty()).unwrap_or_default())
    }
}
