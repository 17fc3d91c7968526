//! Draws the Mandelbrot set: a loop in a kernel, over a number type with operators of its own.

mod common;
mod drawing;

use std::ops::{Add, Mul};
use std::path::PathBuf;

use cl_collections::prelude::*;
use drawing::{Picture, Rgb, alike};

#[derive(clap::Parser)]
struct Args {
    /// The picture's width in pixels
    #[arg(long, default_value_t = 1600, value_parser = common::within(32..=16_384usize))]
    size: usize,
    /// Where to write the picture
    #[arg(long, default_value = "mandelbrot.png")]
    output: PathBuf,
}

const MAX_STEPS: u32 = 500;
const INSIDE: Rgb = [0, 0, 0];

#[derive(Clone, Copy, Element)]
struct Complex {
    re: f32,
    im: f32,
}

#[cl_fn]
impl Complex {
    fn norm_squared(self) -> f32 {
        self.re * self.re + self.im * self.im
    }
}

#[cl_fn]
impl Add for Complex {
    type Output = Complex;

    fn add(self, other: Complex) -> Complex {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

#[cl_fn]
impl Mul for Complex {
    type Output = Complex;

    fn mul(self, Complex { re, im }: Complex) -> Complex {
        Complex { re: self.re * re - self.im * im, im: self.re * im + self.im * re }
    }
}

/// How long the orbit of `c` takes to escape, with a fraction so that the colours have no bands.
#[cl_fn]
fn escape_time(c: Complex) -> Option<f32> {
    let mut z = c;
    for step in 0..MAX_STEPS {
        if z.norm_squared() > 256.0 {
            return Some(step as f32 + 4.0 - z.norm_squared().log2().log2());
        }
        z = z * z + c;
    }
    None
}

/// From deep blue, through white, to gold.
#[cl_fn]
fn shade(time: f32) -> Rgb {
    let angle = 0.62 * time.sqrt();
    [1.25f32, 0.95, 0.45].map(|lag| (128.0 - 127.0 * (angle - lag).cos()) as u8)
}

#[cl_fn]
fn pixel(row: usize, column: usize, spacing: f32) -> Rgb {
    let re = (column as f32 + 0.5) * spacing - 2.6;
    let im = (row as f32 + 0.5) * spacing - 1.2;
    escape_time(Complex { re, im }).map_or(INSIDE, shade)
}

fn run(Args { size: width, output }: Args) -> common::Result {
    let (height, spacing) = (width * 5 / 8, 3.84 / width as f32);
    let draw = || CLVec::grid(height, width).map(cl!(|(row, column)| pixel(row, column, spacing)));
    let (pixels, expected) = common::race(
        &format!("{width} by {height} pixels, of up to {MAX_STEPS} steps each"),
        || draw().eval(),
        || common::par_grid(height, width, |row, column| pixel(row, column, spacing)),
    )?;
    let pixels = common::download(&pixels)?;

    // The orbits are exact, but `log2` and `cos` can tip a colour by one level.
    common::check(alike(&pixels, &expected), "the picture matches rayon's")?;
    // The count is off along the boundary, and takes in points that would escape later.
    let area = pixels.iter().filter(|&&pixel| pixel == INSIDE).count() as f32 * spacing * spacing;
    let is_near = (area - 1.5066).abs() < 0.02 + 2.0 * spacing;
    common::check(is_near, format!("the set's area, {area:.4}, is near the published 1.5066"))?;
    Picture { width, height, pixels }.save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
