//! The methods that end an iterator.

use std::cmp::Ordering;

use super::Iter;
use super::positions::End;
use super::stream::Items;
use crate::ir::Op;
use crate::stage::compare::{Equal, Ordered, eq, le, lt};
use crate::stage::control::{At, and, begin_scope, branch, end, exit_unless, located, select};
use crate::stage::element::Arithmetic;
use crate::stage::methods::option::{Flagged, is_some, none, option, payload, some, success};
use crate::stage::place::{assign, variable};
use crate::stage::term::{Label, Var, when};
use crate::stage::total::Total;
use crate::stage::value::read;
use crate::stage::{Element, Staged, Val};

impl<T: Element> Iter<'_, T> {
    /// `step` may exit the label to stop early.
    fn accumulate<A: Element>(self, first: Val<A>, step: impl Fn(Val<A>, Val<T>, Label)) -> Val<A> {
        let total = variable(first);
        let each = self.begin();
        step(total, each.item, each.exit);
        each.end();
        read(total)
    }

    pub fn fold<A: Element>(self, first: Val<A>, f: impl Fn(Val<A>, Val<T>) -> Val<A>) -> Val<A> {
        self.accumulate(first, |total, item, _| assign(total, f(read(total), item)))
    }

    pub fn try_fold<A: Element, R: Flagged<Payload = A>>(
        self,
        first: Val<A>,
        f: impl Fn(Val<A>, Val<T>) -> Val<R>,
    ) -> Val<R> {
        self.accumulate(success(first), |total, item, done| {
            assign(total, f(payload(read(total)), item));
            exit_unless(is_some(total), done);
        })
    }

    pub fn reduce(self, f: impl Fn(Val<T>, Val<T>) -> Val<T>) -> Val<Option<T>> {
        self.fold(none(), |total, item| {
            some(branch(is_some(total), || f(payload(total), item), || item))
        })
    }

    pub fn for_each(self, f: impl Fn(Val<T>) -> Val<()>) -> Val<()> {
        self.fold(().pack(), |_, item| f(item))
    }

    pub fn next(self) -> Val<Option<T>> {
        let (found, stream) = (variable(none()), self.0.stream());
        let item = stream.next(begin_scope(), End::Front);
        assign(found, some(item.retype()));
        end();
        read(found)
    }

    pub fn next_back(self) -> Val<Option<T>> {
        self.rev().next()
    }

    pub fn nth(self, n: Val<usize>) -> Val<Option<T>> {
        self.skip(n).next()
    }

    pub fn last(self) -> Val<Option<T>> {
        self.fold(none(), |_, item| some(item))
    }

    pub fn find_map<U: Element>(self, f: impl Fn(Val<T>) -> Val<Option<U>>) -> Val<Option<U>> {
        self.accumulate(none(), |found, item, done| {
            let result = f(item);
            when(is_some(result).term(), || {
                assign(found, some(payload(result)));
                done.exit();
            });
        })
    }

    pub fn find(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<T>> {
        self.find_map(|item| option(wanted(item).term(), item))
    }

    pub fn rfind(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<T>> {
        self.rev().find(wanted)
    }

    pub fn position(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<usize>> {
        self.enumerate().find(|pair| wanted(pair.part(1))).part(0)
    }

    pub fn rposition(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<usize>> {
        self.enumerate().rfind(|pair| wanted(pair.part(1))).part(0)
    }

    pub fn any(self, test: impl Fn(Val<T>) -> Val<bool>) -> Val<bool> {
        is_some(self.find(test))
    }

    pub fn all(self, test: impl Fn(Val<T>) -> Val<bool>) -> Val<bool> {
        !self.any(|item| !test(item))
    }

    pub fn count(self) -> Val<usize> {
        match &self.0 {
            Items::Positions(items) if !items.runs_closure => {
                // The last item of `start..` can overflow.
                when(!items.count.is(0), || {
                    items.get(items.count - items.count.like(1), begin_scope(), End::Front);
                    end();
                });
                Val::from_number(items.count)
            }
            _ => self.fold(Val::constant(&0), |count, _| count.wrapping_add(Val::constant(&1))),
        }
    }

    /// Rust has this only where there are positions.
    pub fn len(self) -> Val<usize> {
        match &self.0 {
            Items::Positions(items) if !items.has_gaps => Val::from_number(items.count),
            _ => self.count(),
        }
    }

    pub fn min_by(self, order: impl Fn(Val<T>, Val<T>) -> Val<Ordering>) -> Val<Option<T>> {
        self.reduce(|a, b| select(order(a, b).is_gt(), b, a))
    }

    pub fn max_by(self, order: impl Fn(Val<T>, Val<T>) -> Val<Ordering>) -> Val<Option<T>> {
        self.reduce(|a, b| select(order(a, b).is_gt(), a, b))
    }

    pub fn min_by_key<K: Ordered>(self, key: impl Fn(Val<T>) -> Val<K>) -> Val<Option<T>> {
        self.by_key(key, |earlier, later| lt(later, earlier))
    }

    pub fn max_by_key<K: Ordered>(self, key: impl Fn(Val<T>) -> Val<K>) -> Val<Option<T>> {
        self.by_key(key, |earlier, later| !lt(later, earlier))
    }

    fn by_key<K: Element>(
        self,
        key: impl Fn(Val<T>) -> Val<K>,
        later_wins: fn(Val<K>, Val<K>) -> Val<bool>,
    ) -> Val<Option<T>> {
        let keyed = self.map(|item| (item, key(item)).pack());
        let best =
            keyed.reduce(|a, b| select(later_wins(a.part(T::SCALARS), b.part(T::SCALARS)), b, a));
        best.part(0)
    }

    pub fn eq(self, other: Iter<T>) -> Val<bool>
    where
        T: Equal,
    {
        let other = other.0.stream();
        let next = || Iter::<T>::from(other.clone()).next();
        and(self.all(|item| eq(some(item), next())), || !is_some(next()))
    }
}

impl<T: Ordered> Iter<'_, T> {
    pub fn min(self) -> Val<Option<T>> {
        self.reduce(T::least)
    }

    pub fn max(self) -> Val<Option<T>> {
        self.reduce(T::greatest)
    }

    pub fn is_sorted(self) -> Val<bool> {
        let earlier = variable(none());
        self.all(|item| {
            let before = read(earlier);
            assign(earlier, some(item));
            branch(is_some(before), || le(payload(before), item), || Val::constant(&true))
        })
    }
}

impl<T: Arithmetic> Iter<'_, T> {
    pub fn sum(self, at: At) -> Val<T> {
        self.total(at, Op::Add)
    }

    pub fn product(self, at: At) -> Val<T> {
        self.total(at, const { Total::product_of::<T>() })
    }

    fn total(self, at: At, op: Op) -> Val<T> {
        let total = Total::of::<T>(op, false);
        let kept = Vec::from_iter(total.of_none().map(Var::new));
        let current = || Vec::from_iter(kept.iter().map(|scalar| scalar.get()));
        let each = self.begin();
        let next = located(at, || total.with_item(&current(), &each.item.terms()));
        kept.iter().zip(next).for_each(|(scalar, next)| scalar.set(next));
        each.end();
        Val::from_terms(total.narrowed(&current()))
    }
}
