//! Marches rays through a scene of spheres, boxes and a floor.

use cl_collections::prelude::*;
use rayon::prelude::*;
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Element)]
struct Vec3(f32, f32, f32);

#[cl_fn]
impl Add for Vec3 {
    type Output = Self;
    fn add(self, o: Self) -> Self {
        Self(self.0 + o.0, self.1 + o.1, self.2 + o.2)
    }
}

#[cl_fn]
impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, o: Self) -> Self {
        self + o * -1.0
    }
}

#[cl_fn]
impl Mul<f32> for Vec3 {
    type Output = Self;
    fn mul(self, k: f32) -> Self {
        Self(self.0 * k, self.1 * k, self.2 * k)
    }
}

#[cl_fn]
impl Vec3 {
    const EYE: Self = Self(0.0, 0.5, -4.0);

    fn map(self, f: impl Fn(f32) -> f32) -> Self {
        Self(f(self.0), f(self.1), f(self.2))
    }

    fn length(self) -> f32 {
        let Self(x, y, z) = self.map(|c| c * c);
        (x + y + z).sqrt()
    }
}

#[derive(Clone, Copy, Element)]
enum Shape {
    Sphere { centre: Vec3, radius: f32 },
    Cuboid { centre: Vec3, half: Vec3 },
    Floor(f32),
}

#[cl_fn]
impl Shape {
    fn distance(&self, p: Vec3) -> f32 {
        match *self {
            Self::Sphere { centre, radius } => (p - centre).length() - radius,
            Self::Cuboid { centre, half } => {
                ((p - centre).map(f32::abs) - half).map(|c| c.max(0.0)).length()
            }
            Self::Floor(height) => p.1 - height,
        }
    }
}

#[cl_fn]
fn march(shapes: &[Shape], direction: Vec3) -> Option<(usize, f32)> {
    let mut t = 0.0;
    for _ in 0..48 {
        let p = Vec3::EYE + direction * t;
        let distances = shapes.iter().map(|shape| shape.distance(p));
        match distances.enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b))? {
            (index, d) if d < 1e-2 => return Some((index, t)),
            (_, d) if d > 50.0 => break,
            (_, d) => t += d,
        }
    }
    None
}

fn with_rayon(shapes: &[Shape], side: u32) -> Vec<Option<(usize, f32)>> {
    (0..side * side)
        .into_par_iter()
        .map(|pixel| {
            let [x, y] = [pixel % side, pixel / side].map(|c| c as f32 / side as f32 - 0.5);
            let ray = Vec3(x, -y, 1.0);
            march(shapes, ray * ray.length().recip())
        })
        .collect()
}

fn with_clvec(shapes: &[Shape], side: u32) -> cl_collections::Result<Vec<Option<(usize, f32)>>> {
    CLVec::range(0..side * side)
        .map(cl!(|pixel| {
            let [x, y] = [pixel % side, pixel / side].map(|c| c as f32 / side as f32 - 0.5);
            let ray = Vec3(x, -y, 1.0);
            march(shapes, ray * ray.length().recip())
        }))
        .to_vec()
}

#[test]
fn rays_hit_the_nearest_shape() {
    let shapes = [
        Shape::Sphere { centre: Vec3(-1.0, 0.0, 0.0), radius: 0.8 },
        Shape::Cuboid { centre: Vec3(1.0, 0.0, 1.0), half: Vec3(0.5, 1.0, 0.5) },
        Shape::Floor(-1.0),
    ];
    let expected = with_rayon(&shapes, 40);
    crate::common::everywhere(|| assert_eq!(with_clvec(&shapes, 40).unwrap(), expected));
    assert!(expected.contains(&None));
    assert!((0..shapes.len()).all(|i| expected.iter().flatten().any(|hit| hit.0 == i)));
}
