//! Steps that need one value from all earlier shards.
//!
//! A shard does its own work first, and then waits for that value from the one before. Each rank
//! starts from the totals of the earlier ones, which takes a pass of its own.

use std::sync::{Arc, mpsc};

use super::part::{Part, Shape};
use super::{Cluster, ShardedVec, on_host, operator, staged};
use crate::error::{Error, Result};
use crate::exec::{self, idle};
use crate::plan::Operation;
use crate::stage::toolkit::{Equal, branch, eq};
use crate::stage::{self, Element, Staged};
use crate::vec::{CLVec, Combiner, argument};

trait Carry<T>: Send + Sync + 'static {
    type Value: Element;
    type Output: Element;

    /// The shard after the work that needs no others, and what it adds to the carried value.
    fn local(&self, shard: CLVec<T>) -> Result<(CLVec<T>, Option<Self::Value>)>;

    fn combine(&self, values: &[Self::Value]) -> Result<Option<Self::Value>>;

    fn finish(&self, local: CLVec<T>, before: Option<Self::Value>) -> Result<CLVec<Self::Output>>;

    /// What a whole stretch adds, if its shape tells.
    fn of_shape(&self, _: Shape) -> Option<Self::Value> {
        None
    }
}

pub fn last<T: Element>(shard: &CLVec<T>) -> Result<Option<T>> {
    shard.positions()?.checked_sub(1).map_or(Ok(None), |last| shard.get(last))
}

struct Position;

impl<T: Element> Carry<T> for Position {
    type Value = usize;
    type Output = (usize, T);

    fn local(&self, shard: CLVec<T>) -> Result<(CLVec<T>, Option<usize>)> {
        shard.positions().map(|len| (shard, Some(len)))
    }

    fn combine(&self, lens: &[usize]) -> Result<Option<usize>> {
        Ok(Some(lens.iter().sum()))
    }

    fn finish(&self, shard: CLVec<T>, before: Option<usize>) -> Result<CLVec<(usize, T)>> {
        let first = before.unwrap_or(0);
        Ok(shard.enumerate().map_from(None, |row| (row.left() + first, row.right())))
    }

    fn of_shape(&self, shape: Shape) -> Option<usize> {
        shape.len()
    }
}

struct Scan(Combiner);

impl Scan {
    fn wrapping_total<T: Element>(&self, elements: &CLVec<T>) -> Result<Option<T>> {
        elements.reduce_by(&Combiner { wrapping: self.0.wrapping.clone(), checked: None })
    }
}

/// A scan that checks for overflow has to start from its carry, so all its work is in `finish`.
impl<T: Element> Carry<T> for Scan {
    type Value = T;
    type Output = T;

    fn local(&self, shard: CLVec<T>) -> Result<(CLVec<T>, Option<T>)> {
        if self.0.checked.is_some() {
            return self.wrapping_total(&shard).map(|total| (shard, total));
        }
        let scanned = shard.scan_by(Ok(self.0.clone()), None);
        exec::submit(scanned.handle.node())?;
        last(&scanned).map(|total| (scanned, total))
    }

    fn combine(&self, totals: &[T]) -> Result<Option<T>> {
        self.wrapping_total(&on_host(totals))
    }

    fn finish(&self, local: CLVec<T>, before: Option<T>) -> Result<CLVec<T>> {
        if self.0.checked.is_some() {
            let scanned =
                CLVec::from(before.as_slice()).chain(&local).scan_by(Ok(self.0.clone()), None);
            return Ok(scanned.skip(before.iter().len()));
        }
        let Some(before) = before else { return Ok(local) };
        let pairs = CLVec::repeat_n(before, local.positions()?).zip(&local);
        Ok(pairs.apply(None, Ok(self.0.wrapping.clone()), Operation::Map))
    }
}

/// Moves the elements one place on, with this in front.
struct Shift<T>(T);

impl<T: Element> Carry<T> for Shift<T> {
    type Value = T;
    type Output = T;

    fn local(&self, shard: CLVec<T>) -> Result<(CLVec<T>, Option<T>)> {
        last(&shard).map(|last| (shard, last))
    }

    fn combine(&self, lasts: &[T]) -> Result<Option<T>> {
        Ok(lasts.last().copied())
    }

