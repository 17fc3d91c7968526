//! A pass of a Fourier transform. Each job gathers some columns, and `rustfft` transforms them.

use std::any::Any;
use std::f64::consts::TAU;
use std::num::NonZero;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use lru::LruCache;
use num_complex::{Complex, Complex64};
use rustfft::{Fft, FftNum, FftPlanner};

use super::Work;
use super::output::Output;
use crate::error::{Error, Result};
use crate::host::rows::Rows;
use crate::ir::{ColumnType, FourierPass, Ty};
use crate::storage::{HostData, admit, zeroed_vec};
use crate::sync::lock;

/// A tile stays in the cache, unless that would leave too few columns side by side.
const TILE_POINTS: usize = 1 << 15;
const MIN_WIDTH: usize = 32;
const MAX_TILE_POINTS: usize = 1 << 20;
/// So many twiddles in a row share one sine and cosine.
const TWIDDLE_RUN: usize = 32;
const KEPT_PLANS: NonZero<usize> = NonZero::new(16).unwrap();
const MAX_KEPT_POINTS: usize = 1 << 17;
/// What a plan and its scratch can take, for each point of a prime length.
const PLAN_BYTES_PER_POINT: usize = 256;

trait Real: FftNum + bytemuck::Pod + num_traits::Float {
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    fn of(value: f64) -> f32 {
        value as f32
    }
}

impl Real for f64 {
    fn of(value: f64) -> f64 {
        value
    }
}

pub fn run(work: &Work, pass: &FourierPass) -> Result<Vec<HostData>> {
    let output = Output::new(&pass.layout, work.launch.len)?;
    match pass.layout.columns[..] {
        [ColumnType { ty: Ty::F32, width: 2 }] => transform::<f32>(work, pass, &output),
        [ColumnType { ty: Ty::F64, width: 2 }] => transform::<f64>(work, pass, &output),
        _ => Err(Error::InvalidArgument {
            reason: "a Fourier transform takes complex floats".into(),
        }),
    }?;
    // SAFETY: the tiles cover all columns, and none failed.
    Ok(unsafe { output.finish() })
}

fn plan<T: Real>(points: usize) -> Result<Arc<dyn Fft<T>>> {
    type Plans = LruCache<(usize, usize), Box<dyn Any + Send>>;
    static PLANS: LazyLock<Mutex<Plans>> = LazyLock::new(|| Mutex::new(LruCache::new(KEPT_PLANS)));
    let key = (points, size_of::<T>());
    if let Some(kept) = lock(&PLANS).get(&key).and_then(|it| it.downcast_ref::<Arc<dyn Fft<T>>>()) {
        return Ok(kept.clone());
    }
    admit(points.saturating_mul(PLAN_BYTES_PER_POINT))?;
    let plan = FftPlanner::new().plan_fft_forward(points);
    if points <= MAX_KEPT_POINTS {
        lock(&PLANS).put(key, Box::new(plan.clone()));
    }
    Ok(plan)
}

/// Turns point `p` by `p * turn / whole` of a circle.
fn twiddle<T: Real>(column: &mut [Complex<T>], turn: usize, whole: usize) {
    let by = |steps: usize| Complex64::cis(-TAU * (steps * turn) as f64 / whole as f64);
    let (step, mut near) = (by(1), [Complex64::ONE; TWIDDLE_RUN]);
    for at in 1..TWIDDLE_RUN.min(column.len()) {
        near[at] = if at % 8 == 0 { by(at) } else { near[at - 1] * step };
    }
    let rounded = |z: Complex64| Complex::new(T::of(z.re), T::of(z.im));
    let near = near.map(rounded);
    for (run, points) in column.chunks_mut(TWIDDLE_RUN).enumerate() {
        let far = rounded(by(run * TWIDDLE_RUN));
        points.iter_mut().zip(near).for_each(|(point, near)| *point = *point * (far * near));
    }
}

