//! However a sequence is cut up, each method gives what plain Rust does. Over MPI every rank draws
//! the same cases.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cl_collections::prelude::*;
use cl_collections::shard::{Cluster, ShardedVec};
use fastrand::Rng;
use itertools::Itertools;

use crate::common::*;

const CASES: u64 = 24;

struct Case {
    random: Rng,
    cluster: Cluster,
}

impl Case {
    fn values<T>(&mut self, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        let len = [0, 1, self.random.usize(2..40), self.random.usize(40..3000), 20_000];
        let len = len[self.random.choice([0, 1, 2, 2, 3, 3, 3, 4]).unwrap()];
        // From one element a shard to all of them in one.
        let shards = self.random.choice([1, 3, 10, 40]).unwrap();
        self.cluster = self.cluster.with_budget(len * 400 / shards);
        (0..len).map(|_| draw(&mut self.random)).collect()
    }

    /// Keys that are all alike, mostly one, few, or all different.
    fn keyed(&mut self) -> Vec<(u32, u32)> {
        let skew = self.random.u8(..4);
        self.values(|random| {
            let keys = [
                7,
                if random.u8(..10) > 0 { 7 } else { random.u32(..) },
                random.u32(..9),
                random.u32(..),
            ];
            (keys[skew as usize], random.u32(..))
        })
    }

    /// Any source, with uneven and empty shards, and ranks that may have none.
    fn sharded<'a, T: Element>(&mut self, values: &'a [T]) -> ShardedVec<'a, T> {
        let (random, cluster) = (&mut self.random, &self.cluster);
        let mut cuts =
            Vec::from_iter((0..random.usize(..9)).map(|_| random.usize(..=values.len())));
        cuts.extend([0, values.len(), cuts.first().copied().unwrap_or(0)]);
        cuts.sort();
        let mut owners = Vec::from_iter(cuts[1..].iter().map(|_| random.usize(..cluster.ranks())));
        owners.sort();
        let pieces = cuts.windows(2).zip(owners).filter(|&(_, owner)| owner == cluster.rank());
        let own = Vec::from_iter(pieces.map(|(cut, _)| &values[cut[0]..cut[1]]));
        match random.u8(..6) {
            0 => cluster.slice(values),
            1 => cluster.split(values),
            2 => cluster.chunks(own),
            3 => cluster.chunks(own).eval().unwrap(),
            _ => cluster.shards(own),
        }
    }
}

fn for_each_case(cluster: &Cluster, test: impl Fn(&mut Case)) {
    struct Blame<'a>(u64, &'a Cluster);
    impl Drop for Blame<'_> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("in case {} on {:?}", self.0, self.1);
            }
        }
    }
    for seed in 0..CASES {
        let _blame = Blame(seed, cluster);
        test(&mut Case { random: Rng::with_seed(seed), cluster: cluster.clone() });
    }
}

/// Composes maps of the form `a x + b`, which do not commute.
#[cl_fn]
fn then(first: (u32, u32), second: (u32, u32)) -> (u32, u32) {
    (first.0.wrapping_mul(second.0), first.1.wrapping_mul(second.0).wrapping_add(second.1))
}

fn affine(random: &mut Rng) -> (u32, u32) {
    (random.u32(..) | 1, random.u32(..))
}

fn running<T: Copy>(values: impl IntoIterator<Item = T>, op: impl Fn(T, T) -> T) -> Vec<T> {
    let step =
        |total: &mut Option<T>, x| Some(*total.insert(total.map_or(x, |total| op(total, x))));
    values.into_iter().scan(None, step).collect()
}

fn maps_and_filters(case: &mut Case) {
    let (values, table) = (case.values(|random| random.u32(..1000)), CLVec::from([5u32, 6, 7]));
    let ours =
        case.sharded(&values).map(cl!(|x| x + table[x as usize % 3])).filter(cl!(|x| x < 700));
    let ours = ours.filter_map(cl!(|x| x.checked_sub(100))).enumerate();
    let plain = values.iter().map(|x| x + 5 + x % 3).filter(|&x| x < 700);
    let plain = Vec::from_iter(plain.filter_map(|x| x.checked_sub(100)).enumerate());
    assert_same(&ours.to_vec().unwrap(), &plain);
    assert_eq!(case.sharded(&values).len(), Ok(values.len()));
    let small = case.sharded(&values).filter(cl!(|x| x < 3));
    assert_eq!(small.count(), Ok(values.iter().filter(|&&x| x < 3).count()));
}

fn zips(case: &mut Case) {
    let [left, right] = [(); 2].map(|()| case.values(|random| random.u32(..100)));
    case.cluster = case.cluster.with_budget(left.len().max(right.len()) * 100);
    let limits = [(); 2].map(|()| case.random.choice([None, None, Some(0), Some(50)]).unwrap());
    let [a, b] = [(&left, limits[0]), (&right, limits[1])].map(|(values, limit)| {
        let plain = values.iter().copied().filter(move |&x| limit.is_none_or(|limit| x < limit));
        let whole = case.sharded(values);
        (limit.map_or(whole.clone(), |limit| whole.filter(cl!(|x| x < limit))), plain)
    });
    assert_same(&a.0.zip(&b.0).to_vec().unwrap(), &Vec::from_iter(a.1.zip(b.1)));

    let sums = case.sharded(&left).inclusive_scan(|a, b| a + b);
    let plain = running(left.iter().copied(), |a, b| a + b).into_iter().zip(left.iter().copied());
    assert_same(&sums.zip(&case.sharded(&left)).to_vec().unwrap(), &Vec::from_iter(plain));
}

