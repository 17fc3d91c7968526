//! A device's context and its in-order queue.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use ocl::ffi;

use super::{Argument, CallFailed, DeviceHandle, KernelObject, Owned, check};
use crate::sync::lock;

/// After this many commands the queue waits for those before the last such mark.
const COMMANDS_PER_MARK: usize = 256;
/// A write up to this size is copied, so that it need not wait for earlier commands.
const LARGEST_COPIED_WRITE: usize = 256 << 10;

pub struct Memory(pub(super) Owned);

pub struct Queue {
    pub(super) handle: DeviceHandle,
    pub(super) queue: Owned,
    pub(super) context: Owned,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    commands: usize,
    last_mark: Option<Event>,
    /// The bytes that unfinished writes still read.
    writes: VecDeque<(Event, Vec<u8>)>,
}

struct Event(Owned);

impl Event {
    /// `enqueue` is given the place for the event.
    fn of(
        call: &'static str,
        enqueue: impl FnOnce(*mut ffi::cl_event) -> i32,
    ) -> Result<Event, CallFailed> {
        let create = |status: &mut i32| {
            let mut event = null_mut();
            *status = enqueue(&mut event);
            event
        };
        Owned::create(call, ffi::clReleaseEvent, create).map(Event)
    }

    fn is_over(&self) -> bool {
        let mut status = ffi::CL_QUEUED;
        // SAFETY: there is room for the `cl_int` that is asked for.
        unsafe {
            let name = ffi::CL_EVENT_COMMAND_EXECUTION_STATUS;
            ffi::clGetEventInfo(
                self.0.raw,
                name,
                size_of::<i32>(),
                (&raw mut status).cast(),
                null_mut(),
            );
        }
        status <= ffi::CL_COMPLETE
    }

    fn wait(&self) -> Result<(), CallFailed> {
        // SAFETY: the list is one live event.
        check("clWaitForEvents", unsafe { ffi::clWaitForEvents(1, &self.0.raw) })
    }
}

impl Queue {
    pub fn open(handle: DeviceHandle) -> Result<Queue, CallFailed> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, handle.platform as isize, 0];
        // SAFETY: the properties end in 0, and one device is passed.
        let context = Owned::create("clCreateContext", ffi::clReleaseContext, |status| unsafe {
            ffi::clCreateContext(properties.as_ptr(), 1, &handle.device, None, null_mut(), status)
        })?;
        // SAFETY: the device is the context's.
        let queue =
            Owned::create("clCreateCommandQueue", ffi::clReleaseCommandQueue, |status| unsafe {
                ffi::clCreateCommandQueue(context.raw, handle.device, 0, status)
            })?;
        Ok(Queue { handle, queue, context, backlog: Mutex::default() })
    }

    pub fn allocate(&self, size: usize) -> Result<Memory, CallFailed> {
        // SAFETY: no host memory is passed.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateBuffer(self.context.raw, ffi::CL_MEM_READ_WRITE, size, null_mut(), status)
        };
        Owned::create("clCreateBuffer", ffi::clReleaseMemObject, create).map(Memory)
    }

    /// # Safety
    /// `bytes` must outlive the command.
    unsafe fn start_write(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: &[u8],
    ) -> Result<Event, CallFailed> {
        let (len, from) = (bytes.len(), bytes.as_ptr().cast());
        // SAFETY: the caller keeps the `len` bytes alive.
        Event::of("clEnqueueWriteBuffer", |event| unsafe {
            ffi::clEnqueueWriteBuffer(
                self.queue.raw,
                memory.0.raw,
                ffi::CL_FALSE,
                offset,
                len,
                from,
                0,
                null(),
                event,
            )
        })
    }

    pub fn write_and_wait(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), CallFailed> {
        // SAFETY: the command is over when the wait returns.
        unsafe { self.start_write(memory, offset, bytes) }?.wait()
    }

    pub fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<(), CallFailed> {
        if bytes.len() > LARGEST_COPIED_WRITE {
            return self.write_and_wait(memory, 0, bytes);
        }
        let copy = bytes.to_vec();
        let mut backlog = lock(&self.backlog);
        while backlog.writes.front().is_some_and(|(event, _)| event.is_over()) {
            backlog.writes.pop_front();
        }
        // SAFETY: the backlog keeps the copy until the command is over.
        let event = unsafe { self.start_write(memory, 0, &copy) }?;
        backlog.writes.push_back((event, copy));
        Ok(())
    }

    pub fn read(&self, memory: &Memory, offset: usize, bytes: &mut [u8]) -> Result<(), CallFailed> {
        let (len, into): (_, *mut c_void) = (bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: the read blocks, and `into` has room for `len` bytes.
        check("clEnqueueReadBuffer", unsafe {
            ffi::clEnqueueReadBuffer(
                self.queue.raw,
                memory.0.raw,
                ffi::CL_TRUE,
                offset,
                len,
                into,
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Clears whole words. It needs OpenCL 1.2.
    pub fn zero(&self, memory: &Memory, size: usize) -> Result<(), CallFailed> {
        let (word, size) = (std::ptr::from_ref(&0u32).cast(), size.next_multiple_of(4));
        // SAFETY: the pattern has 4 bytes, and the driver checks the size against the buffer.
        check("clEnqueueFillBuffer", unsafe {
            ffi::clEnqueueFillBuffer(
                self.queue.raw,
                memory.0.raw,
                word,
                4,
                0,
                size,
                0,
                null(),
                null_mut(),
            )
        })
    }

    pub fn copy(&self, from: &Memory, to: &Memory, size: usize) -> Result<(), CallFailed> {
        // SAFETY: the driver checks the size against both buffers.
        check("clEnqueueCopyBuffer", unsafe {
            ffi::clEnqueueCopyBuffer(
                self.queue.raw,
                from.0.raw,
                to.0.raw,
                0,
                0,
                size,
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Enqueues a generated kernel, which checks its own accesses against the lengths it is given.
    pub fn launch<'a>(
        &self,
        kernel: &KernelObject,
        arguments: impl Iterator<Item = Argument<'a>>,
        groups: usize,
        group_size: usize,
    ) -> Result<(), CallFailed> {
        let mut backlog = lock(&self.backlog);
        (0..)
            .zip(arguments)
            .try_for_each(|(position, argument)| kernel.set_argument(position, argument))?;
        let items = groups * group_size;
        // SAFETY: there is one dimension, and so one size of each kind.
        let enqueue = |event| unsafe {
            ffi::clEnqueueNDRangeKernel(
                self.queue.raw,
                kernel.kernel.raw,
                1,
                null(),
                &items,
                &group_size,
                0,
                null(),
                event,
            )
        };
        backlog.commands += 1;
        if !backlog.commands.is_multiple_of(COMMANDS_PER_MARK) {
            return check("clEnqueueNDRangeKernel", enqueue(null_mut()));
        }
        let earlier = backlog.last_mark.replace(Event::of("clEnqueueNDRangeKernel", enqueue)?);
        drop(backlog);
        earlier.map_or(Ok(()), |mark| mark.wait())
    }

    /// Makes sure that what is enqueued gets started.
    pub fn flush(&self) -> Result<(), CallFailed> {
        // SAFETY: the queue is live.
        check("clFlush", unsafe { ffi::clFlush(self.queue.raw) })
    }

    pub fn finish(&self) -> Result<(), CallFailed> {
        // SAFETY: the queue is live.
        check("clFinish", unsafe { ffi::clFinish(self.queue.raw) })
    }
}
