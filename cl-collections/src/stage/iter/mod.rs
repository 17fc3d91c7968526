//! Iterators inside a closure: the typed shell over `Items`.

mod consumers;
mod positions;
pub mod sources;
pub mod stored;
mod stream;
pub mod twins;

use std::marker::PhantomData;
use std::rc::Rc;

use self::positions::{End, Positions};
use self::sources::Iterable;
use self::stored::copyable;
use self::stream::{Exits, Items, Stream};
use super::builder::{self, Wanted};
use super::control::{At, begin_else, begin_loop, begin_scope, end, exit_unless, located};
use super::flatten::Flattened;
use super::methods::option::{is_some, none, payload, some};
use super::place::{assign, variable};
use super::term::{Label, Term, Var, when};
use super::value::{Untyped, Val, never, read};
use super::witness::cloned;
use super::{Element, Staged};
use crate::error::FaultKind;
use crate::ir::Ty;

pub struct Iter<'a, T>(Items<'a>, PhantomData<T>);

/// A `for` loop whose body is being staged.
pub struct ForLoop<T> {
    pub item: Val<T>,
    pub exit: Label,
    pub next: Label,
    position: Option<Var>,
}

impl<T> ForLoop<T> {
    pub fn end(self) {
        end_loop(self.position);
    }
}

fn end_loop(position: Option<Var>) {
    end();
    if let Some(position) = position {
        let current = position.get();
        position.set(current + current.like(1));
    }
    end();
}

fn begin(items: &Items) -> ForLoop<()> {
    let items = match items {
        Items::Positions(items) => items,
        Items::Stream(stream) => {
            let (exit, next) = (begin_loop(), begin_scope());
            let item = stream.step(Exits { done: exit, skip: next }, End::Front);
            return ForLoop { item, exit, next, position: None };
        }
    };
    let position = Var::new(items.count.like(0));
    let exit = begin_loop();
    let current = position.get();
    when(!current.lt(items.count), || {
        items.exhaust(End::Front);
        exit.exit();
    });
    let next = begin_scope();
    ForLoop { item: items.get(current, next, End::Front), exit, next, position: Some(position) }
}

fn typed<T>(positions: Positions<'_>) -> Iter<'_, T> {
    Items::Positions(positions).into()
}

impl<'a, T> From<Items<'a>> for Iter<'a, T> {
    fn from(items: Items<'a>) -> Self {
        Iter(items, PhantomData)
    }
}

impl<'a, T> From<Stream<'a>> for Iter<'a, T> {
    fn from(stream: Stream<'a>) -> Self {
        Items::Stream(stream).into()
    }
}

fn payload_or_exit<U: Element>(option: Val<Option<U>>, label: Label) -> Untyped {
    exit_unless(is_some(option), label);
    payload(option).untyped()
}

