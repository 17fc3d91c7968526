//! Solves a sparse system by conjugate gradients, in `f32` and in `f64` with the same code. The
//! loop reads like the textbook's, and needs no `eval`. Its scalars stay on the device.

mod common;

use std::iter::Sum;

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// The side of the grid; there is an unknown for each of its points
    #[arg(long, default_value_t = 512, value_parser = common::within(1..=4096usize))]
    size: usize,
}

/// The matrix's eigenvalues lie within 4 of its diagonal, which bounds its condition number.
const DIAGONAL: f64 = 4.05;
const CONDITION: f64 = (DIAGONAL + 4.0) / (DIAGONAL - 4.0);
const MAX_ITERATIONS: usize = 1000;
/// Each check waits for the device.
const ROUNDS_PER_CHECK: usize = 10;

/// Compressed sparse rows: row `i` has the `(column, value)` entries from `starts[i]` to the next.
struct Matrix<T: Float> {
    starts: CLVec<u32>,
    entries: CLVec<(u32, T)>,
}

impl<T: Float> Matrix<T> {
    fn times(&self, x: &CLVec<T>) -> CLVec<T> {
        let Matrix { starts, entries } = self;
        starts.zip(&starts.skip(1)).map(cl!(|(start, end)| {
            let mut sum = T::zero();
            for index in start..end {
                let (column, value) = entries[index as usize];
                sum += value * x[column as usize];
            }
            sum
        }))
    }
}

fn dot<T: Float>(a: &CLVec<T>, b: &CLVec<T>) -> CLScalar<T> {
    (a * b).lazy_sum()
}

/// The residual can reach zero between two checks.
fn ratio<T: Float>(a: &CLScalar<T>, b: &CLScalar<T>) -> CLScalar<T> {
    a.zip(b).map(cl!(|(a, b)| if b > T::zero() { a / b } else { T::zero() }))
}

/// Stops when the residual is `tolerance` times as long as `b`.
fn solve<T: Float>(a: &Matrix<T>, b: &CLVec<T>, tolerance: T) -> cl_collections::Result<CLVec<T>> {
    let (mut x, mut r, mut p) = (CLVec::repeat_n(T::zero(), b.len()?), b.clone(), b.clone());
    let mut rr = dot(&r, &r);
    let goal = rr.get()? * tolerance * tolerance;
    for round in 1..=MAX_ITERATIONS {
        let ap = a.times(&p);
        let alpha = ratio(&rr, &dot(&p, &ap));
        x += &p * &alpha;
        r -= &ap * &alpha;
        let previous = std::mem::replace(&mut rr, dot(&r, &r));
        if round % ROUNDS_PER_CHECK == 0 && rr.get()? <= goal {
            break;
        }
        p = &r + &p * ratio(&rr, &previous);
    }
    Ok(x)
}

/// Heat spreading over a grid, each point of which also loses a little.
fn grid_matrix<T: Float>(side: usize) -> (Vec<u32>, Vec<(u32, T)>) {
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for i in 0..side * side {
        let (row, column) = (i / side, i % side);
        let neighbours = [
            (row > 0).then(|| i - side),
            (column > 0).then(|| i - 1),
            (column + 1 < side).then(|| i + 1),
            (row + 1 < side).then(|| i + side),
        ];
        entries.push((i as u32, DIAGONAL.cast()));
        entries.extend(neighbours.into_iter().flatten().map(|j| (j as u32, -T::one())));
        starts.push(entries.len() as u32);
    }
    (starts, entries)
}

fn row_times<T: Float + Sum>(bounds: &[u32], entries: &[(u32, T)], x: &[T]) -> T {
    let row = &entries[bounds[0] as usize..bounds[1] as usize];
    row.iter().map(|&(column, value)| value * x[column as usize]).sum()
}

/// Works in place, and takes each dot product in the pass that makes its operand.
fn solve_with_rayon<T: Float + Sum>(
    starts: &[u32],
    entries: &[(u32, T)],
    b: &[T],
    tolerance: T,
) -> Vec<T> {
    let (mut r, mut p) = (b.to_vec(), b.to_vec());
    let (mut x, mut ap) = (vec![T::zero(); b.len()], vec![T::zero(); b.len()]);
    let mut rr: T = b.par_iter().map(|&b| b * b).sum();
    let goal = rr * tolerance * tolerance;
    for _ in 0..MAX_ITERATIONS {
        let products =
            (&mut ap, &p, starts.par_windows(2)).into_par_iter().map(|(ap, &own, row)| {
                *ap = row_times(row, entries, &p);
                own * *ap
            });
        let alpha = rr / products.sum();
        let squares = (&mut x, &mut r, &p, &ap).into_par_iter().map(|(x, r, &p, &ap)| {
            (*x, *r) = (*x + p * alpha, *r - ap * alpha);
            *r * *r
        });
        let previous = std::mem::replace(&mut rr, squares.sum());
        if rr <= goal {
            break;
        }
        let beta = rr / previous;
        p.par_iter_mut().zip(&r).for_each(|(p, &r)| *p = r + *p * beta);
    }
    x
}

fn solve_in<T: Float + Sum>(side: usize) -> common::Result {
    println!("\nIn {}", std::any::type_name::<T>());
    // The answer is chosen first, and the right-hand side is made from it.
    let (starts, entries) = grid_matrix::<T>(side);
    let answer: Vec<T> = (1..=side * side).map(|i| (i as f64).sqrt().sin().cast()).collect();
    let b: Vec<T> = starts.windows(2).map(|row| row_times(row, &entries, &answer)).collect();

    let matrix = Matrix { starts: common::upload(&starts)?, entries: common::upload(&entries)? };
    let uploaded = common::upload(&b)?;
    let tolerance = T::epsilon() * 10.cast();
    let (x, with_rayon) = common::race(
        &format!("{} unknowns", b.len()),
        || solve(&matrix, &uploaded, tolerance)?.eval(),
        || solve_with_rayon(&starts, &entries, &b, tolerance),
    )?;

    let error = |x: &[T]| {
        let wrong: T = x.iter().zip(&answer).map(|(&x, &answer)| (x - answer).powi(2)).sum();
        (wrong / answer.iter().map(|answer| answer.powi(2)).sum()).sqrt().cast::<f64>()
    };
    let (ours, rayons) = (error(&common::download(&x)?), error(&with_rayon));
    // The error is at most the condition number times the residual.
    let bound = CONDITION * tolerance.cast::<f64>();
    let claim = format!("the error, {ours:.1e}, and rayon's, {rayons:.1e}, are below {bound:.1e}");
    common::check(ours < bound && rayons < bound, claim)
}

fn main() -> std::process::ExitCode {
    common::main(|Args { size }| solve_in::<f32>(size).and_then(|()| solve_in::<f64>(size)))
}
