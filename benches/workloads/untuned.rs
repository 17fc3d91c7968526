//! More everyday closures.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform, within};

pub const ROWS: &[Row] = &[
    ("great_circle", great_circle),
    ("softplus", softplus),
    ("unit_vectors", unit_vectors),
    ("peaks", peaks),
    ("integral", integral),
    ("civil_years", civil_years),
    ("checksums", checksums),
    ("interpolation", interpolation),
    ("nearest_colour", nearest_colour),
    ("tax", tax),
];

#[cl_fn]
fn kilometres((latitude, longitude): (f64, f64)) -> f64 {
    let (north, east) = ((latitude - 0.9) * 0.5, (longitude - 0.2) * 0.5);
    let chord = north.sin().powi(2) + latitude.cos() * 0.62 * east.sin().powi(2);
    12742.0 * chord.sqrt().asin()
}

fn great_circle(bench: &mut Bench) -> Result<()> {
    let (plain, places) =
        random(1, bench.len / 4, |random| (random.f64() * 1.5, random.f64() * 3.0))?;
    let ours = || places.map(cl!(kilometres));
    bench.compare_maps(plain.len(), ours, |i| kilometres(plain[i]), |a, b| (a - b).abs() < 1e-6)
}

fn softplus(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, -5.0..5.0)?;
    bench.compare_maps(
        xs.len(),
        || x.map(|x| x.exp().ln_1p()),
        |i| xs[i].exp().ln_1p(),
        within(1e-5),
    )
}

#[cl_fn]
fn normalised([x, y, z]: [f32; 3]) -> [f32; 3] {
    let scale = 1.0 / (x * x + y * y + z * z).sqrt();
    [x * scale, y * scale, z * scale]
}

fn unit_vectors(bench: &mut Bench) -> Result<()> {
    let (plain, vectors) = random(1, bench.len / 4, |random| [(); 3].map(|()| random.f32() + 0.1))?;
    bench.compare_exactly(&plain, || vectors.map(cl!(normalised)), normalised)
}

fn peaks(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, 0.0..1.0)?;
    bench.compare_with_rayon(
        xs.len(),
        || {
            CLVec::range(1..xs.len() - 1)
                .filter(cl!(|i| x[i] > x[i - 1] && x[i] > x[i + 1]))
                .count()
        },
        || xs.par_windows(3).map(|w| usize::from((w[1] > w[0]) & (w[1] > w[2]))).sum(),
        |ours, plain: usize| Ok(ours == plain),
    )
}

#[cl_fn]
fn strip(i: usize, width: f64) -> f64 {
    let x = (i as f64 + 0.5) * width;
    4.0 * width / (1.0 + x * x)
}

fn integral(bench: &mut Bench) -> Result<()> {
    let (len, width) = (bench.len, 1.0 / bench.len as f64);
    bench.compare_with_rayon(
        len,
        || CLVec::range(0..len).map(cl!(|i| strip(i, width))).sum(),
        || (0..len).into_par_iter().map(|i| strip(i, width)).sum(),
        |ours, plain: f64| Ok((ours - plain).abs() < 1e-7),
    )
}

/// The year and the day in it, from the days since the year 1 began.
#[cl_fn]
fn civil(days: u32) -> (u32, u32) {
    let (era, day) = (days / 146_097, days % 146_097);
    let century = (day / 36_524).min(3);
    let day = day - century * 36_524;
    let year = (day % 1461 / 365).min(3);
    (400 * era + 100 * century + day / 1461 * 4 + year + 1, day % 1461 - year * 365)
}

fn civil_years(bench: &mut Bench) -> Result<()> {
    let (plain, days) = random(1, bench.len / 2, |random| random.u32(700_000..750_000))?;
    bench.compare_exactly(&plain, || days.map(cl!(civil)), civil)
}

#[cl_fn]
fn crc(word: u32) -> u32 {
    (0..32).fold(!word, |crc, _| if crc & 1 == 1 { (crc >> 1) ^ 0xedb8_8320 } else { crc >> 1 })
}

fn checksums(bench: &mut Bench) -> Result<()> {
    let (plain, words) = random(1, bench.len / 4, |random| random.u32(..))?;
    bench.compare_exactly(&plain, || words.map(cl!(crc)), crc)
}

#[cl_fn]
fn between(curve: &[f32], x: f32) -> f32 {
    let (at, part) = (x as usize, x.fract());
    curve[at] * (1.0 - part) + curve[at + 1] * part
}

fn interpolation(bench: &mut Bench) -> Result<()> {
    let ((xs, x), (curve, _)) = (uniform(1, bench.len, 0.0..1000.0)?, uniform(2, 1002, 0.0..1.0)?);
    bench.compare_exactly(&xs, || x.map(cl!(|x| between(&curve, x))), |x| between(&curve, x))
}

#[cl_fn]
fn closest(palette: &[[i32; 3]], colour: [u8; 3]) -> u8 {
    let (mut best, mut least) = (0, i32::MAX);
    for (number, entry) in palette.iter().enumerate() {
        let distance = (0..3).map(|at| (entry[at] - colour[at] as i32).pow(2)).sum();
        if distance < least {
            (best, least) = (number as u8, distance);
        }
    }
    best
}

fn nearest_colour(bench: &mut Bench) -> Result<()> {
    let (plain, pixels) = random(1, bench.len / 8, |random| [(); 3].map(|()| random.u8(..)))?;
    let (palette, _) = random(2, 32, |random| [(); 3].map(|()| random.i32(0..256)))?;
    bench.compare_exactly(
        &plain,
        || pixels.map(cl!(|it| closest(&palette, it))),
        |it| closest(&palette, it),
    )
}

#[cl_fn]
fn owed(income: f64) -> f64 {
    if income < 12_000.0 {
        0.0
    } else if income < 50_000.0 {
        (income - 12_000.0) * 0.2
    } else if income < 125_000.0 {
        7600.0 + (income - 50_000.0) * 0.4
    } else {
        37_600.0 + (income - 125_000.0) * 0.45
    }
}

fn tax(bench: &mut Bench) -> Result<()> {
    let (plain, incomes) = random(1, bench.len / 2, |random| random.f64() * 160_000.0)?;
    bench.compare_exactly(&plain, || incomes.map(cl!(owed)), owed)
}
