//! Hands out registers, and reuses the slots of those that are done with.

use rustc_hash::FxHashMap;

use crate::host::program::{Register, Slot};

#[derive(Default)]
pub struct Registers {
    pub slots: Vec<Slot>,
    pub bytes_per_lane: [usize; 2],
    /// Free offsets, by a lane's size, whether it varies, and how many slots lie in a row.
    free: FxHashMap<(usize, bool, usize), Vec<usize>>,
}

impl Registers {
    fn row_at(&mut self, offset: usize, size: usize, varies: bool, len: usize) -> Register {
        self.slots.extend((0..len).map(|item| Slot { offset: offset + item * size, size, varies }));
        self.slots.len() - len
    }

    /// `len` registers in a row, in slots that nothing has used before.
    pub fn fresh(&mut self, size: usize, varies: bool, len: usize) -> Register {
        let offset = self.bytes_per_lane[usize::from(varies)];
        self.bytes_per_lane[usize::from(varies)] += size * len;
        self.row_at(offset, size, varies, len)
    }

    pub fn allocate(&mut self, size: usize, varies: bool, len: usize) -> Register {
        match self.free.get_mut(&(size, varies, len)).and_then(Vec::pop) {
            Some(offset) => self.row_at(offset, size, varies, len),
            None => self.fresh(size, varies, len),
        }
    }

    /// Another register for the same slot.
    pub fn alias(&mut self, register: Register) -> Register {
        self.slots.push(self.slots[register]);
        self.slots.len() - 1
    }

    pub fn release(&mut self, first: Register, len: usize) {
        let Slot { offset, size, varies } = self.slots[first];
        self.free.entry((size, varies, len)).or_default().push(offset);
    }
}
