//! Iterators inside a closure: their sources, and the typed shell over `Positions`.

use std::marker::PhantomData;
use std::rc::Rc;

use super::builder::{self, Term, statement};
use super::control::{At, begin_else, begin_loop, begin_scope, branch, end, exit_unless, located};
use super::element::{Arithmetic, Element, Int, Staged};
use super::flatten::Flattened;
use super::methods::option::{is_some, none, payload, some};
use super::operator::check_overflow;
use super::place::{assign, variable};
use super::positions::{End, Positions};
use super::sequence::Indexed;
use super::term::{Label, Var, when};
use super::total::Total;
use super::value::{Untyped, Val, never, read};
use super::witness::cloned;
use crate::error::FaultKind;
use crate::ir::{Inst, Op, Ty};

pub struct Iter<'a, T>(Positions<'a>, PhantomData<T>);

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

fn begin(items: &Positions) -> ForLoop<()> {
    let position = Var::new(items.count.like(0));
    let exit = begin_loop();
    let current = position.get();
    when(!current.lt(items.count), || {
        items.exhaust(End::Front);
        exit.exit();
    });
    let next = begin_scope();
    ForLoop { item: items.get(current, next, End::Front), exit, next, position }
}

fn typed<T>(positions: Positions<'_>) -> Iter<'_, T> {
    Iter(positions, PhantomData)
}

fn offset(start: Term, position: Term) -> Untyped {
    Val::from_term(match start.as_constant() {
        Some(0) => position.cast(start.ty),
        _ => start + position,
    })
}

pub fn range<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    typed(half_open(start.term(), end.term()))
}

fn half_open<'a>(start: Term, end: Term) -> Positions<'a> {
    let count = match start.as_constant() {
        Some(0) if !start.ty.is_signed_int() => end,
        _ => start.lt(end).select(end - start, start.like(0)).unsigned(),
    };
    let count = count.cast(if start.ty.bits() > 32 { Ty::U64 } else { Ty::U32 });
    Positions::counted(count, Rc::new(move |position| offset(start, position)))
}

pub fn range_inclusive<'a, T: Int>(start: Val<T>, end: Val<T>) -> Iter<'a, T> {
    typed(closed(start.term(), end.term()))
}

fn closed<'a>(start: Term, end: Term) -> Positions<'a> {
    let last = (end - start).unsigned().cast(if start.ty.bits() > 16 { Ty::U64 } else { Ty::U32 });
    Positions::through(start.le(end), last, Rc::new(move |position| offset(start, position)))
}

pub fn range_from<'a, T: Int>(at: At, start: Val<T>) -> Iter<'a, T> {
    typed(endless(at, start.term()))
}

/// As in std, the next value is computed before one is given, so the largest overflows.
fn endless<'a>(at: At, start: Term) -> Positions<'a> {
    let room = move || (Term::constant(start.ty, start.ty.max_bits()) - start).unsigned();
    let get = move |position: Term| {
        located(at, || check_overflow(|| room().cast(Ty::U64).le(position)));
        offset(start, position)
    };
    Positions::counted(Term::constant(Ty::U64, u64::MAX), Rc::new(get))
}

pub fn items_mut<'a, S: Indexed>(whole: Val<S>) -> Iter<'a, S::Item> {
    let sequence = S::sequence(whole);
    let len = sequence.len;
    typed(Positions::counted(len, Rc::new(move |position| sequence.at(position.cast(Ty::USIZE)))))
}

pub fn items<'a, S: Indexed>(whole: Val<S>) -> Iter<'a, S::Item> {
    typed(items_mut(whole).0.adapt(Rc::new(|item, _, _| read(item))))
}

fn every_nth<'a>(items: Positions<'a>, at: At, step: Term) -> Positions<'a> {
    if step.as_constant().is_some_and(|step| (1..1 << 32).contains(&step)) {
        return items.step_by(step);
    }
    located(at, || step.is(0).fault_if(FaultKind::InvalidArgument));
    items.widened().step_by(step)
}

impl<'a, T: Element> Iter<'a, T> {
    pub fn map<U>(self, f: impl Fn(Val<T>) -> Val<U> + 'a) -> Iter<'a, U> {
        typed(self.0.with_closure().adapt(Rc::new(move |item, _, _| f(item.retype()).untyped())))
    }

    pub fn filter(self, keep: impl Fn(Val<T>) -> Val<bool> + 'a) -> Self {
        typed(self.0.adapt(Rc::new(move |item, _, skip| {
            exit_unless(keep(item.retype()), skip);
            item
        })))
    }

    pub fn copied(self) -> Self {
        self
    }

    pub fn cloned(self) -> Self {
        cloned(never::<T>());
        self
    }

    pub fn enumerate(self) -> Iter<'a, (usize, T)> {
        let numbered = |item, position: Term, _| {
            Val::concat(&[Val::from_term(position.cast(Ty::USIZE)), item])
        };
        typed(self.0.adapt(Rc::new(numbered)))
    }

    pub fn zip<U: Element>(self, other: Iter<'a, U>) -> Iter<'a, (T, U)> {
        typed(self.0.zip(other.0))
    }

    pub fn rev(self) -> Self {
        typed(self.0.rev())
    }

    pub fn step_by(self, at: At, step: Val<usize>) -> Self {
        typed(every_nth(self.0, at, step.term()))
    }

    pub fn take(self, n: Val<usize>) -> Self {
        typed(self.0.take(n.term()))
    }

    pub fn skip(self, n: Val<usize>) -> Self {
        typed(self.0.skip(n.term()))
    }

    pub fn begin(self) -> ForLoop<T> {
        let ForLoop { item, exit, next, position } = begin(&self.0);
        ForLoop { item: item.retype(), exit, next, position }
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
        let (source, item) = (self.0.widened(), variable(none()));
        let position = position.cast(Ty::U64);
        let mut may_skip = false;
        when(position.lt(source.count), || {
            let skip = begin_scope();
            assign(item, some(source.get(position, skip, End::Front).retype::<T>()));
            may_skip = skip.is_exited();
            end();
            begin_else();
            source.exhaust(End::Front);
        });
        // Without a filter the result's length is known before its items are.
        let item = if may_skip { read(item) } else { some(payload(read(item))) };
        (Val::<usize>::from_number(source.count), item).pack().retype()
    }

    pub fn count(self) -> Val<usize> {
        self.fold(Val::constant(&0), |count, _| count.wrapping_add(Val::constant(&1)))
    }
}

impl<T: Arithmetic> Iter<'_, T> {
    pub fn sum(self, at: At) -> Val<T> {
        self.total(at, Op::Add)
    }

    pub fn product(self, at: At) -> Val<T> {
        self.total(at, Op::Mul)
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

impl<T: Int> Iter<'_, T> {
    pub fn min(self) -> Val<Option<T>> {
        self.reduce(|a, b| a.min(b))
    }

    pub fn max(self) -> Val<Option<T>> {
        self.reduce(|a, b| a.max(b))
    }
}
