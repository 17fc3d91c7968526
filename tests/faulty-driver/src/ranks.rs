//! As MPICH does, it lets only the thread that has initialised MPI finalise it.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

static INITIALISER: AtomicI32 = AtomicI32::new(0);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Init_thread(
    count: usize,
    arguments: usize,
    wanted: i32,
    given: usize,
) -> i32 {
    // SAFETY: this is the type of the function that it stands in front of.
    unsafe {
        INITIALISER.store(libc::gettid(), SeqCst);
        let real: extern "C" fn(usize, usize, i32, usize) -> i32 =
            std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"MPI_Init_thread".as_ptr()));
        real(count, arguments, wanted, given)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Finalize() -> i32 {
    // SAFETY: as above.
    unsafe {
        assert_eq!(INITIALISER.load(SeqCst), libc::gettid(), "another thread finalises MPI");
        let real: extern "C" fn() -> i32 =
            std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"MPI_Finalize".as_ptr()));
        real()
    }
}