fn scans(case: &mut Case) {
    let maps = case.values(affine);
    let inclusive = case.sharded(&maps).inclusive_scan(cl!(|a, b| then(a, b)));
    assert_same(&inclusive.to_vec().unwrap(), &running(maps.iter().copied(), then));

    let some = case.sharded(&maps).filter(cl!(|(_, b)| b % 8 == 0));
    let exclusive = some.exclusive_scan((3, 4), cl!(|a, b| then(a, b)));
    let mut plain = running(
        [(3, 4)].into_iter().chain(maps.iter().copied().filter(|map| map.1 % 8 == 0)),
        then,
    );
    plain.pop();
    assert_same(&exclusive.to_vec().unwrap(), &plain);
}

fn scans_of_runs(case: &mut Case) {
    let (mut key, run) = (0u32, case.random.choice([2, 50, 5000]).unwrap());
    let pairs = case.values(|random| {
        key ^= u32::from(random.u32(..run) == 0);
        (key, affine(random))
    });
    let runs = pairs.chunk_by(|a, b| a.0 == b.0);
    let plain = runs.flat_map(|run| running(run.iter().copied(), |a, b| (a.0, then(a.1, b.1))));
    let ours = case.sharded(&pairs).scan_runs(cl!(|a, b| then(a, b)));
    assert_same(&ours.to_vec().unwrap(), &Vec::from_iter(plain));
}

fn reduces(case: &mut Case) {
    let maps = case.values(affine);
    let composed = case.sharded(&maps).reduce(cl!(|a, b| then(a, b)));
    assert_eq!(composed, Ok(maps.iter().copied().reduce(then)));

    let values = Vec::from_iter(maps.iter().map(|map| map.0 % 1000));
    let plain = || values.iter().copied();
    let mut ours = || case.sharded(&values);
    assert_eq!((ours().sum(), ours().product()), (Ok(plain().sum()), Ok(plain().product())));
    assert_eq!((ours().min(), ours().max()), (Ok(plain().min()), Ok(plain().max())));
    assert_eq!(ours().min_by_key(|x| x / 100), Ok(plain().min_by_key(|x| x / 100)));
    assert_eq!(ours().max_by_key(|x| x / 100), Ok(plain().max_by_key(|x| x / 100)));
    assert_eq!(ours().position(cl!(|x| x == 501)), Ok(plain().position(|x| x == 501)));
    assert_eq!(ours().any(cl!(|x| x == 501)), Ok(plain().any(|x| x == 501)));
    assert_eq!(ours().all(cl!(|x| x != 3)), Ok(plain().all(|x| x != 3)));
    assert_eq!(ours().is_empty(), Ok(values.is_empty()));
}

fn float_sums(case: &mut Case) {
    let values = case.values(Rng::f32);
    let exact: f64 = values.iter().map(|&x| x as f64).sum();
    let sum = case.sharded(&values).sum().unwrap() as f64;
    assert!((sum - exact).abs() <= 48.0 * f32::EPSILON as f64 * exact, "{sum} {exact}");
}

fn counts(case: &mut Case) {
    let (values, bins) = (case.values(|random| random.u32(..120)), case.random.usize(1..=5));
    let mut plain = vec![0; bins];
    values.iter().filter(|&&x| x < 60).for_each(|&x| plain[x as usize * bins / 60] += 1);
    assert_eq!(case.sharded(&values).histogram(0..60, bins).to_vec(), Ok(plain));
    let plain = (0..120).map(|bin| values.iter().filter(|&&x| x == bin).count());
    assert_eq!(case.sharded(&values).bincount(120).to_vec(), Ok(plain.collect()));
}

fn sorts(case: &mut Case) {
    let pairs = case.keyed();
    let (ours, mut plain) =
        (case.sharded(&pairs).sorted_by_key(|(key, _)| Reverse(key)), pairs.clone());
    plain.sort_by_key(|&(key, _)| Reverse(key));
    assert_same(&ours.to_vec().unwrap(), &plain);

    // It is kept, and even whatever the keys are.
    let mut own = 0;
    ours.for_each_chunk(|chunk| own += chunk.len()).unwrap();
    let even = pairs.len() as f64 / case.cluster.ranks() as f64;
    assert!((own as f64 - even).abs() <= even / 4.0 + 2.0, "{own} of {}", pairs.len());

    let special = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY];
    let mut floats =
        case.values(|random| *special.get(random.usize(..20)).unwrap_or(&(random.f32() - 0.5)));
    let ours = case.sharded(&floats).sorted().to_vec().unwrap();
    floats.sort_by(nans_last(f32::total_cmp));
    assert!(ours.iter().map(|x| x.to_bits()).eq(floats.iter().map(|x| x.to_bits())));
}

