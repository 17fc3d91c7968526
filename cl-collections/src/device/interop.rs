//! Devices that share a queue with the user's `ocl` code.

use std::sync::{Arc, Mutex, Weak};

use ocl::core::CommandQueue;

use super::{Backend, Device};
use crate::error::{Error, Result};
use crate::opencl::{Obstacle, OpenCl};
use crate::sync::lock;

/// Each adopted queue's back end, with what the user's `Device`s of it share.
static ADOPTED: Mutex<Vec<(&Backend, Weak<Adoption>)>> = Mutex::new(Vec::new());

/// Tells a back end, which lives on, when the user's last `Device` of it has gone.
struct Adoption(&'static Backend);

impl Drop for Adoption {
    fn drop(&mut self) {
        // Another thread may have adopted the queue again meanwhile.
        let adopted = lock(&ADOPTED);
        let is_held = |(backend, users): &(&Backend, Weak<_>)| {
            std::ptr::eq(*backend, self.0) && users.strong_count() > 0
        };
        if let Some(device) = self.0.opencl().filter(|_| !adopted.iter().any(is_held)) {
            device.set_dropped(true);
        }
    }
}

impl Device {
    /// A device that works through an existing queue, in its context. An `&ocl::Queue` will do.
    ///
    /// The queue must be in order, and the same queue gives the same device again. The device's
    /// buffers are freed once it, its clones and its collections are dropped. The queue and its
    /// context are retained until the process ends.
    pub fn from_ocl_queue(queue: &CommandQueue) -> Result<Device> {
        let has_queue = |known: &Backend| known.opencl().is_some_and(|it| it.works_through(queue));
        if let Some(own) = super::backend::discovered_devices().iter().find(|own| has_queue(own)) {
            return Ok(Device::new(own));
        }
        let mut adopted = lock(&ADOPTED);
        let position = match adopted.iter().position(|(known, _)| has_queue(known)) {
            Some(position) => position,
            None => {
                // Kernels outlast a drop, for a program that asks for the same queue at each call.
                let earlier = adopted.iter().filter_map(|(backend, _)| backend.opencl());
                earlier.for_each(OpenCl::forget_kernels_if_unused);
                adopted.push((Box::leak(Box::new(Backend::OpenCl(adopt(queue)?))), Weak::new()));
                adopted.len() - 1
            }
        };
        let (backend, users) = &mut adopted[position];
        let adoption = users.upgrade().unwrap_or_else(|| Arc::new(Adoption(backend)));
        *users = Arc::downgrade(&adoption);
        backend.opencl().into_iter().for_each(|device| device.set_dropped(false));
        Ok(Device { _adoption: Some(adoption), ..Device::new(backend) })
    }

    /// A new reference to the queue that this device works through. What is enqueued there runs in
    /// order with the collections' steps.
    pub fn ocl_queue(&self) -> Result<CommandQueue> {
        let device = self.opencl("sharing a queue")?;
        device.share_queue().map_err(|obstacle| device.fatal(obstacle))
    }
}

fn adopt(queue: &CommandQueue) -> Result<OpenCl> {
    OpenCl::adopt(queue).map_err(|obstacle| match obstacle {
        Obstacle::Device(cause) => Error::Driver { device: "the queue's device".into(), cause },
        Obstacle::Fatal(error) => error,
    })
}
