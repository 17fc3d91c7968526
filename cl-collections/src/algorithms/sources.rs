//! Collections that are computed from their indices, and so store nothing.

use std::ops::Range;

use crate::device;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Recipe};
use crate::ir::{Layout, Ty};
use crate::stage::untyped::{Term, arguments};

pub fn indices(len: u128) -> Result<Handle> {
    let recipe = Recipe::new(Operation::Indices { times: len, per: 1 }, &[]);
    Handle::pending(Layout::of([Ty::USIZE]), device::installed(), recipe)
}

/// What `body` gives for each index.
pub fn tabulated(layout: Layout, body: Body, len: usize) -> Result<Handle> {
    indices(len as u128)?.apply(Operation::Map, body, layout, Keep::Never)
}

pub fn repeated(layout: &Layout, scalars: &[u64], len: usize) -> Result<Handle> {
    indices(len as u128)?.map_to(layout, &|_| arguments(layout, scalars))
}

pub fn range(ty: Ty, Range { start, end }: Range<i128>) -> Result<Handle> {
    let shifted = |index: &[Term]| vec![index[0].cast(ty) + Term::argument(ty, start as u64)];
    indices((end - start).max(0) as u128)?.map(&shifted)
}

pub fn grid(rows: usize, columns: usize) -> Result<Handle> {
    indices(rows as u128 * columns as u128)?.map(&|index| index[0].div_rem(columns).into())
}
