//! Closures that write to collections.

use super::CLVec;
use crate::element::{for_each_tuple, layout_of};
use crate::error::Result;
use crate::exec::{self, Writers};
use crate::graph::Handle;
use crate::site;
use crate::stage::{self, Element, Output, Staged, Val, erase};

/// What `for_each` writes: a collection, or a tuple of collections or of `&mut`s to them.
pub trait Destination {
    type Outputs: Element;

    fn declare(&self, index: Val<usize>) -> Val<Self::Outputs>;
    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>);
}

impl<T: Element> Destination for CLVec<T> {
    type Outputs = Output<T>;

    fn declare(&self, index: Val<usize>) -> Val<Output<T>> {
        stage::output(&layout_of::<T>(), index).retype()
    }

    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
        handles.push(&mut self.handle);
    }
}

impl<D: Destination> Destination for &mut D {
    type Outputs = D::Outputs;

    fn declare(&self, index: Val<usize>) -> Val<D::Outputs> {
        D::declare(self, index)
    }

    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
        D::handles(self, handles);
    }
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Destination),*> Destination for ($($field,)*) {
            type Outputs = ($($field::Outputs,)*);

            fn declare(&self, index: Val<usize>) -> Val<Self::Outputs> {
                ($(self.$index.declare(index),)*).pack()
            }

            fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
                $(self.$index.handles(handles);)*
            }
        }
    };
}
for_each_tuple!(tuple);

impl<T: Element> CLVec<T> {
    /// Runs `f` on each element, in no order, and lets it write to `out`: a `CLVec`, a `CLArray`, or a
    /// tuple of them, passed as `&mut (a, b)` or `&mut (&mut a, &mut b)`.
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
        let body = erase::writer::<T, _, R>(&|index| out.declare(index), f);
        let body = erase::relaxed(body, self.has_fast_math)?;
        let mut handles = Vec::new();
        out.handles(&mut handles);
        site::at_caller(|| {
            exec::for_each(&self.handle.enumerate()?, body, &mut handles, Writers::MayCollide)
        })
    }
}
