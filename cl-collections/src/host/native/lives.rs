//! Hands out numbered places, each to one value for the whole of its life.

use std::collections::BTreeMap;
use std::ops::Range;

/// A use inside a loop counts so many times.
pub const ROUNDS: f32 = 8.0;

/// For each place, the start and the end of its lives.
#[derive(Default)]
pub struct Lives(Vec<BTreeMap<usize, usize>>);

/// The values that gain the most from a register come first: those with many uses in a short life.
pub fn by_need(values: &mut [usize], weight_and_len: impl Fn(usize) -> (f32, usize)) {
    let density = |value| {
        let (weight, len) = weight_and_len(value);
        weight / (len as f32).sqrt()
    };
    values.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
}

impl Lives {
    /// The first of these that is free. A life may start where another ends.
    pub fn claim(&mut self, mut places: Range<usize>, life: Range<usize>) -> Option<usize> {
        let is_free = |&place: &usize| {
            let last = self.0.get(place).and_then(|lives| lives.range(..life.end).next_back());
            last.is_none_or(|(_, &end)| end <= life.start)
        };
        let place = places.find(is_free)?;
        self.0.resize_with(self.0.len().max(place + 1), BTreeMap::new);
        self.0[place].insert(life.start, life.end);
        Some(place)
    }

    /// The places that hold something both before and after a position.
    pub fn across(&self, at: usize) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&it| {
            self.0[it].range(..at.max(1)).next_back().is_some_and(|it| *it.1 > at)
        })
    }
}
