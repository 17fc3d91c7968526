//! Keys, as unsigned words that order as the keys do.

use std::cell::RefCell;
use std::cmp::Reverse;

use super::compare::{Equal, Ordered};
use super::erase::{relaxed, staged, unary};
use super::methods::option::flag_and_value;
use super::untyped::{Term, call, function};
use super::value::{Untyped, item};
use super::{Element, Int, Staged, Val};
use super::{builder, words};
use crate::element::{Describe, Scalar, for_each_tuple, layout_of};
use crate::error::Result;
use crate::graph::Body;
use crate::ir::{Cost, Layout, Ty};

#[derive(Default)]
pub struct KeyWords {
    /// The most significant first.
    words: Vec<Term>,
    /// Each float, with the position of the word that came from it.
    floats: Vec<(usize, Term)>,
    /// Integers that are equal exactly if the keys are.
    identity: Vec<Term>,
    /// Whether it has an enum whose `==` no identity can stand for.
    pub(super) is_irregular: bool,
}

impl KeyWords {
    pub(super) fn push(&mut self, word: Term, identity: Term) {
        self.words.push(word);
        self.identity.push(identity);
    }

    fn identity(self) -> Vec<Term> {
        if self.is_irregular {
            builder::refuse(
                "its key has an enum whose `==` is no equivalence; cast that with `as`",
            );
        }
        words::pack(&self.identity)
    }
}

/// What a collection can be sorted by, as a bound for generic code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sort key",
    note = "use numbers, or tuples, arrays, `Option`s or `Reverse` of them; put `#[element(ord)]` on your own type, or use `sorted_by_key`"
)]
pub trait SortKey: Element {
    #[doc(hidden)]
    fn encode(key: Val<Self>, words: &mut KeyWords);
}

/// What pairs can be grouped and joined by, as a bound for generic code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key to group by",
    note = "use integers, or tuples, arrays or `Option`s of them; put `#[element(ord)]` on your own type; for a float, `to_bits`"
)]
pub trait GroupKey: SortKey + Equal {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> SortKey for T {
    fn encode(key: Val<T>, words: &mut KeyWords) {
        let is_float = T::TY.is_float() || T::IS_HALF;
        words.floats.extend(is_float.then(|| (words.words.len(), key.number())));
        let bits = ordered_bits(key);
        words.push(bits, bits);
    }
}

/// An unsigned integer that orders as the scalar does, or as `total_cmp` does for a float.
pub(super) fn ordered_bits<T: Scalar>(key: Val<T>) -> Term {
    in_order(key.term(), T::TY.is_float() || T::IS_HALF)
}

fn in_order(term: Term, is_float: bool) -> Term {
    let bits = if term.ty == Ty::Bool { term.cast(Ty::U8) } else { term.unsigned() };
    let sign = Term::constant(bits.ty, 1 << (bits.ty.bits() - 1));
    match () {
        // Negative floats have all their bits flipped.
        _ if is_float => bits ^ (sign | -(bits >> bits.like(i64::from(bits.ty.bits() - 1)))),
        _ if term.ty.is_signed_int() => bits ^ sign,
        _ => bits,
    }
}

#[diagnostic::do_not_recommend]
impl<T: Int> GroupKey for T {}
impl GroupKey for bool {}
impl GroupKey for char {}

impl SortKey for () {
    fn encode(_: Val<()>, _: &mut KeyWords) {}
}

impl GroupKey for () {}

impl<K: SortKey> SortKey for Option<K> {
    fn encode(key: Val<Self>, words: &mut KeyWords) {
        <(bool, K)>::encode(flag_and_value(key), words);
    }
}

impl<K: GroupKey> GroupKey for Option<K> {}

/// Words that are equal exactly if the keys are.
pub(super) fn identity_of<K: GroupKey>(key: Val<K>) -> Vec<Term> {
    let mut words = KeyWords::default();
    K::encode(key, &mut words);
    words.identity()
}

/// Those of any element that starts with a `K`.
pub fn identity<K: GroupKey>() -> Result<Body> {
    staged(&[K::describe], &|key| Val::from_terms(identity_of::<K>(key[0].retype())))
}

/// A staged function from an element to its key.
#[derive(Clone)]
pub struct Key {
    /// It gives the words, and then for each of `floats` whether it is NaN.
    pub body: Body,
    /// The words that came from floats.
    pub floats: Vec<usize>,
    /// Whether it computes with floats, which devices can round differently.
    pub rounds: bool,
}

impl Key {
    /// The key of any element that starts with a `K`.
    pub fn of<K: SortKey>() -> Result<Key> {
        Key::encoded(K::describe, &|key, words| K::encode(key.retype(), words))
    }

