//! The types that are one scalar.

use bytemuck::NoUninit;
use half::f16;

use super::{Plain, transpose};
use crate::error::Result;
use crate::ir::{ColumnType, Layout, Ty};
use crate::storage::Shared;
use crate::storage::{HostData, Stored};

/// One blanket impl serves all of these, which is what lets `vec![0.0, 1.0]` infer its type.
pub trait Scalar: NoUninit + Send + Sync + PartialOrd {
    const TY: Ty;
    /// An `f16` is stored as its bits, and computed on as an `f32`.
    const IS_HALF: bool = false;

    fn to_raw(self) -> u64;
    fn from_raw(bits: u64) -> Self;
    fn into_data(values: Vec<Self>) -> HostData;
    fn from_data(data: HostData) -> Option<Vec<Self>>;
    /// The values' bytes, if any bytes are values.
    fn as_bytes_mut(values: &mut [Self]) -> Option<&mut [u8]>;
}

macro_rules! numbers {
    ($($number:ty: $ty:ident, $bits:ty $(, $half:ident)?;)*) => {$(
        impl Scalar for $number {
            const TY: Ty = Ty::$ty;
            $(const $half: bool = true;)?

            #[inline]
            fn to_raw(self) -> u64 {
                bytemuck::cast::<Self, $bits>(self) as u64
            }

            #[inline]
            fn from_raw(bits: u64) -> Self {
                bytemuck::cast(bits as $bits)
            }

            fn into_data(values: Vec<Self>) -> HostData {
                HostData::from_vec(values)
            }

            fn from_data(data: HostData) -> Option<Vec<Self>> {
                data.into_vec()
            }

            fn as_bytes_mut(values: &mut [Self]) -> Option<&mut [u8]> {
                Some(bytemuck::cast_slice_mut(values))
            }
        }
    )*};
}

numbers! {
    u8: U8, u8;
    i8: I8, u8;
    u16: U16, u16;
    i16: I16, u16;
    u32: U32, u32;
    i32: I32, u32;
    u64: U64, u64;
    i64: I64, u64;
    usize: USIZE, usize;
    isize: ISIZE, usize;
    f16: U16, u16, IS_HALF;
    f32: F32, u32;
    f64: F64, u64;
}

impl Scalar for bool {
    const TY: Ty = Ty::Bool;

    #[inline]
    fn to_raw(self) -> u64 {
        self.into()
    }

    #[inline]
    fn from_raw(bits: u64) -> Self {
        bits != 0
    }

    fn into_data(values: Vec<Self>) -> HostData {
        HostData::Bytes1(values.into_iter().map(u8::from).collect())
    }

    fn from_data(data: HostData) -> Option<Vec<Self>> {
        Some(data.into_vec::<u8>()?.into_iter().map(|byte| byte != 0).collect())
    }

    fn as_bytes_mut(_: &mut [Self]) -> Option<&mut [u8]> {
        None
    }
}

impl Scalar for char {
    const TY: Ty = Ty::U32;

    #[inline]
    fn to_raw(self) -> u64 {
        self.into()
    }

    #[inline]
    fn from_raw(bits: u64) -> Self {
        char::from_u32(bits as u32).unwrap_or_default()
    }

    fn into_data(values: Vec<Self>) -> HostData {
        HostData::from_vec(Vec::from_iter(values.into_iter().map(u32::from)))
    }

    fn from_data(data: HostData) -> Option<Vec<Self>> {
        Some(data.into_vec::<u32>()?.into_iter().map(|bits| char::from_raw(bits.into())).collect())
    }

    fn as_bytes_mut(_: &mut [Self]) -> Option<&mut [u8]> {
        None
    }
}

fn one_column<T: Scalar>(len: usize, data: HostData) -> Result<Stored> {
    let column = ColumnType { ty: T::TY, width: 1 };
    Ok(Stored::on_host(&[column], len, vec![data]))
}

impl<T: Scalar> Plain for T {
    const SCALARS: usize = 1;

    fn describe(layout: &mut Layout) {
        layout.push_scalar(T::TY);
    }

    #[inline]
    fn write(&self, sink: &mut impl FnMut(Ty, u64)) {
        sink(T::TY, self.to_raw());
    }

    #[inline]
    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self {
        T::from_raw(source(T::TY))
    }

    fn store_vec(values: Vec<Self>) -> Result<Stored> {
        one_column::<T>(values.len(), T::into_data(values))
    }

    fn store_shared(values: Shared<Self>) -> Result<Stored> {
        one_column::<T>(values.len(), HostData::Shared(Box::new(values)))
    }

    fn store_slice(values: &[Self]) -> Result<Stored> {
        Self::store_vec(transpose::copied(values)?)
    }

    fn load_into(stored: &Stored, values: &mut [Self]) -> Result<()> {
        match (T::as_bytes_mut(values), stored.columns.first()) {
            (Some(bytes), Some(column)) => column.read(0, bytes),
            _ => transpose::from_columns(stored.clone())
                .map(|loaded| values.copy_from_slice(&loaded)),
        }
    }

    fn load(mut stored: Stored) -> Result<Vec<Self>> {
        let data = stored.columns.pop().map(|mut column| column.take_host()).transpose()?;
        Ok(data.and_then(T::from_data).unwrap_or_default())
    }
}
