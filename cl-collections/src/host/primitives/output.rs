//! New columns, which jobs fill at the same time. They are not cleared first.

use std::slice;

use smallvec::SmallVec;

use crate::error::Result;
use crate::host::lanes::{InColumn, lane_size, with_scalar};
use crate::host::memory::is_lanes;
use crate::host::rows::Rows;
use crate::host::simd::{self, SimdLevel};
use crate::ir::Layout;
use crate::storage::{HostData, Reserved};

pub struct Output<'a> {
    layout: &'a Layout,
    len: usize,
    columns: Vec<Reserved>,
}

impl<'a> Output<'a> {
    pub fn new(layout: &'a Layout, len: usize) -> Result<Self> {
        let columns = layout.columns.iter().map(|&column| Reserved::new(column, len));
        Ok(Output { layout, len, columns: columns.collect::<Result<_>>()? })
    }

    pub fn scalars(&self) -> usize {
        self.layout.scalars.len()
    }

    fn address(&self, scalar: usize, index: usize) -> *mut u8 {
        let (column, place) = self.layout.scalars[scalar];
        let ty = self.layout.columns[column];
        self.columns[column].start().wrapping_add(index * ty.stride() + place * ty.ty.size())
    }

    /// Of each scalar of an element.
    pub fn addresses(&self, index: usize) -> SmallVec<[*mut u8; 4]> {
        (0..self.scalars()).map(|scalar| self.address(scalar, index)).collect()
    }

    /// Where a scalar's lanes can be computed in place, if they can.
    pub fn as_lanes(&self, scalar: usize, first: usize, lanes: usize) -> Option<*mut u8> {
        let column = self.layout.columns[self.layout.scalars[scalar].0];
        (is_lanes(column) && first + lanes <= self.len).then(|| self.address(scalar, first))
    }

    /// Stores `count` lanes of one scalar, from the element at `first`.
    ///
    /// # Safety
    /// No other thread writes these elements.
    pub unsafe fn write(&self, scalar: usize, first: usize, count: usize, lanes: &[u8]) {
        assert!(first + count <= self.len);
        let column = self.layout.columns[self.layout.scalars[scalar].0];
        let (start, lanes) = (self.address(scalar, first), &lanes[..count * lane_size(column.ty)]);
        with_scalar!(column.ty, Scalar => {
            let scalars = bytemuck::cast_slice(lanes).iter().map(|&lane| Scalar::from_lane(lane));
            // SAFETY: the elements are in the column, and the caller's alone.
            let put = |offset, scalar| unsafe { start.cast::<Scalar>().add(offset).write(scalar) };
            match column.width {
                1 => scalars.enumerate().for_each(|(index, scalar)| put(index, scalar)),
                width => scalars.enumerate().for_each(|(index, scalar)| put(index * width, scalar)),
            }
        })
    }

    /// Stores the scalars that have lanes. A short array's go in together.
    ///
    /// # Safety
    /// As for `write`.
    pub unsafe fn write_all<'b>(
        &self,
        level: SimdLevel,
        (first, count): (usize, usize),
        lanes: impl Fn(usize) -> Option<&'b [u8]>,
    ) {
        assert!(first + count <= self.len);
        for (scalar, &(number, place)) in self.layout.scalars.iter().enumerate() {
            let column = self.layout.columns[number];
            if column.width > 4 {
                // SAFETY: the caller's promise.
                lanes(scalar)
                    .into_iter()
                    .for_each(|it| unsafe { self.write(scalar, first, count, it) });
            } else if place == 0 {
                let own = self
                    .layout
                    .scalars
                    .iter()
                    .enumerate()
                    .skip(scalar)
                    .filter(|it| it.1.0 == number);
                with_scalar!(column.ty, Scalar => {
                    let own = own.take(column.width).filter_map(|it| lanes(it.0).map(bytemuck::cast_slice));
                    // SAFETY: the elements are in the column, and the caller's alone.
                    let out = unsafe { slice::from_raw_parts_mut(self.address(scalar, first).cast(), count * column.width) };
                    simd::write_column::<Scalar>(level, &SmallVec::<[_; 4]>::from_iter(own), out)
                })
            }
        }
    }

    /// Stores `count` elements of `rows` from `at`, as those from `first`.
    ///
    /// # Safety
    /// As for `write`.
    pub unsafe fn write_rows(&self, first: usize, count: usize, rows: &Rows, at: usize) {
        // SAFETY: the caller's promise.
        (0..self.scalars())
            .for_each(|it| unsafe { self.write(it, first, count, rows.lanes(it, at)) });
    }

    /// Loads what `write` stored.
    ///
    /// # Safety
    /// These elements have been written, and no other thread writes them.
    pub unsafe fn read(&self, scalar: usize, first: usize, count: usize, lanes: &mut [u8]) {
        assert!(first + count <= self.len);
        let column = self.layout.columns[self.layout.scalars[scalar].0];
        let (start, lanes) =
            (self.address(scalar, first), &mut lanes[..count * lane_size(column.ty)]);
        with_scalar!(column.ty, Scalar => {
            let lanes = bytemuck::cast_slice_mut(lanes).iter_mut().enumerate();
            // SAFETY: the elements are in the column, and the caller's promise covers the rest.
            let get = |offset| unsafe { start.cast::<Scalar>().add(offset).read() }.to_lane();
            match column.width {
                1 => lanes.for_each(|(index, lane)| *lane = get(index)),
                width => lanes.for_each(|(index, lane)| *lane = get(index * width)),
            }
        })
    }

    /// # Safety
    /// Every scalar of every element has been written.
    pub unsafe fn finish(self) -> Vec<HostData> {
        // SAFETY: the caller's promise.
        self.columns.into_iter().map(|column| unsafe { column.filled() }).collect()
    }
}
