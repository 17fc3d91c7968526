//! Methods that read arrays and slices.

use std::cmp::Ordering;
use std::rc::Rc;

use cl_collections_macros::builtin;

use super::option::{option, result};
use crate::error::FaultKind;
use crate::ir::Message;
use crate::stage::builder::{Sequence, Term};
use crate::stage::compare::{Equal, Ordered, eq, ne};
use crate::stage::control::{and, branch};
use crate::stage::iter::Iter;
use crate::stage::iter::sources::{chunks, items, split, values, windows};
use crate::stage::iter::stored::Stored;
use crate::stage::sequence::{Get, Indexed, Lookup};
use crate::stage::span::length;
use crate::stage::term::{Var, for_each_below, partition_point, when};
use crate::stage::value::{Untyped, array, item, never, read};
use crate::stage::{Element, Output, Slice, Staged, Val};

/// A comparison with a known length up to this has no loop.
const LONGEST_UNROLLED: u64 = 16;

/// Whether `test` holds for each pair, of which both sides have `len`.
pub(super) fn all_pairs(
    [a, b]: [&Sequence; 2],
    len: Term,
    test: &dyn Fn(Untyped, Untyped) -> Term,
) -> Term {
    let (holds, test) = (Var::new(Term::flag(true)), |index| test(a.get(index), b.get(index)));
    match len.as_constant().filter(|&len| len <= LONGEST_UNROLLED) {
        Some(len) => {
            (0..len as usize).for_each(|at| when(holds.get(), || holds.set(test(Term::index(at)))))
        }
        None => for_each_below(len, &|index, done| {
            when(!test(index), || {
                holds.set(Term::flag(false));
                done.exit();
            })
        }),
    }
    holds.get()
}

pub(super) fn are_alike(
    both: [&Sequence; 2],
    test: &dyn Fn(Untyped, Untyped) -> Term,
) -> Val<bool> {
    let [a, b] = both.map(|it| it.len);
    let len = if a.as_constant().is_some() { a } else { b };
    and(Val::from_term(a.eq(b)), || Val::from_term(all_pairs(both, len, test)))
}

fn equal_items<T: Equal>(a: Untyped, b: Untyped) -> Term {
    eq::<T>(a.retype(), b.retype()).term()
}

/// What `by_items` gives for the first pair that differs, or else `by_lengths`.
fn at_first_difference<T: Equal, R: Element>(
    [a, b]: [Sequence; 2],
    by_items: impl Fn(Val<T>, Val<T>) -> Val<R>,
    by_lengths: impl Fn(Val<usize>, Val<usize>) -> Val<R>,
) -> Val<R> {
    let by_lengths = by_lengths(Val::from_term(a.len), Val::from_term(b.len));
    let pairs = values::<T>(a).zip(values::<T>(b));
    let halves = |pair: Val<(T, T)>| (pair.part::<T>(0), pair.part(T::SCALARS));
    let differing = pairs.find(|pair| ne(halves(pair).0, halves(pair).1));
    branch(
        differing.is_some(),
        || by_items(differing.part(1), differing.part(1 + T::SCALARS)),
        || by_lengths,
    )
}

macro_rules! comparisons {
    ($($name:ident)*) => {$(
        impl<T: Equal> Equal for $name<T> {
            fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
                are_alike([&Self::sequence(a), &Self::sequence(b)], &equal_items::<T>)
            }
        }

        impl<T: Ordered> Ordered for $name<T> {
            fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
                let both = [a, b].map(Self::sequence);
                at_first_difference(both, |a, b| T::less(a, b, or_equal), |a, b| usize::less(a, b, or_equal))
            }

            fn compare(a: Val<Self>, b: Val<Self>) -> Val<Ordering> {
                at_first_difference([a, b].map(Self::sequence), T::compare, usize::compare)
            }
        }
    )*};
}
comparisons!(Slice Output);

fn halves(whole: Sequence, middle: Term) -> Untyped {
    let whole = whole.registered_once();
    let parts = [whole.part(Term::index(0), middle), whole.part(middle, length(middle, whole.len))];
    Val::concat(&parts.map(Sequence::register))
}

pub(super) fn checked_halves(whole: Sequence, middle: Term) -> Untyped {
    let notes = [Term::index(0), middle, whole.len];
    whole.len.lt(middle).fault_with(FaultKind::IndexOutOfRange, Message::RANGE, &notes);
    halves(whole, middle)
}

