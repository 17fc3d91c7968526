//! Keeping the elements, and reading them back.

use super::part::Part;
use super::steps::Steps;
use super::{Cluster, ShardedVec};
use crate::error::{Error, Result};
use crate::exec::Results;
use crate::graph::Handle;
use crate::stage::Element;
use crate::storage::{make_room, reserve};
use crate::vec::CLVec;

fn total_len(cluster: &Cluster, part: &Part) -> Result<usize> {
    Ok(cluster.ranks.gather_values(&[part.len(&cluster.crew)?])?.concat().iter().sum())
}

fn into_vec<T: Element>(shard: Handle) -> Result<Vec<T>> {
    CLVec::new(Ok(shard)).into_vec()
}

impl<T: Element> ShardedVec<'_, T> {
    /// The number of elements on all ranks. After a filter it takes a pass. An iterator's chunks
    /// are kept in memory for the next read.
    #[track_caller]
    pub fn len(&self) -> Result<usize> {
        self.steps.read(|cluster, part| total_len(cluster, &part.untouched()))
    }

    /// As [`len`](Self::len), but it uses up an iterator's chunks and holds none, as
    /// [`Iterator::count`] does.
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        self.steps.read(|cluster, part| total_len(cluster, &part))
    }

    /// Whether no rank has an element. It reads only as far as the first, and keeps those chunks of
    /// an iterator for the next read.
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        self.steps.read(|cluster, part| {
            let own = part.untouched().is_empty(&cluster.crew)?;
            Ok(cluster.ranks.gather_values(&[own])?.concat().into_iter().all(|is_empty| is_empty))
        })
    }

    /// Computes the elements, and gives a collection that keeps them: on their devices up to half
    /// of the budget, and the rest on the host.
    #[track_caller]
    pub fn eval<'b>(&self) -> Result<ShardedVec<'b, T>> {
        let held = self.steps.read(|cluster, part| {
            Part::of(&cluster.crew, &part.layout, &part.hold(&cluster.crew)?)
        })?;
        Ok(Steps::new(&self.steps.cluster, 0, move |_| Ok(held.clone())).typed())
    }

    /// All elements, on every rank.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        fn append<T: Copy>(all: &mut Vec<T>, chunk: Vec<T>) -> Result<()> {
            if all.capacity() == 0 {
                *all = chunk;
                return Ok(());
            }
            make_room(all, chunk.len())?;
            all.extend(chunk);
            Ok(())
        }
        self.steps.read(|cluster, part| {
            let mut own = reserve(part.shape.len().unwrap_or(0))?;
            part.pass(&cluster.crew, Results::Large, into_vec::<T>, |chunk| {
                append(&mut own, chunk)
            })?;
            if cluster.ranks() == 1 {
                return Ok(own);
            }
            let mut all = Vec::new();
            cluster
                .ranks
                .gather_values(&own)?
                .into_iter()
                .try_for_each(|part| append(&mut all, part))?;
            Ok(all)
        })
    }

    /// Gives this rank's elements to `f` in order, a shard at a time, within the budget.
    ///
    /// ```
    /// # use cl_collections::{prelude::*, shard::Cluster};
    /// let totals = Cluster::from_env()?.split(CLVec::range(1..=100)).inclusive_scan(|a, b| a + b);
    /// let mut last = None;
    /// totals.for_each_chunk(|chunk| last = chunk.last().copied())?;
    /// assert_eq!(last, Some(5050));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_chunk(&self, mut f: impl FnMut(Vec<T>)) -> Result<()> {
        self.try_for_each_chunk(|chunk| {
            f(chunk);
            Ok(())
        })
    }

    /// As [`for_each_chunk`](Self::for_each_chunk), and stops at the first error of `f`'s.
    #[track_caller]
    pub fn try_for_each_chunk<E: From<Error>>(
        &self,
        mut f: impl FnMut(Vec<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut refusal = None;
        let consume = |chunk: Vec<T>| {
            refusal = (!chunk.is_empty()).then(|| f(chunk).err()).flatten();
            let stop = |_| Err(Error::InvalidArgument { reason: "a chunk was refused".into() });
            refusal.as_ref().map_or(Ok(()), stop)
        };
        let passed = self
            .steps
            .read(|cluster, part| part.pass(&cluster.crew, Results::Large, into_vec::<T>, consume));
        refusal.map_or_else(|| Ok(passed?), Err)
    }
}
