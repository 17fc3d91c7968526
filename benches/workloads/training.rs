//! The `train` example's steps.

#[path = "../../examples/network/mod.rs"]
mod network;

use cl_collections::Result;

use self::network::{Network, samples, to_plain};
use super::{Bench, Row};

pub const ROWS: &[Row] = &[("train", train)];

const STEPS: usize = 20;

fn train(bench: &mut Bench) -> Result<()> {
    let ((inputs, targets), untrained) = (samples(3, bench.side(4096, 1))?, Network::new()?);
    let (plain, plain_batch) = (untrained.to_plain()?, (to_plain(&inputs)?, to_plain(&targets)?));
    let ours = || {
        let mut network = untrained.clone();
        let losses = [(); STEPS].map(|()| network.step(&inputs, &targets));
        network.0.weights.eval()?;
        network.1.weights.eval()?;
        losses[STEPS - 1].get()
    };
    let with_rayon = || {
        let mut network = plain.clone();
        [(); STEPS].map(|()| network.step(&plain_batch.0, &plain_batch.1))[STEPS - 1]
    };
    bench.compare_with_rayon(inputs.shape()[0], ours, with_rayon, |a, b| Ok((a - b).abs() < 1e-3))
}