/// Whether `whole` has `affix` at its start or its end, and the rest of it if so.
pub(super) fn stripped(
    whole: Sequence,
    affix: Sequence,
    is_prefix: bool,
    test: &dyn Fn(Untyped, Untyped) -> Term,
) -> Untyped {
    let (zero, rest) = (Term::index(0), whole.len - affix.len);
    let [at, rest_at] = if is_prefix { [zero, affix.len] } else { [rest, zero] };
    let has_it = and(Val::from_term(affix.len.le(whole.len)), || {
        Val::from_term(all_pairs([&whole.part(at, affix.len), &affix], affix.len, test))
    });
    Val::concat(&[has_it.untyped(), whole.part(rest_at, rest).register()])
}

/// Of several matches it finds the last, as std's does.
fn search(items: &Sequence, order: &dyn Fn(Untyped) -> Val<Ordering>) -> Val<Result<usize, usize>> {
    let past = partition_point(items.len, &|index| order(items.get(index)).is_le().term());
    let last = past - past.like(1);
    let is_found = and(Val::from_term(!past.is(0)), || order(items.get(last)).is_eq());
    result(is_found, Val::from_term(last), Val::from_term(past))
}

#[builtin(IndexedTwins)]
impl<S: Indexed> Val<S> {
    #[receiver(Items)]
    pub(super) fn len(self) -> Val<usize> {
        Val::from_term(S::length(self))
    }

    #[receiver(Items)]
    fn is_empty(self) -> Val<bool> {
        Val::from_term(S::length(self).is(0))
    }

    #[receiver(Items)]
    fn as_slice(self) -> Val<S::Part> {
        S::sequence(self).register()
    }

    #[receiver(Items)]
    fn get<I: Element>(self, index: Val<I>) -> Val<Option<<S as Lookup<I>>::Found>>
    where
        S: Get<I>,
    {
        S::get(self, index)
    }

    #[receiver(Items)]
    fn first(self) -> Val<Option<S::Item>> {
        <S as Get<usize>>::get(self, Val::constant(&0))
    }

    #[receiver(Items)]
    fn last(self) -> Val<Option<S::Item>> {
        <S as Get<usize>>::get(self, self.len().wrapping_sub(Val::constant(&1)))
    }

    #[receiver(Items)]
    fn split_first(self) -> Val<Option<(S::Item, S::Part)>> {
        let (whole, one) = (S::sequence(self), Term::index(1));
        Val::concat(&[self.first().untyped(), whole.part(one, whole.len - one).register()])
    }

    #[receiver(Items)]
    fn split_last(self) -> Val<Option<(S::Item, S::Part)>> {
        let (whole, one) = (S::sequence(self), Term::index(1));
        Val::concat(&[
            self.last().untyped(),
            whole.part(Term::index(0), whole.len - one).register(),
        ])
    }

    #[receiver(Items)]
    fn split_at(self, middle: Val<usize>) -> Val<(S::Part, S::Part)> {
        checked_halves(S::sequence(self), middle.term()).retype()
    }

    #[receiver(Items)]
    fn split_at_checked(self, middle: Val<usize>) -> Val<Option<(S::Part, S::Part)>> {
        option(middle.term().le(S::length(self)), halves(S::sequence(self), middle.term()).retype())
    }

    #[receiver(Items)]
    fn contains(self, wanted: Val<S::Item>) -> Val<bool>
    where
        S::Item: Equal,
    {
        values(S::sequence(self)).any(|item| eq(item, wanted))
    }

    #[receiver(Items)]
    pub(super) fn starts_with(self, prefix: Val<Slice<S::Item>>) -> Val<bool>
    where
        S::Item: Equal,
    {
        self.strip_prefix(prefix).is_some()
    }

    #[receiver(Items)]
    pub(super) fn ends_with(self, suffix: Val<Slice<S::Item>>) -> Val<bool>
    where
        S::Item: Equal,
    {
        self.strip_suffix(suffix).is_some()
    }

    #[receiver(Items)]
    fn strip_prefix(self, prefix: Val<Slice<S::Item>>) -> Val<Option<S::Part>>
    where
        S::Item: Equal,
    {
        stripped(S::sequence(self), Indexed::sequence(prefix), true, &equal_items::<S::Item>)
            .retype()
    }

    #[receiver(Items)]
    fn strip_suffix(self, suffix: Val<Slice<S::Item>>) -> Val<Option<S::Part>>
    where
        S::Item: Equal,
    {
        stripped(S::sequence(self), Indexed::sequence(suffix), false, &equal_items::<S::Item>)
            .retype()
    }

