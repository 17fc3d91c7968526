//! How a fieldless enum compares: by its own `PartialEq` and `Ord`, which the host asks once
//! about every pair of variants.

use super::key::{KeyWords, ordered_bits};
use super::operator::Castable;
use super::term::Term;
use super::value::Val;
use crate::element::Scalar;

pub type Relation<T> = fn(&T, &T) -> bool;

/// All variants of an enum.
pub struct Compared<'a, T>(pub &'a [T]);

/// Method lookup finds the best of these that the enum's traits allow.
pub mod comparisons {
    use super::{Compared, Relation};

    macro_rules! candidates {
        ($($name:ident for $receiver:ty: [$($bound:ident)?] $method:ident, $relation:expr;)*) => {$(
            pub trait $name<T> {
                fn $method(&self) -> Option<Relation<T>>;
            }

            impl<T $(: $bound)?> $name<T> for $receiver {
                fn $method(&self) -> Option<Relation<T>> {
                    $relation
                }
            }
        )*};
    }

    candidates! {
        ByPartialEq for Compared<'_, T>: [PartialEq] equality, Some(T::eq);
        WithoutEquality for &Compared<'_, T>: [] equality, None;
        ByOrd for &Compared<'_, T>: [Ord] order, Some(|a, b| a.cmp(b).is_lt());
        ByPartialOrd for &&Compared<'_, T>: [PartialOrd] order, Some(T::lt);
        WithoutOrder for Compared<'_, T>: [] order, None;
    }
}

/// Variants are named by the bits of their discriminants.
pub struct Variants {
    /// Each variant that equals an earlier one, with the first such.
    synonyms: Vec<(u64, u64)>,
    /// The pairs about which `synonyms` are wrong, as where a variant differs from itself.
    exceptions: Vec<(u64, u64)>,
    /// Each variant with how many are less, unless the discriminants are in that order.
    ranks: Vec<(u64, u64)>,
    /// Whether its `<` is that of no ranking.
    is_partial: bool,
}

impl<T: Castable> Compared<'_, T> {
    pub fn variants(&self, equal: Option<Relation<T>>, less: Option<Relation<T>>) -> Variants {
        let (all, mut bits) = (self.0, Vec::new());
        all.iter().for_each(|variant| variant.write(&mut |_, scalar| bits.push(scalar)));
        let values = Vec::from_iter(bits.iter().map(|&bits| T::Scalar::TY.integer(bits)));
        let equal = |a: usize, b: usize| equal.map_or(a == b, |equal| equal(&all[a], &all[b]));
        let less = less.map(|less| move |a: usize, b: usize| less(&all[a], &all[b]));
        Variants::new(&bits, &values, &equal, less.as_ref().map(|less| less as _))
    }
}

impl Variants {
    fn new(
        bits: &[u64],
        values: &[i128],
        equal: &dyn Fn(usize, usize) -> bool,
        less: Option<&dyn Fn(usize, usize) -> bool>,
    ) -> Variants {
        let all = || 0..bits.len();
        let pairs = || all().flat_map(|a| all().map(move |b| (a, b)));
        let first = Vec::from_iter(all().map(|a| (0..a).find(|&b| equal(b, a)).unwrap_or(a)));
        // Without an order of its own, equal variants must still be neighbours when sorted.
        let less =
            |a: usize, b: usize| less.map_or(values[first[a]] < values[first[b]], |f| f(a, b));
        let has_own_order = pairs().any(|(a, b)| less(a, b) != (values[a] < values[b]));
        let rank = |a| (bits[a], all().filter(|&b| less(b, a)).count() as u64);
        let ranks = Vec::from_iter(all().map(rank));
        let by_bits = |(a, b): (usize, usize)| (bits[a], bits[b]);
        Variants {
            synonyms: all().map(|a| (a, first[a])).filter(|(a, b)| a != b).map(by_bits).collect(),
            exceptions: (pairs().filter(|&(a, b)| equal(a, b) != (first[a] == first[b])))
                .map(by_bits)
                .collect(),
            is_partial: pairs().any(|(a, b)| less(a, b) != (ranks[a].1 < ranks[b].1)),
            ranks: if has_own_order { ranks } else { Vec::new() },
        }
    }

    pub fn are_distinct(&self) -> bool {
        self.synonyms.is_empty() && self.exceptions.is_empty()
    }

    pub fn equal<T: Castable>(&self, a: Val<T>, b: Val<T>) -> Val<bool> {
        let [a, b] = [a, b].map(|variant| variant.retype::<T::Scalar>().term());
        let by_synonyms = looked_up(a, &self.synonyms).eq(looked_up(b, &self.synonyms));
        let corrected = |equal: Term, &(x, y): &(u64, u64)| equal ^ (is(a, x) & is(b, y));
        Val::from_term(self.exceptions.iter().fold(by_synonyms, corrected))
    }

    fn rank<T: Castable>(&self, variant: Val<T>) -> Term {
        let discriminant = variant.retype::<T::Scalar>();
        match self.ranks.is_empty() {
            true => ordered_bits(discriminant),
            false => looked_up(discriminant.term().unsigned(), &self.ranks),
        }
    }

    pub fn less<T: Castable>(&self, a: Val<T>, b: Val<T>, or_equal: bool) -> Val<bool> {
        if self.is_partial {
            super::builder::refuse("it compares an enum whose order is partial; use `match`");
        }
        let compare = if or_equal { Term::le } else { Term::lt };
        Val::from_term(compare(self.rank(a), self.rank(b)))
    }

    pub fn encode<T: Castable>(&self, key: Val<T>, words: &mut KeyWords) {
        words.push(self.rank(key), looked_up(key.retype::<T::Scalar>().term(), &self.synonyms));
        words.is_irregular |= !self.exceptions.is_empty();
    }
}

fn is(term: Term, bits: u64) -> Term {
    term.eq(Term::constant(term.ty, bits))
}

/// What `table` gives for the key, or else the key.
fn looked_up(key: Term, table: &[(u64, u64)]) -> Term {
    let entry = |rest, &(from, to)| is(key, from).select(Term::constant(key.ty, to), rest);
    table.iter().fold(key, entry)
}
