//! The shapes of an instruction's loop.

use std::slice;

use bytemuck::Pod;
use fearless_simd::prelude::*;

use crate::host::lanes::CHUNK;

/// Where a register's lanes are.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub start: *mut u8,
    /// Bytes from one chunk to the next. It is 0 for a value that all lanes share.
    pub step: usize,
}

/// The output and three inputs of one run of a routine.
pub struct Call<'a> {
    chunks: usize,
    table: *const Lanes,
    registers: &'a [usize; 4],
}

impl<'a> Call<'a> {
    /// # Safety
    /// Each register is an index into `table`, and has `chunks` chunks of the lanes that the routine
    /// was made for, initialised if it is an input. The output overlaps no input, unless it is one.
    #[inline(always)]
    pub unsafe fn new(chunks: usize, table: &'a [Lanes], registers: &'a [usize; 4]) -> Self {
        Call { chunks, table: table.as_ptr(), registers }
    }

    pub fn chunks(&self) -> usize {
        self.chunks
    }

    pub fn table(&self) -> *const Lanes {
        self.table
    }

    #[inline(always)]
    fn operand(&self, number: usize) -> Lanes {
        // SAFETY: whoever made the call promised that this is in the table.
        unsafe { *self.table.add(self.registers[number]) }
    }

    /// Visits the start of each operand's chunks, with every `stride`th lane of a chunk.
    #[inline(always)]
    fn each(&self, stride: usize, mut visit: impl FnMut([*mut u8; 4], usize)) {
        let (mut out, mut a) = (self.operand(0), self.operand(1));
        let (mut b, mut c) = (self.operand(2), self.operand(3));
        for _ in 0..self.chunks {
            for vector in 0..CHUNK / stride {
                visit([out.start, a.start, b.start, c.start], vector * stride);
            }
            for operand in [&mut out, &mut a, &mut b, &mut c] {
                operand.start = operand.start.wrapping_add(operand.step);
            }
        }
    }
}

/// One instruction's loop. If it makes a mask, it gives whether any lane of that is set.
pub type Routine = Box<dyn Fn(&Call) -> bool + Send + Sync>;

/// The lanes of one operand that a loop takes at once.
pub trait Pack<S: Simd>: Copy {
    const LANES: usize;

    /// # Safety
    /// The chunk has initialised lanes of this type from `lane` on.
    unsafe fn load(simd: S, chunk: *mut u8, lane: usize) -> Self;

    /// # Safety
    /// The chunk has room for lanes of this type from `lane` on.
    unsafe fn store(self, chunk: *mut u8, lane: usize);
}

#[derive(Clone, Copy)]
pub struct One<V>(pub V);

/// As many 64-bit lanes as one vector has 32-bit ones.
#[derive(Clone, Copy)]
pub struct Two<V>(pub V, pub V);

impl<S: Simd, V: SimdBase<S>> Pack<S> for One<V> {
    const LANES: usize = V::LEN;

    #[inline(always)]
    unsafe fn load(simd: S, chunk: *mut u8, lane: usize) -> Self {
        // SAFETY: the caller's promise; an array is aligned as its lanes are.
        One(V::load_array_ref(simd, unsafe { &*chunk.cast::<V::Element>().add(lane).cast() }))
    }

    #[inline(always)]
    unsafe fn store(self, chunk: *mut u8, lane: usize) {
        // SAFETY: as above.
        unsafe { chunk.cast::<V::Element>().add(lane).cast::<V::Array>().write(self.0.to_array()) }
    }
}

impl<S: Simd, V: SimdBase<S>> Pack<S> for Two<V> {
    const LANES: usize = 2 * V::LEN;

    #[inline(always)]
    unsafe fn load(simd: S, chunk: *mut u8, lane: usize) -> Self {
        // SAFETY: the caller's promise covers both.
        unsafe { Two(One::load(simd, chunk, lane).0, One::load(simd, chunk, lane + V::LEN).0) }
    }

    #[inline(always)]
    unsafe fn store(self, chunk: *mut u8, lane: usize) {
        // SAFETY: as above.
        unsafe {
            One(self.0).store(chunk, lane);
            One(self.1).store(chunk, lane + V::LEN);
        }
    }
}

/// An operand that is not there.
impl<S: Simd> Pack<S> for () {
    const LANES: usize = 0;

    #[inline(always)]
    unsafe fn load(_: S, _: *mut u8, _: usize) {}

    #[inline(always)]
    unsafe fn store(self, _: *mut u8, _: usize) {}
}

