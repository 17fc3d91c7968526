//! Joins and maps. The right side becomes a table of its distinct keys, and the left side looks each
//! row up. Where keys repeat, each one's rows are first put together, so a repeat costs no probing.

use super::slots::{Keys, Slots};
use crate::algorithms::flattening::{Items, ends_of};
use crate::algorithms::sort::sorted;
use crate::algorithms::{Evaluator, Purpose, Reducer, zip};
use crate::error::Result;
use crate::graph::{Body, Handle, Join, Keep, Query, View};
use crate::ir::{Layout, Op, Ty};
use crate::stage::lookup::MAP_TRAILER;
use crate::stage::untyped::{Table, Term, branch, call, function, scalar_wise, when, zeros};
use crate::stage::{Key, words};
use crate::storage::Stored;

/// A larger value stays in its columns, of which a later step may read only some.
const MAX_INLINE_WORDS: usize = 2;

/// The query for the entries of a `CLMap`.
pub fn to_map(pairs: &Handle, identity: Body, value: &Layout) -> Result<Handle> {
    let entry = words::array(identity.function.outputs.len() + words::count(value));
    pairs.query(
        Query::Map { key_scalars: pairs.scalars() - value.scalars.len() },
        None,
        identity,
        &entry,
    )
}

pub fn map_len(entries: &Stored, layout: &Layout) -> Result<usize> {
    Ok(entries.scalars(layout, entries.len - MAP_TRAILER)?[0] as usize)
}

/// The entries of a `CLMap`, which have this layout.
pub fn map(
    evaluator: &mut dyn Evaluator,
    pairs: &Handle,
    (identity, key_scalars): (&Body, usize),
    layout: &Layout,
) -> Result<Handle> {
    let stored = |first_words: &[u64]| {
        let entries =
            Vec::from_iter(first_words.iter().map(|&word| vec![word; layout.scalars.len()]));
        Stored::of_scalars(layout, &entries).map(|it| Handle::stored(layout.clone(), None, it))
    };
    // A table keeps the first of equal keys.
    let pairs = evaluator.compute(&pairs.view(View::Reversed)?)?;
    if pairs.len() == Some(0) {
        return stored(&[0; 1 + MAP_TRAILER]);
    }
    let slots = Slots::for_lookups(evaluator, Keys::new(&pairs, &|pair| call(identity, pair))?, 0)?;
    let value_words = layout.scalars.len() - identity.function.outputs.len();
    let entries = slots
        .entries(value_words, &|row| words::pack(&Table::of(&pairs).get(row)[key_scalars..]))?;
    let ones = slots.cells()?.map(&|cell| vec![(!cell[0].is(0)).cast(Ty::U32)])?;
    let len =
        evaluator.reduce(&Reducer::new(scalar_wise(&ones.layout, &|_| Op::Add)?).of(&ones)?)?;
    entries.chain(&stored(&[
        len.map_or(0, |it| it[0]),
        slots.least.is_some().into(),
        slots.least.unwrap_or(0),
    ])?)
}

pub struct Joining<'a> {
    pub left: Handle,
    pub identity: &'a Body,
    pub key_scalars: usize,
    pub kind: Join,
    pub layout: &'a Layout,
}

