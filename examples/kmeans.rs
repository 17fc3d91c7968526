//! Reduces a picture to a few colours by k-means: a broadcast, `argmin_axis` and `reduce_by_key`.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::{prelude::*, vector::U64x4};
use drawing::{Picture, Rgb};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// A PNG or JPEG file [default: a made-up picture]
    input: Option<PathBuf>,
    /// The longest side in pixels; a larger input is shrunk to it
    #[arg(long, value_parser = common::within(1..=8192usize))]
    size: Option<usize>,
    /// How many colours to keep
    #[arg(long, default_value_t = 12, value_parser = common::within(1..=256usize))]
    colours: usize,
    /// Where to write the original and the result
    #[arg(long, default_value = "kmeans.png")]
    output: PathBuf,
}

const ROUNDS: usize = 10;

#[cl_fn]
fn distance(a: Rgb, b: Rgb) -> i32 {
    (0..3).map(|i| (a[i] as i32 - b[i] as i32).pow(2)).sum()
}

fn nearest(pixel: Rgb, palette: &[Rgb]) -> usize {
    (0..palette.len()).min_by_key(|&index| distance(pixel, palette[index])).unwrap_or(0)
}

/// The channels and a count of one. A sum of these is exact, and gives a mean colour.
#[cl_fn]
fn tally([red, green, blue]: Rgb) -> U64x4 {
    U64x4::new(red as u64, green as u64, blue as u64, 1)
}

fn mean(total: U64x4) -> Rgb {
    [total.x, total.y, total.z].map(|sum| ((sum + total.w / 2) / total.w) as u8)
}

fn quantise(pixels: &CLVec<Rgb>, mut palette: Vec<Rgb>) -> cl_collections::Result<CLVec<Rgb>> {
    let row = pixels.reshape([pixels.len()?]);
    let choices = |palette: &[Rgb]| {
        let pairs = CLVec::from(palette).reshape([palette.len(), 1]).zip(&row);
        pairs.map(cl!(|(colour, pixel)| distance(pixel, colour))).argmin_axis(0).flatten()
    };
    for _ in common::progress(ROUNDS) {
        let tallies = choices(&palette).zip(&pixels.map(cl!(|pixel| tally(pixel))));
        // A colour that no pixel chose has no cluster, and stays as it is.
        for (index, total) in tallies.reduce_by_key(|a, b| a + b).to_vec()? {
            palette[index] = mean(total);
        }
    }
    Ok(CLVec::from(&palette).gather(&choices(&palette)))
}

fn quantise_with_rayon(pixels: &[Rgb], mut palette: Vec<Rgb>) -> Vec<Rgb> {
    for _ in common::progress(ROUNDS) {
        let add_up = |pixels: &[Rgb]| {
            let mut totals = vec![U64x4::splat(0); palette.len()];
            for &pixel in pixels {
                totals[nearest(pixel, &palette)] += tally(pixel);
            }
            totals
        };
        let parts: Vec<_> = pixels.par_chunks(1 << 14).map(add_up).collect();
        for (index, colour) in palette.iter_mut().enumerate() {
            let total = parts.iter().fold(U64x4::splat(0), |total, part| total + part[index]);
            if total.w > 0 {
                *colour = mean(total);
            }
        }
    }
    pixels.par_iter().map(|&pixel| palette[nearest(pixel, &palette)]).collect()
}

/// From a sample of the pixels, keeps taking the one that is least like those already taken.
fn first_guess(pixels: &[Rgb], colours: usize) -> Vec<Rgb> {
    let mut palette = vec![pixels[0]];
    for _ in 1..colours {
        let sample = pixels.iter().copied().step_by(pixels.len() / 2000 + 1);
        let novelty = |&pixel: &Rgb| distance(pixel, palette[nearest(pixel, &palette)]);
        palette.extend(sample.max_by_key(novelty));
    }
    palette
}

fn run(Args { input, size, colours, output }: Args) -> common::Result {
    let picture = Picture::open_or_make_up(input.as_deref(), size)?;
    let pixels = common::upload(&picture.pixels)?;
    let guess = first_guess(&picture.pixels, colours);

    let (reduced, expected) = common::race(
        &format!("{} by {} pixels into {colours} colours", picture.width, picture.height),
        || quantise(&pixels, guess.clone())?.eval(),
        || quantise_with_rayon(&picture.pixels, guess.clone()),
    )?;
    let reduced = common::download(&reduced)?;
    common::check(reduced == expected, "every pixel equals rayon's")?;
    picture.sheet(&[&picture.pixels, &reduced]).save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
