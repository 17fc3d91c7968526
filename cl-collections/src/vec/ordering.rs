//! Radix sorts. One pass counts every digit of the keys; then each digit that varies, from the
//! least significant, takes one stable pass.
//!
//! A CPU is much quicker inside its cache. So the host deals the elements out by the most
//! significant digit, if that spreads them, and then sorts each stretch by itself.

use std::cmp::Reverse;
use std::marker::PhantomData;

use super::CLVec;
use crate::device::Device;
use crate::element::layout_of;
use crate::error::Result;
use crate::exec;
use crate::plan::{Body, Len, Operation};
use crate::stage::toolkit::{eq, lt, packed};
use crate::stage::{self, Element, SortKey, Source, Staged, Val};

const DIGITS: usize = 256;
/// A key this cheap is computed again in each pass, rather than carried along.
const MOST_RECOMPUTED_INSTRUCTIONS: usize = 32;
/// A larger element is moved once, by its sorted index.
const MOST_MOVED_BYTES: usize = 16;
/// Sorting this many more than were asked for is quicker than narrowing them down.
const SPARE_CANDIDATES: usize = 1 << 12;

const QUICK_STRETCH: usize = 1 << 16;
/// With fewer elements, starting on each stretch costs more than plain passes do.
const FEWEST_FOR_STRETCHES: usize = 1 << 15;

/// A staged function from an element to its key.
struct Key<K>(Body, PhantomData<fn() -> K>);

impl<K: SortKey> Key<K> {
    fn digits() -> usize {
        layout_of::<K>().stride()
    }

    fn of<T: Element>(&self, elements: &CLVec<T>) -> CLVec<K> {
        elements.apply(None, Ok(self.0.clone()), Operation::Map)
    }

    /// The function that gives `f` of an element's key.
    fn then<R: Staged>(&self, f: impl FnOnce(Val<K>) -> R) -> Result<Body> {
        Ok(self.0.then(Body::new(stage::stage(|| f(stage::input()))?, &[])?))
    }

    /// How many elements have each value of `N` digits, from `first` up.
    fn count<T: Element, const N: usize>(
        &self,
        elements: &CLVec<T>,
        first: usize,
    ) -> Result<Vec<usize>> {
        let source = if N == 1 { Source::Variable } else { Source::Constant };
        let bins = |key| {
            std::array::from_fn::<_, N, _>(|n| {
                K::digit(key, first + n, source) + Val::constant(&((n * DIGITS) as u32))
            })
        };
        self.of(elements).count_into(N * DIGITS, bins).into_vec()
    }
}

fn starts_of(counts: &[usize]) -> Vec<usize> {
    counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect()
}

/// Whether no stretch of these lengths would keep the other threads waiting.
fn are_even(lens: &[usize]) -> bool {
    let share = lens.iter().sum::<usize>() / (2 * crate::threads::count());
    lens.iter().all(|&len| len <= share.max(QUICK_STRETCH))
}

impl<T: Element> CLVec<T> {
    /// The elements in ascending order. Floats order as `total_cmp` does, but every NaN comes last.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([3, -1, 2]).sorted().to_vec()?, [-1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sorted(&self) -> Self
    where
        T: SortKey,
    {
        self.sorted_by_key(|element| element)
    }

