//! A sharded collection without its element type.

use std::sync::{Arc, Mutex};

use super::cluster::Cluster;
use super::part::{Part, Shape};
use crate::algorithms::invalid;
use crate::error::{Error, Result};
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::Layout;
use crate::sync::lock;
use crate::threads::on_large_stack;
use crate::{device, site};

/// Reading recurses once for each step.
const MAX_STEPS: usize = 256;
/// A longer chain is not read on the caller's stack, which may be small.
const MAX_SHALLOW_STEPS: usize = 8;

#[derive(Clone)]
pub struct Steps<'a> {
    pub cluster: Cluster,
    pub count: usize,
    /// Does all that the ranks must do together, and gives this one's part.
    pub prepare: Arc<dyn Fn() -> Result<Part<'a>> + Send + Sync + 'a>,
}

/// Dropping the steps recurses too.
impl Drop for Steps<'_> {
    fn drop(&mut self) {
        if self.count > MAX_SHALLOW_STEPS && Arc::strong_count(&self.prepare) == 1 {
            let steps =
                Mutex::new(Some(std::mem::replace(&mut self.prepare, Arc::new(|| invalid("")))));
            on_large_stack(|| drop(lock(&steps).take()));
        }
    }
}

impl<'a> Steps<'a> {
    pub fn new(
        cluster: &Cluster,
        count: usize,
        prepare: impl Fn(&Cluster) -> Result<Part<'a>> + Send + Sync + 'a,
    ) -> Self {
        if count > MAX_STEPS {
            let reason =
                format!("a sharded collection has over {MAX_STEPS} steps; `eval` it on the way");
            return Steps::failed(cluster, MAX_STEPS + 1, Error::InvalidArgument { reason });
        }
        let own = cluster.clone();
        Steps { cluster: cluster.clone(), count, prepare: Arc::new(move || prepare(&own)) }
    }

    pub fn failed(cluster: &Cluster, count: usize, error: Error) -> Self {
        Steps { cluster: cluster.clone(), count, prepare: Arc::new(move || Err(error.clone())) }
    }

    /// The collection that `step` makes of this rank's part.
    pub fn derive(
        &self,
        step: impl Fn(&Cluster, Part<'a>) -> Result<Part<'a>> + Send + Sync + 'a,
    ) -> Self {
        let input = self.prepare.clone();
        Steps::new(&self.cluster, self.count + 1, move |cluster| step(cluster, input()?))
    }

    /// A map or a filter.
    #[track_caller]
    pub fn apply(&self, operation: Operation, body: Result<Body>, layout: Layout) -> Self {
        let site = site::caller();
        self.derive(move |_, part| {
            let is_dense = part.shape.is_dense && !operation.length_depends_on_data();
            let (shape, step) =
                (Shape { is_dense, ..part.shape }, (operation.clone(), body.clone()?));
            Ok(part.then(shape, layout.clone(), move |shard: Handle, layout| {
                site::at(site, || {
                    shard.apply(step.0.clone(), step.1.clone(), layout.clone(), Keep::Never)
                })
            }))
        })
    }

    /// Reads the collection, with all ranks. An error on one is an error on each.
    #[track_caller]
    pub fn read<R>(&self, work: impl FnOnce(&Cluster, Part<'a>) -> Result<R>) -> Result<R> {
        // A position would be that in a shard.
        let unplaced = |mut error| {
            if let Error::Fault { position, .. } = &mut error {
                *position = None;
            }
            error
        };
        let read = || self.prepared().and_then(|part| work(&self.cluster, part)).map_err(unplaced);
        site::at_caller(|| self.cluster.ranks.together(read))
    }

    fn prepared(&self) -> Result<Part<'a>> {
        if self.count <= MAX_SHALLOW_STEPS {
            return (self.prepare)();
        }
        let (prepare, installed, site) = (&self.prepare, device::installed(), site::current());
        let mut part =
            on_large_stack(|| device::with_installed(installed, || site::at(site, || prepare())))?;
        part.shape.is_deep = true;
        Ok(part)
    }
}
