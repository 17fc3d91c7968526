use cl_collections::prelude::*;

fn comparison(v: CLVec<f32>) {
    let _ = v.map(|x| x > 0.0);
    let _ = v.map(|x| if x == 1.0 { x } else { -x });
}

#[cl_fn]
fn square(x: f32) -> f32 {
    x * x
}

fn function(v: CLVec<f32>) {
    let _ = v.map(square);
}

fn option(v: CLVec<f32>) {
    let _ = v.map(|x| Some(x));
}

fn generic_number_on_the_left<T: Float>(v: CLVec<T>, k: T) {
    let _ = v.map(|x| k * x);
}

fn main() {}
