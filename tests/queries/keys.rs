//! Keys of each kind that a table has to take.

use cl_collections::prelude::*;
use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Equal,
    Few,
    Dense,
    Sparse,
    Distinct,
    /// One key has most rows.
    Skewed,
    SharedLowBits,
    Extreme,
}

impl Kind {
    pub fn keys(self, seed: u64, len: usize) -> Vec<u32> {
        let (mut random, span) = (Rng::with_seed(seed), len as u32 + 1);
        let key = |index: usize| match self {
            Kind::Equal => u32::MAX,
            Kind::Few => random.u32(..37).wrapping_mul(0x9e37_79b9),
            Kind::Dense => 1000 + random.u32(..span),
            Kind::Sparse => random.u32(..span).wrapping_mul(0x9e37_79b9),
            Kind::Distinct => (index as u32 + seed as u32 * span / 2).wrapping_mul(0x9e37_79b9),
            Kind::Skewed if random.u8(..10) > 0 => 0,
            Kind::Skewed => random.u32(..span).wrapping_mul(77_777),
            Kind::SharedLowBits => random.u32(..4096) << 20,
            Kind::Extreme => [0, 1, u32::MAX, u32::MAX - 1, 1 << 31][random.usize(..5)],
        };
        (0..len).map(key).collect()
    }
}

struct Blame(Kind, usize);

impl Drop for Blame {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("with {} keys of the kind {:?}", self.1, self.0);
        }
    }
}

pub fn for_each_kind(lens: &[usize], test: impl Fn(Kind, usize)) {
    use Kind::*;
    for kind in [Equal, Few, Dense, Sparse, Distinct, Skewed, SharedLowBits, Extreme] {
        for &len in lens {
            let _blame = Blame(kind, len);
            test(kind, len);
        }
    }
}

/// The two greys are equal.
#[derive(Clone, Copy, Debug, Element)]
pub enum Shade {
    White,
    Grey,
    Gray,
    Black,
}

impl PartialEq for Shade {
    fn eq(&self, other: &Shade) -> bool {
        let plain = |shade: &Shade| [0, 1, 1, 2][*shade as usize];
        plain(self) == plain(other)
    }
}
