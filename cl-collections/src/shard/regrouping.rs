//! Sorting and grouping.

use std::sync::{Arc, Mutex};

use super::order::{Equals, Order};
use super::part::{Part, Shape};
use super::steps::Steps;
use super::{ShardedVec, operator};
use crate::algorithms::Operator;
use crate::algorithms::sort::sorted;
use crate::element::layout_of;
use crate::error::Result;
use crate::graph::Operation;
use crate::ir::{Layout, Op, Ty};
use crate::site;
use crate::stage::erase::Equality;
use crate::stage::untyped::{Term, function, scalar_wise};
use crate::stage::{Element, GroupKey, Key, SortKey, Staged};
use crate::sync::lock;

impl Steps<'_> {
    /// The result is kept from its first read on.
    #[track_caller]
    fn regrouped(
        &self,
        layout: Layout,
        key: Result<Key>,
        groups: Option<Result<(Equality, Operator)>>,
    ) -> Self {
        let site = site::caller();
        let order = groups.transpose().and_then(|groups| {
            Ok(Arc::new(Order {
                layout,
                key: key?,
                equals: groups.map_or(Equals::MayPart, |it| Equals::Combine(it.into())),
                site,
            }))
        });
        // The input, until the result takes its place.
        let state = Mutex::new(Err::<Part, _>(self.prepare.clone()));
        Steps::new(&self.cluster, self.count + 1, move |cluster| {
            let input = match &*lock(&state) {
                Ok(kept) => return Ok(kept.clone()),
                Err(input) => input.clone(),
            };
            let part = order.clone()?.regroup(cluster, input()?)?;
            // All ranks keep it or none does, or they would not make the same exchanges next time.
            cluster.ranks.gather_values::<u8>(&[])?;
            *lock(&state) = Ok(part.clone());
            Ok(part)
        })
    }

    #[track_caller]
    pub fn sorted(&self, layout: Layout, key: Result<Key>) -> Self {
        let Ok(key @ Key { rounds: true, .. }) = &key else {
            return self.regrouped(layout, key, None);
        };
        // Cutting a run must see the keys that sorted it.
        let words = Layout::of(key.word_types());
        let keyed = Layout::joined([&words, &layout]);
        let start = function(&[&layout], &|element| [&key.words(element), element].concat());
        let end = function(&[&keyed], &|keyed| keyed[words.scalars.len()..].into());
        let keyed = self.apply(Operation::Map, start, keyed.clone()).regrouped(
            keyed,
            Key::of_words(&words),
            None,
        );
        keyed.apply(Operation::Map, end, layout)
    }

    /// Each shard keeps its own first `k`, so only those are sorted.
    #[track_caller]
    fn smallest(&self, layout: Layout, key: Result<Key>, k: usize) -> Self {
        let (own, site) = (key.clone(), site::caller());
        let candidates = self.derive(move |_, part| {
            let (key, layout) = (own.clone()?, part.layout.clone());
            let shape = Shape { is_dense: false, ..part.shape.storing(&layout) };
            Ok(part.then(shape, layout, move |shard, _| {
                site::at(site, || sorted(&shard, key.clone(), k))
            }))
        });
        let is_wanted = function(&[&Layout::of([Ty::USIZE]), &layout], &|row| {
            [&[row[0].lt(Term::count(k))], &row[1..]].concat()
        });
        candidates.sorted(layout.clone(), key).enumerate().apply(
            Operation::Filter,
            is_wanted,
            layout,
        )
    }

    #[track_caller]
    fn counts(&self, element: Layout, key: Result<Key>, equality: Result<Equality>) -> Self {
        let count = Layout::of([Ty::USIZE]);
        let (pair, add) = (Layout::joined([&element, &count]), scalar_wise(&count, &|_| Op::Add));
        let ones = function(&[&element], &|element| [element, &[Term::index(1)]].concat());
        self.apply(Operation::Map, ones, pair.clone()).grouped(
            pair,
            key,
            equality,
            add.map(Operator::trusted),
        )
    }

    #[track_caller]
    fn grouped(
        &self,
        pair: Layout,
        key: Result<Key>,
        equality: Result<Equality>,
        op: Result<Operator>,
    ) -> Self {
        let (Ok(Operator { checked: Some(_), .. }), Ok(Equality { scalars, .. })) =
            (&op, &equality)
        else {
            return self.regrouped(pair, key, Some(equality.and_then(|it| Ok((it, op?)))));
        };
        // Only the total of a key's earlier values tells whether Rust's fold overflows.
        let [_, value] = pair.split_at(*scalars);
        let last = function(&[&value, &value], &|both| both[both.len() / 2..].into());
        let running =
            self.sorted(pair.clone(), key.clone()).scan_runs(pair.clone(), equality.clone(), op);
        running.grouped(pair, key, equality, last.map(Operator::trusted))
    }
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::sorted`](crate::CLVec::sorted). It holds all elements, on the host if they exceed half of the budget,
    /// and the ranks end with about as many each.
    #[must_use]
    #[track_caller]
    pub fn sorted(&self) -> Self
    where
        T: SortKey,
    {
        self.steps.sorted(layout_of::<T>(), Key::of::<T>()).typed()
    }

    /// As [`CLVec::sorted_by_key`](crate::CLVec::sorted_by_key), which is stable, and as [`sorted`](Self::sorted).
    #[must_use]
    #[track_caller]
    pub fn sorted_by_key<R: Staged<Elem: SortKey>>(&self, key: impl Fn(T::Sym) -> R) -> Self {
        self.steps.sorted(layout_of::<T>(), Key::by::<T, R>(key, false)).typed()
    }

    /// As [`CLVec::k_smallest_by_key`](crate::CLVec::k_smallest_by_key). It holds `k` elements of each shard.
    #[must_use]
    #[track_caller]
    pub fn k_smallest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.steps.smallest(layout_of::<T>(), Key::by::<T, R>(key, false), k).typed()
    }

    /// As [`CLVec::k_largest_by_key`](crate::CLVec::k_largest_by_key). It holds `k` elements of each shard.
    #[must_use]
    #[track_caller]
    pub fn k_largest_by_key<R: Staged<Elem: SortKey>>(
        &self,
        k: usize,
        key: impl Fn(T::Sym) -> R,
    ) -> Self {
        self.k_smallest_by_key(k, |element| std::cmp::Reverse(key(element)))
    }

    /// As [`CLVec::counts`](crate::CLVec::counts). It holds each shard's counts until all shards have passed.
    #[must_use]
    #[track_caller]
    pub fn counts(&self) -> ShardedVec<'a, (T, usize)>
    where
        T: GroupKey,
    {
        self.steps.counts(layout_of::<T>(), Key::of::<T>(), Equality::of::<T>()).typed()
    }
}

impl<K: GroupKey, V: Element> ShardedVec<'_, (K, V)> {
    /// As [`CLVec::reduce_by_key`](crate::CLVec::reduce_by_key). It holds each shard's groups until all shards have passed.
    #[must_use]
    #[track_caller]
    pub fn reduce_by_key<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        let (key, equality) = (Key::of::<K>(), Equality::of::<K>());
        self.steps.grouped(layout_of::<(K, V)>(), key, equality, operator::<V, R>(op)).typed()
    }
}
