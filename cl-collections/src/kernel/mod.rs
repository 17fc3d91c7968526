//! Hand-written OpenCL C, run on collections through the same cache and queue as their own steps.
//!
//! ```
//! use cl_collections::{kernel::Source, prelude::*};
//!
//! # let Ok(device) = Device::select("opencl") else { return Ok(()) };
//! let source = Source::new("scale.cl", "
//!     kernel void scale(global const float *input, global float *output, float factor) {
//!         output[get_global_id(0)] = input[get_global_id(0)] * factor;
//!     }");
//! let scale = source.build(&device)?.kernel("scale")?;
//!
//! let (input, mut output) = (CLVec::from([1.0f32, 2.0]), CLVec::repeat_n(0.0f32, 2));
//! let call = scale.call().read(&input).write(&mut output).value(10.0f32);
//! // SAFETY: each work-item touches its own element, and both collections have two.
//! unsafe { call.launch([2]) }?;
//! assert_eq!(output.sum()?, 30.0);
//! # Ok::<(), cl_collections::Error>(())
//! ```

mod call;
mod directives;
mod includes;
mod log;
mod macros;
mod source;

use std::fmt;
use std::sync::Arc;

pub use self::call::Call;
pub use self::source::Source;
use crate::algorithms::invalid;
use crate::device::Device;
use crate::error::Result;
pub use crate::error::{Diagnostic, Severity};
use crate::opencl::{UserKernel, UserProgram};

/// A [`Source`], built for one device.
#[derive(Clone)]
pub struct Program {
    device: Device,
    built: Arc<UserProgram>,
    warnings: Vec<Diagnostic>,
}

impl Program {
    /// The kernel of this name. If there is none, the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let names = Vec::from_iter(self.built.kernels.iter().map(|kernel| &kernel.name));
        let missing = || invalid(&format!("the program has no kernel `{name}`, only {names:?}"));
        self.kernels().into_iter().find(|kernel| kernel.name() == name).map_or_else(missing, Ok)
    }

    /// All its kernels.
    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel =
            |index| Kernel { device: self.device.clone(), built: self.built.clone(), index };
        (0..self.built.kernels.len()).map(kernel).collect()
    }

    /// What the compiler said.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("device", &self.device)
            .field("kernels", &self.kernels())
            .finish()
    }
}

/// One kernel of a [`Program`]. It is cheap to clone, and threads can share it.
#[derive(Clone)]
pub struct Kernel {
    device: Device,
    built: Arc<UserProgram>,
    index: usize,
}

impl Kernel {
    fn inner(&self) -> &UserKernel {
        &self.built.kernels[self.index]
    }

    /// Starts a launch, which is given its arguments in order.
    pub fn call(&self) -> Call<'_> {
        Call::new(self)
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.inner().name
    }

    /// The most work-items in a group, which can be fewer than the device allows.
    pub fn largest_group(&self) -> usize {
        self.inner().object.largest_group
    }

    /// What `reqd_work_group_size` asks for.
    pub fn required_group(&self) -> Option<[usize; 3]> {
        self.inner().required_group
    }

    /// What a group's size had best be a multiple of. OpenCL 1.0 does not say.
    pub fn preferred_multiple(&self) -> Option<usize> {
        self.inner().preferred_multiple
    }

    /// The bytes of local memory that a group takes, without those of arguments.
    pub fn local_memory(&self) -> u64 {
        self.inner().local_memory
    }

    /// The bytes of private memory that a work-item takes. OpenCL 1.0 does not say.
    pub fn private_memory(&self) -> Option<u64> {
        self.inner().private_memory
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
