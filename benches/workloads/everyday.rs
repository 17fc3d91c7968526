//! Closures of the kinds that a CPU's compiler does well on. The peer is what a skilled user of rayon
//! would write.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform, within};

pub const ROWS: &[Row] = &[
    ("mean_by_key", mean_by_key),
    ("chunk_sums", chunk_sums),
    ("chunk_peaks", chunk_peaks),
    ("grey_pixels", grey_pixels),
    ("blend_pixels", blend_pixels),
    ("grid_product", grid_product),
    ("grid_convolution", grid_convolution),
    ("median_of_nine", median_of_nine),
    ("distinct_digits", distinct_digits),
    ("count_byte", count_byte),
    ("upper_case", upper_case),
    ("polynomial", polynomial),
    ("smoothstep", smoothstep),
    ("neighbours", neighbours),
    ("life", life),
    ("atan2", atan2),
    ("decibels", decibels),
    ("sieve", sieve),
    ("strided_stores", strided_stores),
    ("greatest_divisors", greatest_divisors),
];

const CHUNK: usize = 1 << 16;

fn mean_by_key(bench: &mut Bench) -> Result<()> {
    const KEYS: usize = 100;
    let (rows, pairs) = random(1, bench.len, |random| (random.u32(..KEYS as u32), random.f32()))?;
    let add = |a: (f32, u32), b: (f32, u32)| (a.0 + b.0, a.1 + b.1);
    let table = |rows: &[(u32, f32)]| {
        let mut table = [(0.0, 0); KEYS];
        rows.iter().for_each(|&(key, x)| table[key as usize] = add(table[key as usize], (x, 1)));
        table
    };
    bench.compare_with_rayon(
        rows.len(),
        || {
            let counted = pairs.map(cl!(|(key, x)| (key, (x, 1u32))));
            let totals = counted.reduce_by_key(|(a, m), (b, n)| (a + b, m + n));
            totals.map(cl!(|(_, (sum, count))| sum / count as f32)).to_vec()
        },
        || {
            let merge = |a: [_; KEYS], b: [_; KEYS]| std::array::from_fn(|at| add(a[at], b[at]));
            let totals = rows.par_chunks(CHUNK).map(table).reduce(|| table(&[]), merge);
            totals.map(|(sum, count)| sum / count as f32)
        },
        |ours, plain| Ok(ours.into_iter().zip(plain).all(|(a, b)| within(1e-3)(a, b))),
    )
}

fn chunk_sums(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.u32(..1000))?;
    bench.compare_collected(
        xs.len(),
        || x.reduce_chunks(256, |a, b| a + b),
        || xs.par_chunks(256).map(|chunk| chunk.iter().sum()).collect(),
    )
}

fn chunk_peaks(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, -1.0..1.0)?;
    bench.compare_collected(
        xs.len(),
        || x.map(|x| x.abs()).reduce_chunks(1000, |a, b| a.max(b)),
        || {
            xs.par_chunks(1000)
                .map(|chunk| chunk.iter().fold(0.0, |peak, x| x.abs().max(peak)))
                .collect()
        },
    )
}

#[cl_fn]
fn grey([red, green, blue]: [u8; 3]) -> u8 {
    ((77 * red as u32 + 150 * green as u32 + 29 * blue as u32) >> 8) as u8
}

fn grey_pixels(bench: &mut Bench) -> Result<()> {
    let (pixels, image) = random(1, bench.len, |random| [(); 3].map(|()| random.u8(..)))?;
    bench.compare_exactly(&pixels, || image.map(cl!(grey)), grey)
}

