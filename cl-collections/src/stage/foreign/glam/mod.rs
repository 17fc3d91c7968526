//! `glam`'s vectors, quaternions and square matrices. Components are added in their order, so where
//! glam has SIMD code of its own the last bits can differ.

mod matrices;
mod quaternions;
mod vectors;

pub mod twins {
    pub use super::matrices::twins::*;
    pub use super::quaternions::{DQuatTwins as _, QuatTwins as _};
    pub use super::vectors::twins::*;
}

/// Where a field is, among these of so many scalars each.
fn offset_among(fields: &[&str], each: usize, name: &str) -> Option<usize> {
    fields.iter().position(|field| *field == name).map(|position| position * each)
}

/// Makes an element of a type whose fields are `$part`s.
macro_rules! with_fields {
    ($ty:ident = [$number:ty; $len:expr], by_component: $by_component:expr,
        $fields:ident<$part:ty> { $($field:ident)* }, $($whole:tt)*) => {
        foreign! {
            [] $ty = [$number; $len], by_component: $by_component,
            fields: |name| super::offset_among(&[$(stringify!($field)),*], <$part>::SCALARS, name),
            $($whole)*
        }

        impl $crate::stage::witness::fields::BehindDeref for $ty {
            type Fields = $fields<$part>;
        }

        impl Foreign for $ty {
            type Number = $number;
            type Fields = $fields<<$part as Element>::Sym>;

            fn fields(value: Val<Self>) -> Self::Fields {
                $fields { $($field: <$part>::unpack(value.named_part(stringify!($field)))),* }
            }

            fn of_fields(fields: Self::Fields) -> Val<Self> {
                [$(fields.$field),*].pack().retype()
            }
        }
    };
}
use with_fields;
