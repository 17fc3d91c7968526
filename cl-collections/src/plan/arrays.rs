//! The steps that know of rows and columns, and the forms that suit their sizes.

use std::sync::Arc;

use super::fuse::{Binding, Fuser, Values};
use super::step::{Step, of_len};
use crate::error::Result;
use crate::graph::{Fold, Node, Operation, Overlay, Recipe, Segments};
use crate::ir::{
    Arguments, Contraction, Function, Inst, Layout, Primitive, SegmentForm, Segmented, Tiled,
};

/// Fewer elements are not worth a kernel of their own form.
const MIN_FOR_FAST_FORMS: usize = 1 << 14;
/// Elements that are loaded or stored at once, if the sizes and the type allow it.
const RUN: usize = 4;
const MAX_BYTES_IN_RUNS: usize = 64;
const MIN_TILED_AXIS: usize = 24;
const MIN_READS_OF_STENCIL: usize = 3;
/// Rows with at most so many runs share a kernel.
const MIN_HELD_RUNS: usize = 2048;

pub const WIDEST_TILE: usize = 128;
const TILES: [[usize; 2]; 5] =
    [[32, 32], [64, 64], [WIDEST_TILE; 2], [WIDEST_TILE, 16], [16, WIDEST_TILE]];
const TINY_TILE: [usize; 2] = [8, 8];
/// Of a large GPU.
const COMPUTE_UNITS: usize = 128;

pub type Stage<'a> = (&'a Arc<Node>, Arc<Recipe>);

fn run_for(len: usize, axis: usize, layout: &Layout) -> usize {
    let divides = len.is_multiple_of(RUN) && axis.is_multiple_of(RUN);
    if divides && len >= MIN_FOR_FAST_FORMS && layout.item_bytes() <= MAX_BYTES_IN_RUNS {
        RUN
    } else {
        1
    }
}

/// The tile with which the busiest compute unit ends first. Loading a side costs as much as a dozen
/// rows of arithmetic.
fn tile_for([batches, rows, columns]: [usize; 3]) -> [usize; 2] {
    if batches >= MIN_FOR_FAST_FORMS / 16 && rows <= TINY_TILE[0] && columns <= TINY_TILE[1] {
        return TINY_TILE;
    }
    let time = |&[high, wide]: &[usize; 2]| {
        let tiles = batches * rows.div_ceil(high) * columns.div_ceil(wide);
        (3 * tiles.div_ceil(COMPUTE_UNITS) as u128 + 1) * (high * wide + 12 * (high + wide)) as u128
    };
    TILES.into_iter().min_by_key(time).unwrap_or(TINY_TILE)
}

impl Step {
    /// One step that stores `roots`, which are equally long, and computes the segmented reduces or
    /// the one contraction that they read. Those may be among the roots.
    pub fn absorbing(stages: &[Stage], roots: &[&Arc<Node>], overlay: &Overlay) -> Result<Step> {
        let mut fuser = Fuser::new(overlay);
        fuser.site = stages[0].1.site;
        match &stages[0].1.operation {
            Operation::Contraction(fold) => fuser.contraction(&stages[0], fold, roots),
            Operation::Segments(segments, _) => fuser.segmented(stages, *segments, roots),
            _ => Err(roots[0].not_stored()),
        }
    }
}

