//! Making a sharded collection.

use std::ops::Range;
use std::sync::Arc;

use super::part::{Part, Shape, Uncut, cut_each, take_front};
use super::steps::Steps;
use super::stream::Stream;
use super::{Cluster, ShardedVec};
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::exec::Job;
use crate::graph::Handle;
use crate::ir::Layout;
use crate::stage::Element;
use crate::vec::CLVec;

impl Cluster {
    /// Cuts a `CLVec` or a `Vec` into shards, without a copy. A range, a grid or random numbers are
    /// made shard by shard. Every rank gives the whole, and takes its share.
    ///
    /// What is on one of the cluster's devices already is worked on there. A view such as `skip`
    /// or `rev` needs its whole input for each shard.
    pub fn split<'a, T: Element>(&self, whole: impl Into<CLVec<T>>) -> ShardedVec<'a, T> {
        Steps::split(self, whole.into().handle).typed()
    }

    /// Copies each shard out of a slice when its turn comes. Every rank gives the whole, and takes
    /// its share.
    pub fn slice<'a, T: Element>(&self, whole: &'a [T]) -> ShardedVec<'a, T> {
        let read = Arc::new(move |range: Range<usize>| Ok(CLVec::from(&whole[range]).handle));
        Steps::new(self, 0, move |it| {
            Part::of_ranges(it, layout_of::<T>(), whole.len(), read.clone())
        })
        .typed()
    }

    /// These collections one after another. Each rank gives its own, which follow those of the
    /// rank before.
    ///
    /// ```
    /// # use cl_collections::{prelude::*, shard::Cluster};
    /// let joined = Cluster::from_env()?.shards([vec![3, 1], vec![], vec![2]]);
    /// assert_eq!(joined.sorted().to_vec()?, [1, 2, 3]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn shards<'a, T: Element>(
        &self,
        own: impl IntoIterator<Item: Into<CLVec<T>>>,
    ) -> ShardedVec<'a, T> {
        let own = Vec::from_iter(own.into_iter().map(|shard| shard.into().handle));
        Steps::new(self, 0, move |cluster| Part::of(&cluster.crew, &layout_of::<T>(), &own)).typed()
    }

    /// As [`shards`](Self::shards), but each chunk is asked for when its turn comes, and then
    /// dropped. So the collection can be read only once, unless [`eval`](ShardedVec::eval) keeps it.
    /// [`len`](ShardedVec::len) and [`is_empty`](ShardedVec::is_empty) do not count as that read.
    ///
    /// ```
    /// # use cl_collections::{prelude::*, shard::Cluster};
    /// let chunks = (0..100).map(|n| vec![n; 1000]);
    /// assert_eq!(Cluster::from_env()?.chunks(chunks).sum()?, 4_950_000);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn chunks<'a, T: Element, C: Into<CLVec<T>> + 'a>(
        &self,
        own: impl IntoIterator<Item = C, IntoIter: Send + 'a>,
    ) -> ShardedVec<'a, T> {
        self.try_chunks(own.into_iter().map(Ok::<C, Error>))
    }

    /// As [`chunks`](Self::chunks). A chunk that is an error ends the read with [`Error::Source`].
    pub fn try_chunks<
        'a,
        T: Element,
        C: Into<CLVec<T>>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    >(
        &self,
        own: impl IntoIterator<Item = Result<C, E>, IntoIter: Send + 'a>,
    ) -> ShardedVec<'a, T> {
        let stream = Stream::new(own.into_iter().map(|chunk| match chunk {
            Ok(chunk) => Ok(chunk.into().handle),
            Err(cause) => Err(Error::Source { cause: cause.into().to_string() }),
        }));
        Steps::of_stream(self, layout_of::<T>(), stream).typed()
    }
}

impl<'a> Steps<'a> {
    fn split(cluster: &Cluster, whole: Handle) -> Self {
        Steps::new(cluster, 0, move |cluster| {
            let mut uncut = Uncut::new(&cluster.crew, &whole)?;
            uncut.range = cluster.share_of(uncut.range.len())?;
            Ok(Part::of_uncut(&whole.layout, vec![uncut]))
        })
    }

    fn of_stream(cluster: &Cluster, layout: Layout, stream: Stream<'a>) -> Self {
        let shape = Shape { is_repeatable: false, ..Shape::of_source(&layout, None) };
        let crew = cluster.crew.clone();
        let part = Part::new(shape, layout, move |reading| {
            let crew = crew.clone();
            Ok(cut_each(stream.chunks(reading)?.map(move |chunk| Uncut::new(&crew, &chunk?))))
        });
        Steps::new(cluster, 0, move |_| Ok(part.clone()))
    }
}

type ReadRange<'a> = Arc<dyn Fn(Range<usize>) -> Result<Handle> + Send + Sync + 'a>;

impl<'a> Part<'a> {
    /// This rank's share of `len` elements, of which each shard is read when its turn comes.
    pub fn of_ranges(
        cluster: &Cluster,
        layout: Layout,
        len: usize,
        read: ReadRange<'a>,
    ) -> Result<Self> {
        let share = cluster.share_of(len)?;
        Ok(Part::new(Shape::of_source(&layout, Some(share.len())), layout, move |_| {
            let (mut rest, read) = (share.clone(), read.clone());
            Ok(Box::new(move |wanted| {
                let read = read.clone();
                Ok(take_front(&mut rest, wanted).map(|it| Job::new(it.len(), move || read(it))))
            }))
        }))
    }
}
