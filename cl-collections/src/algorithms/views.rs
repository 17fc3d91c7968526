//! Steps that move no data: they only change which index a later step reads.

use super::{invalid, zip};
use crate::error::Result;
use crate::graph::{Handle, Keep, View};
use crate::ir::Layout;
use crate::stage::untyped::{Table, Term, len_of};

/// Each item of a shorter chunk fuses with the step before.
const MAX_FUSED_CHUNK: usize = 16;

pub fn step_by(input: &Handle, step: usize) -> Result<Handle> {
    match step {
        0 => invalid("`step_by` needs a step of at least 1"),
        _ => input.view(View::StepBy(step)),
    }
}

/// `indices` as `usize`s, with a fault for each that `source` does not have.
pub fn checked_indices(source: &Handle, indices: &Handle) -> Result<Handle> {
    source.beside(indices)?.map(&|index| vec![index[0].checked_index(len_of(source))])
}

/// Scattered reads are worth keeping, unlike the other views.
pub fn gather(source: &Handle, indices: &Handle) -> Result<Handle> {
    source.at(&checked_indices(source, indices)?, Keep::IfReused)
}

pub fn array_chunks(input: &Handle, chunk: usize) -> Result<Handle> {
    let mut layout = Layout::default();
    layout.push_array(&input.layout, chunk);
    match chunk {
        0 => invalid("`array_chunks` needs chunks of at least 1"),
        1..=MAX_FUSED_CHUNK => {
            let items = (0..chunk).map(|at| input.view(View::Item { at, chunk }));
            let items = items.collect::<Result<Vec<_>>>()?;
            zip(&Vec::from_iter(&items), true)?.map_to(&layout, &<[_]>::to_vec)
        }
        _ => input.indices(1, chunk)?.map_to(&layout, &|number| {
            let (items, first) = (Table::of(input), number[0] * Term::index(chunk));
            (0..chunk).flat_map(|at| items.get(first + Term::index(at))).collect()
        }),
    }
}
