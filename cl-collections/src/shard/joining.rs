//! Joins of two sharded sides. Both are cut at the same keys, among the ranks and then into buckets
//! whose right side fits a device. The joined rows are then sorted back into the left side's order.

use std::sync::Arc;

use super::order::{Equals, Order, all_to_host, buckets};
use super::part::{Part, Shape, to_host};
use super::ranks::Ranks;
use super::steps::Steps;
use super::{Cluster, ShardedVec};
use crate::algorithms::invalid;
use crate::eager::reading::positions;
use crate::element::layout_of;
use crate::error::{Location, Result};
use crate::exec::{Job, Pass, Results};
use crate::graph::{Body, Handle, Join, Operation, Query, View};
use crate::ir::{Layout, Ty};
use crate::site;
use crate::stage::untyped::function;
use crate::stage::{Element, GroupKey, Key, identity};
use crate::storage::Stored;

/// A right row's slots and entries, and what putting equal keys together takes.
const TABLE_BYTES: usize = 64;

struct Joining {
    key: Key,
    identity: Body,
    key_scalars: usize,
    kind: Join,
    /// A left row has its position after its key, and so does a joined one.
    joined: Layout,
    site: Option<Location>,
}

impl Joining {
    fn of<'a>(&self, cluster: &Cluster, left: Part, right: Part) -> Result<Part<'a>> {
        let (crew, ranks) = (&cluster.crew, &cluster.ranks);
        let order = |layout: &Layout| {
            Arc::new(Order {
                layout: layout.clone(),
                key: self.key.clone(),
                equals: Equals::Meet,
                site: self.site,
            })
        };
        let (of_left, of_right) = (&order(&left.layout), &order(&right.layout));
        let mut lefts = all_to_host(of_left.runs(crew, left)?)?;
        let mut rights = all_to_host(of_right.runs(crew, right)?)?;
        if ranks.count() > 1 {
            let [left, right] =
                buckets([(of_left, lefts), (of_right, rights)], ranks, ranks.count())?;
            lefts = all_to_host(ranks.exchange_elements(&of_left.layout, left)?)?;
            rights = all_to_host(ranks.exchange_elements(&of_right.layout, right)?)?;
        }
        let shape =
            Shape::of_source(&of_left.layout, None).storing(&self.joined).storing(&of_right.layout);
        let footprint = shape.storing(&of_right.layout).footprint + TABLE_BYTES;
        let largest = crew.largest_shard(footprint, Results::Resident);
        let [left_len, right_len] =
            [&lefts, &rights].map(|runs| runs.iter().map(|run| run.len).sum::<usize>());
        let count = if right_len <= largest {
            1
        } else {
            (left_len + right_len).div_ceil(largest.div_ceil(2))
        };
        let [lefts, rights] =
            buckets([(of_left, lefts), (of_right, rights)], &Ranks::default(), count)?;

        let mut joined = Vec::new();
        let pass = Pass {
            footprint,
            extent: None,
            shortest: 0,
            results: Results::Resident,
            is_deep: false,
        };
        let whole =
            |order: &Order, pieces: Vec<Stored>| Stored::joined(&order.layout.columns, &pieces);
        let mut buckets = lefts.into_iter().zip(rights).filter(|(left, _)| !left.is_empty());
        let mut windows = Vec::<(Stored, Stored)>::new();
        let jobs = Box::new(move |_| {
            if windows.is_empty()
                && let Some((left, right)) = buckets.next()
            {
                let (left, right) = (whole(of_left, left)?, whole(of_right, right)?);
                for start in (0..left.len).step_by(largest) {
                    windows.push((
                        left.window(start..left.len.min(start + largest))?,
                        right.window(0..right.len)?,
                    ));
                }
            }
            Ok(windows.pop().map(|(left, right)| {
                let [left, right] = [(of_left, left), (of_right, right)]
                    .map(|(order, rows)| Handle::stored(order.layout.clone(), None, rows));
                Job::new(left.len_or_expected(), move || {
                    site::at(self.site, || self.rows(&left, &right, largest))
                })
            }))
        });
        crew.run(pass, jobs, |pieces: Vec<Handle>| {
            joined.extend(pieces);
            Ok(())
        })?;
        Part::of(crew, &self.joined, &joined)
    }

