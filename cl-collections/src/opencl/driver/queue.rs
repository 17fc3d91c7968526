//! A device's context and its in-order queue.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

use ocl::ffi;

use super::backlog::{Backlog, Event, Stamp};
use super::{
    Argument, CallFailed, DeviceHandle, KernelObject, Owned, check, query, to_number, undisturbed,
};
use crate::counters::Counter;
use crate::sync::lock;

/// A write up to this size is copied, so that it need not wait for earlier commands.
const LARGEST_COPIED_WRITE: usize = 256 << 10;
const COMMANDS_PER_FLUSH: Stamp = 8;

const READ: &str = "clEnqueueReadBuffer";
const WRITE: &str = "clEnqueueWriteBuffer";

pub struct Memory(pub(super) Owned);

/// One context for all instances of a device, since a driver sets its compiler up for each.
#[derive(Clone, Default)]
pub struct SharedContext(pub(super) Arc<Mutex<Option<Arc<Owned>>>>);

pub struct Quirks {
    /// If not, as in OpenCL 1.0, waiting takes the queue's lock too.
    pub is_thread_safe: bool,
    /// Once a command has failed, every later call does. So a launch needs no event, which on
    /// NVIDIA's driver takes about as long as the launch.
    pub failures_stick: bool,
}

pub struct Queue {
    pub(super) handle: DeviceHandle,
    pub(super) queue: Owned,
    pub(super) context: Arc<Owned>,
    /// Commands are enqueued under this lock.
    backlog: Mutex<Backlog>,
    /// How many losses the backlog has, to be read without the lock.
    losses: AtomicUsize,
    /// The last command that a wait has covered.
    finished: AtomicU64,
    flushed: AtomicU64,
    quirks: Quirks,
    pub waits: Counter,
}

