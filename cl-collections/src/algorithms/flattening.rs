//! Several items for each element.

use super::{Evaluator, Purpose, zip};
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation, Query, Recipe};
use crate::ir::{Arguments, Expansion, Function, Layout, Primitive, Ty};
use crate::stage::erase::Picker;
use crate::stage::untyped::{Table, Term, call, function, partition_point, zeros};

/// The owner of every so many items is found first, and bounds the search for the others'.
const MIN_STRIDE: usize = 32;

/// With a `count`, every element has that many items.
pub fn flat_map(
    input: &Handle,
    Picker { body: picker, writer }: &Picker,
    count: Option<usize>,
    item: &Layout,
) -> Result<Handle> {
    let ends = |input: &Handle, picker: &Body| {
        ends_of(&input.map(&|element| {
            call(picker, &[element, &[Term::index(usize::MAX)]].concat())[..1].into()
        })?)
    };
    if let Some(writer) = writer {
        let input = input.dense()?;
        return input.query(
            Query::FlatMapInOrder,
            Some(&ends(&input, picker)?),
            writer.clone(),
            item,
        );
    }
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
    let has_gaps =
        count.is_none() && picker.function.constant(picker.function.outputs[1]) != Some(1);
    let picked = function(&[&input.layout, &Layout::of([Ty::USIZE])], &|row| {
        call(picker, row).split_off(if has_gaps { 1 } else { 2 })
    })?;
    if let Some(count) = count {
        let places = input.indices(count, 1)?.map(&|index| index[0].div_rem(count).into())?;
        return Items { of: input.clone(), picker: &picked, has_gaps, layout: item }
            .at(&places, Keep::IfReused);
    }
    input.query(Query::FlatMap { has_gaps }, Some(&ends(input, picker)?), picked, item)
}

/// Keeps the ends, and gives the last.
fn total_of(evaluator: &mut dyn Evaluator, ends: &Handle) -> Result<(Handle, usize)> {
    let ends = evaluator.compute(ends)?;
    let len = ends.len_or_expected();
    let last = len.checked_sub(1).map(|last| evaluator.element(&ends, last)).transpose()?;
    Ok((ends, last.flatten().map_or(len, |total| total[0] as usize)))
}

fn start_of(owner: Term, ends: &Handle) -> Term {
    owner.is(0).select(Term::index(0), Table::of(ends).get(owner - !owner.is(0))[0])
}

/// Each element stores its own items.
pub fn lower_in_order(
    evaluator: &mut dyn Evaluator,
    [input, ends]: [&Handle; 2],
    writer: &Body,
    item: &Layout,
) -> Result<Handle> {
    let (ends, total) = total_of(evaluator, ends)?;
    let starts = input.counting(ends.len_or_expected())?.map(&|at| vec![start_of(at[0], &ends)])?;
    let empty = input.counting(total)?.map_to(item, &|_| zeros(item.scalar_types()))?;
    let recipe = Recipe::new(Operation::Write, &[&zip(&[input, &starts, &ends], true)?, &empty]);
    input.derive(item.clone(), Recipe { body: writer.clone(), ..recipe })
}

/// Their running sums. Those saturate, so that an impossible total is an error and not a small one.
pub fn ends_of(counts: &Handle) -> Result<Handle> {
    let add = function(&[&counts.layout, &counts.layout], &|both| {
        let sum = both[0] + both[1];
        vec![sum.lt(both[0]).select(sum.like(-1), sum)]
    })?;
    counts.apply(
        Operation::Scan { only_totals: false, starts_at_zero: true },
        add,
        counts.layout.clone(),
        Keep::Never,
    )
}

pub struct Items<'a> {
    pub of: Handle,
    /// As in `Query::FlatMap`.
    pub picker: &'a Body,
    pub has_gaps: bool,
    pub layout: &'a Layout,
}

impl Items<'_> {
    /// `places` have the index of an element, and a position among its items.
    fn at(&self, places: &Handle, keep: Keep) -> Result<Handle> {
        let rows =
            zip(&[&self.of.at(&places.firsts(1)?, Keep::Never)?, &places.seconds(1)?], true)?;
        let operation = if self.has_gaps { Operation::Filter } else { Operation::Map };
        let recipe = Recipe { body: self.picker.clone(), keep, ..Recipe::new(operation, &[&rows]) };
        rows.derive(self.layout.clone(), Recipe { first_position: None, ..recipe })
    }

    pub fn lower(
        &self,
        evaluator: &mut dyn Evaluator,
        ends: &Handle,
        purpose: Purpose,
    ) -> Result<Handle> {
        let (ends, total) = total_of(evaluator, ends)?;
        let (len, items) = (ends.len_or_expected(), self.of.counting(total)?);
        if purpose == Purpose::Store && !self.has_gaps && total > 0 {
            let expansion = Primitive::Expansion(Expansion {
                item: Function::default(),
                layout: self.layout.clone(),
            });
            let arguments = Arguments { output_len: total, ..Arguments::default() };
            return self.of.primitive_with(
                &ends,
                (expansion, arguments),
                self.picker.clone(),
                self.layout.clone(),
            );
        }
        let stride = (total / len.max(1)).max(MIN_STRIDE).next_power_of_two();
        let owner = |item: Term, from: Term, to: Term| {
            from + partition_point(to - from, &|at| Table::of(&ends).get(from + at)[0].le(item))
        };
        let marks = self.of.counting(total / stride + 2)?;
        let marks = marks.map(&|mark| {
            vec![owner(mark[0] * Term::count(stride), Term::index(0), Term::count(len))]
        })?;
        let places = items.map(&|item| {
            let (marks, mark) =
                (Table::of(&marks), item[0] >> Term::argument(Ty::U32, stride.ilog2().into()));
            let owner = owner(item[0], marks.get(mark)[0], marks.get(mark + Term::index(1))[0]);
            vec![owner, item[0] - start_of(owner, &ends)]
        })?;
        self.at(&places, Keep::Never)
    }
}
