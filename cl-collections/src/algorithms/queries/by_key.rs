//! Reduces by key. Keys that lie close together name their bins directly; a few that do not get
//! bins through a dictionary; and many are sorted.

use super::binned::{Binned, Totals};
use super::dictionary::Dictionary;
use super::slots::{Keys, MAX_ROWS, Slots, ends};
use crate::algorithms::sample::Sample;
use crate::algorithms::sort::sorted;
use crate::algorithms::{Evaluator, Operator, grouping};
use crate::device::Device;
use crate::error::Result;
use crate::graph::{Body, Handle, View};
use crate::ir::{Layout, Op, Ty};
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, scalar_wise};
use crate::stage::{Key, words};
use crate::storage::Stored;

const SAMPLE: usize = 1 << 10;
/// Fewer are sorted in one launch, with no wait for a sample.
const MIN_SAMPLED: usize = 1 << 12;
/// For so many, a sample's range is tried before a pass finds the true one.
const MIN_GUESSED: usize = 1 << 20;
const MAX_RANGED_SCALARS: usize = 8;

pub fn reduce(
    evaluator: &mut dyn Evaluator,
    pairs: &Handle,
    (order, scalars): (Key, usize),
    operator: &Body,
) -> Result<Handle> {
    // Gaps would change which values meet first.
    let has_gaps = operator.function.rounds() && !pairs.length.is_static;
    let mut pairs = if has_gaps { evaluator.compute(pairs)? } else { pairs.clone() };
    if let Some(totals) = in_a_table(evaluator, &mut pairs, (&order, scalars), operator)? {
        return Ok(totals);
    }
    let equality = Equality::of_bits(&pairs.layout.split_at(scalars)[0])?;
    let in_order = evaluator.compute(&sorted(&{ pairs }, order, usize::MAX)?)?;
    grouping::runs(&in_order, &equality, &Operator::trusted(operator.clone()))
}

/// `layout` is that of a key with its count.
pub fn counts(
    evaluator: &mut dyn Evaluator,
    keys: &Handle,
    order: Key,
    layout: &Layout,
) -> Result<Handle> {
    let mut pairs = keys.map_to(layout, &|key| [key, &[Term::index(1)]].concat())?;
    let add = scalar_wise(&Layout::of([Ty::USIZE]), &|_| Op::Add)?;
    if let Some(counts) = in_a_table(evaluator, &mut pairs, (&order, keys.scalars()), &add)? {
        return Ok(counts);
    }
    let in_order =
        evaluator.compute(&sorted(&{ pairs }.firsts(keys.scalars())?, order, usize::MAX)?)?;
    grouping::run_lengths(&in_order, &Equality::of_bits(&keys.layout)?)
}

/// For each scalar of a key, its least value, and how many values lie from there.
struct Ranges(Vec<(i128, usize)>);

impl Ranges {
    fn between(ends: impl Iterator<Item = (i128, i128)>) -> Ranges {
        Ranges(
            ends.map(|(least, greatest)| {
                (least, usize::try_from(greatest - least + 1).unwrap_or(usize::MAX))
            })
            .collect(),
        )
    }

