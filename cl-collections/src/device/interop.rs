//! Devices that share a queue with the user's `ocl` code.

use std::sync::Mutex;

use ocl::core::CommandQueue;

use super::{Backend, Device};
use crate::error::{Error, Result};
use crate::opencl::{Obstacle, OpenCl};
use crate::sync::lock;

impl Device {
    /// A device that works through an existing queue, in its context. An `&ocl::Queue` will do.
    ///
    /// The queue must be in order. It and its context are retained until the process ends, and the
    /// same queue gives the same device again.
    pub fn from_ocl_queue(queue: &CommandQueue) -> Result<Device> {
        static ADOPTED: Mutex<Vec<&Backend>> = Mutex::new(Vec::new());
        let mut adopted = lock(&ADOPTED);
        let mut known = super::backend::discovered_devices().iter().chain(adopted.iter().copied());
        if let Some(backend) =
            known.find(|known| known.opencl().is_some_and(|known| known.works_through(queue)))
        {
            return Ok(Device::new(backend));
        }
        let device = OpenCl::adopt(queue).map_err(|obstacle| match obstacle {
            Obstacle::Device(cause) => Error::Driver { device: "the queue's device".into(), cause },
            Obstacle::Fatal(error) => error,
        })?;
        let backend = &*Box::leak(Box::new(Backend::OpenCl(device)));
        adopted.push(backend);
        Ok(Device::new(backend))
    }

    /// A new reference to the queue that this device works through. What is enqueued there runs in
    /// order with the collections' steps.
    pub fn ocl_queue(&self) -> Result<CommandQueue> {
        let device = self.opencl("sharing a queue")?;
        device.share_queue().map_err(|obstacle| device.fatal(obstacle))
    }

    /// For what the host cannot do.
    pub(crate) fn opencl(&self, purpose: &str) -> Result<&'static OpenCl> {
        self.backend.opencl().ok_or_else(|| Error::InvalidArgument {
            reason: format!("{purpose} needs an OpenCL device, and this is the host"),
        })
    }
}
