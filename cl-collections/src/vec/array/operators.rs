//! Arithmetic on arrays, as that of their elements.

use std::ops;

use half::f16;

use super::CLArray;
use crate::stage::expansion::{Binary, Unary, closed, op};
use crate::stage::{Element, Staged, as_if_bare};
use crate::vec::CLScalar;
use crate::vec::operators::operator;

macro_rules! binary_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        binary_operators!(@right [, const E: usize] $trait $method, $assign $assign_method: CLArray<T, E>, |a, b| {
            a.zip(b).map(|(a, b)| as_if_bare(|| closed::<op::$trait, T>(a.pack(), b.pack())))
        });
        binary_operators!(@right [, const E: usize] $trait $method, $assign $assign_method: &CLArray<T, E>, |a, b| {
            a.zip(b).map(|(a, b)| as_if_bare(|| closed::<op::$trait, T>(a.pack(), b.pack())))
        });
        binary_operators!(@right [] $trait $method, $assign $assign_method: T, |a, b| {
            a.with(ops::$trait::<T>::$method(&a.flat, *b))
        });
        binary_operators!(@right [] $trait $method, $assign $assign_method: CLScalar<T>, |a, b| {
            a.with(ops::$trait::<&CLScalar<T>>::$method(&a.flat, b))
        });
        binary_operators!(@right [] $trait $method, $assign $assign_method: &CLScalar<T>, |a, b| {
            a.with(ops::$trait::<&CLScalar<T>>::$method(&a.flat, b))
        });
        binary_operators!(@scalar $trait $method: CLScalar<T>, &CLScalar<T>);
        binary_operators!(@left $trait $method: u8 i8 u16 i16 u32 i32 u64 i64 usize isize f16 f32 f64);
    )*};

    (@right [$($more:tt)*] $trait:ident $method:ident, $assign:ident $assign_method:ident: $right:ty,
        |$a:ident, $b:ident| $body:expr) => {
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>, const D: usize $($more)*]
            $trait $method for CLArray<T, D>, $right => CLArray<T, D>, |$a, $b| $body);
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>, const D: usize $($more)*]
            $trait $method for &CLArray<T, D>, $right => CLArray<T, D>, |$a, $b| $body);

        impl<T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>, const D: usize $($more)*>
            ops::$assign<$right> for CLArray<T, D>
        {
            #[track_caller]
            fn $assign_method(&mut self, other: $right) {
                *self = ops::$trait::$method(&*self, other);
            }
        }
    };

    (@scalar $trait:ident $method:ident: $($left:ty),*) => {$(
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>, const D: usize]
            $trait $method for $left, CLArray<T, D> => CLArray<T, D>,
            |a, b| b.map(|b| as_if_bare(|| closed::<op::$trait, T>(a.staged(), b.pack()))));
        operator!([T: Element + ops::$trait<Output = T> + Binary<op::$trait, T>, const D: usize]
            $trait $method for $left, &CLArray<T, D> => CLArray<T, D>,
            |a, b| b.map(|b| as_if_bare(|| closed::<op::$trait, T>(a.staged(), b.pack()))));
    )*};

    (@left $trait:ident $method:ident: $($number:ty)*) => {$(
        operator!([const D: usize] $trait $method for $number, CLArray<$number, D> => CLArray<$number, D>,
            |a, b| b.map(|b| ops::$trait::$method(*a, b)));
        operator!([const D: usize] $trait $method for $number, &CLArray<$number, D> => CLArray<$number, D>,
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
    ($($operand:ty),*) => {$(
        impl<T: Element + ops::Neg<Output = T> + Unary<op::Neg>, const D: usize> ops::Neg for $operand {
            type Output = CLArray<T, D>;

            #[track_caller]
            fn neg(self) -> CLArray<T, D> {
                self.with(-&self.flat)
            }
        }
    )*};
}

negation!(CLArray<T, D>, &CLArray<T, D>);
