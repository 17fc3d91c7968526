//! Finding a key in a finished table, as a join and a captured `CLMap` do.
//!
//! An entry is a key's words and then its payload's. No key is set aside to mean "empty": each free
//! slot holds a copy of one real entry, the filler, which has no other slot. So a search ends at its
//! own key or at the filler's, and one that is for the filler finds it too. Slot `capacity` is free.

use cl_collections_macros::builtin;

use super::key::identity_of;
use super::methods::option::unwrapped;
use super::sequence::{Indexed, Lookup, Parts, handle};
use super::untyped::{Table, Term, Var, are_equal, forever};
use super::value::{Untyped, never};
use super::{Element, GroupKey, Slice, Val, words};
use crate::element::{Describe, Plain, described};
use crate::error::FaultKind;
use crate::ir::Ty;

/// How a table places its keys. Its numbers are `U32`s.
#[derive(Clone, Copy)]
pub struct Placing {
    pub capacity: Term,
    /// Whether a key's slot is its last word less `least`. Nothing collides then.
    pub is_dense: Term,
    pub least: Term,
}

impl Placing {
    pub fn home(self, key: &[Term]) -> Term {
        let direct = || (key[key.len() - 1] - self.least).min(self.capacity);
        let hashed = || words::home(words::hash(key), self.capacity);
        match self.is_dense.as_constant() {
            Some(0) => hashed(),
            Some(_) => direct(),
            None => self.is_dense.select(direct(), hashed()),
        }
    }

    /// Whether the key is there, and its payload if so.
    pub fn find(self, entries: &Table, key: &[Term]) -> (Term, Vec<Term>) {
        const MAX_EAGER_WORDS: usize = 2;
        let entry = |slot: Term| entries.get(slot.cast(Ty::USIZE));
        let mut found = entry(self.home(key));
        if self.is_dense.as_constant() != Some(1) {
            let (slot, filler) = (Var::new(self.home(key)), entry(self.capacity));
            // A short payload comes with its key, in one access.
            let carried =
                if found.len() <= key.len() + MAX_EAGER_WORDS { found.len() } else { key.len() };
            let current = Vec::from_iter(found[..carried].iter().copied().map(Var::new));
            let read = || Vec::from_iter(current.iter().map(|it| it.get()));
            forever(|done| {
                let seen = &read()[..key.len()];
                done.exit_if(self.is_dense | are_equal(seen, key) | are_equal(seen, &filler));
                slot.set(words::next_slot(slot.get(), self.capacity));
                current.iter().zip(entry(slot.get())).for_each(|(var, word)| var.set(word));
            });
            found = [read(), entry(slot.get()).split_off(carried)].concat();
        }
        (are_equal(key, &found), found.split_off(key.len()))
    }
}

/// After the entries of a `CLMap` come three more. Their first words are its length, and then
/// `is_dense` and `least`.
pub const MAP_TRAILER: usize = 3;

handle! {
    /// What a `CLMap` is inside a closure.
    Mapped<K, V> as Parts => Self
}

fn trailer(entries: &Table, number: usize) -> Term {
    entries.get(entries.len() - Term::index(MAP_TRAILER - number))[0]
}

/// An `Option` of the value, unless the closure has been refused.
fn look_up(map: Val<Slice<u32>>, key: &[Term], value: Describe) -> Option<Untyped> {
    let (entries, value) = (Table(Indexed::sequence(map)), described(value));
    (entries.0.first.len() == key.len() + words::count(&value)).then_some(())?;
    let capacity = (entries.len() - Term::index(MAP_TRAILER + 1)).cast(Ty::U32);
    let [len, is_dense, least] = [0, 1, 2].map(|number| trailer(&entries, number));
    let (is_found, payload) =
        Placing { capacity, is_dense: !is_dense.is(0), least }.find(&entries, key);
    Some(Val::from_terms(
        [is_found & !len.is(0)].into_iter().chain(words::unpack(&value, &payload)),
    ))
}

#[diagnostic::do_not_recommend]
impl<K: GroupKey, V: Element> Lookup<K> for Mapped<K, V> {
    type Found = V;

    fn find(map: Val<Self>, key: Val<K>) -> Val<V> {
        unwrapped(map.get(key), FaultKind::Unwrap)
    }
}

#[builtin(MappedTwins)]
impl<K: GroupKey, V: Element> Val<Mapped<K, V>> {
    #[receiver(Ref)]
    fn get(self, key: Val<K>) -> Val<Option<V>> {
        look_up(self.retype(), &identity_of(key), V::describe).map_or_else(never, Val::retype)
    }

    #[receiver(Ref)]
    fn contains_key(self, key: Val<K>) -> Val<bool> {
        super::methods::option::is_some(self.get(key))
    }

    #[receiver(Ref)]
    fn is_empty(self) -> Val<bool> {
        Val::from_term(self.len().term().is(0))
    }

    #[receiver(Ref)]
    fn len(self) -> Val<usize> {
        Val::from_term(trailer(&Table(Slice::<u32>::sequence(self.retype())), 0).cast(Ty::USIZE))
    }
}
