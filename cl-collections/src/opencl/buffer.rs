//! Columns on a device, and how they get there.

use std::any::Any;
use std::sync::Arc;

use super::pool::Lease;
use super::status::Status;
use super::{Obstacle, OpenCl};
use crate::error::Result;
use crate::storage::{Column, DeviceData};

#[derive(Clone)]
pub struct DeviceBuffer {
    pub(super) lease: Arc<Lease>,
    /// Of the launch that fills it, if that can fault.
    pub(super) status: Option<Arc<Status>>,
}

impl DeviceBuffer {
    fn new(lease: Lease) -> DeviceBuffer {
        DeviceBuffer { lease: Arc::new(lease), status: None }
    }

    pub(super) fn pending_status(&self) -> Option<&Arc<Status>> {
        self.status.as_ref().filter(|status| status.is_pending())
    }
}

impl DeviceData for DeviceBuffer {
    fn device_id(&self) -> usize {
        self.lease.device.id()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let device = self.lease.device;
        self.status.as_ref().map_or(Ok(()), |status| status.check())?;
        if !bytes.is_empty() {
            let read = device.queue().and_then(|queue| queue.read(&self.lease, offset, bytes));
            read.map_err(|failure| device.error(failure))?;
            device.counters.bytes_downloaded.add(bytes.len());
        }
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.status.as_ref().map_or(Ok(()), |status| status.check())?;
        self.lease.device.finish()
    }
}

impl OpenCl {
    /// Waits for all that has been launched.
    pub fn finish(&self) -> Result<()> {
        self.queue().and_then(|queue| queue.finish()).map_err(|failure| self.error(failure))
    }

    pub(super) fn buffer(&'static self, size: usize) -> Result<DeviceBuffer, Obstacle> {
        self.allocate(size).map(DeviceBuffer::new)
    }

    pub fn buffer_of(&'static self, bytes: &[u8]) -> Result<DeviceBuffer, Obstacle> {
        let (buffer, queue) = (self.buffer(bytes.len())?, self.queue()?);
        if !bytes.is_empty() {
            self.retrying(|| queue.write(&buffer.lease, bytes))?;
            self.counters.bytes_uploaded.add(bytes.len());
        }
        Ok(buffer)
    }

    /// The column's copy on this device, which is made if need be and then kept.
    pub fn upload(&'static self, column: &Column) -> Result<DeviceBuffer, Obstacle> {
        let resident = column.device_copy(self.id()).map(|copy| copy as Arc<dyn Any + Send + Sync>);
        if let Some(buffer) =
            resident.as_deref().and_then(|copy| copy.downcast_ref::<DeviceBuffer>())
        {
            return Ok(buffer.clone());
        }
        let buffer = self.buffer_of(column.host_bytes()?)?;
        column.add_device_copy(Arc::new(buffer.clone()));
        Ok(buffer)
    }

    /// A buffer of the column's data that a kernel may change. It is the column's own if the
    /// column is `expendable`.
    pub fn writable(
        &'static self,
        column: &Column,
        expendable: bool,
    ) -> Result<DeviceBuffer, Obstacle> {
        if column.device_copy(self.id()).is_none() {
            return self.buffer_of(column.host_bytes()?);
        }
        let original = self.upload(column)?;
        if expendable || column.size() == 0 {
            return Ok(original);
        }
        let (copy, queue) = (self.buffer(column.size())?, self.queue()?);
        self.retrying(|| queue.copy(&original.lease, &copy.lease, column.size()))?;
        Ok(DeviceBuffer { status: original.status, ..copy })
    }
}
