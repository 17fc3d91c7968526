//! What the library's own algorithms stage their functions with: scalars, and no Rust types.

use super::builder::{self, Cell, Sequence, Staging, Target, push};
pub use super::term::{Term, Var, forever, partition_point, when};
use crate::error::Result;
use crate::graph::{Body, Handle};
use crate::ir::{AtomicOp, Inst, Layout, Op, Param, Ty};

pub type Function<'a> = &'a dyn Fn(&[Term]) -> Vec<Term>;

/// The next arguments of the function that is being staged.
pub(super) fn inputs(layout: &Layout) -> impl Iterator<Item = Term> {
    let first = builder::with(|builder| {
        builder.inputs += layout.scalars.len() as u32;
        builder.inputs - layout.scalars.len() as u32
    });
    (first..).zip(layout.scalar_types()).map(|(input, ty)| push(ty, Inst::Input(input)))
}

/// Records what `body` does with the scalars of one element of each layout.
pub fn function(layouts: &[&Layout], body: Function) -> Result<Body> {
    let staging = Staging::begin();
    staging.finish(&body(&Vec::from_iter(layouts.iter().flat_map(|layout| inputs(layout)))))
}

/// An operator that applies `op` of each scalar's position to that scalar of two elements.
pub fn scalar_wise(layout: &Layout, op: &dyn Fn(usize) -> Op) -> Result<Body> {
    function(&[layout, layout], &|both| {
        let pairs = both.iter().zip(&both[both.len() / 2..]).enumerate();
        pairs.map(|(at, (left, &right))| left.binary(op(at), right)).collect()
    })
}

pub fn call(callee: &Body, inputs: &[Term]) -> Vec<Term> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.value));
    builder::with(|builder| {
        let outputs = builder.closure.inline(callee, &inputs).into_iter();
        outputs.map(|value| Term { value, ty: builder.closure.function.ty(value) }).collect()
    })
}

/// An element that is passed at each launch.
pub fn arguments(layout: &Layout, scalars: &[u64]) -> Vec<Term> {
    layout.scalar_types().zip(scalars).map(|(ty, &bits)| Term::argument(ty, bits)).collect()
}

/// Chooses between elements that are both computed.
pub fn select(condition: Term, then: &[Term], otherwise: &[Term]) -> Vec<Term> {
    then.iter()
        .zip(otherwise)
        .map(|(&then, &otherwise)| condition.select(then, otherwise))
        .collect()
}

pub fn are_equal(a: &[Term], b: &[Term]) -> Term {
    a.iter()
        .zip(b)
        .map(|(a, &b)| a.eq(b))
        .reduce(|all, next| all & next)
        .unwrap_or_else(|| Term::flag(true))
}

pub fn zeros(types: impl Iterator<Item = Ty>) -> Vec<Term> {
    types.map(|ty| Term::constant(ty, 0)).collect()
}

/// As `select`, where `then` must not run unless it is chosen.
pub fn branch(condition: Term, then: &dyn Fn() -> Vec<Term>, otherwise: &[Term]) -> Vec<Term> {
    let variables = Vec::from_iter(otherwise.iter().copied().map(Var::new));
    when(condition, || variables.iter().zip(then()).for_each(|(var, term)| var.set(term)));
    variables.into_iter().map(Var::get).collect()
}

/// The length, which need not be known before the launch.
pub fn len_of(collection: &Handle) -> Term {
    if collection.length.is_static {
        return Term::count(collection.length.expected);
    }
    let table = builder::with(|builder| {
        builder.closure.tables.push(collection.edge());
        builder.closure.tables.len() - 1
    });
    Term::param(Ty::USIZE, Param::LengthOf { table })
}

/// A collection that is read or written at indices which the caller knows to be in range.
pub struct Table(pub(super) Sequence);

impl Table {
    pub fn of(collection: &Handle) -> Table {
        Table(Sequence::of_table(collection, &collection.layout, false))
    }

    /// The next destination of an `Operation::Write`, which come before any other table.
    pub fn destination(layout: &Layout) -> Table {
        Table(Sequence::of_destination(layout))
    }

    pub fn len(&self) -> Term {
        self.0.len
    }

    pub fn get(&self, index: Term) -> Vec<Term> {
        self.0.cells_at(index).into_iter().map(Cell::load).collect()
    }

    /// The scalar at an offset in the first column.
    pub fn scalar(&self, offset: Term) -> Term {
        Cell { dynamic: Some(offset), ..self.0.first[0].0 }.load()
    }

    pub fn set(&self, index: Term, element: &[Term]) {
        self.0.cells_at(index).into_iter().zip(element).for_each(|(cell, &term)| cell.store(term));
    }

    /// Applies an operation to an element of one scalar, and gives its old value.
    pub fn atomic(&self, op: AtomicOp, index: Term, operand @ Term { value, ty }: Term) -> Term {
        match self.0.cells_at(index)[..] {
            [cell @ Cell { target: Target::Buffer(buffer), .. }] => {
                push(ty, Inst::Atomic { op, buffer, offset: cell.full_offset(), value })
            }
            _ => operand,
        }
    }
}

impl Term {
    /// An integer of any type as an index, with a fault unless it is below `len`.
    pub fn checked_index(self, len: Term) -> Term {
        let wide = self.cast(if self.ty.size() > Ty::USIZE.size() { Ty::U64 } else { Ty::USIZE });
        super::sequence::check_index(wide, len.cast(wide.ty));
        wide.cast(Ty::USIZE)
    }

    /// Divides an index by multiplying with a reciprocal, since a GPU takes about a hundred
    /// instructions to divide 64-bit integers. The method is Granlund and Montgomery's, for
    /// dividends up to `isize::MAX`. A divisor of 0 is taken as 1.
    pub fn div_rem(self, divisor: usize) -> [Term; 2] {
        let divisor = divisor.clamp(1, isize::MAX as usize);
        let shift = divisor.next_power_of_two().ilog2();
        let multiplier = (1u128 << (usize::BITS - 1 + shift)).div_ceil(divisor as u128);
        let high = (self + self).binary(Op::MulHigh, Term::count(multiplier as usize));
        let quotient = high >> Term::argument(Ty::U32, shift.into());
        [quotient, self - quotient * Term::count(divisor)]
    }
}
