//! Vectors of numbers, plain and staged.

use std::ops;

use cl_collections_macros::builtin;
use half::f16;

use super::compare::Equal;
use super::element::{Arithmetic, Types};
use super::operator::{Binary, Compound, Unary, op, update};
use super::place::Mut;
use super::real::{Components, Real, by_component, real_methods};
use super::structure::Struct;
use super::value::Untyped;
use super::witness::Referent;
use super::{Element, Float, Num, Staged, Val};
use crate::element::{Plain, stored_as};

/// A number, plain or symbolic.
pub trait Ring:
    Copy + ops::Add<Output = Self> + ops::Sub<Output = Self> + ops::Mul<Output = Self>
{
    fn nought() -> Self;
}

impl<T: Num> Ring for T {
    fn nought() -> T {
        T::zero()
    }
}

impl<T: Num> Ring for Val<T> {
    fn nought() -> Self {
        Val::constant(&T::zero())
    }
}

macro_rules! operator {
    ($vector:ident [$($field:ident)*] $trait:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<T: ops::$trait<Output = T>> ops::$trait for $vector<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                $vector { $($field: self.$field.$method(other.$field)),* }
            }
        }

        impl<T: ops::$trait<Output = T> + Copy> ops::$trait<T> for $vector<T> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$method($vector::splat(other))
            }
        }

        impl<T: Num> ops::$trait<T> for $vector<Val<T>> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$method($vector::splat(other.pack()))
            }
        }

        impl<T: Copy, R> ops::$assign<R> for $vector<T>
        where
            Self: ops::$trait<R, Output = Self>,
        {
            fn $assign_method(&mut self, other: R) {
                *self = ops::$trait::$method(*self, other);
            }
        }
    };
}

macro_rules! number_times_vector {
    ($vector:ident: $($number:ty),*) => {$(
        impl ops::Mul<$vector<$number>> for $number {
            type Output = $vector<$number>;

            #[inline]
            fn mul(self, vector: $vector<$number>) -> $vector<$number> {
                vector * self
            }
        }
    )*};
}

