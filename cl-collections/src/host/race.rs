//! Finds the fastest way to run a function, by timing each on neighbouring blocks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::Duration;

/// The ways are timed in so many places.
const SAMPLES: usize = 16;
/// Of so many blocks, at most one is run in each of the slower ways.
const BLOCKS_PER_SAMPLE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Lanes,
    Serial,
    Strips,
}

const WAYS: [Way; 3] = [Way::Lanes, Way::Serial, Way::Strips];

#[derive(Default)]
pub struct Race {
    /// In each place and for each way, sixteenths of a nanosecond for an element, or 0.
    times: [[AtomicU32; WAYS.len()]; SAMPLES],
    leader: AtomicU8,
}

impl Race {
    pub fn leader(&self) -> Way {
        WAYS[usize::from(self.leader.load(Relaxed))]
    }

    /// The place and the way that this one of so many blocks is still to be timed for.
    pub fn turn(&self, block: usize, blocks: usize) -> Option<(usize, Way)> {
        let period = (blocks / SAMPLES).max(BLOCKS_PER_SAMPLE).ilog2();
        // A job's first block finds the caches cold.
        let turn = (block & ((1 << period) - 1)).wrapping_sub((1 << period) / 2 + 1);
        let (sample, way) = ((block >> period) % SAMPLES, *WAYS.get(turn)?);
        (self.times[sample][turn].load(Relaxed) == 0).then_some((sample, way))
    }

    /// No time counts as more than a few times the best of its place, so that a page fault or a pause
    /// cannot decide.
    pub fn record(&self, (sample, way): (usize, Way), time: Duration, elements: usize) {
        const WORST: u64 = 3;
        let each = (16 * time.as_nanos() / elements as u128).clamp(1, u32::MAX.into());
        self.times[sample][way as usize].store(each as u32, Relaxed);
        let mut totals = [0; WAYS.len()];
        for times in &self.times {
            let times = times.each_ref().map(|time| u64::from(time.load(Relaxed)));
            let best = times.into_iter().min().unwrap_or(0);
            totals.iter_mut().zip(times).for_each(|(total, time)| *total += time.min(WORST * best));
        }
        self.leader
            .store((0..WAYS.len()).min_by_key(|&way| totals[way]).unwrap_or(0) as u8, Relaxed);
    }
}
