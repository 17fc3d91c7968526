//! Filters a picture in frequency: a Fourier transform along both axes, a gain, and the inverse.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::prelude::*;
use drawing::{Picture, Rgb};
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{FftDirection, FftPlanner};

#[derive(clap::Parser)]
struct Args {
    /// A PNG or JPEG file [default: a made-up picture]
    input: Option<PathBuf>,
    /// The longest side in pixels; a larger input is shrunk to it
    #[arg(long, value_parser = common::within(1..=8192usize))]
    size: Option<usize>,
    /// Where to write the original, its spectrum, and its low and high frequencies
    #[arg(long, default_value = "spectrum.png")]
    output: PathBuf,
}

/// In cycles for each pixel.
const CUT_OFF: f32 = 0.02;

/// A bell curve around the frequency 0, which is in the corners.
#[cl_fn]
fn gain([row, column]: [usize; 2], [height, width]: [usize; 2]) -> f32 {
    let down = row.min(height - row) as f32 / height as f32;
    let across = column.min(width - column) as f32 / width as f32;
    (-(down * down + across * across) / (CUT_OFF * CUT_OFF)).exp()
}

/// Of each of the three channels.
fn spectrum(pixels: &CLArray<Rgb, 2>) -> CLArray<Complex32, 3> {
    let [height, width] = pixels.shape();
    let level =
        cl!(|[channel, y, x]: [usize; 3]| Complex32::new(pixels[[y, x]][channel] as f32, 0.0));
    CLArray::from_shape_fn([3, height, width], level).fft_axis(2).fft_axis(1)
}

fn low_frequencies(pixels: &CLArray<Rgb, 2>) -> CLArray<Rgb, 2> {
    let shape = pixels.shape();
    let damped = spectrum(pixels).indexed().map(cl!(|([_, y, x], z)| z * gain([y, x], shape)));
    let levels = damped.ifft_axis(1).ifft_axis(2).map(|z| z.re.round().cast::<u8>());
    CLArray::from_shape_fn(shape, cl!(|[y, x]| [0, 1, 2].map(|channel| levels[[channel, y, x]])))
}

fn with_rayon(&Picture { width, height, ref pixels }: &Picture) -> Vec<Rgb> {
    // Each transforms the rows, and makes them columns.
    let pass = |mut rows: Vec<Complex32>, len: usize, direction| {
        let plan = FftPlanner::new().plan_fft(len, direction);
        rows.par_chunks_mut(16 * len).for_each(|rows| plan.process(rows));
        common::par_grid(len, rows.len() / len, |column, row| rows[row * len + column])
    };
    let both = |plane, direction| pass(pass(plane, width, direction), height, direction);
    let planes = [0, 1, 2].map(|channel| {
        let levels = pixels.par_iter().map(|pixel| f32::from(pixel[channel]).into()).collect();
        let all = both(levels, FftDirection::Forward);
        let damped = |y, x| all[y * width + x] * gain([y, x], [height, width]) / all.len() as f32;
        both(common::par_grid(height, width, damped), FftDirection::Inverse)
    });
    common::par_grid(height, width, |y, x| {
        planes.each_ref().map(|plane| plane[y * width + x].re.round() as u8)
    })
}

fn run(Args { input, size, output }: Args) -> common::Result {
    let picture = Picture::open_or_make_up(input.as_deref(), size)?;
    let pixels = CLArray::from(picture.to_image().into_rgb8()).eval()?;
    let [height, width] = pixels.shape();
    let (low, expected) = common::race(
        &format!("a low-pass filter, of {width} by {height} pixels"),
        || low_frequencies(&pixels).eval(),
        || with_rayon(&picture),
    )?;
    let smooth = common::download(&low.flatten())?;
    common::check(drawing::alike(&smooth, &expected), "it is within one level of rustfft's")?;

    let high = pixels.zip(&low).map(cl!(|(all, low)| {
        [0, 1, 2].map(|channel| {
            (128 + 4 * (all[channel] as i32 - low[channel] as i32)).clamp(0, 255) as u8
        })
    }));
    let scale = 16.0 / ((width * height) as f32).sqrt();
    let strength = spectrum(&pixels).map(|z| z.norm()).mean_axis(0);
    let shown = strength.map(|norm| [((norm * scale).ln_1p() * 36.0).cast::<u8>(); 3]);
    let centred = shown.roll(0, height as isize / 2).roll(1, width as isize / 2);
    picture.sheet(&[&picture.pixels, &centred.to_vec()?, &smooth, &high.to_vec()?]).save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
