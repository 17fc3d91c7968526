//! What a closure takes from around it.

use std::cell::Cell;
use std::sync::Arc;

use cl_collections::prelude::*;
use cl_collections::{Error, Val};

use crate::common::{assert_same, everywhere};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Band {
    edge: f32,
    gains: [f32; 2],
}

/// Not an element, so only its fields can be captured.
struct Filter {
    name: String,
    gain: f32,
    bands: Vec<Band>,
}

impl Filter {
    fn check(&self) {
        like_rust!((0..40).map(|i| i as f32), |x| {
            let band = self.bands.partition_point(|band| band.edge <= x);
            self.bands.get(band).map(|band| band.gains[x as usize % 2] * self.gain)
        });
    }
}

#[test]
fn fields_of_self() {
    let band = |edge| Band { edge, gains: [edge / 2.0, -edge] };
    let bands = [3.0, 3.0, 10.0, 11.0, 30.0].map(band).to_vec();
    let filter = Filter { name: "bass".into(), gain: 0.3, bands };
    filter.check();
    assert_eq!(filter.name, "bass");
}

#[test]
fn numbers_structs_and_constants() {
    static PRIMES: [u16; 5] = [2, 3, 5, 7, 11];
    const NAME: &[u8] = b"closures";
    let (offset, is_on, maybe) = (-3i64, true, Some(2u8));
    let (band, squares) = (Band { edge: 1.5, gains: [2.0, 4.0] }, [0, 1, 4, 9]);
    let long: [u32; 100] = std::array::from_fn(|i| i as u32 * 3);
    let borrowed = &band;
    like_rust!(0..100usize, move |i| {
        let shifted = if is_on { i as i64 + offset } else { 0 };
        let looked_up = (PRIMES[i % 5], NAME[i % NAME.len()], squares[i % 4], long[i]);
        let offset = band.gains[i % 2] + borrowed.edge;
        (shifted, looked_up, offset, *borrowed, maybe.unwrap_or(0))
    });
}

#[test]
fn vecs_slices_and_shared_slices() {
    let values: Vec<i32> = (0..50).map(|i| i * i / 9).collect();
    let (middle, empty) = (&values[10..20], &values[..0]);
    let shared: Arc<[(u8, f64)]> = Arc::from([(1, 0.5), (2, 0.25)]);
    like_rust!(0..60usize, |i| {
        let found = [values.get(i).copied(), middle.last().copied(), empty.first().copied()];
        let below = values.partition_point(|&x| x < i as i32);
        let sizes = (middle.len(), empty.is_empty(), empty.partition_point(|&x| x < 3));
        let sum: i32 = middle.iter().take(i).sum();
        (found, below, sizes, sum, shared[i % 2].1, values.contains(&(i as i32)))
    });
}

#[test]
fn captures_are_snapshots() {
    everywhere(|| {
        let (mut gain, mut plain, mut lazy) = (2, vec![10, 20], CLVec::from([100, 200]));
        let mapped = CLVec::range(0..2usize).map(cl!(|i| gain * plain[i] + lazy[i]));
        (gain, plain[0], lazy) = (0, 0, lazy.map(|x| x / 1000));
        assert_eq!(mapped.to_vec().unwrap(), [120, 240]);
        let mapped = CLVec::range(0..2usize).map(cl!(|i| gain * plain[i] + lazy[i]));
        assert_eq!(mapped.to_vec().unwrap(), [0, 0]);
    });
}

