//! How a Rust type maps to scalars, and so to columns.

mod compound;
mod scalar;
mod transpose;

pub(crate) use compound::{for_each_tuple, stored_as};
pub use scalar::Scalar;

use crate::error::Result;
use crate::ir::{Layout, Ty};
use crate::storage::Shared;
use crate::storage::Stored;

/// A type that is a fixed list of scalars.
pub trait Plain: Copy + Send + Sync + 'static {
    const SCALARS: usize;

    fn describe(layout: &mut Layout);

    /// Hands over the bits of each scalar, in order.
    fn write(&self, sink: &mut impl FnMut(Ty, u64));

    /// Builds a value from the bits of each scalar. Any bits give some valid value.
    fn read(source: &mut impl FnMut(Ty) -> u64) -> Self;

    /// The number of scalars before a field.
    fn field_offset(_name: &str) -> Option<usize> {
        None
    }

    fn store_vec(values: Vec<Self>) -> Result<Stored> {
        Self::store_slice(&values)
    }

    fn store_shared(values: Shared<Self>) -> Result<Stored> {
        Self::store_slice(&values)
    }

    fn store_slice(values: &[Self]) -> Result<Stored> {
        transpose::to_columns(values)
    }

    /// `values` is as long as `stored`.
    fn load_into(stored: &Stored, values: &mut [Self]) -> Result<()> {
        transpose::from_columns(stored.clone()).map(|loaded| values.copy_from_slice(&loaded))
    }

    fn load(stored: Stored) -> Result<Vec<Self>> {
        transpose::from_columns(stored)
    }
}

/// A type's `Plain::describe`, which stands for it where code is not generic.
pub type Describe = fn(&mut Layout);

pub fn described(describe: Describe) -> Layout {
    let mut layout = Layout::default();
    describe(&mut layout);
    layout
}

pub fn layout_of<T: Plain>() -> Layout {
    described(T::describe)
}

pub fn from_bits<T: Plain>(bits: &[u64]) -> T {
    let mut bits = bits.iter().copied();
    T::read(&mut |_| bits.next().unwrap_or(0))
}

pub fn to_bits<T: Plain>(value: &T) -> Vec<u64> {
    let mut scalars = Vec::new();
    value.write(&mut |_, bits| scalars.push(bits));
    scalars
}

/// The value whose scalars these end in, if there are any.
pub fn last_from_bits<T: Plain>(bits: Option<Vec<u64>>) -> Option<T> {
    bits.map(|bits| from_bits(&bits[bits.len() - T::SCALARS..]))
}
