//! Elements and functions that the tests use from another crate.
#![warn(missing_docs)]

use std::ops::Add;

use cl_collections::prelude::*;

/// A point in the plane.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Point<T> {
    /// Rightwards.
    pub x: T,
    /// Upwards.
    pub y: T,
}

#[cl_fn]
impl<T: Num> Add for Point<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Point { x: self.x + other.x, y: self.y + other.y }
    }
}

/// A circle, whose fields other crates cannot name.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Circle {
    centre: Point<f32>,
    radius: Radius,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Radius(f32);

#[cl_fn]
impl Circle {
    /// The circle around `centre`.
    pub fn new(centre: Point<f32>, radius: f32) -> Self {
        Self { centre, radius: Radius(radius) }
    }

    /// Whether the point is inside or on the circle.
    pub fn contains(&self, point: Point<f32>) -> bool {
        distance(self.centre, point) <= self.radius.0
    }
}

/// The length of the line from `a` to `b`.
#[cl_fn]
pub fn distance<T: Float>(a: Point<T>, b: Point<T>) -> T {
    (square(a.x - b.x) + square(a.y - b.y)).sqrt()
}

#[cl_fn]
fn square<T: Num>(x: T) -> T {
    x * x
}

/// Where `sides_per_corner` divides.
pub const DIVISION: (&str, u32) = (file!(), line!() + 5);

/// Faults for a shape without corners.
#[cl_fn]
pub fn sides_per_corner(sides: u32, corners: u32) -> u32 {
    sides / corners
}

/// For another crate to implement.
#[cl_fn]
pub trait Polygon {
    /// The length of its edges.
    fn perimeter(&self) -> u32;

    /// Rounded down.
    fn half_perimeter(&self) -> u32 {
        self.perimeter() / 2
    }
}

/// Its perimeter, and half of that.
#[cl_fn]
pub fn described(polygon: impl Polygon) -> (u32, u32) {
    (polygon.perimeter(), polygon.half_perimeter())
}