#[cl_fn]
fn over_white([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    let mixed = |channel: u8| (channel as u32 * alpha as u32 / 255) as u8 + (255 - alpha);
    [mixed(red), mixed(green), mixed(blue), 255]
}

fn blend_pixels(bench: &mut Bench) -> Result<()> {
    let (pixels, image) = random(1, bench.len, |random| random.u32(..).to_le_bytes())?;
    bench.compare_exactly(&pixels, || image.map(cl!(over_white)), over_white)
}

fn grid_product(bench: &mut Bench) -> Result<()> {
    let n = bench.side(2048, 2);
    let ((left, a), (right, b)) = (uniform(1, n * n, -1.0..1.0)?, uniform(2, n * n, -1.0..1.0)?);
    bench.compare_rows(
        [n, n],
        || {
            CLVec::grid(n, n)
                .map(cl!(|(i, j)| (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum::<f32>()))
        },
        |i, out| {
            for (factor, row) in left[i * n..].iter().zip(right.chunks_exact(n)) {
                out.iter_mut().zip(row).for_each(|(sum, x)| *sum += factor * x);
            }
        },
        within(1e-3),
    )
}

fn grid_convolution(bench: &mut Bench) -> Result<()> {
    const TAPS: usize = 31;
    let side = bench.side(8192, 2);
    let width = side + TAPS;
    let ((pixels, image), (taps, _)) =
        (uniform(1, side * width, 0.0..1.0)?, uniform(2, TAPS, 0.0..1.0)?);
    bench.compare_rows(
        [side, side],
        || {
            CLVec::grid(side, side).map(cl!(|(y, x)| {
                (0..taps.len()).map(|k| taps[k] * image[y * width + x + k]).sum::<f32>()
            }))
        },
        |y, out| {
            for (k, tap) in taps.iter().enumerate() {
                out.iter_mut().zip(&pixels[y * width + k..]).for_each(|(sum, x)| *sum += tap * x);
            }
        },
        within(1e-4),
    )
}

#[cl_fn]
fn median(mut nine: [f32; 9]) -> f32 {
    for next in 1..9 {
        let (item, mut at) = (nine[next], next);
        while at > 0 && nine[at - 1] > item {
            nine[at] = nine[at - 1];
            at -= 1;
        }
        nine[at] = item;
    }
    nine[4]
}

fn median_of_nine(bench: &mut Bench) -> Result<()> {
    let len = bench.len / 16;
    let (xs, x) = uniform(1, len + 8, 0.0..1.0)?;
    bench.compare_collected(
        len,
        || CLVec::range(0..len).map(cl!(|i| median(std::array::from_fn(|k| x[i + k])))),
        || xs.par_windows(9).map(|nine| median(std::array::from_fn(|k| nine[k]))).collect(),
    )
}

#[cl_fn]
fn digits_in(mut number: u32) -> u32 {
    let mut counts = [0u32; 10];
    while number > 0 {
        counts[number as usize % 10] += 1;
        number /= 10;
    }
    counts.iter().filter(|&&count| count > 0).count() as u32
}

fn distinct_digits(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len / 4, |random| random.u32(..))?;
    bench.compare_exactly(&xs, || x.map(cl!(digits_in)), digits_in)
}

fn count_byte(bench: &mut Bench) -> Result<()> {
    let (bytes, text) = random(1, 4 * bench.len, |random| random.u8(..128))?;
    bench.compare_with_rayon(
        bytes.len(),
        || text.filter(cl!(|byte| byte == b'\n')).count(),
        || bytes.par_chunks(CHUNK).map(|part| part.iter().filter(|&&it| it == b'\n').count()).sum(),
        |ours, plain: usize| Ok(ours == plain),
    )
}

fn upper_case(bench: &mut Bench) -> Result<()> {
    let (bytes, text) = random(1, 4 * bench.len, |random| random.u8(..128))?;
    bench.compare_exactly(
        &bytes,
        || text.map(cl!(|byte| byte.to_ascii_uppercase())),
        |it| it.to_ascii_uppercase(),
    )
}

#[cl_fn]
fn horner(x: f32) -> f32 {
    let terms = [0.3, -1.2, 0.7, 2.1, -0.4, 0.9, -1.7, 0.2, 1.1, -0.6, 0.8, -0.1, 1.5];
    terms.iter().fold(0.0, |sum, &term| sum * x + term)
}

fn polynomial(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len, -1.0..1.0)?;
    bench.compare_exactly(&xs, || x.map(cl!(horner)), horner)
}

#[cl_fn]
fn eased(x: f64) -> f64 {
    let t = ((x - 0.2) * 1.6).clamp(0.0, 1.0);
    t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
}

fn smoothstep(bench: &mut Bench) -> Result<()> {
    let (xs, x) = random(1, bench.len, |random| random.f64())?;
    bench.compare_exactly(&xs, || x.map(cl!(eased)), eased)
}

fn neighbours(bench: &mut Bench) -> Result<()> {
    let len = bench.len;
    let (xs, f) = uniform(1, len + 4, 0.0..1.0)?;
    bench.compare_collected(
        len,
        || CLVec::range(0..len).map(cl!(|i| f[i] + f[i + 1] + f[i + 2] + f[i + 3] + f[i + 4])),
        || xs.par_windows(5).map(|w| w[0] + w[1] + w[2] + w[3] + w[4]).collect(),
    )
}

