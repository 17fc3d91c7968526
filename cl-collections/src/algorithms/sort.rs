//! Sorts. A few elements take one launch. For more, one pass counts every digit of the keys; then
//! each digit, from the least significant, takes one stable pass. Where reading the counts costs
//! little beside a pass, the digits that do not vary are skipped.
//!
//! A CPU is much quicker inside its cache. So the host deals the elements into buckets by the most
//! significant digit, if that spreads them, and then sorts each bucket by itself.

use super::counting::count_into;
use super::ranking::narrowed;
use super::{Evaluator, zip};
use crate::device::Limits;
use crate::element::Plain;
use crate::error::Result;
use crate::graph::{Handle, Keep, Operation, View};
use crate::ir::Layout;
use crate::ir::{Arguments, Cost, Function, Primitive, Ty};
use crate::random::draws::draw;
use crate::stage::Key;
use crate::stage::erase::staged;
use crate::stage::untyped::{Term, function};

const DIGITS: usize = 256;
const MAX_COUNTED_AT_ONCE: usize = 8;
/// A key this cheap is computed again in each pass, rather than carried along.
const MAX_RECOMPUTED_OPERATIONS: usize = 20;
/// A larger element is moved once, by its sorted index.
const MAX_MOVED_BYTES: usize = 16;
/// Sorting this many more than were asked for is quicker than narrowing them down.
const SPARE_CANDIDATES_ON_GPU: usize = 1 << 21;
const SPARE_CANDIDATES_ON_CPU: usize = 1 << 12;
const MAX_WORDS_APART: usize = 3;
const QUICK_BUCKET: usize = 1 << 16;
/// With fewer elements, starting on each bucket costs more than plain passes do.
const MIN_FOR_BUCKETS: usize = 1 << 15;
const MIN_WORTH_A_WAIT: usize = 1 << 22;
const MAX_SHORT: usize = 1 << 18;
const MIN_HUGE: usize = 1 << 30;

/// The first `limit` elements in the order of their keys.
pub fn sorted(input: &Handle, Key { body, floats, .. }: Key, limit: usize) -> Result<Handle> {
    input.apply(Operation::Sort { floats, limit }, body, input.layout.clone(), Keep::Never)
}

/// Sorted by random keys, which are long enough for ties not to matter.
pub fn shuffled(input: &Handle, seed: u64) -> Result<Handle> {
    let draws =
        staged(&[usize::describe], &|index| draw::<u64>(seed, index[0].retype()).untyped())?;
    let keys =
        input.indices(1, 1)?.apply(Operation::Map, draws, Layout::of([Ty::U64]), Keep::Never)?;
    sorted(&zip(&[&keys, input], true)?, Key::of_words(&keys.layout)?, usize::MAX)?.seconds(1)
}

/// Chooses what the passes move: elements, elements with their keys, or keys with indices.
pub fn lower(
    evaluator: &mut dyn Evaluator,
    input: &Handle,
    key: Key,
    limit: usize,
) -> Result<Handle> {
    let input = evaluator.compute(input)?;
    let is_large = input.layout.stride() > MAX_MOVED_BYTES.max(key.bytes());
    let is_cheap = key.body.function.is_total()
        && Cost::of([&key.body.function]).operations <= MAX_RECOMPUTED_OPERATIONS + 2 * key.bytes();
    if is_cheap && !is_large {
        return Sort { evaluator, key, limit }.run(input);
    }
    let words = input.map(&|element| key.words(element))?;
    let values = if is_large { input.indices(1, 1)? } else { input.clone() };
    let pairs = evaluator.compute(&zip(&[&words, &values], true)?)?;
    let sort = Sort { evaluator, key: Key::of_words(&words.layout)?, limit };
    let values = sort.run(pairs)?.seconds(words.scalars())?;
    if is_large { input.at(&values, Keep::Never) } else { Ok(values) }
}

/// One byte of a key's words; 0 is the least significant. With `Term::argument`, the digits of one
/// word share a kernel, and so do all of a key that has many words.
fn digit(words: &[Term], mut position: usize, shift: fn(Ty, u64) -> Term) -> Term {
    for (number, &word) in words.iter().enumerate().rev() {
        if position < word.ty.size() {
            let word = if words.len() > MAX_WORDS_APART { chosen(words, number) } else { word };
            let low = (word >> shift(Ty::U32, 8 * position as u64)).cast(Ty::U32);
            return low & low.like(255);
        }
        position -= word.ty.size();
    }
    Term::constant(Ty::U32, 0)
}

