//! Objects that are shared with the user's own `ocl` code. Each side holds a reference of its own.

use std::ffi::c_void;
use std::sync::Arc;

use ocl::core::{CommandQueue, Mem};
use ocl::ffi;

use super::{
    CallFailed, DeviceHandle, Memory, Owned, PlatformHandle, Queue, Quirks, SharedContext, check,
    query, to_number,
};
use crate::sync::lock;

type Counting = unsafe extern "system" fn(*mut c_void) -> i32;

/// # Safety
/// `raw` is a live object of the kind that both functions count.
unsafe fn retained(
    raw: *mut c_void,
    retain: Counting,
    release: Counting,
) -> Result<Owned, CallFailed> {
    Owned::create("a retain", release, |status| {
        // SAFETY: the caller's promise.
        *status = unsafe { retain(raw) };
        raw
    })
}

fn pointer(bytes: Vec<u8>) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(to_number(&bytes) as usize)
}

pub struct ForeignQueue<'a>(pub &'a CommandQueue);

impl ForeignQueue<'_> {
    fn info(&self, name: u32) -> Result<Vec<u8>, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        query("clGetCommandQueueInfo", |size, value, needed| unsafe {
            ffi::clGetCommandQueueInfo(self.0.as_ptr(), name, size, value, needed)
        })
    }

    pub fn is_in_order(&self) -> Result<bool, CallFailed> {
        let properties = to_number(&self.info(ffi::CL_QUEUE_PROPERTIES)?);
        Ok(properties & ffi::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
    }

    pub fn device(&self) -> Result<DeviceHandle, CallFailed> {
        let device = pointer(self.info(ffi::CL_QUEUE_DEVICE)?);
        let mut handle = DeviceHandle { platform: PlatformHandle(std::ptr::null_mut()), device };
        handle.platform.0 = pointer(handle.bytes(ffi::CL_DEVICE_PLATFORM)?);
        Ok(handle)
    }

    pub fn adopt(&self, shared: &SharedContext, quirks: Quirks) -> Result<Queue, CallFailed> {
        let context = pointer(self.info(ffi::CL_QUEUE_CONTEXT)?);
        // SAFETY: the queue is borrowed, and keeps its context alive.
        let (context, queue) = unsafe {
            (
                retained(context, ffi::clRetainContext, ffi::clReleaseContext)?,
                retained(self.0.as_ptr(), ffi::clRetainCommandQueue, ffi::clReleaseCommandQueue)?,
            )
        };
        let context = lock(&shared.0).insert(Arc::new(context)).clone();
        Ok(Queue::of(self.device()?, context, queue, quirks))
    }

    pub fn finish(&self) -> Result<(), CallFailed> {
        // SAFETY: the queue is borrowed.
        check("clFinish", unsafe { ffi::clFinish(self.0.as_ptr()) })
    }
}

impl Queue {
    pub fn is(&self, other: &CommandQueue) -> bool {
        self.queue.raw == other.as_ptr()
    }

    pub fn share(&self) -> Result<CommandQueue, CallFailed> {
        // SAFETY: the queue is live, and the new reference becomes the result's.
        unsafe {
            check("clRetainCommandQueue", ffi::clRetainCommandQueue(self.queue.raw))?;
            Ok(CommandQueue::from_raw_create_ptr(self.queue.raw))
        }
    }

    pub fn owns(&self, memory: &Memory) -> Result<bool, CallFailed> {
        Ok(pointer(memory.info(ffi::CL_MEM_CONTEXT)?) == self.context.raw)
    }
}

impl Memory {
    pub fn is(&self, other: &Mem) -> bool {
        self.0.raw == other.as_ptr()
    }

    pub fn adopt(buffer: &Mem) -> Result<Memory, CallFailed> {
        // SAFETY: the buffer is borrowed.
        unsafe { retained(buffer.as_ptr(), ffi::clRetainMemObject, ffi::clReleaseMemObject) }
            .map(Memory)
    }

    pub fn share(&self) -> Result<Mem, CallFailed> {
        // SAFETY: the buffer is live, and the new reference becomes the result's.
        unsafe {
            check("clRetainMemObject", ffi::clRetainMemObject(self.0.raw))?;
            Ok(Mem::from_raw_create_ptr(self.0.raw))
        }
    }
}
