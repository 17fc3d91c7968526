//! A closure as a value.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::error::Result;
use crate::graph::Body;
use crate::stage::{self, Capture, Element, Function, Source, Staged, Val, erase};

/// A closure from `A` to `R` that can be stored, and that other closures can call.
///
/// Under [`cl!`](crate::cl), `f.call(x)` calls it; several arguments are a tuple. What it captures is
/// read when it is made.
///
/// ```
/// use cl_collections::prelude::*;
///
/// let scale = |k: f32| CLFn::new(cl!(|x: f32| x * k));
/// let (double, halve) = (scale(2.0), scale(0.5));
/// let results = CLVec::from([4.0f32]).map(cl!(|x| double.call(x) + halve.call(x)));
/// assert_eq!(results.to_vec()?, [10.0]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub struct CLFn<A, R> {
    body: Arc<Result<Body>>,
    signature: PhantomData<fn(A) -> R>,
}

impl<A: Element, R: Element> CLFn<A, R> {
    /// Records a closure. If it cannot become a kernel, that is the error of whatever calls it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let area = CLFn::new(cl!(|(width, height): (f32, f32)| width * height));
    /// assert_eq!(CLVec::from([3.0]).map(cl!(|x| area.call((x, 2.0)))).to_vec()?, [6.0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn new<S: Staged<Elem = A>, B: Staged<Elem = R>>(f: impl Fn(S) -> B) -> Self
    where
        A: Element<Sym = S>,
    {
        CLFn { body: erase::unary::<A, B>(f).into(), signature: PhantomData }
    }
}

impl<A, R> Clone for CLFn<A, R> {
    fn clone(&self) -> Self {
        CLFn { body: self.body.clone(), ..*self }
    }
}

impl<A, R> fmt::Debug for CLFn<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CLFn").finish_non_exhaustive()
    }
}

impl<A: Element, R: Element> Capture<()> for CLFn<A, R> {
    type Elem = Function<A, R>;

    fn capture(&self, _: Source) -> Val<Function<A, R>> {
        stage::function(&self.body).retype()
    }
}

stage::in_kernel!([A: Element, R: Element] CLFn<A, R> => Function<A, R>;);
stage::placeholders!([A: Element, R: Element] CLFn<A, R> => CLFn { body: Ok(Body::default()).into(), signature: PhantomData };);
