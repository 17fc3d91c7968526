//! Patterns in brackets, which match arrays and slices.

use super::builder::Term;
use super::sequence::Indexed;
use super::{Element, Output, Slice, Val};
use crate::element::Plain;

#[diagnostic::on_unimplemented(message = "`{Self}` is not an array or a slice")]
pub trait Listed: Indexed {
    const LEN: Option<usize> = None;
}

impl<T: Element, const N: usize> Listed for [T; N] {
    const LEN: Option<usize> = Some(N);
}

impl<T: Element> Listed for Slice<T> {}
impl<T: Element> Listed for Output<T> {}

/// rustc has checked an array's length.
pub fn has_items<S: Listed>(whole: Val<S>, count: usize, may_have_more: bool) -> Val<bool> {
    let compare = if may_have_more { Term::le } else { Term::eq };
    Val::from_term(
        S::LEN.map_or_else(|| compare(Term::index(count), S::length(whole)), |_| Term::flag(true)),
    )
}

/// An item that is known to be there. A negative position counts from the end.
pub fn listed<S: Listed>(whole: Val<S>, position: isize) -> Val<S::Item> {
    match S::LEN {
        Some(len) => {
            whole.part(position.rem_euclid(len.max(1) as isize) as usize * S::Item::SCALARS)
        }
        None if position < 0 => {
            S::sequence(whole).at(S::length(whole) - Term::index(position.unsigned_abs()))
        }
        None => S::sequence(whole).at(Term::index(position as usize)),
    }
}

/// Has a part that is an `R` in plain Rust.
pub trait Rest<R>: Listed {
    type Rest: Element;
}

impl<T: Element, U, const N: usize, const M: usize> Rest<[U; M]> for [T; N] {
    type Rest = [T; M];
}

impl<T: Element, R> Rest<R> for Slice<T> {
    type Rest = Self;
}

impl<T: Element, R> Rest<R> for Output<T> {
    type Rest = Self;
}

/// What `rest @ ..` binds, between so many items.
pub fn rest<S: Rest<R>, R>(
    whole: Val<S>,
    [before, after]: [usize; 2],
    _: fn(S::InRust) -> R,
) -> Val<S::Rest> {
    match S::LEN {
        Some(_) => whole.part(before * S::Item::SCALARS),
        None => S::sequence(whole)
            .part(Term::index(before), S::length(whole) - Term::index(before + after))
            .register(),
    }
}
