//! Data larger than one device: streamed through it, spread over several, or over MPI's ranks.
//!
//! A [`Cluster`] says where the work runs, and makes a [`ShardedVec`], whose shards are
//! [`CLVec`]s and whose methods have `CLVec`'s names and meanings.
//!
//! ```
//! use cl_collections::{prelude::*, shard::Cluster};
//!
//! let cluster = Cluster::from_env()?.with_budget(1 << 20);
//! let squares = cluster.split(CLVec::range(0..1_000_000u32)).map(cl!(|x| (x % 10).pow(2)));
//! assert_eq!(squares.sum()?, 28_500_000);
//! # Ok::<(), cl_collections::Error>(())
//! ```

mod carrying;
mod cluster;
mod elementwise;
mod file;
mod launcher;
mod link;
#[cfg(feature = "mpi")]
mod mpi;
mod part;
mod ranks;
mod reduce;
mod regrouping;
mod results;
mod sources;
mod stream;
mod wire;
mod zip;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use self::cluster::Cluster;
pub(crate) use self::link::LARGEST_ROUND;
use self::part::Part;
use crate::error::{Error, Result};
use crate::plan::Body;
use crate::stage::{self, Element, Staged};
use crate::sync::lock;
use crate::threads::on_large_stack;
use crate::vec::{CLVec, Combiner, called_on_two_inputs};
use crate::{device, site};

/// Reading recurses once for each step.
const MOST_STEPS: usize = 256;
/// A longer chain is not read on the caller's stack, which may be small.
const MOST_SHALLOW_STEPS: usize = 8;

/// A sequence in shards, each of which fits a device. It is cheap to clone.
///
/// Steps are lazy, and each read passes the shards through the devices anew, unless
/// [`eval`](Self::eval) has kept them. Over MPI each rank has one stretch of the sequence, and all
/// ranks must make the same calls in the same order. `'a` is that of a borrowed source.
pub struct ShardedVec<'a, T> {
    cluster: Cluster,
    steps: usize,
    /// Does all that the ranks must do together, and gives this one's stretch.
    prepare: Arc<dyn Fn() -> Result<Part<'a, T>> + Send + Sync + 'a>,
}

impl<T> Clone for ShardedVec<'_, T> {
    fn clone(&self) -> Self {
        ShardedVec { cluster: self.cluster.clone(), prepare: self.prepare.clone(), ..*self }
    }
}

/// Dropping the steps recurses too.
impl<T> Drop for ShardedVec<'_, T> {
    fn drop(&mut self) {
        if self.steps > MOST_SHALLOW_STEPS && Arc::strong_count(&self.prepare) == 1 {
            let nothing = Arc::new(|| Err(Error::InvalidArgument { reason: String::new() }));
            let steps = Mutex::new(Some(std::mem::replace(&mut self.prepare, nothing)));
            on_large_stack(|| drop(lock(&steps).take()));
        }
    }
}

impl<T> fmt::Debug for ShardedVec<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("ShardedVec<{}>", std::any::type_name::<T>());
        f.debug_struct(&name).field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

impl<'a, T: Element> ShardedVec<'a, T> {
    fn new(
        cluster: &Cluster,
        steps: usize,
        prepare: impl Fn(&Cluster) -> Result<Part<'a, T>> + Send + Sync + 'a,
    ) -> Self {
        if steps > MOST_STEPS {
            let reason =
                format!("a sharded collection has over {MOST_STEPS} steps; `eval` it on the way");
            return Self::failed(cluster, steps, Error::InvalidArgument { reason });
        }
        let own = cluster.clone();
        ShardedVec { cluster: cluster.clone(), steps, prepare: Arc::new(move || prepare(&own)) }
    }

    fn failed(cluster: &Cluster, steps: usize, error: Error) -> Self {
        ShardedVec {
            cluster: cluster.clone(),
            steps,
            prepare: Arc::new(move || Err(error.clone())),
        }
    }

    /// The collection that `step` makes of this rank's stretch.
    fn derive<U: Element>(
        &self,
        step: impl Fn(&Cluster, Part<'a, T>) -> Result<Part<'a, U>> + Send + Sync + 'a,
    ) -> ShardedVec<'a, U> {
        let input = self.prepare.clone();
        ShardedVec::new(&self.cluster, self.steps + 1, move |cluster| step(cluster, input()?))
    }

    /// Reads the collection, with all ranks. An error on one is an error on each.
    #[track_caller]
    fn read<R>(&self, work: impl FnOnce(&Cluster, Part<'a, T>) -> Result<R>) -> Result<R> {
        let cluster = &self.cluster;
        let site = site::caller();
        let prepare = || {
            if self.steps <= MOST_SHALLOW_STEPS {
                return (self.prepare)();
            }
            let (prepare, installed) = (&self.prepare, device::installed());
            let mut part = on_large_stack(|| {
                device::with_installed(installed, || site::at(site, || prepare()))
            })?;
            part.shape.is_deep = true;
            Ok(part)
        };
        site::at(site, || cluster.ranks.together(|| work(cluster, prepare()?)))
    }
}

/// A closure is staged once, where it is given, and then runs on every shard.
fn staged<R: Staged>(closure: impl FnOnce() -> R) -> Result<Body> {
    Body::new(stage::stage(closure)?, &[])
}

fn operator<T: Element, R: Staged<Elem = T>>(op: impl Fn(T::Sym, T::Sym) -> R) -> Result<Combiner> {
    staged(|| called_on_two_inputs::<T, R>(op)).and_then(Combiner::new)
}

/// For the few values that shards leave.
fn on_host<T: Element>(values: &[T]) -> CLVec<T> {
    crate::Device::host().install(|| CLVec::from(values))
}
