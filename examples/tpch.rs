//! Queries 6, 1, 3 and 5 of the TPC-H benchmark. A collection of structs is a column store, so each
//! query reads only the fields that it names. Money is in integers, and every sum is exact.

mod common;
mod warehouse;

use std::cmp::Reverse;
use std::ops::Add;
use std::path::PathBuf;

use cl_collections::prelude::*;
use tpchgen::dates::{MIN_GENERATE_DATE, TPCHDate};
use tpchgen::q_and_a::answers_sf1::{Q1_ANSWER, Q3_ANSWER, Q5_ANSWER, Q6_ANSWER};
use warehouse::{Customer, Item, Order, Rows, with_rayon};

#[derive(clap::Parser)]
struct Args {
    /// The scale factor; at 1 there are six million rows, and published answers to check
    #[arg(long, default_value_t = 1.0, value_parser = common::within(0.001..=10.0))]
    size: f64,
    /// A folder to write the tables to, as CSV files
    #[arg(long)]
    export: Option<PathBuf>,
}

// Dates are days since 1970.
const JANUARY_1994: i32 = 8766;
const JANUARY_1995: i32 = 9131;
const MARCH_15_1995: i32 = 9204;
const SEPTEMBER_2_1998: i32 = 10_471;
const ASIA: u8 = 2;

struct Tables {
    items: CLVec<Item>,
    orders: CLVec<Order>,
    customers: CLVec<Customer>,
    suppliers: CLVec<(i32, u8)>,
    nations: CLVec<(u8, u8)>,
}

#[cl_fn]
fn revenue(item: Item) -> i64 {
    item.price as i64 * (100 - item.discount as i64)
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
        let discounted = revenue(item);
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

/// An order with its date and its priority, and its revenue.
type Unshipped = ((i32, (i32, i32)), i64);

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

/// The ten most valuable orders from builders that were not shipped yet.
fn query_3(
    Tables { items, orders, customers, .. }: &Tables,
) -> cl_collections::Result<Vec<Unshipped>> {
    let builders = customers.filter(cl!(|it| it.segment == b'B')).map(|it| it.key);
    let open = orders
        .filter(cl!(|order| order.placed < MARCH_15_1995))
        .map(|order| (order.customer, (order.key, (order.placed, order.priority))))
        .semi_join(&builders);
    items
        .filter(cl!(|item| item.shipped > MARCH_15_1995))
        .map(cl!(|item| (item.order, revenue(item))))
        .inner_join(&open.unzip().1)
        .map(|(order, (revenue, details))| ((order, details), revenue))
        .reduce_by_key(|a, b| a + b)
        .k_smallest_by_key(10, |((_, (placed, _)), revenue)| (Reverse(revenue), placed))
        .to_vec()
}

/// What each nation of Asia sold to its own customers in a year.
fn query_5(tables: &Tables) -> cl_collections::Result<Vec<(u8, i64)>> {
    let asian = tables.nations.filter(cl!(|(_, region)| region == ASIA)).unzip().0;
    let asians = tables
        .customers
        .map(|it| (it.nation, it.key))
        .semi_join(&asian)
        .map(|(nation, key)| (key, nation));
    let placed =
        tables.orders.filter(cl!(|order| (JANUARY_1994..JANUARY_1995).contains(&order.placed)));
    let buyers = placed.map(|order| (order.customer, order.key)).inner_join(&asians).unzip().1;
    let suppliers = tables.suppliers.to_map();
    (tables.items.map(|item| (item.order, item)))
        .inner_join(&buyers)
        .filter(cl!(|(_, (item, nation))| suppliers.get(item.supplier) == Some(nation)))
        .map(cl!(|(_, (item, nation))| (nation, revenue(item))))
        .reduce_by_key(|a, b| a + b)
        .sorted_by_key(|(_, revenue)| Reverse(revenue))
        .to_vec()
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

fn date(days: i32) -> String {
    let first = TPCHDate::new(MIN_GENERATE_DATE).to_unix_epoch();
    TPCHDate::new(MIN_GENERATE_DATE + days - first).to_string()
}

fn run(Args { size: scale, export }: Args) -> common::Result {
    let rows = common::with_spinner("generating", || Rows::generate(scale));
    if let Some(folder) = export {
        rows.export(&folder)
            .map_err(|error| format!("cannot write to {}: {error}", folder.display()))?;
    }
    let tables = Tables {
        items: common::upload(&rows.items)?,
        orders: common::upload(&rows.orders)?,
        customers: common::upload(&rows.customers)?,
        suppliers: common::upload(&rows.suppliers)?,
        nations: common::upload(&rows.nations)?,
    };
    let report = |agrees: bool, table: Vec<Vec<String>>, published: &str| {
        table.iter().for_each(|row| println!("  {}", row.join(" | ")));
        common::check(agrees, "every total equals rayon's")?;
        let lines = published.trim().lines().skip(1);
        let published: Vec<Vec<_>> =
            lines.map(|line| line.split('|').map(str::trim).collect()).collect();
        if scale == 1.0 {
            common::check(table == published, "it is the published answer")
        } else {
            Ok(())
        }
    };

    let (sum, expected) =
        common::race("query 6", || query_6(&tables.items), || with_rayon::query_6(&rows.items))?;
    report(sum == expected, vec![vec![decimal(sum, 10_000)]], Q6_ANSWER)?;

    let (groups, expected) =
        common::race("query 1", || query_1(&tables.items), || with_rayon::query_1(&rows.items))?;
    report(groups == expected, groups.iter().map(row).collect(), Q1_ANSWER)?;

    let (orders, expected) =
        common::race("query 3", || query_3(&tables), || with_rayon::query_3(&rows))?;
    let row = |&((order, (placed, priority)), sum): &Unshipped| {
        vec![order.to_string(), decimal(sum, 10_000), date(placed), priority.to_string()]
    };
    report(orders == expected, orders.iter().map(row).collect(), Q3_ANSWER)?;

    let (nations, expected) =
        common::race("query 5", || query_5(&tables), || with_rayon::query_5(&rows))?;
    let row = |&(nation, sum): &(u8, i64)| {
        vec![rows.nation_names[nation as usize].clone(), decimal(sum, 10_000)]
    };
    report(nations == expected, nations.iter().map(row).collect(), Q5_ANSWER)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
