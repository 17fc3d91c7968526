//! The first of each set of equal elements.

use super::slots::{Keys, Slots};
use crate::algorithms::Evaluator;
use crate::algorithms::sort::sorted;
use crate::error::{FaultKind, Result};
use crate::graph::{Body, Handle, Keep};
use crate::ir::{Layout, Ty};
use crate::stage::untyped::{Table, Term, Var, call, forever};
use crate::stage::{Key, words};

pub fn unique(evaluator: &mut dyn Evaluator, input: &Handle, identity: &Body) -> Result<Handle> {
    let (input, row) = (evaluator.compute(input)?, Layout::of([Ty::U32]));
    let slots = Slots::of(evaluator, Keys::new(&input, &|it| call(identity, it))?, None)?;
    let firsts = slots.taken(&row, &|cell| vec![Slots::row(cell).cast(Ty::U32)])?;
    let firsts = sorted(&firsts, Key::of_words(&row)?, usize::MAX)?;
    input.at(&firsts.map(&|row| vec![row[0].cast(Ty::USIZE)])?, Keep::Never)
}

/// The text's elements are identities.
pub fn intern(evaluator: &mut dyn Evaluator, ranges: &Handle, text: &Handle) -> Result<Handle> {
    let text = evaluator.compute(text)?;
    let rows = evaluator.compute(&ranges.map(&|range| {
        let text = Table::of(&text);
        let [start, end] = [0, 1].map(|at| range[at].checked_index(text.len() + Term::index(1)));
        end.lt(start).fault_if(FaultKind::IndexOutOfRange);
        let (hash, position) = (Var::new((end - start).cast(Ty::U32)), Var::new(start));
        forever(|done| {
            let at = position.get();
            done.exit_if(at.eq(end));
            let spread = hash.get() * Term::constant(Ty::U32, 0x9e37_79b9);
            hash.set(words::pack(&text.get(at)).into_iter().fold(spread, words::mix));
            position.set(at + Term::index(1));
        });
        vec![hash.get(), start, end - start]
    })?)?;
    Slots::of(evaluator, Keys::in_text(&rows, text)?, None)?.firsts()?.seconds(1)
}
