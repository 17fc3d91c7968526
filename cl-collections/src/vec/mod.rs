//! [`CLVec`], with a file for each family of methods. They stage the user's closures, and leave the
//! rest to `algorithms` and `eager`.

mod array;
#[cfg(feature = "arrow-60")]
mod arrow;
mod control;
mod counting;
mod derive;
mod elementwise;
mod for_each;
mod function;
mod grouping;
#[cfg(not(target_family = "wasm"))]
mod interop;
mod joining;
mod lazy;
mod map;
mod merging;
mod operators;
mod ordering;
mod prefixes;
mod reduce;
mod results;
mod scalar;
mod searching;
mod selecting;
mod sources;
mod views;
mod writing;

use std::fmt;
use std::marker::PhantomData;

pub use self::array::{Border, CLArray};
pub use self::elementwise::multizip;
pub use self::function::CLFn;
pub use self::map::CLMap;
pub use self::scalar::CLScalar;
use crate::graph::Handle;
use crate::stage::{self, Capture, Element, Slice, Source, Val};

/// A collection whose operations run as kernels on an OpenCL device, or on the CPU.
///
/// It is a value: cheap to clone, and no clone sees another's writes. Transformations are lazy and
/// cannot fail; a chain of them runs as one pass when a result is read, which is when any error
/// comes out.
///
/// ```
/// use cl_collections::prelude::*;
///
/// let angles = CLVec::from(vec![0.0f32, 100.0, 200.0]);
/// let cosines = angles.map(|x| (x / 100.0).cos());
/// let positive = cosines.map(cl!(|c| if c > 0.0 { 1 } else { 0 }));
/// assert_eq!(positive.sum()?, 2);
/// # Ok::<(), cl_collections::Error>(())
/// ```
///
/// # Closures
///
/// A closure under [`cl!`](crate::cl) is ordinary Rust. A bare closure can use operators, methods
/// of numbers, tuples, fields and captured numbers. It is **not called for each element**, but on
/// symbolic values, to record what it does. One that then does something else when it is called
/// again, as `rand()` would make it, is an [`Error::Closure`](crate::Error::Closure).
///
/// # Operators
///
/// `+`, `-`, `*`, `/` and `%`, their assignments and negation work element by element, between
/// collections or with one element, and fuse as [`map`](Self::map) does. Unequal lengths are an
/// error. A type of your own needs `#[cl_fn]` on the operator's `impl`.
///
/// ```
/// # use cl_collections::prelude::*;
/// let (x, mut y) = (CLVec::from([1.0f32, 2.0]), CLVec::from([10.0, 20.0]));
/// y += 2.0 * &x;
/// assert_eq!((&x * &y).sum()?, 60.0);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub struct CLVec<T> {
    pub(crate) handle: Handle,
    has_fast_math: bool,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for CLVec<T> {
    fn clone(&self) -> Self {
        CLVec { handle: self.handle.clone(), ..*self }
    }
}

/// Shows the length, and computes nothing.
impl<T> fmt::Debug for CLVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("CLVec<{}>", std::any::type_name::<T>());
        match self.handle.check() {
            Ok(()) => {
                f.debug_struct(&name).field("len", &self.handle.len()).finish_non_exhaustive()
            }
            Err(error) => f.debug_struct(&name).field("error", &error).finish(),
        }
    }
}

impl<T: Element> Capture<()> for CLVec<T> {
    type Elem = Slice<T>;

    fn capture(&self, _: Source) -> Val<Slice<T>> {
        stage::collection(&self.handle)
    }
}

stage::in_kernel!([T: Element] CLVec<T> => Slice<T>;);
stage::placeholders!([T: Element] CLVec<T> => CLVec::default(););
