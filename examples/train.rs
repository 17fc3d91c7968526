//! Trains a small network to tell noisy patterns apart, and plots its loss.

mod common;
mod drawing;
mod network;

use std::path::PathBuf;

use drawing::Picture;
use network::{CLASSES, Network, samples, to_plain};

#[derive(clap::Parser)]
struct Args {
    /// How many samples in the batch
    #[arg(long, default_value_t = 4096, value_parser = common::within(10..=1usize << 17))]
    size: usize,
    /// How many steps of gradient descent
    #[arg(long, default_value_t = 200, value_parser = common::within(5..=10_000usize))]
    steps: usize,
    /// Where to write the plot
    #[arg(long, default_value = "train.png")]
    output: PathBuf,
}

/// The area under the losses, from 0 to the highest, with a rule at each 0.5.
fn plot(losses: &[f32]) -> Picture {
    let (width, height) = (640, 320);
    let per_row = 1.05 * losses.iter().copied().fold(0.0, f32::max) / height as f32;
    let pixels = common::par_grid(height, width, |row, column| {
        let at = column as f32 / width as f32 * (losses.len() - 1) as f32;
        let (before, after) = (losses[at as usize], losses[at as usize + 1]);
        let level = (height - 1 - row) as f32 * per_row;
        match (before + (after - before) * at.fract() - level) / per_row {
            -1.5..1.5 => [217, 84, 30],
            _ if level % 0.5 < per_row => [200, 205, 212],
            1.5.. => [250, 224, 210],
            _ => [255; 3],
        }
    });
    Picture { width, height, pixels }
}

fn run(Args { size, steps, output }: Args) -> common::Result {
    let ((inputs, targets), untrained) = (samples(3, size)?, Network::new()?);
    let (plain, plain_batch) = (untrained.to_plain()?, (to_plain(&inputs)?, to_plain(&targets)?));
    let train = |network: &mut Network, steps| {
        let step = |_| network.step(&inputs, &targets).get();
        common::progress(steps).map(step).collect::<Result<Vec<_>, _>>()
    };
    let (first, expected) = common::race(
        &format!("3 steps on {size} samples"),
        || train(&mut untrained.clone(), 3),
        || {
            let mut network = plain.clone();
            [(); 3].map(|()| network.step(&plain_batch.0, &plain_batch.1))
        },
    )?;
    let agrees = first.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3);
    common::check(agrees, format!("the first losses are {first:.3?}, as with rayon"))?;

    let mut network = untrained.clone();
    let losses = common::with_spinner("training", || train(&mut network, steps))?;
    let last = losses[steps - 1];
    common::check(last < losses[0], format!("after {steps} steps the loss is {last:.3}"))?;

    let guesses = network.forward(&samples(4, 1000)?.0).1.argmax_axis(1).flatten();
    let right = guesses
        .enumerate()
        .filter(cl_collections::cl!(|(at, guess)| at % CLASSES == guess))
        .count()?;
    println!("it knows the class of {right} in 1000 new samples");
    plot(&losses).save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
