//! The work that is timed. Each row builds its inputs, checks its result, and hands over its cases.

mod algorithms;
mod allocator;
mod arrays;
mod basics;
mod closures;
mod everyday;
#[cfg(feature = "fft")]
mod fourier;
mod loops;
mod ordering;
mod products;
mod queries;
mod training;
mod transfers;
mod unseen;
mod untuned;

use std::hint::black_box;

use cl_collections::prelude::*;
use cl_collections::{Fallback, Result};
use rayon::prelude::*;

/// One piece of work, written three ways. Each call starts from the inputs and waits for its result.
#[allow(dead_code, reason = "the side-by-side table reads only `ours`")]
pub struct Case<'a> {
    pub elements: usize,
    pub ours: &'a dyn Fn(),
    pub plain: [(&'static str, &'a dyn Fn()); 2],
}

pub struct Bench<'a> {
    pub len: usize,
    pub time: &'a mut dyn FnMut(Case),
}

pub type Row = (&'static str, fn(&mut Bench) -> Result<()>);

pub fn rows() -> impl Iterator<Item = Row> {
    [
        basics::ROWS,
        closures::ROWS,
        everyday::ROWS,
        untuned::ROWS,
        unseen::ROWS,
        algorithms::ROWS,
        loops::ROWS,
        arrays::ROWS,
        products::ROWS,
        #[cfg(feature = "fft")]
        fourier::ROWS,
        training::ROWS,
        queries::ROWS,
        ordering::ROWS,
        transfers::ROWS,
    ]
    .concat()
    .into_iter()
}

/// The chosen device. A fallback would time the host under its name.
pub fn device() -> Result<Device> {
    Ok(Device::current()?.with_fallback(Fallback::Deny))
}

impl Bench<'_> {
    /// `agrees` is given our result and rayon's.
    fn compare<O, P>(
        &mut self,
        elements: usize,
        ours: impl Fn() -> Result<O>,
        iterator: impl Fn() -> P,
        rayon: impl Fn() -> P,
        agrees: impl Fn(O, P) -> Result<bool>,
    ) -> Result<()> {
        assert!(agrees(ours()?, rayon())?, "the result differs from rayon's");
        (self.time)(Case {
            elements,
            ours: &|| drop(black_box(ours().expect("it ran before"))),
            plain: [
                ("iterator", &|| drop(black_box(iterator()))),
                ("rayon", &|| drop(black_box(rayon()))),
            ],
        });
        Ok(())
    }

    /// For work whose one plain form is rayon's, which is also timed on one thread.
    fn compare_with_rayon<O, P: Send>(
        &mut self,
        elements: usize,
        ours: impl Fn() -> Result<O>,
        rayon: impl Fn() -> P + Sync,
        agrees: impl Fn(O, P) -> Result<bool>,
    ) -> Result<()> {
        let alone =
            rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
        self.compare(elements, ours, || alone.install(&rayon), &rayon, agrees)
    }

    /// The same, for a collection whose elements must be equal.
    fn compare_collected<T: Element + PartialEq>(
        &mut self,
        elements: usize,
        ours: impl Fn() -> CLVec<T>,
        rayon: impl Fn() -> Vec<T> + Sync,
    ) -> Result<()> {
        self.compare_with_rayon(
            elements,
            || ours().eval(),
            rayon,
            |ours, plain| Ok(ours.into_vec()? == plain),
        )
    }

    /// What is `full` long at 2^28 elements, where the work grows with this power of it.
    fn side(&self, full: usize, power: u32) -> usize {
        let halvings = (28u32.saturating_sub(self.len.ilog2())).div_ceil(power);
        (full >> halvings).max(4)
    }

    /// For work whose plain form fills one row of the result. Some of the rows are checked.
    fn compare_rows<T: Element + Default>(
        &mut self,
        [rows, width]: [usize; 2],
        ours: impl Fn() -> CLVec<T>,
        fill: impl Fn(usize, &mut [T]) + Sync,
        agrees: impl Fn(T, T) -> bool,
    ) -> Result<()> {
        let result = ours().eval()?;
        assert_eq!(result.len()?, rows * width);
        for row in (0..32).map(|sample| sample * (rows - 1) / 31) {
            let (actual, mut expected) =
                (result.skip(row * width).take(width).to_vec()?, vec![T::default(); width]);
            fill(row, &mut expected);
            assert!(
                actual.into_iter().zip(expected).all(|(a, b)| agrees(a, b)),
                "row {row} differs"
            );
        }
        drop(result);
        let filled = |by: &dyn Fn(&mut [T])| {
            let mut all = vec![T::default(); rows * width];
            by(&mut all);
            drop(black_box(all));
        };
        (self.time)(Case {
            elements: rows * width,
            ours: &|| drop(black_box(ours().eval().expect("it ran before"))),
            plain: [
                ("iterator", &|| {
                    filled(&|all| {
                        all.chunks_mut(width).enumerate().for_each(|(at, row)| fill(at, row))
                    })
                }),
                ("rayon", &|| {
                    filled(&|all| {
                        all.par_chunks_mut(width).enumerate().for_each(|(at, row)| fill(at, row))
                    })
                }),
            ],
        });
        Ok(())
    }

    /// For a map of `input` whose results must be equal.
    fn compare_exactly<T: Element, U: Element + PartialEq>(
        &mut self,
        input: &[T],
        ours: impl Fn() -> CLVec<U>,
        plain: impl Fn(T) -> U + Sync,
    ) -> Result<()> {
        self.compare(
            input.len(),
            || ours().eval(),
            || input.iter().map(|&x| plain(x)).collect::<Vec<_>>(),
            || input.par_iter().map(|&x| plain(x)).collect(),
            |ours, plain| Ok(ours.into_vec()? == plain),
        )
    }

    /// For work whose plain form is `element` at each index.
    fn compare_maps<T: Element>(
        &mut self,
        elements: usize,
        ours: impl Fn() -> CLVec<T>,
        element: impl Fn(usize) -> T + Sync,
        agrees: impl Fn(T, T) -> bool + Sync,
    ) -> Result<()> {
        self.compare(
            elements,
            || ours().eval(),
            || (0..elements).map(&element).collect::<Vec<_>>(),
            || (0..elements).into_par_iter().map(&element).collect(),
            |ours, plain| {
                Ok(ours.len()? == plain.len()
                    && ours.into_vec()?.into_par_iter().zip(plain).all(|(a, b)| agrees(a, b)))
            },
        )
    }
}

