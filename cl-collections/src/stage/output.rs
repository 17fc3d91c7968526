//! The collections that `for_each` writes, and atomics on their elements.

use super::builder::{self, Claim, Leaf, Sequence, Target, Term, push};
use super::control::At;
use super::methods::option::result;
use super::sequence::{Lookup, index};
use super::term::{Var, forever};
use super::value::Untyped;
use super::{Int, Num, Output, Shaped, Val};
use crate::ir::{AtomicOp, BufferSlot, BufferType, ColumnType, Inst, Layout, Op, Ty};

/// The next collection to write, for the element of the input at `index`.
pub fn output(layout: &Layout, index: Val<usize>) -> Untyped {
    let (mut sequence, scalars) = (Sequence::of_destination(layout), layout.scalars.len());
    if scalars > 1 {
        // The owners are one more column, past the element's own.
        let owners = builder::with(|builder| {
            let buffers = &mut builder.closure.buffers;
            let last = *buffers.last()?;
            let column = ColumnType { ty: Ty::U32, width: 1 };
            let ty = BufferType { column, writable: true };
            buffers.push(BufferSlot { column: last.column + 1, ty, ..last });
            Some(buffers.len() as u32 - 1)
        });
        // A claimant is not 0, and differs between work-items.
        let low = index.term().cast(Ty::U32);
        let (claimant, index) = ((low & low.like(i32::MAX.into())) + low.like(1), Term::index(0));
        for (cell, _) in &mut sequence.first {
            cell.claim = owners.map(|owners| Claim { owners, claimant, index, scalars });
        }
    }
    sequence.register()
}

#[diagnostic::on_unimplemented(
    message = "cannot change an element of `{Self}`",
    label = "not mutable",
    note = "declare the array with `let mut`, or pass the collection to `for_each` as an output"
)]
pub trait Writable {}

#[diagnostic::do_not_recommend]
impl<T> Writable for Output<T> {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> Writable for Shaped<Output<T>, D> {}

pub fn writable<T: Writable>(output: Val<T>) -> Val<T> {
    output
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic operations",
    note = "use an integer or a float of 32 or 64 bits"
)]
pub trait AtomicNum: Num {}

macro_rules! atomic_numbers {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl AtomicNum for $ty {}
    )*};
}
atomic_numbers!(u32, i32, u64, i64, usize, isize, f32, f64);

pub struct Atomic<T>(Val<T>);

pub fn atomic<S: Lookup<I, Found: AtomicNum>, I>(
    at: At,
    output: Val<S>,
    position: Val<I>,
) -> Atomic<S::Found> {
    Atomic(index(at, output, position))
}

/// Gives the old value. A variable is one element's own, so there it is a plain update.
fn atomically(place: Untyped, op: AtomicOp, operand: Term) -> Term {
    let Some(&[Leaf::Cell(cell)]) = place.own_leaves().as_deref() else {
        builder::refuse("it changes an array that is not mutable; use `let mut`");
        return operand;
    };
    if let (Target::Buffer(buffer), true) = (cell.target, cell.is_writable()) {
        let (offset, value) = (cell.full_offset(), operand.value);
        return push(operand.ty, Inst::Atomic { op, buffer, offset, value });
    }
    let old = cell.load().bitcast(operand.ty);
    let new = match op {
        AtomicOp::Add | AtomicOp::Peek => old + operand,
        AtomicOp::Min => old.min(operand),
        AtomicOp::Max => old.binary(Op::Max, operand),
        AtomicOp::And => old & operand,
        AtomicOp::Or => old | operand,
        AtomicOp::Xor => old ^ operand,
        AtomicOp::CompareExchange(value) => old.eq(Term { value, ..old }).select(operand, old),
    };
    cell.store(new.bitcast(cell.ty));
    old
}

impl<T: Num> Atomic<T> {
    fn apply(&self, op: AtomicOp, operand: Term) -> Term {
        atomically(self.0.untyped(), op, operand)
    }

    /// Exchanges the bits until that succeeds.
    fn exchange(&self, new: &dyn Fn(Term) -> Term) -> Val<T> {
        let guess = Var::new(self.load().term().unsigned());
        forever(|done| {
            let old = guess.get();
            let new = new(old.bitcast(T::TY)).unsigned();
            done.exit_if(new.eq(old));
            let found = self.apply(AtomicOp::CompareExchange(old.value), new);
            done.exit_if(found.eq(old));
            guess.set(found);
        });
        Val::from_term(guess.get().bitcast(T::TY))
    }

    /// Floats have no atomic minimum or maximum.
    fn update(&self, atomic_op: AtomicOp, op: Op, operand: Term) -> Val<T> {
        match T::TY.is_float() && atomic_op != AtomicOp::Add {
            true => self.exchange(&|old| old.binary(op, operand)),
            false => Val::from_term(self.apply(atomic_op, operand)),
        }
    }

    pub fn load(&self) -> Val<T> {
        Val::from_term(
            self.apply(AtomicOp::Add, Term::constant(T::TY.unsigned(), 0)).bitcast(T::TY),
        )
    }

    pub fn swap(self, value: Val<T>) -> Val<T> {
        let value = value.term();
        self.exchange(&|_| value)
    }

    pub fn store(self, value: Val<T>) -> Val<()> {
        self.swap(value);
        Val::concat(&[])
    }

    pub fn fetch_add(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Add, Op::Add, value.term())
    }

    pub fn fetch_sub(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Add, Op::Add, -value.term())
    }

    pub fn fetch_min(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Min, Op::Min, value.term())
    }

    pub fn fetch_max(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Max, Op::Max, value.term())
    }
}

impl<T: Int> Atomic<T> {
    pub fn fetch_and(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::And, Op::And, value.term())
    }

    pub fn fetch_or(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Or, Op::Or, value.term())
    }

    pub fn fetch_xor(self, value: Val<T>) -> Val<T> {
        self.update(AtomicOp::Xor, Op::Xor, value.term())
    }

    pub fn compare_exchange(self, current: Val<T>, new: Val<T>) -> Val<Result<T, T>> {
        let current = current.term();
        let found = self.apply(AtomicOp::CompareExchange(current.value), new.term());
        result(Val::from_term(found.eq(current)), Val::from_term(found), Val::from_term(found))
    }
}
