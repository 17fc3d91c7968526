//! Methods that change arrays and slices.

use std::cmp::Ordering;

use cl_collections_macros::builtin;

use super::slice::checked_halves;
use crate::error::FaultKind;
use crate::ir::Message;
use crate::stage::builder::{Sequence, Term};
use crate::stage::compare::{Ordered, lt};
use crate::stage::control::select;
use crate::stage::iter::stored::Stored;
use crate::stage::place::{Mut, assign, swap};
use crate::stage::sequence::{Indexed, checked_item};
use crate::stage::term::{Var, for_each_below, forever};
use crate::stage::value::Untyped;
use crate::stage::{Slice, Staged, Val};

/// Up to this many, std's unstable sorts are stable too.
const LONGEST_BY_INSERTION: i64 = 20;
const LONGEST_NETWORK: u64 = 16;

type Less<'a> = &'a dyn Fn(Untyped, Untyped) -> Term;

/// An array that is only a temporary gets a variable.
fn places<S: Indexed>(whole: Mut<S>) -> Sequence {
    S::sequence(if S::known_item(whole.0, 0).is_some() { whole.place() } else { whole.0 })
}

fn reverse(items: &Sequence) {
    let one = Term::index(1);
    for_each_below(items.len >> one, &|at, _| swap(items.at(at), items.at(items.len - one - at)));
}

fn rotate_left(items: &Sequence, count: Term) {
    items.len.lt(count).fault_if(FaultKind::InvalidArgument);
    reverse(&items.part(Term::index(0), count));
    reverse(&items.part(count, items.len - count));
    reverse(items);
}

/// Sorts each series of items that are `gap` apart, and keeps the order of equals within it.
fn insert_each(items: &Sequence, gap: Term, less: Less) {
    for_each_below(items.len, &|index, _| {
        let (item, hole) = (items.get(index), Var::new(index));
        forever(|placed| {
            let at = hole.get();
            placed.exit_if(at.lt(gap));
            let earlier = items.get(at - gap);
            placed.exit_if(!less(item, earlier));
            assign(items.at(at), earlier);
            hole.set(at - gap);
        });
        assign(items.at(hole.get()), item);
    });
}

/// Shell's sort needs neither a stack nor a buffer, but only with a gap of 1 is it stable.
fn sort(items: &Sequence, is_stable: bool, less: Less) -> Val<()> {
    let one = Term::index(1);
    if is_stable || items.len.as_constant().is_some_and(|len| len <= LONGEST_BY_INSERTION as u64) {
        insert_each(items, one, less);
        return ().pack();
    }
    let gap = Var::new(one.like(LONGEST_BY_INSERTION).lt(items.len).select(items.len, one));
    forever(|sorted| {
        // Odd gaps, each about 0.45 of the last.
        let next = ((gap.get() * one.like(29)) >> one.like(6)) | one;
        gap.set(next);
        insert_each(items, next, less);
        sorted.exit_if(next.is(1));
    });
    ().pack()
}

/// Exchanges neighbours, with no index that depends on the data. That keeps a short array in registers.
fn sort_by_network<T: Ordered>(items: &Sequence, len: usize) {
    let mut values = Vec::from_iter((0..len).map(|at| items.get(Term::index(at)).retype::<T>()));
    for at in (0..len).flat_map(|round| (1 + round % 2..len).step_by(2)) {
        let (a, b) = (values[at - 1], values[at]);
        (values[at - 1], values[at]) = match T::SCALARS == 1 && T::is_bitwise() {
            true => (T::least(a, b), T::greatest(a, b)),
            false => (select(lt(b, a), b, a), select(lt(b, a), a, b)),
        };
    }
    values.into_iter().enumerate().for_each(|(at, value)| assign(items.at(Term::index(at)), value));
}

fn sort_in_own_order<T: Ordered>(items: &Sequence, is_stable: bool) -> Val<()> {
    match items.len.as_constant().filter(|&len| len <= LONGEST_NETWORK && T::SCALARS == 1) {
        Some(len) => {
            sort_by_network::<T>(items, len as usize);
            ().pack()
        }
        None => sort(items, is_stable && !T::is_bitwise(), &|a, b| {
            lt::<T>(a.retype(), b.retype()).term()
        }),
    }
}

#[builtin(ChangingTwins)]
impl<S: Indexed> Val<S> {
    fn swap(whole: Mut<S>, a: Val<usize>, b: Val<usize>) -> Val<()> {
        let [a, b] = [a, b].map(|index| checked_item(whole.0, index).untyped());
        swap(a, b);
        ().pack()
    }

    fn fill(whole: Mut<S>, value: Val<S::Item>) -> Val<()> {
        let items = places(whole);
        for_each_below(items.len, &|at, _| assign(items.at(at), value));
        ().pack()
    }

