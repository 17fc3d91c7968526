//! Variables and assignment.

use super::Element;
use super::builder::{self, Cell, Claim, Leaf, Target, Term, push, statement};
use super::term::{Var, forever, when};
use super::value::{Few, Untyped, Val, read, terms_of};
use crate::element::{Describe, described};
use crate::ir::{AtomicOp, Inst, Layout, Value};

/// An array longer than this is filled with one value by a loop.
const LONGEST_UNROLLED_FILL: usize = 16;

/// A value that the closure may assign to.
#[derive(Clone, Copy)]
pub struct Mut<T>(pub Val<T>);

impl<T: Element> Mut<T> {
    /// The place itself, or a new variable if this is a temporary.
    pub fn place(self) -> Val<T> {
        match cells(&self.0.leaves()) {
            Some(_) => self.0,
            None => variable(self.0),
        }
    }
}

impl Leaf {
    pub(super) fn term(self) -> Term {
        match self {
            Leaf::Term(term) | Leaf::Mirrored(term, _) => term,
            Leaf::Cell(cell) => cell.load(),
        }
    }
}

impl Cell {
    pub(super) fn new(target: Target, layout: &Layout, (column, offset): (usize, usize)) -> Cell {
        let ty = layout.columns[column].ty;
        Cell { target, ty, offset, dynamic: None, claim: None }
    }

    pub(super) fn full_offset(self) -> Value {
        match self.dynamic {
            Some(dynamic) if self.offset == 0 => dynamic.value,
            Some(dynamic) => (dynamic + Term::index(self.offset)).value,
            None => Term::index(self.offset).value,
        }
    }

    pub(super) fn load(self) -> Term {
        let offset = self.full_offset();
        let inst = match self.target {
            Target::Variable(variable) => Inst::Get { variable, offset },
            Target::Buffer(buffer) => Inst::Load { buffer, offset },
            Target::Chosen(choice) => return self.load_chosen(choice),
        };
        push(self.ty, inst)
    }

    fn load_chosen(self, choice: u32) -> Term {
        let (handle, targets) = builder::with(|it| it.handles.choices[choice as usize].clone());
        let loaded = Var::new(Term::constant(self.ty, 0));
        for (number, target) in targets {
            when(handle.is(number.into()), || loaded.set(Cell { target, ..self }.load()));
        }
        loaded.get()
    }

    /// Refuses the closure if it is not.
    pub(super) fn is_writable(self) -> bool {
        if builder::with(|builder| builder.handles.literals.contains(&self.target)) {
            builder::refuse("it changes a byte string through its name; start from `*b\"...\"`");
        }
        let is_writable = match self.target {
            Target::Variable(_) => true,
            Target::Buffer(buffer) => builder::with(|builder| {
                builder.closure.buffers.get(buffer as usize).is_some_and(|slot| slot.ty.writable)
            }),
            Target::Chosen(_) => false,
        };
        if !is_writable {
            builder::refuse("it writes to a collection that it captured; pass that to `for_each`");
        }
        is_writable
    }

    pub(super) fn store(self, Term { value, .. }: Term) {
        let offset = self.full_offset();
        statement(match (self.target, self.is_writable()) {
            (Target::Variable(variable), _) => Inst::Set { variable, offset, value },
            (Target::Buffer(buffer), true) => Inst::Store { buffer, offset, value },
            _ => return,
        });
    }
}

impl Claim {
    fn succeeds(self) -> Term {
        let op = AtomicOp::CompareExchange(self.claimant.like(0).value);
        let (buffer, offset, value) = (self.owners, self.index.value, self.claimant.value);
        let owner = push(self.claimant.ty, Inst::Atomic { op, buffer, offset, value });
        owner.is(0) | owner.eq(self.claimant)
    }
}

/// The cells, if every leaf is one that can be written.
fn cells(leaves: &[Leaf]) -> Option<Vec<Cell>> {
    let cell = |leaf: &Leaf| if let Leaf::Cell(cell) = leaf { Some(*cell) } else { None };
    leaves.iter().map(cell).collect()
}

