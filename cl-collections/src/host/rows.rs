//! Some elements, as the lanes of each of their scalars.

use smallvec::SmallVec;

use super::lanes::{CHUNK, first_lane, lane_size, splat, with_word};
use super::scratch::Scratch;
use super::simd::{self, SimdLevel};
use crate::error::Result;
use crate::ir::Ty;

/// Each scalar's type, and where its lanes start.
type Scalars = SmallVec<[(Ty, usize); 4]>;

pub struct Rows {
    scalars: Scalars,
    /// Lanes per scalar. A padded stretch fits after any of the elements that were asked for.
    capacity: usize,
    data: Scratch,
}

impl Rows {
    pub fn new(types: impl Iterator<Item = Ty>, len: usize) -> Rows {
        let (scalars, capacity, size) = Rows::lay_out(types, len);
        Rows { scalars, capacity, data: Scratch::new(size) }
    }

    /// For as many elements as the data has.
    pub fn try_new(types: impl Iterator<Item = Ty>, len: usize) -> Result<Rows> {
        let (scalars, capacity, size) = Rows::lay_out(types, len);
        Ok(Rows { scalars, capacity, data: Scratch::try_new(size)? })
    }

    fn lay_out(types: impl Iterator<Item = Ty>, len: usize) -> (Scalars, usize, usize) {
        let (capacity, mut end) = (len.next_multiple_of(CHUNK) + 2 * CHUNK, 0);
        let place = |ty| {
            end += capacity * lane_size(ty);
            (ty, end - capacity * lane_size(ty))
        };
        (types.map(place).collect(), capacity, end)
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.scalars.iter().map(|&(ty, _)| ty)
    }

    fn bytes(&self, scalar: usize, from: usize) -> std::ops::Range<usize> {
        let (ty, start) = self.scalars[scalar];
        start + from * lane_size(ty)..start + self.capacity * lane_size(ty)
    }

    pub fn lanes(&self, scalar: usize, from: usize) -> &[u8] {
        &self.data.bytes()[self.bytes(scalar, from)]
    }

    pub fn lanes_mut(&mut self, scalar: usize, from: usize) -> &mut [u8] {
        let bytes = self.bytes(scalar, from);
        &mut self.data.bytes_mut()[bytes]
    }

    /// Where `count` lanes of a scalar start. Unlike `lanes_mut`, it leaves earlier addresses valid.
    pub fn address(&mut self, scalar: usize, from: usize, count: usize) -> *mut u8 {
        assert!(from + count <= self.capacity);
        let start = self.bytes(scalar, from).start;
        self.data.as_mut_ptr().wrapping_add(start)
    }

    pub fn get(&self, index: usize) -> Vec<u64> {
        let bits = |(scalar, ty)| first_lane(ty, self.lanes(scalar, index));
        self.types().enumerate().map(bits).collect()
    }

    /// Sets `count` elements to the first of `source`.
    pub fn copy_from(&mut self, from: usize, source: &Rows, count: usize) {
        (0..source.scalars.len()).for_each(|at| self.set(at, from, count, source.lanes(at, 0)));
    }

    /// Sets one scalar of `count` elements.
    pub fn set(&mut self, scalar: usize, from: usize, count: usize, lanes: &[u8]) {
        let lanes = &lanes[..count * lane_size(self.scalars[scalar].0)];
        self.lanes_mut(scalar, from)[..lanes.len()].copy_from_slice(lanes);
    }

    /// Sets `count` elements, from `to`, to those of `source` from `from`.
    pub fn copy(&mut self, to: usize, count: usize, source: &Rows, from: usize) {
        (0..self.scalars.len()).for_each(|at| self.set(at, to, count, source.lanes(at, from)));
    }

    /// As `copy`, of elements that lie so far apart.
    pub fn copy_strided(
        &mut self,
        to: usize,
        count: usize,
        source: &Rows,
        (from, stride): (usize, usize),
    ) {
        if stride == 1 {
            return self.copy(to, count, source, from);
        }
        for (scalar, size) in source.types().map(lane_size).enumerate() {
            with_word!(size, Word => {
                let each = bytemuck::cast_slice::<u8, Word>(source.lanes(scalar, from)).iter().step_by(stride);
                let lanes = &mut bytemuck::cast_slice_mut::<u8, Word>(self.lanes_mut(scalar, to))[..count];
                lanes.iter_mut().zip(each).for_each(|(lane, &word)| *lane = word);
            });
        }
    }

    /// Sets the first elements to those of `source` at `offsets` past `from`. The offsets are padded.
    pub fn gather(&mut self, level: SimdLevel, source: &Rows, from: usize, offsets: &[usize]) {
        for (scalar, size) in source.types().map(lane_size).enumerate() {
            with_word!(size, Word => {
                let table = bytemuck::cast_slice::<u8, Word>(source.lanes(scalar, from));
                simd::gather(level, table, offsets, self.lanes_mut(scalar, 0));
            });
        }
    }

    /// Repeats each of `count` lanes so many times, in one scalar from its start.
    pub fn spread(
        &mut self,
        scalar: usize,
        lanes: &[u8],
        (count, stride): (usize, usize),
        times: usize,
    ) {
        with_word!(lane_size(self.scalars[scalar].0), Word => {
            let each = bytemuck::cast_slice::<u8, Word>(lanes).iter().step_by(stride).take(count);
            let runs = bytemuck::cast_slice_mut::<u8, Word>(self.lanes_mut(scalar, 0)).chunks_mut(times);
            runs.zip(each).for_each(|(run, &lane)| run.fill(lane));
        });
    }

    /// Sets `count` elements to one.
    pub fn fill(&mut self, from: usize, count: usize, element: &[u64]) {
        for (scalar, &bits) in element.iter().enumerate() {
            let ty = self.scalars[scalar].0;
            splat(ty, bits, &mut self.lanes_mut(scalar, from)[..count * lane_size(ty)]);
        }
    }
}
