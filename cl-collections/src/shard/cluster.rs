//! Where a sharded collection runs.

use std::fmt;

use super::launcher;
use super::ranks::Ranks;
use crate::device::{Device, select};
use crate::error::{Error, Result};
use crate::exec::Crew;

/// The devices that shards pass through, a memory budget, and the ranks if there are several.
///
/// It is cheap to clone. Devices of different names take shards by their measured speeds, so the
/// last bits of a float reduce or scan on them can differ from run to run.
#[derive(Clone)]
pub struct Cluster {
    pub(super) crew: Crew,
    pub(super) ranks: Ranks,
}

impl Cluster {
    /// These devices of this process, or the host if there are none. Where the host is given
    /// several times, each has an equal share of the threads. A GPU that two drivers show is taken once.
    ///
    /// ```
    /// # use cl_collections::{prelude::*, shard::Cluster};
    /// let cluster = Cluster::new(Device::find().gpu().all().into_iter().chain([Device::host()]));
    /// assert_eq!(cluster.slice(&[1, 2, 3]).sum()?, 6);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn new(devices: impl IntoIterator<Item = Device>) -> Cluster {
        let crew = Crew { devices: Vec::new(), budget: None, most_threads: usize::MAX };
        Cluster { crew, ranks: Ranks::default() }.with_devices(devices)
    }

    /// The cluster that the program was started on: the devices that `CLVEC_DEVICES` lists, or else
    /// the current one, and under `mpirun` or `srun` all its ranks. That takes the `mpi` feature;
    /// without it, to be one of several processes is an error.
    pub fn from_env() -> Result<Cluster> {
        match launcher::has_ranks()? {
            #[cfg(feature = "mpi")]
            true => Cluster::mpi(),
            _ => Ok(Cluster::new(select::for_rank(0)?)),
        }
    }

    /// All ranks of `MPI_COMM_WORLD`, each of which must call this. Where a machine has several
    /// devices of the current one's name, its ranks take them in turn, and they share out its cores.
    ///
    /// It initialises MPI, and finalises it when the process ends. If you do both yourself, ask for
    /// `Threading::Serialized` or more, and drop all clusters and collections before you finalise.
    #[cfg(feature = "mpi")]
    pub fn mpi() -> Result<Cluster> {
        let (ranks, super::mpi::Neighbours { rank_in_node, cores }) = super::mpi::join()?;
        let devices = ranks.together(|| select::for_rank(rank_in_node))?;
        Ok(Cluster { ranks, crew: Crew { most_threads: cores, ..Cluster::new(devices).crew } })
    }

    /// The same ranks, with these devices on this one.
    #[must_use]
    pub fn with_devices(&self, devices: impl IntoIterator<Item = Device>) -> Cluster {
        let mut devices = select::without_repeats(Vec::from_iter(devices));
        devices.extend(devices.is_empty().then(Device::host));
        Cluster { crew: Crew { devices, ..self.crew }, ranks: self.ranks.clone() }
    }

    /// Bounds the memory that a read takes in this process, on the host and the devices together.
    /// The default is a quarter of the smallest OpenCL device's, or 1 GiB with only the host, and
    /// at most a quarter of a container's limit.
    ///
    /// It does not count sources, what closures capture, a histogram's bins, or results and chunks
    /// that are held on the host.
    #[must_use]
    pub fn with_budget(&self, bytes: usize) -> Cluster {
        let mut cluster = self.clone();
        cluster.crew.budget = Some(bytes);
        cluster
    }

    /// This process's devices.
    pub fn devices(&self) -> &[Device] {
        &self.crew.devices
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.ranks.own()
    }

    /// How many processes there are.
    pub fn ranks(&self) -> usize {
        self.ranks.count()
    }

    /// This rank's share of a source that every rank has whole.
    pub(super) fn share_of(&self, len: usize) -> Result<std::ops::Range<usize>> {
        let lens = self.ranks.gather_values(&[len])?.concat();
        if let Some(rank) = lens.iter().position(|&other| other != lens[0]) {
            let reason = format!(
                "a source that is split must be the same on all ranks, but has {} elements on rank \
                 0 and {} on rank {rank}; give each rank's own part to `shards` or `chunks`",
                lens[0], lens[rank]
            );
            return Err(Error::InvalidArgument { reason });
        }
        Ok(super::part::share(len, self.rank(), self.ranks()))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("devices", &self.devices())
            .field("budget", &self.crew.budget())
            .field("rank", &self.rank())
            .field("ranks", &self.ranks())
            .finish()
    }
}
