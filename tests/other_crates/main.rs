//! The optional features, against the crates whose types they take.

#[path = "../common/mod.rs"]
mod common;

mod arrow;
mod complex;
mod fourier;
mod glam;
mod images;
mod ndarray;

/// Whether a collection sees the very memory that it was given.
fn allocates_little<R>(bytes_given: usize, take: impl FnOnce() -> R) -> bool {
    let before = counting::allocated();
    let _taken = take();
    counting::allocated() - before < bytes_given / 8
}

mod counting {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;

    thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

    /// By this thread, ever.
    pub fn allocated() -> usize {
        ALLOCATED.get()
    }

    struct Counting;

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    // SAFETY: the system's allocator does the work.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
            // SAFETY: the caller's promise.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(start, layout) }
        }
    }
}