impl<'a, T: Element> Iter<'a, T> {
    pub fn map<U>(self, f: impl Fn(Val<T>) -> Val<U> + 'a) -> Iter<'a, U> {
        self.0.adapt(false, Rc::new(move |item, _| f(item.retype()).untyped())).into()
    }

    pub fn inspect(self, f: impl Fn(Val<T>) -> Val<()> + 'a) -> Self {
        self.map(move |item| (f(item), item).1)
    }

    pub fn filter(self, keep: impl Fn(Val<T>) -> Val<bool> + 'a) -> Self {
        let kept = move |item: Untyped, skip| (exit_unless(keep(item.retype()), skip), item).1;
        self.0.adapt(true, Rc::new(kept)).into()
    }

    pub fn filter_map<U: Element>(self, f: impl Fn(Val<T>) -> Val<Option<U>> + 'a) -> Iter<'a, U> {
        self.0
            .adapt(true, Rc::new(move |item, skip| payload_or_exit(f(item.retype()), skip)))
            .into()
    }

    pub fn map_while<U: Element>(self, f: impl Fn(Val<T>) -> Val<Option<U>> + 'a) -> Iter<'a, U> {
        self.0
            .stream()
            .adapt_while(Rc::new(move |item, done| payload_or_exit(f(item.retype()), done)))
            .into()
    }

    pub fn scan<S: Element, U: Element>(
        self,
        first: Val<S>,
        f: impl Fn(Val<S>, Val<T>) -> Val<Option<U>> + 'a,
    ) -> Iter<'a, U> {
        let state = variable(first);
        self.map_while(move |item| f(state, item))
    }

    pub fn take_while(self, keep: impl Fn(Val<T>) -> Val<bool> + 'a) -> Self {
        let kept = move |item: Untyped, done| (exit_unless(keep(item.retype()), done), item).1;
        self.0.stream().adapt_while(Rc::new(kept)).fuse().into()
    }

    pub fn skip_while(self, skips: impl Fn(Val<T>) -> Val<bool> + 'a) -> Self {
        self.0.stream().skip_while(Rc::new(move |item| skips(item.retype()).term())).into()
    }

    pub fn flat_map<I: Iterable>(self, f: impl Fn(Val<T>) -> Val<I> + 'a) -> Iter<'a, I::Item> {
        self.0.stream().flat_map(Rc::new(move |item| I::items(f(item.retype())).0.stream())).into()
    }

    pub fn flatten(self) -> Iter<'a, T::Item>
    where
        T: Iterable,
    {
        self.flat_map(|inner| inner)
    }

    pub fn chain(self, other: Self) -> Self {
        self.0.stream().chain(other.0.stream(), T::describe).into()
    }

    pub fn fuse(self) -> Self {
        self.0.stream().fuse().into()
    }

    pub fn cycle(self) -> Self {
        self.0.cycle().into()
    }

    pub fn copied(self) -> Self {
        self
    }

    /// One that is in a variable can always `peek`.
    pub fn peekable(self) -> Self {
        self
    }

    pub fn cloned(self) -> Self {
        cloned(never::<T>());
        match self.0 {
            Items::Positions(items) => typed(items.adapt(Rc::new(|item, _, _| copyable(item)))),
            Items::Stream(stream) => stream.adapt(Rc::new(|item, _| copyable(item))).into(),
        }
    }

    pub fn enumerate(self) -> Iter<'a, (usize, T)> {
        self.0.enumerate().into()
    }

    pub fn zip<U: Element>(self, other: Iter<'a, U>) -> Iter<'a, (T, U)> {
        self.0.zip(other.0).into()
    }

    pub fn rev(self) -> Self {
        self.0.rev().into()
    }

    pub fn step_by(self, at: At, step: Val<usize>) -> Self {
        self.0.step_by(nonzero(at, step.term())).into()
    }

    pub fn take(self, n: Val<usize>) -> Self {
        self.0.take(n.term()).into()
    }

    pub fn skip(self, n: Val<usize>) -> Self {
        self.0.skip(n.term()).into()
    }

    pub fn begin(self) -> ForLoop<T> {
        let ForLoop { item, exit, next, position } = begin(&self.0);
        ForLoop { item: item.retype(), exit, next, position }
    }

    /// Ends a closure of `flat_map`, with what is wanted of its items.
    pub fn for_flat_map(self) -> Val<Flattened<T>> {
        let item = variable(none::<T>());
        let (count, has_gaps) = wanted_of(self.0, &|found| assign(item, some(found.retype::<T>())));
        // Without a filter the result's length is known before its items are.
        let item = if has_gaps { read(item) } else { some(payload(read(item))) };
        (Val::<usize>::from_number(count), item).pack().retype()
    }
}

fn nonzero(at: At, step: Term) -> Term {
    if step.as_constant().is_none_or(|step| step == 0) {
        located(at, || step.is(0).fault_if(FaultKind::InvalidArgument));
    }
    step
}

/// The number of positions, and whether some of them have no item.
fn wanted_of(items: Items, keep: &dyn Fn(Untyped)) -> (Term, bool) {
    let (wanted, mark) = builder::with(|builder| (builder.wanted.clone(), builder.mark()));
    match (&wanted, &items) {
        (None, _) => builder::refuse(
            "it returns an iterator, which only `flat_map` takes; end it in `sum` or `fold`",
        ),
        (Some(Wanted::Item(position)), Items::Positions(source)) => {
            let (source, position) = (source.clone().widened(), position.cast(Ty::U64));
            let mut has_effect = false;
            when(position.lt(source.count), || {
                let item = source.get(position, begin_scope(), End::Front);
                has_effect = builder::with(|builder| builder.has_effect_since(mark));
                keep(item);
                end();
                begin_else();
                source.exhaust(End::Front);
            });
            if !has_effect {
                return (source.count, source.has_gaps);
            }
            builder::with(|builder| builder.rewind(mark));
        }
        _ => {}
    }
    let (count, each) = (Var::new(Term::index(0)), begin(&items));
    let position = count.get();
    if let Some(Wanted::All(places)) = wanted {
        // Another device may have counted fewer.
        when(position.lt(places.len), || assign(places.at(position), each.item));
    } else {
        builder::with(|builder| builder.wanted = Some(Wanted::Count));
    }
    count.set(position + position.like(1));
    each.end();
    (count.get(), false)
}
