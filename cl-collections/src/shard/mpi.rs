//! The two collectives that the library asks of MPI.

use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};

use mpi::datatype::{Partition, PartitionMut};
use mpi::environment;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

use super::link::{Link, Transport};
use super::ranks::Ranks;
use crate::algorithms::invalid;
use crate::error::{Error, Result};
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

/// The thread that has initialised MPI, and so is the only one that may finalise it.
struct Keeper {
    finalises: Sender<()>,
    thread: JoinHandle<()>,
}

impl Keeper {
    /// There is none if the program has initialised MPI itself.
    fn start() -> Result<Option<Keeper>> {
        let ((finalises, is_due), (report, is_ours)) = (mpsc::channel(), mpsc::channel());
        let keep = move || {
            let universe = mpi::initialize_with_threading(Threading::Serialized);
            if report.send(universe.is_some()).is_err()
                || (universe.is_some() && is_due.recv().is_err())
            {
                std::mem::forget(universe);
            }
        };
        let thread = thread::Builder::new()
            .spawn(keep)
            .map_err(|cause| Error::Thread { cause: cause.to_string() })?;
        Ok((is_ours.recv() == Ok(true)).then_some(Keeper { finalises, thread }))
    }
}

/// Set if the library has initialised MPI, with the process that did.
static OURS: Mutex<Option<(Keeper, Arc<Link>, u32)>> = Mutex::new(None);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// Where a rank ends without finalising, the launcher ends the others.
extern "C" fn finalise() {
    let Some((keeper, link, process)) = lock(&OURS).take() else { return };
    if process == std::process::id() && !environment::is_finalized() && link.leave() {
        let _ = keeper.finalises.send(()).map(|()| keeper.thread.join());
    } else {
        std::mem::forget(keeper);
    }
    std::mem::forget(link);
}

/// A rank's place among those of its machine.
#[derive(Clone, Copy)]
pub struct Neighbours {
    pub rank_in_node: usize,
    /// Its share of those that it may run on.
    pub cores: usize,
}

impl Neighbours {
    fn of(node: &SimpleCommunicator) -> Neighbours {
        let own = allowed_cores();
        let mut all = vec![0u8; own.len() * node.size() as usize];
        node.all_gather_into(&own[..], &mut all[..]);
        let users =
            |core: usize| all.iter().skip(core).step_by(own.len()).filter(|&&it| it != 0).count();
        let share: f64 = (0..own.len())
            .filter(|&core| own[core] != 0)
            .map(|core| 1.0 / users(core) as f64)
            .sum();
        if node.rank() == 0 && own.iter().filter(|&&it| it != 0).count() == 1 {
            log::warn!(
                "each rank is bound to one core; start `mpirun` with `--bind-to none` to use all"
            );
        }
        Neighbours { rank_in_node: node.rank() as usize, cores: (share.round() as usize).max(1) }
    }
}

/// A flag for each core.
fn allowed_cores() -> [u8; 1024] {
    #[cfg(target_os = "linux")]
    // SAFETY: any bits are a set, which has room for these cores.
    unsafe {
        let mut set = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set) == 0 {
            return std::array::from_fn(|core| libc::CPU_ISSET(core, &set).into());
        }
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    std::array::from_fn(|core| (core < cores).into())
}

pub fn join() -> Result<(Ranks, Neighbours)> {
    static JOINED: Mutex<Option<(Weak<Link>, Neighbours)>> = Mutex::new(None);
    let mut joined = lock(&JOINED);
    if let Some((link, neighbours)) = joined.as_ref().and_then(|it| Some((it.0.upgrade()?, it.1))) {
        return Ok((Ranks(Some(link)), neighbours));
    }
    if environment::is_finalized() {
        return invalid("MPI has been finalised");
    }
    let keeper = Keeper::start()?;
    if environment::threading_support() < Threading::Serialized {
        return invalid("MPI must be initialised with `Threading::Serialized` or more");
    }
    let world = SimpleCommunicator::world().duplicate();
    let (rank, ranks) = (world.rank(), world.size());
    let neighbours = Neighbours::of(&world.split_shared(rank));
    let transport = Mpi { world: ManuallyDrop::new(world) };
    let link = Arc::new(Link::new(rank as usize, ranks as usize, Box::new(transport)));
    *joined = Some((Arc::downgrade(&link), neighbours));
    if let Some(keeper) = keeper {
        *lock(&OURS) = Some((keeper, link.clone(), std::process::id()));
        atexit(finalise);
    }
    Ok((Ranks(Some(link)), neighbours))
}