/// Random values on the host, and the same on the device.
fn random<T: Element>(
    seed: u64,
    len: usize,
    draw: impl Fn(&mut fastrand::Rng) -> T + Sync,
) -> Result<(Vec<T>, CLVec<T>)> {
    const CHUNK: usize = 1 << 16;
    let generator = |chunk: usize| {
        fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed << 40 | chunk as u64).u64(..))
    };
    let mut values = vec![draw(&mut generator(0)); len];
    values.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
        let mut random = generator(chunk);
        values.fill_with(|| draw(&mut random));
    });
    let clvec = CLVec::from(&values).eval()?;
    Ok((values, clvec))
}

fn uniform(seed: u64, len: usize, range: std::ops::Range<f32>) -> Result<(Vec<f32>, CLVec<f32>)> {
    random(seed, len, |random| range.start + random.f32() * (range.end - range.start))
}

/// Between -1 and 1.
fn array<const D: usize>(seed: u64, shape: [usize; D]) -> Result<(Vec<f32>, CLArray<f32, D>)> {
    uniform(seed, shape.iter().product(), -1.0..1.0)
        .map(|(values, flat)| (values, flat.reshape(shape)))
}

fn within(error: f32) -> impl Fn(f32, f32) -> bool + Sync {
    move |a, b| (a - b).abs() <= error
}
