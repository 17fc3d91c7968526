//! What the programs read: their elements and their captures.

use fastrand::Rng;

/// A program casts the integers to the types that it works in.
pub type Input = ((u64, u64), (u64, u64), (f32, f64));

#[derive(Debug)]
pub struct Captures {
    pub byte: u8,
    pub int: i32,
    pub single: f32,
    pub double: f64,
    pub table: Vec<i16>,
}

/// More than two of the host's blocks, and no multiple of a vector's width.
const COUNT: usize = 333;

/// Often small, or next to an end of some integer type.
fn integer(rng: &mut Rng) -> u64 {
    let near = rng.i64(-2..=2) as u64;
    match rng.u8(..8) {
        0 => near,
        1 | 2 => near.wrapping_add(1 << rng.choice([7, 8, 15, 16, 31, 32, 63]).unwrap()),
        3 | 4 => rng.u64(..12),
        5 => rng.i64(-200..200) as u64,
        _ => rng.u64(..),
    }
}

fn float(rng: &mut Rng) -> f64 {
    let edges = [0.0, 0.5, 1.0, 1e-42, 1e-310, f32::MAX.into(), f64::MAX, f64::INFINITY, f64::NAN];
    let magnitude = match rng.u8(..8) {
        0 | 1 => rng.choice(edges).unwrap(),
        2 => integer(rng) as f64,
        3 => f64::from(rng.u8(..)) / 2.0,
        4 => rng.f64() * (1u64 << rng.u8(..64)) as f64,
        _ => rng.f64() * 10.0,
    };
    if rng.u8(..3) == 0 { -magnitude } else { magnitude }
}

pub fn generate(seed: u64) -> (Vec<Input>, [Captures; 2]) {
    let rng = &mut Rng::with_seed(!seed);
    let input = |_| {
        let [a, b, c, d] = [(); 4].map(|()| integer(rng));
        ((a, b), (c, d), (float(rng) as f32, float(rng)))
    };
    let inputs = (0..COUNT).map(input).collect();
    let captures = [(); 2].map(|()| Captures {
        byte: integer(rng) as u8,
        int: integer(rng) as i32,
        single: float(rng) as f32,
        double: float(rng),
        table: (0..13).map(|_| integer(rng) as i16).collect(),
    });
    (inputs, captures)
}
