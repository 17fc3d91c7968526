//! Untyped scalar expressions, and the control flow that built-in methods are written with.

use std::ops;

pub use super::builder::Term;
use super::builder::{self, push, statement};
use crate::error::FaultKind;
use crate::ir::{Inst, Message, Op, Param, Site, Ty, Value};

impl Term {
    pub fn constant(ty: Ty, bits: u64) -> Term {
        push(ty, Inst::Const(bits & ty.mask()))
    }

    pub fn index(index: usize) -> Term {
        Term::constant(Ty::USIZE, index as u64)
    }

    pub fn flag(value: bool) -> Term {
        Term::constant(Ty::Bool, value.into())
    }

    pub fn param(ty: Ty, param: Param) -> Term {
        let slot = builder::with(|builder| {
            builder.closure.params.push(param);
            builder.closure.params.len() as u32 - 1
        });
        push(ty, Inst::Param(slot))
    }

    /// A value that is passed at each launch, so that another one compiles nothing.
    pub fn argument(ty: Ty, bits: u64) -> Term {
        Term::param(ty, Param::Bits(bits & ty.mask()))
    }

    pub fn count(count: usize) -> Term {
        Term::argument(Ty::USIZE, count as u64)
    }

    /// A constant of this term's type.
    pub fn like(self, number: i64) -> Term {
        match self.ty.is_float() {
            true => self.like_float(number as f64),
            false => Term::constant(self.ty, number as u64),
        }
    }

    pub fn like_float(self, number: f64) -> Term {
        match self.ty {
            Ty::F32 => Term::constant(Ty::F32, (number as f32).to_bits().into()),
            _ => Term::constant(Ty::F64, number.to_bits()),
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        builder::with(|builder| builder.closure.function.constant(self.value))
    }

    /// The bits, if they are known before the kernel runs.
    pub fn as_known(self) -> Option<u64> {
        builder::with(|builder| match builder.closure.function.body.get(self.value.index())?.1 {
            Inst::Const(bits) => Some(bits),
            Inst::Param(slot) => match builder.closure.params[slot as usize] {
                Param::Bits(bits) => Some(bits),
                Param::LengthOf { .. } => None,
            },
            _ => None,
        })
    }

    pub fn convert(self, op: Op, ty: Ty) -> Term {
        push(ty, Inst::Apply(op, [self.value; 3]))
    }

    pub fn unary(self, op: Op) -> Term {
        self.convert(op, self.ty)
    }

    pub fn binary(self, op: Op, other: Term) -> Term {
        push(self.ty, Inst::Apply(op, [self.value, other.value, self.value]))
    }

    pub fn min(self, other: Term) -> Term {
        self.binary(Op::Min, other)
    }

    pub fn cast(self, ty: Ty) -> Term {
        match self.as_constant() {
            _ if ty == self.ty => self,
            Some(bits) if !ty.is_float() && !self.ty.is_float() => {
                Term::constant(ty, self.ty.integer(bits) as u64)
            }
            _ => self.convert(Op::Cast, ty),
        }
    }

    pub fn bitcast(self, ty: Ty) -> Term {
        if ty == self.ty { self } else { self.convert(Op::Bitcast, ty) }
    }

    pub fn unsigned(self) -> Term {
        self.bitcast(self.ty.unsigned())
    }

    fn compare(self, op: Op, other: Term) -> Term {
        push(Ty::Bool, Inst::Apply(op, [self.value, other.value, self.value]))
    }

    pub fn eq(self, other: Term) -> Term {
        self.compare(Op::Eq, other)
    }

    pub fn ne(self, other: Term) -> Term {
        self.compare(Op::Ne, other)
    }

    pub fn lt(self, other: Term) -> Term {
        self.compare(Op::Lt, other)
    }

    pub fn le(self, other: Term) -> Term {
        self.compare(Op::Le, other)
    }

    pub fn is(self, number: i64) -> Term {
        self.eq(self.like(number))
    }

    pub fn is_below_zero(self) -> Term {
        match self.ty.is_float() || self.ty.is_signed_int() {
            true => self.lt(self.like(0)),
            false => Term::flag(false),
        }
    }

    pub fn abs(self) -> Term {
        match self.ty {
            ty if ty.is_float() => self.unary(Op::Abs),
            ty if ty.is_signed_int() => self.is_below_zero().select(-self, self),
            _ => self,
        }
    }

    pub fn select(self, then: Term, otherwise: Term) -> Term {
        push(then.ty, Inst::Apply(Op::Select, [self.value, then.value, otherwise.value]))
    }

    pub fn fault_if(self, kind: FaultKind) {
        self.fault_with(kind, Message::NONE, &[]);
    }

    pub fn fault_with(self, kind: FaultKind, message: Message, notes: &[Term]) {
        when(self, || fault(kind, message, notes));
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl ops::$trait for Term {
            type Output = Term;
            fn $method(self, other: Term) -> Term {
                self.binary(Op::$op, other.cast(self.ty))
            }
        }
    )*};
}

