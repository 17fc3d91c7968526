//! The methods of an iterator that is a value, such as a function's result or a range in a variable.

use std::cmp::Ordering;

use super::Iter;
use super::sources::{Iterable, items};
use super::stored::Stored;
use crate::stage::call::Ref;
use crate::stage::compare::{Equal, Ordered};
use crate::stage::control::{and, here};
use crate::stage::element::Arithmetic;
use crate::stage::methods::option::{Flagged, is_some, option, payload};
use crate::stage::place::Mut;
use crate::stage::span::Span;
use crate::stage::term::when;
use crate::stage::{Element, Int, Val};

/// An iterator itself, where an array only gives one.
pub trait Lazy<T>: Iterable<Item = T> {}
impl<T: Element> Lazy<T> for Stored<T> {}
impl<T: Int, const KIND: u8> Lazy<T> for Span<T, KIND> {}

/// For a turbofish that restates the item's type.
pub trait Same<T> {}
impl<T> Same<T> for T {}

fn taken<'a, I: Iterable>(iterator: Mut<I>) -> Iter<'a, I::Item> {
    I::by_ref(iterator.place())
}

macro_rules! twins {
    (
        adaptors { $($adaptor:ident[$($generics:tt)*]($($argument:ident: $ty:ty),*) -> $item:ty $(where $bound:path)?;)* }
        consumers { $($consumer:ident[$($c_generics:tt)*]($($c_argument:ident: $c_ty:ty),*) -> $result:ty $(where $c_bound:path)?;)* }
        takers { $($taker:ident[$($t_generics:tt)*]($($t_argument:ident: $t_ty:ty),*) -> $found:ty;)* }
        $($others:tt)*
    ) => {
        #[cl_collections_macros::builtin_twins]
        pub trait IteratorTwins<T: Element>: Lazy<T> {
            $(fn $adaptor<$($generics)*>(&self) -> fn((Val<Self>, $($ty,)*)) -> Val<Stored<$item>> where $(T: $bound)? {
                |(all, $($argument,)*)| items(all).$adaptor($($argument),*).stored()
            })*
            $(fn $consumer<$($c_generics)*>(&self) -> fn((Val<Self>, $($c_ty,)*)) -> Val<$result> where $(T: $c_bound)? {
                |(all, $($c_argument,)*)| items(all).$consumer($($c_argument),*)
            })*
            $(fn $taker<$($t_generics)*>(&self) -> fn((Mut<Self>, $($t_ty,)*)) -> Val<$found> {
                |(all, $($t_argument,)*)| taken(all).$taker($($t_argument),*)
            })*
            $($others)*
        }
    };
}

