//! An iterator as a value, which a variable can hold and a function can take or return.

use std::cell::Cell;
use std::rc::Rc;

use super::Iter;
use super::positions::Positions;
use super::sources::{Iterable, repeat_n};
use super::stream::{Cursor, Items, Stream};
use crate::element::Plain;
use crate::ir::Value;
use crate::stage::call::Ref;
use crate::stage::sequence::handle;
use crate::stage::term::Term;
use crate::stage::value::{Untyped, never, terms_of};
use crate::stage::{Element, Val, builder, handles};

handle! {
    /// What an iterator is where it is not ended at once.
    Stored<T> as u32 => Self
}

struct Entry {
    stream: Stream<'static>,
    positions: Option<(Positions<'static>, Cursor)>,
    has_moved: Cell<bool>,
    made_at: Value,
}

fn register(items: Items<'static>) -> Term {
    let (stream, positions) = match items {
        Items::Positions(items) => {
            let cursor = Cursor::over(&items);
            (Stream::at(items.clone(), cursor), Some((items, cursor)))
        }
        Items::Stream(stream) => (stream, None),
    };
    let made_at = Value(builder::with(|builder| builder.len()) as u32);
    let entry = Entry { stream, positions, has_moved: Cell::new(false), made_at };
    let handle = handles::register(Rc::new(entry));
    handles::renewed_by(handle, made_at);
    handle
}

/// A value that is copied bit by bit, which would leave two iterators with one state.
pub fn copyable(value: Untyped) -> Untyped {
    if handles::holds::<Entry>(&terms_of(value)) {
        builder::refuse("it copies a value that holds an iterator; clone the iterator itself");
    }
    value
}

fn entry<T: Element>(stored: Val<Stored<T>>) -> Rc<Entry> {
    let mut entries = handles::entries::<Entry>(stored.retype::<u32>().term(), &|_| false);
    if entries.len() > 1 {
        builder::refuse("it chooses between iterators; end each in its own branch");
    }
    entries
        .pop()
        .map_or_else(|| entry(repeat_n::<T>(never(), Val::constant(&0)).stored()), |it| it.1)
}

impl Entry {
    fn rest(&self) -> Option<Items<'static>> {
        let (items, cursor) = self.positions.clone()?;
        Some(Items::Positions(items.window(cursor.first.get(), cursor.left.get())))
    }

    fn taken(&self) -> Items<'static> {
        // An earlier round of a loop may have run code that is yet to be staged.
        let is_in_loop = builder::with(|it| it.closure.function.has_open_loop_since(self.made_at));
        match &self.positions {
            Some((items, _)) if !self.has_moved.get() && !is_in_loop => {
                Items::Positions(items.clone())
            }
            _ => self.rest().unwrap_or_else(|| self.borrowed()),
        }
    }

    fn borrowed(&self) -> Items<'static> {
        self.has_moved.set(true);
        Items::Stream(self.stream.clone())
    }

    fn copy(&self) -> Items<'static> {
        const HAS_STATE: &str = "it clones or peeks at an iterator that has state, as one with `take_while` \
                                 does; index the slice";
        let Some(Items::Positions(items)) = self.rest() else {
            builder::refuse(HAS_STATE);
            return self.borrowed();
        };
        Items::Positions(items.around(Rc::new(|get| {
            let (mark, item) = (builder::with(|builder| builder.mark()), get());
            builder::with(|it| {
                if it.has_effect_since(mark) {
                    it.refuse(HAS_STATE)
                }
            });
            item
        })))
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

impl<T: Element> Stored<T> {
    /// It hides the one that every element has.
    pub fn __cl_clone(&self) -> fn((Ref<Self>,)) -> Val<Self> {
        |(stored,)| Iterable::cloned(stored.0).stored()
    }
}
