//! Random numbers that depend only on a seed and a counter, and so are the same on every device.
//!
//! Element `i` of [`CLVec::random(seed, _)`](crate::CLVec::random) is made from the words of
//! `philox([low(i), high(i), block, 0], [low(seed), high(seed)])` for block 0, 1, and so on.
//! Integers take one word, or two with the low one first. Floats take the leading bits of as many.

pub(crate) mod draws;

use crate::cl_fn;

/// The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw: 128 random bits for each counter
/// and key. It is not for cryptography.
///
/// ```
/// use cl_collections::{prelude::*, random::philox};
///
/// // Each walker takes 100 steps of its own.
/// let walks = CLVec::range(0..1000u32).map(cl!(|walker| {
///     (0..100).map(|step| (philox([walker, step, 0, 0], [42, 0])[0] & 2) as i32 - 1).sum::<i32>()
/// }));
/// assert!(walks.sum()?.abs() < 2000);
/// # Ok::<(), cl_collections::Error>(())
/// ```
#[cl_fn]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    // Written out, since a loop would keep a kernel to one element per work-item.
    let state = round(round(round(round(round((counter, key))))));
    round(round(round(round(round(state))))).0
}

#[cl_fn]
fn round(([a, b, c, d], [low, high]): ([u32; 4], [u32; 2])) -> ([u32; 4], [u32; 2]) {
    let first = (a as u64).wrapping_mul(0xD251_1F53);
    let second = (c as u64).wrapping_mul(0xCD9E_8D57);
    let counter = [
        (second >> 32) as u32 ^ b ^ low,
        second as u32,
        (first >> 32) as u32 ^ d ^ high,
        first as u32,
    ];
    (counter, [low.wrapping_add(0x9E37_79B9), high.wrapping_add(0xBB67_AE85)])
}
