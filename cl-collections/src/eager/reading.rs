//! Single elements.

use crate::algorithms::sources::indices;
use crate::error::Result;
use crate::exec;
use crate::graph::{Handle, Keep, State};
use crate::ir::{Layout, Ty};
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

/// The scalars of a collection of one element. Several columns are packed first, for one transfer.
pub fn only(one: &Handle) -> Result<Vec<u64>> {
    const MAX_PACKED_SCALARS: usize = 64;
    let is_packed = one.layout.columns.len() > 1 && one.scalars() <= MAX_PACKED_SCALARS;
    if !is_packed || exec::device_of(one)?.is_host() {
        return exec::fetch(one.node())?.scalars(&one.layout, 0);
    }
    let (words_of, mut layout) = (|ty: Ty| ty.size().div_ceil(4), Layout::default());
    layout.push_array(&Layout::of([Ty::U32]), one.layout.scalar_types().map(words_of).sum());
    let packed = one.map_to(&layout, &|element| {
        let words = |&scalar: &Term| {
            let bits = if scalar.ty == Ty::Bool { scalar.cast(Ty::U32) } else { scalar.unsigned() };
            (0..words_of(scalar.ty))
                .map(move |word| (bits >> bits.like(32 * word as i64)).cast(Ty::U32))
        };
        element.iter().flat_map(words).collect()
    })?;
    let mut words = exec::fetch(packed.node())?.scalars(&layout, 0)?.into_iter();
    let scalar =
        |ty| words.by_ref().take(words_of(ty)).zip([0, 32]).map(|(word, up)| word << up).sum();
    Ok(one.layout.scalar_types().map(scalar).collect())
}
