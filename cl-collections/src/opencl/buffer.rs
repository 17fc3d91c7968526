//! Columns on a device, and how they get there.

use std::any::Any;
use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use super::driver::{Argument, CallFailed, Lent, Memory, Stamp};
use super::pool::Lease;
use super::status::Status;
use super::{Obstacle, OpenCl};
use crate::error::{Error, Result};
use crate::storage::{Column, DeviceData};
use crate::{profile, site};

/// Below this a copy is cheaper than the wait that ends a loan.
const SMALLEST_LENT: usize = 1 << 20;

pub enum Backing {
    Pooled(Lease),
    /// The host's own copy of a column.
    Lent(Lent),
    /// The user's, which is never written.
    Imported(Memory),
}

impl Deref for Backing {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        match self {
            Backing::Pooled(lease) => lease,
            Backing::Lent(lent) => lent,
            Backing::Imported(memory) => memory,
        }
    }
}

#[derive(Clone)]
pub struct DeviceBuffer {
    pub(super) device: &'static OpenCl,
    pub(super) memory: Arc<Backing>,
    /// Of the launch that fills it, if that can fault.
    pub(super) status: Option<Arc<Status>>,
    /// The last command that may write it, once it belongs to a column.
    pub(super) stamp: Stamp,
}

impl DeviceBuffer {
    pub(super) fn pending_status(&self) -> Option<&Arc<Status>> {
        self.status.as_ref().filter(|status| status.is_pending())
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::Buffer(&self.memory)
    }

    /// Marks it as written by the commands so far.
    pub fn stamped(self) -> DeviceBuffer {
        DeviceBuffer { stamp: self.device.queue().map_or(0, |queue| queue.stamp()), ..self }
    }

    /// Whether this is the very memory that the column has on the device.
    pub fn is_copy_in(&self, column: &Column) -> bool {
        self.device.resident(column).is_some_and(|own| Arc::ptr_eq(&own.memory, &self.memory))
    }

    fn loss(&self) -> Option<CallFailed> {
        self.device.queue().ok()?.loss_at(self.stamp)
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        self.device.error(format!("the only copy of a collection is there, and {cause}"))
    }

    /// Waits through `wait`, and fails if the launch did, or the driver has lost what it wrote.
    fn after(&self, wait: impl FnOnce() -> Result<(), CallFailed>) -> Result<()> {
        let result = self.status.as_ref().map_or(Ok(()), |status| status.check());
        let result = result.map_err(|obstacle| match obstacle {
            Obstacle::Fatal(error) => error,
            Obstacle::Device(cause) => self.unreadable(cause),
        });
        let result = result.and_then(|()| wait().map_err(|failure| self.unreadable(failure)));
        self.loss().map_or(result, |loss| Err(self.unreadable(self.device.relieved(loss))))
    }

    /// Reads what a step needs to finish. The host can still take over if that fails.
    pub(super) fn read_result(&self, bytes: &mut [u8]) -> Result<(), Obstacle> {
        self.status.as_ref().map_or(Ok(()), |status| status.check())?;
        self.device.counters.bytes_downloaded.add(bytes.len());
        Ok(self.device.read(&self.memory, 0, bytes)?)
    }
}

impl DeviceData for DeviceBuffer {
    fn device_id(&self) -> usize {
        self.device.id()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.after(|| {
            self.device.counters.bytes_downloaded.add(bytes.len());
            profile::span(("download", self.device.name()), site::current(), || {
                self.device.read(&self.memory, offset, bytes).map(|()| ((), bytes.len()))
            })
        })
    }

    fn wait(&self) -> Result<()> {
        self.after(|| self.device.queue()?.finish_up_to(self.stamp))
    }

    fn is_lost(&self) -> bool {
        self.loss().is_some()
    }

    fn may_fault(&self) -> bool {
        self.pending_status().is_some()
    }

    fn may_be_dropped(&self) -> bool {
        !self.device.capabilities().failures_stick || self.is_lost()
    }
}

impl OpenCl {
    /// Waits for all that has been launched.
    pub fn finish(&self) -> Result<(), Obstacle> {
        Ok(self.queue()?.finish()?)
    }

    /// Waits for a failure that would otherwise show only after its call has returned, and pass.
    pub fn finish_unless_failures_stick(&self) -> Result<(), Obstacle> {
        if self.capabilities().failures_stick { Ok(()) } else { self.finish() }
    }

