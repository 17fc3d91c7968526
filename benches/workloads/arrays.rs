//! Views, axes, stencils and sparse rows.

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, array, random, uniform, within};

pub const ROWS: &[Row] = &[
    ("transpose", transpose),
    ("softmax", softmax),
    ("layer_norm", layer_norm),
    ("sum_rows", |bench| sum_rows(bench, bench.side(16384, 2))),
    ("sum_rows_256", |bench| sum_rows(bench, 256)),
    ("sum_rows_3", |bench| sum_rows(bench, 3)),
    ("sum_columns", |bench| sum_columns(bench, bench.side(16384, 2))),
    ("sum_4_columns", |bench| sum_columns(bench, 4)),
    ("summed_area", summed_area),
    ("stencil_3d", stencil_3d),
    ("sparse_rows", |bench| sparse(bench, 1)),
    ("pagerank", |bench| sparse(bench, 10)),
];

fn transpose(bench: &mut Bench) -> Result<()> {
    let side = bench.side(8192, 2);
    let (xs, x) = array(1, [side, side])?;
    let fill = |column: usize, out: &mut [f32]| {
        out.iter_mut().zip(xs.chunks_exact(side)).for_each(|(out, row)| *out = row[column]);
    };
    bench.compare_rows([side, side], || x.t().flatten(), fill, within(0.0))
}

fn softmax(bench: &mut Bench) -> Result<()> {
    let shape @ [_, width] = [bench.side(16384, 1), 4096];
    let (xs, x) = array(1, shape)?;
    let ours = || {
        let e = (&x - &x.max_axis(1).insert_axis(1)).map(|v| v.exp());
        (&e / &e.sum_axis(1).insert_axis(1)).flatten()
    };
    let fill = |row: usize, out: &mut [f32]| {
        let row = &xs[row * width..][..width];
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        out.iter_mut().zip(row).for_each(|(out, x)| *out = (x - largest).exp());
        let sum = out.iter().sum::<f32>();
        out.iter_mut().for_each(|out| *out /= sum);
    };
    bench.compare_rows(shape, ours, fill, within(1e-8))
}

fn layer_norm(bench: &mut Bench) -> Result<()> {
    let shape @ [_, width] = [bench.side(16384, 1), 4096];
    let ((xs, x), (gains, gain), (biases, bias)) =
        (array(1, shape)?, array(2, [width])?, array(3, [width])?);
    let ours = || {
        let centred = &x - &x.mean_axis(1).insert_axis(1);
        let spread = (&centred * &centred).mean_axis(1).map(|variance| (variance + 1e-5).sqrt());
        (&centred / &spread.insert_axis(1) * &gain + &bias).flatten()
    };
    let fill = |row: usize, out: &mut [f32]| {
        let row = &xs[row * width..][..width];
        let mean = row.iter().sum::<f32>() / width as f32;
        let spread =
            (row.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / width as f32 + 1e-5).sqrt();
        for ((out, x), (gain, bias)) in out.iter_mut().zip(row).zip(gains.iter().zip(&biases)) {
            *out = (x - mean) / spread * gain + bias;
        }
    };
    bench.compare_rows(shape, ours, fill, within(1e-4))
}

fn sum_rows(bench: &mut Bench, width: usize) -> Result<()> {
    let (xs, x) = array(1, [bench.len / width, width])?;
    let sum = |row: usize| xs[row * width..][..width].iter().sum::<f32>();
    bench.compare_maps(
        bench.len / width,
        || x.sum_axis(1).flatten(),
        sum,
        within(1e-6 * width as f32),
    )
}

fn sum_columns(bench: &mut Bench, width: usize) -> Result<()> {
    let (xs, x) = array(1, [bench.len / width, width])?;
    let add = |mut sums: Vec<f32>, row: &[f32]| {
        sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
        sums
    };
    let of_rows = |rows: &[f32]| rows.chunks_exact(width).fold(vec![0.0; width], add);
    bench.compare(
        xs.len(),
        || x.sum_axis(0).eval(),
        || of_rows(&xs),
        || {
            xs.par_chunks((width * 256).max(1 << 16))
                .map(of_rows)
                .reduce(|| vec![0.0; width], |sums, more| add(sums, &more))
        },
        |ours, plain| Ok(ours.to_vec()?.into_iter().zip(plain).all(|(a, b)| within(0.1)(a, b))),
    )
}

