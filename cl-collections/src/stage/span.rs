//! Ranges as values, and the parts of slices that they name.

use cl_collections_macros::builtin;

use super::builder::{Sequence, Term};
use super::compare::{Ordered, le, lt};
use super::element::opaque_element;
use super::methods::option::option;
use super::sequence::{Get, Indexed, Lookup};
use super::value::{Untyped, terms_of};
use super::{Element, Staged, Val};
use crate::element::{Plain, stored_as};
use crate::error::FaultKind;
use crate::ir::Message;

pub const HALF_OPEN: u8 = 0;
pub const CLOSED: u8 = 1;
/// Its end means nothing.
pub const ENDLESS: u8 = 2;

/// What a range is inside a closure. Unlike std's, it is `Copy`.
#[derive(Clone, Copy)]
pub struct Span<T, const KIND: u8> {
    pub start: T,
    pub end: T,
}

stored_as!([T: Element, const KIND: u8] Span<T, KIND> as (T, T):
    |span| (span.start, span.end), |(start, end)| Span { start, end },
    fields |name| ["start", "end"].iter().position(|it| *it == name).map(|at| at * T::SCALARS));
opaque_element!([T: Element, const KIND: u8] Span<T, KIND>);
super::failure::unprintable!([T, const KIND: u8] Span<T, KIND>: Debug);

pub fn span<T: Element, const KIND: u8>(start: Val<T>, end: Val<T>) -> Val<Span<T, KIND>> {
    (start, end).pack().retype()
}

impl<T: Element, const KIND: u8> Val<Span<T, KIND>> {
    pub(super) fn ends(self) -> [Val<T>; 2] {
        [self.part(0), self.part(T::SCALARS)]
    }
}

#[builtin(SpanTwins)]
impl<T: Ordered, const KIND: u8> Val<Span<T, KIND>> {
    #[receiver(Ref)]
    fn contains(self, item: Val<T>) -> Val<bool> {
        let [start, end] = self.ends();
        match KIND {
            ENDLESS => le(start, item),
            _ => le(start, item) & T::less(item, end, KIND == CLOSED),
        }
    }

    #[receiver(Ref)]
    fn is_empty(self) -> Val<bool> {
        let [start, end] = self.ends();
        !if KIND == CLOSED { le(start, end) } else { lt(start, end) }
    }
}

/// The start and the end of a range in a sequence, and whether it is within that.
fn bounds(range: Untyped, kind: u8, len: Term) -> [Term; 3] {
    let [start, end] = terms_of(range)[..] else { return [len, len, Term::flag(false)] };
    match kind {
        ENDLESS => [start, len, start.le(len)],
        CLOSED => {
            let past = end + end.like(1);
            [start, past, start.le(past) & end.lt(len)]
        }
        _ => [start, end, start.le(end) & end.le(len)],
    }
}

pub(super) fn checked_part(whole: &Sequence, range: Untyped, kind: u8) -> Sequence {
    let [start, end, is_within] = bounds(range, kind, whole.len);
    (!is_within).fault_with(FaultKind::IndexOutOfRange, Message::RANGE, &[start, end, whole.len]);
    whole.part(start, length(start, end))
}

/// It is a constant where the ends are.
pub(super) fn length(start: Term, end: Term) -> Term {
    match (start.as_constant(), end.as_constant()) {
        (Some(0), _) => end,
        (Some(start), Some(end)) => Term::index(end.saturating_sub(start) as usize),
        _ => end - start,
    }
}

#[diagnostic::do_not_recommend]
impl<S: Indexed, const KIND: u8> Lookup<Span<usize, KIND>> for S {
    type Found = S::Part;

    fn find(whole: Val<S>, range: Val<Span<usize, KIND>>) -> Val<S::Part> {
        checked_part(&S::sequence(whole), range.untyped(), KIND).register()
    }
}

#[diagnostic::do_not_recommend]
impl<S: Indexed, const KIND: u8> Get<Span<usize, KIND>> for S {
    fn get(whole: Val<S>, range: Val<Span<usize, KIND>>) -> Val<Option<S::Part>> {
        let whole = S::sequence(whole);
        let [start, end, is_within] = bounds(range.untyped(), KIND, whole.len);
        option(is_within, whole.part(start, length(start, end)).register())
    }
}
