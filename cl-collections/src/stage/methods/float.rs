//! Methods of floats.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::num::FpCategory;

use cl_collections_macros::builtin;
use half::f16;

use super::number::{ordering, power};
use crate::ir::{Inst, Math, Op, Ty, math_table};
use crate::stage::builder::push;
use crate::stage::control::select;
use crate::stage::key::ordered_bits;
use crate::stage::term::Term;
use crate::stage::{Float, Staged, Val};

macro_rules! math_methods {
    ($($name:ident: $method:ident($($other:ident)?), $_exact:literal, $_fast:expr, $_host:expr;)*) => {
        #[builtin(MathTwins)]
        impl<T: Float> Val<T> {$(
            pub fn $method(self $(, $other: impl Staged<Elem = T>)?) -> Self {
                let operands = [self.number() $(, $other.pack().number())?];
                let (first, last) = (operands[0], operands[operands.len() - 1]);
                Val::from_number(first.binary(Op::Math(Math::$name), last))
            }
        )*}
    };
}
math_table!(math_methods);

impl<T: Float> Val<T> {
    fn mapped(self, f: impl FnOnce(Term) -> Term) -> Self {
        Val::from_number(f(self.number()))
    }

    /// Multiplies by a constant that std rounds once for each width.
    fn scaled(self, for_f32: f32, for_f64: f64) -> Self {
        self.mapped(|x| x * x.like_float(if x.ty == Ty::F32 { for_f32.into() } else { for_f64 }))
    }

    /// The bits without the sign. Classifying these works where denormals are flushed.
    fn magnitude(self) -> Term {
        let bits = self.term().unsigned();
        bits & Term::constant(bits.ty, bits.ty.mask() >> 1)
    }
}

fn bits_of<T: Float>(value: T) -> Term {
    Term::constant(T::TY.unsigned(), value.to_raw())
}

#[builtin(FloatTwins)]
impl<T: Float> Val<T> {
    pub fn floor(self) -> Self {
        self.mapped(|x| x.unary(Op::Floor))
    }

    pub fn ceil(self) -> Self {
        self.mapped(|x| x.unary(Op::Ceil))
    }

    pub fn trunc(self) -> Self {
        self.mapped(|x| x.unary(Op::Trunc))
    }

    pub fn round(self) -> Self {
        self.mapped(|x| x.unary(Op::Round))
    }

    pub fn round_ties_even(self) -> Self {
        self.mapped(|x| x.unary(Op::RoundTiesEven))
    }

    pub fn fract(self) -> Self {
        self.mapped(|x| x - x.unary(Op::Trunc))
    }

    pub fn sqrt(self) -> Self {
        self.mapped(|x| x.unary(Op::Sqrt))
    }

    pub fn recip(self) -> Self {
        self.mapped(|x| x.like(1) / x)
    }

    pub fn copysign(self, sign: impl Staged<Elem = T>) -> Self {
        self.mapped(|x| x.binary(Op::CopySign, sign.pack().number()))
    }

    pub fn mul_add(self, factor: impl Staged<Elem = T>, addend: impl Staged<Elem = T>) -> Self {
        let operands = [self, factor.pack(), addend.pack()].map(Val::number);
        let inst = Inst::Apply(Op::MulAdd, operands.map(|operand| operand.value));
        Val::from_number(push(operands[0].ty, inst))
    }

    pub fn powi(self, exponent: impl Staged<Elem = i32>) -> Self {
        let (x, exponent) = (self.number(), exponent.pack().term());
        let raise = |magnitude| power([x], magnitude, [x.like(1)], |[a], [b]| [a * b])[0];
        Val::from_number(match exponent.as_constant().map(|bits| bits as i32) {
            Some(known) => {
                let raised = raise(Term::constant(Ty::U32, known.unsigned_abs().into()));
                if known < 0 { x.like(1) / raised } else { raised }
            }
            None => {
                let raised = raise(exponent.abs().unsigned());
                exponent.is_below_zero().select(x.like(1) / raised, raised)
            }
        })
    }

    pub fn log(self, base: impl Staged<Elem = T>) -> Self {
        let ln = |x: Term| x.unary(Op::Math(Math::Ln));
        self.mapped(|x| ln(x) / ln(base.pack().number()))
    }

    pub fn sin_cos(self) -> Val<(T, T)> {
        (self.sin(), self.cos()).pack()
    }

    pub fn to_degrees(self) -> Self {
        self.scaled(1f32.to_degrees(), 1f64.to_degrees())
    }

    pub fn to_radians(self) -> Self {
        self.scaled(1f32.to_radians(), 1f64.to_radians())
    }

    pub fn to_bits(self) -> Val<T::Unsigned> {
        Val::from_term(self.term().unsigned())
    }

    pub fn from_bits(bits: impl Staged<Elem = T::Unsigned>) -> Self {
        Val::from_term(bits.pack().term().bitcast(T::TY))
    }

    pub fn is_nan(self) -> Val<bool> {
        Val::from_term(bits_of(T::infinity()).lt(self.magnitude()))
    }

    pub fn is_infinite(self) -> Val<bool> {
        Val::from_term(self.magnitude().eq(bits_of(T::infinity())))
    }

    pub fn is_finite(self) -> Val<bool> {
        Val::from_term(self.magnitude().lt(bits_of(T::infinity())))
    }

    pub fn is_normal(self) -> Val<bool> {
        let is_large_enough = bits_of(T::min_positive_value()).le(self.magnitude());
        Val::from_term(is_large_enough & self.is_finite().term())
    }

    pub fn is_subnormal(self) -> Val<bool> {
        let magnitude = self.magnitude();
        Val::from_term(!magnitude.is(0) & magnitude.lt(bits_of(T::min_positive_value())))
    }

    fn classify(self) -> Val<FpCategory> {
        let cases = [
            (self.is_nan(), FpCategory::Nan),
            (self.is_infinite(), FpCategory::Infinite),
            (self.is_normal(), FpCategory::Normal),
            (self.is_subnormal(), FpCategory::Subnormal),
        ];
        let zero = Val::constant(&FpCategory::Zero);
        cases
            .into_iter()
            .fold(zero, |rest, (holds, category)| select(holds, Val::constant(&category), rest))
    }

    pub fn is_sign_positive(self) -> Val<bool> {
        Val::from_term(self.magnitude().eq(self.term().unsigned()))
    }

    pub fn is_sign_negative(self) -> Val<bool> {
        !self.is_sign_positive()
    }

    pub fn next_up(self) -> Self {
        let bits = self.term().unsigned();
        let one = bits.like(1);
        let next = self.is_sign_positive().term().select(bits + one, bits - one);
        let next = self.magnitude().is(0).select(one, next);
        let stays = self.is_nan().term() | bits.eq(bits_of(T::infinity()));
        Val::from_term(stays.select(bits, next).bitcast(T::TY))
    }

    pub fn next_down(self) -> Self {
        -(-self).next_up()
    }

    #[receiver(Ref)]
    pub fn total_cmp(self, other: impl Borrow<Val<T>>) -> Val<Ordering> {
        ordering(ordered_bits(self), ordered_bits(*other.borrow()))
    }
}

#[builtin(HalfTwins)]
impl Val<f16> {
    pub fn to_f32(self) -> Val<f32> {
        self.cast()
    }

    pub fn to_f64(self) -> Val<f64> {
        self.cast()
    }

    fn from_f32(value: Val<f32>) -> Self {
        value.cast()
    }

    fn from_f64(value: Val<f64>) -> Self {
        value.cast()
    }
}
