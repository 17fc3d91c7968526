//! Scan and select, which carry a value from tile to tile, or on a CPU from chunk to chunk.

use super::{Launch, Shared, buffer_arguments};
use crate::ir::{Layout, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::ItemLayout;
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};

/// As `nvidia.cl` and `portable.cl` have them.
const WARP_RADIX: usize = 32;
const PORTABLE_RADIX: usize = 16;
/// A result this many times smaller than its reservation moves out of it.
const WASTE_WORTH_A_COPY: usize = 4;
/// A shorter chunk is not worth a second launch, and a longer one could overflow `cpu/fold.cl`'s stack.
const SHORTEST_CHUNK: usize = 1 << 11;
const LONGEST_CHUNK: usize = 1 << 30;

impl Shared<'_> {
    /// Runs both phases of a CPU's scan or select, or only the first if there is one chunk.
    fn sweep_chunks(&self, carry_bytes: usize, further: &[Argument]) -> Result<(), Obstacle> {
        let (len, cores) = (self.launch.len, self.device.capabilities().compute_units);
        let wanted = if cores > 1 { cores + 1 } else { 1 };
        let chunk = len.div_ceil(wanted).clamp(SHORTEST_CHUNK, LONGEST_CHUNK);
        // Each chunk also goes through the totals of those before it.
        let chunk =
            chunk.min(self.launch.most_per_item(self.device.capabilities()).max(len.isqrt()));
        let later_chunks = len.saturating_sub(1) / chunk;
        let groups = later_chunks.max(1);
        let totals = self.device.buffer(groups * carry_bytes)?;
        for phase in 0..=u64::from(later_chunks > 0) {
            let own = [
                self.index(len),
                Argument::Scalar(phase, Ty::U32),
                self.index(chunk),
                Argument::Buffer(&totals.memory),
            ];
            self.enqueue(groups, &[&own, further].concat())?;
        }
        Ok(())
    }

    /// Runs all phases of a scan or a select.
    fn sweep(&self, carry_bytes: usize, further: &[Argument]) -> Result<(), Obstacle> {
        if self.device.capabilities().is_cpu() {
            return self.sweep_chunks(carry_bytes, further);
        }
        let (len, shape) = (self.launch.len, self.launch.program.source.shape);
        let tiles = len.div_ceil(shape.tile());
        let radix = if shape.uses_warps { WARP_RADIX } else { PORTABLE_RADIX };
        let levels = std::iter::successors(Some(tiles), |nodes| Some(nodes / radix))
            .take_while(|&nodes| nodes > 0);
        let bytes = levels.clone().sum::<usize>().saturating_mul(carry_bytes);
        let tree = if shape.uses_warps {
            self.device.zeros(2 * bytes)?
        } else {
            self.device.buffer(bytes)?
        };

        let earlier_phases =
            levels.enumerate().filter(|_| !shape.uses_warps && tiles > 1).map(|(level, nodes)| {
                (level as u64 + 1, if level == 0 { tiles } else { nodes.div_ceil(shape.group) })
            });
        for (phase, groups) in earlier_phases.chain([(0, tiles)]) {
            let own =
                [self.index(len), Argument::Scalar(phase, Ty::U32), Argument::Buffer(&tree.memory)];
            self.enqueue(groups, &[&own, further].concat())?;
        }
        Ok(())
    }
}

impl OpenCl {
    /// Starts an inclusive scan, and gives the columns that it fills.
    pub(super) fn scan(
        &'static self,
        launch: &Launch,
        layout: &Layout,
    ) -> Result<Vec<DeviceBuffer>, Obstacle> {
        let (outputs, shared) = (self.columns(layout, launch.len)?, Shared::new(self, launch)?);
        shared.sweep(ItemLayout::of(&launch.kernel.producer).size, &buffer_arguments(&outputs))?;
        shared.start(outputs)
    }

    /// Waits for how many elements are kept, which must be at most `capacity`.
    pub(super) fn select(
        &'static self,
        launch: &Launch,
        layout: &Layout,
        capacity: usize,
    ) -> Result<(usize, Vec<DeviceBuffer>), Obstacle> {
        let (mut outputs, shared) = (self.columns(layout, capacity)?, Shared::new(self, launch)?);
        let index = self.index_type();
        let count = DeviceBuffer { status: shared.status.clone(), ..self.buffer(index.size())? };
        let further = [shared.index(capacity), Argument::Buffer(&count.memory)];
        shared.sweep(index.size(), &[&further[..], &buffer_arguments(&outputs)].concat())?;

        let mut bytes = [0; 8];
        count.read_result(&mut bytes[..index.size()])?;
        let kept = (index.read(&bytes) as usize).min(capacity);
        if kept < capacity / WASTE_WORTH_A_COPY {
            for (output, column) in outputs.iter_mut().zip(&layout.columns) {
                *output = self.copy(output, kept * column.stride())?;
            }
        }
        Ok((kept, outputs))
    }
}
