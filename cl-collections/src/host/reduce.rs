//! Reduces over a tree of jobs whose shape depends only on the length.

use std::ops::Range;

use super::cascade::Cascade;
use super::lanes::splat;
use super::machine::Machine;

use super::{Compiled, Launch};
use crate::error::Result;
use crate::ir::Monoid;

pub fn run(
    compiled: &Compiled,
    launch: &Launch,
    monoid: &Monoid,
    indices: Range<usize>,
) -> Result<Vec<u64>> {
    Reduce { compiled, launch, monoid }.split(indices)
}

struct Reduce<'a> {
    compiled: &'a Compiled,
    launch: &'a Launch<'a>,
    monoid: &'a Monoid,
}

impl Reduce<'_> {
    fn cascade(&self, lanes: usize) -> Cascade<'_> {
        Cascade::new(self.monoid, Machine::new(&self.compiled.operator, self.launch, lanes), lanes)
    }

    fn split(&self, indices: Range<usize>) -> Result<Vec<u64>> {
        if indices.len() <= self.compiled.grain {
            return self.fold(indices);
        }
        let middle = indices.start + self.compiled.split_point(indices.len());
        let (left, right) =
            rayon::join(|| self.split(indices.start..middle), || self.split(middle..indices.end));
        let mut cascade = self.cascade(1);
        for scalars in [left?, right?] {
            cascade.push(1, |destinations| {
                let types = self.monoid.operator.output_types();
                for ((lanes, ty), &bits) in
                    destinations.iter_mut().flatten().zip(types).zip(&scalars)
                {
                    splat(ty, bits, lanes);
                }
                Ok(())
            })?;
        }
        cascade.finish()
    }

    fn fold(&self, indices: Range<usize>) -> Result<Vec<u64>> {
        let lanes = self.compiled.lanes.min(indices.len()).max(1);
        let mut producer = Machine::new(&self.compiled.producer, self.launch, lanes);
        let mut cascade = self.cascade(lanes);
        for start in indices.clone().step_by(lanes) {
            let block = start..indices.end.min(start.saturating_add(lanes));
            cascade.push(block.len(), |destinations| {
                producer.produce(block, destinations, |_, _| {})
            })?;
        }
        cascade.finish()
    }
}
