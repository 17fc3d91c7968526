//! Sorts a few elements on one thread, by their keys and then their positions.

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::lanes::{lane_size, with_word};
use crate::host::rows::Rows;
use crate::ir::Layout;
use crate::storage::HostData;

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    let (len, mut producer, mut key) = (work.launch.len, work.producer(), work.operator());
    let [mut rows, mut sorted] = [(); 2].map(|()| Rows::new(layout.scalar_types(), len));
    let (mut keys, mut order) = (work.key_rows(), Vec::with_capacity(len));
    for block in work.blocks(0..len) {
        producer.produce_into(block.clone(), &mut rows, block.start)?;
        key.combine(block.len(), |scalar| rows.lanes(scalar, block.start), &mut keys, 0)?;
        with_word!(keys.types().map(lane_size).sum::<usize>(), Key => {
            let keys = bytemuck::cast_slice::<u8, Key>(keys.lanes(0, 0)).iter().zip(block);
            order.extend(keys.map(|(&key, position)| u128::from(key) << 64 | position as u128));
        });
    }
    order.sort_unstable();
    let output = Output::new(layout, len)?;
    for (scalar, size) in layout.scalar_types().map(lane_size).enumerate() {
        with_word!(size, Word => {
            let from = bytemuck::cast_slice::<u8, Word>(rows.lanes(scalar, 0));
            let to = bytemuck::cast_slice_mut::<u8, Word>(sorted.lanes_mut(scalar, 0));
            to.iter_mut().zip(&order).for_each(|(to, &entry)| *to = from[entry as u32 as usize]);
        });
        // SAFETY: no other thread has the output.
        unsafe { output.write(scalar, 0, len, sorted.lanes(scalar, 0)) };
    }
    // SAFETY: each scalar was written whole.
    Ok(unsafe { output.finish() })
}
