use cl_collections::prelude::*;

#[cl_fn]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[cl_fn]
fn first(values: &mut [u32]) -> Option<&mut u32> {
    values.first_mut()
}

#[cl_fn]
unsafe fn dangerous() {}

#[cl_fn(inline)]
fn with_arguments() {}

#[cl_fn]
const LIMIT: u32 = 1;

#[derive(Clone, Copy, Element)]
struct Count(u32);

#[cl_fn]
impl Count {
    #[allow(unconditional_recursion)]
    fn forever(self) -> u32 {
        self.forever() + Self::forever(self)
    }
}

impl Count {
    #[cl_fn]
    fn marked_alone(self) {}
}

#[cl_fn]
impl std::ops::Add<&Count> for Count {
    type Output = Count;

    fn add(self, other: &Count) -> Count {
        Count(self.0 + other.0)
    }
}

trait Double {
    fn double(self) -> Self;
}

#[cl_fn]
impl Double for f32 {
    fn double(self) -> f32 {
        self * 2.0
    }
}

mod noise {}

#[cl_fn]
fn noise() {}

fn main() {}
