//! A group takes a tile of the results through the depth, a slab at a time in local memory, and each
//! work-item keeps a small tile of sums in its registers. Each sum runs in order.

use super::Module;
use crate::ir::{Contraction, Cost, Function, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, Obstacle};

/// A work-item's sums take at most so many bytes, and one step of them so many instructions.
const MAX_SUM_BYTES: usize = 256;
const MAX_STEP_INSTRUCTIONS: usize = 320;
const MAX_UNROLLED_INSTRUCTIONS: usize = 2048;
/// Elements of each side that a work-item has in flight. A slab is at least a run deep.
const LOADS: usize = 4;
const DEPTHS: [usize; 2] = [4, 16];
/// It keeps a slab's rows in different banks, and aligned for vectors.
const PADDING: usize = 4;

pub struct Contract<'a>(pub &'a Contraction);

/// Rows and columns.
struct Geometry {
    lanes: [usize; 2],
    /// Of one work-item.
    sums: [usize; 2],
    depth: usize,
}

/// Halves the longer side, or the first of equals, until the area is small enough.
fn shrunk(mut sides: [usize; 2], area: usize) -> [usize; 2] {
    while sides[0] * sides[1] > area.max(1) {
        sides[usize::from(sides[1] > sides[0])] /= 2;
    }
    sides
}

impl Contract<'_> {
    /// `Shape` has the group, the sums as its `rows` and `runs`, and the columns that are stored at once.
    fn geometry(&self, Shape { group, rows, runs, .. }: Shape) -> Geometry {
        let lanes = shrunk([self.0.tile[0] / rows, self.0.tile[1] / runs], group);
        let longest = (lanes[0] * rows).max(lanes[1] * runs);
        Geometry {
            lanes,
            sums: [rows, runs],
            depth: (LOADS * group / longest).clamp(DEPTHS[0].max(group.min(8)), DEPTHS[1]),
        }
    }

    fn local_bytes(&self, left: &Function, shape: Shape) -> usize {
        let Geometry { lanes, sums, depth } = self.geometry(shape);
        let side = |(side, function): (usize, _)| {
            (lanes[side] * sums[side] + PADDING) * ItemLayout::of(function).size
        };
        2 * depth * [(0, left), (1, &self.0.functions[0])].map(side).iter().sum::<usize>()
    }
}

impl Skeleton for Contract<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    /// Two whole groups then share a compute unit, and one computes while the other waits.
    fn max_registers(&self, shape: Shape) -> Option<usize> {
        (shape.group == Shape::GROUP).then_some(128)
    }

    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let (Contraction { tile, functions: [right, _, step, _], .. }, left) =
            (self.0, &room.kernel.producer);
        let (cost, bytes) =
            (Cost::of([step]), [left, right, step].map(|it| ItemLayout::of(it).size));
        let by_code =
            if cost.has_loop { 1 } else { MAX_STEP_INSTRUCTIONS / cost.instructions.max(1) };
        let mut group = room.plain.group.min(tile[0] * tile[1]);
        if *tile == [64, 64] {
            group = group.min(64);
        }
        let by_tile = if group < Shape::WARP { 16 } else { tile[0] * tile[1] / group };
        let mut most =
            by_tile.min(by_code).min(MAX_SUM_BYTES / bytes.into_iter().fold(1, usize::max));
        loop {
            let [rows, runs] = shrunk([8, 8], most);
            group = group.min(tile[0] / rows * (tile[1] / runs));
            let shape = Shape {
                group,
                run: if runs >= self.0.run && (rows == runs || group >= Shape::WARP) {
                    self.0.run
                } else {
                    1
                },
                runs,
                rows,
                form: Form::Portable,
            };
            match room.check_local(self.local_bytes(left, shape)) {
                Err(_) if rows * runs > 1 => most = rows * runs / 2,
                Err(_) if group > 1 => group /= 2,
                fits => return fits.map(|()| shape),
            }
        }
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (
            Contraction {
                functions: [right, init, step, finish],
                layout,
                are_transposed,
                is_huge,
                ..
            },
            left,
        ) = (self.0, &emitter.kernel.producer);
        for (name, function) in [("Left", left), ("Right", right), ("Sum", step), ("Item", finish)]
        {
            emitter.struct_of(name, function);
        }
        let framed = |function, name, result| Framed {
            function,
            name,
            result,
            rank: 3,
            given: "",
            inputs: &[],
        };
        let inputs = [("sum", step), ("left", left), ("right", right)]
            .map(|(name, of)| (name.to_owned(), of));
        for (side, (function, result)) in [(left, "Left"), (right, "Right")].into_iter().enumerate()
        {
            emitter.with_suffix(&["Run", "load_run", "produce", "produce_of"], side, |emitter| {
                emitter.runs_for([function]);
                emitter.for_run(framed(function, "produce", result), 2);
            });
        }
        emitter.plain(framed(init, "first_sum", "Sum"));
        emitter.plain(Framed {
            given: "const Sum sum, const Left left, const Right right, ",
            inputs: &inputs,
            ..framed(step, "next_sum", "Sum")
        });
        emitter.at_index(Framed {
            given: "const Sum sum, ",
            inputs: &inputs,
            ..framed(finish, "finish", "Item")
        });
        emitter.writers(layout);

        let Geometry { lanes, sums, depth } = self.geometry(emitter.shape);
        let cost = Cost::of([step]);
        let unrolls = emitter.shape.group > 1
            && !cost.has_loop
            && depth * sums[0] * sums[1] * cost.instructions <= MAX_UNROLLED_INSTRUCTIONS;
        let defined = [
            ("LANES_DOWN", lanes[0]),
            ("LANES_ACROSS", lanes[1]),
            ("DEPTH", depth),
            ("PADDING", PADDING),
            ("UNROLLS", unrolls.into()),
            ("LEFT_IS_TRANSPOSED", are_transposed[0].into()),
            ("RIGHT_IS_TRANSPOSED", are_transposed[1].into()),
        ];
        defined.into_iter().for_each(|(name, value)| emitter.define(name, value));
        emitter.define("Offset", if *is_huge { "Index" } else { "uint" });
        emitter.add(&[include_str!("../kernels/contraction.cl")]);
        "contract"
    }
}

impl Module for Contract<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (sizes @ [batches, rows, columns, depth, span], Geometry { lanes, sums, .. }) =
            (launcher.sizes(), self.geometry(launcher.shape));
        if sizes.iter().any(|&size| size > i32::MAX as usize) {
            return Err(Obstacle::Device(format!(
                "it multiplies matrices with sides of at most {}",
                i32::MAX
            )));
        }
        let tiles = rows.div_ceil(lanes[0] * sums[0]) * columns.div_ceil(lanes[1] * sums[1]);
        let own = [rows, columns, depth, span].map(|size| Argument::Scalar(size as u64, Ty::U32));
        let outputs = launcher.outputs()?;
        launcher.enqueue(batches * depth.div_ceil(span) * tiles, &own, &outputs)?;
        launcher.start(outputs)
    }
}
