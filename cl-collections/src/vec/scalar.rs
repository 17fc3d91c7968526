//! [`CLScalar`].

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use crate::algorithms::Formula;
use crate::eager::reading::only;
use crate::element::{Describe, Plain, described, from_bits, layout_of, to_bits};
use crate::error::Result;
use crate::graph::Body;
use crate::stage::{Capture, Element, Held, Source, Staged, Val, as_if_bare, erase, held};
use crate::{exec, site};

/// One value that stays on its device, such as a reduce's result. Later steps use it there, so
/// nothing waits until [`get`](Self::get).
///
/// `+`, `-`, `*`, `/`, `%` and negation work between scalars, and with values and collections. In
/// a closure, [`value`](Self::value) gives it. An error comes out at the read that needs the value.
///
/// ```
/// # use cl_collections::prelude::*;
/// let weights = CLVec::from([1.0f32, 3.0]);
/// let total = weights.lazy_sum();
/// assert_eq!((&weights / &total).to_vec()?, [0.25, 0.75]);
/// assert_eq!(weights.filter(cl!(|w| w > total.value() / 2.0)).to_vec()?, [3.0]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub struct CLScalar<T> {
    formula: Shared,
    element: PhantomData<fn() -> T>,
}

type Shared = Result<Arc<Formula>>;

fn shared(formula: Result<Formula>) -> Shared {
    let sources = formula.iter().flat_map(|formula| &formula.sources);
    // The others have been noted before.
    sources.filter(|it| it.usage.readers() == 1).for_each(|source| exec::note(source.node()));
    formula.map(Arc::new)
}

#[track_caller]
fn applied(operands: &[&Shared], body: Option<Result<Body>>, result: Describe) -> Result<Formula> {
    let (caller, operands) =
        (Location::caller(), operands.iter().map(|it| it.as_deref().map_err(Clone::clone)));
    let (operands, body) = (operands.collect::<Result<Vec<_>>>()?, body.transpose()?);
    site::at_caller(|| Formula::applied(&operands, body.as_ref(), described(result), caller))
}

#[track_caller]
fn read(formula: &Shared) -> Result<Vec<u64>> {
    site::at_caller(|| only(&formula.clone()?.collection()?))
}

impl<T: Element> CLScalar<T> {
    pub(super) fn new(formula: Result<Formula>) -> Self {
        CLScalar { formula: shared(formula), element: PhantomData }
    }

    /// Computes the value, and waits for it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::range(1..=4).lazy_sum().get()?, 10);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn get(&self) -> Result<T> {
        Ok(from_bits(&read(&self.formula)?))
    }

    /// Applies `f` to the value, as a part of each kernel that uses the result.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let v = CLVec::from([3.0f32, 4.0]);
    /// assert_eq!((&v * &v).lazy_sum().map(|squares| squares.sqrt()).get()?, 5.0);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn map<R: Staged>(&self, f: impl Fn(T::Sym) -> R) -> CLScalar<R::Elem> {
        CLScalar::new(applied(&[&self.formula], Some(erase::unary::<T, R>(f)), R::Elem::describe))
    }

    /// Pairs two values. Reduces over the same elements that are read together share their pass.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let v = CLVec::from([3, 1, 2]);
    /// assert_eq!(v.lazy_sum().zip(&v.lazy_max()).get()?, (6, Some(3)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn zip<U: Element>(&self, other: &CLScalar<U>) -> CLScalar<(T, U)> {
        CLScalar::new(applied(&[&self.formula, &other.formula], None, <(T, U)>::describe))
    }

    #[track_caller]
    pub(super) fn combined(&self, other: &Self, op: fn(Val<T>, Val<T>) -> Val<T>) -> Self {
        let body = erase::binary::<T, _>(|a, b| as_if_bare(|| op(a.pack(), b.pack())));
        CLScalar::new(applied(&[&self.formula, &other.formula], Some(body), T::describe))
    }

    /// The value, for a closure. Under [`cl!`](crate::cl) it is a `T`; outside any closure it
    /// means nothing, so use [`get`](Self::get).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let v = CLVec::from([1.0f32, 3.0]);
    /// let mean = v.lazy_sum() / 2.0;
    /// assert_eq!(v.map(|x| x - mean.value()).to_vec()?, [-1.0, 1.0]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn value(&self) -> T::Sym {
        T::unpack(self.staged())
    }

    pub(super) fn staged(&self) -> Val<T> {
        held(self.formula.as_ref().map(|formula| formula.used()).map_err(Clone::clone))
    }
}

impl<T: Element> From<T> for CLScalar<T> {
    fn from(value: T) -> Self {
        CLScalar::new(Formula::known(layout_of::<T>(), &to_bits(&value)))
    }
}

impl<T> Clone for CLScalar<T> {
    fn clone(&self) -> Self {
        CLScalar { formula: self.formula.clone(), element: PhantomData }
    }
}

/// Computes nothing.
impl<T> fmt::Debug for CLScalar<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct(&format!("CLScalar<{}>", std::any::type_name::<T>()));
        match &self.formula {
            Ok(_) => shown.finish_non_exhaustive(),
            Err(error) => shown.field("error", error).finish(),
        }
    }
}

impl<T: Element> Capture<()> for CLScalar<T> {
    type Elem = Held<T>;

    fn capture(&self, _: Source) -> Val<Held<T>> {
        self.staged().retype()
    }
}

crate::stage::in_kernel!([T: Element] CLScalar<T> => Held<T>;);
crate::stage::placeholders!([T: Element] CLScalar<T> => CLScalar::from(crate::element::from_bits::<T>(&[])););
