//! Reduces the middle axis of `[outer, len, inner]`. A team of work-items takes each segment: one
//! for a short row, a group for a long one, and a few for a run of columns. Where that leaves the
//! device idle, segments are cut into parts, whose totals are the items of another launch.
//!
//! The teams and the parts depend on the sizes and the device alone, and so does the tree.

use super::Module;
use crate::ir::{Cost, Function, SegmentForm, Segmented, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Framed, ItemLayout, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::{Capabilities, DeviceBuffer};

/// A lane has so many runs in flight, and a short row's lane takes no more.
const RUNS_AHEAD: usize = 4;
/// A lane of a longer row takes so many, which spreads the cost of joining the lanes.
const RUNS_PER_LANE: usize = 8;
const LANES_OF_SHORT_ROW: usize = 16;
const MAX_HELD_RUNS: usize = 16;
/// Lanes that share a run of columns take at least so many rows each.
const MIN_ROWS_PER_LANE: usize = 16;
const GROUPS_PER_UNIT: usize = 32;
/// A part has between so many runs for each lane. The upper bound limits a float sum's error.
const STEPS_PER_PART: [usize; 2] = [16, 512];

pub struct Even<'a>(pub &'a Segmented);

/// Defines what every segmented kernel has: each stage's `Item`, `identity` and `combine`, with its
/// number after them; `Totals`, which has one of each; and `Item`, which is stored.
pub fn declare(
    emitter: &mut Emitter,
    Segmented { monoids, layout, .. }: &Segmented,
    finish: &Function,
) {
    for (stage, monoid) in monoids.iter().enumerate() {
        emitter.with_suffix(&["Item", "identity", "combine"], stage, |emitter| {
            emitter.struct_of("Item", &monoid.operator);
            emitter.monoid(monoid);
        });
    }
    emitter.struct_of("Item", finish);
    emitter.writers(layout);
}

impl Even<'_> {
    fn run(&self) -> usize {
        match self.0.form {
            SegmentForm::Rows { run, .. } | SegmentForm::Columns { run } => run,
            SegmentForm::Uneven => 1,
        }
    }

    fn is_across(&self) -> bool {
        matches!(self.0.form, SegmentForm::Columns { .. })
    }

    /// Totals that a work-item has at once.
    fn width(&self) -> usize {
        if self.is_across() { self.run() } else { 1 }
    }

    /// The functions of an element's index.
    fn producers<'a>(&'a self, first: &'a Function) -> impl Iterator<Item = &'a Function> + Clone {
        let later = &self.0.later[..self.0.later.len() - usize::from(!self.0.stores_elements())];
        [first].into_iter().chain(later)
    }
}

impl Skeleton for Even<'_> {
    fn is_framed(&self, _: &Capabilities) -> bool {
        true
    }

    /// `runs` are loaded ahead, and `rows` is how many runs stay in registers, or else 1.
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let items: usize = self.0.monoids.iter().map(|it| ItemLayout::of(&it.operator).size).sum();
        let (group, run) = (room.group_with(items * self.width()), self.run());
        let bytes = Emitter::streamed_bytes(self.producers(&room.kernel.producer)).max(items / 4);
        let costs = self
            .producers(&room.kernel.producer)
            .map(|it| Cost::of([it, &self.0.monoids[0].operator]));
        let repeats = costs.map(|cost| Room::repeats(cost, bytes)).min().unwrap_or(1);
        let repeats =
            if room.device.cuts_loops || group == 1 { 1 } else { (2 * repeats / run).max(1) };
        let held = match self.0.form {
            SegmentForm::Rows { held_runs, .. } => {
                held_runs.div_ceil(group).next_multiple_of(2).max(RUNS_PER_LANE)
            }
            _ => 0,
        };
        let is_held = (self.0.monoids.len() > 1 || self.0.stores_elements())
            && held <= repeats.min(MAX_HELD_RUNS);
        Ok(Shape {
            group,
            run,
            runs: repeats.min(RUNS_AHEAD),
            rows: if is_held { held } else { 1 },
            form: Form::Portable,
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (Segmented { monoids, .. }, first) = (self.0, &emitter.kernel.producer);
        declare(emitter, self.0, self.0.finish());
        emitter.define("ACROSS", u8::from(self.is_across()));
        emitter.define("STORES_ELEMENTS", u8::from(self.0.stores_elements()));
        emitter.define("IS_HELD", u8::from(emitter.shape.rows > 1));
        emitter.define("ROUNDS", u8::from(monoids.iter().any(|it| it.operator.rounds())));
        emitter.define("STAGES", monoids.len());
        let stages = (0..monoids.len()).map(|stage| format!(" VISIT({stage})"));
        emitter.define("FOR_EACH_STAGE(VISIT)", stages.collect::<String>());
        let fields = (0..monoids.len()).map(|stage| format!("Item{stage} of{stage}; "));
        emitter.add(&[&format!("typedef struct {{ {}}} Totals;", fields.collect::<String>())]);
        emitter.runs_for(self.producers(first));
        emitter.add(&[include_str!("../kernels/segment_team.cl")]);

        let totals = monoids
            .iter()
            .enumerate()
            .map(|(stage, it)| (format!("totals.of{stage}"), &it.operator));
        let (inputs, along) = (&Vec::from_iter(totals), if self.is_across() { 2 } else { 1 });
        let framed = |function, name| Framed {
            function,
            name,
            result: "Item",
            rank: 3,
            given: "const Totals totals, ",
            inputs,
        };
        for (stage, function) in self.producers(first).take(monoids.len()).enumerate() {
            let names = ["Item", "identity", "combine", "produce", "produce_of", "take", "fold"];
            emitter.with_suffix(&names, stage, |emitter| {
                emitter.for_run(framed(function, "produce"), along);
                emitter.add(&[include_str!("../kernels/segment_stage.cl")]);
            });
        }
        match self.0.stores_elements() {
            true => emitter.for_run(framed(self.0.finish(), "finish"), along),
            false => emitter.at_index(Framed { rank: 0, ..framed(self.0.finish(), "finish") }),
        }
        emitter.add(&[include_str!("../kernels/segmented.cl")]);
        "segmented"
    }
}

