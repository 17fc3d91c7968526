//! Buffers that come from the user's `ocl` code, or go to it.

use std::sync::Arc;

use ocl::core::{Mem, MemFlags, OclPrm};

use super::CLVec;
use crate::device::Device;
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::exec;
use crate::graph::Handle;
use crate::opencl::{Obstacle, OpenCl};
use crate::stage::Num;
use crate::storage::{Column, Stored};

impl<T: Num + OclPrm> CLVec<T> {
    /// Takes a buffer of the device's context, without a copy. Later steps run on that device.
    ///
    /// It waits for the buffer's default queue, if that is not the device's. The collection never
    /// writes to the buffer, and its results are unspecified if another handle to it does.
    pub fn from_ocl_buffer(device: &Device, buffer: ocl::Buffer<T>) -> Result<Self> {
        let writer = buffer.default_queue().map(ocl::Queue::as_core);
        Self::import(device, &buffer, buffer.len(), writer)
    }

    /// As [`from_ocl_buffer`](Self::from_ocl_buffer), for the first `len` elements of an untyped
    /// buffer, which only the device's own queue may still be writing.
    pub fn from_ocl_mem(device: &Device, buffer: Mem, len: usize) -> Result<Self> {
        Self::import(device, &buffer, len, None)
    }

    fn import(
        device: &Device,
        buffer: &Mem,
        len: usize,
        writer: Option<&ocl::core::CommandQueue>,
    ) -> Result<Self> {
        let (opencl, layout) = (device.opencl("taking a buffer")?, layout_of::<T>());
        let imported = opencl.import(buffer, len.saturating_mul(size_of::<T>()), writer);
        let imported = Arc::new(imported.map_err(|obstacle| opencl.fatal(obstacle))?);
        let columns = vec![Arc::new(Column::on_device(layout.columns[0], len, imported))];
        let stored = Stored { len, columns, fallback: None };
        Ok(CLVec::new(Ok(Handle::stored(layout, Some(device.placement()), stored))))
    }

    /// Computes the elements, waits for them, and gives up the buffer that holds them. It can be
    /// longer than they are, and is in the context of the device's [queue](Device::ocl_queue).
    ///
    /// The buffer is the caller's alone: it leaves the pool, and is a copy if anything else still
    /// has the elements, or they were imported.
    pub fn into_ocl_mem(self) -> Result<Mem> {
        self.export(|device, column| device.export(column, Arc::strong_count(column) == 1))
    }

    /// Copies the elements, on the device, to a new buffer of exactly their size with these flags.
    /// Flags that contradict each other are an error that names them.
    pub fn to_ocl_mem(&self, flags: MemFlags) -> Result<Mem> {
        self.clone().export(|device, column| device.export_copy(column, flags))
    }

    /// Copies the elements, on the device, to the start of the caller's buffer, and gives their number.
    ///
    /// The buffer must be of the device's context, and long enough. It waits for the buffer's default
    /// queue first, and for the copy, so any queue can then read it.
    pub fn copy_to_ocl_buffer(&self, buffer: &ocl::Buffer<T>) -> Result<usize> {
        self.copy_to(buffer, buffer.len(), 0, buffer.default_queue().map(ocl::Queue::as_core))
    }

    /// As [`copy_to_ocl_buffer`](Self::copy_to_ocl_buffer), from the element at `start` of an untyped
    /// buffer, which only the device's own queue may still be using.
    pub fn copy_to_ocl_mem(&self, buffer: &Mem, start: usize) -> Result<usize> {
        self.copy_to(buffer, usize::MAX, start, None)
    }

    fn copy_to(
        &self,
        buffer: &Mem,
        room: usize,
        start: usize,
        user: Option<&ocl::core::CommandQueue>,
    ) -> Result<usize> {
        let device = exec::device_of(self.handle.node())?.opencl("filling a buffer")?;
        let stored = exec::store(self.handle.node())?;
        let [room, start] = [room, start].map(|it| it.saturating_mul(size_of::<T>()));
        let copy = || device.export_into(&stored.columns[0], buffer, start..room, user);
        device.guarded(copy).map(|()| stored.len).map_err(|obstacle| device.fatal(obstacle))
    }

    fn export(
        self,
        export: impl FnOnce(&'static OpenCl, &Arc<Column>) -> Result<Mem, Obstacle>,
    ) -> Result<Mem> {
        let device = exec::device_of(self.handle.node())?.opencl("giving a buffer")?;
        let stored = exec::store(self.handle.node())?;
        drop(self);
        let Stored { len: 1.., columns, .. } = Arc::unwrap_or_clone(stored) else {
            return Err(Error::InvalidArgument {
                reason: "an OpenCL buffer cannot be empty".into(),
            });
        };
        device.guarded(|| export(device, &columns[0])).map_err(|obstacle| device.fatal(obstacle))
    }
}
