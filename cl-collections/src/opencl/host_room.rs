//! Asks for the host's memory on a driver's behalf. A CPU's driver aborts the process if there is
//! none, and a container kills it.

use ocl::ffi;

use super::driver::Memory;
use super::{DeviceKind, Obstacle, OpenCl};
use crate::error::Result;
use crate::storage::{admit_untouched, out_of_host_memory};

/// The address space that a driver's compiler may want, even at a launch.
const COMPILER_BYTES: usize = 128 << 20;
/// Smaller buffers come out of that.
const SMALLEST_CHECKED: usize = 1 << 20;

/// Fails if `ulimit -v`, or a system that does not overcommit, leaves no room for a compiler beside
/// `bytes` more.
pub fn check_address_space(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes.saturating_add(COMPILER_BYTES));
    // An allocation that nothing uses could be optimised away.
    std::hint::black_box(&probe);
    reserved.map_err(|_| out_of_host_memory(if bytes == 0 { COMPILER_BYTES } else { bytes }, 1))
}

impl OpenCl {
    /// A new buffer. Where the host has no room for it, falling back would not help.
    pub(super) fn new_memory(&self, size: usize) -> Result<Memory, Obstacle> {
        let (queue, is_cpu) = (self.queue()?, self.description.info.kind == DeviceKind::Cpu);
        if is_cpu && size >= SMALLEST_CHECKED {
            check_address_space(size)?;
        }
        // PoCL otherwise allocates at the first use, where it cannot report a failure.
        let at_once = if is_cpu { ffi::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        let memory = self.retrying(|| queue.allocate_as(size, ffi::CL_MEM_READ_WRITE | at_once))?;
        if is_cpu || self.description.info.has_unified_memory {
            admit_untouched(size, || {
                if self.capabilities().version >= (1, 2) {
                    let _ = queue.zero(&memory, size / 4 * 4).and_then(|()| queue.finish());
                }
            })?;
        }
        Ok(memory)
    }
}
