//! Passes shards through devices in turn, and hands their results on in order.
//!
//! Each lane is a thread that takes the next shard when it is free. A device with memory of its own
//! has two, on two queues, so that one uploads while the other computes.

mod pace;
mod threads;

use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};

use self::pace::Pace;
pub use self::pace::idle;
use self::threads::{Threads, no_thread};
use crate::device::Device;
use crate::error::Result;
use crate::site;
use crate::storage::memory_limit;
use crate::sync::lock;

const DEFAULT_BUDGET_OF_HOST: usize = 1 << 30;
/// A larger shard is no faster, and leaves longer times with nothing to overlap.
const MAX_SHARD_BYTES: usize = 512 << 20;
/// How far the lanes may run ahead of a slow one, where results take no room.
const MAX_SMALL_RESULTS: usize = 4096;
/// Nothing is known of a closure's cost at first.
const FIRST_SHARD: usize = 1 << 12;
const SHARDS_PER_EQUAL_DEVICE: usize = 8;

/// The work on one shard.
pub struct Job<'a, R> {
    /// How many elements of the source it covers.
    pub span: usize,
    /// Where its data is, if not on the host.
    pub home: Option<Device>,
    pub run: Box<dyn FnOnce() -> Result<R> + Send + 'a>,
}

impl<'a, R: 'a> Job<'a, R> {
    pub fn new(span: usize, run: impl FnOnce() -> Result<R> + Send + 'a) -> Self {
        Job { span, home: None, run: Box::new(run) }
    }

    pub fn then<U>(self, next: impl FnOnce(R) -> Result<U> + Send + 'a) -> Job<'a, U> {
        let Job { span, home, run } = self;
        Job { span, home, run: Box::new(move || next(run()?)) }
    }
}

impl<R> Job<'_, R> {
    /// Shards of many sizes would otherwise fill the device's pool.
    fn run_on(self, device: &Device, most_idle_bytes: usize) -> Result<R> {
        let device = self.home.as_ref().unwrap_or(device);
        let result = device.install(self.run);
        device.backend.opencl().into_iter().for_each(|device| device.trim_pool(most_idle_bytes));
        result
    }
}

/// Gives the next job, of about so many elements or fewer.
pub type Jobs<'a, R> = Box<dyn FnMut(usize) -> Result<Option<Job<'a, R>>> + Send + 'a>;

/// The total of some partial totals, each as scalars, if there are any.
pub type Combine<'a> = &'a dyn Fn(&[Vec<u64>]) -> Result<Option<Vec<u64>>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    Small,
    /// A shard's worth each, on the host.
    Large,
    /// They, or the shards' inputs, are on the devices' usual queues.
    Resident,
}

#[derive(Clone)]
pub struct Crew {
    pub devices: Vec<Device>,
    pub budget: Option<usize>,
    /// This process's share of the cores that other ranks can run on too.
    pub most_threads: usize,
}

pub struct Pass {
    /// The most bytes that an element of the source takes on its way.
    pub footprint: usize,
    pub extent: Option<usize>,
    /// Of a shard, where devices are given unequal ones.
    pub shortest: usize,
    pub results: Results,
    /// Its jobs recurse too far for a stack of unknown size, so they never run on the caller's.
    pub is_deep: bool,
}

impl Crew {
    pub fn budget(&self) -> usize {
        let devices = self.devices.iter().filter_map(|device| device.backend.opencl());
        let least = devices.map(|device| device.capabilities().memory / 4).min();
        self.budget.unwrap_or(least.unwrap_or(DEFAULT_BUDGET_OF_HOST).min(memory_limit() / 4))
    }

    /// Each lane's device, with the second queues last.
    fn lanes(&self, results: Results) -> Vec<Device> {
        let second = self.devices.iter().filter(|_| results != Results::Resident);
        self.devices.iter().cloned().chain(second.filter_map(Device::second_queue)).collect()
    }

    /// Half of the budget is in flight. The rest is for what allocators and pools hold back, and
    /// for what stays on the devices.
    fn share(&self, results: Results) -> usize {
        self.budget() / 2 / (self.lanes(results).len() + 1)
    }

    pub fn largest_shard(&self, footprint: usize, results: Results) -> usize {
        let devices = self.devices.iter().filter_map(|device| device.backend.opencl());
        let limits = devices.map(|device| device.capabilities().largest_allocation);
        let bytes = limits.fold(self.share(results).min(MAX_SHARD_BYTES), usize::min);
        1 << (bytes / footprint.max(1)).max(1).ilog2()
    }

