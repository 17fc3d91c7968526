//! Memory for lanes. Each thread keeps a little, since a small launch takes less time than
//! allocating and clearing it would.

use std::cell::RefCell;

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::storage::zeroed_vec;

const MAX_KEPT: usize = 12;
const LARGEST_KEPT_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

// SAFETY: it is 64 bytes, with no padding.
unsafe impl Zeroable for CacheLine {}
// SAFETY: as above.
unsafe impl Pod for CacheLine {}

thread_local! {
    static IDLE: RefCell<Vec<Vec<CacheLine>>> = const { RefCell::new(Vec::new()) };
}

/// At least the bytes that were asked for, aligned for any vector. They may hold anything.
pub struct Scratch(Vec<CacheLine>);

impl Scratch {
    pub fn new(bytes: usize) -> Scratch {
        let mut lines =
            IDLE.try_with(|idle| idle.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        lines.resize(lines.len().max(bytes.div_ceil(size_of::<CacheLine>())), CacheLine::zeroed());
        Scratch(lines)
    }

    pub fn try_new(bytes: usize) -> Result<Scratch> {
        zeroed_vec(bytes.div_ceil(size_of::<CacheLine>())).map(Scratch)
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    /// Unlike a pointer from `bytes_mut`, it leaves earlier ones valid.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = IDLE.try_with(|idle| {
            let mut idle = idle.borrow_mut();
            if idle.len() < MAX_KEPT && self.bytes().len() <= LARGEST_KEPT_BYTES {
                idle.push(std::mem::take(&mut self.0));
            }
        });
    }
}
