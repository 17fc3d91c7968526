//! Sizes each lane's shards by its measured speed, so that all take about as long and end together.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::sync::lock;

/// Nothing is known of a closure's cost at first.
const FIRST_SHARD: usize = 1 << 12;
const FASTEST_GROWTH: usize = 4;
const SHORTEST_SECONDS: f64 = 0.000_5;
/// It bounds the harm of a wrong guess, as while another device still compiles.
const LONGEST_SECONDS: f64 = 0.05;

thread_local! {
    static IDLE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Waits for another lane, which says nothing of this one's speed.
pub fn idle<R>(wait: impl FnOnce() -> R) -> R {
    let (start, result) = (Instant::now(), wait());
    IDLE.set(IDLE.get() + start.elapsed());
    result
}

#[derive(Clone, Copy, Default)]
struct Last {
    span: usize,
    per_second: f64,
}

pub struct Pace {
    largest: usize,
    /// If not, every shard is the largest, and results do not depend on timing.
    adapts: bool,
    /// Each lane's last shard, and the elements that no lane has started.
    state: Mutex<(Vec<Last>, usize)>,
}

impl Pace {
    pub fn new(lanes: usize, largest: usize, extent: Option<usize>, adapts: bool) -> Pace {
        let state = (vec![Last::default(); lanes], extent.unwrap_or(usize::MAX));
        Pace { largest, adapts, state: Mutex::new(state) }
    }

    /// A power of two, so that buffers are reused.
    pub fn wanted(&self, lane: usize) -> usize {
        if !self.adapts {
            return self.largest;
        }
        let (lanes, remaining) = &*lock(&self.state);
        let speeds = || lanes.iter().map(|last| last.per_second);
        let of_largest = self.largest as f64 / speeds().fold(1.0, f64::max);
        let of_half_the_rest = *remaining as f64 / 2.0 / speeds().sum::<f64>().max(1.0);
        let seconds = of_largest.min(of_half_the_rest).clamp(SHORTEST_SECONDS, LONGEST_SECONDS);
        let Last { span, per_second } = lanes[lane];
        let len = ((per_second * seconds) as usize).min(span.saturating_mul(FASTEST_GROWTH));
        (1 << len.max(FIRST_SHARD).ilog2()).min(self.largest)
    }

    pub fn timed<R>(&self, lane: usize, span: usize, work: impl FnOnce() -> R) -> R {
        {
            let (_, remaining) = &mut *lock(&self.state);
            *remaining = remaining.saturating_sub(span);
        }
        IDLE.take();
        let (start, result) = (Instant::now(), work());
        let seconds = start.elapsed().saturating_sub(IDLE.take()).as_secs_f64();
        lock(&self.state).0[lane] = Last { span, per_second: span as f64 / seconds.max(1e-9) };
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When the last of these lanes would end, against perfect sharing. Each shard costs 30 µs more.
    fn overrun(speeds: &[f64], mut remaining: usize) -> f64 {
        let perfect = remaining as f64 / speeds.iter().sum::<f64>();
        let pace = Pace::new(speeds.len(), 1 << 26, Some(remaining), true);
        let mut lanes = vec![(0.0, Last::default()); speeds.len()];
        while remaining > 0 {
            let lane = (0..lanes.len()).min_by(|&a, &b| f64::total_cmp(&lanes[a].0, &lanes[b].0));
            let lane = lane.unwrap();
            lock(&pace.state).0[lane] = lanes[lane].1;
            let span = pace.wanted(lane).min(remaining);
            remaining -= span;
            lock(&pace.state).1 = remaining;
            let seconds = 30e-6 + span as f64 / speeds[lane];
            lanes[lane] =
                (lanes[lane].0 + seconds, Last { span, per_second: span as f64 / seconds });
        }
        lanes.iter().map(|&(end, _)| end).fold(0.0, f64::max) / perfect
    }

    #[test]
    fn lanes_end_together() {
        for speeds in [&[1e8, 1e8][..], &[1e9, 1e7], &[1e6, 5e8, 5e8], &[3e8, 1e8, 2e8, 1e8]] {
            let overrun = overrun(speeds, 300_000_000);
            assert!(overrun < 1.02, "{speeds:?}: {overrun}");
        }
    }
}
