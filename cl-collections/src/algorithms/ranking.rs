//! Finding the elements of some ranks without sorting the others. A sample says between which keys
//! they probably lie, and a pass checks that.

use super::sample::Sample;
use super::sort::sorted;
use super::{Evaluator, Reducer};
use crate::error::Result;
use crate::graph::{Handle, Query, View};
use crate::ir::{Op, Ty};
use crate::stage::Key;
use crate::stage::untyped::{Term, scalar_wise};

/// On a GPU and on a CPU, a sort of so many takes about as long as one more round.
const MAX_SORTED: [usize; 2] = [1 << 24, 1 << 13];
const MIN_NARROWED: [usize; 2] = [1 << 19, 1 << 13];
const SAMPLE: usize = 1 << 12;
/// In standard deviations of a sample's rank.
const MARGIN: f64 = 2.5;

struct Pivots<'a> {
    key: &'a Key,
    sample: Sample,
    whole: usize,
}

impl<'a> Pivots<'a> {
    fn of(evaluator: &mut dyn Evaluator, elements: &Handle, key: &'a Key) -> Result<Option<Self>> {
        let whole = elements.len_or_expected();
        let sample = Sample::of(evaluator, &elements.map(&|it| key.words(it))?, SAMPLE)?;
        Ok(sample.map(|sample| Pivots { key, sample, whole }))
    }

    /// A key that is probably below the one at this rank, or with a `side` of 1 above it.
    fn beside(&self, rank: usize, side: f64) -> Vec<u64> {
        let mut rows = Vec::from_iter(self.sample.rows());
        let (len, share) = (rows.len(), rank as f64 / self.whole as f64);
        let margin = MARGIN * ((len as f64 * share * (1.0 - share)).sqrt() + 1.0);
        let at = (len as f64 * share + side * margin) as usize;
        rows.select_nth_unstable(at.min(len - 1)).1.to_vec()
    }

    /// Whether an element sorts before the pivot, and whether it does not sort after it.
    fn compare(&self, element: &[Term], pivot: &[u64]) -> [Term; 2] {
        let words = self.key.words(element);
        let pivot = Vec::from_iter(
            words.iter().zip(pivot).map(|(word, &bits)| Term::argument(word.ty, bits)),
        );
        [Key::is_less(&words, &pivot), !Key::is_less(&pivot, &words)]
    }
}

/// Fewer elements that still hold the first `limit`, if a sample finds such. All are computed.
pub fn narrowed(
    evaluator: &mut dyn Evaluator,
    elements: Handle,
    key: &Key,
    limit: usize,
) -> Result<Handle> {
    const MAX_SHARE: usize = 8;
    let len = elements.len_or_expected();
    let is_worthwhile =
        len > MIN_NARROWED[usize::from(evaluator.limits().is_cpu)] && limit <= len / MAX_SHARE;
    let pivots = if is_worthwhile { Pivots::of(evaluator, &elements, key)? } else { None };
    let Some(pivots) = pivots else { return Ok(elements) };
    let pivot = pivots.beside(limit, 1.0);
    let kept = elements
        .filter_to(&elements.layout, &|it| [&[pivots.compare(it, &pivot)[1]], it].concat())?;
    let kept = evaluator.compute(&kept)?;
    Ok(if kept.len_or_expected() >= limit { kept } else { elements })
}

/// A collection of the element that a stable sort would put at `rank`, or of none.
pub fn nth(
    evaluator: &mut dyn Evaluator,
    input: &Handle,
    key: &Key,
    mut rank: usize,
) -> Result<Handle> {
    let mut elements = evaluator.compute(input)?;
    if rank >= elements.len_or_expected() {
        return elements.view(View::Take(0));
    }
    while elements.len_or_expected() > MAX_SORTED[usize::from(evaluator.limits().is_cpu)]
        && let Some(pivots) = Pivots::of(evaluator, &elements, key)?
    {
        let ends = [-1.0, 1.0].map(|side| pivots.beside(rank, side));
        // The two keys part the elements in five: below, at, between, at and above them.
        let are_up_to = |element: &[Term]| {
            ends.iter().flat_map(|end| pivots.compare(element, end)).collect::<Vec<_>>()
        };
        let ty = if pivots.whole <= u32::MAX as usize { Ty::U32 } else { Ty::USIZE };
        let ones = elements.map(&|it| are_up_to(it).iter().map(|flag| flag.cast(ty)).collect())?;
        let counts = evaluator
            .reduce(&Reducer::new(scalar_wise(&ones.layout, &|_| Op::Add)?).of(&ones)?)?
            .unwrap_or_default();
        let part = counts.iter().position(|&count| rank < count as usize).unwrap_or(4);
        rank -= part.checked_sub(1).map_or(0, |before| counts[before] as usize);
        let kept = elements.filter_to(&elements.layout, &|it| {
            let first = are_up_to(it)
                .iter()
                .zip(0..4u8)
                .rfold(Term::constant(Ty::U32, 4), |later, (flag, part)| {
                    flag.select(later.like(part.into()), later)
                });
            [&[first.eq(Term::argument(Ty::U32, part as u64))], it].concat()
        })?;
        elements = evaluator.compute(&kept)?;
        if part % 2 == 1 {
            return elements.view(View::Skip(rank))?.view(View::Take(1));
        }
    }
    sorted(&elements, key.clone(), usize::MAX)?.view(View::Skip(rank))?.view(View::Take(1))
}

/// The query that `nth` lowers.
pub fn at_rank(input: &Handle, Key { body, floats, .. }: Key, rank: usize) -> Result<Handle> {
    input.query(Query::Nth { rank, floats }, None, body, &input.layout)
}
