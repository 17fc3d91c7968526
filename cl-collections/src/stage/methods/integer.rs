//! Arithmetic methods of integers.

use cl_collections_macros::builtin;

use super::option::{option, result, unwrapped};
use super::overflow;
use crate::error::FaultKind;
use crate::ir::{Op, Ty};
use crate::stage::element::{HasNoSign, HasSign};
use crate::stage::operator::{check_division, check_overflow, checked};
use crate::stage::term::{Term, Var, forever, when};
use crate::stage::{Int, Staged, Val};

/// Rounds down, and gives nothing for `x <= 0` or `base < 2`.
fn logarithm(x: Term, base: Term) -> Val<Option<u32>> {
    let is_defined = x.like(0).lt(x) & x.like(1).lt(base);
    let (rest, count) = (Var::new(x), Var::new(Term::constant(Ty::U32, 0)));
    when(is_defined, || {
        forever(|done| {
            done.exit_if(rest.get().lt(base));
            rest.set(rest.get() / base);
            count.set(count.get() + Term::flag(true));
        });
    });
    option(is_defined, Val::from_term(count.get()))
}

/// The root of an unsigned integer, found one bit at a time.
fn square_root(x: Term) -> Term {
    let (root, bit) = (Var::new(x.like(0)), Var::new(x.like(1 << (x.ty.bits() / 2 - 1))));
    forever(|done| {
        done.exit_if(bit.get().is(0));
        let guess = root.get() | bit.get();
        root.set((guess * guess).le(x).select(guess, root.get()));
        bit.set(bit.get() >> x.like(1));
    });
    root.get()
}

fn root_if_any<T: Int>(x: Term) -> Val<Option<T>> {
    option(!x.is_below_zero(), Val::from_number(square_root(x.unsigned())))
}

/// What `x` lacks to be a multiple of the unsigned, nonzero `step`.
fn gap_to_multiple(x: Term, step: Term) -> Term {
    let remainder = x % step;
    remainder.is(0).select(remainder, step - remainder)
}

fn or_one(divisor: Term) -> Term {
    divisor.is(0).select(divisor.like(1), divisor)
}

#[builtin(IntegerTwins)]
impl<T: Int> Val<T> {
    pub fn pow(self, exponent: impl Staged<Elem = u32>) -> Self {
        let exponent = exponent.pack();
        check_overflow(|| overflow::pow(self.term(), exponent.term())[1]);
        self.wrapping_pow(exponent)
    }

    pub fn unsigned_abs(self) -> Val<T::Unsigned>
    where
        T: HasSign,
    {
        Val::from_number(self.term().abs())
    }

    pub fn abs_diff(self, other: impl Staged<Elem = T>) -> Val<T::Unsigned> {
        let (a, b) = (self.term(), other.pack().term());
        Val::from_number(a.binary(Op::Max, b) - a.binary(Op::Min, b))
    }

    pub fn is_positive(self) -> Val<bool>
    where
        T: HasSign,
    {
        let x = self.term();
        Val::from_term(x.like(0).lt(x))
    }

    pub fn is_negative(self) -> Val<bool>
    where
        T: HasSign,
    {
        Val::from_term(self.term().is_below_zero())
    }

    pub fn div_ceil(self, divisor: impl Staged<Elem = T>) -> Self
    where
        T: HasNoSign,
    {
        let (a, b) = (self.term(), divisor.pack().term());
        check_division(a, b);
        Val::from_term(a / b + !(a % b).is(0))
    }

    pub fn is_multiple_of(self, divisor: impl Staged<Elem = T>) -> Val<bool>
    where
        T: HasNoSign,
    {
        let (a, b) = (self.term(), divisor.pack().term());
        Val::from_term(b.is(0).select(a, a % or_one(b)).is(0))
    }

    pub fn next_multiple_of(self, step: impl Staged<Elem = T>) -> Self
    where
        T: HasNoSign,
    {
        let (x, step) = (self.term(), step.pack().term());
        check_division(x, step);
        Val::from_term(checked(Op::Add, x, gap_to_multiple(x, step)))
    }

    pub fn checked_next_multiple_of(self, step: impl Staged<Elem = T>) -> Val<Option<T>>
    where
        T: HasNoSign,
    {
        let (x, step) = (self.term(), step.pack().term());
        let next = x + gap_to_multiple(x, or_one(step));
        option(!step.is(0) & x.le(next), Val::from_number(next))
    }

    pub fn checked_isqrt(self) -> Val<Option<T>>
    where
        T: HasSign,
    {
        root_if_any(self.term())
    }

    pub fn isqrt(self) -> Self {
        unwrapped(root_if_any(self.term()), FaultKind::InvalidArgument)
    }

    pub fn checked_ilog2(self) -> Val<Option<u32>> {
        let (x, zeros) = (self.term(), self.leading_zeros().term());
        option(x.like(0).lt(x), Val::from_term(zeros.like((T::TY.bits() - 1).into()) - zeros))
    }

    pub fn checked_ilog10(self) -> Val<Option<u32>> {
        logarithm(self.term(), Term::constant(T::TY, 10))
    }

    pub fn checked_ilog(self, base: impl Staged<Elem = T>) -> Val<Option<u32>> {
        logarithm(self.term(), base.pack().term())
    }

    pub fn ilog2(self) -> Val<u32> {
        unwrapped(self.checked_ilog2(), FaultKind::InvalidArgument)
    }

    pub fn ilog10(self) -> Val<u32> {
        unwrapped(self.checked_ilog10(), FaultKind::InvalidArgument)
    }

    pub fn ilog(self, base: impl Staged<Elem = T>) -> Val<u32> {
        unwrapped(self.checked_ilog(base), FaultKind::InvalidArgument)
    }

    /// The error says nothing, as std's does not, so it is `()`.
    fn try_from<U: Int>(value: Val<U>) -> Val<Result<T, ()>> {
        let (original, converted) = (value.term(), value.cast::<T>());
        let keeps_sign = original.is_below_zero().eq(converted.term().is_below_zero());
        let fits = keeps_sign & converted.term().cast(U::TY).eq(original);
        result(Val::from_term(fits), converted, ().pack())
    }

    fn try_into<U: Int>(self) -> Val<Result<U, ()>> {
        Val::<U>::try_from(self)
    }
}