    #[receiver(Items)]
    fn is_sorted(self) -> Val<bool>
    where
        S::Item: Ordered,
    {
        values::<S::Item>(S::sequence(self)).is_sorted()
    }

    #[receiver(Items)]
    fn partition_point<F: Fn(Val<S::Item>) -> Val<bool>>(self, is_before: F) -> Val<usize> {
        let sequence = S::sequence(self);
        let is_before = |index| is_before(read(sequence.at(index))).term();
        Val::from_term(partition_point(sequence.len, &is_before))
    }

    #[receiver(Items)]
    fn binary_search_by<F: Fn(Val<S::Item>) -> Val<Ordering>>(
        self,
        order: F,
    ) -> Val<Result<usize, usize>> {
        search(&S::sequence(self), &|item| order(item.retype()))
    }

    #[receiver(Items)]
    fn binary_search_by_key<K: Ordered + Ord, F: Fn(Val<S::Item>) -> Val<K>>(
        self,
        wanted: Val<K>,
        key: F,
    ) -> Val<Result<usize, usize>> {
        self.binary_search_by(|item| K::compare(key(item), wanted))
    }

    #[receiver(Items)]
    fn binary_search(self, wanted: Val<S::Item>) -> Val<Result<usize, usize>>
    where
        S::Item: Ordered + Ord,
    {
        self.binary_search_by_key(wanted, |item| item)
    }

    #[receiver(Items)]
    fn windows(self, size: Val<usize>) -> Val<Stored<Slice<S::Item>>> {
        Iter::from(windows(S::sequence(self), size.term())).stored()
    }

    #[receiver(Items)]
    pub(super) fn chunks(self, size: Val<usize>) -> Val<Stored<Slice<S::Item>>> {
        Iter::from(chunks(S::sequence(self), size.term(), false)).stored()
    }

    #[receiver(Items)]
    pub(super) fn chunks_exact(self, size: Val<usize>) -> Val<Stored<Slice<S::Item>>> {
        Iter::from(chunks(S::sequence(self), size.term(), true)).stored()
    }

    #[receiver(Items)]
    fn splitn<F: Fn(Val<S::Item>) -> Val<bool> + 'static>(
        self,
        most: Val<usize>,
        separates: F,
    ) -> Val<Stored<Slice<S::Item>>> {
        let separates = Rc::new(move |item: Untyped| separates(item.retype()).term());
        Iter::from(split(S::sequence(self), most.term(), separates)).stored()
    }

    #[receiver(Items)]
    fn split<F: Fn(Val<S::Item>) -> Val<bool> + 'static>(
        self,
        separates: F,
    ) -> Val<Stored<Slice<S::Item>>> {
        self.splitn(Val::constant(&usize::MAX), separates)
    }

    #[receiver(Items)]
    fn rsplit<F: Fn(Val<S::Item>) -> Val<bool> + 'static>(
        self,
        separates: F,
    ) -> Val<Stored<Slice<S::Item>>> {
        items(self.split(separates)).rev().stored()
    }
}

#[builtin(SliceTwins)]
impl<T: Element> Val<Slice<T>> {
    /// As for integers, the error is `()`.
    fn try_into<A: ArrayOf<T>>(self) -> Val<Result<A, ()>> {
        let items = Indexed::sequence(self);
        let fits = Val::from_term(items.len.eq(Term::index(A::LEN)));
        let whole =
            || Val::concat(&Vec::from_iter((0..A::LEN).map(|at| items.get(Term::index(at)))));
        result(fits, branch(fits, whole, never), ().pack())
    }
}

#[diagnostic::on_unimplemented(
    message = "a slice of `{T}` can only become an array of them, not `{Self}`"
)]
pub trait ArrayOf<T>: Element {
    const LEN: usize;
}

impl<T: Element, const N: usize> ArrayOf<T> for [T; N] {
    const LEN: usize = N;
}

#[builtin(ArrayTwins)]
impl<T: Element, const N: usize> Val<[T; N]> {
    fn try_from(items: Val<Slice<T>>) -> Val<Result<[T; N], ()>> {
        items.try_into()
    }

    fn map<U: Element, F: Fn(Val<T>) -> Val<U>>(self, f: F) -> Val<[U; N]> {
        let whole = read(self);
        array(std::array::from_fn(|index| f(item(whole, index))))
    }
}
