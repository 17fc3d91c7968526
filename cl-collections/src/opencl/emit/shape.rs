//! How a kernel's elements are dealt out to work-items.

use super::ItemLayout;
use crate::ir::{Cost, Function, Inst, Kernel, Layout, Primitive, Ty};
use crate::opencl::{Capabilities, Teams};

/// A GPU reaches its memory's speed with accesses this wide.
const ACCESS_BYTES: usize = 16;
/// Elements are only repeated in one work-item up to this much code, and this much data.
const MAX_UNROLLED_INSTRUCTIONS: usize = 512;
const MAX_UNROLLED_BYTES: usize = 256;
/// Some drivers keep a whole group's variables on one thread's stack.
const MAX_PRIVATE_BYTES_PER_GROUP: usize = 1 << 20;
/// A longer tile would hide less of the wait for memory, and break the bound on a float scan's error.
const MAX_CPU_TILE: usize = 64;
const CPU_TILE_BYTES: usize = 2048;
/// `cpu/fold.cl` keeps 80 items on a thread's stack.
const MAX_CPU_FOLDED_BYTES: usize = 2048;

#[derive(Clone, Copy)]
pub struct Shape {
    /// Work-items in a group: a power of two.
    pub group: usize,
    /// Neighbouring elements that a work-item loads and stores at once.
    pub run: usize,
    /// Runs that a work-item has in flight, in each row.
    pub runs: usize,
    pub rows: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Portable,
    /// It takes the device's team operations.
    Teams,
    /// It takes NVIDIA's, and its groups wait for each other.
    OnePass,
}

/// What a kernel's code and its device leave a primitive to choose its shape from.
pub struct Room<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a Capabilities,
    /// One run, in the largest group.
    pub plain: Shape,
    /// How many elements one work-item can be given.
    pub repeats: usize,
    pub item_bytes: usize,
    /// The rest is for the small arrays of each skeleton.
    pub local_bytes: usize,
}

fn power_of_two_up_to(limit: usize) -> usize {
    1 << limit.max(1).ilog2()
}

pub fn staged_bytes(layout: &Layout) -> usize {
    layout.scalar_types().map(|ty| ty.widened().size()).sum::<usize>().max(4)
}

pub fn widest_field(layout: &Layout) -> usize {
    layout.scalar_types().map(Ty::size).fold(4, usize::max)
}

fn streamed_sizes(producer: &Function) -> impl Iterator<Item = usize> + Clone {
    let streams = producer.body.iter().filter(|(_, inst)| matches!(inst, Inst::Stream { .. }));
    streams.map(|(ty, _)| ty.size())
}

impl<'a> Room<'a> {
    /// A fixed tree is shaped as if its items were read from memory.
    pub fn of(kernel: &'a Kernel, device: &'a Capabilities, largest_group: usize) -> Room<'a> {
        let (producer, item_bytes) = (&kernel.producer, ItemLayout::of(&kernel.producer).size);
        let (mut sizes, repeats) = match kernel.primitive.fixed_operator() {
            Some(operator) => {
                let numbers = operator.output_types().filter(|&ty| ty != Ty::Bool);
                let repeats = Room::repeats(Cost::of([operator]), ItemLayout::of(operator).size);
                (Vec::from_iter(numbers.map(Ty::size)), repeats)
            }
            None => (streamed_sizes(producer).collect(), Room::repeats_with_producer(kernel)),
        };
        // llvmpipe takes minutes to compile more.
        let repeats = if device.cuts_loops { repeats.min(2) } else { repeats };
        if !matches!(kernel.primitive, Primitive::Reduce(..)) {
            sizes.extend(kernel.primitive.output_columns().iter().map(|column| column.ty.size()));
        }
        let [smallest, largest] =
            [sizes.iter().min(), sizes.iter().max()].map(|it| *it.unwrap_or(&4));
        // A column of flags must not stretch the runs of a wider one past what coalesces.
        let run = (ACCESS_BYTES / smallest).min((ACCESS_BYTES / largest).max(4)).min(repeats);