    fn encoded(ty: Describe, encode: &dyn Fn(Untyped, &mut KeyWords)) -> Result<Key> {
        let floats = RefCell::new(Vec::new());
        let body = staged(&[ty], &|key| {
            let mut key_words = KeyWords::default();
            encode(key[0], &mut key_words);
            key_words.words.extend(key_words.words.is_empty().then(|| Term::constant(Ty::U8, 0)));
            floats.replace(key_words.floats.iter().map(|&(word, _)| word).collect());
            let are_nan = key_words.floats.iter().map(|&(_, float)| float.ne(float));
            Val::from_terms(key_words.words.iter().copied().chain(are_nan))
        })?;
        Ok(Key { body, floats: floats.into_inner(), rounds: false })
    }

    /// The key of any element that starts with these words.
    pub fn of_words(words: &Layout) -> Result<Key> {
        Ok(Key { body: function(&[words], &<[_]>::to_vec)?, floats: Vec::new(), rounds: false })
    }

    /// The key that a closure of the user's gives.
    pub fn by<T: Element, R: Staged<Elem: SortKey>>(
        key: impl Fn(T::Sym) -> R,
        has_fast_math: bool,
    ) -> Result<Key> {
        Key::after(
            Key::of::<R::Elem>(),
            relaxed(unary::<T, R>(key), has_fast_math),
            &layout_of::<T>(),
        )
    }

    fn after(key: Result<Key>, first: Result<Body>, element: &Layout) -> Result<Key> {
        let (key, first) = (key?, first?);
        let body = function(&[element], &|element| call(&key.body, &call(&first, element)))?;
        let rounds = first.function.body.iter().any(|(ty, _)| ty.is_float())
            && Cost::of([&first.function]).operations > 0;
        Ok(Key { body, rounds, ..key })
    }

    /// The same, and cheaper, for elements that are known to hold no NaN.
    pub fn without_nans(mut self) -> Key {
        self.body.function.outputs.truncate(self.word_types().count());
        Key { floats: Vec::new(), ..self }
    }

    pub fn word_types(&self) -> impl Iterator<Item = Ty> {
        self.body.function.output_types().take(self.body.function.outputs.len() - self.floats.len())
    }

    pub fn bytes(&self) -> usize {
        self.word_types().map(Ty::size).sum()
    }

    /// The most significant is first. A float's is all ones exactly if it is NaN, so that every
    /// NaN comes last in either direction: its sign differs between devices.
    pub fn words(&self, element: &[Term]) -> Vec<Term> {
        let mut words = call(&self.body, element);
        let are_nan = words.split_off(words.len() - self.floats.len());
        for (&at, is_nan) in self.floats.iter().zip(are_nan) {
            words[at] = is_nan.select(words[at].like(-1), words[at]);
        }
        words
    }

    pub fn has_nan(&self, words: &[Term]) -> Term {
        self.floats.iter().fold(Term::flag(false), |any, &at| any | words[at].is(-1))
    }

    /// The function that says whether an element sorts before another.
    pub fn less(&self, element: &Layout) -> Result<Body> {
        function(&[element, element], &|both| {
            let (a, b) = both.split_at(both.len() / 2);
            vec![Key::is_less(&self.words(a), &self.words(b))]
        })
    }

    /// Whether words `a` sort before `b`.
    pub fn is_less(a: &[Term], b: &[Term]) -> Term {
        let mut pairs = a.iter().zip(b);
        let last = pairs.next_back().map_or_else(|| Term::flag(false), |(a, &b)| a.lt(b));
        pairs.rfold(last, |rest, (a, &b)| a.lt(b) | (a.eq(b) & rest))
    }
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
    type InRust = Self;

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

impl<K: Ordered> Ordered for Reverse<K> {
    fn less(a: Val<Self>, b: Val<Self>, or_equal: bool) -> Val<bool> {
        K::less(b.retype(), a.retype(), or_equal)
    }
}

impl<K: GroupKey> GroupKey for Reverse<K> {}
