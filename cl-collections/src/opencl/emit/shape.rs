//! How a kernel's elements are dealt out to work-items.

use super::{ItemLayout, types};
use crate::ir::{Function, Inst, Kernel, Layout, Primitive, Ty};

use crate::opencl::Capabilities;

/// A GPU reaches its memory's speed with accesses this wide.
const ACCESS_BYTES: usize = 16;
const GROUP: usize = 256;
/// Elements are only repeated in one work-item up to this much code, and this much data.
const MOST_UNROLLED_INSTRUCTIONS: usize = 512;
const MOST_UNROLLED_BYTES: usize = 256;
/// What a work-item of a scan or a select keeps in registers.
const HELD_BYTES: usize = 192;
const MOST_HELD_ITEMS: usize = 32;
const MOST_RUNS: usize = 4;
/// Some drivers keep a whole group's variables on one thread's stack.
const MOST_PRIVATE_BYTES_PER_GROUP: usize = 1 << 20;
const WARP: usize = 32;
/// A longer tile would hide less of the wait for memory, and break the bound on a float scan's error.
const LONGEST_CPU_TILE: usize = 64;
const CPU_TILE_BYTES: usize = 2048;
/// `cpu/fold.cl` keeps 80 items on a thread's stack.
const LARGEST_CPU_FOLDED_BYTES: usize = 2048;

#[derive(Clone, Copy)]
pub struct Shape {
    /// Work-items in a group: a power of two.
    pub group: usize,
    /// Neighbouring elements that a work-item loads and stores at once.
    pub run: usize,
    /// Runs that a work-item has in flight, in each row.
    pub runs: usize,
    pub rows: usize,
    /// Whether this is the form for NVIDIA's warps.
    pub uses_warps: bool,
}

