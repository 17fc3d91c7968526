//! `#[cl_fn]`.

use std::ops::{Add, AddAssign, Mul, Neg};

use cl_collections::prelude::*;
use shapes::{Circle, Point};

use self::geometry::lerp as blend;
use crate::common::everywhere;
use crate::compare::pairs;

mod geometry {
    use cl_collections::prelude::*;

    #[cl_fn]
    pub fn lerp<T: Float>(from: T, to: T, t: T) -> T {
        from + (to - from) * t.max(T::zero()).min(T::one())
    }

    #[cl_fn]
    pub(super) const fn area((width, height): (u32, u32)) -> u32 {
        width * height
    }
}

#[cl_fn]
fn gcd<T: Int>(mut a: T, mut b: T) -> T {
    while b != T::zero() {
        (a, b) = (b, a % b);
    }
    a
}

#[cl_fn]
fn horner<T, const N: usize>(coefficients: [T; N], x: T) -> T
where
    T: Num,
{
    let mut total = T::zero();
    for i in (0..N).rev() {
        total *= x;
        total += coefficients[i];
    }
    total
}

#[cl_fn]
fn halve(n: u32) -> Option<u32> {
    if n % 2 == 1 {
        return None;
    }
    Some(n / 2)
}

#[cl_fn]
fn quarter(n: u32) -> Option<u32> {
    halve(halve(n)?)
}

#[test]
fn functions_are_generic_nested_and_imported() {
    like_rust!(0..60u32, |n| {
        let x = n as f32 / 40.0;
        let blended = (blend(1.0, 5.0, x), geometry::lerp::<f64>(0.0, 0.1, x.into()));
        let divisors = (gcd(n, 36), gcd::<i8>(n as i8, 10), self::geometry::area((n, 3)));
        let polynomials = (horner([1.0, -2.0, 0.5], x), horner([1, 2], n));
        (blended, divisors, polynomials, quarter(n), halve(n).and_then(halve))
    });
}

macro_rules! pasted {
    ($x:ident, $sum:expr, $negative:expr, $cast:expr) => {
        #[cl_fn]
        fn pasted($x: i32) -> [i32; 4] {
            assert!($sum * 2 % 2 == 0);
            [$sum * 2, $negative.pow(2), !$cast, matches!($x, $negative..0) as i32]
        }
    };
}
pasted!(x, x + 1, -3i32, 0u8 as i32);

#[test]
fn expressions_from_a_macro_keep_their_precedence() {
    assert_eq!(pasted(-1), [0, 9, -1, 1]);
    like_rust!(-5..5, |x| pasted(x * 2));
}

#[derive(Clone, Copy, Debug, Element)]
struct Complex {
    re: f32,
    im: f32,
}

#[cl_fn]
impl Complex {
    const I: Complex = Complex { re: 0.0, im: 1.0 };

    fn new(re: f32, im: f32) -> Self {
        Self { re, im }
    }

    fn norm(&self) -> f32 {
        self.re * self.re + self.im * self.im
    }

    fn conjugate(&mut self) {
        self.im = -self.im;
    }

    /// Named as a built-in method is.
    fn abs(self) -> f32 {
        Self::norm(&self).sqrt()
    }

    fn turned(mut self, quarters: u32) -> Self {
        for _ in 0..quarters {
            self = self * Self::I;
        }
        self
    }
}

#[cl_fn]
impl Add for Complex {
    type Output = Complex;

    fn add(self, other: Complex) -> Complex {
        Complex::new(self.re + other.re, self.im + other.im)
    }
}

#[cl_fn]
impl Mul for Complex {
    type Output = Self;

    fn mul(self, Complex { re, im }: Self) -> Self::Output {
        Self::new(self.re * re - self.im * im, self.re * im + self.im * re)
    }
}

#[cl_fn]
impl Mul<Complex> for f32 {
    type Output = Complex;

    fn mul(self, z: Complex) -> Complex {
        Complex::new(self * z.re, self * z.im)
    }
}

#[cl_fn]
impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[cl_fn]
impl AddAssign<f32> for Complex {
    fn add_assign(&mut self, real: f32) {
        *self = *self + Complex::from(real);
    }
}

#[cl_fn]
impl PartialEq for Complex {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}

#[cl_fn]
impl From<f32> for Complex {
    fn from(re: f32) -> Self {
        Complex { re, im: 0.0 }
    }
}

