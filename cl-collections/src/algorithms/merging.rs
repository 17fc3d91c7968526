//! Merges, sorts by comparison, and what else takes sorted input.

use super::prefixes::scan;
use super::{Evaluator, Operator, zip};
use crate::error::{FaultKind, Result};
use crate::graph::{Body, Handle, Keep, Loops, Operation, Query, View};
use crate::ir::{Arguments, Function, Inst, Layout, Merge, MergeForm, Op, Primitive, Site, Ty};
use crate::site;
use crate::stage::Key;
use crate::stage::untyped::{Table, Term, are_equal, call, function, partition_point, scalar_wise};

/// A larger element is moved once, by its sorted index.
const MAX_MOVED_BYTES: usize = 32;

/// The first's elements come before their equals.
pub fn merge(first: &Handle, second: &Handle, key: &Key) -> Result<Handle> {
    first.query(Query::Merge, Some(second), key.less(&first.layout)?, &first.layout)
}

/// `compare` gives an `Ordering`.
pub fn sorted_by(input: &Handle, compare: &Body) -> Result<Handle> {
    let less = function(&[&input.layout; 2], &|both| vec![call(compare, both)[0].is_below_zero()])?;
    input.query(Query::SortBy, None, less, &input.layout)
}

/// Merges two inputs, or sorts one.
pub fn lower(
    evaluator: &mut dyn Evaluator,
    input: &Handle,
    second: Option<&Handle>,
    less: &Body,
) -> Result<Handle> {
    // Finding where tiles start reads some elements again, and a fault or a loop there would show.
    let mut ready = |side: &Handle| {
        if side.length.is_static && side.loops == Loops::None && !side.can_fault {
            Ok(side.clone())
        } else {
            evaluator.compute(side)
        }
    };
    let first = ready(input)?;
    match second {
        Some(second) => ordered(
            &first.chain(&ready(second)?)?,
            less,
            (MergeForm::Pair, vec![first.len_or_expected()]),
            None,
        ),
        None => ordered(&first, less, (MergeForm::Sort, Vec::new()), None),
    }
}

/// The primitive, with its sizes, on an input whose length is static.
pub fn ordered(
    input: &Handle,
    less: &Body,
    (form, sizes): (MergeForm, Vec<usize>),
    offsets: Option<&Handle>,
) -> Result<Handle> {
    if input.layout.item_bytes() > MAX_MOVED_BYTES {
        let indices = input.indices(1, 1)?;
        let less = function(&[&indices.layout; 2], &|both| {
            let elements = Table::of(input);
            call(less, &[elements.get(both[0]), elements.get(both[1])].concat())
        })?;
        return input.at(&ordered(&indices, &less, (form, sizes), offsets)?, Keep::Never);
    }
    let mut functions = vec![Function::default()];
    if form == MergeForm::Sort {
        let fault = Inst::Fault(Site::new(FaultKind::Unordered, site::current()));
        functions.push(Function { body: vec![(Ty::Bool, fault)], outputs: Vec::new() });
    }
    let (layout, output_len) = (input.layout.clone(), input.len_or_expected());
    let merge = Primitive::Merge(Merge { functions, layout: layout.clone(), form });
    let merge = (merge, Arguments { output_len, sizes, ..Arguments::default() });
    match offsets {
        Some(offsets) => input.primitive_with(offsets, merge, less.clone(), layout),
        None => input.primitive(merge, less.clone(), layout),
    }
}

#[derive(Clone, Copy)]
pub enum SetOperation {
    Union,
    Intersection,
    Difference,
    SymmetricDifference,
}

