//! A small program, whose cost to rustc `tests/package` holds to a limit.

use cl_collections::prelude::*;

fn main() -> cl_collections::Result<()> {
    let sales = CLVec::from(vec![(1u16, 2.5f64, 4u32), (2, 1.0, 1), (1, 0.5, 2), (3, 9.0, 3)]);
    let large = sales.filter(cl!(|(_, _, count)| count > 1));
    let revenue = large.map(cl!(|(shop, price, count)| (shop, price * count as f64)));
    let best = revenue.reduce_by_key(|a, b| a + b).k_largest_by_key(2, |(_, total)| total);
    println!("{:?}", best.to_vec()?);
    Ok(())
}
