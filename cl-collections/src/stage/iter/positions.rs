//! An iterator inside a closure, untyped: a count, and a way to get the item at a position.
//!
//! std's adaptors run an earlier closure on the items that they pass over, and so do these. Where
//! that closure has no effect and cannot fault, pruning removes the loops that do so.

use std::rc::Rc;

use crate::ir::{Op, Ty};
use crate::stage::control::{begin_scope, end};
use crate::stage::term::{Label, Term, Var, forever, when};
use crate::stage::value::Untyped;

/// The end that an iterator is consumed from.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Front,
    Back,
}

impl End {
    pub fn other(self) -> End {
        if self == End::Front { End::Back } else { End::Front }
    }
}

#[derive(Clone)]
pub struct Positions<'a> {
    /// Unsigned, and saturated for a range over all 64-bit integers.
    pub count: Term,
    /// The last position, if there is one.
    last: Term,
    /// Gives the item at a position, or exits the label to leave it out.
    get: Rc<dyn Fn(Term, Label, End) -> Untyped + 'a>,
    /// What finding that no item is left does.
    exhaust: Rc<dyn Fn(End) + 'a>,
    pub runs_closure: bool,
    /// Whether it can leave items out. Only `adapt` and `rev` work on it then.
    pub has_gaps: bool,
}

type Around<'a> = Rc<dyn Fn(&dyn Fn() -> Untyped) -> Untyped + 'a>;

fn count_through(has_items: Term, last: Term) -> Term {
    has_items.select(last + last.ne(last.like(-1)), last.like(0))
}

fn before(count: Term) -> Term {
    count - count.like(1)
}

impl<'a> Positions<'a> {
    pub fn counted(count: Term, get: Rc<dyn Fn(Term) -> Untyped + 'a>) -> Self {
        let get = Rc::new(move |position, _, _| get(position));
        Positions {
            count,
            last: before(count),
            get,
            exhaust: Rc::new(|_| {}),
            runs_closure: false,
            has_gaps: false,
        }
    }

    pub fn through(has_items: Term, last: Term, get: Rc<dyn Fn(Term) -> Untyped + 'a>) -> Self {
        Positions { last, ..Positions::counted(count_through(has_items, last), get) }
    }

    pub fn get(&self, position: Term, skip: Label, from: End) -> Untyped {
        (self.get)(position, skip, from)
    }

    pub fn exhaust(&self, from: End) {
        (self.exhaust)(from);
    }

    /// Changes each item, given its position and the label that leaves it out.
    pub fn adapt(self, adapt: Rc<dyn Fn(Untyped, Term, Label) -> Untyped + 'a>) -> Self {
        let source = self.get.clone();
        let get = move |position, skip, from| adapt(source(position, skip, from), position, skip);
        Positions { get: Rc::new(get), ..self }
    }

    /// Has `around` get each item.
    pub fn around(self, around: Around<'a>) -> Self {
        let source = self.get.clone();
        Positions {
            get: Rc::new(move |position, skip, from| around(&|| source(position, skip, from))),
            ..self
        }
    }

    /// Notes that getting an item now runs code of the user's.
    pub fn with_closure(self) -> Self {
        Positions { runs_closure: true, ..self }
    }

    /// If `condition` holds, gets and drops `count` items, from the one at `first` on.
    fn pass_over(&self, condition: Term, (first, count): (Term, Term), from: End) {
        if !self.runs_closure {
            return;
        }
        when(condition, || {
            let passed = Var::new(count.like(0));
            forever(|done| {
                let offset = passed.get();
                done.exit_if(offset.eq(count));
                passed.set(offset + offset.like(1));
                let position = if from == End::Front { first + offset } else { first - offset };
                self.get(position, begin_scope(), from);
                end();
            });
        });
    }

    /// The result of an adaptor, whose functions are given this iterator.
    fn rearranged(
        self,
        (count, last): (Term, Term),
        get: impl Fn(&Self, Term, Label, End) -> Untyped + 'a,
        exhaust: impl Fn(&Self, End) + 'a,
    ) -> Self {
        let (source, Positions { runs_closure, has_gaps, .. }) = (self.clone(), &self);
        let (runs_closure, has_gaps) = (*runs_closure, *has_gaps);
        let get = Rc::new(move |position, skip, from| get(&source, position, skip, from));
        let exhaust = Rc::new(move |from| exhaust(&self, from));
        Positions { count, last, get, exhaust, runs_closure, has_gaps }
    }