impl Fuser<'_> {
    /// The step that stores what the producer gives.
    pub(super) fn map(self, len: usize, producer: Function, layout: Layout) -> Step {
        let (arguments, primitive) = match self.tiled(len, &layout) {
            Some(tiled) => (
                Arguments { sizes: self.indexing.frame.clone(), ..of_len(len) },
                Primitive::Tiled(tiled),
            ),
            None => (of_len(len), Primitive::Map(layout)),
        };
        self.finish(len, arguments, producer, primitive)
    }

    fn tiled(&self, len: usize, layout: &Layout) -> Option<Tiled> {
        let frame = &self.indexing.frame;
        let (&width, rank) = (frame.last()?, frame.len());
        if !(MIN_FOR_FAST_FORMS..1 << 31).contains(&len)
            || frame.iter().product::<usize>() != len
            || rank > 8
        {
            return None;
        }
        let transposed = self.transposed_axis();
        let across = transposed
            .or((self.indexing.reads.len() >= MIN_READS_OF_STENCIL).then_some(rank - 2))?;
        let run = transposed.map_or(1, |_| run_for(len, width, layout));
        (width.min(frame[across]) >= MIN_TILED_AXIS).then(|| Tiled {
            layout: layout.clone(),
            rank,
            across,
            transposes: transposed.is_some(),
            run,
        })
    }

    /// A function of an index in `frame`, and of the elements of `given`, that gives those of `nodes`.
    fn framed(
        &mut self,
        nodes: &[&Arc<Node>],
        frame: &[usize],
        given: &[&Arc<Node>],
    ) -> Result<Function> {
        self.begin(given);
        if !frame.is_empty() {
            self.set_frame(frame);
        }
        let mut scalars = Values::new();
        for node in nodes {
            let produced = self.produce(node)?;
            produced.is_kept.map_or(Ok(()), |_| Err(node.not_stored()))?;
            scalars.extend(produced.scalars);
        }
        Ok(self.take_function(&scalars))
    }

    fn segmented(
        mut self,
        stages: &[Stage],
        segments: Segments,
        roots: &[&Arc<Node>],
    ) -> Result<Step> {
        let (nodes, (first, recipe)) =
            (Vec::from_iter(stages.iter().map(|stage| stage.0)), &stages[0]);
        let (count, results) = (recipe.inputs[0].len_or_expected(), first.len_or_expected());
        let frame = match segments {
            Segments::Even { len, inner } if count > 0 => {
                vec![count.div_ceil(len * inner), len.min(count), inner]
            }
            _ => Vec::new(),
        };
        let (mut monoids, mut functions) = (Vec::new(), Vec::new());
        for (number, (node, recipe)) in stages.iter().enumerate() {
            self.begin(&nodes[..number]);
            if !frame.is_empty() {
                self.set_frame(&frame);
            }
            let input = self.produce(recipe.inputs[0].node())?;
            let (Operation::Segments(_, grouping), None) = (&recipe.operation, input.is_kept)
            else {
                return Err(node.not_stored());
            };
            let (producer, monoid) = self.monoid(input, None, &recipe.body, grouping);
            functions.push(producer);
            monoids.push(monoid);
        }
        let (output_len, layout) =
            (roots[0].len_or_expected(), Layout::joined(roots.iter().map(|root| &root.layout)));
        let stores_elements = output_len != results;
        functions.push(self.framed(roots, if stores_elements { &frame } else { &[] }, &nodes)?);

        let form = match (segments, &frame[..]) {
            (Segments::Uneven, _) => SegmentForm::Uneven,
            (_, &[_, len, 1]) => {
                let (run, is_held) =
                    (run_for(count, len, &first.layout), stores_elements || stages.len() > 1);
                let held_runs =
                    if is_held { (len / run).next_power_of_two().max(MIN_HELD_RUNS) } else { 0 };
                SegmentForm::Rows { run, held_runs, stores_elements }
            }
            (Segments::Even { inner, .. }, _) => {
                SegmentForm::Columns { run: run_for(count, inner, &first.layout) }
            }
        };
        let (len, sizes) = match form {
            SegmentForm::Uneven => (if results > 0 { count + results } else { 0 }, vec![count]),
            _ => (count, frame),
        };
        let counts =
            recipe.inputs.get(1).map(|offsets| Binding { node: offsets.node().clone(), column: 0 });
        let producer = functions.remove(0);
        let primitive =
            Primitive::Segmented(Box::new(Segmented { monoids, later: functions, layout, form }));
        Ok(Step {
            counts,
            ..self.finish(len, Arguments { sizes, ..of_len(output_len) }, producer, primitive)
        })
    }

    fn contraction(
        mut self,
        (node, recipe): &Stage,
        fold: &Fold,
        roots: &[&Arc<Node>],
    ) -> Result<Step> {
        let [batches, rows, columns, depth, _] = fold.sizes;
        let (inputs, output_len, layout) = (
            &recipe.inputs,
            roots[0].len_or_expected(),
            Layout::joined(roots.iter().map(|root| &root.layout)),
        );
        let frame = |side: usize, [high, wide]: [usize; 2]| {
            if fold.are_transposed[side] { [batches, wide, high] } else { [batches, high, wide] }
        };
        let frames = [frame(0, [rows, depth]), frame(1, [depth, columns])];
        let left = self.framed(&[inputs[0].node()], &frames[0], &[])?;
        let right = self.framed(&[inputs[1].node()], &frames[1], &[])?;
        let lasts = [
            (frames[0][2], &inputs[0].layout),
            (frames[1][2], &inputs[1].layout),
            (columns, &layout),
        ];
        let largest = inputs[0].len_or_expected().max(inputs[1].len_or_expected()).max(output_len);
        let run = lasts
            .map(|(axis, layout)| run_for(largest, axis, layout))
            .into_iter()
            .fold(RUN, usize::min);

        let init =
            node.layout.scalar_types().zip(&fold.init).map(|(ty, &bits)| match fold.is_product {
                true => self.function.push(ty, Inst::Const(bits)),
                false => self.param(ty, bits),
            });
        let init = Values::from_iter(init);
        let init = self.take_function(&init);
        let layouts = [&node.layout, &inputs[0].layout, &inputs[1].layout];
        let operands =
            self.inputs(&Vec::from_iter(layouts.into_iter().flat_map(Layout::scalar_types)));
        let sum = self.inline(&recipe.body, &operands);
        let step = self.take_function(&sum);
        let finish = self.framed(roots, &fold.shape(), &[node])?;

        let (tile, len) = (tile_for(fold.shape()), inputs[0].len_or_expected());
        let contraction = Contraction {
            functions: [right, init, step, finish],
            is_product: fold.is_product,
            tile,
            are_transposed: fold.are_transposed,
            run,
            is_huge: largest >= 1 << 31,
            layout,
        };
        let arguments = Arguments { sizes: fold.sizes.into(), ..of_len(output_len) };
        Ok(self.finish(len, arguments, left, Primitive::Contraction(Box::new(contraction))))
    }
}
