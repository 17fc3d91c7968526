//! Output columns, cut into pieces that jobs fill at the same time.

use super::lanes::lane_size;
use super::memory::{is_lanes, write_lanes};
use crate::error::Result;
use crate::ir::Layout;
use crate::storage::HostData;

pub fn allocate(layout: &Layout, len: usize) -> Result<Vec<HostData>> {
    layout.columns.iter().map(|&column| HostData::zeroed(column, len)).collect()
}

/// The same stretch of elements in every column.
pub struct Piece<'a> {
    layout: &'a Layout,
    pub columns: Vec<&'a mut [u8]>,
}

/// One piece for each of `lens`, in a row.
pub fn cut<'a>(
    data: &'a mut [HostData],
    layout: &'a Layout,
    lens: impl Iterator<Item = usize>,
) -> Vec<Piece<'a>> {
    let mut rest = Piece { layout, columns: data.iter_mut().map(HostData::bytes_mut).collect() };
    lens.map(|len| rest.take(len)).collect()
}

impl<'a> Piece<'a> {
    fn take(&mut self, len: usize) -> Piece<'a> {
        let columns = self.columns.iter_mut().zip(&self.layout.columns);
        let columns =
            columns.filter_map(|(bytes, column)| bytes.split_off_mut(..len * column.stride()));
        Piece { layout: self.layout, columns: columns.collect() }
    }

    /// Fills the piece from the lanes of each scalar.
    pub fn fill<'b>(mut self, len: usize, scalars: impl Iterator<Item = &'b [u8]>) {
        for (&(column, place), lanes) in self.layout.scalars.iter().zip(scalars) {
            let (ty, bytes) = (self.layout.columns[column], &mut *self.columns[column]);
            let lanes = &lanes[..len * lane_size(ty.ty)];
            if is_lanes(ty) {
                bytes.copy_from_slice(lanes)
            } else {
                write_lanes(ty, place, lanes, bytes)
            }
        }
    }
}
