//! Devices and buffers that come from the user's `ocl` code, or go to it.

use std::ops::Range;
use std::sync::Arc;

use ocl::core::{CommandQueue, Mem, MemFlags};
use ocl::ffi;

use super::buffer::Backing;
use super::discovery::describe;
use super::driver::{self, ForeignQueue, Memory};
use super::info::PlatformInfo;
use super::{DeviceBuffer, Obstacle, OpenCl};
use crate::error::Error;
use crate::storage::{Column, DeviceData};

fn refused<T>(reason: impl Into<String>) -> Result<T, Obstacle> {
    Err(Error::InvalidArgument { reason: reason.into() }.into())
}

fn too_short<T>(size: usize) -> Result<T, Obstacle> {
    refused(format!("the elements need a buffer of {size} bytes, and this is not one"))
}

/// No two flags of one list go together.
const EXCLUSIVE_FLAGS: [&[MemFlags]; 4] = [
    &[MemFlags::READ_WRITE, MemFlags::READ_ONLY, MemFlags::WRITE_ONLY],
    &[MemFlags::HOST_READ_ONLY, MemFlags::HOST_WRITE_ONLY, MemFlags::HOST_NO_ACCESS],
    &[MemFlags::USE_HOST_PTR, MemFlags::ALLOC_HOST_PTR],
    &[MemFlags::USE_HOST_PTR, MemFlags::COPY_HOST_PTR],
];

fn check_flags(flags: MemFlags) -> Result<(), Obstacle> {
    for exclusive in EXCLUSIVE_FLAGS {
        let mut set = exclusive.iter().filter(|&&flag| flags.contains(flag));
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            let reason = format!("the memory flags {first:?} and {second:?} contradict each other");
            return refused(reason);
        }
    }
    match flags.intersects(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR) {
        true => refused(
            "USE_HOST_PTR and COPY_HOST_PTR need host memory, and a collection has none to give",
        ),
        false => Ok(()),
    }
}

impl OpenCl {
    /// A device that works through the user's queue.
    pub fn adopt(queue: &CommandQueue) -> Result<OpenCl, Obstacle> {
        let foreign = ForeignQueue(queue);
        if !foreign.is_in_order()? {
            return refused(
                "the queue is out of order, and a collection's steps must run in order",
            );
        }
        let handle = foreign.device()?;
        let Some(description) = describe(handle, &Arc::new(PlatformInfo::query(handle.platform)?))?
        else {
            return refused(
                "the queue's device has no compiler, or another byte order than the host",
            );
        };
        let device = OpenCl::new(description);
        device.keep_queue(foreign.adopt(&device.description.context, device.quirks())?);
        driver::rest_at_exit();
        Ok(device)
    }

    pub fn works_through(&self, queue: &CommandQueue) -> bool {
        self.queue.get().is_some_and(|own| own.is(queue))
    }

    pub fn share_queue(&self) -> Result<CommandQueue, Obstacle> {
        Ok(self.queue()?.share()?)
    }

    /// `writer` is a queue that may still be writing the buffer.
    pub fn import(
        &'static self,
        buffer: &Mem,
        size: usize,
        writer: Option<&CommandQueue>,
    ) -> Result<DeviceBuffer, Obstacle> {
        let memory = self.adopt_buffer(buffer, size)?;
        let flags = memory.number(ffi::CL_MEM_FLAGS)?;
        if flags
            & (ffi::CL_MEM_WRITE_ONLY | ffi::CL_MEM_HOST_WRITE_ONLY | ffi::CL_MEM_HOST_NO_ACCESS)
            != 0
        {
            return refused(
                "the buffer is WRITE_ONLY, HOST_WRITE_ONLY or HOST_NO_ACCESS, and a collection must be readable",
            );
        }
        self.wait_for(writer)?;
        Ok(self.backed(Backing::Imported(memory)))
    }

    fn adopt_buffer(&self, buffer: &Mem, size: usize) -> Result<Memory, Obstacle> {
        let memory = Memory::adopt(buffer)?;
        if !self.queue()?.owns(&memory)? {
            return refused(
                "the buffer is of another context; use `Device::from_ocl_queue` with a queue of that one",
            );
        }
        let is_buffer = memory.number(ffi::CL_MEM_TYPE)? == ffi::CL_MEM_OBJECT_BUFFER.into();
        match is_buffer && memory.number(ffi::CL_MEM_SIZE)? >= size as u64 {
            true => Ok(memory),
            false => too_short(size),
        }
    }

    fn wait_for(&self, queue: Option<&CommandQueue>) -> Result<(), Obstacle> {
        let other = queue.filter(|queue| !self.works_through(queue));
        Ok(other.map_or(Ok(()), |queue| ForeignQueue(queue).finish())?)
    }

    /// Copies the column to the start of these bytes. `user` is a queue that may still be using them.
    pub fn export_into(
        &'static self,
        column: &Column,
        buffer: &Mem,
        bytes: Range<usize>,
        user: Option<&CommandQueue>,
    ) -> Result<(), Obstacle> {
        let (size, queue) = (column.size(), self.queue()?);
        let end = bytes.start.saturating_add(size);
        let memory =
            if end <= bytes.end { self.adopt_buffer(buffer, end) } else { too_short(end) }?;
        if size == 0 {
            return Ok(());
        }
        let own = self.upload(column)?;
        own.wait()?;
        self.wait_for(user)?;
        if own.memory.is(buffer) {
            return match bytes.start {
                0 => Ok(()),
                _ => refused("the collection reads that buffer, so it cannot move within it"),
            };
        }
        self.retrying(|| queue.copy(&own.memory, (&memory, bytes.start), size))?;
        Ok(queue.finish()?)
    }

    /// The column's own buffer if it is `expendable`, and else a copy. Its bytes are final.
    pub fn export(&'static self, column: &Column, expendable: bool) -> Result<Mem, Obstacle> {
        let own = self.upload(column)?;
        let buffer = match *own.memory {
            Backing::Pooled(_) if expendable => own,
            _ => self.copy(&own, column.size())?.stamped(),
        };
        buffer.wait()?;
        let shared = buffer.memory.share()?;
        if let Backing::Pooled(lease) = &*buffer.memory {
            lease.leave_pool();
        }
        Ok(shared)
    }

    pub fn export_copy(&'static self, column: &Column, flags: MemFlags) -> Result<Mem, Obstacle> {
        check_flags(flags)?;
        let (own, queue) = (self.upload(column)?, self.queue()?);
        own.wait()?;
        let copy = self.retrying(|| queue.allocate_as(column.size(), flags.bits()))?;
        self.retrying(|| queue.copy(&own.memory, (&copy, 0), column.size()))?;
        queue.finish()?;
        Ok(copy.share()?)
    }
}
