//! Closures within closures, functions as closures, traits, and structs of collections.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cl_collections::prelude::*;

use crate::common::{assert_says, everywhere};

#[cl_fn]
fn square<T: Num>(x: T) -> T {
    x * x
}

#[cl_fn]
fn twice(f: impl Fn(i32) -> i32, x: i32) -> i32 {
    f(f(x))
}

#[cl_fn]
fn four_times<F>(x: i32, f: &F) -> i32
where
    F: Fn(i32) -> i32,
{
    twice(f, twice(|x| f(x) + 1, x)) + twice(square, 2)
}

#[cl_fn]
fn each_digit(
    mut number: i32,
    mut visit: impl FnMut(&mut i32, i32),
    check: fn(&[i32]) -> bool,
) -> i32 {
    let mut state = 0;
    while number > 0 && check(&[number, state]) {
        visit(&mut state, number % 10);
        number /= 10;
    }
    state
}

#[test]
fn closures_are_called_as_in_rust() {
    let grid = Vec::from_iter(0..12i32);
    like_rust!(0..40i32, |n| {
        fn cube(x: i32) -> i32 {
            x * x * x
        }
        let at = |y, x| grid[y * 4 + x];
        let (mut calls, offset) = (0, n % 3);
        let mut shifted = |x: i32| {
            calls += 1;
            if x > 30 {
                return 0;
            }
            x + offset + at(1, 2)
        };
        let results =
            [shifted(n), twice(|x| x * offset, n), shifted(1), twice(i32::abs, -n), cube(n)];
        let halve = |x: i32| x / 2;
        let digits =
            each_digit(n * 37, |state: &mut i32, digit| *state += digit * n, |both| both[1] < 200);
        (
            results,
            calls,
            four_times(n, &halve),
            (0..n).map(halve).sum::<i32>(),
            digits,
            at(n as usize % 3, 0),
        )
    });
}

#[test]
fn a_function_stands_for_a_closure() {
    everywhere(|| {
        let values = CLVec::from([1.0f32, -3.0, 2.0]);
        assert_eq!(values.map(cl!(square)).to_vec().unwrap(), [1.0, 9.0, 4.0]);
        assert_eq!(values.reduce(cl!(f32::max)), Ok(Some(2.0)));
        assert_eq!(values.map(cl!(Some)).get(0), Ok(Some(Some(1.0))));
        assert_eq!(CLVec::from([3, 1, 2]).reduce(cl!(std::cmp::min)), Ok(Some(1)));
        assert_eq!(CLVec::from(*b"a1").filter(cl!(u8::is_ascii_digit)).to_vec().unwrap(), *b"1");
        assert_eq!(values.sorted_by(|a, b| b.total_cmp(a)).to_vec().unwrap(), [2.0, 1.0, -3.0]);
    });
}

#[test]
fn a_closure_can_be_stored_and_sent() {
    let table = Vec::from([10, 20, 30]);
    let steps = std::thread::spawn(move || {
        let look_up = CLFn::new(cl!(|at: usize| table[at]));
        let scaled: CLFn<(usize, i32), i32> = CLFn::new(cl!(|(at, k)| look_up.call(at) * k));
        (scaled.clone(), CLFn::new(cl!(square::<i32>)), CLFn::<i32, i32>::new(|x| -x))
    });
    let (scaled, squared, negated) = steps.join().unwrap();
    everywhere(|| {
        let results = CLVec::range(0..3usize).map(cl!(|at| {
            let last = if at == 1 { &squared } else { &negated };
            last.call(scaled.call((at, 2)))
        }));
        assert_eq!(results.to_vec().unwrap(), [-20, 1600, -60]);
        assert_says(
            CLVec::from([3usize]).map(cl!(|at| scaled.call((at, 1)))).to_vec(),
            &["index is 3"],
        );
    });
}

#[cl_fn]
trait Figure {
    const CORNERS: u32;

    fn area(&self) -> f32;
    fn with_side(side: f32) -> Self;

    fn grown(&self, by: f32) -> f32 {
        self.area() * by + Self::CORNERS as f32
    }
}

#[derive(Clone, Copy, Element)]
struct Square(f32);

#[derive(Clone, Copy, Element)]
struct Unmarked(f32);

#[cl_fn]
impl Figure for Square {
    const CORNERS: u32 = 4;

    fn area(&self) -> f32 {
        self.0 * self.0
    }

    fn with_side(side: f32) -> Square {
        Square(side)
    }
}

#[cl_fn]
impl Figure for f32 {
    const CORNERS: u32 = 0;

    fn area(&self) -> f32 {
        3.0 * self * self
    }

    fn with_side(side: f32) -> f32 {
        side / 2.0
    }

    fn grown(&self, _: f32) -> f32 {
        -1.0
    }
}

#[cl_fn]
impl shapes::Polygon for Square {
    fn perimeter(&self) -> u32 {
        4 * self.0 as u32
    }
}

impl Figure for Unmarked {
    const CORNERS: u32 = 0;

    fn area(&self) -> f32 {
        self.0
    }

