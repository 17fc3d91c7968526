//! What fusing a value adds to a kernel.

use std::iter::Sum;

use rustc_hash::FxHashSet;

use crate::device::Limits;
use crate::graph::{Node, Operation, Recipe};

/// It bounds the work of fusing, where values are read at many indices.
pub const MAX_NODES: usize = 128;
/// Past this a driver's compiler takes longer than a second pass would.
const MAX_INSTRUCTIONS: usize = 4096;

#[derive(Clone, Copy, Default)]
pub struct Weight {
    pub nodes: usize,
    pub instructions: usize,
    pub buffers: usize,
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Weight>>(weights: I) -> Weight {
        weights.fold(Weight::default(), |all, next| Weight {
            nodes: all.nodes + next.nodes,
            instructions: all.instructions + next.instructions,
            buffers: all.buffers + next.buffers,
        })
    }
}

/// Whether a recipe reads an input at another index than its own.
pub fn moves_index(recipe: &Recipe, input: usize) -> bool {
    matches!(
        (&recipe.operation, input),
        (Operation::View(_) | Operation::Concat | Operation::Reindex(_) | Operation::Stencil(_), _)
            | (Operation::Gather, 1)
    )
}

/// The inputs whose elements a recipe reads, each with its number, as often as it does.
pub fn read_inputs(recipe: &Recipe) -> impl Iterator<Item = (usize, &Node)> {
    let reads = !matches!(recipe.operation, Operation::Indices { .. });
    let times = if let Operation::Stencil(taps) = &recipe.operation {
        taps.shifts.len()
    } else {
        reads.into()
    };
    let inputs = recipe.inputs.iter().map(|input| &**input).enumerate();
    inputs.flat_map(move |input| std::iter::repeat_n(input, times))
}

impl Weight {
    /// Of reading or writing its columns.
    pub fn of_columns(node: &Node) -> Weight {
        Weight { buffers: node.layout.columns.len(), ..Weight::default() }
    }

    pub fn of_own(Recipe { body, .. }: &Recipe) -> Weight {
        // Arrays count too, or a chain of closures could hold more than a stack does.
        let instructions = body.function.body.len() + body.function.variable_bytes() / 16;
        Weight { nodes: 1, instructions, buffers: body.buffers.len() }
    }

    /// Of a recipe with all that `fused` gives a recipe for, where what is read twice at one index
    /// counts once. It stops soon after `max_nodes`.
    pub fn of_graph<'a>(
        root: &'a Recipe,
        max_nodes: usize,
        fused: impl Fn(&Node) -> Option<&'a Recipe>,
    ) -> Weight {
        let (mut seen, mut total, mut indices) = (FxHashSet::default(), Weight::default(), 0);
        let mut work = vec![(root, 0)];
        while let Some((recipe, index)) = work.pop().filter(|_| total.nodes <= max_nodes) {
            total = [total, Weight::of_own(recipe)].into_iter().sum();
            for (number, input) in read_inputs(recipe) {
                indices += 1;
                let index = if moves_index(recipe, number) { indices } else { index };
                match fused(input) {
                    Some(recipe) => {
                        work.extend(seen.insert((input.id(), index)).then_some((recipe, index)))
                    }
                    None if seen.insert((input.id(), 0)) => {
                        total.buffers += input.layout.columns.len()
                    }
                    None => {}
                }
            }
        }
        total
    }

    /// The most that a kernel takes, with `factor` times the usual code.
    pub fn limit(limits: Limits, factor: usize) -> Weight {
        let (nodes, instructions) = (MAX_NODES * factor, MAX_INSTRUCTIONS * factor);
        Weight { nodes, instructions, buffers: limits.buffers_per_kernel }
    }

    /// The first measure by which it is over `limit`.
    pub fn excess(self, limit: Weight) -> Option<fn(Weight) -> usize> {
        let measures: [fn(Weight) -> usize; 3] =
            [|it| it.nodes, |it| it.instructions, |it| it.buffers];
        measures.into_iter().find(|measure| measure(self) > measure(limit))
    }
}
