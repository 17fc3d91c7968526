//! To the device and back. The plain forms are copies within the host's memory.

use std::cell::RefCell;
use std::sync::Arc;

use cl_collections::Result;
use cl_collections::prelude::*;
use rayon::prelude::*;

use super::{Bench, Row, random, uniform};

pub const ROWS: &[Row] = &[
    ("upload", upload),
    #[cfg(feature = "arrow")]
    ("upload_arrow", upload_arrow),
    ("download", download),
    ("cos_round_trip", cos_round_trip),
    ("sort_round_trip", sort_round_trip),
];

const CHUNK: usize = 1 << 18;

fn compare_copies<O>(
    bench: &mut Bench,
    values: &[u32],
    ours: impl Fn() -> Result<O>,
    agrees: impl Fn(O) -> Result<bool>,
) -> Result<()> {
    let target = RefCell::new(vec![1; values.len()]);
    bench.compare(
        values.len(),
        ours,
        || target.borrow_mut().copy_from_slice(values),
        || {
            target
                .borrow_mut()
                .par_chunks_mut(CHUNK)
                .zip(values.par_chunks(CHUNK))
                .for_each(|(to, from)| to.copy_from_slice(from))
        },
        |ours, ()| agrees(ours),
    )
}

fn upload(bench: &mut Bench) -> Result<()> {
    // A `Vec` is taken without a copy too, but could be given only once.
    let values: Arc<[u32]> = random(1, bench.len, |random| random.u32(..))?.0.into();
    let agrees = |ours: CLVec<u32>| {
        Ok(ours.map(|x| !x).into_vec()?.into_par_iter().zip_eq(&*values).all(|(a, b)| !a == *b))
    };
    compare_copies(bench, &values, || CLVec::from(values.clone()).eval(), agrees)
}

#[cfg(feature = "arrow")]
fn upload_arrow(bench: &mut Bench) -> Result<()> {
    let column = arrow_array::UInt32Array::from(random(1, bench.len, |random| random.u32(..))?.0);
    let agrees = |ours: CLVec<Option<u32>>| Ok(ours.to_arrow()? == column);
    compare_copies(bench, column.values(), || CLVec::from(&column).eval(), agrees)
}

fn download(bench: &mut Bench) -> Result<()> {
    let (values, clvec) = random(1, bench.len, |random| random.u32(..))?;
    let (only_on_device, target) = (clvec.map(|x| !x).eval()?, RefCell::new(vec![1; values.len()]));
    let agrees = |()| Ok(target.borrow().par_iter().zip_eq(&values).all(|(a, b)| !a == *b));
    compare_copies(
        bench,
        &values,
        || only_on_device.copy_to_slice(&mut target.borrow_mut()),
        agrees,
    )
}

/// From the host's memory and back, which is what a GPU must beat the host at.
fn cos_round_trip(bench: &mut Bench) -> Result<()> {
    let xs: Arc<[f32]> = uniform(1, bench.len, 0.0..1000.0)?.0.into();
    bench.compare(
        xs.len(),
        || CLVec::from(xs.clone()).map(|x| (x / 100.0).cos()).into_vec(),
        || xs.iter().map(|x| (x / 100.0).cos()).collect::<Vec<_>>(),
        || xs.par_iter().map(|x| (x / 100.0).cos()).collect(),
        |ours, plain| Ok(ours.par_iter().zip_eq(plain).all(|(a, b)| (a - b).abs() < 5e-7)),
    )
}

fn sort_round_trip(bench: &mut Bench) -> Result<()> {
    let xs: Arc<[u32]> = random(1, bench.len, |random| random.u32(..))?.0.into();
    let sorted_by = |sort: fn(&mut [u32])| {
        let mut copy: Vec<_> = xs.par_iter().copied().collect();
        sort(&mut copy);
        copy
    };
    bench.compare(
        xs.len(),
        || CLVec::from(xs.clone()).sorted().into_vec(),
        || sorted_by(<[u32]>::sort_unstable),
        || sorted_by(|xs| xs.par_sort_unstable()),
        |ours, plain| Ok(ours == plain),
    )
}
