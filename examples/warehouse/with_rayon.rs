//! The same queries with rayon and `hashbrown`.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Item, Rows};
use crate::{
    ASIA, Group, JANUARY_1994, JANUARY_1995, MARCH_15_1995, SEPTEMBER_2_1998, Totals, Unshipped,
    revenue,
};

pub fn query_6(items: &[Item]) -> i64 {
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
pub fn query_1(items: &[Item]) -> Vec<Group> {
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

/// Sums of the few values that are left.
fn sums<K: Ord + Copy + Send>(pairs: impl ParallelIterator<Item = (K, i64)>) -> Vec<(K, i64)> {
    let mut pairs: Vec<_> = pairs.collect();
    pairs.par_sort_unstable();
    pairs
        .chunk_by(|a, b| a.0 == b.0)
        .map(|run| (run[0].0, run.iter().map(|it| it.1).sum()))
        .collect()
}

pub fn query_3(Rows { items, orders, customers, .. }: &Rows) -> Vec<Unshipped> {
    let builders =
        HashSet::<_>::from_iter(customers.iter().filter(|it| it.segment == b'B').map(|it| it.key));
    let open =
        orders.par_iter().filter(|it| it.placed < MARCH_15_1995 && builders.contains(&it.customer));
    let open = HashMap::<_, _>::from_iter(
        open.map(|it| (it.key, (it.placed, it.priority))).collect::<Vec<_>>(),
    );
    let late = items.par_iter().filter(|item| item.shipped > MARCH_15_1995);
    let mut totals =
        sums(late.filter_map(|&item| Some(((item.order, *open.get(&item.order)?), revenue(item)))));
    totals.sort_by_key(|&((_, (placed, _)), revenue)| (Reverse(revenue), placed));
    totals.truncate(10);
    totals
}

pub fn query_5(Rows { items, orders, customers, suppliers, nations, .. }: &Rows) -> Vec<(u8, i64)> {
    let asians = customers.iter().filter(|it| nations[it.nation as usize].1 == ASIA);
    let asians = HashMap::<_, _>::from_iter(asians.map(|it| (it.key, it.nation)));
    let placed = orders.par_iter().filter(|it| (JANUARY_1994..JANUARY_1995).contains(&it.placed));
    let placed = HashMap::<_, _>::from_iter(
        placed.filter_map(|it| Some((it.key, *asians.get(&it.customer)?))).collect::<Vec<_>>(),
    );
    let suppliers = HashMap::<_, _>::from_iter(suppliers.iter().copied());
    let local = |&item: &Item| {
        Some((
            *placed.get(&item.order).filter(|&it| *it == suppliers[&item.supplier])?,
            revenue(item),
        ))
    };
    let mut totals = sums(items.par_iter().filter_map(local));
    totals.sort_by_key(|total| Reverse(total.1));
    totals
}
