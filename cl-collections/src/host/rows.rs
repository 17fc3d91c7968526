//! Some elements, as the lanes of each of their scalars.

use super::lanes::{Aligned, CHUNK, first_lane, lane_size, splat};
use crate::ir::Ty;

pub struct Rows {
    /// Each scalar's type, and where its lanes start.
    scalars: Vec<(Ty, usize)>,
    /// Lanes per scalar. A padded stretch fits after any of the elements that were asked for.
    capacity: usize,
    data: Aligned,
}

impl Rows {
    pub fn new(types: impl Iterator<Item = Ty>, len: usize) -> Rows {
        let (capacity, mut end) = (len.next_multiple_of(CHUNK) + 2 * CHUNK, 0);
        let place = |ty| {
            end += capacity * lane_size(ty);
            (ty, end - capacity * lane_size(ty))
        };
        Rows { scalars: types.map(place).collect(), capacity, data: Aligned::new(end) }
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

    /// Sets `count` elements to one.
    pub fn fill(&mut self, from: usize, count: usize, element: &[u64]) {
        for (scalar, &bits) in element.iter().enumerate() {
            let ty = self.scalars[scalar].0;
            splat(ty, bits, &mut self.lanes_mut(scalar, from)[..count * lane_size(ty)]);
        }
    }
}