/// Cells for a value that hold nothing yet.
pub(super) fn declare(ty: Describe) -> Vec<Cell> {
    declare_layout(&described(ty))
}

fn declare_layout(layout: &Layout) -> Vec<Cell> {
    let variables: Vec<_> = (layout.columns.iter())
        .map(|column| push(column.ty, Inst::Variable { len: column.width as u32 }).value)
        .collect();
    let cell =
        |&scalar: &(usize, usize)| Cell::new(Target::Variable(variables[scalar.0]), layout, scalar);
    layout.scalars.iter().map(cell).collect()
}

/// New cells that hold these scalars of a value.
pub(super) fn spill(layout: &Layout, terms: &[Term]) -> Vec<Cell> {
    let (cells, is_one_column) = (declare_layout(layout), layout.columns.len() == 1);
    let is_uniform = terms.windows(2).all(|pair| pair[0].value == pair[1].value);
    if terms.len() > LONGEST_UNROLLED_FILL && is_one_column && is_uniform {
        let next = Var::new(Term::index(0));
        forever(|filled| {
            let index = next.get();
            filled.exit_if(index.is(terms.len() as i64));
            Cell { dynamic: Some(index), ..cells[0] }.store(terms[0]);
            next.set(index + index.like(1));
        });
    } else {
        cells.iter().zip(terms).for_each(|(cell, &term)| cell.store(term));
    }
    cells
}

pub(super) fn place_of(cells: Vec<Cell>) -> Untyped {
    Val::from_leaves(&cells.into_iter().map(Leaf::Cell).collect::<Vec<_>>())
}

/// `let mut`.
pub fn variable<T: Element>(initial: Val<T>) -> Val<T> {
    place_of(spill(&described(T::describe), &initial.terms())).retype()
}

/// `let`. A computed array is copied to memory here, once, in case a loop indexes it.
pub fn bind<T: Element>(value: Val<T>) -> Val<T> {
    bound(T::describe, &value.leaves()).retype()
}

fn bound(ty: Describe, leaves: &[Leaf]) -> Untyped {
    if leaves.iter().all(|leaf| matches!(leaf, Leaf::Mirrored(..))) {
        return Val::from_leaves(leaves);
    }
    let terms = Few::from_iter(leaves.iter().map(|leaf| leaf.term()));
    let has_array = terms.len() > 1 && described(ty).columns.len() < terms.len();
    if !has_array || terms.iter().all(|term| term.as_known().is_some()) {
        return Val::from_terms(terms);
    }
    let mirrored = terms.iter().zip(spill(&described(ty), &terms));
    Val::from_leaves(&mirrored.map(|(&term, cell)| Leaf::Mirrored(term, cell)).collect::<Vec<_>>())
}

/// The value of a place that cannot change while that is in use, so a slice of it can point there.
pub(super) fn borrowed(place: Untyped) -> Untyped {
    let mirrored = |leaf: &Leaf| match *leaf {
        Leaf::Cell(cell) => Leaf::Mirrored(cell.load(), cell),
        other => other,
    };
    Val::from_leaves(&Few::from_iter(place.own_leaves().iter().flatten().map(mirrored)))
}

pub(super) fn swap(a: Untyped, b: Untyped) {
    let first = read(a);
    assign(a, b);
    assign(b, first);
}

pub fn assign<T>(place: Val<T>, value: Val<T>) {
    store_all(place.untyped(), value.untyped());
}

fn store_all(place: Untyped, value: Untyped) {
    let terms = &terms_of(value);
    let Some(cells) = cells(&place.own_leaves().unwrap_or_default()) else {
        return builder::refuse("it assigns to a value that is not mutable; use `let mut`");
    };
    let store = || cells.iter().zip(terms).for_each(|(cell, &term)| cell.store(term));
    match cells.first().and_then(|cell| cell.claim) {
        Some(claim) if claim.scalars == cells.len() => when(claim.succeeds(), store),
        _ => store(),
    }
}
