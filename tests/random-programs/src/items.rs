//! The user's own types and functions, which the programs call. None does what its name suggests.

use std::ops::{Add, AddAssign, Neg};

use cl_collections::prelude::*;

#[cl_fn]
pub fn mixed(hash: u64, value: u64) -> u64 {
    hash.wrapping_mul(1_000_003).wrapping_add(value)
}

/// Too large to be kept in registers.
#[derive(Clone, Copy, Element)]
pub struct Big(pub [u32; 17]);

#[cl_fn]
impl Big {
    pub fn first_plus(self, more: u32) -> u32 {
        self.0[0].wrapping_add(more)
    }

    pub fn advance(&mut self, by: u32) -> u32 {
        self.0[0] ^= by;
        self.0[by as usize % 17]
    }

    pub fn copy(&self) -> Big {
        *self
    }
}

#[derive(Clone, Copy, Element)]
pub struct Odd(pub u32);

#[cl_fn]
impl Odd {
    pub fn max(self, other: Odd) -> Odd {
        Odd(self.0 ^ (other.0 >> 1))
    }

    pub fn abs(&self) -> u32 {
        !self.0
    }

    pub fn expect(self, more: u32) -> u32 {
        self.0.rotate_left(more)
    }
}

#[cl_fn]
impl Add for Odd {
    type Output = Odd;

    fn add(self, other: Odd) -> Odd {
        Odd(self.0.wrapping_mul(3).wrapping_add(other.0))
    }
}

#[cl_fn]
impl AddAssign for Odd {
    fn add_assign(&mut self, other: Odd) {
        self.0 = other.0.wrapping_sub(self.0);
    }
}

#[cl_fn]
impl Neg for Odd {
    type Output = Odd;

    fn neg(self) -> Odd {
        Odd(self.0.swap_bytes())
    }
}

#[cl_fn]
impl PartialEq for Odd {
    fn eq(&self, other: &Odd) -> bool {
        self.0 % 3 == other.0 % 3
    }
}

#[derive(Clone, Copy, Element)]
pub enum Level {
    None,
    Low,
    Minor,
}

impl PartialEq for Level {
    fn eq(&self, other: &Level) -> bool {
        matches!(self, Level::None) == matches!(other, Level::None)
    }
}

#[cl_fn]
pub fn item_of<T: Element, const N: usize>(items: [T; N], index: usize) -> T {
    items[index]
}

#[cl_fn]
pub fn first_of<T: Element, const N: usize>(items: &[T; N]) -> T {
    items[0]
}

/// It changes only its own copy.
#[cl_fn]
pub fn last_as_first<T: Element, const N: usize>(mut items: [T; N]) -> [T; N] {
    items[0] = items[N - 1];
    items
}

#[cl_fn]
#[allow(unused_mut, reason = "`mut` must not make it a copy")]
pub fn replace<T: Num>(mut place: &mut T, new: T) -> T {
    let old = *place;
    *place = new;
    old
}
