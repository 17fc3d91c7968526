//! Sharded collections: streamed, on several devices, and over MPI.

#[path = "../common/mod.rs"]
mod common;

mod failures;
mod files;
mod properties;
#[cfg(feature = "mpi")]
mod ranks;
mod spreading;
mod streaming;

use cl_collections::{Device, shard::Cluster};
use common::*;

#[cfg(not(feature = "mpi"))]
#[test]
fn ranks() {
    let _ = needs("MPI and `--features mpi`", false);
}

/// Each device alone, and all of them together with another host.
fn crews() -> Vec<Vec<Device>> {
    let mut crews = Vec::from_iter(devices().iter().map(|device| vec![device.clone()]));
    crews.push(devices().iter().cloned().chain([Device::host()]).collect());
    crews
}

fn on_each_cluster(test: impl Fn(&Cluster)) {
    for crew in crews() {
        // A profile's excuses for falling back are checked there.
        on(&crew[0], || test(&Cluster::new(crew.clone())));
    }
}