trait Phase {
    fn is_upper(&self) -> bool;
}

#[cl_fn]
impl Phase for Complex {
    fn is_upper(&self) -> bool {
        self.im > 0.0
    }
}

#[test]
fn methods_and_operators_of_a_users_type() {
    let numbers = [(0.0, 0.0), (1.5, -2.0), (-0.1, 0.7)].map(|(re, im)| Complex::new(re, im));
    like_rust!(pairs(&numbers), |(a, b)| {
        let mut z = 2.0 * a * b + -a;
        z += b.norm();
        z.conjugate();
        let mut both = [a, z];
        both[z.is_upper() as usize].conjugate();
        (both, z.abs(), z.turned(3), z, a == b, a != Complex::I, both.map(Complex::abs))
    });
}

#[derive(Clone, Copy, Element)]
struct Random(u32);

#[cl_fn]
impl Random {
    fn step(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.0 >> 16
    }

    fn fill(&mut self, values: &mut [u32]) {
        for value in values.iter_mut() {
            *value = self.step() % 100;
        }
    }
}

#[cl_fn]
fn total(values: &[u32]) -> u32 {
    let mut total = 0;
    for value in values {
        total += value;
    }
    total
}

#[cl_fn]
fn clear(values: &mut [u32]) {
    for value in values {
        *value = 0;
    }
}

#[cl_fn]
fn order(low: &mut u32, high: &mut u32) {
    if *low > *high {
        std::mem::swap(low, high);
    }
}

#[cl_fn]
fn ends(values: &[u32; 5], random: &mut Random) -> (u32, u32) {
    let (mut first, mut last) = (values[0], values[4] + random.step() % 2);
    order(&mut first, &mut last);
    (first, last)
}

#[test]
fn references_and_slices_are_parameters() {
    let table = Vec::from([5u32, 6, 7]);
    like_rust!(0..50u32, |seed| {
        let (mut random, mut values) = (Random(seed), [0; 5]);
        random.fill(&mut values);
        let difference = random.step() - random.step();
        let mut cleared = values;
        clear(&mut cleared);
        (values, cleared, difference, total(&values), total(&table), ends(&values, &mut random))
    });
}

#[test]
fn another_crates_items_are_usable() {
    let circle = Circle::new(Point { x: 1.0, y: 0.0 }, 2.0);
    like_rust!(pairs(&[-1.0f32, 0.0, 2.5]), |(x, y)| {
        let point = Point { x, y };
        let far = shapes::distance(point, point + point);
        (circle.contains(point), Circle::new(point, far))
    });
}

#[cl_fn]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[cl_fn]
fn is_odd(n: u32) -> bool {
    n != 0 && (is_even(n - 1) || is_even(n - 1))
}

#[derive(Clone, Copy, Element)]
struct Endless(u32);

#[cl_fn]
impl Neg for Endless {
    type Output = Self;

    fn neg(self) -> Self {
        if self.0 == 0 { self } else { -Endless(self.0 / 2) }
    }
}

#[test]
fn recursion_that_a_macro_cannot_see_is_an_error() {
    everywhere(|| {
        let numbers = CLVec::from([4u32]);
        let mutual = numbers.map(cl!(|n| is_even(n))).to_vec().unwrap_err();
        let by_operator = numbers.map(cl!(|n| (-Endless(n)).0)).to_vec().unwrap_err();
        for error in [mutual, by_operator] {
            assert!(error.to_string().contains("is recursive"), "{error}");
        }
    });
}

#[test]
fn a_function_can_be_local_and_name_its_lifetimes() {
    #[cl_fn]
    fn dot<'a, T: Num>(a: &'a [T], b: &'a [T]) -> T {
        a.iter().zip(b).fold(T::zero(), |sum, (&x, &y)| sum + x * y)
    }

    #[cl_fn]
    fn mean<T: Float>(points: &[Point<T>; 2]) -> T {
        (points[0] + points[1]).x / 2u8.cast::<T>() + T::default()
    }

    let weights = Vec::from([0.5f32, 0.25, 2.0]);
    like_rust!([[1.0f32, 2.0], [-3.0, 0.1]], |row| {
        let alias = &weights;
        (dot(&row, alias), mean(&row.map(|x| Point { x, y: 0.0 })))
    });
}
