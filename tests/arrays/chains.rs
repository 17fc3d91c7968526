//! Seeded chains of views, broadcasts and axis operations.

use cl_collections::prelude::*;
use fastrand::Rng;
use ndarray::{ArrayD, Axis, Slice, concatenate};

use crate::cases::compose;
use crate::common::*;
use crate::model::*;

/// Around the sizes of runs, teams and tiles.
const LENGTHS: [usize; 22] =
    [1, 1, 2, 3, 4, 5, 7, 8, 16, 23, 24, 31, 32, 33, 63, 64, 65, 127, 128, 129, 256, 257];
const MAX_ELEMENTS: usize = 70_000;

type Pair = (CLArray<u32, 3>, ArrayD<u32>);

/// The steps so far, which a failure shows.
struct Story(Vec<String>);

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("after {:#?}", self.0);
        }
    }
}

fn any_shape(random: &mut Rng) -> [usize; 3] {
    let shapes =
        std::iter::repeat_with(|| [(); 3].map(|()| LENGTHS[random.usize(..LENGTHS.len())]));
    { shapes }.find(|shape| shape.iter().product::<usize>() <= MAX_ELEMENTS / 2).unwrap()
}

fn step((ours, plain): Pair, random: &mut Rng, story: &mut Story) -> Pair {
    let (shape, axis, kind) = (ours.shape(), random.usize(..3), random.usize(..21));
    let (len, along, can_grow) = (shape[axis], Axis(axis), plain.len() < MAX_ELEMENTS / 2);
    let (some, more) = (random.usize(..len), random.usize(1..=len));
    story.0.push(format!("step {kind} on axis {axis} of {shape:?}, with {some} and {more}"));
    match kind {
        0 | 1 => {
            let mut order = [0, 1, 2];
            random.shuffle(&mut order);
            (ours.permuted_axes(order), plain.permuted_axes(&order[..]))
        }
        2 => {
            let range = some / 3..len.min(some / 3 + len / 2 + more);
            (ours.slice_axis(axis, range.clone()), plain.slice_axis(along, range.into()).to_owned())
        }
        3 => {
            let every = Slice::new(0, None, more.min(3) as isize);
            (ours.step_axis(axis, more.min(3)), plain.slice_axis(along, every).to_owned())
        }
        4 => (ours.rev_axis(axis), plain.slice_axis(along, Slice::new(0, None, -1)).to_owned()),
        5 => {
            let shift = 3 * some as isize - 2 * len as isize;
            let from = Vec::from_iter(
                (0..len as isize).map(|to| (to - shift).rem_euclid(len as isize) as usize),
            );
            (ours.roll(axis, shift), plain.select(along, &from))
        }
        6 => {
            let one = plain.index_axis(along, some).insert_axis(along);
            let ours = ours.index_axis(axis, some).insert_axis(axis).broadcast(shape);
            (ours, one.broadcast(&shape[..]).unwrap().to_owned())
        }
        7 => {
            let mut new = if random.bool() { shape } else { [shape[0] * shape[1], 1, shape[2]] };
            random.shuffle(&mut new);
            let values = Vec::from_iter(plain.iter().copied());
            (ours.reshape(new), ArrayD::from_shape_vec(&new[..], values).unwrap())
        }
        8 => {
            let chosen = Vec::from_iter((0..more).map(|_| random.usize(..len)));
            (ours.select(axis, &CLVec::from(&chosen)), plain.select(along, &chosen))
        }
        9 if can_grow => {
            let tail = plain.slice_axis(along, (some..).into()).mapv(|x| !x);
            let both = concatenate(along, &[plain.view(), tail.view()]).unwrap();
            (ours.concatenate(axis, &ours.slice_axis(axis, some..).map(|x| !x)), both)
        }
        10 | 11 if can_grow => {
            let widths =
                shape.map(|len| random.usize(..=if len < 4 { 7 } else { 2 }) * random.usize(..2));
            let border = [Border::Wrap, Border::Clamp, Border::Reflect, Border::Value(77)]
                [random.usize(..4)];
            story.0.push(format!("{widths:?} {border:?}"));
            (ours.pad(widths, border), padded(&plain, &widths, border))
        }
        12 => {
            let totals = ours.reduce_axis(axis, cl!(|a, b| compose(a, b))).insert_axis(axis);
            (&ours - &totals, &plain - &reduced(&plain, axis, compose).insert_axis(along))
        }
        13 => {
            let sums = ours.sum_axis(axis).insert_axis(axis);
            (&sums * &ours, &reduced(&plain, axis, u32::wrapping_add).insert_axis(along) * &plain)
        }
        14 => (
            ours.max_axis(axis).insert_axis(axis),
            reduced(&plain, axis, u32::max).insert_axis(along),
        ),
        15 => (ours.scan_axis(axis, cl!(|a, b| compose(a, b))), scanned(&plain, axis, compose)),
        16 => (ours.scan_axis(axis, |a, b| a + b), scanned(&plain, axis, u32::wrapping_add)),
        17 if shape[1] > 1 && shape[2] > 2 => {
            let ours =
                ours.stencil([1, 2, 3], cl!(|w| w[[0, 0, 0]] + 3 * w[[0, 1, 2]] - w[[0, 1, 1]]));
            (ours, windows(&plain, &[1, 2, 3], |w| w[[0, 0, 0]] + 3 * w[[0, 1, 2]] - w[[0, 1, 1]]))
        }
        18 => {
            let (row, plain_row) = crate::model::random([shape[2]]);
            (&ours + &row, &plain + &plain_row)
        }
        19 => {
            let marked = ndarray::Array::from_shape_fn(shape, |(i, j, k)| {
                plain[[i, j, k]] ^ (i + 7 * j + 99 * k) as u32
            });
            (
                ours.indexed().map(cl!(|([i, j, k], x)| x ^ (i + 7 * j + 99 * k) as u32)),
                marked.into_dyn(),
            )
        }
        _ => (ours.map(|x| x * 5 + 1), plain.mapv(|x| x * 5 + 1)),
    }
}

