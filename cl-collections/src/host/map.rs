//! Stores each produced element: a job computes a stretch of every output column.

use super::machine::{Destination, Machine};
use super::memory::{is_lanes, write_lanes};
use super::{Compiled, Launch, pieces};
use crate::error::Result;
use crate::ir::Layout;
use crate::storage::HostData;

pub fn run(compiled: &Compiled, launch: &Launch, layout: &Layout) -> Result<Vec<HostData>> {
    let mut data = pieces::allocate(layout, launch.len)?;
    let columns = data.iter_mut().map(HostData::bytes_mut).collect();
    Map { compiled, launch, layout }.split(0, launch.len, columns)?;
    Ok(data)
}

struct Map<'a> {
    compiled: &'a Compiled,
    launch: &'a Launch<'a>,
    layout: &'a Layout,
}

impl Map<'_> {
    fn split(&self, first: usize, len: usize, columns: Vec<&mut [u8]>) -> Result<()> {
        if len <= self.compiled.grain {
            return self.fill(first, len, columns);
        }
        let half = self.compiled.split_point(len);
        let (left, right) = (columns.into_iter().zip(&self.layout.columns))
            .map(|(bytes, column)| bytes.split_at_mut(half * column.stride()))
            .unzip();
        let (left, right) = rayon::join(
            || self.split(first, half, left),
            || self.split(first + half, len - half, right),
        );
        left.and(right)
    }

    fn fill(&self, first: usize, len: usize, columns: Vec<&mut [u8]>) -> Result<()> {
        let lanes = self.compiled.lanes.min(len).max(1);
        let mut machine = Machine::new(&self.compiled.producer, self.launch, lanes);
        let mut blocks: Vec<_> = (columns.into_iter().zip(&self.layout.columns))
            .map(|(bytes, column)| bytes.chunks_mut(lanes * column.stride()))
            .collect();
        // Each column's current block is one scalar's destination, or is written through `rest`.
        let mut destinations: Vec<Destination> = self.layout.scalars.iter().map(|_| None).collect();
        let mut interleaved: Vec<&mut [u8]> = Vec::with_capacity(blocks.len());
        for start in (first..first + len).step_by(lanes) {
            interleaved.clear();
            interleaved.extend(blocks.iter_mut().filter_map(Iterator::next));
            for (destination, &(column, _)) in destinations.iter_mut().zip(&self.layout.scalars) {
                if is_lanes(self.layout.columns[column]) {
                    *destination = Some(std::mem::take(&mut interleaved[column]));
                }
            }
            machine.produce(start..first + len, &mut destinations, |scalar, lanes| {
                let (column, place) = self.layout.scalars[scalar];
                write_lanes(self.layout.columns[column], place, lanes, interleaved[column]);
            })?;
        }
        Ok(())
    }
}
