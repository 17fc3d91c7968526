//! Reduces in passes, each leaving one partial result per group.

use super::{Launch, Shared};
use crate::ir::{Function, Inst, Op, Primitive};
use crate::opencl::driver::Argument;
use crate::opencl::emit::ItemLayout;
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};

/// A lane adds at most 16 x 16 tiles in a row, which bounds a float sum's error.
const MOST_TILES_PER_GROUP: usize = 256;
/// Where computing is the limit, more and smaller groups even out the load.
const GROUPS_PER_UNIT_IF_LIGHT: usize = 32;
const GROUPS_PER_UNIT_IF_HEAVY: usize = 64;
/// A slice is whole groups, so each must be short.
const MOST_GROUPS_IF_SLICED: usize = 1 << 16;
const MOST_LIGHT_INSTRUCTIONS: usize = 24;
const FEWEST_LIGHT_CPU_TILES: usize = 128;

impl OpenCl {
    /// Waits for the scalars of the result.
    pub fn reduce(&'static self, launch: &Launch) -> Result<Vec<u64>, Obstacle> {
        let item = ItemLayout::of(&launch.kernel.producer);
        let shared = Shared::new(self, launch)?;
        let tile = launch.program.source.shape.tile();
        let is_slow = |inst: &Inst| {
            matches!(inst, Inst::Loop | Inst::Apply(Op::Math(_) | Op::Div | Op::Rem | Op::Sqrt, _))
        };
        let insts = || launch.kernel.functions().flat_map(Function::insts);
        let commutes =
            matches!(&launch.kernel.primitive, Primitive::Reduce(monoid) if monoid.commutes);
        let is_heavy =
            !commutes || insts().count() > MOST_LIGHT_INSTRUCTIONS || insts().any(is_slow);
        let per_unit = if is_heavy { GROUPS_PER_UNIT_IF_HEAVY } else { GROUPS_PER_UNIT_IF_LIGHT };
        let wanted_groups = match launch.may_trip_watchdog(self.capabilities()) {
            true => MOST_GROUPS_IF_SLICED,
            false => self.capabilities().compute_units * per_unit,
        };
        let tile_per_item = tile / launch.program.source.shape.group;
        let most_tiles = (launch.most_per_item(self.capabilities()) / tile_per_item)
            .clamp(2, MOST_TILES_PER_GROUP);
        let (mut count, mut partials) = (launch.len, None::<DeviceBuffer>);
        let total = loop {
            let tiles = count.div_ceil(tile);
            // Partial results are cheap to read, so another launch would cost more than it saves.
            let fewest_tiles = match partials {
                _ if self.capabilities().is_cpu() && (partials.is_some() || !is_heavy) => {
                    FEWEST_LIGHT_CPU_TILES
                }
                Some(_) => 16,
                None => 1,
            };
            let tiles_per_group = tiles.div_ceil(wanted_groups).max(fewest_tiles).min(most_tiles);
            let groups = tiles.div_ceil(tiles_per_group).max(1);
            let results = self.buffer(groups.saturating_mul(item.size))?;
            let input = partials
                .as_ref()
                .map_or(Argument::Null, |partials| Argument::Buffer(&partials.memory));
            shared.enqueue(
                groups,
                &[
                    shared.index(count),
                    shared.index(tiles_per_group),
                    input,
                    Argument::Buffer(&results.memory),
                ],
            )?;
            if groups == 1 {
                break DeviceBuffer { status: shared.status.clone(), ..results };
            }
            (count, partials) = (groups, Some(results));
        };
        let mut bytes = vec![0; item.size];
        total.read_result(&mut bytes)?;
        Ok(item.scalars(&bytes))
    }
}