    fn finish(&self, shard: CLVec<T>, before: Option<T>) -> Result<CLVec<T>> {
        Ok(shard.shifted(before.unwrap_or(self.0)))
    }
}

/// The part, and what the earlier ranks carry into it.
fn before_this_rank<'a, T: Element, C: Carry<T>>(
    cluster: &Cluster,
    mut part: Part<'a, T>,
    carry: &C,
) -> Result<(Part<'a, T>, Option<C::Value>)> {
    let mut total = carry.of_shape(part.shape);
    if total.is_none() && cluster.rank() + 1 < cluster.ranks() {
        part = part.repeatable(&cluster.crew)?;
        let each = |shard| Ok(carry.local(shard)?.1);
        total = part.fold(&cluster.crew, each, |totals| carry.combine(totals))?;
    }
    let totals = cluster.ranks.gather_values(total.as_slice())?;
    Ok((part, carry.combine(&totals[..cluster.rank()].concat())?))
}

fn carried<'a, T: Element, C: Carry<T>>(
    cluster: &Cluster,
    mut part: Part<'a, T>,
    carry: C,
) -> Result<Part<'a, C::Output>> {
    if carry.of_shape(part.shape).is_none() {
        part.shape = part.shape.storing::<T>();
    }
    let ((part, first), carry) = (before_this_rank(cluster, part, &carry)?, Arc::new(carry));
    Ok(Part::new(part.shape, move |reading| {
        let (mut shards, carry) = ((part.start)(reading)?, carry.clone());
        let (to_first, mut from_last) = mpsc::channel();
        let _ = to_first.send(Ok(first));
        Ok(Box::new(move |wanted| {
            let Some(shard) = shards(wanted)? else { return Ok(None) };
            let ((to_next, from_this), carry) = (mpsc::channel(), carry.clone());
            let from_previous = std::mem::replace(&mut from_last, from_this);
            Ok(Some(shard.then(move |shard| {
                let (local, own) = carry.local(shard)?;
                // The earlier shard's own error is the one that is reported.
                let failed =
                    |_| Error::InvalidArgument { reason: "an earlier shard failed".into() };
                let before = idle(|| from_previous.recv()).map_err(failed)??;
                let _ = to_next.send(carry.combine(&Vec::from_iter(before.into_iter().chain(own))));
                carry.finish(local, before)
            })))
        }))
    }))
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::enumerate`], counting through all shards and ranks.
    #[must_use]
    pub fn enumerate(&self) -> ShardedVec<'a, (usize, T)> {
        self.derive(|cluster, part| carried(cluster, part, Position))
    }

    /// As [`CLVec::inclusive_scan`].
    #[must_use]
    pub fn inclusive_scan<R: Staged<Elem = T>>(&self, op: impl Fn(T::Sym, T::Sym) -> R) -> Self {
        self.scan_by(operator::<T, R>(op))
    }

    /// As [`CLVec::exclusive_scan`].
    #[must_use]
    pub fn exclusive_scan<R: Staged<Elem = T>>(
        &self,
        init: T,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.derive(move |cluster, part| carried(cluster, part, Shift(init))).inclusive_scan(op)
    }

    pub(super) fn scan_by(&self, operator: Result<Combiner>) -> Self {
        self.derive(move |cluster, part| carried(cluster, part, Scan(operator.clone()?)))
    }
}

impl<K: Equal, V: Element> ShardedVec<'_, (K, V)> {
    /// As [`CLVec::scan_runs`]. A run can span shards and ranks.
    #[must_use]
    pub fn scan_runs<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        // A stretch is its first key, its last key, its last run's total, and whether that is all.
        let join = staged(|| {
            let [(first, last, total, is_one_run), (next, key, value, is_next_one_run)] =
                [(); 2].map(|()| argument::<(K, K, V, bool)>());
            let goes_on = is_next_one_run & eq(last.pack(), next.pack());
            let total = branch(goes_on, || stage::user(|| op(total, value)), || value.pack());
            (first, key, total, is_one_run & goes_on)
        });
        let stretches = self.map(|(key, value)| (key, key, value, true));
        let join = operator::<V, R>(&op).and(join).and_then(Combiner::new);
        stretches.scan_by(join).map(|(_, key, total, _)| (key, total))
    }
}
