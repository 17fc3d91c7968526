//! Queries 6 and 1 of the TPC-H benchmark. A collection of structs is a column store, so each
//! query reads only the fields that it names. Money is in integers, and every sum is exact.

mod common;

use std::ops::Add;

use cl_collections::prelude::*;
use rayon::prelude::*;
use tpchgen::q_and_a::answers_sf1::Q1_ANSWER;
use tpchgen::{distribution::Distributions, generators::LineItemGenerator, text::TextPool};

#[derive(clap::Parser)]
struct Args {
    /// The scale factor; at 1 there are six million rows, and published answers to check
    #[arg(long, default_value_t = 1.0, value_parser = common::within(0.001..=10.0))]
    size: f64,
}

// Dates are days since 1970.
const JANUARY_1994: i32 = 8766;
const JANUARY_1995: i32 = 9131;
const SEPTEMBER_2_1998: i32 = 10_471;

/// The price is in cents, and the discount and the tax are percentages.
#[derive(Clone, Copy, Element)]
struct Item {
    price: i32,
    shipped: i32,
    quantity: u8,
    discount: u8,
    tax: u8,
    return_flag: u8,
    status: u8,
}

/// Each percentage that is applied adds two decimal places.
#[derive(Clone, Copy, Default, PartialEq, Element)]
struct Totals {
    quantity: i64,
    price: i64,
    discounted: i64,
    charged: i64,
    discount: i64,
    count: i64,
}

#[cl_fn]
impl Totals {
    fn of(item: Item) -> Totals {
        let (price, discount) = (item.price as i64, item.discount as i64);
        let discounted = price * (100 - discount);
        let charged = discounted * (100 + item.tax as i64);
        Totals { quantity: item.quantity as i64, price, discounted, charged, discount, count: 1 }
    }
}

#[cl_fn]
impl Add for Totals {
    type Output = Totals;

    fn add(self, other: Totals) -> Totals {
        Totals {
            quantity: self.quantity + other.quantity,
            price: self.price + other.price,
            discounted: self.discounted + other.discounted,
            charged: self.charged + other.charged,
            discount: self.discount + other.discount,
            count: self.count + other.count,
        }
    }
}

type Group = ((u8, u8), Totals);

/// The revenue that a year's small discounts gave away.
fn query_6(items: &CLVec<Item>) -> cl_collections::Result<i64> {
    items
        .filter(cl!(|item| item.shipped >= JANUARY_1994 && item.shipped < JANUARY_1995))
        .filter(cl!(|item| matches!(item.discount, 5..=7) && item.quantity < 24))
        .map(cl!(|item| item.price as i64 * item.discount as i64))
        .sum()
}

/// A summary of what was shipped, by return flag and status.
fn query_1(items: &CLVec<Item>) -> cl_collections::Result<Vec<Group>> {
    items
        .filter(cl!(|item| item.shipped <= SEPTEMBER_2_1998))
        .map(cl!(|item| ((item.return_flag, item.status), Totals::of(item))))
        .reduce_by_key(cl!(|a, b| a + b))
        .to_vec()
}

fn query_6_with_rayon(items: &[Item]) -> i64 {
    let revenue = |item: &Item| {
        // `&` does not branch, and these tests are hard to predict.
        let counts = (JANUARY_1994..JANUARY_1995).contains(&item.shipped)
            & (5..=7).contains(&item.discount)
            & (item.quantity < 24);
        item.price as i64 * item.discount as i64 * counts as i64
    };
    items.par_iter().map(revenue).sum()
}

/// Knows that there are only six possible groups, and adds into an array of them.
fn query_1_with_rayon(items: &[Item]) -> Vec<Group> {
    let add_up = |items: &[Item]| {
        let mut totals = [Totals::default(); 6];
        for &item in items.iter().filter(|item| item.shipped <= SEPTEMBER_2_1998) {
            let flag = (item.return_flag > b'A') as usize + (item.return_flag > b'N') as usize;
            let slot = &mut totals[2 * flag + (item.status == b'O') as usize];
            *slot = *slot + Totals::of(item);
        }
        totals
    };
    let merge = |a: [Totals; 6], b: [Totals; 6]| std::array::from_fn(|i| a[i] + b[i]);
    let totals = items.par_chunks(1 << 14).map(add_up).reduce(Default::default, merge);
    let keys = b"ANR".iter().flat_map(|&flag| [(flag, b'F'), (flag, b'O')]);
    keys.zip(totals).filter(|(_, totals)| totals.count > 0).collect()
}

fn generate(scale: f64) -> Vec<Item> {
    const PARTS: i32 = 64;
    // Only the comments come from this text, and the default is 300 MB of it.
    let distributions = Distributions::static_default();
    let text = TextPool::new(1 << 16, distributions);
    let part = |part| {
        LineItemGenerator::new_with_distributions_and_text_pool(
            scale,
            part,
            PARTS,
            distributions,
            &text,
        )
        .iter()
    };
    let items = (1..=PARTS).into_par_iter().flat_map_iter(part).map(|item| Item {
        price: item.l_extendedprice.0 as i32,
        shipped: item.l_shipdate.to_unix_epoch(),
        quantity: item.l_quantity as u8,
        discount: item.l_discount.0 as u8,
        tax: item.l_tax.0 as u8,
        return_flag: item.l_returnflag.as_bytes()[0],
        status: item.l_linestatus.as_bytes()[0],
    });
    items.collect()
}

/// `numerator / denominator`, rounded to two decimal places.
fn decimal(numerator: i64, denominator: i64) -> String {
    let hundredths = (numerator as i128 * 100 + denominator as i128 / 2) / denominator as i128;
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

fn row(&((flag, status), totals): &Group) -> Vec<String> {
    vec![
        (flag as char).to_string(),
        (status as char).to_string(),
        decimal(totals.quantity, 1),
        decimal(totals.price, 100),
        decimal(totals.discounted, 10_000),
        decimal(totals.charged, 1_000_000),
        decimal(totals.quantity, totals.count),
        decimal(totals.price, 100 * totals.count),
        decimal(totals.discount, 100 * totals.count),
        totals.count.to_string(),
    ]
}

fn run(Args { size: scale }: Args) -> common::Result {
    let rows = common::with_spinner("generating", || generate(scale));
    let items = common::upload(&rows)?;

    let title = format!("query 6, over {} rows", rows.len());
    let (sum, expected) = common::race(&title, || query_6(&items), || query_6_with_rayon(&rows))?;
    let revenue = decimal(sum, 10_000);
    common::check(sum == expected, format!("the revenue, {revenue}, equals rayon's"))?;

    let (groups, expected) =
        common::race("query 1", || query_1(&items), || query_1_with_rayon(&rows))?;
    let table: Vec<_> = groups.iter().map(row).collect();
    table.iter().for_each(|row| println!("  {}", row.join(" | ")));
    common::check(groups == expected, "every total equals rayon's")?;

    if scale == 1.0 {
        common::check(rows.len() == 6_001_215, "there are the published 6001215 rows")?;
        common::check(revenue == "123141078.23", "query 6 gives the published 123141078.23")?;
        let lines = Q1_ANSWER.trim().lines().skip(1);
        let published: Vec<Vec<_>> =
            lines.map(|line| line.split('|').map(str::trim).collect()).collect();
        common::check(table == published, "query 1 gives the published table")?;
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
