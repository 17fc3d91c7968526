//! The OpenCL back end.
//!
//! `emit` turns a kernel's functions into source for one device, `primitives` has what surrounds and
//! launches them, and `driver` is the only code that calls OpenCL. Kernels run on one in-order queue
//! per device, without being waited for.

mod buffer;
mod capabilities;
mod discovery;
mod disk_cache;
mod driver;
mod dump;
mod emit;
mod handwritten;
mod host_room;
mod info;
#[cfg(not(target_family = "wasm"))]
mod interop;
mod launch;
mod pool;
mod primitives;
mod programs;
mod signature;
mod status;
mod transfer;
mod verdicts;
mod zeros;

use std::sync::{Arc, Mutex, OnceLock};

pub use self::buffer::DeviceBuffer;
pub use self::capabilities::{Capabilities, DeviceKind, Teams};
pub use self::discovery::{Description, discover};
pub use self::disk_cache::{CacheInfo, cache_info, clear_cache, set_cache_dir};
pub use self::driver::{Argument, BuildFailed, CAN_LOAD, has_loader};
pub use self::handwritten::{UserKernel, UserProgram};
pub use self::info::{DeviceInfo, FloatSupport, PlatformInfo, VectorWidths, Version};
pub use self::launch::Program;
pub use self::signature::{Parameter, Passing};
pub use self::verdicts::{Checked, Verdict};

use self::driver::{CallFailed, Pinned, Queue, Quirks};
use self::pool::Pool;
use crate::counters::Counters;
use crate::error::Error;
use crate::kernel_cache::KernelCache;
use crate::sync::lock;
use crate::threads::on_large_stack;

/// Why a step did not run on a device.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The device cannot run it, for this reason; the host may.
    Device(String),
    /// It would fail anywhere.
    Fatal(Error),
}

impl From<CallFailed> for Obstacle {
    fn from(failure: CallFailed) -> Obstacle {
        Obstacle::Device(failure.to_string())
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Obstacle {
        Obstacle::Fatal(error)
    }
}

/// A device. It lives as long as the process: releasing objects after `main` crashes some drivers.
pub struct OpenCl {
    pub description: Description,
    pub counters: Arc<Counters>,
    /// Made at first use, since a context takes a third of a second.
    queue: OnceLock<&'static Queue>,
    opening: Mutex<()>,
    programs: KernelCache<programs::Slot>,
    user_programs: handwritten::UserPrograms,
    pool: Pool,
    sheet: Mutex<zeros::Sheet>,
    statuses: status::StatusPool,
    /// Idle slots for transfers.
    slots: Mutex<Vec<Pinned>>,
}

impl OpenCl {
    pub fn new(description: Description) -> OpenCl {
        OpenCl {
            description,
            counters: Arc::default(),
            queue: OnceLock::new(),
            opening: Mutex::default(),
            programs: KernelCache::default(),
            user_programs: Mutex::new(lru::LruCache::new(handwritten::MAX_CACHED_PROGRAMS)),
            pool: Pool::default(),
            sheet: Mutex::default(),
            statuses: Mutex::default(),
            slots: Mutex::default(),
        }
    }

    /// The same device with a queue and a pool of its own.
    pub fn with_new_queue(&self) -> OpenCl {
        OpenCl { counters: self.counters.clone(), ..OpenCl::new(self.description.clone()) }
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.description.capabilities
    }

    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn name(&self) -> &str {
        &self.description.info.name
    }

    /// The error for an obstacle that the host cannot take over from.
    pub fn fatal(&self, obstacle: Obstacle) -> Error {
        match obstacle {
            Obstacle::Device(reason) => self.error(reason),
            Obstacle::Fatal(error) => error,
        }
    }

    /// Runs `work`, and fails if meanwhile any command is found to have failed: `work` may have
    /// read what that was to write.
    pub fn guarded<R>(&self, work: impl FnOnce() -> Result<R, Obstacle>) -> Result<R, Obstacle> {
        let queue = self.queue()?;
        let earlier = queue.losses();
        let result = work();
        match queue.loss_after(earlier) {
            Some(loss) => Err(Obstacle::Device(self.relieved(loss).to_string())),
            None => result,
        }
    }

    /// As `guarded`, and tries once more if a command ran out of memory.
    pub fn attempt<R>(&self, work: impl Fn() -> Result<R, Obstacle>) -> Result<R, Obstacle> {
        let queue = self.queue()?;
        let earlier = queue.losses();
        self.guarded(&work).or_else(|obstacle| match queue.loss_after(earlier) {
            Some(loss) if loss.is_out_of_memory() => self.guarded(&work),
            _ => Err(obstacle),
        })
    }

    fn queue(&self) -> Result<&'static Queue, CallFailed> {
        driver::check_process()?;
        if let Some(queue) = self.queue.get() {
            return Ok(queue);
        }
        let _only_opener = lock(&self.opening);
        if let Some(queue) = self.queue.get() {
            return Ok(queue);
        }
        let Description { handle, context, .. } = &self.description;
        Ok(self.keep_queue(self.with_room(|| Queue::open(*handle, context, self.quirks()))?))
    }

    pub fn waits(&self) -> u64 {
        self.queue.get().map_or(0, |queue| queue.waits.get())
    }

    /// Gives the driver a large stack.
    fn with_room<R: Send>(&self, work: impl Fn() -> R + Sync) -> R {
        if self.capabilities().needs_first_thread { work() } else { on_large_stack(work) }
    }

    fn quirks(&self) -> Quirks {
        let device = self.capabilities();
        Quirks { is_thread_safe: device.version >= (1, 1), failures_stick: device.failures_stick }
    }

    fn keep_queue(&self, queue: Queue) -> &'static Queue {
        let queue = &*Box::leak(Box::new(queue));
        driver::finish_at_exit(queue);
        self.queue.get_or_init(|| queue)
    }

    fn error(&self, cause: impl ToString) -> Error {
        Error::Driver { device: self.name().into(), cause: cause.to_string() }
    }
}
