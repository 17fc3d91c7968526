//! What a closure takes from around it.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;
use std::sync::Arc;

use super::builder::{self, Cell, Sequence, Target};
use super::sequence::Parts;
use super::span::{CLOSED, HALF_OPEN, Span};
use super::value::{Untyped, terms_of};
use super::{Element, Slice, Text, Val, handles};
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
    note = "capture numbers, text, element types, or a slice, `Vec` or `CLVec` of them; for your own type, derive `Element` or `Capture`; for a function, write `|x| f(x)`"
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

impl Capture<()> for str {
    type Elem = Text;

    fn capture(&self, source: Source) -> Val<Text> {
        match source {
            Source::Variable => Sequence::copied(self.as_bytes()).register(),
            Source::Constant => super::text::text(self),
        }
    }
}

impl Capture<()> for String {
    type Elem = Text;

    fn capture(&self, source: Source) -> Val<Text> {
        Capture::<()>::capture(self.as_str(), source)
    }
}

impl<T: Element> Capture<()> for Range<T> {
    type Elem = Span<T, HALF_OPEN>;

    fn capture(&self, source: Source) -> Val<Self::Elem> {
        Capture::<ByValue>::capture(&(self.start, self.end), source).retype()
    }
}

impl<T: Element + PartialOrd> Capture<()> for RangeInclusive<T> {
    type Elem = Span<T, CLOSED>;

    fn capture(&self, source: Source) -> Val<Self::Elem> {
        if self.is_empty() && self.start() <= self.end() {
            builder::refuse("it captures a `..=` range that has been iterated to its end");
        }
        Capture::<ByValue>::capture(&(*self.start(), *self.end()), source).retype()
    }
}

/// One of the rows of a list whose rows differ in length.
pub trait Row {
    type Item: Element;
    type Elem: Element;

    fn items(&self) -> &[Self::Item];
}

macro_rules! rows {
    ($([$($generics:tt)*] $row:ty: $item:ty => $elem:ty;)*) => {$(
        impl<$($generics)*> Row for $row {
            type Item = $item;
            type Elem = $elem;

            fn items(&self) -> &[$item] {
                self.as_ref()
            }
        }
    )*};
}

rows! {
    [T: Element] Vec<T>: T => Slice<T>;
    [T: Element] &[T]: T => Slice<T>;
    [] String: u8 => Text;
    [] &str: u8 => Text;
}

pub enum InRows {}

/// A table of slices, all of one copy of the items.
fn table_of_rows(items: Sequence, lengths: &mut dyn Iterator<Item = usize>) -> Untyped {
    let handle = terms_of(items.register())[0];
    let (number, mut start) = (handle.as_constant().unwrap_or(0) as u32, 0);
    let rows = Vec::<Parts>::from_iter(
        lengths.map(|len| (number, replace_with_sum(&mut start, len), len)),
    );
    let rows = Sequence::copied(&rows);
    if let Some(&(Cell { target: Target::Buffer(buffer), .. }, _)) = rows.first.first() {
        handles::register_column(buffer, handle);
    }
    rows.register()
}

fn replace_with_sum(total: &mut usize, more: usize) -> usize {
    std::mem::replace(total, *total + more)
}

macro_rules! lists_of_rows {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<R: Row, $($generics)*> Capture<InRows> for $list {
            type Elem = Slice<R::Elem>;

            fn capture(&self, _: Source) -> Val<Self::Elem> {
                let items = Vec::from_iter(self.iter().flat_map(Row::items).copied());
                table_of_rows(Sequence::copied(&items), &mut self.iter().map(|row| row.items().len())).retype()
            }
        }
    )*};
}
lists_of_rows!([] [R], [] Vec<R>, [const N: usize] [R; N]);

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

/// A field of a struct that derives `Capture`.
pub fn field_of<C: Capture<Way, Elem = T> + ?Sized, Way, T>(field: &C, source: Source) -> Val<T> {
    field.capture(source)
}