pub trait Shared: Copy + Send + Sync + 'static {}
impl<T: Copy + Send + Sync + 'static> Shared for T {}

/// Stores `f` of each pack of the inputs. The first input sets the pace.
#[inline(always)]
pub fn sweep<S: Simd, A: Pack<S>, B: Pack<S>, C: Pack<S>, R: Pack<S>>(
    simd: S,
    call: &Call,
    mut f: impl FnMut(A, B, C) -> R,
) {
    call.each(
        A::LANES,
        #[inline(always)]
        // SAFETY: whoever made the call promised these lanes.
        |[out, a, b, c], lane| unsafe {
            f(A::load(simd, a, lane), B::load(simd, b, lane), C::load(simd, c, lane))
                .store(out, lane)
        },
    );
}

/// Compiles `body` for the token's instruction set. It must be `#[inline(always)]`.
pub fn compiled<S: Simd>(simd: S, body: impl Fn(&Call) -> bool + Shared) -> Routine {
    Box::new(move |call| {
        simd.vectorize(
            #[inline(always)]
            move || body(call),
        )
    })
}

pub fn packs<S: Simd, A: Pack<S>, B: Pack<S>, C: Pack<S>, R: Pack<S>>(
    simd: S,
    f: impl Fn(A, B, C) -> R + Shared,
) -> Routine {
    compiled(
        simd,
        #[inline(always)]
        move |call| {
            sweep(simd, call, f);
            false
        },
    )
}

/// A routine from a closure over one to three vectors of type `$vector`.
macro_rules! vectors {
    ($simd:ident, $vector:ty, |$a:ident| $body:expr) => {
        vectors!($simd, |One($a): One<$vector>, (): (), (): ()| One($body))
    };
    ($simd:ident, $vector:ty, |$a:ident, $b:ident| $body:expr) => {
        vectors!($simd, |One($a): One<$vector>, One($b): One<$vector>, (): ()| One($body))
    };
    ($simd:ident, $vector:ty, |$a:ident, $b:ident, $c:ident| $body:expr) => {
        vectors!($simd, |One($a): One<$vector>, One($b): One<$vector>, One($c): One<$vector>| {
            One($body)
        })
    };
    ($simd:ident, $($closure:tt)*) => {
        $crate::host::simd::loops::packs($simd, #[inline(always)] move $($closure)*)
    };
}
pub(super) use vectors;

/// For a shift whose count, the second input, all lanes share.
pub fn by_one_count<S: Simd, V: SimdInt<S>, C: Pack<S>>(
    simd: S,
    f: impl Fn(V, u32, C) -> V + Shared,
) -> Routine {
    compiled(
        simd,
        #[inline(always)]
        move |call| {
            let lane = call.operand(2).start;
            // SAFETY: whoever made the call promised a chunk of lanes as wide as `V`'s.
            let count = unsafe {
                match size_of::<V::Element>() {
                    4 => lane.cast::<u32>().read() & 31,
                    _ => lane.cast::<u64>().read() as u32 & 63,
                }
            };
            sweep(
                simd,
                call,
                #[inline(always)]
                |One(a), (), c| One(f(a, count, c)),
            );
            false
        },
    )
}

/// For what no instruction set speeds up, so that it is compiled only once.
pub fn serial<A: Pod, R: Pod>(f: impl Fn(A, A) -> R + Shared) -> Routine {
    Box::new(move |call| {
        call.each(CHUNK, |[out, a, b, _], _| {
            for lane in 0..CHUNK {
                // SAFETY: whoever made the call promised these lanes.
                unsafe {
                    let (a, b) = (a.cast::<A>().add(lane).read(), b.cast::<A>().add(lane).read());
                    out.cast::<R>().add(lane).write(f(a, b));
                }
            }
        });
        false
    })
}

/// Whole vectors of `V`'s lanes in `bytes`.
#[inline(always)]
pub fn arrays<S: Simd, V: SimdBase<S>>(bytes: &[u8]) -> &[V::Array] {
    assert!(bytes.as_ptr().cast::<V::Array>().is_aligned());
    // SAFETY: the bytes are aligned, and any bits are an array of numbers.
    unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<V::Array>()) }
}

#[inline(always)]
pub fn arrays_mut<S: Simd, V: SimdBase<S>>(bytes: &mut [u8]) -> &mut [V::Array] {
    let len = arrays::<S, V>(bytes).len();
    // SAFETY: as in `arrays`, which checked the alignment.
    unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), len) }
}
