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
    match chunk {
        0 => invalid("`array_chunks` needs chunks of at least 1"),
        1..=MAX_FUSED_CHUNK => of_views(input, (0..chunk).map(|at| View::Item { at, chunk })),
        _ => arrays_at(
            input,
            &input.indices(1, chunk)?.map(&|number| vec![number[0] * Term::index(chunk)])?,
            chunk,
        ),
    }
}

/// Each `len` neighbours, as an array.
pub fn array_windows(input: &Handle, len: usize) -> Result<Handle> {
    match len {
        0 => invalid("`map_windows` needs windows of at least 1"),
        1..=MAX_FUSED_CHUNK => of_views(input, (0..len).map(View::Skip)),
        _ => arrays_at(input, &input.view(View::Skip(len - 1))?.indices(1, 1)?, len),
    }
}

fn array_of(input: &Handle, len: usize) -> Layout {
    let mut layout = Layout::default();
    layout.push_array(&input.layout, len);
    layout
}

fn of_views(input: &Handle, views: impl Iterator<Item = View>) -> Result<Handle> {
    let items = views.map(|view| input.view(view)).collect::<Result<Vec<_>>>()?;
    zip(&Vec::from_iter(&items), false)?.map_to(&array_of(input, items.len()), &<[_]>::to_vec)
}

fn arrays_at(input: &Handle, starts: &Handle, len: usize) -> Result<Handle> {
    starts.map_to(&array_of(input, len), &|start| {
        let items = Table::of(input);
        (0..len).flat_map(|at| items.get(start[0] + Term::index(at))).collect()
    })
}
