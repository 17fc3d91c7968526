//! Cuts a launch into slices. A GPU that drives a display is reset if one takes seconds.

use std::time::{Duration, Instant};

use super::Launcher;
use crate::ir::Primitive;
use crate::opencl::driver::CallFailed;
use crate::opencl::emit::Form;

/// Some drivers count work-items in 32 bits.
const MAX_ITEMS_PER_LAUNCH: usize = 1 << 30;
/// Half of what is safe, since the next elements may be costlier.
const SLICE_TIME: Duration = Duration::from_millis(100);
const FASTEST_GROWTH: f64 = 4.0;
/// A slow GPU does this many operations in about a slice's time.
const MAX_UNTIMED_OPERATIONS: usize = u32::MAX as usize;

fn next_slice(groups: usize, took: Duration) -> usize {
    (groups as f64 * SLICE_TIME.div_duration_f64(took).min(FASTEST_GROWTH)) as usize
}

impl Launcher<'_> {
    /// Whether its slices have to be timed.
    pub fn may_trip_watchdog(&self) -> bool {
        let (kernel, len) = (self.launch.kernel, self.launch.len);
        let operations = || match (&kernel.primitive, &self.launch.arguments.sizes[..]) {
            (Primitive::Contraction(_), &[_, _, columns, ..]) => {
                columns.saturating_mul(kernel.cost().operations)
            }
            _ => kernel.producer.body.len(),
        };
        self.capabilities().has_watchdog
            && (kernel.cost().has_loop || len.saturating_mul(operations()) > MAX_UNTIMED_OPERATIONS)
    }

    /// Whether the last of a launch's groups can tell that it is, and finish the work.
    pub fn counts_arrivals(&self) -> bool {
        self.shape.form == Form::OnePass && !self.may_trip_watchdog()
    }

    /// Calls `enqueue` with the first group and the number of groups of each slice.
    pub(super) fn in_slices(
        &self,
        groups: usize,
        enqueue: impl Fn(usize, usize) -> Result<(), CallFailed>,
    ) -> Result<(), CallFailed> {
        let (queue, units) = (self.device.queue()?, self.capabilities().compute_units);
        let most = MAX_ITEMS_PER_LAUNCH / self.shape.group;
        let is_timed = groups > units && self.may_trip_watchdog();
        if is_timed {
            queue.finish()?;
        }
        let (mut first, mut slice) = (0, if is_timed { units } else { most });
        while first < groups {
            let (count, start) = (slice.min(groups - first), is_timed.then(Instant::now));
            enqueue(first, count)?;
            first += count;
            if let Some(start) = start.filter(|_| first < groups) {
                queue.finish()?;
                slice = next_slice(count, start.elapsed()).max(units).min(most);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_follows_the_time_of_the_last() {
        let after = |milliseconds| next_slice(1000, Duration::from_millis(milliseconds));
        assert_eq!([0, 1, 50, 100, 400].map(after), [4000, 4000, 2000, 1000, 250]);
    }
}
