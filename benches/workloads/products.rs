//! Products of matrices.

use cl_collections::Result;
use cl_collections::prelude::*;

use super::{Bench, Row, array, within};

pub const ROWS: &[Row] = &[
    ("matmul", |bench| product(bench, [1, 4096, 4096, 4096], [false; 2])),
    ("matmul_odd", |bench| product(bench, [1, 3001, 2999, 3003], [false; 2])),
    ("matmul_left_t", |bench| product(bench, [1, 4096, 4096, 4096], [true, false])),
    ("matmul_right_t", |bench| product(bench, [1, 4096, 4096, 4096], [false, true])),
    ("matmul_tall", |bench| product(bench, [1, 1 << 20, 64, 64], [false; 2])),
    ("matmul_deep", |bench| product(bench, [1, 64, 1 << 20, 64], [true, false])),
    ("matmul_stacked", |bench| product(bench, [1024, 64, 64, 64], [false; 2])),
    ("matvec", matvec),
    ("min_plus", min_plus),
    ("nearest_centre", nearest_centre),
    ("matmul_by_hand", by_hand),
];

/// Folds `f` over one row of the left side and the rows of the right one.
fn fold_row(
    out: &mut [f32],
    left: impl Iterator<Item = f32>,
    right: &[f32],
    f: impl Fn(f32, f32, f32) -> f32,
) {
    for (a, row) in left.zip(right.chunks_exact(out.len())) {
        out.iter_mut().zip(row).for_each(|(sum, &b)| *sum = f(*sum, a, b));
    }
}

/// A side that is transposed is stored the other way round.
fn product(bench: &mut Bench, sizes: [usize; 4], are_transposed: [bool; 2]) -> Result<()> {
    let shrinking = sizes.iter().filter(|&&size| size > 64).count() as u32;
    let [batches, rows, depth, columns] =
        sizes.map(|size| if size > 64 { bench.side(size, shrinking) } else { size });
    let ((lefts, a), (rights, b)) =
        (array(1, [batches, rows, depth])?, array(2, [batches, depth, columns])?);
    let swapped = |side: &CLArray<f32, 3>, is: bool| {
        if is { side.permuted_axes([0, 2, 1]) } else { side.clone() }
    };
    let (a, b) = (swapped(&a, are_transposed[0]).eval()?, swapped(&b, are_transposed[1]).eval()?);
    let fill = |row: usize, out: &mut [f32]| {
        let left = lefts[row * depth..][..depth].iter().copied();
        fold_row(out, left, &rights[row / rows * depth * columns..], |sum, a, b| sum + a * b);
    };
    let ours = || swapped(&a, are_transposed[0]).dot(&swapped(&b, are_transposed[1])).flatten();
    bench.compare_rows([batches * rows, columns], ours, fill, within(1e-6 * depth as f32))
}

fn matvec(bench: &mut Bench) -> Result<()> {
    let side = bench.side(16384, 2);
    let ((values, a), (xs, x)) = (array(1, [side, side])?, array(2, [side])?);
    let row = |row: usize| values[row * side..][..side].iter().zip(&xs).map(|(a, x)| a * x).sum();
    bench.compare_maps(side, || a.dot(&x).flatten(), row, within(0.01))
}

fn min_plus(bench: &mut Bench) -> Result<()> {
    let side = bench.side(4096, 3);
    let (values, a) = array(1, [side, side])?;
    let fill = |row: usize, out: &mut [f32]| {
        out.fill(f32::INFINITY);
        fold_row(out, values[row * side..].iter().copied(), &values, |best, a, b| best.min(a + b));
    };
    let ours = || a.dot_with(&a, f32::INFINITY, |best, a, b| best.min(a + b)).flatten();
    bench.compare_rows([side, side], ours, fill, within(0.0))
}

fn nearest_centre(bench: &mut Bench) -> Result<()> {
    const CENTRES: usize = 256;
    const DIMENSIONS: usize = 64;
    let count = bench.side(1 << 20, 1);
    let ((values, points), (_, centres)) =
        (array(1, [count, DIMENSIONS])?, array(2, [CENTRES, DIMENSIONS])?);
    let by_dimension = centres.t().to_vec()?;
    let fill = |point: usize, out: &mut [usize]| {
        let (mut distances, point) = ([0.0; CENTRES], values[point * DIMENSIONS..].iter().copied());
        fold_row(&mut distances, point, &by_dimension, |sum, p, c| sum + (p - c) * (p - c));
        out[0] = (0..CENTRES).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0);
    };
    let ours = || {
        points
            .dot_with(&centres.t(), 0.0, cl!(|sum, p, c| sum + (p - c) * (p - c)))
            .argmin_axis(1)
            .flatten()
    };
    bench.compare_rows([count, 1], ours, fill, |a, b| a == b)
}

/// Each element of `for_each` keeps 8 x 8 sums in an array.
fn by_hand(bench: &mut Bench) -> Result<()> {
    const TILE: usize = 8;
    let side = bench.side(4096, 3).max(TILE);
    let ((lefts, a), (rights, b)) = (array(1, [side, side])?, array(2, [side, side])?);
    let (a, b) = (a.flatten(), b.flatten());
    let ours = || {
        let mut c = CLVec::repeat_n(0.0f32, side * side);
        let tiles = CLVec::grid(side / TILE, side / TILE).for_each(
            &mut c,
            cl!(|(down, across), c| {
                let mut sums = [[0.0f32; TILE]; TILE];
                for k in 0..side {
                    let (mut left, mut right) = ([0.0f32; TILE], [0.0f32; TILE]);
                    for i in 0..TILE {
                        left[i] = a[(down * TILE + i) * side + k];
                        right[i] = b[k * side + across * TILE + i];
                    }
                    for i in 0..TILE {
                        for j in 0..TILE {
                            sums[i][j] = left[i].mul_add(right[j], sums[i][j]);
                        }
                    }
                }
                for i in 0..TILE {
                    for j in 0..TILE {
                        c[(down * TILE + i) * side + across * TILE + j] = sums[i][j];
                    }
                }
            }),
        );
        tiles.map(|()| c).expect("every index is in range")
    };
    let fill = |row: usize, out: &mut [f32]| {
        fold_row(out, lefts[row * side..].iter().copied(), &rights, |sum, a, b| sum + a * b)
    };
    bench.compare_rows([side, side], ours, fill, within(1e-6 * side as f32))
}
