//! Reduces arrays that are too long for a work-item's registers, with a work-item for each place.

use super::reading::positions;
use crate::algorithms::sources::indices;
use crate::error::Result;
use crate::exec;
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{ColumnType, Layout};
use crate::stage::untyped::{Table, Term};

/// How many rows one level of the tree combines.
const FAN_IN: usize = 8;

/// Whether the element is one long array, to each place of which the operator does the same.
pub fn applies(elements: &Handle, Body { function, .. }: &Body) -> bool {
    elements.layout.is_long_array()
        && function.commutative_identity().is_some()
        && (1..elements.scalars()).all(|at| function.operation_on(at) == function.operation_on(0))
        && exec::device_of(elements).is_ok_and(|it| {
            elements.length.expected.saturating_mul(elements.layout.stride())
                <= it.backend.limits().max_kept_bytes
        })
}

pub fn reduce(elements: &Handle, operator: &Body) -> Result<Option<Vec<u64>>> {
    let (mut rows, ColumnType { ty, width }) = (positions(elements)?, elements.layout.columns[0]);
    let op = operator.function.operation_on(0).filter(|_| rows > 0);
    let Some((op, identity)) = op.and_then(|op| Some((op, op.identity(ty)?))) else {
        return Ok(None);
    };
    let mut level = elements.clone();
    while rows > 1 {
        let places = elements.beside(&indices(rows.div_ceil(FAN_IN) as u128 * width as u128)?)?;
        level = places.step(Operation::Map, &Layout::of([ty]), Keep::Never, &|index| {
            let ([group, place], scalars, end) =
                (index[0].div_rem(width), Table::of(&level), Term::count(rows));
            let scalar = |row: usize| {
                let row = group * Term::index(FAN_IN) + Term::index(row);
                let scalar =
                    scalars.scalar(row.min(end - Term::index(1)) * Term::count(width) + place);
                row.lt(end).select(scalar, Term::constant(ty, identity))
            };
            let mut totals = Vec::from_iter((0..FAN_IN).map(scalar));
            while totals.len() > 1 {
                totals = totals.chunks(2).map(|pair| pair[0].binary(op, pair[1])).collect();
            }
            totals
        })?;
        rows = rows.div_ceil(FAN_IN);
    }
    exec::fetch(level.node())?.to_scalars(&level.layout).map(Some)
}
