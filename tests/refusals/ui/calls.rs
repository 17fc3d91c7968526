use cl_collections::prelude::*;

#[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
struct Metres(f32);

impl Metres {
    fn new(x: f32) -> Self {
        Metres(x)
    }

    fn doubled(self) -> Self {
        self + self
    }
}

impl std::ops::Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Metres(self.0 + other.0)
    }
}

fn unmarked(x: f32) -> f32 {
    x
}

#[cl_fn]
fn marked(x: f32) -> f32 {
    x
}

#[cl_fn]
fn twice(f: impl Fn(f32) -> f32, x: f32) -> f32 {
    f(f(x))
}

fn functions(v: CLVec<f32>, captured: impl Fn(f32) -> f32) {
    let _ = v.map(cl!(|x| unmarked(x)));
    let _ = v.map(cl!(|x| captured(x)));
    let _ = v.map(cl!(|x| Metres::new(x)));
    let _ = v.map(cl!(unmarked));
    let _ = v.map(cl!(|x| x.to_string()));
    let _ = v.map(cl!(|x| (x as u8).escape_ascii()));
    let _ = v.map(cl!(|x| twice(marked, x)));
}

fn methods(v: CLVec<Metres>) {
    let _ = v.map(cl!(|x| x.doubled()));
    let _ = v.map(cl!(|x| x + x));
    let _ = v.map(cl!(|x| x == x));
    let _ = v.map(cl!(|x| x < x));
}

trait Shape {
    fn area(&self) -> f32;
}

#[cl_fn]
fn bounded_by_a_users_trait<T: Shape>(shape: T) -> f32 {
    shape.area()
}

fn main() {}