/// One of the words, by a number that is passed at the launch.
fn chosen(words: &[Term], number: usize) -> Term {
    let ty = if words.iter().any(|word| word.ty == Ty::U64) { Ty::U64 } else { Ty::U32 };
    let (number, zero) = (Term::argument(Ty::U32, number as u64), Term::constant(ty, 0));
    (0..).zip(words).fold(zero, |other, (at, word)| number.is(at).select(word.cast(ty), other))
}

/// Whether no bucket of these lengths would keep the other threads waiting.
fn are_even(lens: &[usize]) -> bool {
    let share = lens.iter().sum::<usize>() / (2 * crate::threads::count());
    lens.iter().all(|&len| len <= share.max(QUICK_BUCKET))
}

fn arguments(counts: &[usize]) -> Arguments {
    let starts = counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
    let (output_len, digit_starts) = (counts.iter().sum(), starts.collect());
    Arguments { output_len, digit_starts, ..Arguments::default() }
}

struct Sort<'a> {
    evaluator: &'a mut dyn Evaluator,
    key: Key,
    limit: usize,
}

impl Sort<'_> {
    fn run(mut self, elements: Handle) -> Result<Handle> {
        let elements = narrowed(self.evaluator, elements, &self.key, self.limit)?;
        let candidates = self.candidates(elements)?;
        let candidates = self.evaluator.compute(&{ candidates })?;
        self.all(candidates)?.view(View::Take(self.limit))
    }

    fn all(&mut self, mut elements: Handle) -> Result<Handle> {
        let (len, bytes) = (elements.len_or_expected(), self.key.bytes());
        let Limits { sorts_buckets, is_cpu, small_sort: (longest, widest), .. } =
            self.evaluator.limits();
        if (2..=longest).contains(&len) && (1..=widest).contains(&bytes) {
            let sort =
                Primitive::SmallSort { key: Function::default(), layout: elements.layout.clone() };
            return self.by_whole_key(&elements, (sort, arguments(&[len])));
        }
        if !is_cpu
            && (2..MIN_WORTH_A_WAIT).contains(&len)
            && (1..=size_of::<u32>()).contains(&bytes)
        {
            let bins = self.count(&elements, 0, bytes)?;
            return (0..bytes)
                .try_fold(elements, |it, position| self.pass(&it, position, (&bins, position)));
        }
        let has_buckets =
            len > MIN_FOR_BUCKETS && (2..=size_of::<u64>()).contains(&bytes) && sorts_buckets;
        // If the top digit spreads the elements, the others need no counting.
        if has_buckets && len > QUICK_BUCKET {
            let counts = self.counts_at(&elements, bytes - 1)?;
            if are_even(&counts) {
                return self.in_buckets(&elements, &counts, (0..bytes).collect());
            }
        }
        for first in (0..bytes).step_by(MAX_COUNTED_AT_ONCE).filter(|_| len > 1) {
            let bins = self.count(&elements, first, MAX_COUNTED_AT_ONCE.min(bytes - first))?;
            let counts = self.read(&bins, len)?;
            // A NaN's word is all ones.
            if self.key.word_types().count() == 1 && counts.last() == Some(&0) {
                self.key = self.key.clone().without_nans();
            }
            let digits = (first..).zip(counts.chunks(DIGITS));
            let varying = Vec::from_iter(digits.filter(|(_, counts)| !counts.contains(&len)));
            if let [_, .., (_, top)] = varying[..]
                && has_buckets
                && are_even(top)
            {
                return self.in_buckets(&elements, top, varying.iter().map(|it| it.0).collect());
            }
            for (position, _) in varying {
                elements = self.pass(&elements, position, (&bins, position - first))?;
            }
        }
        Ok(elements)
    }

    /// How many elements have each value of so many digits, from `first` up.
    fn count(&mut self, elements: &Handle, first: usize, digits: usize) -> Result<Handle> {
        let shift = if digits == 1 || self.key.word_types().count() > MAX_WORDS_APART {
            Term::argument
        } else {
            Term::constant
        };
        let counts = count_into(elements, digits * DIGITS, &|element| {
            let words = self.key.words(element);
            let bin = |n: usize| digit(&words, first + n, shift) + Term::index(n * DIGITS);
            (0..digits).map(bin).collect()
        })?;
        self.evaluator.compute(&counts)
    }

    fn read(&mut self, bins: &Handle, len: usize) -> Result<Vec<usize>> {
        let even = |bin: usize| (len + bin % DIGITS) / DIGITS;
        Ok(match self.evaluator.read(bins)? {
            Some(counts) => counts.into_iter().map(|count| count as usize).collect(),
            None => (0..bins.len_or_expected()).map(even).collect(),
        })
    }

    fn counts_at(&mut self, elements: &Handle, position: usize) -> Result<Vec<usize>> {
        let bins = self.count(elements, position, 1)?;
        self.read(&bins, elements.len_or_expected())
    }

    /// The digit's counts follow those of so many `earlier` ones in `bins`.
    fn pass(
        &mut self,
        elements: &Handle,
        position: usize,
        (bins, earlier): (&Handle, usize),
    ) -> Result<Handle> {
        let layout = elements.layout.clone();
        let body =
            function(&[&layout], &|it| vec![digit(&self.key.words(it), position, Term::argument)])?;
        let (len, has_tiles) = (elements.len_or_expected(), !self.evaluator.limits().is_cpu);
        let (is_huge, is_short) = (len >= MIN_HUGE, has_tiles && len <= MAX_SHORT);
        let pass = Primitive::RadixPass {
            digit: Function::default(),
            layout: layout.clone(),
            is_huge,
            is_short,
        };
        let arguments = Arguments { first_bin: earlier * DIGITS, ..arguments(&[len]) };
        self.evaluator.compute(&elements.primitive_with(bins, (pass, arguments), body, layout)?)
    }

    /// `counts` are those of the last of `key_bytes`.
    fn in_buckets(
        &mut self,
        input: &Handle,
        counts: &[usize],
        key_bytes: Vec<usize>,
    ) -> Result<Handle> {
        let sort = Primitive::BucketSort { key: Function::default(), layout: input.layout.clone() };
        self.by_whole_key(input, (sort, Arguments { key_bytes, ..arguments(counts) }))
    }

    /// Runs a sort whose function gives the key as one integer.
    fn by_whole_key(&mut self, input: &Handle, sort: (Primitive, Arguments)) -> Result<Handle> {
        let (layout, ty) = (&input.layout, if self.key.bytes() <= 4 { Ty::U32 } else { Ty::U64 });
        let body = function(&[layout], &|element| {
            let join = |high: Term, low: &Term| (high << high.like(low.ty.bits().into())) | *low;
            let words = self.key.words(element);
            vec![words[1..].iter().fold(words[0].cast(ty), join)]
        })?;
        self.evaluator.compute(&input.primitive(sort, body, layout.clone())?)
    }

    /// Some elements that hold the first `limit`, with equal keys still in their order. From the
    /// most significant digit, those before the last wanted are set aside, and those after dropped.
    fn candidates(&mut self, mut undecided: Handle) -> Result<Handle> {
        let (mut sure, mut wanted) = (undecided.view(View::Take(0))?, self.limit);
        let spare = if self.evaluator.limits().is_cpu {
            SPARE_CANDIDATES_ON_CPU
        } else {
            SPARE_CANDIDATES_ON_GPU
        };
        for position in (0..self.key.bytes()).rev() {
            let len = undecided.len_or_expected();
            if len <= wanted.saturating_mul(2).saturating_add(spare) {
                return sure.chain(&undecided);
            }
            let (counts, mut boundary) = (self.counts_at(&undecided, position)?, 0);
            while counts[boundary] < wanted {
                wanted -= counts[boundary];
                boundary += 1;
            }
            if counts[boundary] < len {
                let [before, level] = [Term::lt, Term::eq].map(|test| {
                    undecided.step(Operation::Filter, &undecided.layout, Keep::Never, &|element| {
                        let digit = digit(&self.key.words(element), position, Term::argument);
                        [&[test(digit, Term::argument(Ty::U32, boundary as u64))], element].concat()
                    })
                });
                let before = self.evaluator.compute(&before?)?;
                sure = self.evaluator.compute(&sure.chain(&before)?)?;
                undecided = self.evaluator.compute(&level?)?;
            }
        }
        sure.chain(&undecided.view(View::Take(wanted))?)
    }
}
