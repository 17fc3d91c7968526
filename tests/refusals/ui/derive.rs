use cl_collections::prelude::*;

#[derive(Clone, Copy, Element)]
#[element(hash)]
enum Shape {
    Circle(f32),
}

#[derive(Capture)]
enum Source {
    Table(Vec<f32>),
}

#[derive(Capture)]
struct Lent<'a>(&'a mut [f32]);

#[derive(Clone, Copy, Element)]
enum Never {}

#[derive(Clone, Copy, Element)]
union Bits {
    word: u32,
}

#[derive(Clone, Copy, Element)]
struct Borrowed<'a>(&'a f32);

#[derive(Clone, Copy, Element)]
struct Labelled {
    label: u128,
}

#[derive(Clone, Element)]
struct NotCopy(f32);

fn main() {}
