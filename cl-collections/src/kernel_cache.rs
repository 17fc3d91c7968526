//! What a back end has built of each kernel, in memory.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::error::{Error, Result};
use crate::ir::Kernel;
use crate::sync::lock;

const MAX_KERNELS: usize = 2048;

/// A slot is filled after it is handed out, so a slow build delays no other kernel.
pub struct KernelCache<Slot>(Mutex<LruCache<Kernel, Arc<Slot>, FxBuildHasher>>);

impl<Slot> Default for KernelCache<Slot> {
    fn default() -> Self {
        KernelCache(Mutex::new(LruCache::unbounded_with_hasher(FxBuildHasher)))
    }
}

impl<Slot: Default> KernelCache<Slot> {
    /// `renew` gives a slot to put in place of one that is out of date.
    pub fn slot(&self, kernel: &Kernel, renew: fn(&Slot) -> Option<Slot>) -> Result<Arc<Slot>> {
        let mut slots = lock(&self.0);
        if let Some(slot) = slots.get_mut(kernel) {
            renew(slot).into_iter().for_each(|fresh| *slot = Arc::new(fresh));
            return Ok(slot.clone());
        }
        kernel.verify().map_err(|flaw| Error::Closure {
            reason: format!("cl-collections made a faulty kernel of it, which is a bug: {flaw}"),
        })?;
        if slots.len() == MAX_KERNELS {
            slots.pop_lru();
        }
        Ok(slots.get_or_insert(kernel.clone(), Arc::default).clone())
    }

    pub fn peek(&self, kernel: &Kernel) -> Option<Arc<Slot>> {
        lock(&self.0).peek(kernel).cloned()
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}