impl Even<'_> {
    /// The lanes of a team, and the teams that one part of all segments takes.
    fn teams(&self, group: usize, [outer, len, inner]: [usize; 3]) -> (usize, usize) {
        if !self.is_across() {
            let runs = len / self.run();
            let lanes =
                runs.div_ceil(RUNS_PER_LANE).max(runs.div_ceil(RUNS_AHEAD).min(LANES_OF_SHORT_ROW));
            return (lanes.next_power_of_two().min(group), outer);
        }
        let columns = inner / self.run();
        let lanes =
            (group / columns.next_power_of_two().min(Shape::WARP)).min(len / MIN_ROWS_PER_LANE);
        let lanes = 1 << lanes.max(1).ilog2();
        // As in the kernel.
        let teams = if (columns + 1..2 * columns).contains(&(group / lanes)) {
            group / lanes
        } else {
            columns
        };
        (lanes, outer * teams)
    }
}

impl Module for Even<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (Launcher { device, launch, shape, .. }, [outer, mut len, inner]) =
            (launcher, launcher.sizes());
        let (item, step) =
            (ItemLayout::of(&self.0.monoids[0].operator).size, self.run() / self.width());
        let (mut count, mut partials, outputs) =
            (launch.len, None::<DeviceBuffer>, launcher.outputs()?);
        loop {
            let (lanes, teams) = self.teams(shape.group, [outer, len, inner]);
            let wanted = (device.capabilities().compute_units * GROUPS_PER_UNIT)
                .div_ceil((teams * lanes).div_ceil(shape.group));
            let [shortest, longest] = STEPS_PER_PART.map(|steps| steps * lanes * step);
            let span = match self.is_across() || len > Segmented::MAX_WHOLE_ROW {
                true => len.div_ceil(wanted).next_multiple_of(shortest).min(longest).min(len),
                false => len,
            };
            // The next launch loads whole runs of them.
            let parts = if span < len { len.div_ceil(span).next_multiple_of(step) } else { 1 };
            let results =
                (parts > 1).then(|| device.buffer(outer * parts * inner * item)).transpose()?;
            let [input, output] = [&partials, &results]
                .map(|it| it.as_ref().map_or(Argument::Null, DeviceBuffer::argument));
            let [count_argument, len_argument, inner_argument, parts_argument] =
                [count, len, inner, parts].map(|it| launcher.index(it));
            let [span, lane_bits] =
                [span, lanes.ilog2() as usize].map(|it| Argument::Scalar(it as u64, Ty::U32));
            let own = [
                count_argument,
                len_argument,
                inner_argument,
                parts_argument,
                span,
                lane_bits,
                input,
                output,
            ];
            launcher.enqueue((teams * parts * lanes).div_ceil(shape.group), &own, &outputs)?;
            if parts == 1 {
                return launcher.start(outputs);
            }
            (len, count, partials) = (parts, outer * parts * inner, results);
        }
    }
}