    /// The joined rows, on the host. Repeated keys can make many, so they go there a few at a time.
    fn rows(&self, left: &Handle, right: &Handle, largest: usize) -> Result<Vec<Handle>> {
        let query = Query::Join { key_scalars: self.key_scalars, kind: self.kind };
        let rows = left.query(query, Some(right), self.identity.clone(), &self.joined)?;
        let piece = |start| {
            let recipe = rows.recipe().map(Arc::unwrap_or_clone);
            // A second use of the same rows would store them all.
            let rows = recipe
                .map_or(Ok(rows.clone()), |recipe| rows.derive(self.joined.clone(), recipe))?;
            let piece = to_host(&rows.view(View::Skip(start))?.view(View::Take(largest))?)?;
            Ok(Handle::stored(self.joined.clone(), None, piece))
        };
        (0..positions(&rows)?).step_by(largest).map(piece).collect()
    }
}

#[track_caller]
fn joined<'a: 'c, 'b: 'c, 'c>(
    (left, right): (&Steps<'a>, &Steps<'b>),
    [pair, result]: [Layout; 2],
    (key, identity, key_scalars): (Result<Key>, Result<Body>, usize),
    kind: Join,
) -> Steps<'c> {
    let (index, site) = (Layout::of([Ty::USIZE]), site::caller());
    let [numbered, joined] = [&pair, &result].map(|layout| {
        let [key, value] = layout.split_at(key_scalars);
        Layout::joined([&key, &index, &value])
    });
    let start = function(&[&index, &pair], &|row| {
        [&row[1..=key_scalars], &row[..1], &row[1 + key_scalars..]].concat()
    });
    let position = function(&[&joined], &|row| vec![row[key_scalars]]).map(|body| Key {
        body,
        floats: Vec::new(),
        rounds: false,
    });
    let end = function(&[&joined], &|row| [&row[..key_scalars], &row[1 + key_scalars..]].concat());
    let joining = match left.cluster.ranks == right.cluster.ranks {
        true => key.and_then(|key| {
            Ok(Joining {
                key,
                identity: identity?,
                key_scalars,
                kind,
                joined: joined.clone(),
                site,
            })
        }),
        false => invalid("the sides of a join are on different sets of ranks"),
    };
    let left = left.enumerate().apply(Operation::Map, start, numbered);
    let (count, lefts, rights) =
        (left.count + right.count + 1, left.prepare.clone(), right.prepare.clone());
    let rows = Steps::new(&left.cluster, count, move |cluster| {
        joining.as_ref().map_err(Clone::clone)?.of(cluster, lefts()?, rights()?)
    });
    rows.sorted(joined, position).apply(Operation::Map, end, result)
}

macro_rules! joins {
    ($($name:ident $(<$value:ident>)? ($other:ident: $right:ty) -> $row:ty, $kind:ident;)*) => {$(
        #[doc = concat!("As [`CLVec::", stringify!($name), "`](crate::CLVec::", stringify!($name), ").")]
        #[must_use]
        #[track_caller]
        pub fn $name<'b: 'c, 'c $(, $value: Element)?>(&self, $other: &ShardedVec<'b, $right>) -> ShardedVec<'c, (K, $row)>
        where
            'a: 'c,
        {
            let layouts = [layout_of::<(K, V)>(), layout_of::<(K, $row)>()];
            let keys = (Key::of::<K>(), identity::<K>(), K::SCALARS);
            joined((&self.steps, &$other.steps), layouts, keys, Join::$kind).typed()
        }
    )*};
}

/// A join holds both sides and its result, as [`sorted`](Self::sorted) does, and runs on this
/// collection's cluster. Where the right side fits a device, a captured [`CLMap`](crate::CLMap) is
/// quicker, and holds nothing.
impl<'a, K: GroupKey, V: Element> ShardedVec<'a, (K, V)> {
    joins! {
        inner_join<W>(other: (K, W)) -> (V, W), Inner;
        left_join<W>(other: (K, W)) -> (V, Option<W>), Left;
        semi_join(keys: K) -> V, Semi;
        anti_join(keys: K) -> V, Anti;
    }
}
