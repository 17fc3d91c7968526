use cl_collections::prelude::*;

#[derive(Clone, Copy, Element)]
enum Shape {
    Circle(f32),
}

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
    label: char,
}

#[derive(Clone, Element)]
struct NotCopy(f32);

fn main() {}
