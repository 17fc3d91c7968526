//! What a closure of `flat_map` returns: an array, or an iterator.

use super::control::branch;
use super::element::{Element, opaque_element};
use super::iter::sources::items;
use super::iter::stored::Stored;
use super::methods::option::{none, some};
use super::sequence::Indexed;
use super::span::Span;
use super::{Int, Slice, Staged, Val};
use crate::element::{Plain, stored_as};

/// How many positions there are, and the item at one of them unless a `filter` left it out.
type Parts<T> = (usize, Option<T>);

/// An iterator that a closure ends in.
#[derive(Clone, Copy)]
pub struct Flattened<T>(Parts<T>);

stored_as!([T: Element] Flattened<T> as Parts<T>: |whole| whole.0, |parts| Flattened(parts));

opaque_element!([T: Element] Flattened<T>);

#[diagnostic::on_unimplemented(
    message = "`flat_map` cannot flatten `{Self}`",
    note = "return an array, or under `cl!` an `Option`, a slice or an iterator such as `(0..n).map(..)`"
)]
pub trait Flatten: Element {
    type Item: Element;
    /// The count, if it is the same for every element and none is left out.
    const FIXED_COUNT: Option<usize>;

    fn at(whole: Val<Self>, position: Val<usize>) -> Val<Parts<Self::Item>>;
}

impl<T: Element> Flatten for Flattened<T> {
    type Item = T;
    const FIXED_COUNT: Option<usize> = None;

    fn at(whole: Val<Self>, _: Val<usize>) -> Val<Parts<T>> {
        whole.retype()
    }
}

macro_rules! iterables {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> Flatten for $ty {
            type Item = T;
            const FIXED_COUNT: Option<usize> = None;

            fn at(whole: Val<Self>, _: Val<usize>) -> Val<Parts<T>> {
                items(whole).for_flat_map().retype()
            }
        }
    )*};
}
iterables!([T: Element] Option<T>, [T: Element] Slice<T>, [T: Element] Stored<T>, [T: Int, const KIND: u8] Span<T, KIND>);

impl<T: Element, const N: usize> Flatten for [T; N] {
    type Item = T;
    const FIXED_COUNT: Option<usize> = Some(N);

    fn at(whole: Val<Self>, position: Val<usize>) -> Val<Parts<T>> {
        let (items, position) = (Self::sequence(whole), position.term());
        let item =
            branch(Val::from_term(position.lt(items.len)), || some(items.at(position)), none);
        (Val::constant(&N), item).pack()
    }
}
