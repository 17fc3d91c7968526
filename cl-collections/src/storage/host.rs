//! A column's bytes in the host's memory.

use bytemuck::{Pod, allocation};

use super::reserved::zeroed_vec;
use crate::error::{Error, Result};
use crate::ir::ColumnType;

/// Scalars, kept by size so that a `Vec` of any number type moves in and out without a copy.
pub enum HostData {
    Bytes1(Vec<u8>),
    Bytes2(Vec<u16>),
    Bytes4(Vec<u32>),
    Bytes8(Vec<u64>),
    Shared(Box<dyn SharedBytes>),
}

/// Scalars that the user can still read, and so nobody writes.
pub trait SharedBytes: Send + Sync {
    fn bytes(&self) -> &[u8];
}

pub fn out_of_host_memory(len: usize, stride: usize) -> Error {
    Error::OutOfMemory { device: "the host".into(), bytes: len as u128 * stride as u128 }
}

impl HostData {
    pub fn zeroed(column: ColumnType, len: usize) -> Result<HostData> {
        let scalars = len.saturating_mul(column.width);
        match column.ty.size() {
            1 => zeroed_vec(scalars).map(HostData::Bytes1),
            2 => zeroed_vec(scalars).map(HostData::Bytes2),
            4 => zeroed_vec(scalars).map(HostData::Bytes4),
            _ => zeroed_vec(scalars).map(HostData::Bytes8),
        }
        .map_err(|_| out_of_host_memory(len, column.stride()))
    }

    pub fn from_vec<T: Pod>(values: Vec<T>) -> HostData {
        fn recast<T: Pod, U: Pod>(values: Vec<T>) -> Vec<U> {
            allocation::try_cast_vec(values)
                .unwrap_or_else(|(_, values)| allocation::pod_collect_to_vec(&values))
        }
        match size_of::<T>() {
            1 => HostData::Bytes1(recast(values)),
            2 => HostData::Bytes2(recast(values)),
            4 => HostData::Bytes4(recast(values)),
            _ => HostData::Bytes8(recast(values)),
        }
    }

    /// Gives nothing if it cannot become a `Vec<T>` without a copy.
    pub fn into_vec<T: Pod>(self) -> Option<Vec<T>> {
        match self {
            HostData::Bytes1(values) => allocation::try_cast_vec(values).ok(),
            HostData::Bytes2(values) => allocation::try_cast_vec(values).ok(),
            HostData::Bytes4(values) => allocation::try_cast_vec(values).ok(),
            HostData::Bytes8(values) => allocation::try_cast_vec(values).ok(),
            HostData::Shared(_) => None,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            HostData::Bytes1(values) => values,
            HostData::Bytes2(values) => bytemuck::cast_slice(values),
            HostData::Bytes4(values) => bytemuck::cast_slice(values),
            HostData::Bytes8(values) => bytemuck::cast_slice(values),
            HostData::Shared(values) => values.bytes(),
        }
    }

    /// Empty for shared data.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            HostData::Bytes1(values) => values,
            HostData::Bytes2(values) => bytemuck::cast_slice_mut(values),
            HostData::Bytes4(values) => bytemuck::cast_slice_mut(values),
            HostData::Bytes8(values) => bytemuck::cast_slice_mut(values),
            HostData::Shared(_) => &mut [],
        }
    }
}
