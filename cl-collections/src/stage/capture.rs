//! What a closure takes from around it.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::builder::Sequence;
use super::{Element, Slice, Val};
use crate::graph::Handle;

/// Whether a value is the same at every call, and so may be written into the kernel's source.
#[derive(Clone, Copy)]
pub enum Source {
    Variable,
    Constant,
}

/// `Way` only keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    label = "captured here",
    note = "capture numbers, element types, or a slice, `Vec` or `CLVec` of them; for your own type, add `#[derive(Element)]` or capture its fields"
)]
pub trait Capture<Way> {
    type Elem: Element;

    fn capture(&self, source: Source) -> Val<Self::Elem>;
}

pub enum ByValue {}
pub struct Behind<Way>(PhantomData<Way>);

#[diagnostic::do_not_recommend]
impl<T: Element> Capture<ByValue> for T {
    type Elem = T;

    fn capture(&self, source: Source) -> Val<T> {
        match source {
            Source::Variable => Val::argument(self),
            Source::Constant => Val::constant(self),
        }
    }
}

/// Nothing implements this. With only one candidate for a type, rustc would assume that it
/// applies, and add an error at each use of the value.
pub trait NoSuchType {}

#[diagnostic::do_not_recommend]
impl<T: NoSuchType> Capture<Infallible> for T {
    type Elem = ();

    fn capture(&self, _: Source) -> Val<()> {
        Val::concat(&[])
    }
}

impl<T: Element> Capture<()> for [T] {
    type Elem = Slice<T>;

    fn capture(&self, _: Source) -> Val<Slice<T>> {
        Sequence::copied(self).register()
    }
}

impl<T: Element> Capture<()> for Vec<T> {
    type Elem = Slice<T>;

    fn capture(&self, source: Source) -> Val<Slice<T>> {
        Capture::<()>::capture(self.as_slice(), source)
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Capture<Way> + ?Sized, Way> Capture<Behind<Way>> for $pointer {
            type Elem = T::Elem;

            fn capture(&self, source: Source) -> Val<T::Elem> {
                T::capture(self, source)
            }
        }
    )*};
}
pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

pub fn collection<T: Element>(handle: &Handle) -> Val<Slice<T>> {
    Sequence::of_table(handle, &handle.layout, false).register()
}

pub fn capture<C: Capture<Way> + ?Sized, Way>(variable: &C) -> Val<C::Elem> {
    variable.capture(Source::Variable)
}

pub fn constant<C: Capture<Way> + ?Sized, Way>(constant: &C) -> Val<C::Elem> {
    constant.capture(Source::Constant)
}
