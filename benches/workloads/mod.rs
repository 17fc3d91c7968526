//! The work that is timed. Each row builds its inputs, checks its result, and hands over its cases.

mod algorithms;
mod allocator;
mod basics;
mod closures;
mod loops;
mod transfers;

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
    [basics::ROWS, closures::ROWS, algorithms::ROWS, loops::ROWS, transfers::ROWS]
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
