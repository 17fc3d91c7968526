//! A hand-written kernel inside a pipeline. A transpose is fastest through a tile of local memory,
//! which closures cannot ask for, so that one step is OpenCL C.

mod common;

use cl_collections::kernel::{Kernel, Source};
use cl_collections::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// The matrix's rows; it has twice as many columns
    #[arg(long, default_value_t = 2000, value_parser = common::within(1..=20_000usize))]
    size: usize,
}

const TILE: usize = 16;

fn transposed(
    kernel: &Kernel,
    matrix: &CLVec<f32>,
    [rows, columns]: [usize; 2],
) -> cl_collections::Result<CLVec<f32>> {
    assert_eq!(matrix.len()?, rows * columns);
    let mut result = CLVec::repeat_n(0.0, rows * columns);
    let call =
        kernel.call().read(matrix).write(&mut result).value(rows as u32).value(columns as u32);
    // SAFETY: the kernel keeps to `rows * columns` elements of each collection.
    unsafe { call.launch([columns, rows].map(|side| side.next_multiple_of(TILE))) }?;
    Ok(result)
}

fn run(Args { size }: Args) -> common::Result {
    // The default device is the host where there is no GPU, and the host builds no OpenCL C.
    let device = match std::env::var_os("CLVEC_DEVICE") {
        Some(_) => Device::current()?,
        None => Device::select("opencl")?,
    };
    device.install(|| compare(size))
}

fn compare(size: usize) -> common::Result {
    let source = Source::new("examples/transpose.cl", include_str!("transpose.cl"));
    let kernel = source.define("TILE", TILE).build(&Device::current()?)?.kernel("transpose")?;

    let (rows, columns) = (size, 2 * size);
    let values = Vec::from_iter((0..rows * columns).map(|i| (i % 1009) as f32));
    let matrix = common::upload(&values)?;
    let (result, expected) = common::race(
        &format!("{rows} x {columns}, squared and transposed"),
        || transposed(&kernel, &matrix.map(|x| x * x), [rows, columns])?.map(|x| x + 1.0).eval(),
        || {
            common::par_grid(columns, rows, |column, row| {
                values[row * columns + column].powi(2) + 1.0
            })
        },
    )?;
    common::check(common::download(&result)? == expected, "the matrix equals rayon's")
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
