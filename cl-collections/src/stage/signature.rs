//! The types that a `#[cl_fn]` names, and the fields of a struct that derives `Capture`.

use std::any::Any;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::span::{CLOSED, HALF_OPEN, Span};
use super::{Element, Slice, Text};
use crate::element::from_bits;
use crate::sync::lock;

/// What a type that is written in a signature is inside a kernel. The macros have removed its
/// references, and have done the same for its type arguments.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "not an element type",
    note = "put `#[derive(Element)]` on your own type, or `#[derive(Capture)]` if it holds slices or collections"
)]
pub trait InKernel {
    type Elem: Element;
}

#[diagnostic::do_not_recommend]
impl<T: Element> InKernel for T {
    type Elem = T;
}

macro_rules! in_kernel {
    ($([$($generics:tt)*] $ty:ty => $elem:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::stage::InKernel for $ty {
            type Elem = $elem;
        }
    )*};
}
pub(crate) use in_kernel;

in_kernel! {
    [T: Element] Vec<T> => Slice<T>;
    [T: Element] &[T] => Slice<T>;
    [T: Element] Box<Slice<T>> => Slice<T>;
    [T: Element] Arc<T> => T;
    [] str => Text;
    [] &str => Text;
    [] String => Text;
    [T: Element] Range<T> => Span<T, HALF_OPEN>;
    [T: Element] RangeInclusive<T> => Span<T, CLOSED>;
    [] AtomicU32 => u32;
    [] AtomicI32 => i32;
    [] AtomicU64 => u64;
    [] AtomicI64 => i64;
    [] AtomicUsize => usize;
}

/// Some value of a field of a struct that derives `Capture`. The struct's twins are its methods, so
/// finding one takes a value of it, which is never read.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a struct that derives `Capture`",
    note = "use elements, text, slices, `Vec`s, collections and other such structs"
)]
pub trait Placeholder: Send + Sync + 'static {
    fn placeholder() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Placeholder for T {
    fn placeholder() -> T {
        from_bits(&[])
    }
}

macro_rules! placeholders {
    ($([$($generics:tt)*] $ty:ty => $value:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::stage::Placeholder for $ty {
            fn placeholder() -> Self {
                $value
            }
        }
    )*};
}
pub(crate) use placeholders;

placeholders! {
    [T: Send + Sync + 'static] Vec<T> => Vec::new();
    [T: Send + Sync + 'static] &'static [T] => &[];
    [T: Send + Sync + 'static] Box<[T]> => Box::default();
    [T: Send + Sync + 'static] Arc<[T]> => Arc::default();
    [T: Placeholder] Arc<T> => Arc::new(T::placeholder());
    [] &'static str => "";
    [] String => String::new();
    [T: Element] Range<T> => from_bits(&[])..from_bits(&[]);
    [T: Element] RangeInclusive<T> => from_bits(&[])..=from_bits(&[]);
}

/// One for each type, for the life of the program.
pub fn shared_placeholder<T: Placeholder>() -> &'static T {
    static ALL: Mutex<Vec<&'static (dyn Any + Send + Sync)>> = Mutex::new(Vec::new());
    let known = lock(&ALL).iter().find_map(|known| known.downcast_ref());
    known.unwrap_or_else(|| {
        let new: &'static T = Box::leak(Box::new(T::placeholder()));
        lock(&ALL).push(new);
        new
    })
}