    fn of_rows<'a>(key: &Layout, rows: impl Iterator<Item = &'a [u64]>) -> Ranges {
        let mut ends = vec![(i128::MAX, i128::MIN); key.scalars.len()];
        for row in rows {
            for ((least, greatest), (ty, &bits)) in ends.iter_mut().zip(key.scalar_types().zip(row))
            {
                (*least, *greatest) =
                    (ty.integer(bits).min(*least), ty.integer(bits).max(*greatest));
            }
        }
        Ranges::between(ends.into_iter())
    }

    /// With room for the few values at each end that a sample is likely to miss, if that fits.
    fn widened(self, key: &Layout, max_bins: usize) -> Ranges {
        let ends = self.0.iter().zip(key.scalar_types()).map(|(&(least, len), ty)| {
            let (margin, greatest) = ((len * 8 / SAMPLE) as i128, least + len as i128 - 1);
            (
                (least - margin).max(ty.integer(ty.min_bits())),
                (greatest + margin).min(ty.integer(ty.max_bits())),
            )
        });
        Some(Ranges::between(ends)).filter(|it| it.bins() < max_bins).unwrap_or(self)
    }

    fn bins(&self) -> usize {
        self.0.iter().fold(1, |bins, &(_, len)| bins.saturating_mul(len))
    }

    /// A key outside them gets the bin after the last.
    fn bin(&self, key: &[Term]) -> Term {
        let (mut bin, mut is_inside) = (Term::constant(Ty::U32, 0), Term::flag(true));
        for (&scalar, &(least, len)) in key.iter().zip(&self.0) {
            let wide = scalar.cast(scalar.ty.widened()).unsigned();
            let (offset, len) =
                (wide - Term::argument(wide.ty, least as u64), Term::argument(Ty::U32, len as u64));
            (bin, is_inside) = (bin * len + offset, is_inside & offset.lt(len.cast(wide.ty)));
        }
        is_inside.select(bin, Term::argument(Ty::U32, self.bins() as u64))
    }

    fn key(&self, mut bin: usize) -> Vec<u64> {
        let mut key = vec![0; self.0.len()];
        for (scalar, &(least, len)) in key.iter_mut().zip(&self.0).rev() {
            (*scalar, bin) = ((least + (bin % len) as i128) as u64, bin / len);
        }
        key
    }
}

/// It leaves `pairs` computed, if it had to compute them.
fn in_a_table(
    evaluator: &mut dyn Evaluator,
    pairs: &mut Handle,
    (order, scalars): (&Key, usize),
    operator: &Body,
) -> Result<Option<Handle>> {
    let ([key, values], layout) = (pairs.layout.split_at(scalars), pairs.layout.clone());
    let (binned, is_static, len) =
        (Binned { operator, values }, pairs.length.is_static, pairs.len_or_expected());
    let is_short = is_static && len < MIN_SAMPLED;
    if is_short && !operator.function.is_integer_sum() {
        return Ok(None);
    }
    let max_bins = binned.max_bins(evaluator.limits(), len);
    // The bins are not in the order of the keys.
    let in_order = |totals: Vec<(usize, Vec<u64>)>, key: &dyn Fn(usize) -> Vec<u64>| {
        let totals =
            Vec::from_iter(totals.into_iter().map(|(bin, total)| [key(bin), total].concat()));
        let totals = Handle::stored(
            layout.clone(),
            Some(Device::host().placement()),
            Stored::of_scalars(&layout, &totals)?,
        );
        sorted(&totals, order.clone(), usize::MAX).map(Some)
    };

    let every_value = |ty: Ty| (ty.integer(ty.min_bits()), ty.integer(ty.max_bits()));
    let mut ranges = Some(Ranges::between(key.scalar_types().map(every_value)));
    ranges = ranges.filter(|it| {
        key.stride() <= 1 && it.bins() < max_bins && operator.function.is_integer_sum()
    });
    let (mut sample, mut may_be_close) = (None, scalars <= MAX_RANGED_SCALARS);
    if ranges.is_none() && is_static && !is_short {
        sample = Sample::of(evaluator, &pairs.firsts(scalars)?, SAMPLE)?;
        ranges = sample.as_ref().map(|sample| Ranges::of_rows(&key, sample.rows()));
        may_be_close &= ranges.as_ref().is_none_or(|it| it.bins() < max_bins);
        ranges = ranges
            .filter(|_| may_be_close && len >= MIN_GUESSED)
            .map(|it| it.widened(&key, max_bins));
    }
    for guess in [ranges.map(Some), may_be_close.then_some(None)].into_iter().flatten() {
        let ranges = match guess {
            Some(guess) => guess,
            None => {
                let ends = ends(evaluator, &pairs.firsts(scalars)?)?
                    .unwrap_or_else(|| [vec![0; scalars], vec![0; scalars]]);
                Ranges::of_rows(&key, ends.iter().map(Vec::as_slice))
            }
        };
        if ranges.bins() >= max_bins {
            break;
        }
        let rows = pairs.map(&|pair| [&[ranges.bin(pair)], &pair[scalars..]].concat())?;
        match binned.totals(evaluator, &rows, ranges.bins() + 1)? {
            Totals::Found(totals) if totals.iter().any(|&(bin, _)| bin == ranges.bins()) => {}
            Totals::Found(totals) => return in_order(totals, &|bin| ranges.key(bin)),
            Totals::Unknown => return Ok(None),
        }
    }

    if !is_static {
        *pairs = evaluator.compute(pairs)?;
        if pairs.len_or_expected() >= MIN_SAMPLED {
            sample = Sample::of(evaluator, &pairs.firsts(scalars)?, SAMPLE)?;
        }
    }
    let distinct = sample
        .map(|it| it.distinct())
        .filter(|&it| it <= max_bins && pairs.len_or_expected() <= MAX_ROWS);
    let Some(distinct) = distinct else { return Ok(None) };
    match by_dictionary(evaluator, pairs, &binned, [distinct, max_bins])? {
        Some((totals, dictionary)) => in_order(totals, &|bin| dictionary.key(bin).into()),
        None => Ok(None),
    }
}