    /// So many positions from `first` on, which are known to be there.
    pub fn window(self, first: Term, count: Term) -> Self {
        let get =
            move |source: &Self, position, skip, from| source.get(first + position, skip, from);
        self.rearranged((count, before(count)), get, Self::exhaust)
    }

    pub fn cycle(self) -> Self {
        let source = self.widened();
        let (period, none) = (source.count, source.count.like(0));
        let count = period.is(0).select(none, none.like(-1));
        let get =
            move |source: &Self, position, skip, from| source.get(position % period, skip, from);
        source.rearranged((count, before(count)), get, Self::exhaust)
    }

    /// Counts in 64 bits from here on.
    pub fn widened(self) -> Self {
        let size = (self.count.cast(Ty::U64), self.last.cast(Ty::U64));
        let get = |source: &Self, position: Term, skip, from| {
            source.get(position.cast(source.count.ty), skip, from)
        };
        self.rearranged(size, get, Self::exhaust)
    }

    pub fn rev(self) -> Self {
        let (count, last) = (self.count, self.last);
        self.rearranged(
            (count, last),
            move |source, position, skip, from: End| {
                source.get(last - position, skip, from.other())
            },
            move |source, from: End| source.exhaust(from.other()),
        )
    }

    /// std does not say whether it gets the items that the longer side has over, and this does not.
    pub fn zip(self, other: Self) -> Self {
        let (left, right) = (self.widened(), other.widened());
        let count = left.count.binary(Op::Min, right.count);
        let runs_closure = left.runs_closure || right.runs_closure;
        let get = move |left: &Self, position, skip, from| {
            Untyped::concat(&[left.get(position, skip, from), right.get(position, skip, from)])
        };
        Positions { runs_closure, ..left.rearranged((count, before(count)), get, |_, _| {}) }
    }

    /// `step` is not 0, and fits the count's type.
    pub fn step_by(self, step: Term) -> Self {
        let (step, has_items) = (step.cast(self.count.ty), !self.count.is(0));
        let (last, gap) = (self.last / step, before(step));
        let tail = self.last - last * step;
        let get = move |source: &Self, position: Term, skip, from| {
            let wanted = position * step;
            if from == End::Front {
                source.pass_over(!position.is(0), (wanted - gap, gap), from);
            } else {
                let later = position.eq(last).select(tail, gap);
                source.pass_over(Term::flag(true), (wanted + later, later), from);
            }
            source.get(wanted, skip, from)
        };
        let exhaust = move |source: &Self, from| {
            if from == End::Front {
                source.pass_over(has_items, (last * step + step.like(1), tail), from);
            }
            source.exhaust(from);
        };
        self.rearranged((count_through(has_items, last), last), get, exhaust)
    }

    pub fn take(self, n: Term) -> Self {
        let (source, n) = (self.widened(), n.cast(Ty::U64));
        let count = source.count.binary(Op::Min, n);
        let get = move |source: &Self, position: Term, skip, from| {
            if from == End::Back {
                let surplus = (source.last, source.count - count);
                source.pass_over(position.eq(before(count)), surplus, from);
            }
            source.get(position, skip, from)
        };
        let exhaust = move |source: &Self, from| when(count.lt(n), || source.exhaust(from));
        source.rearranged((count, before(count)), get, exhaust)
    }

    pub fn skip(self, n: Term) -> Self {
        let (source, n) = (self.widened(), n.cast(Ty::U64));
        let last = source.last - n;
        let count = count_through(!source.count.is(0) & n.le(source.last), last);
        let get = move |source: &Self, position: Term, skip, from| {
            if from == End::Front {
                source.pass_over(position.is(0), (n.like(0), n), from);
            }
            source.get(position + n, skip, from)
        };
        let exhaust = move |source: &Self, from| {
            if from == End::Front {
                source.pass_over(count.is(0), (n.like(0), source.count), from);
                source.exhaust(from);
            }
        };
        source.rearranged((count, last), get, exhaust)
    }
}
