//! The tables of TPC-H, with the columns that the queries read. Dates are days since 1970.

pub mod with_rayon;

use std::path::Path;

use cl_collections::prelude::*;
use rayon::prelude::*;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, SupplierGenerator,
};
use tpchgen::{distribution::Distributions, text::TextPool};

/// The price is in cents, and the discount and the tax are percentages.
#[derive(Clone, Copy, Element)]
pub struct Item {
    pub order: i32,
    pub supplier: i32,
    pub price: i32,
    pub shipped: i32,
    pub quantity: u8,
    pub discount: u8,
    pub tax: u8,
    pub return_flag: u8,
    pub status: u8,
}

#[derive(Clone, Copy, Element)]
pub struct Order {
    pub key: i32,
    pub customer: i32,
    pub placed: i32,
    pub priority: i32,
}

/// The market segment is its first letter.
#[derive(Clone, Copy, Element)]
pub struct Customer {
    pub key: i32,
    pub nation: u8,
    pub segment: u8,
}

pub struct Rows {
    pub items: Vec<Item>,
    pub orders: Vec<Order>,
    pub customers: Vec<Customer>,
    /// Each with its nation.
    pub suppliers: Vec<(i32, u8)>,
    /// Each with its region.
    pub nations: Vec<(u8, u8)>,
    pub nation_names: Vec<String>,
}

impl Rows {
    pub fn generate(scale: f64) -> Rows {
        const PARTS: i32 = 64;
        // Only the comments come from this text, and the default is 300 MB of it.
        let distributions = Distributions::static_default();
        let text = TextPool::new(1 << 16, distributions);
        macro_rules! rows {
            ($generator:ident) => {
                (1..=PARTS).into_par_iter().flat_map_iter(|part| {
                    $generator::new_with_distributions_and_text_pool(
                        scale,
                        part,
                        PARTS,
                        distributions,
                        &text,
                    )
                    .iter()
                })
            };
        }
        let items = rows!(LineItemGenerator).map(|item| Item {
            order: item.l_orderkey as i32,
            supplier: item.l_suppkey as i32,
            price: item.l_extendedprice.0 as i32,
            shipped: item.l_shipdate.to_unix_epoch(),
            quantity: item.l_quantity as u8,
            discount: item.l_discount.0 as u8,
            tax: item.l_tax.0 as u8,
            return_flag: item.l_returnflag.as_bytes()[0],
            status: item.l_linestatus.as_bytes()[0],
        });
        let orders = rows!(OrderGenerator).map(|order| Order {
            key: order.o_orderkey as i32,
            customer: order.o_custkey as i32,
            placed: order.o_orderdate.to_unix_epoch(),
            priority: order.o_shippriority,
        });
        let customers = rows!(CustomerGenerator).map(|customer| Customer {
            key: customer.c_custkey as i32,
            nation: customer.c_nationkey as u8,
            segment: customer.c_mktsegment.as_bytes()[0],
        });
        let suppliers =
            rows!(SupplierGenerator).map(|it| (it.s_suppkey as i32, it.s_nationkey as u8));
        let nations = NationGenerator::new_with_distributions_and_text_pool(distributions, &text);
        let (nations, nation_names) = nations
            .iter()
            .map(|it| ((it.n_nationkey as u8, it.n_regionkey as u8), it.n_name.to_owned()))
            .unzip();
        Rows {
            items: items.collect(),
            orders: orders.collect(),
            customers: customers.collect(),
            suppliers: suppliers.collect(),
            nations,
            nation_names,
        }
    }

    /// Writes each table as a CSV file.
    pub fn export(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        macro_rules! table {
            ($name:ident: $first:tt $($field:tt)*) => {
                let lines = self.$name.par_iter().map(|row| [row.$first.to_string(), $(row.$field.to_string()),*].join(",") + "\n");
                std::fs::write(folder.join(concat!(stringify!($name), ".csv")), lines.collect::<String>())?;
            };
        }
        table!(items: order supplier price shipped quantity discount tax return_flag status);
        table!(orders: key customer placed priority);
        table!(customers: key nation segment);
        table!(suppliers: 0 1);
        table!(nations: 0 1);
        Ok(())
    }
}
