//! The two collectives that the library asks of MPI.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, Weak};

use mpi::datatype::{Partition, PartitionMut};
use mpi::environment::{self, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

use super::link::{Link, Transport};
use super::ranks::Ranks;
use crate::algorithms::invalid;
use crate::error::Result;
use crate::sync::lock;

struct Mpi {
    /// A duplicate, so that the user's own messages never meet ours.
    world: ManuallyDrop<SimpleCommunicator>,
}

// SAFETY: MPI allows calls from any thread, one at a time, and `Link` makes one at a time.
unsafe impl Send for Mpi {}
// SAFETY: as above.
unsafe impl Sync for Mpi {}

impl Drop for Mpi {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.world) };
        }
    }
}

/// Counts, and where each starts.
fn partition(counts: &[usize]) -> (Vec<Count>, Vec<Count>) {
    let counts = Vec::from_iter(counts.iter().map(|&count| count as Count));
    let starts = counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
    (counts.clone(), starts.collect())
}

/// Open MPI takes the address 1, which an empty slice of bytes has, for `MPI_IN_PLACE`.
fn addressed(bytes: &[u8]) -> &[u8] {
    if bytes.is_empty() { &[0][..0] } else { bytes }
}

fn receive(
    counts: &[usize],
    call: impl FnOnce(&mut PartitionMut<[u8], Vec<Count>, Vec<Count>>),
) -> Vec<u8> {
    let total = counts.iter().sum();
    let (mut bytes, (counts, starts)) = (vec![0u8; total + 1], partition(counts));
    call(&mut PartitionMut::new(&mut bytes[..], counts, starts));
    bytes.truncate(total);
    bytes
}

impl Transport for Mpi {
    fn is_open(&self) -> bool {
        !environment::is_finalized()
    }

    fn all_gather(&self, own: &[u8], counts: &[usize]) -> Vec<u8> {
        receive(counts, |into| self.world.all_gather_varcount_into(addressed(own), into))
    }

    fn all_to_all(&self, outgoing: &[u8], sent: &[usize], received: &[usize]) -> Vec<u8> {
        let (counts, starts) = partition(sent);
        let outgoing = Partition::new(addressed(outgoing), counts, starts);
        receive(received, |into| self.world.all_to_all_varcount_into(&outgoing, into))
    }
}

/// Set if the library has initialised MPI, with the process that did.
static OURS: Mutex<Option<(Universe, Arc<Link>, u32)>> = Mutex::new(None);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// Where a rank ends without finalising, the launcher ends the others.
extern "C" fn finalise() {
    let Some((universe, link, process)) = lock(&OURS).take() else { return };
    if process != std::process::id() || environment::is_finalized() || !link.leave() {
        std::mem::forget(universe);
    }
    std::mem::forget(link);
}

/// All ranks, and this one's number among those of its machine.
pub fn join() -> Result<(Ranks, usize)> {
    static JOINED: Mutex<(Weak<Link>, usize)> = Mutex::new((Weak::new(), 0));
    let mut joined = lock(&JOINED);
    if let Some(link) = joined.0.upgrade() {
        return Ok((Ranks(Some(link)), joined.1));
    }
    if environment::is_finalized() {
        return invalid("MPI has been finalised");
    }
    let universe = mpi::initialize_with_threading(Threading::Serialized);
    if environment::threading_support() < Threading::Serialized {
        return invalid("MPI must be initialised with `Threading::Serialized` or more");
    }
    let world = SimpleCommunicator::world().duplicate();
    let (rank, ranks) = (world.rank(), world.size());
    let rank_in_node = world.split_shared(rank).rank() as usize;
    let transport = Mpi { world: ManuallyDrop::new(world) };
    let link = Arc::new(Link::new(rank as usize, ranks as usize, Box::new(transport)));
    *joined = (Arc::downgrade(&link), rank_in_node);
    if let Some((universe, _)) = universe {
        *lock(&OURS) = Some((universe, link.clone(), std::process::id()));
        atexit(finalise);
    }
    Ok((Ranks(Some(link)), rank_in_node))
}
