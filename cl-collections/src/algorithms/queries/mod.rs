//! Queries, which are lowered when they are read.

mod binned;
mod by_key;
mod dictionary;
mod distinct;
mod joins;
mod slots;

pub use self::joins::{map_len, to_map};
use super::{Evaluator, Purpose, flattening, merging, ranking, segments};
use crate::error::Result;
use crate::graph::{Body, Handle, Query, Recipe, View};
use crate::ir::{Function, Layout};
use crate::stage::Key;

/// The elements of a query that has this recipe and this layout.
pub fn lower(
    evaluator: &mut dyn Evaluator,
    query: &Query,
    Recipe { inputs, body, .. }: &Recipe,
    layout: &Layout,
    purpose: Purpose,
) -> Result<Handle> {
    let [input, other] = [0, inputs.len() - 1].map(|at| Handle::of(inputs[at].node()));
    let key = |body, floats: &[usize]| Key { body, floats: floats.into(), rounds: false };
    let of_order = |order: &Function| key(Body { function: order.clone(), ..Body::default() }, &[]);
    match query {
        Query::ByKey { key_scalars, order } => {
            by_key::reduce(evaluator, &input, (of_order(order), *key_scalars), body)
        }
        Query::Counts { order } => by_key::counts(evaluator, &input, of_order(order), layout),
        Query::Unique => distinct::unique(evaluator, &input, body),
        Query::Intern => distinct::intern(evaluator, &input, &other),
        Query::Map { key_scalars } => joins::map(evaluator, &input, (body, *key_scalars), layout),
        &Query::Join { key_scalars, kind } => {
            joins::Joining { left: input, identity: body, key_scalars, kind, layout }
                .with(evaluator, &other, purpose)
        }
        Query::FlatMap { has_gaps } => {
            flattening::Items { of: input, picker: body, has_gaps: *has_gaps, layout }
                .lower(evaluator, &other, purpose)
        }
        Query::FlatMapInOrder => {
            flattening::lower_in_order(evaluator, [&input, &other], body, layout)
        }
        Query::Prefix(len) => input.view(View::Take(*len)),
        Query::Nth { rank, floats } => {
            ranking::nth(evaluator, &input, &key(body.clone(), floats), *rank)
        }
        Query::Merge => merging::lower(evaluator, &input, Some(&other), body),
        Query::SortBy => merging::lower(evaluator, &input, None, body),
        Query::SortSegments { floats } => {
            segments::lower_sort(evaluator, &input, &other, key(body.clone(), floats))
        }
    }
}
