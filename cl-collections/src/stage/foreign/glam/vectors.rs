//! Vectors of `f32`, `f64`, `i32` and `u32`.

use glam::{
    DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4,
};

use super::with_fields;
use crate::element::Plain;
use crate::ir::Ty;
use crate::stage::element::HasSign;
use crate::stage::foreign::{
    Foreign, Symbolic, choose, constant, foreign, is_less, laid_out_as, methods, operators,
};
use crate::stage::operator::{Binary, Unary, negated, op};
use crate::stage::value::Untyped;
use crate::stage::vector::{Vector2, Vector3, Vector4};
use crate::stage::{Element, Float, Staged, Val};

pub mod twins {
    pub use super::{
        ExtendedTwins as _, FloatTwins as _, FourTwins as _, SignedTwins as _, ThreeTwins as _,
        TruncatedTwins as _, TwoTwins as _, VectorTwins as _,
    };
}

pub trait Vector: Foreign {
    type Array: Element;
}

pub trait OfSigned: Vector<Number: HasSign> {}
impl<V: Vector<Number: HasSign>> OfSigned for V {}
pub trait OfFloats: Vector<Number: Float> {}
impl<V: Vector<Number: Float>> OfFloats for V {}

pub trait Two: Vector {}
pub trait Three: Vector {}
pub trait Four: Vector {}

pub trait Extended: Vector {
    type Longer: Foreign<Number = Self::Number>;
}

pub trait Truncated: Vector {
    type Shorter: Foreign<Number = Self::Number>;
}

macro_rules! by_component {
    ($ty:ident of $number:ty: $($trait:ident $sign:tt)*) => {operators! {$(
        [] $ty, $trait, $ty => $ty: |a, b| a.pairwise(b, |a, b| a $sign b);
        [] $ty, $trait, $number => $ty: |a, b| a.each(|a| a $sign b);
        [] $number, $trait, $ty => $ty: |a, b| b.each(|b| a $sign b);
    )*}};
}

macro_rules! vector {
    ($ty:ident = [$number:ty; $len:literal], $size:ident, $fields:ident $names:tt) => {
        vector!($ty = [$number; $len], $size, $fields $names, laid_out_as!([$number; $len]););
    };
    ($ty:ident = [$number:ty; $len:literal], $size:ident, $fields:ident $names:tt, $($whole:tt)*) => {
        with_fields!($ty = [$number; $len], by_component: true, $fields<$number> $names, $($whole)*);
        by_component!($ty of $number: Add + Sub - Mul * Div /);
        impl Vector for $ty {
            type Array = [$number; $len];
        }
        impl $size for $ty {}
    };
}

macro_rules! families {
    ($($number:ty: $two:ident $three:ident $four:ident;)*) => {$(
        vector!($two = [$number; 2], Two, Vector2 { x y });
        vector!($three = [$number; 3], Three, Vector3 { x y z });
        vector!($four = [$number; 4], Four, Vector4 { x y z w });
        neighbours!($two $three);
        neighbours!($three $four);
    )*};
}

macro_rules! neighbours {
    ($shorter:ident $longer:ident) => {
        impl Extended for $shorter {
            type Longer = $longer;
        }
        impl Truncated for $longer {
            type Shorter = $shorter;
        }
    };
}

families! {
    f32: Vec2 Vec3 Vec4;
    f64: DVec2 DVec3 DVec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
}

macro_rules! remainders {
    ($($number:ty: $($ty:ident)*;)*) => {$($(by_component!($ty of $number: Rem %);)*)*};
}

// Those of `Vec3A` and `Vec4` round down on some machines, and towards zero on others.
remainders! {
    f32: Vec2 Vec3;
    f64: DVec2 DVec3 DVec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
}

// Its padding is not stored.
vector! {
    Vec3A = [f32; 3], Three, Vector3 { x y z },
    #[inline]
    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        self.to_array().write(sink);
    }

    #[inline]
    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        Vec3A::from_array(Plain::read(source))
    }
}

impl Extended for Vec3A {
    type Longer = Vec4;
}

impl Truncated for Vec3A {
    type Shorter = Vec2;
}

type Number<V> = Val<<V as Foreign>::Number>;