    fn copy_from_slice(whole: Mut<S>, source: Val<Slice<S::Item>>) -> Val<()> {
        let (items, source) = (places(whole), Indexed::sequence(source));
        let lengths = [source.len, items.len];
        source.len.ne(items.len).fault_with(FaultKind::InvalidArgument, Message::LENGTHS, &lengths);
        for_each_below(items.len, &|at, _| assign(items.at(at), source.get(at)));
        ().pack()
    }

    fn reverse(whole: Mut<S>) -> Val<()> {
        reverse(&places(whole));
        ().pack()
    }

    fn rotate_left_(whole: Mut<S>, count: Val<usize>) -> Val<()> {
        rotate_left(&places(whole), count.term());
        ().pack()
    }

    fn rotate_right_(whole: Mut<S>, count: Val<usize>) -> Val<()> {
        let items = places(whole);
        rotate_left(&items, items.len - count.term());
        ().pack()
    }

    fn sort(whole: Mut<S>) -> Val<()>
    where
        S::Item: Ordered + Ord,
    {
        sort_in_own_order::<S::Item>(&places(whole), true)
    }

    fn sort_unstable(whole: Mut<S>) -> Val<()>
    where
        S::Item: Ordered + Ord,
    {
        sort_in_own_order::<S::Item>(&places(whole), false)
    }

    fn sort_by<F: Fn(Val<S::Item>, Val<S::Item>) -> Val<Ordering>>(
        whole: Mut<S>,
        order: F,
    ) -> Val<()> {
        sort(&places(whole), true, &|a, b| order(a.retype(), b.retype()).is_lt().term())
    }

    fn sort_unstable_by<F: Fn(Val<S::Item>, Val<S::Item>) -> Val<Ordering>>(
        whole: Mut<S>,
        order: F,
    ) -> Val<()> {
        sort(&places(whole), false, &|a, b| order(a.retype(), b.retype()).is_lt().term())
    }

    fn sort_by_key<K: Ordered + Ord, F: Fn(Val<S::Item>) -> Val<K>>(
        whole: Mut<S>,
        key: F,
    ) -> Val<()> {
        sort(&places(whole), true, &|a, b| lt(key(a.retype()), key(b.retype())).term())
    }

    fn sort_unstable_by_key<K: Ordered + Ord, F: Fn(Val<S::Item>) -> Val<K>>(
        whole: Mut<S>,
        key: F,
    ) -> Val<()> {
        sort(&places(whole), false, &|a, b| lt(key(a.retype()), key(b.retype())).term())
    }

    fn split_at_mut(whole: Mut<S>, middle: Val<usize>) -> Val<(S::Part, S::Part)> {
        checked_halves(places(whole), middle.term()).retype()
    }

    fn chunks_mut(whole: Mut<S>, size: Val<usize>) -> Val<Stored<Slice<S::Item>>> {
        places(whole).register::<Slice<S::Item>>().chunks(size)
    }

    fn chunks_exact_mut(whole: Mut<S>, size: Val<usize>) -> Val<Stored<Slice<S::Item>>> {
        places(whole).register::<Slice<S::Item>>().chunks_exact(size)
    }
}

/// These give an `Option` or a `Result` whose payload is still a place.
pub mod lending {
    use super::{Indexed, Sequence, Term, Val};
    use crate::stage::Element;
    use crate::stage::methods::option::{is_some, option, payload, result};
    use crate::stage::sequence::Get;

    pub fn get_mut<S: Get<I>, I>(whole: Val<S>, index: Val<I>) -> Val<Option<S::Found>> {
        S::get_mut(whole, index)
    }

    pub fn first_mut<S: Indexed>(whole: Val<S>) -> Val<Option<S::Item>> {
        item_if_any(S::sequence(whole), Term::index(0))
    }

    pub fn last_mut<S: Indexed>(whole: Val<S>) -> Val<Option<S::Item>> {
        item_if_any(S::sequence(whole), S::length(whole) - Term::index(1))
    }

    pub fn ok_or<T: Element, E: Element>(item: Val<Option<T>>, error: Val<E>) -> Val<Result<T, E>> {
        result(is_some(item), payload(item), error)
    }

    /// A pattern may read the place of a `None`, so that is the whole's first.
    pub(in crate::stage) fn item_if_any<T: Element>(
        items: Sequence,
        index: Term,
    ) -> Val<Option<T>> {
        let (is_there, zero) = (index.lt(items.len), Term::index(0));
        let index = is_there.select(items.start.unwrap_or(zero) + index, zero);
        option(is_there, Sequence { start: None, ..items }.at(index))
    }
}
