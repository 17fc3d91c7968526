//! An iterator inside a closure whose items must come in turn, untyped.
//!
//! A step gives an item, or leaves with none for this round, or ends the iterator. So a `filter` adds
//! no loop, and each adaptor stages its source once. Its state is in variables, which are declared
//! where it is made.

use std::cell::Cell;
use std::rc::Rc;

use super::positions::{End, Positions};
use crate::element::Describe;
use crate::ir::{Inst, Ty};
use crate::stage::builder;
use crate::stage::control::{begin_loop, begin_scope, end};
use crate::stage::place::{assign, declare, place_of};
use crate::stage::term::{Label, Term, Var, when};
use crate::stage::value::{Untyped, Val, read};

#[derive(Clone, Copy)]
pub struct Exits {
    pub done: Label,
    pub skip: Label,
}

#[derive(Clone)]
pub struct Stream<'a>(Rc<dyn Fn(Exits, End) -> Untyped + 'a>);

/// The positions that are left.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub first: Var,
    pub left: Var,
}

impl Cursor {
    pub fn over(items: &Positions) -> Cursor {
        Cursor { first: Var::new(items.count.like(0)), left: Var::new(items.count) }
    }
}

fn flag(initial: bool) -> Var {
    Var::new(Term::flag(initial))
}

fn count_down(counter: Var) {
    let count = counter.get();
    counter.set(count - count.like(1));
}

impl<'a> Stream<'a> {
    pub fn new(step: impl Fn(Exits, End) -> Untyped + 'a) -> Self {
        builder::with(|builder| builder.handles.may_escape = true);
        Stream(Rc::new(step))
    }

    pub fn forward(step: impl Fn(Exits) -> Untyped + 'a) -> Self {
        Stream::new(move |exits, from| {
            if from == End::Back {
                builder::refuse(
                    "it takes an iterator from the back that only goes forward; reverse its source",
                );
            }
            step(exits)
        })
    }

    pub fn at(items: Positions<'a>, Cursor { first, left }: Cursor) -> Self {
        Stream::new(move |Exits { done, skip }, from| {
            let (start, count) = (first.get(), left.get());
            when(count.is(0), || {
                items.exhaust(from);
                done.exit();
            });
            count_down(left);
            if from == End::Back {
                return items.get(start + left.get(), skip, from);
            }
            first.set(start + start.like(1));
            items.get(start, skip, from)
        })
    }

    pub fn step(&self, exits: Exits, from: End) -> Untyped {
        (self.0)(exits, from)
    }

    /// Steps until there is an item.
    pub fn next(&self, done: Label, from: End) -> Untyped {
        let (found, skip) = (begin_loop(), begin_scope());
        let item = self.step(Exits { done, skip }, from);
        match skip.is_exited() {
            true => found.exit(),
            false => builder::with(|it| it.closure.function.body[found.0.index()].1 = Inst::Scope),
        }
        end();
        end();
        item
    }

    pub fn rev(self) -> Self {
        Stream::new(move |exits, from| self.step(exits, from.other()))
    }

    /// Changes each item, given the label that leaves it out.
    pub fn adapt(self, adapt: Rc<dyn Fn(Untyped, Label) -> Untyped + 'a>) -> Self {
        Stream::new(move |exits, from| adapt(self.step(exits, from), exits.skip))
    }

    /// As `adapt`, where the label ends the iterator.
    pub fn adapt_while(self, adapt: Rc<dyn Fn(Untyped, Label) -> Untyped + 'a>) -> Self {
        Stream::forward(move |exits| adapt(self.step(exits, End::Front), exits.done))
    }

    /// It gives nothing more once it has ended.
    pub fn fuse(self) -> Self {
        let is_over = flag(false);
        Stream::new(move |exits, from| {
            let (found, done) = (begin_scope(), begin_scope());
            done.exit_if(is_over.get());
            let item = self.step(Exits { done, ..exits }, from);
            found.exit();
            end();
            is_over.set(Term::flag(true));
            exits.done.exit();
            end();
            item
        })
    }

    pub fn skip_while(self, skips: Rc<dyn Fn(Untyped) -> Term + 'a>) -> Self {
        let is_skipping = flag(true);
        Stream::forward(move |exits| {
            let item = self.step(exits, End::Front);
            when(is_skipping.get(), || {
                exits.skip.exit_if(skips(item));
                is_skipping.set(Term::flag(false));
            });
            item
        })
    }

    pub fn enumerate(self) -> Self {
        let count = Var::new(Term::index(0));
        Stream::forward(move |exits| {
            let (item, position) = (self.step(exits, End::Front), count.get());
            count.set(position + position.like(1));
            Val::concat(&[Val::from_term(position), item])
        })
    }

    pub fn take(self, n: Term) -> Self {
        let left = Var::new(n);
        Stream::forward(move |exits| {
            exits.done.exit_if(left.get().is(0));
            let item = self.step(exits, End::Front);
            count_down(left);
            item
        })
    }

