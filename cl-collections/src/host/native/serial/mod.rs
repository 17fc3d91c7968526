//! A whole producer as scalar code, which takes one element after another. That is faster than lanes
//! where elements go their own ways.
//!
//! `RBX` points at the frame and `RBP` counts the elements. `RAX`, `RCX`, `RDX` and the last two vector
//! registers hold nothing from one instruction to the next.

mod access;
mod arithmetic;
mod control;
mod places;

use std::ops::Range;

use self::control::Compiler;
use super::Code;
use crate::error::Result;
use crate::host::Launch;
use crate::host::lanes::{CHUNK, lane_of, with_word};
use crate::host::scratch::Scratch;
use crate::host::simd::{Call, Lanes, Routine, SimdLevel};
use crate::ir::{Function, Inst, Kernel, Site, Ty};

/// A frame starts with a chunk for each operand of a routine, in words.
const CHUNKS: usize = 4 * CHUNK;
const FIRST_INDEX: usize = CHUNKS;
const COUNT: usize = CHUNKS + 1;
/// Where the registers are kept during a call.
const SAVED: usize = CHUNKS + 2;
const FIXED_WORDS: usize = SAVED + 32;

/// What a word of the frame is set to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Binding {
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
    /// These two change with each block.
    Input(usize),
    Output(usize),
}

/// One of the interpreter's routines, for an operation that has no code here.
struct Borrowed {
    routine: Routine,
    is_wide: bool,
}

pub struct Serial {
    code: Code,
    words: usize,
    bindings: Vec<(usize, Binding)>,
    lanes: Vec<(usize, Binding)>,
    routines: Vec<Borrowed>,
    /// The code gives the number of its fault, from 1.
    sites: Vec<Site>,
}

/// The variables of one thread's code.
pub struct Frame<'a> {
    serial: &'a Serial,
    memory: Scratch,
}

impl Serial {
    /// The function has been lowered, and has no walks.
    pub fn new(function: &Function, kernel: &Kernel, level: SimdLevel) -> Option<Serial> {
        if function.insts().any(|inst| matches!(inst, Inst::Note(_))) {
            return None;
        }
        let Compiler { code, places, routines, sites, .. } =
            Compiler::run(function, kernel, level)?;
        let (lanes, bindings) =
            (places.bindings.into_iter().map(|(binding, word)| (word, binding)))
                .partition(|it| matches!(it.1, Binding::Input(_) | Binding::Output(_)));
        let (code, words) = (Code::new(&code.finish())?, places.words);
        Some(Serial { code, words, bindings, lanes, routines, sites })
    }
}

impl<'a> Frame<'a> {
    pub fn new(serial: &'a Serial, launch: &'a Launch) -> Self {
        let mut memory = Scratch::new(serial.words * size_of::<u64>());
        let words: &mut [u64] = bytemuck::cast_slice_mut(memory.bytes_mut());
        for &(word, binding) in &serial.bindings {
            words[word] = match binding {
                Binding::Bits(bits) => bits,
                Binding::Param(slot, ty) => lane_of(ty, launch.params[slot as usize]),
                Binding::Start(buffer) => launch.buffers[buffer as usize].address() as u64,
                Binding::Len { buffer, ty, writes } => {
                    (launch.buffers[buffer as usize].size(writes) / ty.size()) as u64
                }
                Binding::Routine(number) => std::ptr::from_ref(&serial.routines[number]) as u64,
                Binding::Input(_) | Binding::Output(_) => 0,
            };
        }
        Frame { serial, memory }
    }

    /// # Safety
    /// Each further input has a lane for each index, and each destination has room for one, which
    /// nothing else uses. There is at least one index.
    pub unsafe fn run(
        &mut self,
        indices: Range<usize>,
        further: &dyn Fn(usize) -> *const u8,
        destination: &mut dyn FnMut(usize) -> *mut u8,
    ) -> Result<()> {
        let words: &mut [u64] = bytemuck::cast_slice_mut(self.memory.bytes_mut());
        (words[FIRST_INDEX], words[COUNT]) = (indices.start as u64, indices.len() as u64);
        for &(word, binding) in &self.serial.lanes {
            match binding {
                Binding::Input(number) => words[word] = further(number) as u64,
                Binding::Output(number) => words[word] = destination(number) as u64,
                _ => {}
            }
        }
        // SAFETY: the frame is complete, and the code checks every other access.
        let fault = unsafe { self.serial.code.call(0, self.memory.as_mut_ptr(), 0) };
        fault.checked_sub(1).map_or(Ok(()), |site| Err(self.serial.sites[site].error(&[])))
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
    fn address() -> u64 {
        #[cfg(target_arch = "x86_64")]
        extern "sysv64" fn run(routine: &Borrowed, chunks: &mut [[u64; CHUNK]; 4]) {
            routine.run(chunks);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let run = Borrowed::run;
        run as *const () as u64
    }
}