macro_rules! vector {
    ($vector:ident, $width:literal [$($field:ident)*], $twins:ident $float_twins:ident) => {
        #[doc = concat!("A vector of ", $width, " components.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(C)]
        pub struct $vector<T> {
            $(
                #[doc = concat!("The component `", stringify!($field), "`.")]
                pub $field: T,
            )*
        }

        impl<T: Copy> $vector<T> {
            /// A vector of these components.
            #[allow(clippy::too_many_arguments)]
            pub const fn new($($field: T),*) -> Self {
                $vector { $($field),* }
            }

            /// A vector whose components are all `value`.
            pub const fn splat(value: T) -> Self {
                $vector { $($field: value),* }
            }

            /// A vector of the array's items.
            pub const fn from_array([$($field),*]: [T; $width]) -> Self {
                $vector { $($field),* }
            }

            /// The components, in order.
            pub const fn to_array(self) -> [T; $width] {
                [$(self.$field),*]
            }
        }

        impl<T: Ring> $vector<T> {
            /// The sum of the components' products, added in order.
            pub fn dot(self, other: Self) -> T {
                let [first, rest @ ..] = (self * other).to_array();
                rest.into_iter().fold(first, |sum, product| sum + product)
            }
        }

        impl<T: Real> $vector<T> {
            /// The square root of `self.dot(self)`.
            pub fn length(self) -> T {
                self.dot(self).sqrt()
            }

            /// The vector divided by its length.
            pub fn normalize(self) -> Self {
                self / self.length()
            }
        }

        real_methods!(by_component $vector $width);
        operator!($vector [$($field)*] Add add AddAssign add_assign);
        operator!($vector [$($field)*] Sub sub SubAssign sub_assign);
        operator!($vector [$($field)*] Mul mul MulAssign mul_assign);
        operator!($vector [$($field)*] Div div DivAssign div_assign);
        operator!($vector [$($field)*] Rem rem RemAssign rem_assign);
        number_times_vector!($vector: u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64);

        impl<T: ops::Neg<Output = T>> ops::Neg for $vector<T> {
            type Output = Self;

            fn neg(self) -> Self {
                $vector { $($field: -self.$field),* }
            }
        }

        stored_as!([T: Num] $vector<T> as [T; $width]:
            |vector| vector.to_array(), |array| $vector::from_array(array),
            fields |name| [$(stringify!($field)),*].iter().position(|field| *field == name));

        impl<T: Num> Element for $vector<T> {
            type Sym = $vector<Val<T>>;
            type InRust = Self;

            fn unpack(value: Val<Self>) -> Self::Sym {
                $vector::from_array(<[T; $width]>::unpack(value.retype()))
            }
        }

        impl<T: Num> Staged for $vector<Val<T>> {
            type Elem = $vector<T>;

            fn pack(self) -> Val<$vector<T>> {
                self.to_array().pack().retype()
            }
        }

        impl<T: Num> Arithmetic for $vector<T> {
            fn computed_types(types: &mut Types) {
                <[T; $width]>::computed_types(types);
            }
        }

        impl<T: Num> Struct for $vector<T> {
            type Elem = Self;
        }

        #[diagnostic::do_not_recommend]
        impl<T: Num> Referent for $vector<T> {}

        impl<T: Num> Equal for $vector<T> {
            fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
                <[T; $width]>::equal(a.retype(), b.retype())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<O, T: Num + Binary<O, T>> Binary<O, $vector<T>> for $vector<T> {
            fn stage(a: Val<Self>, b: Val<Self>) -> Untyped {
                let (a, b) = (Self::unpack(a), Self::unpack(b));
                Val::concat(&[$(T::stage(a.$field, b.$field)),*])
            }
        }

        #[diagnostic::do_not_recommend]
        impl<O, T: Num + Binary<O, T>> Binary<O, T> for $vector<T> {
            fn stage(a: Val<Self>, b: Val<T>) -> Untyped {
                <Self as Binary<O, Self>>::stage(a, $vector::splat(b).pack())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Num> Binary<op::Mul, $vector<T>> for T {
            fn stage(a: Val<T>, b: Val<$vector<T>>) -> Untyped {
                ($vector::unpack(b) * a).pack().untyped()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<O, B, T: Num> Compound<O, B> for $vector<T>
        where
            Self: Binary<O, B>,
        {
            fn stage(place: Mut<Self>, b: Val<B>) -> Untyped {
                update::<O, Self, B>(place, b)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: Num> Unary<op::Neg> for $vector<T> {
            fn stage(a: Val<Self>) -> Untyped {
                Val::concat(&Self::unpack(a).to_array().map(<T as Unary<op::Neg>>::stage))
            }
        }

        #[builtin($twins)]
        impl<T: Num> Val<$vector<T>> {
            #[allow(clippy::too_many_arguments)]
            fn new($($field: Val<T>),*) -> Self {
                $vector::new($($field),*).pack()
            }

            fn splat(value: Val<T>) -> Self {
                $vector::splat(value).pack()
            }

            fn from_array(array: Val<[T; $width]>) -> Self {
                array.retype()
            }

            fn to_array(self) -> Val<[T; $width]> {
                self.retype()
            }

            fn dot(self, other: Val<$vector<T>>) -> Val<T> {
                $vector::unpack(self).dot($vector::unpack(other))
            }
        }

        #[builtin($float_twins)]
        impl<T: Float> Val<$vector<T>> {
            fn length(self) -> Val<T> {
                $vector::unpack(self).length()
            }

            fn normalize(self) -> Self {
                $vector::unpack(self).normalize().pack()
            }
        }
    };
}

vector!(Vector2, 2 [x y], Twins2 FloatTwins2);
vector!(Vector3, 3 [x y z], Twins3 FloatTwins3);
vector!(Vector4, 4 [x y z w], Twins4 FloatTwins4);
vector!(Vector8, 8 [s0 s1 s2 s3 s4 s5 s6 s7], Twins8 FloatTwins8);
vector!(Vector16, 16 [s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 sa sb sc sd se sf], Twins16 FloatTwins16);

impl<T: Ring> Vector3<T> {
    /// The cross product.
    pub fn cross(self, other: Self) -> Self {
        Vector3 {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

impl<T: Ring> Vector4<T> {
    /// The cross product of the first three components, with a `w` of 0, as in OpenCL.
    pub fn cross(self, other: Self) -> Self {
        let Vector3 { x, y, z } =
            Vector3::new(self.x, self.y, self.z).cross(Vector3::new(other.x, other.y, other.z));
        Vector4 { x, y, z, w: T::nought() }
    }
}

macro_rules! cross_twin {
    ($vector:ident, $twins:ident) => {
        #[builtin($twins)]
        impl<T: Num> Val<$vector<T>> {
            fn cross(self, other: Val<$vector<T>>) -> Self {
                $vector::unpack(self).cross($vector::unpack(other)).pack()
            }
        }
    };
}
cross_twin!(Vector3, CrossTwins3);
cross_twin!(Vector4, CrossTwins4);

pub mod twins {
    pub use super::{
        CrossTwins3 as _, CrossTwins4 as _, FloatTwins2 as _, FloatTwins3 as _, FloatTwins4 as _,
        FloatTwins8 as _, FloatTwins16 as _, Twins2 as _, Twins3 as _, Twins4 as _, Twins8 as _,
        Twins16 as _,
    };
    pub use crate::stage::real::ComponentTwins as _;
}
