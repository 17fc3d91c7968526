//! The element with the largest or the smallest key, by a reduce that is free to take any order.

use super::Reducer;
use super::sources::indices;
use crate::error::Result;
use crate::graph::{Grouping, Handle, Keep};
use crate::ir::{Layout, Ty};
use crate::stage::Key;
use crate::stage::untyped::{Table, Term, function, select};

/// Words of which the greatest win. Only a NaN's are all zeros, where the key has a float.
pub fn rank(key: &Key, element: &[Term], is_largest: bool) -> Vec<Term> {
    let words = key.words(element);
    let has_nan = key.has_nan(&words);
    let word = |&word: &Term| has_nan.select(word.like(0), if is_largest { word } else { !word });
    words.iter().map(word).collect()
}

pub fn greatest(ranks: &Layout) -> Result<Reducer> {
    let operator = function(&[ranks, ranks], &|both| {
        let (left, right) = both.split_at(both.len() / 2);
        select(Key::is_less(left, right), right, left)
    })?;
    Ok(Reducer { operator, grouping: Grouping::free(Some(vec![0; ranks.scalars.len()])) })
}

/// The last element with the largest key, or the first with the smallest, or the first of all if
/// each key has a NaN. The input's length is static, and not 0.
pub fn extreme(input: &Handle, key: &Key, is_largest: bool) -> Result<Handle> {
    let ty = if input.len_or_expected() <= u32::MAX as usize { Ty::U32 } else { Ty::USIZE };
    let ranks = input.enumerate()?.map(&|row| {
        let (index, mut rank) = (row[0].cast(ty), rank(key, &row[1..], is_largest));
        let has_nan = key.floats.first().map_or(Term::flag(false), |&float| rank[float].is(0));
        rank.push(if is_largest { has_nan.select(!index, index) } else { !index });
        rank
    })?;
    let best = greatest(&ranks.layout)?.of(&ranks)?;
    let position = input.beside(&indices(1)?)?.map(&|_| {
        let rank = Table::of(&best).get(Term::index(0));
        let (words, index) = (&rank[..rank.len() - 1], rank[rank.len() - 1]);
        let has_nan = key.floats.first().map_or(Term::flag(false), |&float| words[float].is(0));
        vec![if is_largest { has_nan.select(!index, index) } else { !index }.cast(Ty::USIZE)]
    })?;
    input.at(&position, Keep::Never)
}
