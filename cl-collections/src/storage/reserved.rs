//! Memory for a new column on the host.

use super::{HostData, out_of_host_memory};
use crate::error::Result;
use crate::ir::ColumnType;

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
            let mut values = Vec::<T>::new();
            values.try_reserve_exact(scalars).ok()?;
            let start = values.as_mut_ptr().cast();
            prefer_huge_pages(start, scalars * size_of::<T>());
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

/// Touching fresh memory 4 KiB at a time takes longer than most passes over it.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn prefer_huge_pages(start: *mut u8, size: usize) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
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
