//! Buffers that are the host's memory.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::{NonNull, null, null_mut};
use std::sync::Mutex;

use ocl::ffi;

use super::{CallFailed, Memory, Owned, Queue, check, undisturbed};
use crate::sync::lock;

/// The addresses that each context has a buffer over. Two over the same bytes are undefined.
static LOANS: Mutex<Vec<Loan>> = Mutex::new(Vec::new());

type Loan = (usize, Range<usize>);

/// Memory that a device can reach without the driver's help. It stays mapped for good.
pub struct Pinned {
    start: NonNull<u8>,
    len: usize,
    _buffer: Owned,
}

// SAFETY: it owns its bytes, as a `Box` does.
unsafe impl Send for Pinned {}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping has `len` initialised bytes, and lasts as long as the buffer.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`; no kernel is given the buffer.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

/// A buffer over bytes that `owner` keeps alive.
pub struct Lent {
    memory: Memory,
    queue: &'static Queue,
    loan: Loan,
    owner: Option<Box<dyn AsRef<[u8]> + Send + Sync>>,
}

impl Deref for Lent {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // The bytes must outlive the commands that read them, which may go on if waiting fails.
        if self.queue.finish().or_else(|_| self.queue.finish()).is_err() {
            return std::mem::forget(self.owner.take());
        }
        lock(&LOANS).retain(|loan| *loan != self.loan);
    }
}

impl Queue {
    pub fn pin(&self, len: usize) -> Result<Pinned, CallFailed> {
        undisturbed("clEnqueueMapBuffer", || self.map_anew(len))
    }

    fn map_anew(&self, len: usize) -> Result<Pinned, CallFailed> {
        let Memory(buffer) = self.allocate_as(len, ffi::CL_MEM_ALLOC_HOST_PTR)?;
        let (call, mut status) = ("clEnqueueMapBuffer", ffi::CL_INVALID_OPERATION);
        let access = ffi::CL_MAP_READ | ffi::CL_MAP_WRITE;
        // SAFETY: the map blocks, and covers the whole buffer.
        let start = unsafe {
            ffi::clEnqueueMapBuffer(
                self.queue.raw,
                buffer.raw,
                ffi::CL_TRUE,
                access,
                0,
                len,
                0,
                null(),
                null_mut(),
                &mut status,
            )
        };
        check(call, status)?;
        let start = NonNull::new(start.cast::<u8>()).ok_or(CallFailed::new(call, status))?;
        // SAFETY: these are the mapped bytes.
        unsafe { start.write_bytes(0, len) };
        Ok(Pinned { start, len, _buffer: buffer })
    }

    /// A read-only buffer of the owner's bytes, which are not copied. There is none if some of them are
    /// lent already.
    pub fn lend(
        &'static self,
        owner: Box<dyn AsRef<[u8]> + Send + Sync>,
    ) -> Result<Option<Lent>, CallFailed> {
        let (bytes, flags) = ((*owner).as_ref(), ffi::CL_MEM_READ_ONLY | ffi::CL_MEM_USE_HOST_PTR);
        let (start, mut loans) = (bytes.as_ptr().addr(), lock(&LOANS));
        let loan = (self.context.raw.addr(), start..start + bytes.len());
        if loans.iter().any(|(context, lent)| {
            *context == loan.0 && lent.start < loan.1.end && start < lent.end
        }) {
            return Ok(None);
        }
        // SAFETY: no kernel writes the bytes, and `Lent` keeps them until all its commands are over.
        let memory = Owned::create("clCreateBuffer", ffi::clReleaseMemObject, |status| unsafe {
            ffi::clCreateBuffer(
                self.context.raw,
                flags,
                bytes.len(),
                bytes.as_ptr().cast_mut().cast(),
                status,
            )
        })?;
        loans.push(loan.clone());
        Ok(Some(Lent { memory: Memory(memory), queue: self, loan, owner: Some(owner) }))
    }
}
