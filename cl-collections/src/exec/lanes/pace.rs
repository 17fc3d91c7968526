//! Sizes each lane's shards by its measured speed, so that all take about as long and end together.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::Duration;

use crate::clock::Instant;
use crate::sync::lock;

const FASTEST_GROWTH: usize = 4;
/// Short shards are slow, so the last ones still take this long, and this share of the whole.
const SHORTEST_SECONDS: f64 = 0.000_5;
const SHORTEST_SHARE: f64 = 1.0 / 128.0;
/// It bounds the harm of a wrong guess, as while another device still compiles.
const LONGEST_SECONDS: f64 = 0.05;
/// A host that is so many times slower than the rest gains less than its threads cost them.
const HOPELESS: f64 = 16.0;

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
struct Lane {
    /// What it last asked for.
    wanted: usize,
    per_second: f64,
}

pub struct Pace {
    lens: RangeInclusive<usize>,
    extent: Option<usize>,
    /// With the elements that no lane has started.
    state: Mutex<(Vec<Lane>, usize)>,
}

impl Pace {
    pub fn new(lanes: usize, lens: RangeInclusive<usize>, extent: Option<usize>) -> Pace {
        Pace {
            lens,
            extent,
            state: Mutex::new((vec![Lane::default(); lanes], extent.unwrap_or(usize::MAX))),
        }
    }

    /// A power of two where it can be, so that buffers are reused.
    pub fn wanted(&self, lane: usize) -> usize {
        let ((lanes, remaining), largest) = (&mut *lock(&self.state), *self.lens.end());
        let speeds = || lanes.iter().map(|lane| lane.per_second);
        let of_largest = largest as f64 / speeds().fold(1.0, f64::max);
        let least = self.extent.unwrap_or(0) as f64 * SHORTEST_SHARE;
        let of_half_the_rest = least.max(*remaining as f64 / 2.0) / speeds().sum::<f64>().max(1.0);
        let seconds = of_largest.min(of_half_the_rest).clamp(SHORTEST_SECONDS, LONGEST_SECONDS);
        let Lane { wanted, per_second } = &mut lanes[lane];
        let len = ((*per_second * seconds) as usize).min(wanted.saturating_mul(FASTEST_GROWTH));
        *wanted = (1usize << len.max(1).ilog2()).clamp(*self.lens.start(), largest);
        *wanted
    }

    /// Whether the others are much faster, though its last shard was long enough to show its speed.
    pub fn is_outrun(&self, lane: usize) -> bool {
        let (lanes, _) = &*lock(&self.state);
        let (Lane { wanted, per_second }, all) =
            (lanes[lane], lanes.iter().map(|it| it.per_second));
        wanted as f64 >= per_second * SHORTEST_SECONDS / 2.0
            && all.sum::<f64>() > per_second * (HOPELESS + 1.0)
            && per_second > 0.0
    }

    pub fn timed<R>(&self, lane: usize, span: usize, work: impl FnOnce() -> R) -> R {
        self.begin(span);
        IDLE.take();
        let (start, result) = (Instant::now(), work());
        self.end(lane, span, start.elapsed().saturating_sub(IDLE.take()).as_secs_f64());
        result
    }

    fn begin(&self, span: usize) {
        let (_, remaining) = &mut *lock(&self.state);
        *remaining = remaining.saturating_sub(span);
    }

    fn end(&self, lane: usize, span: usize, seconds: f64) {
        let (lane, per_second) = (&mut lock(&self.state).0[lane], span as f64 / seconds.max(1e-9));
        // A source's short last piece makes a lane look slow.
        let is_short = span < lane.wanted / 2;
        lane.per_second = if is_short { per_second.max(lane.per_second) } else { per_second };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When the last of these lanes would end, against perfect sharing. Each shard costs 30 µs more.
    fn overrun(speeds: &[f64], mut remaining: usize) -> f64 {
        let perfect = remaining as f64 / speeds.iter().sum::<f64>();
        let pace = Pace::new(speeds.len(), 1 << 12..=1 << 26, Some(remaining));
        // When each lane's shard ends, its span, and how long it takes.
        let mut lanes = vec![(0.0, 0, 1.0); speeds.len()];
        while remaining > 0 {
            let lane = (0..lanes.len()).min_by(|&a, &b| f64::total_cmp(&lanes[a].0, &lanes[b].0));
            let lane = lane.unwrap();
            let (now, span, seconds) = lanes[lane];
            pace.end(lane, span, seconds);
            let span = pace.wanted(lane).min(remaining);
            pace.begin(span);
            remaining -= span;
            let seconds = 30e-6 + span as f64 / speeds[lane];
            lanes[lane] = (now + seconds, span, seconds);
        }
        lanes.iter().map(|&(end, ..)| end).fold(0.0, f64::max) / perfect
    }

    #[test]
    fn only_a_lane_that_is_shown_to_be_far_slower_is_outrun() {
        let is_outrun = |len: usize, seconds: f64| {
            let pace = Pace::new(2, len..=len, None);
            assert!(!pace.is_outrun(1));
            pace.end(0, pace.wanted(0), len as f64 / 1e9);
            pace.end(1, pace.wanted(1), seconds);
            assert!(!pace.is_outrun(0));
            pace.is_outrun(1)
        };
        assert!(is_outrun(1 << 16, 0.01));
        assert!(!is_outrun(1 << 20, 0.01));
        assert!(!is_outrun(1 << 10, 0.000_1));
    }

    #[test]
    fn lanes_end_together() {
        for speeds in [&[1e8, 1e8][..], &[1e9, 1e7], &[1e6, 5e8, 5e8], &[3e8, 1e8, 2e8, 1e8]] {
            let overrun = overrun(speeds, 300_000_000);
            assert!(overrun < 1.02, "{speeds:?}: {overrun}");
        }
    }
}
