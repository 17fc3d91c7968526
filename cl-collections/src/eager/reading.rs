//! Single elements.

use crate::algorithms::sources::indices;
use crate::error::Result;
use crate::exec;
use crate::graph::{Handle, Keep, State};
use crate::plan::Need;
use crate::stage::untyped::Term;

/// The length, for a step that goes by position: a filter before it is stored.
pub fn positions(collection: &Handle) -> Result<usize> {
    exec::len(collection.node(), Need::Positions)
}

/// The scalars of the element at `index`, which is all that is computed at a first use.
pub fn get(collection: &Handle, index: usize) -> Result<Option<Vec<u64>>> {
    if index >= positions(collection)? {
        return Ok(None);
    }
    if let State::Stored(stored) = collection.state() {
        return stored.scalars(&collection.layout, index).map(Some);
    }
    let one = collection.at(&indices(1)?.map(&|_| vec![Term::count(index)])?, Keep::Never)?;
    exec::fetch(one.node())?.scalars(&collection.layout, 0).map(Some)
}

pub fn last(collection: &Handle) -> Result<Option<Vec<u64>>> {
    positions(collection)?.checked_sub(1).map_or(Ok(None), |last| get(collection, last))
}
