//! Machine code that is assembled at run time, for x86-64 with AVX2. It gives the interpreter's bits,
//! and the interpreter takes its place wherever it is not to be had.

mod assembler;
mod frame;
mod lives;
mod runs;
mod serial;
mod strips;
mod vectors;

use memmap2::{Mmap, MmapMut};

pub use self::frame::{Frame, Outputs};
pub use self::runs::{fuse_runs, is_fusable};
pub use self::serial::Serial;
pub use self::strips::{Stripped, Strips};

/// Pages that can be run, and no longer written.
struct Code(Mmap);

impl Code {
    /// Some systems refuse such pages.
    fn new(bytes: &[u8]) -> Option<Code> {
        let mut pages = MmapMut::map_anon(bytes.len()).ok()?;
        pages.copy_from_slice(bytes);
        pages.make_exec().ok().map(Code)
    }

    /// # Safety
    /// A function of the System V convention starts at `offset`, and is sound with these arguments.
    unsafe fn call(&self, offset: usize, data: *const u8, count: usize) -> usize {
        #[cfg(target_arch = "x86_64")]
        type Entry = unsafe extern "sysv64" fn(*const u8, usize) -> usize;
        #[cfg(not(target_arch = "x86_64"))]
        type Entry = unsafe extern "C" fn(*const u8, usize) -> usize;
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.0.as_ptr().add(offset))(data, count) }
    }
}
