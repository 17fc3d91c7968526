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

#[cl_fn]
pub fn digest(items: &[u32]) -> u64 {
    items.iter().fold(1, |hash, &item| mixed(hash, item as u64))
}

#[cl_fn]
pub fn digest_of_text(text: &[u8]) -> u64 {
    text.iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .fold(1, |hash, &byte| mixed(hash, byte as u64))
}

#[cl_fn]
pub fn applied(f: impl Fn(u32) -> u32, x: u32) -> u32 {
    f(f(x) / 3)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
pub enum Step {
    Add(u32),
    Stop,
    Move { is_back: bool, by: u32 },
}

#[cl_fn]
impl Step {
    pub fn of(number: u32) -> Step {
        match number % 4 {
            0 => Step::Stop,
            1 => Step::Add(number % 5),
            _ => Step::Move { is_back: number.is_multiple_of(3), by: number % 7 },
        }
    }

    fn after(self, place: u32) -> Result<u32, Step> {
        match self {
            Step::Stop => Err(self),
            Step::Move { is_back: true, by } => place.checked_sub(by).ok_or(self),
            Step::Add(by) | Step::Move { by, .. } => Ok(place + by),
        }
    }
}

#[cl_fn]
pub fn walked(steps: &[u32]) -> Result<u32, Step> {
    let mut place = 3;
    for &step in steps {
        place = Step::of(step).after(place)?;
    }
    Ok(place)
}

#[cl_fn]
pub trait Weighted {
    fn weight(&self) -> u64;

    fn doubled(&self) -> u64 {
        2 * self.weight()
    }
}

#[cl_fn]
impl Weighted for Step {
    fn weight(&self) -> u64 {
        self.after(10).unwrap_or(1) as u64
    }
}

#[cl_fn]
impl Weighted for u32 {
    fn weight(&self) -> u64 {
        *self as u64
    }

    fn doubled(&self) -> u64 {
        7
    }
}

#[cl_fn]
pub fn doubled_weight(it: impl Weighted) -> u64 {
    it.doubled() + it.weight()
}