twins! {
    adaptors {
        map[U: Element, F: Fn(Val<T>) -> Val<U> + 'static](f: F) -> U;
        inspect[F: Fn(Val<T>) -> Val<()> + 'static](f: F) -> T;
        filter[F: Fn(Val<T>) -> Val<bool> + 'static](f: F) -> T;
        take_while[F: Fn(Val<T>) -> Val<bool> + 'static](f: F) -> T;
        skip_while[F: Fn(Val<T>) -> Val<bool> + 'static](f: F) -> T;
        filter_map[U: Element, F: Fn(Val<T>) -> Val<Option<U>> + 'static](f: F) -> U;
        map_while[U: Element, F: Fn(Val<T>) -> Val<Option<U>> + 'static](f: F) -> U;
        flat_map[I: Iterable, F: Fn(Val<T>) -> Val<I> + 'static](f: F) -> I::Item;
        scan[S: Element, U: Element, F: Fn(Val<S>, Val<T>) -> Val<Option<U>> + 'static](first: Val<S>, f: F) -> U;
        flatten[]() -> <T as Iterable>::Item where Iterable;
        enumerate[]() -> (usize, T);
        take[](count: Val<usize>) -> T;
        skip[](count: Val<usize>) -> T;
        rev[]() -> T;
        fuse[]() -> T;
        cycle[]() -> T;
        copied[]() -> T;
        cloned[]() -> T;
        peekable[]() -> T;
    }
    consumers {
        fold[A: Element, F: Fn(Val<A>, Val<T>) -> Val<A>](first: Val<A>, f: F) -> A;
        reduce[F: Fn(Val<T>, Val<T>) -> Val<T>](f: F) -> Option<T>;
        for_each[F: Fn(Val<T>) -> Val<()>](f: F) -> ();
        min_by[F: Fn(Val<T>, Val<T>) -> Val<Ordering>](f: F) -> Option<T>;
        max_by[F: Fn(Val<T>, Val<T>) -> Val<Ordering>](f: F) -> Option<T>;
        min_by_key[K: Ordered, F: Fn(Val<T>) -> Val<K>](f: F) -> Option<T>;
        max_by_key[K: Ordered, F: Fn(Val<T>) -> Val<K>](f: F) -> Option<T>;
        min[]() -> Option<T> where Ordered;
        max[]() -> Option<T> where Ordered;
        is_sorted[]() -> bool where Ordered;
        count[]() -> usize;
        last[]() -> Option<T>;
    }
    takers {
        next[]() -> Option<T>;
        next_back[]() -> Option<T>;
        nth[](count: Val<usize>) -> Option<T>;
        any[F: Fn(Val<T>) -> Val<bool>](f: F) -> bool;
        all[F: Fn(Val<T>) -> Val<bool>](f: F) -> bool;
        find[F: Fn(Val<T>) -> Val<bool>](f: F) -> Option<T>;
        rfind[F: Fn(Val<T>) -> Val<bool>](f: F) -> Option<T>;
        find_map[U: Element, F: Fn(Val<T>) -> Val<Option<U>>](f: F) -> Option<U>;
        position[F: Fn(Val<T>) -> Val<bool>](f: F) -> Option<usize>;
        try_fold[A: Element, R: Flagged<Payload = A>, F: Fn(Val<A>, Val<T>) -> Val<R>](first: Val<A>, f: F) -> R;
    }

    fn by_ref(&self) -> fn((Mut<Self>,)) -> Val<Stored<T>> {
        |(all,)| taken(all).stored()
    }

    fn len(&self) -> fn((Ref<Self>,)) -> Val<usize> {
        |(all,)| Iterable::cloned(all.0).len()
    }

    fn peek(&self) -> fn((Mut<Self>,)) -> Val<Option<T>> {
        |(all,)| Iterable::cloned(all.0).next()
    }

    fn next_if<F: Fn(Val<T>) -> Val<bool>>(&self) -> fn((Mut<Self>, F)) -> Val<Option<T>> {
        |(all, test)| {
            let item = Iterable::cloned(all.0).next();
            let is_taken = and(is_some(item), || test(payload(item))).term();
            when(is_taken, || _ = taken(all).next());
            option(is_taken, payload(item))
        }
    }

    fn step_by(&self) -> fn((Val<Self>, Val<usize>)) -> Val<Stored<T>> {
        |(all, step)| items(all).step_by(here(), step).stored()
    }

    fn zip<I: Iterable>(&self) -> fn((Val<Self>, Val<I>)) -> Val<Stored<(T, I::Item)>> {
        |(all, other)| items(all).zip(items(other)).stored()
    }

    fn chain<I: Iterable<Item = T>>(&self) -> fn((Val<Self>, Val<I>)) -> Val<Stored<T>> {
        |(all, other)| items(all).chain(items(other)).stored()
    }

    fn eq<I: Iterable<Item = T>>(&self) -> fn((Val<Self>, Val<I>)) -> Val<bool>
    where
        T: Equal,
    {
        |(all, other)| items(all).eq(items(other))
    }

    fn rposition<F: Fn(Val<T>) -> Val<bool>>(&self) -> fn((Mut<Self>, F)) -> Val<Option<usize>> {
        |(all, wanted)| {
            let len = Iterable::cloned(all.0).len().term();
            let from_back = taken(all).rev().position(wanted);
            option(is_some(from_back).term(), Val::from_term(len - len.like(1) - payload(from_back).term()))
        }
    }

    fn sum<S: Arithmetic>(&self) -> fn((Val<Self>,)) -> Val<S> where T: Same<S> {
        |(all,)| Iter::<S>::from(items(all).0).sum(here())
    }

    fn product<S: Arithmetic>(&self) -> fn((Val<Self>,)) -> Val<S> where T: Same<S> {
        |(all,)| Iter::<S>::from(items(all).0).product(here())
    }
}

impl<T: Element, I: Lazy<T>> IteratorTwins<T> for I {}
