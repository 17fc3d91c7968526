//! An iterator as a value, which a variable can hold and a function can take or return.

use std::cell::Cell;
use std::rc::Rc;

use cl_collections_macros::builtin;

use super::Iter;
use super::positions::Positions;
use super::sources::{Iterable, of_std};
use super::stream::{Cursor, Items, Stream};
use crate::element::Plain;
use crate::stage::control::and;
use crate::stage::element::Arithmetic;
use crate::stage::methods::option::{is_some, option, payload};
use crate::stage::place::Mut;
use crate::stage::sequence::handle;
use crate::stage::term::{Term, when};
use crate::stage::{Element, Val, builder, handles};

handle! {
    /// What an iterator is where it is not ended at once.
    Stored<T> as u32 => Self
}

struct Entry {
    stream: Stream<'static>,
    positions: Option<(Positions<'static>, Cursor)>,
    has_moved: Cell<bool>,
}

fn register(items: Items<'static>) -> Term {
    let (stream, positions) = match items {
        Items::Positions(items) => {
            let cursor = Cursor::over(&items);
            (Stream::at(items.clone(), cursor), Some((items, cursor)))
        }
        Items::Stream(stream) => (stream, None),
    };
    handles::register(Rc::new(Entry { stream, positions, has_moved: Cell::new(false) }))
}

fn entry<T: Element>(stored: Val<Stored<T>>) -> Rc<Entry> {
    let mut entries = handles::entries::<Entry>(stored.retype::<u32>().term());
    if entries.len() > 1 {
        builder::refuse("it chooses between iterators; end each in its own branch");
    }
    entries.pop().map_or_else(|| entry(of_std::empty::<T>().stored()), |it| it.1)
}

impl Entry {
    fn rest(&self) -> Option<Items<'static>> {
        let (items, cursor) = self.positions.clone()?;
        Some(Items::Positions(items.window(cursor.first.get(), cursor.left.get())))
    }

    fn taken(&self) -> Items<'static> {
        match &self.positions {
            Some((items, _)) if !self.has_moved.get() => Items::Positions(items.clone()),
            _ => self.rest().unwrap_or_else(|| self.borrowed()),
        }
    }

    fn borrowed(&self) -> Items<'static> {
        self.has_moved.set(true);
        Items::Stream(self.stream.clone())
    }

    fn copy(&self) -> Items<'static> {
        self.rest().unwrap_or_else(|| {
            builder::refuse("it clones or peeks at an iterator that has state, as `take_while` does; index the slice");
            self.borrowed()
        })
    }
}

impl<T: Element> Iter<'static, T> {
    pub fn stored(self) -> Val<Stored<T>> {
        Val::from_term(register(self.0))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Iterable for Stored<T> {
    type Item = T;

    fn items<'a>(stored: Val<Self>) -> Iter<'a, T> {
        entry(stored).taken().into()
    }

    fn by_ref<'a>(stored: Val<Self>) -> Iter<'a, T> {
        entry(stored).borrowed().into()
    }

    fn cloned<'a>(stored: Val<Self>) -> Iter<'a, T> {
        entry(stored).copy().into()
    }
}

/// For an iterator that the macros do not know to be one, such as a function's result.
#[builtin(StoredTwins)]
impl<T: Element> Val<Stored<T>> {
    fn next(items: Mut<Stored<T>>) -> Val<Option<T>> {
        Iterable::by_ref(items.0).next()
    }

    fn peek(items: Mut<Stored<T>>) -> Val<Option<T>> {
        Iterable::cloned(items.0).next()
    }

    fn next_if<F: Fn(Val<T>) -> Val<bool>>(items: Mut<Stored<T>>, test: F) -> Val<Option<T>> {
        let item = Self::peek(items);
        let is_taken = and(is_some(item), || test(payload(item))).term();
        when(is_taken, || _ = Self::next(items));
        option(is_taken, payload(item))
    }

    fn count(self) -> Val<usize> {
        Iterable::items(self).count()
    }

    fn sum<S: Arithmetic + Same<T>>(self) -> Val<S> {
        let at = builder::with(|builder| builder.location).map_or(("", 0), |it| (it.file, it.line));
        Iter::<S>::from(Iterable::items(self).0).sum(at)
    }

    fn fold<A: Element, F: Fn(Val<A>, Val<T>) -> Val<A>>(self, first: Val<A>, f: F) -> Val<A> {
        Iterable::items(self).fold(first, f)
    }

    fn any<F: Fn(Val<T>) -> Val<bool>>(items: Mut<Stored<T>>, test: F) -> Val<bool> {
        Iterable::by_ref(items.0).any(test)
    }

    fn all<F: Fn(Val<T>) -> Val<bool>>(items: Mut<Stored<T>>, test: F) -> Val<bool> {
        Iterable::by_ref(items.0).all(test)
    }
}

pub trait Same<T> {}

impl<T> Same<T> for T {}
