//! `Quat` and `DQuat`.

use glam::{DQuat, DVec3, Quat, Vec3, Vec3A};

use super::vectors::{folded, listed};
use super::with_fields;
use crate::stage::foreign::{
    Foreign, Symbolic, constant, foreign, is_less, laid_out_as, methods, operators,
};
use crate::stage::operator::{Binary, Unary, op};
use crate::stage::value::Untyped;
use crate::stage::vector::Vector4;
use crate::stage::{Element, Staged, Val};

macro_rules! quaternion {
    ($ty:ident of $number:ty, $vector:ident, $twins:ident) => {
        with_fields!($ty = [$number; 4], by_component: false, Vector4<$number> { x y z w }, laid_out_as!([$number; 4]););

        operators! {
            [] $ty, Add, $ty => $ty: |a, b| a.pairwise(b, |a, b| a + b);
            [] $ty, Sub, $ty => $ty: |a, b| a.pairwise(b, |a, b| a - b);
            [] $ty, Mul, $number => $ty: |a, b| a.each(|a| a * b);
            [] $ty, Div, $number => $ty: |a, b| a.each(|a| a / b);
            [] $ty, Mul, $ty => $ty: |a, b| a.mul_quat(b);
            [] $ty, Mul, $vector => $vector: |a, b| a.mul_vec3(b);
        }

        impl Symbolic<$ty> {
            fn of(axis: Symbolic<$vector>, w: Val<$number>) -> Self {
                listed(&[axis.x, axis.y, axis.z, w])
            }

            fn around(axis: impl Staged<Elem = $vector>, angle: Val<$number>) -> Self {
                let half = angle * constant::<$number>(0.5);
                Self::of($vector::unpack(axis.pack()) * half.sin(), half.cos())
            }

            /// Itself or its negation, which is the same rotation.
            fn nearer_to(self, other: Self) -> Self {
                (-self).or_unless(is_less(self.dot(other), constant(0.0)), self)
            }
        }

        methods! {
            $twins for [] $ty {
                fn xyz(self) -> $vector { listed(&[self.x, self.y, self.z]) }
                fn to_array(self) -> [$number; 4] { self.0.to_array() }
                fn conjugate(self) -> $ty { Self::of(-self.xyz(), self.w) }
                fn inverse(self) -> $ty { self.conjugate() }
                fn dot(self, other: $ty) -> $number { folded(self.pairwise(other, |a, b| a * b), |a, b| a + b) }
                fn length_squared(self) -> $number { self.dot(self) }
                fn length(self) -> $number { self.dot(self).sqrt() }
                fn normalize(self) -> $ty { self * self.length().recip() }
                fn mul_quat(self, other: $ty) -> $ty {
                    let (u, v) = (self.xyz(), other.xyz());
                    Self::of(v * self.w + u * other.w + u.cross(v), self.w * other.w - u.dot(v))
                }
                fn mul_vec3(self, point: $vector) -> $vector {
                    let (axis, along) = (self.xyz(), point.dot(self.xyz()));
                    point * (self.w * self.w - axis.dot(axis)) + axis * (along + along) + axis.cross(point) * (self.w + self.w)
                }
                fn lerp(self, end: $ty, share: $number) -> $ty {
                    (self + (end.nearer_to(self) - self) * share).normalize()
                }
                fn slerp(self, end: $ty, share: $number) -> $ty {
                    let (end, one) = (end.nearer_to(self), constant::<$number>(1.0));
                    let angle = self.dot(end).acos();
                    let arc = (self * (angle * (one - share)).sin() + end * (angle * share).sin()) / angle.sin();
                    let is_short = is_less(constant(1.0 - f64::from(<$number>::EPSILON)), self.dot(end));
                    self.lerp(end, share).or_unless(is_short, arc)
                }
            } {
                fn from_xyzw(x: $number, y: $number, z: $number, w: $number) { listed(&[x, y, z, w]) }
                fn from_axis_angle(axis: $vector, angle: $number) { Symbolic::<$ty>::around(axis, angle) }
                fn from_rotation_x(angle: $number) { Symbolic::<$ty>::around(Val::constant(&$vector::X), angle) }
                fn from_rotation_y(angle: $number) { Symbolic::<$ty>::around(Val::constant(&$vector::Y), angle) }
                fn from_rotation_z(angle: $number) { Symbolic::<$ty>::around(Val::constant(&$vector::Z), angle) }
            }
        }
    };
}

quaternion!(Quat of f32, Vec3, QuatTwins);
quaternion!(DQuat of f64, DVec3, DQuatTwins);

operators! {
    [] Quat, Mul, Vec3A => Vec3A: |a, b| Vec3A::unpack(a.mul_vec3(b.as_vec3()).pack().retype());
}
