//! A rayon pool for each lane. In a shared one an upload would wait for the host's shard, and for
//! callers that wait for it.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::device::Device;
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::{fork, threads};

const MAX_IDLE_POOLS: usize = 8;

/// Starting threads takes as long as a short pass. The longest idle is first. They are all of one
/// generation of forks.
static IDLE: Mutex<(usize, Vec<ThreadPool>)> = Mutex::new((0, Vec::new()));

pub fn no_thread(cause: impl std::fmt::Display) -> Error {
    Error::Thread { cause: cause.to_string() }
}

pub struct Threads(ThreadPool);

impl Threads {
    /// This lane's share of the caller's threads.
    pub fn of(device: &Device, lanes: &[Device], most: usize) -> Result<Threads> {
        let hosts = lanes.iter().filter(|lane| lane.is_host()).count();
        let (all, others) = (threads::count().min(most), lanes.len() - hosts);
        // A driver's thread keeps a core busy while it waits.
        let share =
            if device.is_host() { all.saturating_sub(others) / hosts } else { all / others };
        let (generation, idle) = &mut *lock(&IDLE);
        if std::mem::replace(generation, fork::generation()) != *generation {
            std::mem::forget(std::mem::take(idle));
        }
        match idle.iter().position(|pool| pool.current_num_threads() == share.max(1)) {
            Some(position) => Ok(Threads(idle.remove(position))),
            None => ThreadPoolBuilder::new()
                .num_threads(share.max(1))
                .build()
                .map(Threads)
                .map_err(no_thread),
        }
    }

    pub fn run(self, lane: impl FnOnce() + Send) {
        self.0.install(lane);
        let (_, idle) = &mut *lock(&IDLE);
        idle.push(self.0);
        if idle.len() > MAX_IDLE_POOLS {
            idle.remove(0);
        }
    }
}