type Found = Vec<(usize, Vec<u64>)>;

/// The keys come from some of the pairs. If that misses any, they come from the rest too, for a second pass.
fn by_dictionary(
    evaluator: &mut dyn Evaluator,
    pairs: &Handle,
    binned: &Binned,
    [estimate, max_bins]: [usize; 2],
) -> Result<Option<(Found, Dictionary)>> {
    const SEEN_PER_KEY: usize = 32;
    const MIN_SEEN: usize = 1 << 17;
    let scalars = pairs.scalars() - binned.values.scalars.len();
    let step = (pairs.len_or_expected() / (SEEN_PER_KEY * estimate).max(MIN_SEEN)).max(1) | 1;
    let keys = pairs.firsts(scalars)?;
    let (mut unseen, mut known) =
        (if step > 1 { keys.view(View::StepBy(step))? } else { keys.clone() }, Vec::new());
    for _ in 0..2 {
        let Some(more) = distinct_keys(evaluator, &unseen, [estimate, max_bins])? else { break };
        known.extend(more);
        let Some(dictionary) =
            Dictionary::of(&keys.layout, &known)?.filter(|it| it.bins() < max_bins)
        else {
            break;
        };
        let rows =
            pairs.map(&|pair| [&[dictionary.bin(&pair[..scalars])], &pair[scalars..]].concat())?;
        match binned.totals(evaluator, &rows, dictionary.bins() + 1)? {
            Totals::Found(totals) if totals.iter().any(|&(bin, _)| bin == dictionary.bins()) => {}
            Totals::Found(totals) => return Ok(Some((totals, dictionary))),
            Totals::Unknown => break,
        }
        let is_missed = |key: &[Term]| {
            dictionary.bin(key).eq(Term::argument(Ty::U32, dictionary.bins() as u64))
        };
        unseen = keys.filter_to(&keys.layout, &|key| [&[is_missed(key)], key].concat())?;
    }
    Ok(None)
}

/// Each distinct key after its hash, unless there are too many.
fn distinct_keys(
    evaluator: &mut dyn Evaluator,
    keys: &Handle,
    [estimate, most]: [usize; 2],
) -> Result<Option<Vec<Vec<u64>>>> {
    let keys = evaluator.compute(keys)?;
    let slots = Slots::of(evaluator, Keys::new(&keys, &words::pack)?, Some(estimate))?;
    let layout = Layout::joined([&Layout::of([Ty::U32]), &keys.layout]);
    let taken = evaluator.compute(&slots.taken(&layout, &|cell| {
        let key = Table::of(&keys).get(Slots::row(cell));
        [&[Dictionary::hash(&key)], &key[..]].concat()
    })?)?;
    let taken = if taken.len_or_expected() <= most { evaluator.read(&taken)? } else { None };
    Ok(taken.map(|taken| taken.chunks(layout.scalars.len()).map(Vec::from).collect()))
}
