//! Arithmetic between collections, scalars and values. Each operator is a map.

use std::ops;

use half::f16;

use super::{CLScalar, CLVec};
use crate::stage::expansion::{Binary, Unary, closed, negated, op};
use crate::stage::{Element, Staged, Val, as_if_bare};

/// One `impl` of `$trait`, whose body sees both operands as references.
macro_rules! operator {
    ([$($generics:tt)*] $trait:ident $method:ident for $left:ty, $right:ty => $output:ty,
        |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = $output;

            #[track_caller]
            #[inline]
            fn $method(self, other: $right) -> $output {
                let ($a, $b) = (&self, &other);
                $body
            }
        }
    };
}

pub(super) use operator;

macro_rules! binary_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        binary_operators!(@both $trait $method, $assign $assign_method: CLVec, [CLVec<T>, &CLVec<T>], |a, b| {
            a.zip_eq(b).map(|(a, b)| as_if_bare(|| closed::<op::$trait, T>(a.pack(), b.pack())))
        });
        binary_operators!(@both $trait $method, $assign $assign_method: CLVec, [T], |a, b| {
            a.map(|a| as_if_bare(|| closed::<op::$trait, T>(a.pack(), Val::argument(b))))
        });
        binary_operators!(@both $trait $method, $assign $assign_method: CLVec, [CLScalar<T>, &CLScalar<T>], |a, b| {
            a.map(|a| as_if_bare(|| closed::<op::$trait, T>(a.pack(), b.staged())))
        });
        binary_operators!(@both $trait $method, $assign $assign_method: CLScalar, [CLScalar<T>, &CLScalar<T>], |a, b| {
            a.combined(b, closed::<op::$trait, T>)
        });
        binary_operators!(@both $trait $method, $assign $assign_method: CLScalar, [T], |a, b| {
            a.map(|a| as_if_bare(|| closed::<op::$trait, T>(a.pack(), Val::argument(b))))
        });
        binary_operators!(@plain $trait $method: CLScalar, [CLVec<T>, &CLVec<T>] => CLVec, |a, b| {
            b.map(|b| as_if_bare(|| closed::<op::$trait, T>(a.staged(), b.pack())))
        });
        binary_operators!(@left $trait $method CLVec: u8 i8 u16 i16 u32 i32 u64 i64 usize isize f16 f32 f64);
        binary_operators!(@left $trait $method CLScalar: u8 i8 u16 i16 u32 i32 u64 i64 usize isize f16 f32 f64);
    )*};

    (@plain $trait:ident $method:ident: $left:ident, [$($right:ty),*] => $output:ident,
        |$a:ident, $b:ident| $body:expr) => {$(
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>]
            $trait $method for $left<T>, $right => $output<T>, |$a, $b| $body);
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>]
            $trait $method for &$left<T>, $right => $output<T>, |$a, $b| $body);
    )*};

    (@both $trait:ident $method:ident, $assign:ident $assign_method:ident: $left:ident,
        [$($right:ty),*], |$a:ident, $b:ident| $body:expr) => {
        binary_operators!(@plain $trait $method: $left, [$($right),*] => $left, |$a, $b| $body);

        $(impl<T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>> ops::$assign<$right>
            for $left<T>
        {
            #[track_caller]
            fn $assign_method(&mut self, other: $right) {
                *self = ops::$trait::$method(&*self, other);
            }
        })*
    };

    (@left $trait:ident $method:ident $right:ident: $($number:ty)*) => {$(
        operator!([] $trait $method for $number, $right<$number> => $right<$number>,
            |a, b| b.map(|b| ops::$trait::$method(*a, b)));
        operator!([] $trait $method for $number, &$right<$number> => $right<$number>,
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

macro_rules! negation {
    ($($operand:ty => $output:ty),*) => {$(
        impl<T: Element + ops::Neg<Output = T> + Unary<op::Neg>> ops::Neg for $operand {
            type Output = $output;

            #[track_caller]
            fn neg(self) -> $output {
                self.map(|element| negated(element.pack()))
            }
        }
    )*};
}

negation!(CLVec<T> => CLVec<T>, &CLVec<T> => CLVec<T>, CLScalar<T> => CLScalar<T>, &CLScalar<T> => CLScalar<T>);
