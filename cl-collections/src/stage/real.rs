//! The methods of floats on vectors, which apply them to each component.

use std::ops;

use half::f16;

use super::value::Untyped;
use super::vector::Ring;
use super::{Element, Float, Num, Val};

/// Hands `$then!` the methods that give a float, with their further operands, and those that give a `bool`.
macro_rules! real_methods {
    ($then:ident $($arguments:tt)*) => {
        $then! {
            [$($arguments)*]
            [
                abs() acos() acosh() asin() asinh() atan() atan2(other) atanh() cbrt() ceil()
                clamp(min, max) copysign(sign) cos() cosh() div_euclid(divisor) erf() erfc() exp()
                exp2() exp_m1() floor() fract() hypot(other) ln() ln_1p() log(base) log10() log2()
                max(other) midpoint(other) min(other) mul_add(factor, addend) next_down() next_up()
                powf(exponent) recip() rem_euclid(divisor) round() round_ties_even() signum() sin()
                sinh() sqrt() tan() tanh() to_degrees() to_radians() trunc()
            ]
            [is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive is_subnormal]
        }
    };
}
pub(super) use real_methods;

/// The methods of std's floats that `num_traits` or std itself lacks, for generic ones.
mod generic {
    use super::{Float, Num, f16};

    macro_rules! through_std {
        ($($method:ident($($operand:ident)?))*) => {$(
            pub fn $method<T: Float>(x: T $(, $operand: T)?) -> T {
                match size_of::<T>() {
                    8 => x.cast::<f64>().$method($($operand.cast())?).cast(),
                    _ => x.cast::<f32>().$method($($operand.cast())?).cast(),
                }
            }
        )*};
    }
    through_std!(div_euclid(divisor) rem_euclid(divisor) midpoint(other) round_ties_even());

    pub fn next_up<T: Float>(x: T) -> T {
        match (size_of::<T>(), x.cast::<f16>().to_bits()) {
            (8, _) => x.cast::<f64>().next_up().cast(),
            (4, _) => x.cast::<f32>().next_up().cast(),
            _ if x.is_nan() || x == T::infinity() => x,
            (_, 0x8000) => f16::MIN_POSITIVE_SUBNORMAL.cast(),
            (_, bits) => f16::from_bits(if bits < 0x8000 { bits + 1 } else { bits - 1 }).cast(),
        }
    }

    pub fn next_down<T: Float>(x: T) -> T {
        -next_up(-x)
    }
}

macro_rules! plain {
    (div_euclid $($all:tt)*) => { generic::div_euclid $($all)* };
    (rem_euclid $($all:tt)*) => { generic::rem_euclid $($all)* };
    (midpoint $($all:tt)*) => { generic::midpoint $($all)* };
    (round_ties_even $($all:tt)*) => { generic::round_ties_even $($all)* };
    (next_up $($all:tt)*) => { generic::next_up $($all)* };
    (next_down $($all:tt)*) => { generic::next_down $($all)* };
    (erf $($all:tt)*) => { Float::erf $($all)* };
    (erfc $($all:tt)*) => { Float::erfc $($all)* };
    ($method:ident $($all:tt)*) => { num_traits::Float::$method $($all)* };
}

macro_rules! real {
    ([] [$($method:ident($($operand:ident),*))*] [$($test:ident)*]) => {
        /// A float, plain or symbolic.
        pub trait Real: Ring + ops::Div<Output = Self> {
            type Flag;

            $(fn $method(self $(, $operand: Self)*) -> Self;)*
            $(fn $test(self) -> Self::Flag;)*
            fn powi(self, exponent: i32) -> Self;
        }

        impl<T: Float> Real for T {
            type Flag = bool;

            $(fn $method(self $(, $operand: Self)*) -> Self {
                plain!($method(self $(, $operand)*))
            })*
            $(fn $test(self) -> bool {
                plain!($test(self))
            })*
            fn powi(self, exponent: i32) -> Self {
                plain!(powi(self, exponent))
            }
        }

        impl<T: Float> Real for Val<T> {
            type Flag = Val<bool>;

            $(fn $method(self $(, $operand: Self)*) -> Self {
                Self::$method(self $(, $operand)*)
            })*
            $(fn $test(self) -> Val<bool> {
                Self::$test(self)
            })*
            fn powi(self, exponent: i32) -> Self {
                Self::powi(self, exponent)
            }
        }
    };
}
real_methods!(real);

/// The methods of one type of vector.
macro_rules! by_component {
    ([$vector:ident $width:literal] [$($method:ident($($operand:ident),*))*] [$($test:ident)*]) => {
        impl<T: Real> $vector<T> {
            $(
                #[doc = concat!("`", stringify!($method), "` of each component.")]
                pub fn $method(self $(, $operand: Self)*) -> Self {
                    let of = |at: usize| self.to_array()[at].$method($($operand.to_array()[at]),*);
                    Self::from_array(std::array::from_fn(of))
                }
            )*
            $(
                #[doc = concat!("`", stringify!($test), "` of each component.")]
                pub fn $test(self) -> [T::Flag; $width] {
                    self.to_array().map(T::$test)
                }
            )*

            /// `powi` of each component.
            pub fn powi(self, exponent: i32) -> Self {
                Self::from_array(self.to_array().map(|x| x.powi(exponent)))
            }

            /// The sines and the cosines of the components.
            pub fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
        }

        impl<T: Float> Components for $vector<T> {
            type Component = T;
            type Flags = [bool; $width];
        }
    };
}
pub(super) use by_component;

/// A vector of floats.
pub trait Components: Element {
    type Component: Float;
    type Flags: Element;
}

fn each<V: Components, R>(of: &dyn Fn(usize) -> Untyped) -> Val<R> {
    Val::concat(&Vec::from_iter((0..V::SCALARS).map(of)))
}

fn component<V: Components>(vector: Val<V>, at: usize) -> Val<V::Component> {
    vector.part(at)
}

macro_rules! vector_for {
    ($_operand:ident) => { Val<Self> };
}

macro_rules! twins {
    ([] [$($method:ident($($operand:ident),*))*] [$($test:ident)*]) => {
        #[cl_collections_macros::builtin_twins]
        pub trait ComponentTwins: Components {
            $(fn $method(&self) -> fn((Val<Self>, $(vector_for!($operand),)*)) -> Val<Self> {
                |(x, $($operand,)*)| each::<Self, _>(&|at| component(x, at).$method($(component($operand, at)),*).untyped())
            })*
            $(fn $test(&self) -> fn((Val<Self>,)) -> Val<Self::Flags> {
                |(x,)| each::<Self, _>(&|at| component(x, at).$test().untyped())
            })*

            fn powi(&self) -> fn((Val<Self>, Val<i32>)) -> Val<Self> {
                |(x, exponent)| each::<Self, _>(&|at| component(x, at).powi(exponent).untyped())
            }

            fn sin_cos(&self) -> fn((Val<Self>,)) -> Val<(Self, Self)> {
                |(x,)| Val::concat(&[Val::sin, Val::cos].map(|f| each::<Self, _>(&|at| f(component(x, at)).untyped())))
            }
        }
    };
}
real_methods!(twins);

impl<V: Components> ComponentTwins for V {}
