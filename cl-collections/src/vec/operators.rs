//! Arithmetic between collections, and with scalars. Each operator is a map.

use std::ops;

use half::f16;

use super::CLVec;
use crate::stage::expansion::{Binary, Unary, closed, negated, op};
use crate::stage::{Element, Staged, Val};

/// One `impl` of `$trait`, whose body sees both operands as references.
macro_rules! operator {
    ([$($generics:tt)*] $trait:ident $method:ident for $left:ty, $right:ty => $element:ty,
        |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = CLVec<$element>;

            #[track_caller]
            fn $method(self, other: $right) -> CLVec<$element> {
                let ($a, $b) = (&self, &other);
                $body
            }
        }
    };
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        binary_operators!(@right $trait $method, $assign $assign_method: CLVec<T>, |a, b| {
            a.zip_eq(b).map(|(a, b)| closed::<op::$trait, T>(a.pack(), b.pack()))
        });
        binary_operators!(@right $trait $method, $assign $assign_method: &CLVec<T>, |a, b| {
            a.zip_eq(b).map(|(a, b)| closed::<op::$trait, T>(a.pack(), b.pack()))
        });
        binary_operators!(@right $trait $method, $assign $assign_method: T, |a, b| {
            a.map(|a| closed::<op::$trait, T>(a.pack(), Val::argument(b)))
        });
        binary_operators!(@left $trait $method: u8 i8 u16 i16 u32 i32 u64 i64 usize isize f16 f32 f64);
    )*};

    (@right $trait:ident $method:ident, $assign:ident $assign_method:ident: $right:ty,
        |$a:ident, $b:ident| $body:expr) => {
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>]
            $trait $method for CLVec<T>, $right => T, |$a, $b| $body);
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>]
            $trait $method for &CLVec<T>, $right => T, |$a, $b| $body);

        impl<T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>> ops::$assign<$right>
            for CLVec<T>
        {
            #[track_caller]
            fn $assign_method(&mut self, other: $right) {
                *self = ops::$trait::$method(&*self, other);
            }
        }
    };

    (@left $trait:ident $method:ident: $($number:ty)*) => {$(
        operator!([] $trait $method for $number, CLVec<$number> => $number,
            |a, b| b.map(|b| ops::$trait::$method(*a, b)));
        operator!([] $trait $method for $number, &CLVec<$number> => $number,
            |a, b| b.map(|b| ops::$trait::$method(*a, b)));
    )*};
}

binary_operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
}

impl<T: Element + ops::Neg<Output = T> + Unary<op::Neg>> ops::Neg for &CLVec<T> {
    type Output = CLVec<T>;

    #[track_caller]
    fn neg(self) -> CLVec<T> {
        self.map(|element| negated(element.pack()))
    }
}

impl<T: Element + ops::Neg<Output = T> + Unary<op::Neg>> ops::Neg for CLVec<T> {
    type Output = CLVec<T>;

    #[track_caller]
    fn neg(self) -> CLVec<T> {
        -&self
    }
}
