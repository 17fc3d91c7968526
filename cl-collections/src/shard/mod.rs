//! Data larger than one device: streamed through it, spread over several, or over MPI's ranks.
//!
//! A [`Cluster`] says where the work runs, and makes a [`ShardedVec`], whose shards are
//! [`CLVec`](crate::CLVec)s and whose methods have `CLVec`'s names and meanings.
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
mod joining;
mod launcher;
mod link;
#[cfg(feature = "mpi")]
mod mpi;
mod order;
mod part;
mod ranks;
mod reduce;
mod regrouping;
mod results;
mod sources;
mod steps;
mod stream;
mod wire;
mod zip;

use std::fmt;
use std::marker::PhantomData;

pub use self::cluster::Cluster;
pub(crate) use self::link::LARGEST_ROUND;
use self::steps::Steps;
use crate::algorithms::Operator;
use crate::error::Result;
use crate::stage::{Element, Staged, erase};

/// A sequence in shards, each of which fits a device. It is cheap to clone.
///
/// Steps are lazy, and each read passes the shards through the devices anew, unless
/// [`eval`](Self::eval) has kept them. Over MPI each rank has one part of the sequence, and all
/// ranks must make the same calls in the same order. `'a` is that of a borrowed source.
pub struct ShardedVec<'a, T> {
    steps: Steps<'a>,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for ShardedVec<'_, T> {
    fn clone(&self) -> Self {
        self.steps.clone().typed()
    }
}

impl<T> fmt::Debug for ShardedVec<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("ShardedVec<{}>", std::any::type_name::<T>());
        f.debug_struct(&name).field("cluster", &self.steps.cluster).finish_non_exhaustive()
    }
}

impl<'a> Steps<'a> {
    fn typed<T>(self) -> ShardedVec<'a, T> {
        ShardedVec { steps: self, element: PhantomData }
    }
}

/// A closure is staged once, where it is given, and then runs on every shard.
fn operator<T: Element, R: Staged<Elem = T>>(op: impl Fn(T::Sym, T::Sym) -> R) -> Result<Operator> {
    erase::binary::<T, R>(op).and_then(Operator::new)
}
