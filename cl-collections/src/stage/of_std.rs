//! The twins of std's free functions. Each makes sure that the function which was named is std's.
#![allow(non_camel_case_types, clippy::type_complexity)]

use std::any::Any;
use std::{array, cmp, iter, mem};

use super::compare::Ordered;
use super::iter::sources::{Iterable, array_of, from_fn, items, repeat_n, successors};
use super::iter::stored::Stored;
use super::place::{Mut, assign, swap};
use super::value::{never, read};
use super::witness::{are_one_function, named_value};
use super::{Element, Staged, Val, builder};

fn require(name: &str, called: &dyn Any, of_std: &dyn Any) {
    if !are_one_function(called, of_std) {
        builder::refuse(&format!("it calls a `{name}` that is not std's; put `#[cl_fn]` on that"));
    }
}

macro_rules! twins {
    ($($twin:ident: $module:ident::$name:ident<$($sample:tt),*>($($plain:ty),*) -> $result:ty,
        [$($generics:tt)*] |$($argument:ident: $staged:ty),*| -> $output:ty $body:block)*) => {$(
        pub enum $twin {}

        impl $twin {
            pub fn twin_of<$($generics)*>(
                called: impl Fn($($plain),*) -> $result + 'static,
            ) -> fn(($($staged,)*)) -> Val<$output> {
                require(stringify!($name), &called, &$module::$name::<$($sample),*>);
                |($($argument,)*)| $body
            }
        }
    )*};
}

type Nothing = ();
type Item = fn(usize) -> u8;
type Next = fn() -> Option<u8>;
type Successor = fn(&u8) -> Option<u8>;
type Empty = [u8; 0];
type Drained = array::IntoIter<u8, 0>;

twins! {
    cmp_min: cmp::min<u8>(u8, u8) -> u8,
    [T: Ordered + Ord] |a: Val<T>, b: Val<T>| -> T { T::least(a, b) }

    cmp_max: cmp::max<u8>(u8, u8) -> u8,
    [T: Ordered + Ord] |a: Val<T>, b: Val<T>| -> T { T::greatest(a, b) }

    mem_swap: mem::swap<u8>(&mut u8, &mut u8) -> Nothing,
    [T: Element] |a: Mut<T>, b: Mut<T>| -> () { swap(a.0.untyped(), b.0.untyped()); ().pack() }

    mem_replace: mem::replace<u8>(&mut u8, u8) -> u8,
    [T: Element] |place: Mut<T>, value: Val<T>| -> T { replace(place, value) }

    mem_take: mem::take<u8>(&mut u8) -> u8,
    [T: Element + Default] |place: Mut<T>| -> T { replace(place, named_value(T::default)) }

    array_from_fn: array::from_fn<u8, 0, Item>(Item) -> Empty,
    [T: Element, const N: usize, F: Fn(Val<usize>) -> Val<T>] |item: F| -> [T; N] { array_of(item) }

    iter_from_fn: iter::from_fn<u8, Next>(Next) -> iter::FromFn<Next>,
    [T: Element, F: Fn() -> Val<Option<T>> + 'static] |next: F| -> Stored<T> { from_fn(next).stored() }

    iter_successors: iter::successors<u8, Successor>(Option<u8>, Successor) -> iter::Successors<u8, Successor>,
    [T: Element, F: Fn(Val<T>) -> Val<Option<T>> + 'static] |first: Val<Option<T>>, next: F| -> Stored<T> {
        successors(first, next).stored()
    }

    iter_empty: iter::empty<u8>() -> iter::Empty<u8>,
    [T: Element] | | -> Stored<T> { repeated(never(), 0) }

    iter_once: iter::once<u8>(u8) -> iter::Once<u8>,
    [T: Element] |item: Val<T>| -> Stored<T> { repeated(item, 1) }

    iter_repeat: iter::repeat<u8>(u8) -> iter::Repeat<u8>,
    [T: Element] |item: Val<T>| -> Stored<T> { repeated(item, usize::MAX) }

    iter_repeat_n: iter::repeat_n<u8>(u8, usize) -> iter::RepeatN<u8>,
    [T: Element] |item: Val<T>, count: Val<usize>| -> Stored<T> { repeat_n(item, count).stored() }

    iter_zip: iter::zip<Empty, Empty>(Empty, Empty) -> iter::Zip<Drained, Drained>,
    [A: Iterable, B: Iterable] |a: Val<A>, b: Val<B>| -> Stored<(A::Item, B::Item)> {
        items(a).zip(items(b)).stored()
    }
}

fn replace<T: Element>(place: Mut<T>, value: Val<T>) -> Val<T> {
    let (place, old) = (place.place(), read(place.0));
    assign(place, value);
    old
}

fn repeated<T: Element>(item: Val<T>, count: usize) -> Val<Stored<T>> {
    repeat_n(item, Val::constant(&count)).stored()
}
