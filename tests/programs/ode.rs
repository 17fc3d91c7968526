//! Integrates differential equations with Runge-Kutta, and solves for a parameter by bisection.

use cl_collections::prelude::*;
use rayon::prelude::*;
use std::array;

#[cl_fn]
trait System<const N: usize> {
    fn derivative(&self, state: [f32; N]) -> [f32; N];

    fn step(&self, y: [f32; N], h: f32) -> [f32; N] {
        let ahead = |k: [f32; N], by: f32| array::from_fn(|i| y[i] + by * k[i]);
        let k1 = self.derivative(y);
        let k2 = self.derivative(ahead(k1, h / 2.0));
        let k3 = self.derivative(ahead(k2, h / 2.0));
        let k4 = self.derivative(ahead(k3, h));
        ahead(array::from_fn(|i| k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]), h / 6.0)
    }
}

#[derive(Clone, Copy, Element)]
struct VanDerPol {
    mu: f32,
}

#[cl_fn]
impl System<2> for VanDerPol {
    fn derivative(&self, [x, v]: [f32; 2]) -> [f32; 2] {
        [v, self.mu * (1.0 - x * x) * v - x]
    }
}

#[derive(Clone, Copy, Element)]
struct Logistic(f32);

#[cl_fn]
impl System<1> for Logistic {
    fn derivative(&self, [p]: [f32; 1]) -> [f32; 1] {
        [self.0 * p * (1.0 - p)]
    }
}

#[cl_fn]
fn integrate<const N: usize>(system: &impl System<N>, start: [f32; N], time: f32) -> [f32; N] {
    const STEPS: u32 = 32;
    (0..STEPS).fold(start, |y, _| system.step(y, time / STEPS as f32))
}

#[cl_fn]
fn bisect<F>(f: F, mut low: f32, mut high: f32) -> Option<f32>
where
    F: Fn(f32) -> f32,
{
    (f(low) <= 0.0 && f(high) >= 0.0).then(|| {
        loop {
            let middle = (low + high) / 2.0;
            if high - low < 1e-3 {
                break middle;
            }
            if f(middle) < 0.0 { low = middle } else { high = middle }
        }
    })
}

fn with_rayon(parameters: &[f32]) -> (Vec<[f32; 2]>, Vec<Option<f32>>) {
    let parameters = parameters.par_iter().copied();
    let states = parameters.clone().map(|mu| integrate(&VanDerPol { mu }, [1.0, 0.0], 3.0));
    let rates = parameters.map(|target| {
        let miss = |rate| integrate(&Logistic(rate), [0.1], 2.0)[0] - target;
        bisect(miss, 0.0, 4.0)
    });
    (states.collect(), rates.collect())
}

type Outcome = (Vec<[f32; 2]>, Vec<Option<f32>>);

fn with_clvec(parameters: &[f32]) -> cl_collections::Result<Outcome> {
    let parameters = CLVec::from(parameters);
    let states = parameters.map(cl!(|mu| integrate(&VanDerPol { mu }, [1.0, 0.0], 3.0)));
    let rates = parameters.map(cl!(|target| {
        let miss = |rate| integrate(&Logistic(rate), [0.1], 2.0)[0] - target;
        bisect(miss, 0.0, 4.0)
    }));
    Ok((states.to_vec()?, rates.to_vec()?))
}

#[test]
fn integrates_and_solves_generic_systems() {
    let parameters: Vec<f32> = (0..300).map(|i| i as f32 / 256.0).collect();
    let expected = with_rayon(&parameters);
    crate::common::everywhere(|| assert_eq!(with_clvec(&parameters).unwrap(), expected));
    assert!((expected.0[0][0] - 3f32.cos()).abs() < 1e-3);
    assert!(expected.1.contains(&None) && expected.1.iter().flatten().count() > 200);
}
