//! Iterators inside a closure. Each is a count, and a way to get the item at a position.

use std::rc::Rc;

use super::builder::{self, Term, statement};
use super::control::{At, begin_loop, begin_scope, branch, end, exit_unless, located};
use super::element::{Arithmetic, Element, Int, Staged};
use super::flatten::Flattened;
use super::methods::option::{is_some, none, payload, some};
use super::place::{assign, variable};
use super::sequence::Indexed;
use super::term::{Label, Var, when};
use super::value::{Val, never, read};
use crate::error::FaultKind;
use crate::ir::{Inst, Op, Ty};

/// The macro refuses what needs positions after a `filter`, which leaves gaps.
pub struct Iter<'a, T> {
    /// Unsigned, and saturated for a range over all 64-bit integers.
    count: Term,
    /// The last position, if there is one.
    last: Term,
    /// Gives the item at a position, or exits the label to leave it out.
    get: Rc<dyn Fn(Term, Label) -> Val<T> + 'a>,
}

/// A `for` loop whose body is being staged.
pub struct ForLoop<T> {
    pub item: Val<T>,
    pub exit: Label,
    pub next: Label,
    position: Var,
}

impl<T> ForLoop<T> {
    pub fn end(self) {
        end();
        let position = self.position.get();
        self.position.set(position + position.like(1));
        statement(Inst::End);
    }
}

fn counted<'a, T>(count: Term, get: impl Fn(Term, Label) -> Val<T> + 'a) -> Iter<'a, T> {
    Iter { count, last: count - count.like(1), get: Rc::new(get) }
}

fn offset_from<T: Int>(start: Term) -> impl Fn(Term, Label) -> Val<T> {
    move |position, _| match start.as_constant() {
        Some(0) => Val::from_number(position),
        _ => Val::from_term(start + position),
    }
}

pub fn range<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    let (start, end) = (start.term(), end.term());
    let count = match start.as_constant() {
        Some(0) if !T::TY.is_signed_int() => end,
        _ => start.lt(end).select(end - start, start.like(0)).unsigned(),
    };
    counted(count.cast(if T::TY.bits() > 32 { Ty::U64 } else { Ty::U32 }), offset_from(start))
}

pub fn range_inclusive<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    let (start, end) = (start.term(), end.term());
    let last = (end - start).unsigned().cast(if T::TY.bits() > 16 { Ty::U64 } else { Ty::U32 });
    Iter { count: count_through(start.le(end), last), last, get: Rc::new(offset_from(start)) }
}

pub fn range_from<'a, T: Int>(start: Val<T>) -> Iter<'a, T> {
    range_inclusive(start, Val::constant(&T::max_value()))
}

fn count_through(has_items: Term, last: Term) -> Term {
    has_items.select(last + last.ne(last.like(-1)), last.like(0))
}

pub fn items_mut<'a, S: Indexed>(whole: Val<S>) -> Iter<'a, S::Item> {
    let sequence = S::sequence(whole);
    counted(sequence.len, move |position, _| sequence.at(position.cast(Ty::USIZE)))
}

pub fn items<'a, S: Indexed>(whole: Val<S>) -> Iter<'a, S::Item> {
    items_mut(whole).map(read)
}

