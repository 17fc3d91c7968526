//! Memory for a new column on the host, or an error if there is no room for it.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{HostData, admit, admit_untouched, out_of_host_memory};
use crate::error::Result;
use crate::ir::ColumnType;
use crate::sync::lock;
use crate::threads;

const COUNTED_STEP: usize = 256 << 10;
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// Room for a column, which threads fill through `start`.
pub struct Reserved {
    data: HostData,
    start: *mut u8,
    scalars: usize,
}

// SAFETY: sharing it only shares an address, and whoever writes there answers for that.
unsafe impl Sync for Reserved {}

impl Reserved {
    pub fn new(column: ColumnType, len: usize) -> Result<Reserved> {
        fn room<T>(scalars: usize, wrap: fn(Vec<T>) -> HostData) -> Option<Reserved> {
            let mut values = reserve::<T>(scalars).ok()?;
            let start = values.as_mut_ptr().cast();
            Some(Reserved { data: wrap(values), start, scalars })
        }
        let scalars = len.saturating_mul(column.width);
        match column.ty.size() {
            1 => room(scalars, HostData::Bytes1),
            2 => room(scalars, HostData::Bytes2),
            4 => room(scalars, HostData::Bytes4),
            _ => room(scalars, HostData::Bytes8),
        }
        .ok_or_else(|| out_of_host_memory(len, column.stride()))
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// # Safety
    /// Every byte has been written.
    pub unsafe fn filled(mut self) -> HostData {
        // SAFETY: this is the capacity that was reserved, and the caller filled it.
        unsafe {
            match &mut self.data {
                HostData::Bytes1(values) => values.set_len(self.scalars),
                HostData::Bytes2(values) => values.set_len(self.scalars),
                HostData::Bytes4(values) => values.set_len(self.scalars),
                HostData::Bytes8(values) => values.set_len(self.scalars),
                HostData::Shared(_) => {}
            }
        }
        self.data
    }
}

/// An empty `Vec` with room for exactly `len` values.
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::<T>::new();
    values.try_reserve_exact(len).map_err(|_| out_of_host_memory(len, size_of::<T>()))?;
    // SAFETY: this is the capacity, which holds nothing yet.
    unsafe { claim(values.as_mut_ptr().cast(), len * size_of::<T>()) }?;
    Ok(values)
}

pub fn zeroed_vec<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut values = bytemuck::allocation::try_zeroed_vec::<T>(len)
        .map_err(|()| out_of_host_memory(len, size_of::<T>()))?;
    // SAFETY: these are the values' bytes, which are zeros already.
    unsafe { claim(values.as_mut_ptr().cast(), len * size_of::<T>()) }?;
    Ok(values)
}

/// Makes room for `more` values, which the caller then adds.
pub fn make_room<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let len = values.len().saturating_add(more);
    values.try_reserve(more).map_err(|_| out_of_host_memory(len, size_of::<T>()))?;
    // Many small additions are counted together.
    let counted = |len: usize| (len * size_of::<T>()).next_multiple_of(COUNTED_STEP);
    admit(counted(len) - counted(values.len().max(1)).min(counted(len)))
}

/// The element at each index, by parallel jobs that take `chunk` each.
pub fn generate<T: Send>(
    len: usize,
    chunk: usize,
    at: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = reserve(len)?;
    let chunks = Mutex::new((0, values.spare_capacity_mut()[..len].chunks_mut(chunk)));
    threads::repeat(len.div_ceil(chunk), &|| {
        let mut next = lock(&chunks);
        let (start, slots) = (next.0, next.1.next().unwrap_or_default());
        next.0 += chunk;
        drop(next);
        for (offset, slot) in slots.iter_mut().enumerate() {
            slot.write(at(start + offset));
        }
    });
    // SAFETY: there was a job for each chunk, and it has filled that.
    unsafe { values.set_len(len) };
    Ok(values)
}

/// Counts a new allocation against a container's limit.
///
/// # Safety
/// Zeros may be written to any of its `size` bytes.
unsafe fn claim(start: *mut u8, size: usize) -> Result<()> {
    prefer_huge_pages(start, size);
    admit_untouched(size, || {
        // SAFETY: the caller's promise.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<u8>>(), size) };
        let pages = bytes.par_chunks_mut(PAGE).with_min_len(HUGE_PAGE / PAGE);
        // SAFETY: it is a byte of the slice. A plain store to zeroed memory could be dropped.
        threads::run(|| pages.for_each(|page| unsafe { page[0].as_mut_ptr().write_volatile(0) }));
    })
}

/// Touching fresh memory 4 KiB at a time takes longer than most passes over it.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn prefer_huge_pages(start: *mut u8, size: usize) {
    #[cfg(target_os = "linux")]
    {
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let whole = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if whole > 0 {
            // SAFETY: the advice changes no byte, and the system may ignore it.
            unsafe {
                libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE)
            };
        }
    }
}