        let private: usize = kernel.functions().map(Function::variable_bytes).sum();
        let largest_group = largest_group.min(MAX_PRIVATE_BYTES_PER_GROUP / private.max(1));
        let group = power_of_two_up_to(Shape::GROUP.min(device.largest_group).min(largest_group));
        let plain = Shape { group, run, runs: 1, rows: 1, form: Form::Portable };
        Room {
            kernel,
            device,
            plain,
            repeats,
            item_bytes,
            local_bytes: device.local_memory / 4 * 3,
        }
    }

    pub fn repeats(cost: Cost, bytes: usize) -> usize {
        let by_code =
            if cost.has_loop { 1 } else { MAX_UNROLLED_INSTRUCTIONS / cost.instructions.max(1) };
        power_of_two_up_to(by_code.min(MAX_UNROLLED_BYTES / bytes.max(1)))
    }

    /// How many elements' code a work-item can have.
    pub fn repeats_with_producer(kernel: &Kernel) -> usize {
        let streamed: usize = streamed_sizes(&kernel.producer).sum();
        Room::repeats(kernel.cost(), streamed.max(ItemLayout::of(&kernel.producer).size))
    }

    /// With as many runs in flight as fit.
    pub fn busy(&self) -> Shape {
        Shape { runs: (self.repeats / self.plain.run).min(Shape::MAX_RUNS), ..self.plain }
    }

    /// The largest group that has so many bytes of local memory for each work-item.
    pub fn group_with(&self, bytes_each: usize) -> usize {
        power_of_two_up_to(self.plain.group.min(self.local_bytes / bytes_each))
    }

    /// The shape of `tile.cl`, for at most `held` items of `bytes_each` in a work-item's registers.
    pub fn tiled(&self, group: usize, held: usize, bytes_each: usize) -> Shape {
        const HELD_BYTES: usize = 192;
        let held = held.min(self.repeats).min(HELD_BYTES / bytes_each).min(Shape::MAX_HELD_ITEMS);
        let (held, run) = (power_of_two_up_to(held), power_of_two_up_to(self.plain.run.min(held)));
        match self.form(group) {
            Form::Portable => {
                Shape { group, run, runs: (held / run).min(Shape::MAX_RUNS), ..self.plain }
            }
            form => Shape { group, run, runs: 1, rows: held / run, form },
        }
    }

    /// The best one for a kernel that has teams.
    pub fn form(&self, group: usize) -> Form {
        match self.device.teams {
            // Its width can change with the producer, and a fixed tree must not.
            Some(Teams::Khronos { .. }) if self.kernel.primitive.has_fixed_tree() => Form::Portable,
            Some(teams) if group >= teams.width() && self.device.sweeps_in_one_pass() => {
                Form::OnePass
            }
            Some(teams) if group >= teams.width() => Form::Teams,
            _ => Form::Portable,
        }
    }

    /// For a kernel whose last group can finish the work.
    pub fn form_of_arrivals(&self) -> Form {
        if self.device.sweeps_in_one_pass() { Form::OnePass } else { Form::Portable }
    }

    pub fn check_local(&self, bytes: usize) -> Result<(), String> {
        let item = self.item_bytes;
        let refusal = || format!("an element of {item} bytes is too large for its local memory");
        if bytes <= self.local_bytes { Ok(()) } else { Err(refusal()) }
    }
}

impl Shape {
    pub const GROUP: usize = 256;
    pub const WARP: usize = 32;
    pub const MAX_RUNS: usize = 4;
    pub const MAX_HELD_ITEMS: usize = 32;

    /// The shape of `cpu/chunk.cl`.
    pub(super) fn on_cpu(kernel: &Kernel, device: &Capabilities) -> Result<Shape, String> {
        let item = ItemLayout::of(&kernel.producer).size;
        let folds = matches!(kernel.primitive, Primitive::Reduce(..) | Primitive::Scan(..));
        if folds && item > MAX_CPU_FOLDED_BYTES {
            return Err(format!("an element of {item} bytes is too large for its stack"));
        }
        // Where loops are cut, a tile's elements share their rounds.
        let spares_rounds = device.cuts_loops && kernel.shaping_functions().any(Function::has_loop);
        let longest = if spares_rounds { 2 } else { MAX_CPU_TILE };
        let item = kernel.primitive.fixed_operator().map_or(item, |it| ItemLayout::of(it).size);
        // llvmpipe unrolls a tile, which for wide items takes minutes.
        let longest = if device.cuts_loops && item > 16 { 2 } else { longest };
        let rows = power_of_two_up_to(longest.min(CPU_TILE_BYTES / item));
        Ok(Shape { group: 1, run: 1, runs: 1, rows, form: Form::Portable })
    }

    /// Elements that a group takes at once.
    pub fn tile(self) -> usize {
        self.group * self.run * self.runs * self.rows
    }
}
