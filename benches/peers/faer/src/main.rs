//! A product of two 1024 x 1024 matrices of `f32` on the host, beside faer's on the same threads.

use std::hint::black_box;
use std::time::Instant;

use cl_collections::prelude::*;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

const SIDE: usize = 1024;
const RUNS: usize = 51;

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

fn main() -> cl_collections::Result<()> {
    let random = |seed| CLVec::<f32>::random(seed, SIDE * SIDE).to_device(&Device::host()).reshape([SIDE, SIDE]).eval();
    let (a, b) = (random(1)?, random(2)?);
    let copy = |values: Vec<f32>| Mat::from_fn(SIDE, SIDE, |row, column| values[row * SIDE + column]);
    let (left, right, mut product) = (copy(a.to_vec()?), copy(b.to_vec()?), Mat::zeros(SIDE, SIDE));

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        times[0].push(milliseconds(|| drop(black_box(a.dot(&b).eval()))));
        times[1].push(milliseconds(|| matmul(&mut product, Accum::Replace, &left, &right, 1.0, Par::rayon(0))));
    }
    assert!((copy(a.dot(&b).to_vec()?) - product).norm_max() < 0.01, "the products differ");
    for (name, mut times) in ["cl-collections", "faer"].into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        println!("{name} on {}: {:.2} ms", Device::host(), times[RUNS / 2]);
    }
    Ok(())
}