fn transform<T: Real>(work: &Work, pass: &FourierPass, output: &Output) -> Result<()> {
    let ([len, inner, done, is_inverse], points) = (work.sizes(), pass.points);
    let (span, step, plan) = (len / points * inner, done * inner, plan::<T>(points)?);
    // An inverse is the conjugate of the conjugate's transform.
    let sign = T::of(if is_inverse == 1 { -1.0 } else { 1.0 });
    let scale = T::of(if is_inverse == 1 && done * points == len { 1.0 / len as f64 } else { 1.0 });

    // A tile is some whole blocks of `span` columns, or a stretch of one.
    let wanted =
        (TILE_POINTS / points).max(MIN_WIDTH.min(span).min(MAX_TILE_POINTS / points)).max(1);
    let (blocks, width) = (work.launch.len / points / span, wanted.min(span));
    let (together, stretches) = ((wanted / span).clamp(1, blocks), span.div_ceil(width));
    let job = |_, tiles: Range<usize>| {
        let mut tile = zeroed_vec::<Complex<T>>(together * width * points)?;
        let mut scratch = zeroed_vec(plan.get_inplace_scratch_len())?;
        let (mut producer, mut rows) =
            (work.producer(), Rows::new(pass.layout.scalar_types(), tile.len()));
        for number in tiles {
            let (block, left) = (number / stretches * together, number % stretches * width);
            let (count, width) = (together.min(blocks - block), width.min(span - left));
            let (first, tile) = (block * span * points + left, &mut tile[..count * width * points]);
            let (runs, run) = if width == span { (1, tile.len()) } else { (points, width) };
            for (at, start) in (0..runs).map(|it| (it * run, first + it * span)) {
                work.produce(&mut producer, start..start + run, &mut rows, at)?;
            }
            let [re, im] = [0, 1].map(|it| {
                bytemuck::cast_slice::<u8, T>(&rows.lanes(it, 0)[..size_of::<T>() * tile.len()])
            });
            let point = |at: usize| Complex::new(re[at], im[at] * sign);
            match width {
                1 => tile.iter_mut().enumerate().for_each(|(at, own)| *own = point(at)),
                _ => in_bands(count * width, points, |column, band| {
                    let start = column / width * width * points + column % width;
                    let own = tile[column * points..][band.clone()].iter_mut();
                    own.zip(band).for_each(|(own, at)| *own = point(start + at * width));
                }),
            }

            let first_column = block * span + left;
            for (column, own) in (first_column..).zip(tile.chunks_mut(points)).filter(|_| done > 1)
            {
                twiddle(own, column % step / inner, done * points);
            }
            plan.process_with_scratch(tile, &mut scratch);

            let out = output.addresses(0)[0].cast::<Complex<T>>();
            // SAFETY: the places are those of this tile's columns, which are its alone.
            let put = |at: usize, z: &Complex<T>| unsafe {
                out.add(at).write(Complex::new(z.re * scale, z.im * (sign * scale)))
            };
            match step {
                1 => tile.iter().enumerate().for_each(|(at, z)| put(first_column * points + at, z)),
                _ => in_bands(count * width, points, |column, band| {
                    let (own, column) =
                        (&tile[column * points..][band.clone()], first_column + column);
                    let start = column / step * step * points + column % step;
                    own.iter().zip(band).for_each(|(z, at)| put(start + at * step, z));
                }),
            }
        }
        Ok(())
    };
    let tiles = blocks.div_ceil(together) * stretches;
    Work::jobs(tiles, tiles.div_ceil(4 * crate::threads::count()), job).map(drop)
}

/// Visits a few points of each column at a time, so that both orders of a transpose stay in the cache.
fn in_bands(columns: usize, points: usize, mut visit: impl FnMut(usize, Range<usize>)) {
    for band in super::cut(0..points, 8) {
        (0..columns).for_each(|column| visit(column, band.clone()));
    }
}