impl Joining<'_> {
    pub fn with(
        self,
        evaluator: &mut dyn Evaluator,
        right: &Handle,
        purpose: Purpose,
    ) -> Result<Handle> {
        let right = evaluator.compute(right)?;
        let values = right.seconds(self.key_scalars)?;
        let nothing = || zeros(values.layout.scalar_types());
        if right.len() == Some(0) {
            return self.matching(&|_| (Term::flag(false), nothing()));
        }
        let keys = Keys::new(&right, &|row| call(self.identity, row))?;
        let slots = Slots::for_lookups(evaluator, keys, self.left.len_or_expected())?;
        let find = |entries: &Handle, row: &[Term]| {
            slots.placing().find(&Table::of(entries), &call(self.identity, row))
        };
        let value = |row: Term| Table::of(&right).get(row).split_off(self.key_scalars);

        if matches!(self.kind, Join::Semi | Join::Anti) {
            let entries = evaluator.compute(&slots.entries(0, &|_| Vec::new())?)?;
            return self.matching(&|row| find(&entries, row));
        }
        if slots.has_repeats(evaluator)? {
            let (rows, spans) = grouped(evaluator, &slots)?;
            let entries = evaluator.compute(&slots.entries(2, &|first| {
                let [start, end] =
                    [0, 1].map(|side| Table::of(&spans).get(first + first + Term::index(side))[0]);
                vec![start, end - start]
            })?)?;
            let values = evaluator.compute(&values.at(&rows, Keep::Never)?)?;
            return self.each_match(evaluator, &|row| find(&entries, row), &values, purpose);
        }
        let count = words::count(&values.layout);
        if count <= MAX_INLINE_WORDS {
            let entries =
                evaluator.compute(&slots.entries(count, &|row| words::pack(&value(row)))?)?;
            return self.matching(&|row| {
                let (is_found, payload) = find(&entries, row);
                (is_found, words::unpack(&values.layout, &payload))
            });
        }
        let entries = evaluator.compute(&slots.entries(1, &|row| vec![row.cast(Ty::U32)])?)?;
        self.matching(&|row| {
            let (is_found, payload) = find(&entries, row);
            (is_found, value(is_found.select(payload[0], payload[0].like(0)).cast(Ty::USIZE)))
        })
    }

    /// The result, where a left row has at most the one value that `find` gives.
    fn matching(&self, find: Find) -> Result<Handle> {
        let joined = |row: &[Term]| {
            let (is_found, value) = find(row);
            match self.kind {
                Join::Inner => [&[is_found], row, &value].concat(),
                Join::Left => [row, &[is_found], &value].concat(),
                Join::Semi => [&[is_found], row].concat(),
                Join::Anti => [&[!is_found], row].concat(),
            }
        };
        match self.kind {
            Join::Left => self.left.map_to(self.layout, &joined),
            _ => self.left.filter_to(self.layout, &joined),
        }
    }

    /// The result, where `find` gives the start and the number of a left row's `values`.
    fn each_match(
        &self,
        evaluator: &mut dyn Evaluator,
        find: Find,
        values: &Handle,
        purpose: Purpose,
    ) -> Result<Handle> {
        let (left, keeps_all) = (evaluator.compute(&self.left)?, self.kind == Join::Left);
        let spans = evaluator.compute(&left.map(&|row| {
            let (is_found, span) = find(row);
            vec![span[0], is_found.select(span[1], span[1].like(0))]
        })?)?;
        let ends = ends_of(&spans.map(&|span| {
            vec![span[1].binary(Op::Max, span[1].like(keeps_all.into())).cast(Ty::USIZE)]
        })?)?;
        let rows = zip(&[&spans, &left], true)?;
        let picker = function(&[&rows.layout, &ends.layout], &|it| {
            let (row, is_found) = (&it[2..it.len() - 1], !it[1].is(0));
            let value = || Table::of(values).get(it[it.len() - 1] + it[0]);
            match keeps_all {
                true => [
                    row,
                    &[is_found],
                    &branch(is_found, &value, &zeros(values.layout.scalar_types())),
                ]
                .concat(),
                false => [row, &value()].concat(),
            }
        })?;
        Items { of: rows, picker: &picker, has_gaps: false, layout: self.layout }
            .lower(evaluator, &ends, purpose)
    }
}

type Find<'a> = &'a dyn Fn(&[Term]) -> (Term, Vec<Term>);

/// The rows with each key's together. Also, at twice the number of a key's first row, where they
/// start and end there.
fn grouped(evaluator: &mut dyn Evaluator, slots: &Slots) -> Result<(Handle, Handle)> {
    let pairs = slots.firsts()?.map(&|it| vec![it[1].cast(Ty::U32), it[0].cast(Ty::U32)])?;
    let pairs =
        evaluator.compute(&sorted(&pairs, Key::of_words(&Layout::of([Ty::U32]))?, usize::MAX)?)?;
    let len = pairs.len_or_expected();
    let spans = zip(&[&pairs.enumerate()?, &pairs.view(View::Next)?], true)?.written(
        Ty::U32,
        2 * len,
        &|it, spans| {
            let (position, first, next) = (it[0], it[1].cast(Ty::USIZE), it[0] + Term::index(1));
            when(it[1].eq(it[2]), || spans.set(first + first, &[position.cast(Ty::U32)]));
            when(it[1].ne(it[3]) | next.eq(Term::count(len)), || {
                spans.set(first + first + Term::index(1), &[next.cast(Ty::U32)])
            });
        },
    )?;
    Ok((pairs.map(&|pair| vec![pair[1].cast(Ty::USIZE)])?, spans))
}
