//! Takes stored elements apart and puts them together, on the host.

use std::ops::Range;
use std::sync::Arc;

use super::column::SharedData;
use super::host::SharedBytes;
use super::{Column, HostData, Stored};
use crate::error::Result;
use crate::ir::{ColumnType, Layout};

struct Window(SharedData, Range<usize>);

impl SharedBytes for Window {
    fn bytes(&self) -> &[u8] {
        &self.0.as_ref()[self.1.clone()]
    }
}

impl Stored {
    pub fn is_on_host(&self) -> bool {
        self.columns.iter().all(|column| column.is_on_host())
    }

    /// Shares the host's copy, as `len` elements of wider columns.
    pub fn regrouped(&self, types: &[ColumnType], len: usize) -> Result<Stored> {
        let shared = |column: &Arc<Column>| {
            Ok(HostData::Shared(Box::new(Window(column.host_data()?.clone(), 0..column.size()))))
        };
        Ok(Stored::on_host(types, len, self.columns.iter().map(shared).collect::<Result<_>>()?))
    }

    /// Shares the host's copy of these elements. What is uploaded of them goes when they do.
    pub fn window(&self, range: Range<usize>) -> Result<Stored> {
        let column = |column: &Arc<Column>| {
            let bytes = range.start * column.ty.stride()..range.end * column.ty.stride();
            let data = HostData::Shared(Box::new(Window(column.host_data()?.clone(), bytes)));
            Ok(Arc::new(Column::on_host(column.ty, range.len(), data)))
        };
        let columns = self.columns.iter().map(column).collect::<Result<_>>()?;
        Ok(Stored { len: range.len(), columns, fallback: None })
    }

    /// `fill` is given each column's number and its bytes.
    pub fn filled(
        types: &[ColumnType],
        len: usize,
        mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<Stored> {
        let column = |(number, &ty)| {
            let mut data = HostData::zeroed(ty, len)?;
            fill(number, data.bytes_mut()).map(|()| data)
        };
        Ok(Stored::on_host(
            types,
            len,
            types.iter().enumerate().map(column).collect::<Result<_>>()?,
        ))
    }

    pub fn joined(types: &[ColumnType], parts: &[Stored]) -> Result<Stored> {
        Stored::filled(types, parts.iter().map(|part| part.len).sum(), |number, mut room| {
            for column in parts.iter().map(|part| &part.columns[number]) {
                column.read(0, room.split_off_mut(..column.size()).unwrap_or_default())?;
            }
            Ok(())
        })
    }

    /// The bits of each scalar of each element.
    pub fn to_scalars(&self, layout: &Layout) -> Result<Vec<u64>> {
        let data = self.columns.iter().map(|column| column.copy_to_host());
        let data = data.collect::<Result<Vec<_>>>()?;
        let scalar = |index: usize, &(column, place): &(usize, usize)| {
            let ColumnType { ty, width } = layout.columns[column];
            ty.read(&data[column].bytes()[(index * width + place) * ty.size()..])
        };
        let element = |index| layout.scalars.iter().map(move |place| scalar(index, place));
        Ok((0..self.len).flat_map(element).collect())
    }

    /// From the bits of each scalar of each element.
    pub fn of_scalars(layout: &Layout, elements: &[Vec<u64>]) -> Result<Stored> {
        Stored::filled(&layout.columns, elements.len(), |number, bytes| {
            let column = layout.columns[number];
            for (index, scalars) in elements.iter().enumerate() {
                let places = layout.scalars.iter().zip(scalars);
                for (&(_, place), &bits) in places.filter(|((of, _), _)| *of == number) {
                    let offset = index * column.stride() + place * column.ty.size();
                    column.ty.write(bits, &mut bytes[offset..]);
                }
            }
            Ok(())
        })
    }
}
