//! Tuples, arrays and the enums of std.

use std::cmp::{Ordering, Reverse};
use std::num::FpCategory;

use super::{Plain, from_bits, layout_of, transpose};
use crate::error::Result;
use crate::ir::{Layout, Ty};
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

/// A flag, then the value or zeros.
impl<T: Plain> Plain for Option<T> {
    const SCALARS: usize = <(bool, T)>::SCALARS;

    fn describe(layout: &mut Layout) {
        <(bool, T)>::describe(layout);
    }

    #[inline]
    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        (self.is_some(), self.unwrap_or_else(|| from_bits(&[]))).write(sink);
    }

    #[inline]
    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        let (is_some, value) = <(bool, T)>::read(source);
        is_some.then_some(value)
    }
}

/// An `Option` of the value, then the error or zeros.
impl<T: Plain, E: Plain> Plain for Result<T, E> {
    const SCALARS: usize = <(Option<T>, E)>::SCALARS;

    fn describe(layout: &mut Layout) {
        <(Option<T>, E)>::describe(layout);
    }

    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        (self.ok(), self.err().unwrap_or_else(|| from_bits(&[]))).write(sink);
    }

    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        let (value, error) = <(Option<T>, E)>::read(source);
        value.ok_or(error)
    }
}

impl Plain for Ordering {
    const SCALARS: usize = 1;

    fn describe(layout: &mut Layout) {
        i8::describe(layout);
    }

    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        (*self as i8).write(sink);
    }

    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        i8::read(source).cmp(&0)
    }
}

impl Plain for FpCategory {
    const SCALARS: usize = 1;

    fn describe(layout: &mut Layout) {
        i32::describe(layout);
    }

    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        (*self as i32).write(sink);
    }

    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        use FpCategory::*;
        let number = i32::read(source);
        [Nan, Infinite, Subnormal, Normal]
            .into_iter()
            .find(|&category| category as i32 == number)
            .unwrap_or(Zero)
    }
}

impl<T: Plain> Plain for Reverse<T> {
    const SCALARS: usize = T::SCALARS;

    fn describe(layout: &mut Layout) {
        T::describe(layout);
    }

    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        self.0.write(sink);
    }

    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        Reverse(T::read(source))
    }

    fn field_offset(_: &str) -> Option<usize> {
        Some(0)
    }
}