fn summed_area(bench: &mut Bench) -> Result<()> {
    let side = bench.side(8192, 2);
    let (xs, x) = random(1, side * side, |random| random.u32(..16))?;
    let x = x.reshape([side, side]);
    let along = |(out, row): (&mut [u32], &[u32])| {
        out.iter_mut().zip(row).fold(0, |sum, (out, x)| (*out = sum + x, *out).1);
    };
    let add = |above: &[u32], row: &mut [u32]| {
        row.iter_mut().zip(above).for_each(|(x, above)| *x += above)
    };
    let plain = || {
        let mut table = vec![0; xs.len()];
        table.chunks_mut(side).zip(xs.chunks(side)).for_each(along);
        table.chunks_mut(side).reduce(|above, row| (add(above, row), row).1);
        table
    };
    let parallel = || {
        let (mut table, stretch) = (vec![0; xs.len()], side.div_ceil(rayon::current_num_threads()));
        table.par_chunks_mut(side).zip(xs.par_chunks(side)).for_each(along);
        let mut bands = Vec::from_iter((0..side.div_ceil(stretch)).map(|_| Vec::new()));
        for row in table.chunks_mut(side) {
            bands.iter_mut().zip(row.chunks_mut(stretch)).for_each(|(band, part)| band.push(part));
        }
        bands
            .into_par_iter()
            .for_each(|band| _ = band.into_iter().reduce(|above, row| (add(above, row), row).1));
        table
    };
    let ours = || x.scan_axis(1, |a, b| a + b).scan_axis(0, |a, b| a + b).eval();
    bench.compare(xs.len(), ours, plain, parallel, |ours, plain| Ok(ours.to_vec()? == plain))
}

fn stencil_3d(bench: &mut Bench) -> Result<()> {
    let (side, planes) = (512, bench.side(512, 1));
    let (us, u) = array(1, [planes, side, side])?;
    let ours = || {
        let laplacian = cl!(|w| {
            w[[0, 1, 1]] + w[[2, 1, 1]] + w[[1, 0, 1]] + w[[1, 2, 1]] + w[[1, 1, 0]] + w[[1, 1, 2]]
                - 6.0 * w[[1, 1, 1]]
        });
        u.pad([1, 1, 1], Border::Wrap).stencil([3, 3, 3], laplacian).flatten()
    };
    let fill = |row: usize, out: &mut [f32]| {
        let (z, y) = (row / side + planes, row % side + side);
        let [near, far, up, down, here] = [(z - 1, y), (z + 1, y), (z, y - 1), (z, y + 1), (z, y)]
            .map(|(z, y)| &us[(z % planes * side + y % side) * side..][..side]);
        let out = &mut out[..side];
        let mut set = |x: usize, left: usize, right: usize| {
            out[x] = near[x] + far[x] + up[x] + down[x] + here[left] + here[right] - 6.0 * here[x];
        };
        set(0, side - 1, 1);
        (1..side - 1).for_each(|x| set(x, x - 1, x + 1));
        set(side - 1, side - 2, 0);
    };
    bench.compare_rows([planes * side, side], ours, fill, within(0.0))
}

/// One product of sparse rows and a vector, or so many rounds of PageRank with them.
fn sparse(bench: &mut Bench, rounds: usize) -> Result<()> {
    let rows = bench.side(1 << 22, 1);
    // Pareto's law, with about 16 in a row.
    let (lens, _) =
        random(1, rows, |random| (6.0 * (1.0 - random.f64()).powf(-1.0 / 1.6)).min(1e5) as u32)?;
    let ends = Vec::from_iter(
        [0].into_iter().chain(lens.iter().scan(0, |end, len| (*end += len, Some(*end)).1)),
    );
    let (count, offsets) = (ends[rows] as usize, CLVec::from(&ends).eval()?);
    let (columns, column) = random(2, count, |random| random.u32(..rows as u32))?;
    let ((weights, weight), (xs, x)) =
        (uniform(3, count, 0.0..0.125)?, uniform(4, rows, 0.0..1.0)?);

    let product =
        |x: &CLVec<f32>| (&weight * x.gather(&column)).reduce_segments(&offsets, 0.0, |a, b| a + b);
    let ours = || match rounds {
        1 => product(&x).eval(),
        _ => (0..rounds).fold(x.clone(), |rank, _| 0.85 * product(&rank) + 0.15).eval(),
    };
    let row = |x: &[f32], ends: &[u32]| {
        let span = ends[0] as usize..ends[1] as usize;
        let sum: f32 =
            weights[span.clone()].iter().zip(&columns[span]).map(|(w, &c)| w * x[c as usize]).sum();
        if rounds == 1 { sum } else { 0.85 * sum + 0.15 }
    };
    bench.compare(
        count * rounds,
        ours,
        || (0..rounds).fold(xs.clone(), |x, _| ends.windows(2).map(|ends| row(&x, ends)).collect()),
        || {
            (0..rounds)
                .fold(xs.clone(), |x, _| ends.par_windows(2).map(|ends| row(&x, ends)).collect())
        },
        |ours, plain| {
            Ok(ours.into_vec()?.into_iter().zip(plain).all(|(a, b)| (a - b).abs() <= 1e-3 * b))
        },
    )
}
