//! Blurs a picture, finds its edges and equalises it: stencils, a histogram, a scan and a lookup.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::prelude::*;
use drawing::{Picture, Rgb};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// A PNG or JPEG file [default: a made-up picture]
    input: Option<PathBuf>,
    /// The longest side in pixels; a larger input is shrunk to it
    #[arg(long, value_parser = common::within(1..=8192usize))]
    size: Option<usize>,
    /// Where to write the original and the three results
    #[arg(long, default_value = "image_filter.png")]
    output: PathBuf,
}

/// A bell curve that adds up to 256. Every filter works in integers, and so is exact.
const WEIGHTS: [u16; 9] = [1, 8, 28, 56, 70, 56, 28, 8, 1];
const TAPS: [usize; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const RADIUS: usize = 4;

#[cl_fn]
fn blend(pixels: [Rgb; 9]) -> Rgb {
    let weighed = [0, 1, 2].map(|channel| {
        TAPS.iter().map(|&tap| WEIGHTS[tap] * pixels[tap][channel] as u16).sum::<u16>()
    });
    weighed.map(|sum| ((sum + 128) >> 8) as u8)
}

#[cl_fn]
fn brightness([red, green, blue]: Rgb) -> u8 {
    ((54 * red as u32 + 183 * green as u32 + 19 * blue as u32) >> 8) as u8
}

#[cl_fn]
fn sobel([[a, b, c], [d, _, f], [g, h, i]]: [[i32; 3]; 3]) -> Rgb {
    let (across, down) = (c + 2 * f + i - a - 2 * d - g, g + 2 * h + i - a - 2 * b - c);
    [(2 * (across.abs() + down.abs())).min(255) as u8; 3]
}

/// Gives a pixel the brightness that `levels` has for its own, and keeps its hue.
#[cl_fn]
fn relight(pixel: Rgb, levels: &[u32]) -> Rgb {
    let old = brightness(pixel);
    pixel.map(|value| (value as u32 * levels[old as usize] / old.max(1) as u32).min(255) as u8)
}

fn blur(pixels: &CLArray<Rgb, 2>) -> CLArray<Rgb, 2> {
    let padded = pixels.pad([RADIUS, RADIUS], Border::Clamp);
    let across = padded.stencil([1, 9], cl!(|w| blend(TAPS.map(|x| w[[0, x]]))));
    across.stencil([9, 1], cl!(|w| blend(TAPS.map(|y| w[[y, 0]]))))
}

fn edges(pixels: &CLArray<Rgb, 2>) -> CLArray<Rgb, 2> {
    let grey = pixels.map(cl!(|pixel| brightness(pixel) as i32)).pad([1, 1], Border::Clamp);
    grey.stencil([3, 3], cl!(|w| sobel([0, 1, 2].map(|y| [0, 1, 2].map(|x| w[[y, x]])))))
}

fn equalise(pixels: &CLArray<Rgb, 2>) -> CLArray<Rgb, 2> {
    let count = pixels.shape().iter().product::<usize>();
    let histogram = pixels.map(cl!(|pixel| brightness(pixel))).flatten().bincount(256);
    let levels = histogram.inclusive_scan(|a, b| a + b).map(|n| (n * 255 / count).cast::<u32>());
    pixels.map(cl!(|pixel| relight(pixel, &levels)))
}

fn run(Args { input, size, output }: Args) -> common::Result {
    let picture = Picture::open_or_make_up(input.as_deref(), size)?;
    let (width, height) = (picture.width, picture.height);
    let pixels = common::upload(&picture.pixels)?.reshape([height, width]);

    let apply = |name, filter: fn(&_) -> CLArray<Rgb, 2>, with_rayon: fn(&Picture) -> Vec<Rgb>| {
        let title = format!("{name}, of {width} by {height} pixels");
        let (actual, expected) =
            common::race(&title, || filter(&pixels).eval(), || with_rayon(&picture))?;
        let actual = common::download(&actual.flatten())?;
        common::check(actual == expected, "every pixel equals rayon's").map(|()| actual)
    };
    let blurred = apply("blur", blur, blur_with_rayon)?;
    let outlined = apply("edges", edges, edges_with_rayon)?;
    let equalised = apply("equalisation", equalise, equalise_with_rayon)?;
    picture.sheet(&[&picture.pixels, &blurred, &outlined, &equalised]).save(&output)
}

/// Adds up whole rows at a time, which the compiler vectorises.
fn blur_with_rayon(&Picture { width, height, ref pixels }: &Picture) -> Vec<Rgb> {
    fn weigh<'a>(row: &mut [Rgb], tap: impl Fn(usize) -> &'a [Rgb]) {
        let mut sums = vec![128u16; 3 * row.len()];
        for (index, weight) in WEIGHTS.into_iter().enumerate() {
            let values = tap(index).as_flattened();
            sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += weight * value as u16);
        }
        row.as_flattened_mut().iter_mut().zip(sums).for_each(|(out, sum)| *out = (sum >> 8) as u8);
    }
    let (mut across, mut down) = (vec![[0; 3]; pixels.len()], vec![[0; 3]; pixels.len()]);
    across.par_chunks_mut(width).zip(pixels.par_chunks(width)).for_each(|(out, row)| {
        let padded = [&[row[0]; RADIUS], row, &[row[width - 1]; RADIUS]].concat();
        weigh(out, |tap| &padded[tap..]);
    });
    down.par_chunks_mut(width).enumerate().for_each(|(y, out)| {
        weigh(out, |tap| &across[(y + tap).saturating_sub(RADIUS).min(height - 1) * width..]);
    });
    down
}

fn edges_with_rayon(&Picture { width, height, ref pixels }: &Picture) -> Vec<Rgb> {
    let grey: Vec<u8> = pixels.par_iter().map(|&pixel| brightness(pixel)).collect();
    let around = |at: usize, len: usize| [at.saturating_sub(1), at, (at + 1).min(len - 1)];
    common::par_grid(height, width, |y, x| {
        sobel(around(y, height).map(|y| around(x, width).map(|x| grey[y * width + x] as i32)))
    })
}

fn equalise_with_rayon(Picture { pixels, .. }: &Picture) -> Vec<Rgb> {
    let count = |pixels: &[Rgb]| {
        let mut counts = [0usize; 256];
        pixels.iter().for_each(|&pixel| counts[brightness(pixel) as usize] += 1);
        counts
    };
    let parts: Vec<_> = pixels.par_chunks(1 << 16).map(count).collect();
    let mut so_far = 0;
    let levels: [u32; 256] = std::array::from_fn(|level| {
        so_far += parts.iter().map(|counts| counts[level]).sum::<usize>();
        (so_far * 255 / pixels.len()) as u32
    });
    pixels.par_iter().map(|&pixel| relight(pixel, &levels)).collect()
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
