//! Derived elements, arrays and `Option`s.

use cl_collections::prelude::*;
use half::f16;

use crate::common::{assert_same, everywhere};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Metres(f32);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Marker;

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Span<T> {
    low: T,
    high: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Buffer<T, const N: usize>
where
    T: Copy,
{
    items: [T; N],
    len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Kind {
    Dust = 3,
    Rock,
    Star = 200,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Charge {
    Negative = -1,
    Positive = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Body {
    r#type: Kind,
    reach: Span<Metres>,
    trail: [Span<i16>; 3],
    charge: Option<Charge>,
    mass: (f64, f16),
    marker: Marker,
}

fn bodies() -> Vec<Body> {
    let body = |i: i16| Body {
        r#type: [Kind::Dust, Kind::Rock, Kind::Star][i as usize % 3],
        reach: Span { low: Metres(i.into()), high: Metres(f32::from(i) * 1.5) },
        trail: [1, 2, 3].map(|k| Span { low: -i * k, high: i + k }),
        charge: [None, Some(Charge::Negative), Some(Charge::Positive)][i as usize / 3 % 3],
        mass: (f64::from(i) / 7.0, f16::from_f32(i.into())),
        marker: Marker,
    };
    (0..300).map(body).collect()
}

#[test]
fn nested_structs_are_read_changed_and_built() {
    like_rust!(bodies(), |mut body| {
        let before = body;
        let slot = body.r#type as usize % 3;
        body.trail[slot].high += body.charge.map_or(0, |charge| charge as i16);
        body.trail[0] = Span { high: 1, low: body.trail[2 - slot].high };
        body.reach.low.0 -= 0.5;
        body.mass.1 = -body.mass.1;
        if body.r#type == Kind::Rock {
            body.charge = None;
        }
        let star = Body { r#type: Kind::Star, marker: Marker, ..before };
        (body, star.r#type as u8, star.trail, Span::<Metres> { low: Metres(1.0), ..before.reach })
    });
}

#[test]
fn a_bare_closure_reads_fields() {
    let bodies = bodies();
    let expected: Vec<_> =
        bodies.iter().map(|b| (b.reach.high.0 - b.reach.low.0, b.trail[1], b.r#type)).collect();
    everywhere(|| {
        let parts =
            CLVec::from(&bodies).map(|b| (b.reach.high.0 - b.reach.low.0, b.trail[1], b.r#type));
        assert_same(&parts.to_vec().unwrap(), &expected);
    });
}

#[test]
fn local_arrays_are_indexed_and_copied_by_value() {
    like_rust!(0..200usize, |seed| {
        let mut values = [0usize; 8];
        let mut counts = [0u8; 40];
        let mut grid = [[0.5f32; 3]; 2];
        for i in 0..values.len() {
            values[i] = (seed + i) * 2_654_435_761 % 37;
            counts[values[i]] += 1;
            grid[i % 2][values[i] % 3] *= 2.0;
        }
        let unsorted = values;
        for end in 1..8 {
            let mut i = end;
            while i > 0 && values[i - 1] > values[i] {
                values.swap(i - 1, i);
                i -= 1;
            }
        }
        grid[seed % 2] = grid[1 - seed % 2];
        (unsorted[seed % 8], values, counts, grid, [3, 1, 4][seed % 3], values == unsorted)
    });
}

#[test]
fn generic_structs_with_lengths() {
    like_rust!(0..64u32, |bits| {
        let mut set = Buffer { items: [None; 6], len: 0 };
        for bit in 0..6 {
            if bits >> bit & 1 == 1 {
                set.items[set.len] = Some(bit as u8);
                set.len += 1;
            }
        }
        set
    });
}

#[test]
fn default_values_are_constants() {
    like_rust!([1.0f32, 2.0], |x| {
        let span = Span { low: x, ..Default::default() };
        (span, u8::default(), Metres::default())
    });
}

#[test]
fn structs_reduce_in_order() {
    let spans: Vec<_> = (0..5000).map(|i| Span { low: i, high: i * 7 % 1001 }).collect();
    everywhere(|| {
        let joined = CLVec::from(&spans).reduce(cl!(|a, b| Span { high: b.high, ..a }));
        assert_eq!(joined.unwrap(), Some(Span { low: 0, high: spans[4999].high }));
    });
}