fn groups(case: &mut Case) {
    let pairs = case.keyed();
    let (mut sums, mut composed) = (BTreeMap::new(), BTreeMap::new());
    for &(key, value) in &pairs {
        *sums.entry(key).or_insert(0u32) += value;
        let total = composed.entry(key).or_insert((1, 0));
        *total = then(*total, (value | 1, value));
    }
    let ours = case.sharded(&pairs).reduce_by_key(|a, b| a + b);
    assert_same(&ours.to_vec().unwrap(), &Vec::from_iter(sums));
    let maps = case.sharded(&pairs).map(|(key, value)| (key, (value | 1, value)));
    let ours = maps.reduce_by_key(cl!(|a, b| then(a, b)));
    assert_same(&ours.to_vec().unwrap(), &Vec::from_iter(composed));
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Row {
    is_set: bool,
    small: u8,
    triple: [i16; 3],
    nothing: (),
}

fn structs(case: &mut Case) {
    let mut rows = case.values(|random| Row {
        is_set: random.bool(),
        small: random.u8(..),
        triple: [(); 3].map(|()| random.i16(..)),
        nothing: (),
    });
    let ours =
        case.sharded(&rows).sorted_by_key(cl!(|row| (row.is_set, row.small))).to_vec().unwrap();
    rows.sort_by_key(|row| (row.is_set, row.small));
    assert_same(&ours, &rows);
}

fn joins(case: &mut Case) {
    let mut right = case.keyed();
    let left = case.keyed();
    // Each left row can match all of them.
    right.truncate(if left.len() > 100 { 12 } else { 3000 });
    right.extend(left.iter().step_by(2).filter(|row| row.0 > 9));
    case.cluster = case.cluster.with_budget((left.len() + right.len()) * 300);
    let (groups, rows) = (right.iter().copied().into_group_map(), || left.iter().copied());
    let matches = |key| groups.get(&key).into_iter().flatten().copied();
    let (ours, theirs) = (case.sharded(&left), case.sharded(&right));
    match case.random.u8(..5) {
        0 => {
            let plain = rows().flat_map(|(k, v)| matches(k).map(move |w| (k, (v, w))));
            assert_same(&ours.inner_join(&theirs).to_vec().unwrap(), &Vec::from_iter(plain));
        }
        1 => {
            let plain = rows().flat_map(|(k, v)| {
                matches(k).map(Some).pad_using(1, |_| None).map(move |w| (k, (v, w)))
            });
            assert_same(&ours.left_join(&theirs).to_vec().unwrap(), &Vec::from_iter(plain));
        }
        2 => {
            let plain = rows().filter(|row| groups.contains_key(&row.0));
            assert_same(
                &ours.semi_join(&theirs.map(|(k, _)| k)).to_vec().unwrap(),
                &Vec::from_iter(plain),
            );
        }
        3 => {
            let plain = rows().filter(|row| !groups.contains_key(&row.0));
            assert_same(
                &ours.anti_join(&theirs.map(|(k, _)| k)).to_vec().unwrap(),
                &Vec::from_iter(plain),
            );
        }
        _ => {
            let map = CLVec::from(&right).to_map();
            let plain = rows().map(|(k, _)| matches(k).last());
            assert_same(
                &ours.map(cl!(|(k, _)| map.get(k))).to_vec().unwrap(),
                &Vec::from_iter(plain),
            );
        }
    }
}

fn tallies_items_and_ranks(case: &mut Case) {
    let (pairs, k) = (case.keyed(), case.random.choice([0, 1, 7, 5000]).unwrap());
    let plain = || pairs.iter().copied();
    let counts = Vec::from_iter(plain().map(|(key, _)| key).counts().into_iter().sorted());
    assert_same(&case.sharded(&pairs).map(|(key, _)| key).counts().to_vec().unwrap(), &counts);
    let items =
        case.sharded(&pairs).flat_map(cl!(|(key, x)| (0..x % 3).map(|n| key ^ n))).enumerate();
    let expected = plain().flat_map(|(key, x)| (0..x % 3).map(move |n| key ^ n)).enumerate();
    assert_same(&items.to_vec().unwrap(), &Vec::from_iter(expected));
    let largest = case.sharded(&pairs).k_largest_by_key(k, |(key, _)| key);
    assert_same(
        &largest.to_vec().unwrap(),
        &Vec::from_iter(plain().sorted_by_key(|pair| Reverse(pair.0)).take(k)),
    );
}

macro_rules! properties {
    ($($name:ident)*) => {
        #[cfg(feature = "mpi")]
        pub fn check_all(cluster: &Cluster) {
            $(for_each_case(cluster, $name);)*
        }

        mod hold {$(
            #[test]
            fn $name() {
                crate::on_each_cluster(|cluster| super::for_each_case(cluster, super::$name));
            }
        )*}
    };
}

properties!(maps_and_filters zips scans scans_of_runs reduces float_sums counts sorts groups structs joins tallies_items_and_ranks);
