//! Steps that keep some elements, or make several of one.

use std::sync::Arc;

use super::prefixes::{run_starts, scan};
use super::sources::indices;
use super::{Operator, zip};
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Recipe};
use crate::ir::{Layout, Ty};
use crate::stage::erase::Equality;
use crate::stage::untyped::{Table, Term, call, function, partition_point};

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

/// `picker` is from `stage::erase`. With a `count`, every element has that many items.
pub fn flat_map(
    input: &Handle,
    picker: &Body,
    count: Option<usize>,
    item: &Layout,
) -> Result<Handle> {
    // What the closure does before its iterator is done once for each element.
    let (input, picker) = &match picker.function.split_before_input(input.scalars() as u32) {
        Some([early, late]) => {
            let layout = Layout::of(early.output_types());
            let early = Body { function: early, ..picker.clone() };
            let input = input.dense()?.apply(Operation::Map, early, layout, Keep::Always)?;
            (input, Body { function: late, ..picker.clone() })
        }
        None => (input.dense()?, picker.clone()),
    };
    let places = match count {
        Some(count) => input.indices(count, 1)?.map(&|index| index[0].div_rem(count).into()),
        None => uneven_places(input, picker),
    }?;
    let rows = zip(&[&input.at(&places.firsts(1)?, Keep::Never)?, &places.seconds(1)?], true)?;
    let has_every_item =
        count.is_some() || picker.function.constant(picker.function.outputs[1]) == Some(1);
    let (operation, skipped) =
        if has_every_item { (Operation::Map, 2) } else { (Operation::Filter, 1) };
    rows.step(operation, item, Keep::IfReused, &|row| call(picker, row).split_off(skipped))
}

/// For each item, the index of its element and its position among that one's items.
fn uneven_places(input: &Handle, picker: &Body) -> Result<Handle> {
    let counts = input.map(&|element| {
        call(picker, &[element, &[Term::index(usize::MAX)]].concat())[..1].into()
    })?;
    // Saturating, so that an impossible total is an error and not a small one.
    let add = function(&[&counts.layout, &counts.layout], &|both| {
        let sum = both[0] + both[1];
        vec![sum.lt(both[0]).select(sum.like(-1), sum)]
    })?;
    let starts = scan(&input.beside(&indices(1)?)?.chain(&counts)?, &Operator::trusted(add))?;
    let items = Recipe::new(Operation::IndicesUpToLast, &[&starts]);
    input.derive(Layout::of([Ty::USIZE]), items)?.map(&|item| {
        let starts = Table::of(&starts);
        let after = partition_point(starts.len(), &|at| starts.get(at)[0].le(item[0]));
        let owner = after - Term::index(1);
        vec![owner, item[0] - starts.get(owner)[0]]
    })
}