impl Queue {
    pub fn open(
        handle: DeviceHandle,
        shared: &SharedContext,
        quirks: Quirks,
    ) -> Result<Queue, CallFailed> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, handle.platform.0 as isize, 0];
        // SAFETY: the properties end in 0, and one device is passed.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateContext(properties.as_ptr(), 1, &handle.device, None, null_mut(), status)
        };
        let context = match &mut *lock(&shared.0) {
            Some(context) => context.clone(),
            none => none
                .insert(Arc::new(Owned::create("clCreateContext", ffi::clReleaseContext, create)?))
                .clone(),
        };
        // SAFETY: the device is the context's.
        let queue =
            Owned::create("clCreateCommandQueue", ffi::clReleaseCommandQueue, |status| unsafe {
                ffi::clCreateCommandQueue(context.raw, handle.device, 0, status)
            })?;
        Ok(Queue::of(handle, context, queue, quirks))
    }

    pub(super) fn of(
        handle: DeviceHandle,
        context: Arc<Owned>,
        queue: Owned,
        quirks: Quirks,
    ) -> Queue {
        let (backlog, losses, finished, flushed, waits) = Default::default();
        Queue { handle, queue, context, backlog, losses, finished, flushed, quirks, waits }
    }

    pub fn allocate(&self, size: usize) -> Result<Memory, CallFailed> {
        self.allocate_as(size, ffi::CL_MEM_READ_WRITE)
    }

    pub fn allocate_as(&self, size: usize, flags: u64) -> Result<Memory, CallFailed> {
        // SAFETY: no host memory is passed.
        let create = |status: &mut i32| unsafe {
            ffi::clCreateBuffer(self.context.raw, flags, size, null_mut(), status)
        };
        Owned::create("clCreateBuffer", ffi::clReleaseMemObject, create).map(Memory)
    }

    /// The number of the last command.
    pub fn stamp(&self) -> Stamp {
        lock(&self.backlog).last
    }

    /// How often commands have failed after they were accepted.
    pub fn losses(&self) -> usize {
        self.losses.load(SeqCst)
    }

    /// The first such failure after `earlier` others.
    pub fn loss_after(&self, earlier: usize) -> Option<CallFailed> {
        let has_more = self.losses() > earlier;
        has_more.then(|| lock(&self.backlog).losses[earlier].1)
    }

    /// The failure that took what was written by the time of `stamp`, if one is known.
    pub fn loss_at(&self, stamp: Stamp) -> Option<CallFailed> {
        self.loss_after(0)?;
        lock(&self.backlog).losses.iter().find(|(lost, _)| lost.contains(&stamp)).map(|loss| loss.1)
    }

    fn confirm(&self) -> Result<(), CallFailed> {
        let mut backlog = lock(&self.backlog);
        let confirmed = undisturbed("clGetEventInfo", || backlog.confirm());
        self.losses.store(backlog.losses.len(), SeqCst);
        confirmed
    }

    /// Makes a call that blocks, and then looks at how the commands before it ended.
    fn waiting(&self, wait: impl FnOnce() -> Result<(), CallFailed>) -> Result<(), CallFailed> {
        let only_caller = (!self.quirks.is_thread_safe).then(|| lock(&self.backlog));
        self.waits.add(1);
        let waited = undisturbed("a wait", wait);
        drop(only_caller);
        // No event says which command failed, and nothing can be read any more.
        if let Err(failure) = waited
            && self.quirks.failures_stick
            && undisturbed("clFinish", || self.drain()).is_err()
        {
            lock(&self.backlog).lose(1, failure);
        }
        waited.and(self.confirm())
    }

    /// As `waiting`, for a call that returns after all earlier commands.
    fn waiting_for_all(
        &self,
        wait: impl FnOnce() -> Result<(), CallFailed>,
    ) -> Result<(), CallFailed> {
        let stamp = self.stamp();
        self.waiting(wait).inspect(|()| _ = self.finished.fetch_max(stamp, SeqCst))
    }

    /// Takes the lock, once there is room for another command.
    fn room(&self) -> Result<MutexGuard<'_, Backlog>, CallFailed> {
        let backlog = lock(&self.backlog);
        let Some(earlier) = backlog.excess() else { return Ok(backlog) };
        drop(backlog);
        self.waiting(|| earlier.wait()).map(|()| lock(&self.backlog))
    }

    /// `enqueue` is given a place for the command's event, or null.
    fn submit(
        &self,
        call: &'static str,
        enqueue: impl FnOnce(*mut ffi::cl_event) -> i32,
    ) -> Result<(), CallFailed> {
        let mut backlog = self.room()?;
        if self.quirks.failures_stick && !backlog.needs_mark() {
            undisturbed(call, || check(call, enqueue(null_mut())))?;
            backlog.last += 1;
        } else {
            backlog.add(call, Event::of(call, enqueue)?, Vec::new());
        }
        Ok(())
    }

    /// # Safety
    /// `bytes` must outlive the command.
    unsafe fn start_write(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: &[u8],
    ) -> Result<Event, CallFailed> {
        let (queue, len, from) = (self.queue.raw, bytes.len(), bytes.as_ptr().cast());
        // SAFETY: the caller keeps the `len` bytes alive.
        Event::of(WRITE, |event| unsafe {
            ffi::clEnqueueWriteBuffer(
                queue,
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
        undisturbed(WRITE, || {
            // SAFETY: this returns only when the command is over, or the driver no longer knows of it.
            let write = self.room()?.add(
                WRITE,
                unsafe { self.start_write(memory, offset, bytes) }?,
                Vec::new(),
            );
            let is_running = || write.status().is_ok_and(|status| status > ffi::CL_COMPLETE);
            self.waiting(|| write.wait()).inspect_err(|_| {
                while is_running() && self.flush().is_ok() {
                    std::thread::yield_now();
                }
            })
        })
    }

    pub fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<(), CallFailed> {
        if bytes.len() > LARGEST_COPIED_WRITE {
            return self.write_and_wait(memory, 0, bytes);
        }
        // It frees the copies of earlier writes.
        self.confirm()?;
        let (copy, mut backlog) = (bytes.to_vec(), self.room()?);
        // SAFETY: the backlog keeps the copy until the command is over.
        backlog.add(WRITE, unsafe { self.start_write(memory, 0, &copy) }?, copy);
        Ok(())
    }

    pub fn read(&self, memory: &Memory, offset: usize, bytes: &mut [u8]) -> Result<(), CallFailed> {
        let (queue, len, into) = (self.queue.raw, bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: the read blocks, and `into` has room for `len` bytes.
        let read = |event| unsafe {
            ffi::clEnqueueReadBuffer(
                queue,
                memory.0.raw,
                ffi::CL_TRUE,
                offset,
                len,
                into,
                0,
                null(),
                event,
            )
        };
        self.waiting_for_all(|| match self.quirks.failures_stick {
            true => check(READ, read(null_mut())),
            false => match Event::of(READ, read)?.status()? {
                status @ ..ffi::CL_COMPLETE => {
                    Err(CallFailed { call: READ, status, is_late: true })
                }
                _ => Ok(()),
            },
        })
    }

    /// Clears whole words. It needs OpenCL 1.2.
    pub fn zero(&self, memory: &Memory, size: usize) -> Result<(), CallFailed> {
        let (word, size) = (std::ptr::from_ref(&0u32).cast(), size.next_multiple_of(4));
        // SAFETY: the pattern has 4 bytes, and the driver checks the size against the buffer.
        let fill = |event| unsafe {
            ffi::clEnqueueFillBuffer(
                self.queue.raw,
                memory.0.raw,
                word,
                4,
                0,
                size,
                0,
                null(),
                event,
            )
        };
        self.submit("clEnqueueFillBuffer", fill)
    }

    pub fn copy(
        &self,
        from: &Memory,
        (to, offset): (&Memory, usize),
        size: usize,
    ) -> Result<(), CallFailed> {
        // SAFETY: the driver checks the size against both buffers.
        let copy = |event| unsafe {
            ffi::clEnqueueCopyBuffer(
                self.queue.raw,
                from.0.raw,
                to.0.raw,
                0,
                offset,
                size,
                0,
                null(),
                event,
            )
        };
        self.submit("clEnqueueCopyBuffer", copy)
    }

    /// Enqueues a generated kernel, which checks its own accesses against the lengths it is given.
    pub fn launch<'a>(
        &self,
        kernel: &KernelObject,
        arguments: impl Iterator<Item = Argument<'a>>,
        groups: usize,
        group_size: usize,
    ) -> Result<(), CallFailed> {
        // SAFETY: as said above.
        unsafe { self.launch_grid(kernel, arguments, &[groups * group_size], Some(&[group_size])) }
    }

    /// # Safety
    /// The kernel keeps to its buffers, and a group has as many sides as the grid.
    pub unsafe fn launch_grid<'a>(
        &self,
        kernel: &KernelObject,
        arguments: impl Iterator<Item = Argument<'a>>,
        items: &[usize],
        group: Option<&[usize]>,
    ) -> Result<(), CallFailed> {
        let (mut set, group) = (Ok(()), group.map_or(null(), <[_]>::as_ptr));
        let launched = self.submit("clEnqueueNDRangeKernel", |event| {
            set = kernel.set_arguments(arguments);
            if let Err(failure) = set {
                return failure.status;
            }
            let (queue, kernel) = (self.queue.raw, kernel.kernel.raw);
            // SAFETY: the caller's promise.
            unsafe {
                ffi::clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    items.len() as u32,
                    null(),
                    items.as_ptr(),
                    group,
                    0,
                    null(),
                    event,
                )
            }
        });
        set.and(launched)
    }

    /// Makes sure that what is enqueued gets started.
    pub fn flush(&self) -> Result<(), CallFailed> {
        self.flushed.store(self.stamp(), SeqCst);
        let _only_caller = (!self.quirks.is_thread_safe).then(|| lock(&self.backlog));
        // SAFETY: the queue is live.
        undisturbed("clFlush", || check("clFlush", unsafe { ffi::clFlush(self.queue.raw) }))
    }

    /// As `flush`, for the first command after a wait, and then for every few.
    pub fn flush_now_and_then(&self) -> Result<(), CallFailed> {
        let (last, flushed) = (self.stamp(), self.flushed.load(SeqCst));
        let is_due = flushed <= self.finished.load(SeqCst) || last >= flushed + COMMANDS_PER_FLUSH;
        if is_due { self.flush() } else { Ok(()) }
    }

    fn drain(&self) -> Result<(), CallFailed> {
        // SAFETY: the queue is live.
        check("clFinish", unsafe { ffi::clFinish(self.queue.raw) })
    }

    pub fn finish(&self) -> Result<(), CallFailed> {
        self.waiting_for_all(|| self.drain())
    }

    /// Waits, unless an earlier wait has covered that command.
    pub fn finish_up_to(&self, stamp: Stamp) -> Result<(), CallFailed> {
        if (1..=self.finished.load(SeqCst)).contains(&stamp) { Ok(()) } else { self.finish() }
    }
}

impl Memory {
    pub(super) fn info(&self, name: u32) -> Result<Vec<u8>, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        query("clGetMemObjectInfo", |size, value, needed| unsafe {
            ffi::clGetMemObjectInfo(self.0.raw, name, size, value, needed)
        })
    }

    pub fn number(&self, name: u32) -> Result<u64, CallFailed> {
        Ok(to_number(&self.info(name)?))
    }
}