pub(super) fn folded<V: Foreign>(
    all: Symbolic<V>,
    f: impl Fn(Number<V>, Number<V>) -> Number<V>,
) -> Number<V> {
    (1..V::SCALARS).fold(all.part(0), |total, at| f(total, all.part(at)))
}

pub(super) fn listed<V: Foreign>(parts: &[Number<V>]) -> Symbolic<V> {
    Symbolic::of_parts(|at| parts[at])
}

fn cast<V: Foreign, W: Foreign>(vector: Symbolic<V>) -> Symbolic<W> {
    Symbolic::of_parts(|at| vector.part(at).cast())
}

methods! {
    VectorTwins for [V: Vector] V {
        fn to_array(self) -> V::Array { V::Array::unpack(self.pack().retype()) }
        fn with_x(self, x: V::Number) -> V { Self::of_parts(|at| if at == 0 { x } else { self.part(at) }) }
        fn with_y(self, y: V::Number) -> V { Self::of_parts(|at| if at == 1 { y } else { self.part(at) }) }
        fn dot(self, other: V) -> V::Number { self.pairwise(other, |a, b| a * b).element_sum() }
        fn length_squared(self) -> V::Number { self.dot(self) }
        fn min(self, other: V) -> V { self.pairwise(other, |a, b| choose(is_less(a, b), a, b)) }
        fn max(self, other: V) -> V { self.pairwise(other, |a, b| choose(is_less(b, a), a, b)) }
        fn clamp(self, least: V, most: V) -> V { self.max(least).min(most) }
        fn min_element(self) -> V::Number { folded(self, |a, b| choose(is_less(a, b), a, b)) }
        fn max_element(self) -> V::Number { folded(self, |a, b| choose(is_less(b, a), a, b)) }
        fn element_sum(self) -> V::Number { folded(self, |a, b| a + b) }
        fn element_product(self) -> V::Number { folded(self, |a, b| a * b) }
    } {
        fn splat(value: V::Number) { Symbolic::of_parts(|_| value) }
        fn from_array(array: V::Array) { V::unpack(array.pack().retype()) }
    }
}

methods! {
    SignedTwins for [V: OfSigned] V {
        fn abs(self) -> V { self.each(|part| part.abs()) }
        fn signum(self) -> V { self.each(|part| part.signum()) }
        fn distance_squared(self, other: V) -> V::Number { self.pairwise(other, |a, b| a - b).length_squared() }
    } {}
}

methods! {
    FloatTwins for [V: OfFloats] V {
        fn length(self) -> V::Number { self.length_squared().sqrt() }
        fn length_recip(self) -> V::Number { self.length().recip() }
        fn distance(self, other: V) -> V::Number { self.pairwise(other, |a, b| a - b).length() }
        fn normalize(self) -> V { self.times(self.length_recip()) }
        fn normalize_or(self, fallback: V) -> V { self.normalize().or_unless(self.has_direction(), fallback) }
        fn normalize_or_zero(self) -> V { self.normalize_or(self.each(|_| constant(0.0))) }
        fn try_normalize(self) -> Option<V> { (self.has_direction(), self.normalize_or_zero()).pack().retype() }
        fn clamp_length_max(self, most: V::Number) -> V {
            let shortened = self.each(|part| most * (part / self.length()));
            shortened.or_unless(is_less(most * most, self.length_squared()), self)
        }
        fn lerp(self, other: V, share: V::Number) -> V {
            self.pairwise(other, |a, b| a * (constant::<V::Number>(1.0) - share) + b * share)
        }
        fn midpoint(self, other: V) -> V { self.pairwise(other, |a, b| (a + b) * constant::<V::Number>(0.5)) }
        fn project_onto(self, other: V) -> V { other.times(self.dot(other) / other.dot(other)) }
        fn reject_from(self, other: V) -> V { self.pairwise(self.project_onto(other), |a, b| a - b) }
        fn reflect(self, normal: V) -> V {
            self.pairwise(normal.times(self.dot(normal) + self.dot(normal)), |a, b| a - b)
        }
        fn refract(self, normal: V, ratio: V::Number) -> V {
            let (zero, one, cosine) = (constant::<V::Number>(0.0), constant::<V::Number>(1.0), normal.dot(self));
            let square = one - ratio * ratio * (one - cosine * cosine);
            let bent = self.pairwise(normal, |own, normal| ratio * own - (ratio * cosine + square.sqrt()) * normal);
            bent.or_unless(!is_less(square, zero) & !square.is_nan(), self.each(|_| zero))
        }
        fn mul_add(self, factor: V, addend: V) -> V {
            Self::of_parts(|at| self.part(at).mul_add(factor.part(at), addend.part(at)))
        }
        fn copysign(self, sign: V) -> V { self.pairwise(sign, |a, b| a.copysign(b)) }
        fn rem_euclid(self, divisor: V) -> V { self.pairwise(divisor, |a, b| a.rem_euclid(b)) }
        fn powf(self, exponent: V::Number) -> V { self.each(|part| part.powf(exponent)) }
        fn floor(self) -> V { self.each(|part| part.floor()) }
        fn ceil(self) -> V { self.each(|part| part.ceil()) }
        fn trunc(self) -> V { self.each(|part| part.trunc()) }
        fn fract(self) -> V { self.each(|part| part.fract()) }
        fn recip(self) -> V { self.each(|part| part.recip()) }
        fn sqrt(self) -> V { self.each(|part| part.sqrt()) }
        fn exp(self) -> V { self.each(|part| part.exp()) }
        fn ln(self) -> V { self.each(|part| part.ln()) }
        fn sin(self) -> V { self.each(|part| part.sin()) }
        fn cos(self) -> V { self.each(|part| part.cos()) }
        fn is_finite(self) -> bool { self.all(|part| part.is_finite()) }
        fn is_nan(self) -> bool { !self.all(|part| !part.is_nan()) }
    } {}
}

