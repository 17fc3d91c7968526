//! A little of each family of methods, against plain Rust.

use cl_collections::prelude::*;
use cl_collections::profile::Profile;
use cl_collections::shard::Cluster;
use cl_collections::{Error, Result};

fn checks() -> Result<[bool; 14]> {
    let plain = Vec::from_iter((0..100_000u32).map(|it| it * 7919 % 1000));
    let (all, len) = (CLVec::from(&plain), plain.len());
    let mut sorted = plain.clone();
    sorted.sort_unstable();
    let (rows, mut counts) = (all.reshape([100, 1000]), CLVec::repeat_n(0u32, 1000));
    all.for_each(&mut counts, cl!(|it: u32, counts| counts[it as usize] += 1))?;
    let (keyed, floats) = (all.map(cl!(|it| (it, 1u64))), rows.map(cl!(|it| (it % 2) as f32)));
    let neighbours = CLVec::range(1..len).map(cl!(|at| all[at] ^ all[at - 1]));
    Ok([
        (all.map(cl!(|it| (it as f32 / 100.0).cos())).sum()?
            - plain.iter().map(|&it| (f64::from(it) / 100.0).cos()).sum::<f64>() as f32)
            .abs()
            < 0.1,
        all.inclusive_scan(|a, b| a + b).last()? == Some(plain.iter().sum()),
        all.filter(cl!(|it| it % 7 == 0))
            .to_vec()?
            .iter()
            .eq(plain.iter().filter(|&it| it % 7 == 0)),
        all.sorted().to_vec()? == sorted,
        neighbours.to_vec()?.into_iter().eq(plain.windows(2).map(|it| it[0] ^ it[1])),
        counts.to_vec()? == [100; 1000],
        keyed.reduce_by_key(|a, b| a + b).to_vec()?.into_iter().eq((0..1000).map(|it| (it, 100))),
        all.unique().to_vec()? == plain[..1000],
        keyed.inner_join(&CLVec::from([(7u32, 2u8)])).len()? == 100,
        rows.t().sum_axis(0).to_vec()? == [499_500; 100],
        floats.dot(&floats.t()).to_vec()? == [500.0; 10_000],
        matches!(all.map(cl!(|it| 1 / it)).sum(), Err(Error::Fault { .. })),
        Cluster::from_env()?.slice(&plain).max()? == Some(999),
        !Profile::record(|| all.max()).1.spans().is_empty(),
    ])
}

/// From 1, or 0 if all are right.
#[unsafe(no_mangle)]
pub extern "C" fn first_wrong_check() -> usize {
    checks().map_or(99, |all| all.iter().position(|is_right| !is_right).map_or(0, |at| at + 1))
}

#[test]
fn all_is_right_here() {
    assert_eq!(checks(), Ok([true; 14]));
}
