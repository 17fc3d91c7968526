//! Tuples, arrays and the enums of std.

use std::cmp::{Ordering, Reverse};
use std::num::FpCategory;

use super::{Plain, from_bits, layout_of, transpose};
use crate::error::Result;
use crate::ir::{Layout, Ty};
use crate::storage::Shared;
use crate::storage::Stored;

/// Calls `$then!` for each size of tuple, with its type parameters and indices.
macro_rules! for_each_tuple {
    ($then:ident) => {
        $then!(A 0);
        $then!(A 0, B 1);
        $then!(A 0, B 1, C 2);
        $then!(A 0, B 1, C 2, D 3);
        $then!(A 0, B 1, C 2, D 3, E 4);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
        $then!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
    };
}
pub(crate) use for_each_tuple;

macro_rules! plain_tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Plain),*> Plain for ($($field,)*) {
            const SCALARS: usize = 0 $(+ $field::SCALARS)*;

            fn describe(layout: &mut Layout) {
                $($field::describe(layout);)*
            }

            #[inline]
            fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
                $(self.$index.write(sink);)*
            }

            #[inline]
            fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
                ($($field::read(source),)*)
            }

            fn field_offset(name: &str) -> Option<usize> {
                Some([$($field::SCALARS),*].get(..name.parse().ok()?)?.iter().sum())
            }
        }
    };
}
for_each_tuple!(plain_tuple);

impl Plain for () {
    const SCALARS: usize = 0;
    fn describe(_: &mut Layout) {}
    fn write(&self, _: &mut impl FnMut(Ty, u64)) {}
    fn read(_: &mut impl FnMut(Ty) -> u64) {}
}

impl<T: Plain, const N: usize> Plain for [T; N] {
    const SCALARS: usize = T::SCALARS * N;

    fn describe(layout: &mut Layout) {
        layout.push_array(&layout_of::<T>(), N);
    }

    #[inline]
    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        self.iter().for_each(|item| item.write(sink));
    }

    #[inline]
    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        std::array::from_fn(|_| T::read(source))
    }

    // The flattened items are laid out as the arrays are, so arrays of numbers are copied whole.
    fn store_vec(values: Vec<Self>) -> Result<Stored> {
        match (Self::SCALARS, values.len()) {
            (0, _) => transpose::to_columns(&values),
            (_, len) => regrouped::<Self>(T::store_vec(values.into_flattened())?, len),
        }
    }

    fn store_shared(values: Shared<Self>) -> Result<Stored> {
        match (Self::SCALARS, values.len()) {
            (0, _) => transpose::to_columns(&values),
            (_, len) => {
                T::store_shared(values.flattened())?.regrouped(&layout_of::<Self>().columns, len)
            }
        }
    }

    fn store_slice(values: &[Self]) -> Result<Stored> {
        match Self::SCALARS {
            0 => transpose::to_columns(values),
            _ => regrouped::<Self>(T::store_slice(values.as_flattened())?, values.len()),
        }
    }

    fn load_into(stored: &Stored, values: &mut [Self]) -> Result<()> {
        match Self::SCALARS {
            0 => Ok(()),
            _ => {
                let items = Stored { len: stored.len * N, ..stored.clone() };
                T::load_into(&items, values.as_flattened_mut())
            }
        }
    }

    fn load(stored: Stored) -> Result<Vec<Self>> {
        if T::SCALARS != 1 {
            return transpose::from_columns(stored);
        }
        let mut values = transpose::filled(from_bits(&[]), stored.len)?;
        Self::load_into(&stored, &mut values).map(|()| values)
    }
}

fn regrouped<T: Plain>(items: Stored, len: usize) -> Result<Stored> {
    Ok(Stored::on_host(&layout_of::<T>().columns, len, transpose::into_host_data(items)?))
}

/// Implements `Plain` for a type by converting it to and from one that has the same scalars.
macro_rules! stored_as {
    ([$($generics:tt)*] $ty:ty as $stored:ty:
        |$this:pat_param| $to:expr, |$from_stored:pat_param| $from:expr
        $(, fields |$name:pat_param| $offset:expr)?) => {
        impl<$($generics)*> Plain for $ty {
            const SCALARS: usize = <$stored>::SCALARS;

            fn describe(layout: &mut $crate::ir::Layout) {
                <$stored>::describe(layout);
            }

            #[inline]
            fn write(&self, sink: &mut impl FnMut($crate::ir::Ty, u64)) {
                let $this = self;
                <$stored as Plain>::write(&$to, sink);
            }

            #[inline]
            fn read(source: &mut impl FnMut($crate::ir::Ty) -> u64) -> Self {
                let $from_stored = <$stored as Plain>::read(source);
                $from
            }

            $(fn field_offset($name: &str) -> Option<usize> {
                $offset
            })?
        }
    };
}
pub(crate) use stored_as;

// What is absent is stored as zeros.
stored_as!([T: Plain] Option<T> as (bool, T):
    |option| (option.is_some(), option.unwrap_or_else(|| from_bits(&[]))),
    |(is_some, value)| is_some.then_some(value));
stored_as!([T: Plain, E: Plain] Result<T, E> as (Option<T>, E):
    |result| (result.ok(), result.err().unwrap_or_else(|| from_bits(&[]))),
    |(value, error)| value.ok_or(error));

stored_as!([T: Plain] Reverse<T> as T: |key| key.0, |key| Reverse(key), fields |name| (name == "0").then_some(0));
stored_as!([] Ordering as i8: |&ordering| ordering as i8, |sign| sign.cmp(&0));
stored_as!([] FpCategory as i32: |&category| category as i32, |number| {
    use FpCategory::*;
    let nonzero = [Nan, Infinite, Subnormal, Normal];
    nonzero.into_iter().find(|&category| category as i32 == number).unwrap_or(Zero)
});
