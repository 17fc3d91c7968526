//! How a launch reports a fault without anyone waiting for it.
//!
//! A status is two words on the device: a ticket and a site. A faulting lane writes both, with no
//! atomics. Each use of the words has a new ticket, so they are never cleared. A launch that reads
//! a pending result first looks at its status, and if that has faulted only passes the site on.
//! A third word gets the ticket if the driver has cut a loop short.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::driver::{Argument, Memory};
use super::{Obstacle, OpenCl};

use crate::ir::{Site, Ty};
use crate::sync::lock;

/// Every site that a kernel of this process can report, by its number.
static SITES: Mutex<Vec<Site>> = Mutex::new(Vec::new());

/// Numbers the sites in a row, and gives the first number.
pub fn register(sites: &[Site]) -> u32 {
    let mut known = lock(&SITES);
    known.windows(sites.len().max(1)).position(|window| window == sites).unwrap_or_else(|| {
        known.extend_from_slice(sites);
        known.len() - sites.len()
    }) as u32
}

/// Idle words, each with its last ticket and its `losses`.
pub type StatusPool = Mutex<Vec<(Arc<Memory>, u32, usize)>>;

pub struct Status {
    device: &'static OpenCl,
    words: Arc<Memory>,
    ticket: u32,
    is_known_clean: AtomicBool,
    /// Those whose faults its launch passes on.
    upstream: Vec<Weak<Status>>,
    /// The queue's losses until now. After another, the words may hold anything.
    losses: usize,
}

impl Status {
    pub fn new(device: &'static OpenCl, upstream: &[&Arc<Status>]) -> Result<Status, Obstacle> {
        let queue = device.queue()?;
        let losses = queue.losses();
        let idle = lock(&device.statuses).pop().filter(|&(.., seen)| seen == losses);
        let (words, last_ticket) = match idle {
            Some((words, ticket, _)) => (words, ticket),
            None => {
                let words = device.retrying(|| queue.allocate(size_of::<[u32; 3]>()))?;
                queue.write(&words, bytemuck::bytes_of(&[0u32; 3]))?;
                (Arc::new(words), 0)
            }
        };
        Ok(Status {
            device,
            words,
            ticket: last_ticket + 1,
            is_known_clean: AtomicBool::new(false),
            upstream: upstream.iter().copied().map(Arc::downgrade).collect(),
            losses,
        })
    }

    pub fn arguments(&self) -> [Argument<'_>; 2] {
        [Argument::Buffer(&self.words), Argument::Scalar(self.ticket.into(), Ty::U32)]
    }

    /// Whether a fault of `other` is known to show in this one too.
    pub fn covers(&self, other: &Status) -> bool {
        const MAX_STEPS: usize = 4;
        self.covers_within(other, MAX_STEPS)
    }

    fn covers_within(&self, other: &Status, steps: usize) -> bool {
        let covers = |status: Arc<Status>| status.covers_within(other, steps - 1);
        std::ptr::eq(self, other)
            || steps > 0 && self.upstream.iter().filter_map(Weak::upgrade).any(covers)
    }

    pub fn is_pending(&self) -> bool {
        !self.is_known_clean.load(Relaxed)
    }

    /// Waits for a launch that has `cut_loops.cl`.
    pub fn check_loops(&self) -> Result<(), Obstacle> {
        let mut ticket = 0u32;
        self.device.read(
            &self.words,
            size_of::<[u32; 2]>(),
            bytemuck::bytes_of_mut(&mut ticket),
        )?;
        match ticket == self.ticket {
            true => Err(Obstacle::Device(
                "it ends a work-item's loops after 65,535 rounds, and this step takes more".into(),
            )),
            false => Ok(()),
        }
    }

    /// Waits for the launch.
    pub fn check(&self) -> Result<(), Obstacle> {
        if !self.is_pending() {
            return Ok(());
        }
        let mut words = [0u32; 2];
        self.device.read(&self.words, 0, bytemuck::bytes_of_mut(&mut words))?;
        let [ticket, site] = words;
        if ticket != self.ticket {
            // A launch that the driver has dropped passed nothing on.
            let is_whole = self.device.queue()?.losses() == self.losses;
            self.is_known_clean.store(true, Relaxed);
            let mut earlier = if is_whole { self.upstream.clone() } else { Vec::new() };
            while let Some(status) = earlier.pop() {
                let status = status.upgrade().filter(|it| !it.is_known_clean.swap(true, Relaxed));
                earlier.extend(status.iter().flat_map(|status| status.upstream.iter().cloned()));
            }
            return Ok(());
        }
        let site = lock(&SITES).get(site as usize).copied();
        let unknown = || self.device.error("a kernel reported an unknown fault");
        Err(Obstacle::Fatal(site.map_or_else(unknown, Into::into)))
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        if self.ticket < u32::MAX {
            lock(&self.device.statuses).push((self.words.clone(), self.ticket, self.losses));
        }
    }
}
