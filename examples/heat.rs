//! A torch moves over a metal plate: many steps of a stencil, with the plate staying on the device.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::prelude::*;
use drawing::{Picture, gradient};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// The plate's width in cells
    #[arg(long, default_value_t = 640, value_parser = common::within(8..=16_384usize))]
    size: usize,
    /// How many steps the torch takes over its path
    #[arg(long, default_value_t = 600, value_parser = common::within(1..=1_000_000usize))]
    steps: usize,
    /// Where to write the picture
    #[arg(long, default_value = "heat.png")]
    output: PathBuf,
}

/// The plate starts at this temperature, and its rim is held there.
const AMBIENT: f32 = 20.0;
/// Above 0.25 the steps would be unstable.
const DIFFUSION: f32 = 0.2;

#[derive(Clone, Copy, Element)]
struct Torch {
    x: f32,
    y: f32,
    radius: f32,
}

impl Torch {
    /// It draws a figure of eight.
    fn at(step: usize, steps: usize, width: usize) -> Torch {
        let (angle, width) = (5.8 * step as f32 / steps as f32 + 0.4, width as f32);
        let (x, y) = (0.5 + 0.38 * angle.cos(), 0.31 + 0.2 * (2.0 * angle).sin());
        Torch { x: x * width, y: y * width, radius: 0.02 * width + 1.0 }
    }
}

#[cl_fn]
impl Torch {
    fn heat(&self, row: usize, column: usize) -> f32 {
        let (dx, dy) = (column as f32 - self.x, row as f32 - self.y);
        0.1 * (self.radius * self.radius - dx * dx - dy * dy).max(0.0)
    }
}

fn advance(plate: &CLArray<f32, 2>, torch: Torch) -> CLArray<f32, 2> {
    let around = plate.stencil([3, 3], cl!(|w| w[[1, 0]] + w[[1, 2]] + w[[0, 1]] + w[[2, 1]]));
    let here = plate.stencil([3, 3], cl!(|w| w[[1, 1]]));
    let heat = CLArray::from_shape_fn(here.shape(), cl!(|[y, x]| torch.heat(y + 1, x + 1)));
    (&here + DIFFUSION * (around - 4.0 * &here) + heat).pad([1, 1], Border::Value(AMBIENT))
}

/// Works on slices of equal length, so that the compiler vectorises each row.
fn advance_with_rayon(plate: &[f32], next: &mut [f32], width: usize, torch: Torch) {
    let rows = next.par_chunks_mut(width).enumerate().take(plate.len() / width - 1).skip(1);
    rows.for_each(|(row, next)| {
        let (start, next) = (row * width + 1, &mut next[1..width - 1]);
        let [here, left, right, up, down] =
            [start, start - 1, start + 1, start - width, start + width]
                .map(|from| &plate[from..][..width - 2]);
        for i in 0..width - 2 {
            next[i] = here[i] + DIFFUSION * (left[i] + right[i] + up[i] + down[i] - 4.0 * here[i]);
        }
        if (row as f32 - torch.y).abs() <= torch.radius {
            (1..).zip(next).for_each(|(column, cell)| *cell += torch.heat(row, column));
        }
    });
}

fn run(Args { size: width, steps, output }: Args) -> common::Result {
    let height = width * 5 / 8;
    let simulate = || {
        let mut plate = CLArray::from_elem([height, width], AMBIENT);
        // The torch is captured by value, so moving it compiles nothing new.
        for step in common::progress(steps) {
            plate = advance(&plate, Torch::at(step, steps, width));
        }
        plate.eval()
    };
    let simulate_with_rayon = || {
        let mut plate = vec![AMBIENT; width * height];
        let mut next = plate.clone();
        for step in common::progress(steps) {
            advance_with_rayon(&plate, &mut next, width, Torch::at(step, steps, width));
            std::mem::swap(&mut plate, &mut next);
        }
        plate
    };
    let title = format!("{width} by {height} cells, for {steps} steps");
    let (plate, expected) = common::race(&title, simulate, simulate_with_rayon)?;
    let hottest = plate.max()?.unwrap_or(AMBIENT);
    let plate = common::download(&plate.flatten())?;

    // Both add in the same order, so not even the rounding differs.
    common::check(plate == expected, "every temperature equals rayon's")?;

    let glow = [[4, 2, 18], [70, 14, 108], [186, 52, 84], [248, 140, 12], [255, 252, 200]];
    let colour = |cell: &f32| gradient(&glow, ((cell - AMBIENT) / (hottest - AMBIENT)).powf(0.6));
    Picture { width, height, pixels: plate.iter().map(colour).collect() }.save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
