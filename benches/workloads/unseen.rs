//! Ten more everyday closures, written after the host was last tuned. They show what to expect of new ones.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform, within};

pub const ROWS: &[Row] = &[
    ("audio_gain", audio_gain),
    ("rot13", rot13),
    ("hamming", hamming),
    ("edges", edges),
    ("loan_payments", loan_payments),
    ("in_polygon", in_polygon),
    ("card_numbers", card_numbers),
    ("squared_error", squared_error),
    ("wave_height", wave_height),
    ("late_orders", late_orders),
];

#[cl_fn]
fn louder(sample: i16) -> i16 {
    (sample as f32 * 1.7).clamp(-32768.0, 32767.0) as i16
}

fn audio_gain(bench: &mut Bench) -> Result<()> {
    let (plain, samples) = random(1, 2 * bench.len, |random| random.i16(..))?;
    bench.compare_exactly(&plain, || samples.map(cl!(louder)), louder)
}

#[cl_fn]
fn rotated(byte: u8) -> u8 {
    match byte {
        b'a'..=b'm' | b'A'..=b'M' => byte + 13,
        b'n'..=b'z' | b'N'..=b'Z' => byte - 13,
        _ => byte,
    }
}

fn rot13(bench: &mut Bench) -> Result<()> {
    let (bytes, text) = random(1, 4 * bench.len, |random| random.u8(32..127))?;
    bench.compare_exactly(&bytes, || text.map(cl!(rotated)), rotated)
}

fn hamming(bench: &mut Bench) -> Result<()> {
    let (plain, hashes) = random(1, bench.len / 2, |random| random.u64(..))?;
    let wanted = plain[0];
    bench.compare_with_rayon(
        plain.len(),
        || hashes.filter(cl!(|hash| (hash ^ wanted).count_ones() < 24)).count(),
        || plain.par_iter().filter(|&hash| (hash ^ wanted).count_ones() < 24).count(),
        |ours, plain| Ok(ours == plain),
    )
}

fn edges(bench: &mut Bench) -> Result<()> {
    let side = bench.side(16384, 2);
    let width = side + 1;
    let (pixels, image) = random(1, width * width, |random| random.u8(..))?;
    bench.compare_rows(
        [side, side],
        || {
            CLVec::grid(side, side).map(cl!(|(y, x)| {
                let at = y * width + x;
                image[at]
                    .abs_diff(image[at + 1])
                    .saturating_add(image[at].abs_diff(image[at + width]))
            }))
        },
        |y, out| {
            let (row, below) = (&pixels[y * width..][..width], &pixels[(y + 1) * width..]);
            for (out, (pair, below)) in out.iter_mut().zip(row.windows(2).zip(below)) {
                *out = pair[0].abs_diff(pair[1]).saturating_add(pair[0].abs_diff(*below));
            }
        },
        |a, b| a == b,
    )
}

#[cl_fn]
fn months_to_repay((mut debt, rate): (f32, f32)) -> u32 {
    let mut months = 0;
    while debt > 0.0 && months < 120 {
        debt = debt * (1.0 + rate / 12.0) - 250.0;
        months += 1;
    }
    months
}

fn loan_payments(bench: &mut Bench) -> Result<()> {
    let (plain, loans) =
        random(1, bench.len / 16, |random| (random.f32() * 20_000.0, random.f32() * 0.1))?;
    bench.compare_exactly(&plain, || loans.map(cl!(months_to_repay)), months_to_repay)
}

#[cl_fn]
fn is_inside((x, y): (f32, f32), corners: &[(f32, f32)]) -> bool {
    let mut inside = false;
    for at in 0..corners.len() {
        let (a, b) = (corners[at], corners[(at + 1) % corners.len()]);
        if (a.1 > y) != (b.1 > y) && x < (b.0 - a.0) * (y - a.1) / (b.1 - a.1) + a.0 {
            inside = !inside;
        }
    }
    inside
}

fn in_polygon(bench: &mut Bench) -> Result<()> {
    let point = |random: &mut fastrand::Rng| (random.f32(), random.f32());
    let ((plain, points), (corners, _)) =
        (random(1, bench.len / 16, point)?, random(2, 20, point)?);
    bench.compare_exactly(
        &plain,
        || points.map(cl!(|it| is_inside(it, &corners))),
        |it| is_inside(it, &corners),
    )
}

/// By Luhn's rule.
#[cl_fn]
fn is_valid(mut number: u64) -> bool {
    let mut sum = 0;
    for place in 0..16 {
        let digit = (number % 10) as u32 * (1 + place % 2);
        sum += if digit > 9 { digit - 9 } else { digit };
        number /= 10;
    }
    sum % 10 == 0
}

fn card_numbers(bench: &mut Bench) -> Result<()> {
    let (plain, numbers) = random(1, bench.len / 8, |random| random.u64(..10u64.pow(16)))?;
    bench.compare_exactly(&plain, || numbers.map(cl!(is_valid)), is_valid)
}

fn squared_error(bench: &mut Bench) -> Result<()> {
    let ((left, a), (right, b)) = (
        random(1, 2 * bench.len, |random| random.u8(..))?,
        random(2, 2 * bench.len, |random| random.u8(..))?,
    );
    bench.compare_with_rayon(
        left.len(),
        || a.zip(&b).map(cl!(|(a, b)| (a as i32 - b as i32).pow(2) as u64)).sum(),
        || {
            left.par_iter()
                .zip(&right)
                .map(|(&a, &b)| (a as i32 - b as i32).pow(2) as u64)
                .sum::<u64>()
        },
        |ours, plain| Ok(ours == plain),
    )
}

#[cl_fn]
fn height(time: f32) -> f32 {
    (1..4).map(|it| (time * it as f32).sin() / it as f32).sum::<f32>() * (-0.1 * time).exp()
}

fn wave_height(bench: &mut Bench) -> Result<()> {
    let (times, time) = uniform(1, bench.len / 4, 0.0..20.0)?;
    bench.compare_maps(times.len(), || time.map(cl!(height)), |i| height(times[i]), within(1e-5))
}

#[derive(Clone, Copy, Element)]
struct Order {
    placed: u32,
    shipped: u32,
    cents: u64,
    is_express: bool,
}

#[cl_fn]
fn refund(order: Order) -> u64 {
    let allowed = if order.is_express { 2 } else { 7 };
    if order.shipped - order.placed > allowed { order.cents / 8 } else { 0 }
}

fn late_orders(bench: &mut Bench) -> Result<()> {
    let (plain, orders) = random(1, bench.len / 2, |random| {
        let placed = random.u32(..1000);
        Order {
            placed,
            shipped: placed + random.u32(..12),
            cents: random.u64(..50_000),
            is_express: random.bool(),
        }
    })?;
    bench.compare_with_rayon(
        plain.len(),
        || orders.map(cl!(refund)).sum(),
        || plain.par_iter().map(|&order| refund(order)).sum::<u64>(),
        |ours, plain| Ok(ours == plain),
    )
}
