//! Steps that need one value from all earlier shards.
//!
//! A shard does its own work first, and then waits for that value from the one before. Each rank
//! starts from the totals of the earlier ones, which takes a pass of its own.

use std::sync::{Arc, mpsc};

use super::part::{Part, Shape};
use super::steps::Steps;
use super::{Cluster, ShardedVec, operator};
use crate::algorithms::Operator;
use crate::algorithms::prefixes::{scan, shifted};
use crate::eager::reading::{last, positions};
use crate::eager::reducing::{Reduced, on_host, reduce};
use crate::element::{layout_of, to_bits};
use crate::error::{Error, Result};
use crate::exec::idle;
use crate::graph::{Handle, Operation, View};
use crate::ir::{Layout, Ty};
use crate::stage::erase::Equality;
use crate::stage::untyped::{Term, arguments, branch, call, function};
use crate::stage::{Element, Equal, Staged};

/// What is carried is always the scalars of one element.
#[derive(Clone)]
enum Carry {
    Position,
    /// One that checks for overflow has to start from its carry, so all its work is in `finish`.
    Scan(Box<Operator>),
    /// Moves the elements one place on, with this in front.
    Shift(Vec<u64>),
}

impl Carry {
    /// The shard after the work that needs no others, and what it adds to the carried value.
    fn local(&self, shard: Handle) -> Result<(Handle, Option<Vec<u64>>)> {
        let (own, local) = match self {
            Carry::Position => (Some(vec![positions(&shard)? as u64]), shard),
            Carry::Scan(op) if op.checked.is_some() => (reduce(&shard, &op.wrapping)?, shard),
            Carry::Scan(op) => scan(&shard, op).and_then(|it| Ok((last(&it)?, it)))?,
            Carry::Shift(_) => (last(&shard)?, shard),
        };
        Ok((local, own))
    }

    fn combine(&self, layout: &Layout, values: &[Vec<u64>]) -> Reduced {
        match self {
            Carry::Position => Ok(Some(vec![values.iter().flatten().sum()])),
            Carry::Scan(op) => reduce(&on_host(layout, values)?, &op.wrapping),
            Carry::Shift(_) => Ok(values.last().cloned()),
        }
    }

    fn layout(&self, input: &Layout) -> Layout {
        match self {
            Carry::Position => Layout::joined([&Layout::of([Ty::USIZE]), input]),
            _ => input.clone(),
        }
    }

    fn finish(&self, local: Handle, before: Option<Vec<u64>>) -> Result<Handle> {
        let layout = &local.layout;
        match (self, before) {
            (Carry::Position, before) => local.enumerate()?.map_to(&self.layout(layout), &|row| {
                [&[row[0] + Term::count(before.iter().flatten().sum::<u64>() as usize)], &row[1..]]
                    .concat()
            }),
            (Carry::Scan(op), before) if op.checked.is_some() => {
                let before = local.beside(&on_host(layout, before.as_slice())?)?;
                scan(&before.chain(&local)?, op)?.view(View::Skip(before.len_or_expected()))
            }
            (Carry::Scan(_), None) => Ok(local),
            (Carry::Scan(op), Some(before)) => local.map_to(layout, &|element| {
                call(&op.wrapping, &[&arguments(layout, &before), element].concat())
            }),
            (Carry::Shift(first), before) => shifted(&local, before.as_ref().unwrap_or(first)),
        }
    }

    /// What a whole part adds, if its shape tells.
    fn of_shape(&self, shape: Shape) -> Option<Vec<u64>> {
        shape.len().filter(|_| matches!(self, Carry::Position)).map(|len| vec![len as u64])
    }
}

/// The part, and what the earlier ranks carry into it.
fn before_this_rank<'a>(
    cluster: &Cluster,
    mut part: Part<'a>,
    carry: &Carry,
) -> Result<(Part<'a>, Option<Vec<u64>>)> {
    let (mut total, layout) = (carry.of_shape(part.shape), part.layout.clone());
    if total.is_none() && cluster.rank() + 1 < cluster.ranks() {
        part = part.repeatable(&cluster.crew)?;
        let each = |shard| Ok(carry.local(shard)?.1);
        total = part.fold(&cluster.crew, &each, &|totals| carry.combine(&layout, totals))?;
    }
    let earlier = cluster.ranks.gather_element(total)?.into_iter().take(cluster.rank());
    Ok((part, carry.combine(&layout, &Vec::from_iter(earlier.flatten()))?))
}