    /// A profile times each piece of work by itself.
    pub fn finish_if_profiling(&self) -> Result<(), Obstacle> {
        if profile::is_on() { self.finish() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<(), Obstacle> {
        Ok(self.queue.get().map_or(Ok(()), |queue| queue.flush())?)
    }

    /// A new buffer with a column's data.
    fn transferred(&'static self, bytes: &[u8]) -> Result<DeviceBuffer, Obstacle> {
        self.finish_if_profiling()?;
        profile::span(("upload", self.name()), site::current(), || {
            let buffer = self.buffer_of(bytes)?;
            self.finish_if_profiling().map(|()| (buffer, bytes.len()))
        })
    }

    pub(super) fn backed(&'static self, backing: Backing) -> DeviceBuffer {
        DeviceBuffer { device: self, memory: Arc::new(backing), status: None, stamp: 0 }
    }

    pub(super) fn buffer(&'static self, size: usize) -> Result<DeviceBuffer, Obstacle> {
        Ok(self.backed(Backing::Pooled(self.allocate(size)?)))
    }

    pub(super) fn buffer_of(&'static self, bytes: &[u8]) -> Result<DeviceBuffer, Obstacle> {
        let buffer = self.buffer(bytes.len())?;
        self.write(&buffer.memory, bytes)?;
        Ok(buffer)
    }

    pub fn zeros(&'static self, size: usize) -> Result<DeviceBuffer, Obstacle> {
        let (buffer, queue) = (self.buffer(size)?, self.queue()?);
        match size {
            0 => {}
            _ if self.capabilities().version >= (1, 2) => {
                self.retrying(|| queue.zero(&buffer.memory, size))?
            }
            _ => self.write(&buffer.memory, &vec![0; size])?,
        }
        Ok(buffer)
    }

    pub(super) fn copy(
        &'static self,
        original: &DeviceBuffer,
        size: usize,
    ) -> Result<DeviceBuffer, Obstacle> {
        let (copy, queue) = (self.buffer(size)?, self.queue()?);
        if size > 0 {
            self.retrying(|| queue.copy(&original.memory, (&copy.memory, 0), size))?;
        }
        Ok(DeviceBuffer { status: original.status.clone(), ..copy })
    }

    fn resident(&self, column: &Column) -> Option<DeviceBuffer> {
        let copy: Arc<dyn Any + Send + Sync> = column.device_copy(self.id())?;
        copy.downcast_ref().cloned()
    }

    /// A GPU's driver makes a copy of its own unless the bytes are whole cache lines.
    fn can_borrow(&self, bytes: &[u8]) -> bool {
        const CACHE_LINE: usize = 64;
        let device = self.capabilities();
        device.shares_host_memory
            && bytes.len() >= SMALLEST_LENT
            && (device.is_cpu() || (bytes.as_ptr().addr() | bytes.len()).is_multiple_of(CACHE_LINE))
            && self.refuses_allocation(bytes.len()).is_none()
    }

    /// The column on this device, where it then stays.
    pub fn upload(&'static self, column: &Column) -> Result<DeviceBuffer, Obstacle> {
        if let Some(buffer) = self.resident(column) {
            return Ok(buffer);
        }
        let (data, queue) = (column.host_data()?, self.queue()?);
        let losses = queue.losses();
        let lent = self
            .can_borrow(data.as_ref())
            .then(|| queue.lend(Box::new(data.clone())))
            .transpose()?;
        let buffer = match lent.flatten() {
            Some(lent) => self.backed(Backing::Lent(lent)),
            None => self.transferred(data.as_ref())?,
        };
        let buffer = buffer.stamped();
        // A write that was found to have failed before the stamp was taken is not covered by it.
        if let Some(loss) = queue.loss_after(losses) {
            return Err(loss.into());
        }
        column.add_device_copy(Arc::new(buffer.clone()));
        Ok(buffer)
    }

    /// A buffer of the column's data that a kernel may change. It can be the column's own if the
    /// column is `expendable`.
    pub fn writable(
        &'static self,
        column: &Column,
        expendable: bool,
    ) -> Result<DeviceBuffer, Obstacle> {
        if column.device_copy(self.id()).is_none() {
            return self.transferred(column.host_bytes()?);
        }
        let original = self.upload(column)?;
        match *original.memory {
            Backing::Pooled(_) if expendable => Ok(original),
            _ => self.copy(&original, column.size()),
        }
    }
}
