//! What the library's own algorithms stage their closures with. They do not go through `cl!`,
//! since a fault in them has no line of the user's to name.

pub use super::compare::{Equal, eq, le, lt};
pub use super::control::{branch, only_if, select};
pub use super::key::{bin_of, has_nan, is_less, packed, scalar_wise};
pub use super::methods::option::payload;
use super::output::Atomic;
pub use super::output::AtomicNum;
pub use super::place::assign;
use super::sequence::{Indexed, Output};
use super::term::Term;
use super::{Capture, Element, Int, Source, Val};
use crate::error::FaultKind;
use crate::ir::{Op, Ty};

impl<A: Element, B: Element> Val<(A, B)> {
    pub(crate) fn left(self) -> Val<A> {
        self.part(0)
    }

    pub(crate) fn right(self) -> Val<B> {
        self.part(A::SCALARS)
    }
}

pub fn table<C: Capture<()>>(collection: &C) -> Val<C::Elem> {
    collection.capture(Source::Variable)
}

/// The place at an index that the caller knows to be in range.
pub fn unchecked<S: Indexed>(whole: Val<S>, index: Val<usize>) -> Val<S::Item> {
    S::sequence(whole).at(index.term())
}

pub fn require(condition: Val<bool>, kind: FaultKind) {
    (!condition.term()).fault_if(kind);
}

/// An integer of any type as an index, with a fault unless it is below `len`.
pub fn checked_index<I: Int>(index: Val<I>, len: usize) -> Val<usize> {
    let wide = index.term().cast(if I::TY.size() > Ty::USIZE.size() { Ty::U64 } else { Ty::USIZE });
    (!wide.lt(Val::argument(&len).term().cast(wide.ty))).fault_if(FaultKind::IndexOutOfRange);
    Val::from_number(wide)
}

/// The full product: its upper half, and its lower.
pub fn widening_mul(a: Val<u64>, b: Val<u64>) -> (Val<u64>, Val<u64>) {
    (Val::from_term(Term::binary(a.term(), Op::MulHigh, b.term())), a * b)
}

/// Raises an output's element at an index that the caller knows to be in range.
pub fn fetch_max<T: AtomicNum>(output: Val<Output<T>>, index: Val<usize>, value: Val<T>) {
    Atomic::of(unchecked(output, index)).fetch_max(value);
}

impl<T: crate::element::Scalar> Val<T> {
    /// As `cast`, for code that is generic over `bool` too.
    pub(crate) fn convert<U: crate::element::Scalar>(self) -> Val<U> {
        Val::from_number(self.number())
    }
}
