//! One pass of a radix sort. Each job counts its digits, is dealt a piece of the output for each
//! digit, and fills the pieces in order.

use std::ops::Range;

use super::Work;
use super::output::Output;
use crate::error::Result;
use crate::host::lanes::{lane_size, with_word};
use crate::host::machine::Machine;
use crate::host::rows::Rows;
use crate::ir::Layout;
use crate::storage::HostData;

const DIGITS: usize = 256;
const HAND: usize = 64;
const JOBS_PER_THREAD: usize = 4;
const MIN_PER_JOB: usize = 1 << 15;

/// Stores one scalar of a job's elements. A store to each of 256 pieces in turn would miss the
/// caches every time, so each digit first collects a hand of lanes.
struct Dealer<'a> {
    output: &'a Output<'a>,
    scalar: usize,
    next: [usize; DIGITS],
    waiting: [u8; DIGITS],
    hands: Rows,
}

impl Dealer<'_> {
    fn deal<W: bytemuck::Pod>(&mut self, digits: &[u32], lanes: &[u8]) {
        let hands = bytemuck::cast_slice_mut::<u8, W>(self.hands.lanes_mut(0, 0));
        let hands = &mut hands.as_chunks_mut::<HAND>().0[..DIGITS];
        for (&digit, &lane) in digits.iter().zip(bytemuck::cast_slice(lanes)) {
            let digit = digit as usize % DIGITS;
            let place = usize::from(self.waiting[digit]) % HAND;
            hands[digit][place] = lane;
            self.waiting[digit] = ((place + 1) % HAND) as u8;
            if place == HAND - 1 {
                let hand = bytemuck::cast_slice(&hands[digit]);
                // SAFETY: the digits are those that were counted, so the piece is this job's.
                unsafe { self.output.write(self.scalar, self.next[digit], HAND, hand) };
                self.next[digit] += HAND;
            }
        }
    }
}

/// Runs the producer, and shows `sink` each block with its digits.
fn with_digits(
    work: &Work,
    indices: Range<usize>,
    byte: usize,
    mut sink: impl FnMut(&Machine, &[u32]),
) -> Result<()> {
    let (mut producer, mut key, mut keys) = (work.producer(), work.operator(), work.key_rows());
    let key_size = keys.types().map(lane_size).sum::<usize>();
    let mut digits = vec![0; work.lanes];
    for block in work.blocks(indices) {
        producer.produce(block.clone())?;
        key.combine(block.len(), |scalar| producer.output(scalar), &mut keys, 0)?;
        let (keys, digits) = (keys.lanes(0, 0), &mut digits[..block.len()]);
        if (key_size, byte) == (size_of::<u32>(), 0) {
            sink(&producer, &bytemuck::cast_slice(keys)[..block.len()]);
            continue;
        }
        with_word!(key_size, Key => {
            for (digit, &key) in digits.iter_mut().zip(bytemuck::cast_slice::<u8, Key>(keys)) {
                *digit = (key >> (8 * byte)) as _;
            }
        });
        sink(&producer, digits);
    }
    Ok(())
}

pub fn run(work: &Work, layout: &Layout) -> Result<Vec<HostData>> {
    let output = by_byte(work, layout, 0)?;
    // SAFETY: `by_byte` wrote every element.
    Ok(unsafe { output.finish() })
}

/// All elements, in the order of one byte of the operator's result.
pub(super) fn by_byte<'a>(work: &Work, layout: &'a Layout, byte: usize) -> Result<Output<'a>> {
    let len = work.launch.len;
    let per_job = len.div_ceil(crate::threads::count() * JOBS_PER_THREAD).max(MIN_PER_JOB);
    let mut starts = Work::jobs(len, per_job, |_, indices| {
        let mut counts = [0; DIGITS];
        with_digits(work, indices, byte, |_, digits| {
            digits.iter().for_each(|&digit| counts[digit as usize % DIGITS] += 1)
        })?;
        Ok(counts)
    })?;
    let mut end = 0;
    for digit in 0..DIGITS {
        for job in &mut starts {
            end += std::mem::replace(&mut job[digit], end);
        }
    }

    let output = Output::new(layout, len)?;
    Work::jobs(len, per_job, |job, indices| {
        let dealer = |(scalar, ty)| Dealer {
            output: &output,
            scalar,
            next: starts[job],
            waiting: [0; DIGITS],
            hands: Rows::new([ty].into_iter(), DIGITS * HAND),
        };
        let mut dealers: Vec<_> = layout.scalar_types().enumerate().map(dealer).collect();
        with_digits(work, indices, byte, |producer, digits| {
            for (dealer, ty) in dealers.iter_mut().zip(layout.scalar_types()) {
                let lanes = producer.output(dealer.scalar);
                with_word!(lane_size(ty), Word => dealer.deal::<Word>(digits, lanes));
            }
        })?;
        for (dealer, size) in dealers.iter().zip(layout.scalar_types().map(lane_size)) {
            for digit in 0..DIGITS {
                let (count, hand) = (dealer.waiting[digit].into(), dealer.hands.lanes(0, 0));
                // SAFETY: as in `deal`.
                unsafe {
                    output.write(
                        dealer.scalar,
                        dealer.next[digit],
                        count,
                        &hand[digit * HAND * size..],
                    )
                };
            }
        }
        Ok(())
    })?;
    Ok(output)
}