    /// The jobs' results, combined in order, in a binary tree if `combine` is one.
    pub fn fold(
        &self,
        pass: Pass,
        jobs: Jobs<'_, Option<Vec<u64>>>,
        combine: Combine,
    ) -> Result<Option<Vec<u64>>> {
        let (mut subtotals, mut partials) = (Vec::new(), Vec::new());
        self.run(pass, jobs, |partial| {
            partials.extend(partial);
            if partials.len() == MAX_SMALL_RESULTS {
                subtotals.extend(combine(&std::mem::take(&mut partials))?);
            }
            Ok(())
        })?;
        subtotals.extend(combine(&partials)?);
        if subtotals.len() > 1 { combine(&subtotals) } else { Ok(subtotals.pop()) }
    }

    /// Equal devices get equal shards, so that results do not depend on timing.
    fn shard_lens(&self, pass: &Pass) -> RangeInclusive<usize> {
        let largest = self.largest_shard(pass.footprint, pass.results);
        let shortest = pass.shortest.max(FIRST_SHARD).min(largest);
        let len = match (&self.devices[..], pass.extent) {
            ([first, rest @ ..], _) if rest.iter().any(|it| it.name() != first.name()) => {
                return shortest..=largest;
            }
            ([_, _, ..], Some(extent)) => extent / (SHARDS_PER_EQUAL_DEVICE * self.devices.len()),
            _ => largest,
        };
        let len = len.next_power_of_two().clamp(shortest, largest);
        len..=len
    }

    /// The first error, in the shards' order, ends it.
    pub fn run<R: Send>(
        &self,
        pass: Pass,
        mut jobs: Jobs<'_, R>,
        mut consume: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let (largest, lanes) =
            (self.largest_shard(pass.footprint, pass.results), self.lanes(pass.results));
        let most_idle = self.share(pass.results);
        if let [device] = &self.devices[..]
            && !pass.is_deep
            && !(device.is_host() && self.most_threads < crate::threads::count())
            && (lanes.len() == 1 || pass.extent.is_some_and(|extent| extent <= largest))
        {
            while let Some(job) = device.install(|| jobs(largest))? {
                consume(job.run_on(device, most_idle)?)?;
            }
            return Ok(());
        }

        let ahead = if pass.results == Results::Large { lanes.len() } else { MAX_SMALL_RESULTS };
        let (in_order, results) = mpsc::sync_channel(ahead);
        let pace = Pace::new(lanes.len(), self.shard_lens(&pass), pass.extent);
        let (turns, site) = (Mutex::new(Some(Turns { jobs, in_order })), site::current());
        let outcome = std::thread::scope(|scope| {
            let (turns, pace, results) = (&turns, &pace, results);
            for (number, device) in lanes.iter().enumerate() {
                let threads = Threads::of(device, &lanes, self.most_threads)?;
                let lane =
                    move || site::at(site, || work((number, device, most_idle), turns, pace));
                let lane = move || threads.run(lane);
                std::thread::Builder::new().spawn_scoped(scope, lane).map_err(no_thread)?;
            }
            // A place that is never filled is the end, or a panic that the scope passes on.
            let mut filled = results.iter().map_while(|place: Receiver<_>| place.recv().ok());
            filled.try_for_each(|result: Result<R>| consume(result?))
        });
        lanes[self.devices.len()..].iter().for_each(Device::trim_pool);
        outcome
    }
}

struct Turns<'a, R> {
    jobs: Jobs<'a, R>,
    /// A place for each job's result.
    in_order: SyncSender<Receiver<Result<R>>>,
}

fn work<R>(
    (lane, device, most_idle): (usize, &Device, usize),
    turns: &Mutex<Option<Turns<R>>>,
    pace: &Pace,
) {
    // Any other device may only have been compiling.
    while !(device.is_host() && pace.is_outrun(lane)) {
        let mut shared = lock(turns);
        // It goes back only if there may be more, so that an end or a panic stops all lanes.
        let Some(mut turns) = shared.take() else { return };
        let (result, place) = mpsc::channel();
        if turns.in_order.send(place).is_err() {
            return;
        }
        let job = match device.install(|| (turns.jobs)(pace.wanted(lane))) {
            Ok(Some(job)) => job,
            Ok(None) => return,
            Err(error) => return drop(result.send(Err(error))),
        };
        *shared = Some(turns);
        drop(shared);
        let _ = result.send(pace.timed(lane, job.span, || job.run_on(device, most_idle)));
    }
}