fn check_chain(seed: u64) {
    let (mut random, mut story) = (Rng::with_seed(seed), Story(vec![format!("seed {seed}")]));
    let mut pair = crate::model::random(any_shape(&mut random));
    for _ in 0..random.usize(1..7) {
        pair = step(pair, &mut random, &mut story);
    }
    assert_matches(&pair.0, &pair.1);
}

/// `CLVEC_TEST_SEEDS=0..500` picks others.
#[test]
fn random_chains_match_ndarray() {
    let chosen = std::env::var("CLVEC_TEST_SEEDS").ok().map(|seeds| {
        let (from, to) = seeds.split_once("..").unwrap();
        from.parse().unwrap()..to.parse().unwrap()
    });
    for device in devices() {
        let usual = 0..if device.is_host() { 400 } else { 8 };
        on(device, || chosen.clone().unwrap_or(usual).for_each(check_chain));
    }
}

#[test]
fn transposes_at_the_edges_of_tiles() {
    everywhere(|| {
        for shape in
            [[1, 127, 130], [1, 132, 128], [1, 260, 68], [5, 65, 63], [1, 3, 7000], [1, 7000, 3]]
        {
            let (ours, plain) = random(shape);
            assert_matches(&ours.permuted_axes([0, 2, 1]), &plain.permuted_axes(&[0, 2, 1][..]));
        }
        let (ours, plain) = random([36, 17, 36]);
        assert_matches(&(&ours - &ours.t()), &(&plain - &plain.t()));
    });
}

#[test]
fn views_take_any_element() {
    everywhere(|| {
        let plain = ArrayD::from_shape_vec(
            &[130, 132][..],
            crate::cases::records(&crate::cases::noise(130 * 132)),
        )
        .unwrap();
        let ours = upload::<_, 2>(&plain);
        assert_matches(&ours.t(), &plain.t().to_owned());
        let border = Border::Value(plain[[3, 3]]);
        assert_matches(&ours.pad([1, 2], border), &padded(&plain, &[1, 2], border));
    });
}

#[test]
fn six_dimensions_and_more_than_32_bits() {
    everywhere(|| {
        let (ours, plain) = random([2, 3, 4, 5, 3, 2]);
        assert_matches(
            &ours.t().rev_axis(2),
            &plain.t().slice_axis(Axis(2), Slice::new(0, None, -1)).to_owned(),
        );

        let huge = CLArray::from_shape_fn([1 << 20, 3 << 19], cl!(|[i, j]| (i, j)));
        let corner = huge.t().roll(0, 1).pad([0, 2], Border::Reflect).get([0, (1 << 20) + 3]);
        assert_eq!(corner.unwrap(), Some(((1 << 20) - 3, (3 << 19) - 1)));
    });
}