    fn with_side(side: f32) -> Unmarked {
        Unmarked(side)
    }

    fn grown(&self, _: f32) -> f32 {
        0.0
    }
}

#[cl_fn]
fn measure<F: Figure>(_like: F, side: f32, other: &impl Figure) -> f32 {
    F::with_side(side).grown(2.0) + other.area() + F::CORNERS as f32
}

#[cl_fn]
fn larger_sum<T: Copy + PartialOrd + std::ops::Add<Output = T>>(a: T, b: T) -> T {
    if a < b { b + b } else { a + a }
}

#[cl_fn]
fn total_area<F: Figure>(figures: &[F]) -> f32 {
    figures.iter().map(|figure| figure.area()).sum()
}

#[test]
fn generic_kernels_call_marked_traits() {
    like_rust!([1.0f32, 2.5], |x| {
        let areas = [
            total_area(&[Square(x); 3]),
            total_area(&[x, 1.0]),
            Square(x).grown(3.0),
            x.grown(3.0),
        ];
        (
            areas,
            measure(Square(0.0), x, &x),
            measure(x, x, &Square(3.0)),
            larger_sum(x, 2.0),
            shapes::described(Square(x)),
        )
    });
    everywhere(|| {
        assert_says(
            CLVec::from([Unmarked(1.0)]).map(cl!(|it| it.grown(1.0))).to_vec(),
            &["impl Figure for"],
        );
    });
}

#[derive(Capture)]
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

#[cl_fn]
impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Reader { bytes, at: 0 }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..self.at + count)?;
        self.at += count;
        Some(taken)
    }
}

#[derive(Capture)]
struct Rows<T> {
    offsets: Vec<usize>,
    values: Vec<T>,
}

#[cl_fn]
impl<T: Num> Rows<T> {
    fn range(&self, row: usize) -> std::ops::Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }
}

#[cl_fn]
fn row_length(rows: &Rows<u8>, row: usize) -> usize {
    let mut reader = Reader::new(&rows.values[rows.range(row)]);
    let mut total = 0;
    while let Some(pair) = reader.take(2) {
        total += (pair[0] * pair[1]) as usize;
    }
    total + reader.at
}

#[test]
fn a_struct_of_slices_keeps_its_plain_methods() {
    let rows = Rows { offsets: vec![0, 5, 5, 7], values: vec![1u8, 2, 3, 4, 5, 6, 7] };
    like_rust!(0..3usize, |row| (row_length(&rows, row), rows.range(row).len()));
}

#[derive(Capture)]
struct Model {
    weights: CLArray<f32, 2>,
    biases: CLVec<f32>,
    names: CLMap<u32, usize>,
    scale: CLScalar<f32>,
    activation: CLFn<f32, f32>,
}

#[cl_fn(kernel_only)]
impl Model {
    fn output(&self, name: u32) -> f32 {
        let row = self.names[&name];
        self.activation.call((self.weights[[row, 1]] + self.biases[row]) * self.scale.value())
    }
}

#[cl_fn(kernel_only)]
fn record(model: &Model, name: u32, table: &mut CLArray<f32, 2>, flags: &mut CLVec<u32>) {
    table[[0, name as usize - 7]] = model.output(name);
    flags[0].fetch_or(1 << name);
    flags[1].fetch_xor(name);
    flags[2].fetch_and(!name);
}

#[cl_fn]
fn is_first_to_visit(seen: &[AtomicU32], node: usize) -> bool {
    let bit = 1 << (node % 32);
    seen[node / 32].load(Relaxed) & bit == 0 && seen[node / 32].fetch_or(bit, Relaxed) & bit == 0
}

#[test]
fn functions_take_collections_and_destinations() {
    everywhere(|| {
        let model = Model {
            weights: CLVec::from([1.0, 2.0, 3.0, 4.0]).reshape([2, 2]),
            biases: CLVec::from([0.5, -9.0]),
            names: CLVec::from([(7, 0), (8, 1)]).to_map(),
            scale: CLVec::from([1.0, 1.0]).lazy_sum(),
            activation: CLFn::new(cl!(|x: f32| x.max(0.0))),
        };
        let mut out = (CLArray::from_elem([1, 2], 1.0), CLVec::from([0, 0, 255]));
        let names = CLVec::from([7u32, 8]);
        names
            .for_each(&mut out, cl!(|name, (table, flags)| record(&model, name, table, flags)))
            .unwrap();
        assert_eq!(
            (out.0.to_vec().unwrap(), out.1.to_vec().unwrap()),
            (vec![5.0, 0.0], vec![384, 15, 240])
        );

        let mut out = (CLVec::repeat_n(0u32, 4), CLVec::from([0u32]));
        let visits = CLVec::range(0..5000usize).for_each(
            &mut out,
            cl!(|at, (seen, count)| {
                if is_first_to_visit(&seen, at % 100) {
                    count[0] += 1;
                }
            }),
        );
        visits.unwrap();
        assert_eq!((out.0.to_vec().unwrap(), out.1.get(0)), (vec![!0, !0, !0, 15], Ok(Some(100))));
    });
}
