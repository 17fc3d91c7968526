//! Closures that write to collections.

use super::CLVec;
use crate::element::for_each_tuple;
use crate::error::Result;
use crate::exec::Writers;
use crate::plan::Handle;
use crate::stage::{self, Element, Output, Staged, Val};
use crate::{exec, site};

/// What `for_each` writes: a collection, or a tuple of collections or of `&mut`s to them.
pub trait Destination {
    type Outputs: Element;

    fn declare(claimant: Val<u32>) -> Val<Self::Outputs>;
    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>);
}

impl<T: Element> Destination for CLVec<T> {
    type Outputs = Output<T>;

    fn declare(claimant: Val<u32>) -> Val<Output<T>> {
        stage::output(Some(claimant))
    }

    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
        handles.push(&mut self.handle);
    }
}

impl<D: Destination> Destination for &mut D {
    type Outputs = D::Outputs;

    fn declare(claimant: Val<u32>) -> Val<D::Outputs> {
        D::declare(claimant)
    }

    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
        D::handles(self, handles);
    }
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Destination),*> Destination for ($($field,)*) {
            type Outputs = ($($field::Outputs,)*);

            fn declare(claimant: Val<u32>) -> Val<Self::Outputs> {
                ($($field::declare(claimant),)*).pack()
            }

            fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
                $(self.$index.handles(handles);)*
            }
        }
    };
}
for_each_tuple!(tuple);

impl<T: Element> CLVec<T> {
    /// Runs `f` on each element, in no order, and lets it write to `out`: a `CLVec`, or a tuple of
    /// them, passed as `&mut (a, b)` or `&mut (&mut a, &mut b)`.
    ///
    /// Inside, `out[i] = value` stores, and of stores that collide one whole element wins. No update
    /// such as `out[i] += 1` is lost. `out[i].fetch_add(value)`, `fetch_sub`, `fetch_min`,
    /// `fetch_max` and `compare_exchange` also give the old value.
    ///
    /// Clones of `out` do not change. After an error, each element of `out` has its old value or one
    /// that was stored.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut counts = CLVec::repeat_n(0u32, 3);
    /// CLVec::from([2usize, 0, 2]).for_each(&mut counts, cl!(|bin, counts| {
    ///     counts[bin] += 1;
    /// }))?;
    /// assert_eq!(counts.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each<D: Destination, R: Staged<Elem = ()>>(
        &self,
        out: &mut D,
        f: impl Fn(T::Sym, <D::Outputs as Element>::Sym) -> R,
    ) -> Result<()> {
        let closure = self.stage(|| {
            let (index, element) = super::derive::argument::<(usize, T)>();
            let claimant =
                (index.cast::<u32>() & Val::constant(&(u32::MAX >> 1))) + Val::constant(&1);
            let outputs = D::Outputs::unpack(D::declare(claimant));
            stage::user(|| f(element, outputs))
        })?;
        let mut handles = Vec::new();
        out.handles(&mut handles);
        site::at(site::caller(), || {
            exec::for_each(&self.enumerate().handle, closure, &mut handles, Writers::MayCollide)
        })
    }

    /// As `for_each`, for the library's own writes, which never collide.
    #[track_caller]
    pub(super) fn write_each<U: Element, R: Staged<Elem = ()>>(
        &self,
        out: &mut CLVec<U>,
        f: impl FnOnce(Val<T>, Val<Output<U>>) -> R,
    ) -> Result<()> {
        let closure = self.stage(|| f(stage::input(), stage::output(None)))?;
        site::at(site::caller(), || {
            exec::for_each(&self.handle, closure, &mut [&mut out.handle], Writers::KeepApart)
        })
    }
}