impl<V: OfFloats> Symbolic<V> {
    fn times(self, factor: Number<V>) -> Self {
        self.each(|part| part * factor)
    }

    fn has_direction(self) -> Val<bool> {
        self.length_recip().is_finite() & is_less(constant(0.0), self.length_recip())
    }
}

methods! {
    ExtendedTwins for [V: Extended] V {
        fn extend(self, last: V::Number) -> V::Longer {
            Symbolic::of_parts(|at| if at < V::SCALARS { self.part(at) } else { last })
        }
    } {}
}

methods! {
    TruncatedTwins for [V: Truncated] V {
        fn truncate(self) -> V::Shorter { Symbolic::of_parts(|at| self.part(at)) }
        fn with_z(self, z: V::Number) -> V { Self::of_parts(|at| if at == 2 { z } else { self.part(at) }) }
    } {}
}

methods! {
    TwoTwins for [V: Two] V {
        fn perp(self) -> V { listed(&[negated(self.part(1)), self.part(0)]) }
        fn perp_dot(self, other: V) -> V::Number { self.part(0) * other.part(1) - self.part(1) * other.part(0) }
        fn as_vec2(self) -> Vec2 { cast(self) }
        fn as_dvec2(self) -> DVec2 { cast(self) }
        fn as_ivec2(self) -> IVec2 { cast(self) }
        fn as_uvec2(self) -> UVec2 { cast(self) }
    } {
        fn new(x: V::Number, y: V::Number) { listed(&[x, y]) }
    }
}

methods! {
    ThreeTwins for [V: Three] V {
        fn cross(self, other: V) -> V {
            Self::of_parts(|at| {
                let (next, last) = ((at + 1) % 3, (at + 2) % 3);
                self.part(next) * other.part(last) - other.part(next) * self.part(last)
            })
        }
        fn as_vec3(self) -> Vec3 { cast(self) }
        fn as_dvec3(self) -> DVec3 { cast(self) }
        fn as_ivec3(self) -> IVec3 { cast(self) }
        fn as_uvec3(self) -> UVec3 { cast(self) }
    } {
        fn new(x: V::Number, y: V::Number, z: V::Number) { listed(&[x, y, z]) }
    }
}

methods! {
    FourTwins for [V: Four] V {
        fn with_w(self, w: V::Number) -> V { Self::of_parts(|at| if at == 3 { w } else { self.part(at) }) }
        fn as_vec4(self) -> Vec4 { cast(self) }
        fn as_dvec4(self) -> DVec4 { cast(self) }
        fn as_ivec4(self) -> IVec4 { cast(self) }
        fn as_uvec4(self) -> UVec4 { cast(self) }
    } {
        fn new(x: V::Number, y: V::Number, z: V::Number, w: V::Number) { listed(&[x, y, z, w]) }
    }
}
