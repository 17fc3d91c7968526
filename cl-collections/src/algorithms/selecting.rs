//! Steps that keep some elements.

use std::sync::Arc;

use super::prefixes::run_starts;
use super::zip;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Query, Recipe, View};
use crate::ir::{Layout, Ty};
use crate::stage::erase::Equality;
use crate::stage::untyped::{call, function};

/// The body of a filter that keeps the elements for which `predicate` gives `wanted`.
pub fn flagging(element: &Layout, predicate: &Body, wanted: bool) -> Result<Body> {
    function(&[element], &|element| {
        let holds = call(predicate, element)[0];
        [&[if wanted { holds } else { !holds }], element].concat()
    })
}

pub fn filter(input: &Handle, predicate: &Body, wanted: bool) -> Result<Handle> {
    let body = flagging(&input.layout, predicate, wanted)?;
    input.apply(Operation::Filter, body, input.layout.clone(), Keep::IfReused)
}

/// Storing either half stores both.
pub fn link_halves(halves: [&Handle; 2]) {
    for (own, other) in [(0, 1), (1, 0)] {
        halves[own].usage.sibling.get_or_init(|| Arc::downgrade(halves[other].node()));
    }
}

pub fn dedup(input: &Handle, equality: &Equality) -> Result<Handle> {
    let rows = zip(&[&run_starts(input, equality)?, input], true)?;
    rows.step(Operation::Filter, &input.layout, Keep::IfReused, &<[_]>::to_vec)
}

/// As a view, but a filter is run only as far as it takes.
pub fn take(input: &Handle, len: usize) -> Result<Handle> {
    if let Some(recipe) = input.recipe()
        && let Operation::Query(Query::Prefix(longer)) = recipe.operation
    {
        let filter = Handle::of(recipe.inputs[0].node());
        return filter.query(Query::Prefix(len.min(longer)), None, Body::default(), &input.layout);
    }
    let below = |recipe: &Arc<Recipe>| {
        matches!(recipe.operation, Operation::Map | Operation::Alias)
            .then(|| recipe.inputs[0].recipe())
            .flatten()
    };
    let mut recipes =
        std::iter::successors(input.recipe().filter(|_| !input.length.is_static), below);
    match recipes.any(|recipe| matches!(recipe.operation, Operation::Filter)) {
        true => input.query(Query::Prefix(len), None, Body::default(), &input.layout),
        false => input.view(View::Take(len)),
    }
}

pub fn positions(input: &Handle, predicate: &Body) -> Result<Handle> {
    let index = Layout::of([Ty::USIZE]);
    input.enumerate()?.step(Operation::Filter, &index, Keep::IfReused, &|row| {
        vec![call(predicate, &row[1..])[0], row[0]]
    })
}
