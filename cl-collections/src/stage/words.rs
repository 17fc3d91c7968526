//! Scalars as 32-bit words, which is how hash tables hold them.

use super::term::Term;
use crate::ir::{Layout, Op, Ty};

/// Each scalar's first word and its shift there, and how many words there are.
fn places(types: impl Iterator<Item = Ty>) -> (Vec<(usize, i64)>, usize) {
    let mut end = 0usize;
    let place = |ty: Ty| {
        let start = end.next_multiple_of(ty.size().min(4));
        end = start + ty.size();
        (start / 4, 8 * (start % 4) as i64)
    };
    (types.map(place).collect(), end.div_ceil(4).max(1))
}

/// At least one.
pub fn count(element: &Layout) -> usize {
    places(element.scalar_types()).1
}

/// So many words in one column, where one access reaches several.
pub fn array(len: usize) -> Layout {
    let mut layout = Layout::default();
    layout.push_array(&Layout::of([Ty::U32]), len);
    layout
}

/// A wide scalar's low word comes last.
pub fn pack(scalars: &[Term]) -> Vec<Term> {
    let (places, count) = places(scalars.iter().map(|it| it.ty));
    let mut words = vec![None::<Term>; count];
    for (&scalar, (at, shift)) in scalars.iter().zip(places) {
        let bits = if scalar.ty == Ty::Bool { scalar } else { scalar.unsigned() };
        let low = bits.cast(Ty::U32);
        match words[at] {
            _ if bits.ty == Ty::U64 => {
                (words[at], words[at + 1]) =
                    (Some((bits >> bits.like(32)).cast(Ty::U32)), Some(low))
            }
            Some(word) => words[at] = Some(word | (low << low.like(shift))),
            None => words[at] = Some(low),
        }
    }
    words.into_iter().map(|word| word.unwrap_or_else(|| Term::constant(Ty::U32, 0))).collect()
}

pub fn unpack(element: &Layout, words: &[Term]) -> Vec<Term> {
    let scalar = |(ty, (at, shift)): (Ty, (usize, i64))| {
        let word = if shift == 0 { words[at] } else { words[at] >> words[at].like(shift) };
        match ty {
            Ty::Bool => !word.cast(Ty::U8).is(0),
            _ if ty.size() == 8 => {
                ((word.cast(Ty::U64) << word.like(32)) | words[at + 1]).bitcast(ty)
            }
            _ => word.cast(ty.unsigned()).bitcast(ty),
        }
    };
    element.scalar_types().zip(places(element.scalar_types()).0).map(scalar).collect()
}

/// Each bit of the word and of the state changes about half of the result's. The constants are
/// Wellons's.
pub fn mix(state: Term, word: Term) -> Term {
    let round = |bits: Term, shift, factor| (bits ^ (bits >> bits.like(shift))) * bits.like(factor);
    round(round(state ^ word, 16, 0x7feb_352d), 15, 0x846c_a68b)
}

pub fn hash(words: &[Term]) -> Term {
    words.iter().copied().fold(Term::constant(Ty::U32, 0x9e37_79b9), mix)
}

/// Where a table of so many slots starts to look for a hash.
pub fn home(hash: Term, capacity: Term) -> Term {
    hash.binary(Op::MulHigh, capacity)
}

pub fn next_slot(slot: Term, capacity: Term) -> Term {
    let next = slot + slot.like(1);
    next.eq(capacity).select(slot.like(0), next)
}