#[test]
fn a_stencil_reads_a_lazy_collection() {
    let (rows, columns) = (37, 53);
    let start: Vec<_> = (0..rows * columns).map(|i| (i % 17) as f32).collect();
    macro_rules! relax {
        ($wrap:ident, $heat:ident) => {
            $wrap!(|(row, column): (usize, usize)| {
                let at = row * columns + column;
                if row == 0 || column == 0 || row == rows - 1 || column == columns - 1 {
                    return $heat[at];
                }
                ($heat[at - 1] + $heat[at + 1] + $heat[at - columns] + $heat[at + columns]) / 4.0
            })
        };
    }
    macro_rules! plain {
        ($closure:expr) => {
            $closure
        };
    }
    let cells = || (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
    let expected = (0..3).fold(start, |heat, _| cells().map(relax!(plain, heat)).collect());
    everywhere(|| {
        let mut heat = CLVec::range(0..rows * columns).map(|i| (i % 17).cast::<f32>());
        for _ in 0..3 {
            heat = CLVec::grid(rows, columns).map(relax!(cl, heat));
        }
        assert_same(&heat.to_vec().unwrap(), &expected);
    });
}

#[cl_fn]
fn pull(on: (f32, f32), bodies: &[(f32, f32)]) -> f32 {
    bodies.iter().map(|&(x, mass)| mass * on.1 / ((x - on.0).powi(2) + 0.01)).sum()
}

#[test]
fn all_pairs_reads_the_collection_that_it_maps() {
    let plain: Vec<_> = (0..300).map(|i| ((i * 7 % 31) as f32, i as f32)).collect();
    let expected: Vec<_> = plain.iter().map(|&body| (pull(body, &plain), plain.len())).collect();
    everywhere(|| {
        let bodies = CLVec::from(&plain);
        let pulls = bodies.map(cl!(|body| (pull(body, &bodies), bodies.len())));
        assert_same(&pulls.to_vec().unwrap(), &expected);
    });
}

#[test]
fn a_bare_closure_is_not_called_for_each_element() {
    everywhere(|| {
        let calls = Cell::new(0);
        let doubled = CLVec::range(0..5).map(|x| {
            calls.set(calls.get() + 1);
            x * 2
        });
        assert_eq!((doubled.to_vec().unwrap(), calls.get()), (vec![0, 2, 4, 6, 8], 2));
    });
}

#[test]
fn a_leaked_value_is_an_error() {
    everywhere(|| {
        let (numbers, leak) = (CLVec::from([1, 2]), Cell::<Option<Val<i32>>>::new(None));
        let source = numbers.map(|x| *leak.replace(Some(x)).get_or_insert(x));
        let leaked = leak.get().unwrap();
        let computed_outside = leaked * 2;
        let mut results = vec![
            numbers.map(|x| x + leaked).to_vec(),
            numbers.map(|_| leaked).to_vec(),
            numbers.map(|x| x + computed_outside).to_vec(),
            numbers.map(|x| (x, leaked)).map(|(x, _)| x).to_vec(),
        ];
        let inner = Cell::new(None);
        let _ = numbers.map(|outer| {
            inner.set(Some(numbers.map(|x| x + outer).to_vec()));
            outer
        });
        results.extend(inner.take());
        assert_eq!(results.len(), 5);
        for error in results.into_iter().map(Result::unwrap_err) {
            assert!(matches!(error, Error::Closure { .. }));
            assert!(error.to_string().contains("from another closure"), "{error}");
        }
        assert_eq!(source.to_vec().unwrap(), [1, 2]);
    });
}

#[test]
fn a_closure_can_choose_between_collections() {
    let (a, b) = (Vec::from([1, 2, 3]), Vec::from([4, 5]));
    like_rust!(0..4usize, |x| {
        let table = if x % 2 == 0 { &a } else { &b };
        table[x / 2] + table.len()
    });
}

#[test]
fn a_choice_that_changes_later_in_a_loop_is_an_error() {
    let (a, b) = (Vec::from([1, 2, 3]), Vec::from([4, 5]));
    everywhere(|| {
        let totals = CLVec::from([2]).map(cl!(|rounds| {
            let (mut table, mut total) = (&a, 0);
            for _ in 0..rounds {
                total += table[0];
                table = &b;
            }
            total
        }));
        crate::common::assert_says(totals.to_vec(), &["another collection"]);
    });
}
