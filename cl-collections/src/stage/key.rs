//! Keys, as unsigned words that order as the keys do.

use std::cmp::Reverse;

use super::compare::Equal;
use super::term::Term;
use super::value::item;
use super::{Capture, Element, Int, Source, Staged, Val};
use crate::element::{Scalar, for_each_tuple};
use crate::ir::{Op, Ty};

#[derive(Default)]
pub struct KeyWords {
    /// The most significant first.
    words: Vec<Term>,
    /// Each float, with the position of the word that came from it.
    floats: Vec<(usize, Term)>,
}

impl KeyWords {
    pub(super) fn push(&mut self, word: Term) {
        self.words.push(word);
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sort key",
    note = "use numbers, `bool`, fieldless enums, tuples or arrays of them, or `Reverse` of one; sort a struct with `sorted_by_key`"
)]
pub trait SortKey: Element {
    fn encode(key: Val<Self>, words: &mut KeyWords);

    /// One byte of the key's words; 0 is the least significant. With `Source::Variable`, the digits
    /// of one word share a kernel.
    fn digit(key: Val<Self>, mut position: usize, source: Source) -> Val<u32> {
        for word in words_of(key).words.into_iter().rev() {
            if position < word.ty.size() {
                let shift = Capture::capture(&(8 * position as u32), source);
                return Val::<u32>::from_number(word >> shift.term()) & Val::constant(&255);
            }
            position -= word.ty.size();
        }
        Val::constant(&0)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key to group by",
    note = "use integers, `bool`, fieldless enums, or tuples or arrays of them; for a float, `to_bits`"
)]
pub trait GroupKey: SortKey + Equal {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> SortKey for T {
    fn encode(key: Val<T>, words: &mut KeyWords) {
        let is_float = T::TY.is_float() || T::IS_HALF;
        words.floats.extend(is_float.then(|| (words.words.len(), key.number())));
        words.push(ordered_bits(key));
    }
}

/// An unsigned integer that orders as the scalar does, or as `total_cmp` does for a float.
pub(super) fn ordered_bits<T: Scalar>(key: Val<T>) -> Term {
    let term = key.term();
    let bits = if T::TY == Ty::Bool { term.cast(Ty::U8) } else { term.unsigned() };
    let sign = Term::constant(bits.ty, 1 << (bits.ty.bits() - 1));
    match () {
        // Negative floats have all their bits flipped.
        _ if T::TY.is_float() || T::IS_HALF => {
            bits ^ (sign | -(bits >> bits.like(i64::from(bits.ty.bits() - 1))))
        }
        _ if T::TY.is_signed_int() => bits ^ sign,
        _ => bits,
    }
}

#[diagnostic::do_not_recommend]
impl<T: Int> GroupKey for T {}
impl GroupKey for bool {}

/// All bytes of a key as one unsigned integer, which must be wide enough.
pub fn packed<K: SortKey, W: Int>(key: Val<K>) -> Val<W> {
    let join = |high: Term, low: Term| (high << high.like(low.ty.bits().into())) | low.cast(W::TY);
    let mut words = words_of(key).words.into_iter();
    let first = words.next().map_or_else(|| Term::constant(W::TY, 0), |word| word.cast(W::TY));
    Val::from_term(words.fold(first, join))
}

/// Applies an operation to each scalar of two values.
pub fn scalar_wise<T: Element>(op: Op, a: Val<T>, b: Val<T>) -> Val<T> {
    Val::from_terms(a.terms().into_iter().zip(b.terms()).map(|(a, b)| a.binary(op, b)))
}

/// Numbers the keys whose scalars each lie in a range, given as its first bits and its length.
pub fn bin_of<K: GroupKey>(key: Val<K>, ranges: &[(u64, usize)]) -> Val<u32> {
    let number = |bits| Val::argument(&(bits as u32)).term();
    let add = |bin: Term, (scalar, &(first, len)): (Term, &(u64, usize))| {
        bin * number(len as u64) + (scalar.cast(Ty::U32) - number(scalar.ty.integer(first) as u64))
    };
    Val::from_term(key.terms().into_iter().zip(ranges).fold(Term::constant(Ty::U32, 0), add))
}

/// Whether `a` sorts before `b`.
pub fn is_less<K: SortKey>(a: Val<K>, b: Val<K>) -> Val<bool> {
    let pairs = words_of(a).words.into_iter().zip(words_of(b).words);
    Val::from_term(pairs.rfold(Term::flag(false), |rest, (a, b)| a.lt(b) | (a.eq(b) & rest)))
}

pub fn has_nan<K: SortKey>(key: Val<K>) -> Val<bool> {
    let is_nan = words_of(key).floats.into_iter().map(|(_, float)| float.ne(float));
    Val::from_term(is_nan.fold(Term::flag(false), |any, is_nan| any | is_nan))
}

fn words_of<K: SortKey>(key: Val<K>) -> KeyWords {
    let mut words = KeyWords::default();
    K::encode(key, &mut words);
    // A NaN's sign differs between devices, so every NaN comes last, in either direction.
    for &(position, float) in &words.floats {
        let word = &mut words.words[position];
        *word = float.ne(float).select(word.like(-1), *word);
    }
    words
}

impl<K: SortKey, const N: usize> SortKey for [K; N] {
    fn encode(key: Val<Self>, words: &mut KeyWords) {
        (0..N).for_each(|index| K::encode(item(key, index), words));
    }
}

impl<K: GroupKey, const N: usize> GroupKey for [K; N] {}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: SortKey),*> SortKey for ($($field,)*) {
            fn encode(key: Val<Self>, words: &mut KeyWords) {
                $($field::encode(key.named_part(stringify!($index)), words);)*
            }
        }

        impl<$($field: GroupKey),*> GroupKey for ($($field,)*) {}
    };
}
for_each_tuple!(tuple);

impl<T: Element> Element for Reverse<T> {
    type Sym = Reverse<T::Sym>;

    fn unpack(value: Val<Self>) -> Self::Sym {
        Reverse(T::unpack(value.retype()))
    }
}

impl<S: Staged> Staged for Reverse<S> {
    type Elem = Reverse<S::Elem>;

    fn pack(self) -> Val<Self::Elem> {
        self.0.pack().retype()
    }
}

impl<K: SortKey> SortKey for Reverse<K> {
    fn encode(key: Val<Self>, words: &mut KeyWords) {
        let first = words.words.len();
        K::encode(key.retype(), words);
        words.words[first..].iter_mut().for_each(|word| *word = !*word);
    }
}

impl<K: Equal> Equal for Reverse<K> {
    fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
        K::equal(a.retype(), b.retype())
    }

    fn is_bitwise() -> bool {
        K::is_bitwise()
    }
}

impl<K: GroupKey> GroupKey for Reverse<K> {}