/// On a torus.
fn life(bench: &mut Bench) -> Result<()> {
    let n = bench.side(16384, 2);
    let (cells, board) = random(1, n * n, |random| random.u8(..2))?;
    let next = |all: u8, own: u8| u8::from((all == 3) | ((all == 4) & (own == 1)));
    bench.compare_rows(
        [n, n],
        || {
            CLVec::grid(n, n).map(cl!(|(y, x)| {
                let mut all = 0;
                for row in [(y + n - 1) % n, y, (y + 1) % n] {
                    all += board[row * n + (x + n - 1) % n]
                        + board[row * n + x]
                        + board[row * n + (x + 1) % n];
                }
                (all == 3 || (all == 4 && board[y * n + x] == 1)) as u8
            }))
        },
        |y, out| {
            let [above, own, below] = [y + n - 1, y, y + 1].map(|row| &cells[row % n * n..][..n]);
            let three = |row: &[u8]| row[0] + row[1] + row[2];
            let windows = above.windows(3).zip(own.windows(3)).zip(below.windows(3));
            for (out, ((a, b), c)) in out[1..].iter_mut().zip(windows) {
                *out = next(three(a) + three(b) + three(c), b[1]);
            }
            for x in [0, n - 1] {
                let columns =
                    [x + n - 1, x, x + 1].map(|it| above[it % n] + own[it % n] + below[it % n]);
                out[x] = next(three(&columns), own[x]);
            }
        },
        |a, b| a == b,
    )
}

fn atan2(bench: &mut Bench) -> Result<()> {
    let ((ys, y), (xs, x)) = (uniform(1, bench.len, -1.0..1.0)?, uniform(2, bench.len, -1.0..1.0)?);
    bench.compare_maps(
        xs.len(),
        || y.zip(&x).map(|(y, x)| y.atan2(x)),
        |i| ys[i].atan2(xs[i]),
        within(2e-6),
    )
}

fn decibels(bench: &mut Bench) -> Result<()> {
    let ((ys, y), (xs, x)) = (uniform(1, bench.len, 0.1..1.0)?, uniform(2, bench.len, -1.0..1.0)?);
    let ours = || y.zip(&x).map(|(y, x)| y.hypot(x).log10() * 20.0);
    bench.compare_maps(xs.len(), ours, |i| ys[i].hypot(xs[i]).log10() * 20.0, within(2e-5))
}

/// The peer sieves one segment at a time, in the cache.
fn sieve(bench: &mut Bench) -> Result<()> {
    let len = bench.len;
    let primes =
        Vec::from_iter((2..=len.isqrt()).filter(|&n| (2..=n.isqrt()).all(|it| n % it != 0)));
    bench.compare_with_rayon(
        len,
        || {
            let mut is_composite = CLVec::repeat_n(false, len);
            let strike = cl!(|prime: usize, is_composite| {
                for multiple in (prime * prime..len).step_by(prime) {
                    is_composite[multiple] = true;
                }
            });
            CLVec::from(&primes).for_each(&mut is_composite, strike).map(|()| is_composite)
        },
        || {
            let mut is_composite = vec![false; len];
            is_composite.par_chunks_mut(CHUNK).enumerate().for_each(|(number, segment)| {
                for &prime in &primes {
                    let first = (number * CHUNK).next_multiple_of(prime).max(prime * prime);
                    segment
                        .iter_mut()
                        .skip(first - number * CHUNK)
                        .step_by(prime)
                        .for_each(|it| *it = true);
                }
            });
            is_composite
        },
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

fn strided_stores(bench: &mut Bench) -> Result<()> {
    let (xs, x) = uniform(1, bench.len / 2, -1.0..1.0)?;
    bench.compare_with_rayon(
        xs.len(),
        || {
            let mut stereo = CLVec::repeat_n(0.0f32, 2 * xs.len());
            let pan = cl!(|(i, x): (usize, f32), stereo| {
                stereo[2 * i] = x * 0.25;
                stereo[2 * i + 1] = x * 0.75;
            });
            x.enumerate().for_each(&mut stereo, pan).map(|()| stereo)
        },
        || {
            let mut stereo = vec![0.0; 2 * xs.len()];
            stereo
                .as_chunks_mut()
                .0
                .par_iter_mut()
                .zip(&xs)
                .for_each(|(out, x)| *out = [x * 0.25, x * 0.75]);
            stereo
        },
        |ours, plain| Ok(ours.into_vec()? == plain),
    )
}

#[cl_fn]
fn euclid((mut a, mut b): (u32, u32)) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn greatest_divisors(bench: &mut Bench) -> Result<()> {
    let (plain, pairs) = random(1, bench.len / 8, |random| (random.u32(..), random.u32(..)))?;
    bench.compare_exactly(&plain, || pairs.map(cl!(euclid)), euclid)
}
