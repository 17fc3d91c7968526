//! What the environment says of how the program was started.

use crate::device::select::variable;
use crate::error::{Error, Result};

/// What MPI's launchers set to the number of ranks.
const RANK_COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"];
/// Under PMIx and on Crays a process may be told only its own rank.
const OWN_RANKS: [&str; 4] = ["PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"];
/// Only `srun` sets the first. A batch script, which is one process, has the second too.
const SLURM_COUNTS: [&str; 2] = ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];

fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| Some((name, variable(name)?)))
}

/// Whether there are ranks to join. It is an error to be one of several that cannot be joined,
/// since each would take its own part for the whole.
pub fn has_ranks() -> Result<bool> {
    let refused =
        |(variable, value), expected| Err(Error::Environment { variable, value, expected });
    let (count, rank) = (first_set(&RANK_COUNTS), first_set(&OWN_RANKS));
    let is_launched = count.is_some() || rank.is_some();
    if is_launched && cfg!(feature = "mpi") {
        return Ok(true);
    }
    let slurm_counts = if is_launched { &SLURM_COUNTS[..] } else { &SLURM_COUNTS[..1] };
    match (count.or_else(|| first_set(slurm_counts)), rank) {
        (Some(count), _) if count.1 != "1" && is_launched => refused(
            count,
            "1, unless cl-collections is built with its `mpi` feature; `Cluster::new` runs each \
             process alone",
        ),
        (Some(count), _) if count.1 != "1" => refused(
            count,
            "1, unless the tasks are MPI's ranks, by `srun --mpi=pmix` and cl-collections' `mpi` \
             feature; `Cluster::new` runs each task alone",
        ),
        (count, Some(rank)) if count.is_none() || rank.1 != "0" => refused(
            rank,
            "unset, unless cl-collections is built with its `mpi` feature; `Cluster::new` runs \
             each process alone",
        ),
        _ => Ok(false),
    }
}