// `/` and `%` check nothing: their callers do.
operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr,
}

impl ops::Neg for Term {
    type Output = Term;
    fn neg(self) -> Term {
        self.unary(Op::Neg)
    }
}

impl ops::Not for Term {
    type Output = Term;
    fn not(self) -> Term {
        self.unary(Op::Not)
    }
}

/// A mutable scalar.
#[derive(Clone, Copy)]
pub struct Var(Term);

impl Var {
    pub fn new(initial: Term) -> Var {
        let variable = Var(push(initial.ty, Inst::Variable { len: 1 }));
        variable.set(initial);
        variable
    }

    pub fn get(self) -> Term {
        let (variable, offset) = (self.0.value, Term::index(0).value);
        push(self.0.ty, Inst::Get { variable, offset })
    }

    pub fn set(self, term: Term) {
        let (variable, offset) = (self.0.value, Term::index(0).value);
        statement(Inst::Set { variable, offset, value: term.value });
    }
}

/// An open loop or scope.
#[derive(Clone, Copy)]
pub struct Label(pub(crate) Value);

impl Label {
    /// Whether anything that has been staged so far leaves its block.
    pub fn is_exited(self) -> bool {
        builder::with(|it| it.closure.function.insts().any(|&inst| inst == Inst::Exit(self.0)))
    }

    pub fn exit(self) {
        statement(Inst::Exit(self.0));
    }

    pub fn exit_if(self, condition: Term) {
        when(condition, || self.exit());
    }
}

pub fn when(condition: Term, body: impl FnOnce()) {
    statement(Inst::If(condition.value));
    body();
    statement(Inst::End);
}

pub fn forever(body: impl FnOnce(Label)) {
    body(Label(statement(Inst::Loop)));
    statement(Inst::End);
}

/// Runs `body` for each index below `len`.
pub fn for_each_below(len: Term, body: &dyn Fn(Term, Label)) {
    let next = Var::new(len.like(0));
    forever(|done| {
        let index = next.get();
        done.exit_if(!index.lt(len));
        body(index, done);
        next.set(index + index.like(1));
    });
}

/// The first index below `len` that is not before, or `len`.
pub fn partition_point(len: Term, is_before: &dyn Fn(Term) -> Term) -> Term {
    let one = len.like(1);
    let (start, remaining) = (Var::new(one.like(0)), Var::new(len));
    // Every lane takes the same number of rounds, whatever it finds.
    forever(|done| {
        let (first, count) = (start.get(), remaining.get());
        done.exit_if(count.is(0));
        let half = count >> one;
        start.set(is_before(first + half).select(first + (count - half), first));
        remaining.set(half);
    });
    start.get()
}

pub fn fault(kind: FaultKind, message: Message, notes: &[Term]) {
    notes.iter().for_each(|note| _ = statement(Inst::Note(note.value)));
    let location = builder::with(|builder| builder.location);
    statement(Inst::Fault(Site { kind, location, message }));
}