/// Each element is numbered among its side's equals. After a merge by key and number, it lies beside
/// its match if it has one.
pub fn of_sets(sides: [&Handle; 2], key: &Key, operation: SetOperation) -> Result<Handle> {
    let is_short =
        sides.iter().all(|side| side.length.is_static && side.length.expected <= i32::MAX as usize);
    let (ty, scalars) = (if is_short { Ty::U32 } else { Ty::USIZE }, sides[0].scalars());
    let latest = Operator::trusted(scalar_wise(&Layout::of([ty]), &|_| Op::Max)?);
    let layout = Layout::joined([&sides[0].layout, &Layout::of([ty])]);
    // The lowest bit of a number is the side.
    let numbered = |side: usize| {
        let elements = sides[0].beside(sides[side])?.dense()?;
        let starts =
            zip(&[&elements.enumerate()?, &elements.view(View::Previous)?], true)?.map(&|row| {
                let (index, goes_on) = (
                    row[0].cast(ty),
                    are_equal(&key.words(&row[1..]), &key.words(&row[1 + scalars..])),
                );
                vec![goes_on.select(index.like(0), index)]
            })?;
        zip(&[&scan(&starts, &latest)?.enumerate()?, &elements], true)?.map_to(&layout, &|row| {
            let number = row[0].cast(ty) - row[1];
            [&row[2..], &[number + number + number.like(side as i64)]].concat()
        })
    };
    let words = |it: &[Term]| [&key.words(it), &it[scalars..=scalars]].concat();
    let less = function(&[&layout; 2], &|both| {
        vec![Key::is_less(&words(both), &words(&both[scalars + 1..]))]
    })?;
    let merged = numbered(0)?.query(Query::Merge, Some(&numbered(1)?), less, &layout)?;
    let rows = zip(&[&merged.view(View::Previous)?, &merged, &merged.view(View::Next)?], true)?;
    rows.step(Operation::Filter, &sides[0].layout, Keep::IfReused, &|row| {
        let [previous, own, next] = [0, 1, 2].map(|at| &row[at * (scalars + 1)..][..=scalars]);
        let is_first = (own[scalars] & own[scalars].like(1)).is(0);
        let pairs = |a: &[Term], b: &[Term]| {
            (a[scalars] + a[scalars].like(1)).eq(b[scalars])
                & are_equal(&key.words(a), &key.words(b))
        };
        let is_alone = || !is_first.select(pairs(own, next), pairs(previous, own));
        let is_kept = match operation {
            SetOperation::Union => is_first | !pairs(previous, own),
            SetOperation::Intersection => is_first & pairs(own, next),
            SetOperation::Difference => is_first & !pairs(own, next),
            SetOperation::SymmetricDifference => is_alone(),
        };
        [&[is_kept], &own[..scalars]].concat()
    })
}

/// For each needle, how many elements sort before it, with its equals if `is_upper`.
pub fn bounds(sorted: &Handle, needles: &Handle, key: &Key, is_upper: bool) -> Result<Handle> {
    sorted.beside(needles)?.step(
        Operation::Map,
        &Layout::of([Ty::USIZE]),
        Keep::IfReused,
        &|needle| {
            let (elements, needle) = (Table::of(sorted), key.words(needle));
            vec![partition_point(elements.len(), &|at| {
                let own = key.words(&elements.get(at));
                if is_upper { !Key::is_less(&needle, &own) } else { Key::is_less(&own, &needle) }
            })]
        },
    )
}

/// For each two neighbours, whether `<=` does not hold.
pub fn inversions(input: &Handle, key: &Key) -> Result<Handle> {
    let input = input.dense()?;
    zip(&[&input, &input.view(View::Skip(1))?], false)?.map(&|both| {
        let [a, b] = [0, input.scalars()].map(|start| key.words(&both[start..]));
        let in_order = |rest: Term, (at, (&a, &b)): (usize, (&Term, &Term))| {
            if !key.floats.contains(&at) {
                return a.lt(b) | (a.eq(b) & rest);
            }
            // The words of the two zeros lie on each side of the middle.
            let below = Term::constant(a.ty, a.ty.mask() >> 1);
            let [a, b] = [a, b].map(|word| word + word.eq(below));
            !a.is(-1) & !b.is(-1) & (a.lt(b) | (a.eq(b) & rest))
        };
        vec![!a.iter().zip(&b).enumerate().rfold(Term::flag(true), in_order)]
    })
}