fn carried<'a>(cluster: &Cluster, mut part: Part<'a>, carry: Carry) -> Result<Part<'a>> {
    if carry.of_shape(part.shape).is_none() {
        part.shape = part.shape.storing(&part.layout);
    }
    let ((part, first), carry) = (before_this_rank(cluster, part, &carry)?, Arc::new(carry));
    Ok(Part::new(part.shape, carry.layout(&part.layout), move |reading| {
        let (mut shards, carry) = ((part.start)(reading)?, carry.clone());
        let (to_first, mut from_last) = mpsc::channel();
        let _ = to_first.send(Ok(first.clone()));
        Ok(Box::new(move |wanted| {
            let Some(shard) = shards(wanted)? else { return Ok(None) };
            let ((to_next, from_this), carry) = (mpsc::channel(), carry.clone());
            let from_previous = std::mem::replace(&mut from_last, from_this);
            Ok(Some(shard.then(move |shard| {
                let (local, own) = carry.local(shard)?;
                // The earlier shard's own error is the one that is reported.
                let failed =
                    |_| Error::InvalidArgument { reason: "an earlier shard failed".into() };
                let before: Option<Vec<u64>> = idle(|| from_previous.recv()).map_err(failed)??;
                let both = Vec::from_iter(before.iter().cloned().chain(own));
                let _ = to_next.send(carry.combine(&local.layout, &both));
                carry.finish(local, before)
            })))
        }))
    }))
}

impl Steps<'_> {
    fn carrying(&self, carry: Result<Carry>) -> Self {
        self.derive(move |cluster, part| carried(cluster, part, carry.clone()?))
    }

    pub fn enumerate(&self) -> Self {
        self.carrying(Ok(Carry::Position))
    }

    pub fn scan(&self, operator: Result<Operator>) -> Self {
        self.carrying(operator.map(Box::new).map(Carry::Scan))
    }

    /// It scans spans of pairs. Each is its last key, its last run's total, its first key, and
    /// whether it is all one run.
    #[track_caller]
    pub fn scan_runs(
        &self,
        pair: Layout,
        equality: Result<Equality>,
        op: Result<Operator>,
    ) -> Self {
        let (keys, scalars) = (equality.as_ref().map_or(0, |it| it.scalars), pair.scalars.len());
        let span = Layout::joined([&pair, &pair.split_at(keys)[0], &Layout::of([Ty::Bool])]);
        let join = equality.and_then(|equality| {
            let op = op?;
            Operator::new(function(&[&span, &span], &|both| {
                let (left, right) = both.split_at(both.len() / 2);
                let (flag, value) = (scalars + keys, &right[keys..scalars]);
                let meet = call(&equality.body, &[&left[..keys], &right[scalars..flag]].concat());
                let combined = || call(op.as_written(), &[&left[keys..scalars], value].concat());
                let goes_on = right[flag] & meet[0];
                let total = branch(goes_on, &combined, value);
                [&right[..keys], &total, &left[scalars..flag], &[left[flag] & goes_on]].concat()
            })?)
        });
        let start = function(&[&pair], &|pair| [pair, &pair[..keys], &[Term::flag(true)]].concat());
        let end = function(&[&span], &|span| span[..scalars].into());
        self.apply(Operation::Map, start, span).scan(join).apply(Operation::Map, end, pair)
    }
}

impl<'a, T: Element> ShardedVec<'a, T> {
    /// As [`CLVec::enumerate`](crate::CLVec::enumerate), counting through all shards and ranks.
    #[must_use]
    pub fn enumerate(&self) -> ShardedVec<'a, (usize, T)> {
        self.steps.enumerate().typed()
    }

    /// As [`CLVec::inclusive_scan`](crate::CLVec::inclusive_scan).
    #[must_use]
    pub fn inclusive_scan<R: Staged<Elem = T>>(&self, op: impl Fn(T::Sym, T::Sym) -> R) -> Self {
        self.steps.scan(operator::<T, R>(op)).typed()
    }

    /// As [`CLVec::exclusive_scan`](crate::CLVec::exclusive_scan).
    #[must_use]
    pub fn exclusive_scan<R: Staged<Elem = T>>(
        &self,
        init: T,
        op: impl Fn(T::Sym, T::Sym) -> R,
    ) -> Self {
        self.steps.carrying(Ok(Carry::Shift(to_bits(&init)))).scan(operator::<T, R>(op)).typed()
    }
}

impl<K: Equal, V: Element> ShardedVec<'_, (K, V)> {
    /// As [`CLVec::scan_runs`](crate::CLVec::scan_runs). A run can span shards and ranks.
    #[must_use]
    pub fn scan_runs<R: Staged<Elem = V>>(&self, op: impl Fn(V::Sym, V::Sym) -> R) -> Self {
        self.steps
            .scan_runs(layout_of::<(K, V)>(), Equality::of::<K>(), operator::<V, R>(op))
            .typed()
    }
}
