//! Computes rolling statistics over a price series, and finds its outliers.

use cl_collections::prelude::*;
use rayon::prelude::*;

const WINDOW: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Stats {
    mean: f32,
    deviation: f32,
    median: f32,
    spread: f32,
    drawdown: f32,
    rises: usize,
}

#[cl_fn]
impl Stats {
    fn of(window: &[f32]) -> Self {
        let n = window.len() as f32;
        let mean = window.iter().sum::<f32>() / n;
        let variance = window.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / n;

        let mut buffer = [0.0; WINDOW];
        let sorted = &mut buffer[..window.len()];
        sorted.copy_from_slice(window);
        sorted.sort_unstable_by(f32::total_cmp);

        let drawdown = window
            .iter()
            .scan(f32::NEG_INFINITY, |peak, &price| {
                *peak = peak.max(price);
                Some(*peak - price)
            })
            .fold(0.0, f32::max);

        Self {
            mean,
            deviation: variance.sqrt(),
            median: sorted[sorted.len() / 2],
            spread: sorted.last().unwrap() - sorted[0],
            drawdown,
            rises: window.windows(2).filter(|w| matches!(w, [a, b] if b > a)).count(),
        }
    }

    fn is_outlier(&self, price: f32) -> bool {
        self.deviation > 0.0 && (price - self.mean).abs() > 3.0 * self.deviation
    }
}

fn random_walk(len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut price = 500.0;
    let next = || {
        price += (rng.f32() - 0.5) * if rng.u8(..50) == 0 { 20.0 } else { 1.0 };
        price
    };
    std::iter::repeat_with(next).take(len).collect()
}

fn with_rayon(prices: &[f32]) -> (Vec<Stats>, Vec<usize>) {
    let stats: Vec<Stats> = (0..prices.len())
        .into_par_iter()
        .map(|i| Stats::of(&prices[i.saturating_sub(WINDOW - 1)..=i]))
        .collect();
    let outliers = (0..prices.len())
        .into_par_iter()
        .filter(|&i| prices.get(i + 1).is_some_and(|&next| stats[i].is_outlier(next)))
        .collect();
    (stats, outliers)
}

fn with_clvec(prices: &[f32]) -> cl_collections::Result<(Vec<Stats>, Vec<usize>)> {
    let stats: Vec<Stats> = CLVec::range(0..prices.len())
        .map(cl!(|i| Stats::of(&prices[i.saturating_sub(WINDOW - 1)..=i])))
        .to_vec()?;
    let outliers = CLVec::range(0..prices.len())
        .filter(cl!(|i| prices.get(i + 1).is_some_and(|&next| stats[i].is_outlier(next))))
        .to_vec()?;
    Ok((stats, outliers))
}

#[test]
fn rolling_windows_reveal_price_jumps() {
    let prices = random_walk(2000);
    let expected = with_rayon(&prices);
    crate::common::everywhere(|| assert_eq!(with_clvec(&prices).unwrap(), expected));
    assert!((10..200).contains(&expected.1.len()) && expected.0.iter().any(|s| s.drawdown > 5.0));
}
