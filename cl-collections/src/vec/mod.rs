//! [`CLVec`], with a file for each family of methods.

mod control;
mod elementwise;
mod reduce;
mod results;
mod sources;
mod writing;

use std::fmt;
use std::marker::PhantomData;

use crate::element::layout_of;
use crate::error::Result;
use crate::plan::{Body, Handle, Operation, Origin, Placement, Recipe};
use crate::stage::{self, Capture, Closure, Element, Slice, Source, Staged, Val};
use crate::{device, exec};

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
/// of numbers, tuples, fields and captured numbers. It is **called once**, on symbolic values, to
/// record what it does: a call to `rand()` in it gives one number for all elements.
#[must_use = "a collection does nothing until it is read"]
pub struct CLVec<T> {
    handle: Handle,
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
            Ok(()) => f.debug_struct(&name).field("len", &self.handle.len).finish_non_exhaustive(),
            Err(error) => f.debug_struct(&name).field("error", &error).finish(),
        }
    }
}

impl<T: Element> Capture<()> for CLVec<T> {
    type Elem = Slice<T>;

    fn capture(&self, _: Source) -> Val<Slice<T>> {
        stage::collection(self.handle.clone())
    }
}

/// The next argument of the closure that is being staged.
fn argument<T: Element>() -> T::Sym {
    T::unpack(stage::input())
}

impl<T: Element> CLVec<T> {
    fn new(handle: Result<Handle>) -> Self {
        let handle = handle.unwrap_or_else(|error| Handle::failed(layout_of::<T>(), error));
        CLVec { handle, has_fast_math: false, element: PhantomData }
    }

    /// Where a collection that is made from this one runs.
    fn placement(&self) -> Option<Placement> {
        self.handle.placement.or_else(device::installed)
    }

    fn stage<R: Staged>(&self, closure: impl FnOnce() -> R) -> Result<Closure> {
        let mut closure = stage::stage(closure)?;
        if self.has_fast_math {
            closure.function.relax();
        }
        Ok(closure)
    }

    fn body<R: Staged>(&self, closure: impl FnOnce() -> R) -> Result<Body> {
        Body::new(self.stage(closure)?, &[])
    }

    fn derive<U: Element>(&self, len: usize, recipe: Result<Recipe>) -> CLVec<U> {
        let handle =
            recipe.map(|recipe| Handle::pending(layout_of::<U>(), self.placement(), len, recipe));
        CLVec { has_fast_math: self.has_fast_math, ..CLVec::new(handle) }
    }

    /// A map. Without an origin it counts as free, and is recomputed rather than kept.
    fn map_from<R: Staged>(
        &self,
        origin: Option<Origin>,
        f: impl FnOnce(Val<T>) -> R,
    ) -> CLVec<R::Elem> {
        let body = self.body(|| f(stage::input()));
        let mapped = self.derive(
            self.handle.len,
            body.map(|body| Recipe::new(Operation::Map(body), &[&self.handle], origin)),
        );
        if origin.is_some() && mapped.handle.pins_too_much() {
            // A failure leaves it pending, to be met again when it is read.
            let _ = exec::submit(mapped.handle.node());
        }
        mapped
    }

    /// `len` elements, each this collection's at the index that `source` gives, which is in range.
    fn reindex(&self, len: usize, source: impl FnOnce(Val<usize>) -> Val<usize>) -> Self {
        let body = self.body(|| source(stage::input()));
        self.derive(
            len,
            body.map(|body| Recipe::new(Operation::Reindex(body), &[&self.handle], None)),
        )
    }
}
