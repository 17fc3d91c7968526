//! Fourier transforms, beside `rustfft`'s.

use cl_collections::Result;
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Bench, Row, random};

pub const ROWS: &[Row] = &[
    ("fft", |bench| transform(bench, [1, bench.side(1 << 24, 1)], false)),
    ("fft_2d", |bench| transform(bench, [bench.side(4096, 2); 2], true)),
    ("fft_rows", |bench| transform(bench, [bench.side(16384, 1), 1000], false)),
    ("fft_prime", |bench| transform(bench, [bench.side(1024, 1), 4099], false)),
];

fn transform(bench: &mut Bench, [rows, columns]: [usize; 2], is_2d: bool) -> Result<()> {
    let (values, flat) =
        random(1, rows * columns, |random| Complex32::new(random.f32() - 0.5, random.f32() - 0.5))?;
    let (array, plan) =
        (flat.reshape([rows, columns]), rustfft::FftPlanner::new().plan_fft_forward(columns));
    let along_rows = |mut all: Vec<Complex32>| {
        all.par_chunks_mut(16 * columns).for_each(|rows| plan.process(rows));
        all
    };
    let transposed = |all: Vec<Complex32>| {
        let mut turned = vec![Complex32::ZERO; all.len()];
        turned.par_chunks_mut(4 * rows).enumerate().for_each(|(band, out)| {
            for (row, four) in all.chunks(columns).map(|row| &row[4 * band..][..4]).enumerate() {
                four.iter().enumerate().for_each(|(at, &z)| out[at * rows + row] = z);
            }
        });
        turned
    };
    let plain = || match along_rows(values.par_iter().copied().collect()) {
        once if is_2d => transposed(along_rows(transposed(once))),
        once => once,
    };
    let ours =
        || if is_2d { array.fft_axis(1).fft_axis(0).eval() } else { array.fft_axis(1).eval() };
    let error = 5e-6 * (if is_2d { values.len() } else { columns } as f32).sqrt();
    bench.compare_with_rayon(values.len(), ours, plain, |ours, plain| {
        Ok(ours.to_vec()?.par_iter().zip_eq(plain).all(|(a, b)| (a - b).norm() <= error))
    })
}