    /// The elements in the order of their keys. Equal ones keep their order.
    ///
    /// A key is a number, a `bool`, a fieldless enum, a tuple or an array of keys, or
    /// [`Reverse`] of a key.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use std::cmp::Reverse;
    ///
    /// let scores = CLVec::from([(1, 0.5), (2, 0.9), (3, 0.5)]);
    /// let ranking = scores.sorted_by_key(|(_, score)| Reverse(score));
    /// assert_eq!(ranking.to_vec()?, [(2, 0.9), (1, 0.5), (3, 0.5)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(&self, key: impl Fn(T::Sym) -> R) -> Self {
        self.first_by_key(usize::MAX, key)
    }

    /// The `k` elements with the smallest keys, in ascending order. It does not sort the others, and
    /// takes a NaN only when nothing else is left.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3, 0]).k_smallest_by_key(2, |x| x.abs()).to_vec()?, [0, -1]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn k_smallest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.first_by_key(k, key)
    }

    /// The `k` elements with the largest keys, in descending order. It does not sort the others, and
    /// takes a NaN only when nothing else is left.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// assert_eq!(CLVec::from([5, -1, 3, 0]).k_largest_by_key(2, |x| x).to_vec()?, [5, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn k_largest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.first_by_key(k, |element| Reverse(key(element)))
    }

    #[track_caller]
    fn first_by_key<R: Staged<Elem: SortKey>>(&self, k: usize, key: impl Fn(T::Sym) -> R) -> Self {
        self.first_by::<R::Elem>(k, self.body(|| super::called_on_input::<T, R>(key)))
    }

    #[track_caller]
    pub(crate) fn first_by<K: SortKey>(&self, k: usize, key: Result<Body>) -> Self {
        let key = match key {
            Ok(body) => Key::<K>(body, PhantomData),
            Err(error) => return CLVec::new(Err(error)),
        };
        let len = self
            .handle
            .len()
            .map_or(Len::AtMost(self.handle.most_len.min(k)), |len| Len::Exactly(len.min(k)));
        self.deferred(
            (&[&self.handle], &[&Ok(key.0.clone())]),
            "a radix sort",
            len,
            move |inputs| Self::of(&inputs[0]).sort(&key, k),
        )
    }

    /// Chooses what the passes move: elements, elements with their keys, or keys with indices.
    fn sort<K: SortKey>(&self, key: &Key<K>, k: usize) -> Result<Self> {
        // Every pass reads the input, so it is computed once.
        let len = exec::store(self.handle.node())?.len;
        let function = &key.0.function;
        if self.handle.layout.stride() > MOST_MOVED_BYTES.max(Key::<K>::digits()) {
            let order = key.of(self).zip(&CLVec::indices(len as u128)).sort_pairs(k)?;
            Ok(self.at(&order).submit())
        } else if function.is_total()
            && function.body.len() <= MOST_RECOMPUTED_INSTRUCTIONS + Key::<K>::digits()
        {
            self.sort_first(key, k)
        } else {
            key.of(self).zip(self).sort_pairs(k)
        }
    }

    fn sort_first<K: SortKey>(&self, key: &Key<K>, k: usize) -> Result<Self> {
        let mut sorted = self.candidates(key, k)?.submit();
        let len = sorted.positions()?;
        let (mut first, last) = (0, Key::<K>::digits().saturating_sub(1));
        let has_stretches = len > FEWEST_FOR_STRETCHES
            && (1..size_of::<u64>()).contains(&last)
            && Device::current()?.is_host();
        // If the top digit spreads the elements, the others need no counting.
        if has_stretches && len > QUICK_STRETCH {
            let counts = key.count::<T, 1>(&sorted, last)?;
            if are_even(&counts) {
                return Ok(sorted
                    .sort_stretches(key, (last, &counts), (0..last).collect())
                    .take(k));
            }
        }
        while first < Key::<K>::digits() && len > 1 {
            let counts = match Key::<K>::digits() - first {
                1 => key.count::<T, 1>(&sorted, first),
                2 => key.count::<T, 2>(&sorted, first),
                3 | 4 => key.count::<T, 4>(&sorted, first),
                _ => key.count::<T, 8>(&sorted, first),
            }?;
            let digits = (first..).zip(counts.chunks(DIGITS));
            let varying: Vec<_> = digits.filter(|(_, counts)| !counts.contains(&len)).collect();
            if let Some((&(top, counts), lower @ [_, ..])) = varying.split_last()
                && has_stretches
                && are_even(counts)
            {
                let lower = lower.iter().map(|&(position, _)| position).collect();
                return Ok(sorted.sort_stretches(key, (top, counts), lower).take(k));
            }
            for (position, counts) in varying {
                sorted = sorted.distribute(key, position, counts);
            }
            first += counts.len() / DIGITS;
        }
        Ok(sorted.take(k))
    }

    fn distribute<K: SortKey>(&self, key: &Key<K>, position: usize, counts: &[usize]) -> Self {
        let digit = key.then(|key| K::digit(key, position, Source::Variable));
        let starts = starts_of(counts);
        self.apply::<T>(None, digit, |digit| Operation::Distribute { digit, starts }).submit()
    }

    /// Deals the elements out by the `top` digit, and sorts each stretch by the lower ones.
    fn sort_stretches<K: SortKey>(
        &self,
        key: &Key<K>,
        (top, counts): (usize, &[usize]),
        mut bytes: Vec<usize>,
    ) -> Self {
        bytes.push(top);
        let whole = match Key::<K>::digits() <= size_of::<u32>() {
            true => key.then(packed::<K, u32>),
            false => key.then(packed::<K, u64>),
        };
        let operation = |key| Operation::SortStretches { key, starts: starts_of(counts), bytes };
        self.apply::<T>(None, whole, operation).submit()
    }

    /// Some elements that hold the first `k`, with equal keys still in their order. From the most
    /// significant digit, those before the `k`th are set aside, and those after it dropped.
    fn candidates<K: SortKey>(&self, key: &Key<K>, k: usize) -> Result<Self> {
        let (mut sure, mut undecided, mut wanted) = (self.take(0), self.clone(), k);
        for position in (0..Key::<K>::digits()).rev() {
            let len = undecided.positions()?;
            if len <= wanted.saturating_mul(2).saturating_add(SPARE_CANDIDATES) {
                return Ok(sure.chain(&undecided));
            }
            let (counts, mut boundary) = (key.count::<T, 1>(&undecided, position)?, 0);
            while counts[boundary] < wanted {
                wanted -= counts[boundary];
                boundary += 1;
            }
            if counts[boundary] < len {
                let digits = key
                    .of(&undecided)
                    .map_from(None, |key| K::digit(key, position, Source::Variable));
                let rows = digits.zip(&undecided);
                let [before, level] = [lt, eq].map(|test| {
                    rows.map_from(None, |row| {
                        (test(row.left(), (boundary as u32).pack()), row.right())
                    })
                    .flagged(None)
                    .submit()
                });
                (sure, undecided) = (sure.chain(&before).submit(), level);
            }
        }
        Ok(sure.chain(&undecided.take(wanted)))
    }
}

impl<K: SortKey, V: Element> CLVec<(K, V)> {
    /// The values of the first `k` pairs by key.
    fn sort_pairs(&self, k: usize) -> Result<CLVec<V>> {
        let key = Key::<K>(self.body(|| stage::input::<(K, V)>().left())?, PhantomData);
        Ok(self.submit().sort_first(&key, k)?.unzip().1.submit())
    }
}
