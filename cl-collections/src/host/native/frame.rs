//! The memory through which a whole function's code gets its arguments, and keeps its variables.

use super::Code;
use crate::host::Launch;
use crate::host::lanes::{CHUNK, lane_of, with_word};
use crate::host::scratch::Scratch;
use crate::host::simd::{Call, Lanes, Routine};
use crate::ir::{ColumnType, Layout, Ty};

/// A frame starts with a chunk for each operand of a routine, in words.
const CHUNKS: usize = 4 * CHUNK;
pub const FIRST_INDEX: usize = CHUNKS;
/// The place of the last element.
pub const LAST: usize = CHUNKS + 1;
/// Where the registers are kept during a call.
pub const SAVED: usize = CHUNKS + 2;
pub const FIXED_WORDS: usize = SAVED + 32;

/// How the code stores a function's results.
#[derive(Clone, PartialEq)]
pub enum Outputs {
    Lanes,
    Columns(Layout),
    /// As lanes, which replace the further inputs. Any lane may take any element.
    Totals {
        sums: Vec<bool>,
    },
}

impl Outputs {
    /// What each element has, where this result is stored.
    pub(super) fn column(&self, number: usize, ty: Ty) -> ColumnType {
        match self {
            Outputs::Columns(layout) => layout.columns[layout.scalars[number].0],
            _ => ColumnType { ty: ty.widened(), width: 1 },
        }
    }

    /// The bytes from one element's result to the next one's.
    pub fn stride(&self, number: usize, ty: Ty) -> usize {
        self.column(number, ty).stride()
    }
}

/// What a word of the frame is set to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    First,
    Bits(u64),
    Param(u32, Ty),
    Start(u32),
    /// How many scalars of this type a buffer has to read, or else to write.
    Len {
        buffer: u32,
        ty: Ty,
        writes: bool,
    },
    Routine(usize),
    /// The code sets it, to the start of one of its runs.
    Pointer(usize),
    /// These two change with each block.
    Input(usize),
    Output(usize),
}

/// One of the interpreter's routines, for an operation that has no code here.
pub struct Borrowed {
    pub routine: Routine,
    pub is_wide: bool,
}

pub struct Framed {
    code: Code,
    words: usize,
    bindings: Vec<(usize, Binding)>,
    lanes: Vec<(usize, Binding)>,
    routines: Vec<Borrowed>,
}

/// The variables of one thread's code.
pub struct Frame<'a> {
    framed: &'a Framed,
    memory: Scratch,
}

impl Framed {
    pub fn new(
        code: &[u8],
        words: usize,
        bindings: impl Iterator<Item = (usize, Binding)>,
        routines: Vec<Borrowed>,
    ) -> Option<Framed> {
        let (lanes, bindings) =
            bindings.partition(|it| matches!(it.1, Binding::Input(_) | Binding::Output(_)));
        Some(Framed { code: Code::new(code)?, words, bindings, lanes, routines })
    }
}

impl<'a> Frame<'a> {
    pub(super) fn new(framed: &'a Framed, launch: &'a Launch) -> Self {
        let mut memory = Scratch::new(framed.words * size_of::<u64>());
        let words: &mut [u64] = bytemuck::cast_slice_mut(memory.bytes_mut());
        for &(word, binding) in &framed.bindings {
            words[word] = match binding {
                Binding::Bits(bits) => bits,
                Binding::Param(slot, ty) => lane_of(ty, launch.params[slot as usize]),
                Binding::Start(buffer) => launch.buffers[buffer as usize].address() as u64,
                Binding::Len { buffer, ty, writes } => {
                    (launch.buffers[buffer as usize].size(writes) / ty.size()) as u64
                }
                Binding::Routine(number) => std::ptr::from_ref(&framed.routines[number]) as u64,
                Binding::First | Binding::Pointer(_) | Binding::Input(_) | Binding::Output(_) => 0,
            };
        }
        Frame { framed, memory }
    }

    /// Gives what the code returns, and how many of the indices it was left with.
    ///
    /// # Safety
    /// Each further input has a lane for each index, and each destination has room for a result for
    /// each, which nothing else uses. There is at least one index.
    pub(super) unsafe fn run(
        &mut self,
        indices: std::ops::Range<usize>,
        further: &dyn Fn(usize) -> *const u8,
        destination: &dyn Fn(usize) -> *mut u8,
    ) -> (usize, usize) {
        let words: &mut [u64] = bytemuck::cast_slice_mut(self.memory.bytes_mut());
        (words[FIRST_INDEX], words[LAST]) = (indices.start as u64, indices.len() as u64 - 1);
        for &(word, binding) in &self.framed.lanes {
            match binding {
                Binding::Input(number) => words[word] = further(number) as u64,
                Binding::Output(number) => words[word] = destination(number) as u64,
                _ => {}
            }
        }
        // SAFETY: the frame is complete, and the code checks every other access.
        let result = unsafe { self.framed.code.call(0, self.memory.as_mut_ptr(), 0) };
        (result, bytemuck::cast_slice::<u8, u64>(self.memory.bytes())[LAST] as usize + 1)
    }
}

impl Borrowed {
    /// Runs it on the first lane of each operand's chunk.
    fn run(&self, chunks: &mut [[u64; CHUNK]; 4]) {
        for chunk in &mut chunks[1..] {
            with_word!(if self.is_wide { 8 } else { 4 }, Word => {
                let first = chunk[0] as Word;
                bytemuck::cast_slice_mut(chunk)[..CHUNK].fill(first);
            });
        }
        let table = chunks.each_mut().map(|it| Lanes { start: it.as_mut_ptr().cast(), step: 0 });
        // SAFETY: each operand has a chunk of its own.
        (self.routine)(&unsafe { Call::new(1, &table, &[0, 1, 2, 3]) });
    }

    /// Of a function that the code can call with a routine and the frame.
    pub fn address() -> u64 {
        #[cfg(target_arch = "x86_64")]
        extern "sysv64" fn run(routine: &Borrowed, chunks: &mut [[u64; CHUNK]; 4]) {
            routine.run(chunks);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let run = Borrowed::run;
        run as *const () as u64
    }
}