impl<'a, T: Element> Iter<'a, T> {
    fn adapt<U>(self, adapt: impl Fn(Val<T>, Term, Label) -> Val<U> + 'a) -> Iter<'a, U> {
        let Iter { count, last, get } = self;
        let get = Rc::new(move |position, skip| adapt(get(position, skip), position, skip));
        Iter { count, last, get }
    }

    fn reorder(self, count: Term, last: Term, source: impl Fn(Term) -> Term + 'a) -> Self {
        let get = Rc::new(move |position, skip| (self.get)(source(position), skip));
        Iter { count, last, get }
    }

    /// Counts in 64 bits from here on.
    fn widened(self) -> Self {
        let (count, last, ty) = (self.count.cast(Ty::U64), self.last.cast(Ty::U64), self.count.ty);
        self.reorder(count, last, move |position| position.cast(ty))
    }

    pub fn map<U>(self, f: impl Fn(Val<T>) -> Val<U> + 'a) -> Iter<'a, U> {
        self.adapt(move |item, _, _| f(item))
    }

    pub fn filter(self, keep: impl Fn(Val<T>) -> Val<bool> + 'a) -> Self {
        self.adapt(move |item, _, skip| {
            exit_unless(keep(item), skip);
            item
        })
    }

    pub fn copied(self) -> Self {
        self
    }

    pub fn cloned(self) -> Self {
        self
    }

    pub fn enumerate(self) -> Iter<'a, (usize, T)> {
        self.adapt(|item, position, _| (Val::<usize>::from_number(position), item).pack())
    }

    pub fn zip<U: Element>(self, other: Iter<'a, U>) -> Iter<'a, (T, U)> {
        let (left, right) = (self.widened(), other.widened());
        counted(left.count.binary(Op::Min, right.count), move |position, skip| {
            ((left.get)(position, skip), (right.get)(position, skip)).pack()
        })
    }

    pub fn rev(self) -> Self {
        let (count, last) = (self.count, self.last);
        self.reorder(count, last, move |position| last - position)
    }

    pub fn step_by(self, at: At, step: Val<usize>) -> Self {
        let step = step.term();
        let is_small = step.as_constant().is_some_and(|step| (1..1 << 32).contains(&step));
        if !is_small {
            located(at, || step.is(0).fault_if(FaultKind::InvalidArgument));
        }
        let source = if is_small { self } else { self.widened() };
        let last = source.last / step;
        let count = count_through(!source.count.is(0), last);
        source.reorder(count, last, move |position| position * step)
    }

    pub fn take(self, n: Val<usize>) -> Self {
        let source = self.widened();
        let count = source.count.binary(Op::Min, n.term().cast(Ty::U64));
        source.reorder(count, count - count.like(1), |position| position)
    }

    pub fn skip(self, n: Val<usize>) -> Self {
        let (source, n) = (self.widened(), n.term().cast(Ty::U64));
        let last = source.last - n;
        let count = count_through(!source.count.is(0) & n.le(source.last), last);
        source.reorder(count, last, move |position| position + n)
    }

    pub fn begin(self) -> ForLoop<T> {
        let position = Var::new(self.count.like(0));
        let exit = begin_loop();
        let current = position.get();
        exit.exit_if(!current.lt(self.count));
        let next = begin_scope();
        ForLoop { item: (self.get)(current, next), exit, next, position }
    }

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

    pub fn reduce(self, f: impl Fn(Val<T>, Val<T>) -> Val<T>) -> Val<Option<T>> {
        self.fold(none(), |total, item| {
            some(branch(is_some(total), || f(payload(total), item), || item))
        })
    }

    pub fn for_each(self, f: impl Fn(Val<T>) -> Val<()>) -> Val<()> {
        self.fold(().pack(), |_, item| f(item))
    }

    pub fn find(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<T>> {
        self.accumulate(none(), |found, item, done| {
            when(wanted(item).term(), || {
                assign(found, some(item));
                done.exit();
            });
        })
    }

    pub fn position(self, wanted: impl Fn(Val<T>) -> Val<bool>) -> Val<Option<usize>> {
        let found = self.enumerate().find(|pair| wanted(pair.named_part("1")));
        found.part(0)
    }

    pub fn any(self, test: impl Fn(Val<T>) -> Val<bool>) -> Val<bool> {
        is_some(self.find(test))
    }

    pub fn all(self, test: impl Fn(Val<T>) -> Val<bool>) -> Val<bool> {
        !self.any(|item| !test(item))
    }

    /// Ends a closure of `flat_map`: the count, and the item at the position that is asked for.
    pub fn flatten(self) -> Val<Flattened<T>> {
        let Some(position) = builder::with(|builder| builder.position) else {
            builder::refuse(
                "it returns an iterator, which only `flat_map` takes; end it in `sum` or `fold`",
            );
            return never();
        };
        let (source, item) = (self.widened(), variable(none()));
        let position = position.cast(Ty::U64);
        when(position.lt(source.count), || {
            let skip = begin_scope();
            assign(item, some((source.get)(position, skip)));
            end();
        });
        (Val::<usize>::from_number(source.count), read(item)).pack().retype()
    }

    pub fn count(self) -> Val<usize> {
        self.fold(Val::constant(&0), |count, _| count + Val::constant(&1))
    }
}

impl<T: Arithmetic> Iter<'_, T> {
    pub fn sum(self) -> Val<T> {
        self.fold(Val::constant(&T::empty_sum()), T::sum_of)
    }

    pub fn product(self) -> Val<T> {
        self.fold(Val::constant(&T::empty_product()), T::product_of)
    }
}

impl<T: Int> Iter<'_, T> {
    pub fn min(self) -> Val<Option<T>> {
        self.reduce(|a, b| a.min(b))
    }

    pub fn max(self) -> Val<Option<T>> {
        self.reduce(|a, b| a.max(b))
    }
}
