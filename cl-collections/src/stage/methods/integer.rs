//! Arithmetic methods of integers.

use cl_collections_macros::builtin;

use super::option::{expect, option, result};
use crate::error::FaultKind;
use crate::ir::{Op, Ty};
use crate::stage::operator::check_division;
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
        self.wrapping_pow(exponent)
    }

    pub fn unsigned_abs(self) -> Val<T::Unsigned> {
        self.abs().cast()
    }

    pub fn abs_diff(self, other: impl Staged<Elem = T>) -> Val<T::Unsigned> {
        let (a, b) = (self.term(), other.pack().term());
        Val::from_number(a.binary(Op::Max, b) - a.binary(Op::Min, b))
    }

    pub fn is_positive(self) -> Val<bool> {
        let x = self.term();
        Val::from_term(x.like(0).lt(x))
    }

    pub fn is_negative(self) -> Val<bool> {
        Val::from_term(self.term().is_below_zero())
    }

    pub fn div_ceil(self, divisor: impl Staged<Elem = T>) -> Self {
        let (a, b) = (self.term(), divisor.pack().term());
        check_division(a, b);
        let rounds_up = !(a % b).is(0) & !(a ^ b).is_below_zero();
        Val::from_term(a / b + rounds_up)
    }

    pub fn is_multiple_of(self, divisor: impl Staged<Elem = T>) -> Val<bool> {
        let (a, b) = (self.term().abs().unsigned(), divisor.pack().term().abs().unsigned());
        Val::from_term(b.is(0).select(a, a % or_one(b)).is(0))
    }

    pub fn next_multiple_of(self, step: impl Staged<Elem = T>) -> Self {
        let (x, step) = (self.term().unsigned(), step.pack().term().unsigned());
        check_division(x, step);
        Val::from_number(x + gap_to_multiple(x, step))
    }

    pub fn checked_next_multiple_of(self, step: impl Staged<Elem = T>) -> Val<Option<T>> {
        let (x, step) = (self.term().unsigned(), step.pack().term().unsigned());
        let next = x + gap_to_multiple(x, or_one(step));
        option(!step.is(0) & x.le(next), Val::from_number(next))
    }

    pub fn checked_isqrt(self) -> Val<Option<T>> {
        let x = self.term();
        option(!x.is_below_zero(), Val::from_number(square_root(x.unsigned())))
    }

    pub fn isqrt(self) -> Self {
        expect(self.checked_isqrt(), FaultKind::InvalidArgument)
    }

    pub fn checked_ilog2(self) -> Val<Option<u32>> {
        let highest_bit = Val::constant(&(T::TY.bits() - 1)) - self.leading_zeros();
        option(self.is_positive().term(), highest_bit)
    }

    pub fn checked_ilog10(self) -> Val<Option<u32>> {
        logarithm(self.term(), Term::constant(T::TY, 10))
    }

    pub fn checked_ilog(self, base: impl Staged<Elem = T>) -> Val<Option<u32>> {
        logarithm(self.term(), base.pack().term())
    }

    pub fn ilog2(self) -> Val<u32> {
        expect(self.checked_ilog2(), FaultKind::InvalidArgument)
    }

    pub fn ilog10(self) -> Val<u32> {
        expect(self.checked_ilog10(), FaultKind::InvalidArgument)
    }

    pub fn ilog(self, base: impl Staged<Elem = T>) -> Val<u32> {
        expect(self.checked_ilog(base), FaultKind::InvalidArgument)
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

    fn min_value() -> Self {
        Val::constant(&T::min_value())
    }

    fn max_value() -> Self {
        Val::constant(&T::max_value())
    }
}