    /// Leaves out `first` items, and then `gap` after each that it gives.
    pub fn pass_over(self, first: Term, gap: Term) -> Self {
        let left = Var::new(first);
        Stream::forward(move |exits| {
            let item = self.step(exits, End::Front);
            when(!left.get().is(0), || {
                count_down(left);
                exits.skip.exit();
            });
            left.set(gap);
            item
        })
    }

    pub fn zip(self, other: Self) -> Self {
        Stream::forward(move |exits| {
            Untyped::concat(&[self.step(exits, End::Front), other.next(exits.done, End::Front)])
        })
    }

    pub fn chain(self, other: Self, item: Describe) -> Self {
        let sides = [self.fuse(), other.fuse()];
        Stream::new(move |exits, from| {
            let [near, far] = if from == End::Front { [0, 1] } else { [1, 0] }.map(|it| &sides[it]);
            let (result, found, done) = (place_of(declare(item)), begin_scope(), begin_scope());
            assign(result, near.step(Exits { done, ..exits }, from));
            found.exit();
            end();
            assign(result, far.step(exits, from));
            end();
            read(result)
        })
    }

    pub fn flat_map(self, inner: Rc<dyn Fn(Untyped) -> Stream<'a> + 'a>) -> Self {
        let (needs_inner, is_staged) = (flag(true), Cell::new(false));
        Stream::new(move |exits, from| {
            // The inner iterator's variables belong to this one place.
            if is_staged.replace(true) {
                builder::refuse("it takes from a `flat_map` in two places; use one loop");
            }
            builder::statement(Inst::If(needs_inner.get().value));
            let inner = inner(self.step(exits, from));
            needs_inner.set(Term::flag(false));
            end();
            let (found, done) = (begin_scope(), begin_scope());
            let item = inner.step(Exits { done, ..exits }, from);
            found.exit();
            end();
            needs_inner.set(Term::flag(true));
            exits.skip.exit();
            end();
            item
        })
    }
}

/// Either form of an iterator. It has positions for as long as it can, since those give plain loops.
#[derive(Clone)]
pub enum Items<'a> {
    Positions(Positions<'a>),
    Stream(Stream<'a>),
}

impl<'a> Items<'a> {
    pub fn stream(self) -> Stream<'a> {
        match self {
            Items::Positions(items) => Stream::at(items.clone(), Cursor::over(&items)),
            Items::Stream(stream) => stream,
        }
    }

    /// An adaptor that needs each item's position, in its two forms.
    fn counting(
        self,
        of_positions: impl FnOnce(Positions<'a>) -> Positions<'a>,
        of_stream: impl FnOnce(Stream<'a>) -> Stream<'a>,
    ) -> Self {
        match self {
            Items::Positions(items) if !items.has_gaps => Items::Positions(of_positions(items)),
            other => Items::Stream(of_stream(other.stream())),
        }
    }

    /// Changes each item by code of the user's, which with `leaves_gaps` may exit the label.
    pub fn adapt(
        self,
        leaves_gaps: bool,
        adapt: Rc<dyn Fn(Untyped, Label) -> Untyped + 'a>,
    ) -> Self {
        match self {
            Items::Positions(mut items) => {
                items.has_gaps |= leaves_gaps;
                Items::Positions(
                    items.with_closure().adapt(Rc::new(move |item, _, skip| adapt(item, skip))),
                )
            }
            Items::Stream(stream) => Items::Stream(stream.adapt(adapt)),
        }
    }

    pub fn rev(self) -> Self {
        match self {
            Items::Positions(items) => Items::Positions(items.rev()),
            Items::Stream(stream) => Items::Stream(stream.rev()),
        }
    }

    pub fn enumerate(self) -> Self {
        let numbered = |item, position: Term, _| {
            Val::concat(&[Val::from_term(position.cast(Ty::USIZE)), item])
        };
        self.counting(|items| items.adapt(Rc::new(numbered)), Stream::enumerate)
    }

    pub fn take(self, n: Term) -> Self {
        self.counting(|items| items.take(n), |stream| stream.take(n))
    }

    pub fn skip(self, n: Term) -> Self {
        self.counting(|items| items.skip(n), |stream| stream.pass_over(n, n.like(0)))
    }

    /// `step` is not 0.
    pub fn step_by(self, step: Term) -> Self {
        let is_narrow = step.as_constant().is_some_and(|step| step < 1 << 32);
        self.counting(
            |items| if is_narrow { items } else { items.widened() }.step_by(step),
            |stream| stream.pass_over(step.like(0), step - step.like(1)),
        )
    }

    pub fn zip(self, other: Self) -> Self {
        match (self, other) {
            (Items::Positions(a), Items::Positions(b)) if !a.has_gaps && !b.has_gaps => {
                Items::Positions(a.zip(b))
            }
            (a, b) => Items::Stream(a.stream().zip(b.stream())),
        }
    }

    pub fn cycle(self) -> Self {
        self.counting(Positions::cycle, |stream| {
            builder::refuse("it has `cycle` after a `filter` or the like; write a loop");
            stream
        })
    }
}