fn power_of_two_up_to(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

fn staged_bytes(layout: &Layout) -> usize {
    layout.scalar_types().map(|ty| types::widened(ty).size()).sum::<usize>().max(4)
}

pub fn widest_field(layout: &Layout) -> usize {
    layout.scalar_types().map(Ty::size).fold(4, usize::max)
}

/// The elements in a run, and how many one work-item can be given without too much code.
fn unrolling(kernel: &Kernel, device: &Capabilities) -> (usize, usize) {
    let producer = &kernel.producer;
    let streamed = producer
        .body
        .iter()
        .filter(|(_, inst)| matches!(inst, Inst::Stream { .. }))
        .map(|(ty, _)| ty.size());
    let stored = kernel.primitive.output_columns().iter().map(|column| column.ty.size());
    let sizes = streamed.clone().chain(stored);
    let [smallest, largest] = [sizes.clone().min(), sizes.max()].map(|size| size.unwrap_or(4));
    let bytes = streamed.sum::<usize>().max(ItemLayout::of(producer).size);

    let is_work = |inst: &&Inst| !matches!(inst, Inst::Const(_) | Inst::Param(_) | Inst::Input(_));
    let instructions =
        kernel.functions().flat_map(|function| function.insts().filter(is_work)).count();
    let repeats = match kernel.functions().any(|function| function.has_loop()) {
        true => 1,
        false => power_of_two_up_to(
            (MOST_UNROLLED_INSTRUCTIONS / instructions.max(1)).min(MOST_UNROLLED_BYTES / bytes),
        ),
    };
    // llvmpipe takes minutes to compile more.
    let repeats = if device.cuts_loops { repeats.min(2) } else { repeats };
    // A column of flags must not stretch the runs of a wider one past what coalesces.
    ((ACCESS_BYTES / smallest).min((ACCESS_BYTES / largest).max(4)).min(repeats), repeats)
}

impl Shape {
    pub fn of(
        kernel: &Kernel,
        device: &Capabilities,
        largest_group: usize,
    ) -> Result<Shape, String> {
        if device.is_cpu() {
            return Shape::on_cpu(kernel, device);
        }
        let (run, repeats) = unrolling(kernel, device);
        let item = ItemLayout::of(&kernel.producer).size;
        let private: usize = kernel.functions().map(Function::variable_bytes).sum();
        let largest_group = largest_group.min(MOST_PRIVATE_BYTES_PER_GROUP / private.max(1));
        let group = power_of_two_up_to(GROUP.min(device.largest_group).min(largest_group));
        // The rest is for the small arrays of each skeleton.
        let local_memory = device.local_memory / 4 * 3;
        let fitting = |bytes_each: usize| power_of_two_up_to(group.min(local_memory / bytes_each));
        let plain = Shape { group, run, runs: 1, rows: 1, uses_warps: false };
        let in_flight = (repeats / run).min(MOST_RUNS);

        let has = |test: fn(&Inst) -> bool| kernel.producer.insts().any(test);
        let reads_only_by_index = has(|inst| matches!(inst, Inst::Load { .. }))
            && !has(|inst| matches!(inst, Inst::Stream { .. }));

        let (shape, local_bytes) = match &kernel.primitive {
            // Neighbouring work-items' loads by index coalesce only if their runs are short.
            Primitive::Map(_) if reads_only_by_index && repeats >= 4 => {
                (Shape { run: 2, runs: 2, ..plain }, 0)
            }
            Primitive::Map(_) => (plain, 0),
            Primitive::Reduce(_) => (Shape { group: fitting(item), runs: in_flight, ..plain }, 0),
            Primitive::Count => (Shape { runs: in_flight, ..plain }, 0),
            Primitive::Tally | Primitive::SortStretches { .. } => {
                (Shape { run: 1, runs: repeats.min(MOST_RUNS), ..plain }, 0)
            }
            Primitive::Scan(..) => {
                (plain.tiled(fitting(2 * item), repeats.min(HELD_BYTES / item), device), 20 * item)
            }
            Primitive::Select(layout) => {
                let (staged, group) = (staged_bytes(layout), fitting(staged_bytes(layout) + 4));
                (
                    plain.tiled(
                        group,
                        repeats.min(HELD_BYTES / staged).min(local_memory / group / staged),
                        device,
                    ),
                    staged,
                )
            }
            Primitive::Distribute { layout, is_huge, .. } => {
                const COUNTER_BYTES: usize = 10 << 10;
                let room = device.local_memory.saturating_sub(COUNTER_BYTES)
                    / GROUP
                    / widest_field(layout);
                let room = room.min(MOST_UNROLLED_BYTES / item);
                let sweeps = device.has_warps && group == GROUP && room > 0 && !is_huge;
                let shape = match sweeps {
                    true => Shape { rows: room.min(MOST_HELD_ITEMS), uses_warps: true, ..plain },
                    false => Shape { group: group.min(128), rows: 8, ..plain },
                };
                (Shape { run: 1, ..shape }, 0)
            }
        };
        match local_bytes <= local_memory {
            true => Ok(shape),
            false => Err(format!("an element of {item} bytes is too large for its local memory")),
        }
    }

    /// The shape of `cpu/chunk.cl`.
    fn on_cpu(kernel: &Kernel, device: &Capabilities) -> Result<Shape, String> {
        let item = ItemLayout::of(&kernel.producer).size;
        let folds = matches!(kernel.primitive, Primitive::Reduce(_) | Primitive::Scan(..));
        if folds && item > LARGEST_CPU_FOLDED_BYTES {
            return Err(format!("an element of {item} bytes is too large for its stack"));
        }
        // Where loops are cut, a tile's elements share their rounds.
        let spares_rounds = device.cuts_loops && kernel.functions().any(Function::has_loop);
        let longest = if spares_rounds { 2 } else { LONGEST_CPU_TILE };
        let rows = power_of_two_up_to(longest.min(CPU_TILE_BYTES / item));
        Ok(Shape { group: 1, run: 1, runs: 1, rows, uses_warps: false })
    }

    /// The shape of `tile.cl`, for at most `held` items per work-item.
    fn tiled(self, group: usize, held: usize, device: &Capabilities) -> Shape {
        let held = power_of_two_up_to(held.min(MOST_HELD_ITEMS));
        let run = self.run.min(held);
        match device.has_warps && group >= WARP {
            true => Shape { group, run, runs: 1, rows: held / run, uses_warps: true },
            false => {
                Shape { group, run, runs: (held / run).min(MOST_RUNS), rows: 1, uses_warps: false }
            }
        }
    }

    /// Elements that a group takes at once.
    pub fn tile(self) -> usize {
        self.group * self.run * self.runs * self.rows
    }
}
