//! One pass of a Fourier transform, by Stockham's method.

use super::Layout;

/// Its sizes are `[len, inner, done, is_inverse]`. Along the middle axis of `[_, len, inner]`, it joins
/// `points` transforms of `done` points each. The last pass of an inverse divides by `len`.
///
/// A *column* is the `points` that are joined. They are read `len / points * inner` apart, and written
/// `done * inner` apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FourierPass {
    pub points: usize,
    /// Whether few columns lie side by side, so that neighbours in memory are of one column.
    pub reads_along: bool,
    pub writes_along: bool,
    /// Whether `done` is 1.
    pub is_first: bool,
    /// Whether an index needs more than 32 bits.
    pub is_huge: bool,
    pub layout: Layout,
}

impl FourierPass {
    /// The prime factors that a kernel has butterflies for, from the least, and what is left.
    pub fn small_factors(mut len: usize) -> (Vec<usize>, usize) {
        let mut factors = Vec::new();
        for prime in [2, 3, 5, 7, 11, 13] {
            while len.is_multiple_of(prime) {
                factors.push(prime);
                len /= prime;
            }
        }
        (factors, len)
    }

    /// Of the points in a group's local memory, which leaves room for their padding.
    pub fn tile_bytes(local_memory: usize) -> usize {
        1 << (local_memory / 4 * 3).clamp(256, 32 << 10).ilog2()
    }
}
