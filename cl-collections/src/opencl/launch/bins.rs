//! Counting into bins, and the pass of a radix sort that uses such counts.

use super::{Launch, Shared, buffer_arguments};
use crate::ir::{Layout, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};

const GROUPS_PER_COMPUTE_UNIT: usize = 6;
/// A group counts in 32 bits, and an element may name several bins.
const MOST_ELEMENTS_PER_GROUP: usize = 1 << 28;
const FEWEST_COUNTED_PER_GROUP: usize = 1 << 12;
/// Each group also clears its own bins, and adds them up.
const FEWEST_PER_ITEM: usize = 16;
/// A sort's work-item takes a round for each of its digits in each earlier group.
const MOST_GROUPS_PER_ITEM_IF_CUT: usize = 128;
const DIGITS: usize = 256;

impl OpenCl {
    fn persistent_groups(&self, launch: &Launch, least_elements_each: usize) -> usize {
        let useful =
            launch.len.div_ceil(launch.program.source.shape.tile().max(least_elements_each));
        let wanted = self.capabilities().compute_units * GROUPS_PER_COMPUTE_UNIT;
        let per_item = launch.most_per_item(self.capabilities()).max(FEWEST_PER_ITEM);
        let per_group = per_item.saturating_mul(launch.program.source.shape.group);
        wanted.min(useful).max(launch.len.div_ceil(per_group.min(MOST_ELEMENTS_PER_GROUP)))
    }

    /// Starts a count or a tally, and gives the one column of totals.
    pub(super) fn count(
        &'static self,
        launch: &Launch,
        bins: usize,
        bytes_each: usize,
    ) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let (counts, shared) = (self.zeros(bins * bytes_each)?, Shared::new(self, launch)?);
        let groups = match launch.may_trip_watchdog(self.capabilities()) {
            true => launch.len.div_ceil(FEWEST_COUNTED_PER_GROUP),
            false => self.persistent_groups(launch, FEWEST_COUNTED_PER_GROUP),
        };
        let own = [
            shared.index(launch.len),
            shared.index(groups),
            Argument::Scalar(bins as u64, Ty::U32),
            Argument::Buffer(&counts.memory),
        ];
        shared.enqueue(groups, &own)?;
        shared.start(vec![counts])
    }

    /// Starts moving the elements with each digit to the stretch that begins at its start.
    pub(super) fn distribute(
        &'static self,
        launch: &Launch,
        layout: &Layout,
        starts: &[usize],
    ) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let (outputs, shared) = (self.columns(layout, launch.len)?, Shared::new(self, launch)?);
        let index = self.index_type();
        let mut bytes = vec![0; starts.len() * index.size()];
        bytes
            .chunks_mut(index.size())
            .zip(starts)
            .for_each(|(slot, &start)| index.write(start as u64, slot));
        let starts = self.buffer_of(&bytes)?;

        let shape = launch.program.source.shape;
        let tiles = launch.len.div_ceil(shape.tile());
        let tiles_per_group = if shape.uses_warps {
            1
        } else {
            let cuts_loops = self.capabilities().cuts_loops;
            let most = if cuts_loops { MOST_GROUPS_PER_ITEM_IF_CUT * shape.group } else { tiles };
            tiles.div_ceil(self.persistent_groups(launch, 1 << 13).min(most))
        };
        let groups = tiles.div_ceil(tiles_per_group);
        let counts = self.zeros(groups * DIGITS * size_of::<u32>())?;
        let needs_counting = !shape.uses_warps && groups > 1;
        for phase in (0..=u64::from(needs_counting)).rev() {
            let sizes = [
                shared.index(launch.len),
                Argument::Scalar(phase, Ty::U32),
                shared.index(tiles_per_group),
            ];
            let tables = [Argument::Buffer(&starts.memory), Argument::Buffer(&counts.memory)];
            shared.enqueue(groups, &[&sizes[..], &tables, &buffer_arguments(&outputs)].concat())?;
        }
        shared.start(outputs)
    }
}
