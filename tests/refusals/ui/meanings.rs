//! Each of these is valid Rust, to which a kernel could only give another meaning.
#![allow(dead_code, non_snake_case, unused)]

use std::cmp;

use cl_collections::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Element)]
struct P(u32, u32);

#[cl_fn]
impl P {
    fn max(self, other: P) -> P {
        P(self.0.max(other.0), self.1.max(other.1))
    }

    fn min(&self, other: P) -> P {
        other
    }

    fn bump(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }
}

trait Mine: Sized {
    fn next_multiple_of(self, _: Self) -> Self {
        self
    }

    fn abs(self) -> Self {
        self
    }

    fn iter(&self) -> std::ops::Range<u32> {
        0..9
    }

    fn first(&self) -> Option<u32> {
        None
    }
}

impl Mine for i32 {}
impl Mine for u32 {}
impl Mine for [u32; 2] {}

fn built_ins(signed: CLVec<i32>, unsigned: CLVec<u32>, pairs: CLVec<P>) {
    let _ = signed.map(cl!(|x| x.next_multiple_of(3)));
    let _ = unsigned.map(cl!(|x| x.abs()));
    let _ = unsigned.map(cl!(|x| [x, x].first()));
    let _ = pairs.map(cl!(|p| cmp::max(p, p)));
    let _ = pairs.map(cl!(|p| p.min(p)));
    let _ = pairs.map(cl!(|p| [p, p].iter().reduce(|a, b| a.max(b)).copied()));
    let _ = unsigned.map(cl!(|x| [x, x].iter().count()));
}

#[cl_fn]
fn bounded<T: Int + Mine>(x: T) -> T {
    x
}

trait Area {
    fn area(self) -> u32;
}

impl P {
    fn area(self) -> u32 {
        0
    }
}

#[cl_fn]
impl Area for P {
    fn area(self) -> u32 {
        self.0 * self.1
    }
}

mod look_alikes {
    use cl_collections::prelude::*;

    mod cmp {
        pub fn max(a: u32, _: u32) -> u32 {
            a
        }
    }

    macro_rules! matches {
        ($($anything:tt)*) => {
            true
        };
    }

    fn names(v: CLVec<u32>) {
        let _ = v.map(cl!(|x| cmp::max(x, 1)));
        let _ = v.map(cl!(|x| matches!(x, 0)));
    }
}

#[derive(Clone, Copy, Element)]
struct Outer {
    id: u32,
    pair: P,
}

impl std::ops::Deref for Outer {
    type Target = P;

    fn deref(&self) -> &P {
        &self.pair
    }
}

fn derefs(v: CLVec<Outer>) {
    let _ = v.map(cl!(|outer| (*outer).id));
}

#[derive(Clone, Copy, Element)]
enum Side {
    Left,
    Right,
}

fn variant_in_braces(sides: CLVec<Side>) {
    let _ = sides.map(cl!(|side| matches!(side, Side::Right {})));
}

fn patterns(sides: CLVec<Side>, pairs: CLVec<(u32, u32)>) {
    let N = 1u32;
    let _ = sides.map(cl!(|_| Side::Right {}));
    let _ = pairs.map(cl!(|(N, m)| N + m));
}

fn references(v: CLVec<[P; 2]>) {
    let _ = v.map(cl!(|mut a| for mut p in a.iter_mut().map(|p| p) { p.0 = 1 }));
    let _ = v.map(cl!(|mut a| if let Some(mut p) = a.iter_mut().find(|_| true) { p.0 = 1 }));
    let _ = v.map(cl!(|mut a| for mut pair in a.iter_mut().enumerate() { pair.1.0 = 1 }));
    let _ = v.map(cl!(|(mut a)| { let mut b = a; for (mut p, q) in a.iter_mut().zip(&mut b) { p = q } }));
    let _ = v.map(cl!(|mut a| (if true { a } else { a })[0] = P(0, 0)));
}

fn state(v: CLVec<u32>) {
    let _ = v.map(cl!(|n| { let mut p = P(0, 0); (0..n).map(|_| p.bump()).zip(0..2).count() }));
    let _ = v.map(cl!(|n| { let mut s = 0; let mut add = |i| s += i; (0..n).map(add).zip(0..2).count() }));
    let _ = v.map(cl!(|n| { let mut s = 0; (0..n).map(|i| s += i).zip(0..2).count() + s as usize }));
    let _ = v.map(cl!(|n| { let mut s = 0; (0..n).map(|i| s += i).skip(9).take(1).count() }));
    let _ = v.map(cl!(|mut n| [1, 2].partition_point(|_| { n += 1; true })));
}

mod on_references {
    use cl_collections::prelude::*;

    trait Mine {
        fn count_ones(&self) -> u32 {
            7
        }

        fn max(&self, _: f32) -> f32 {
            7.0
        }
    }

    impl Mine for u32 {}
    impl Mine for f32 {}

    fn methods(whole: CLVec<[u32; 2]>, real: CLVec<[f32; 2]>) {
        let _ = whole.map(cl!(|a| a.iter().map(|x| x.count_ones()).sum::<u32>()));
        let _ = real.map(cl!(|a| a.iter().map(|x| x.max(0.0)).sum::<f32>()));
    }
}

fn main() {}
