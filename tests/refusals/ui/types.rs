use cl_collections::prelude::*;
use cl_collections::vector::F32x8;

struct Layer {
    gain: f32,
}

#[derive(Clone, Copy)]
struct Plain(f32);

fn captures(v: CLVec<f32>, name: std::path::PathBuf, layers: Vec<Layer>) {
    let _ = v.map(cl!(|x| x * name.capacity() as f32));
    let _ = v.map(cl!(|x| x * layers[0].gain));
}

fn values(v: CLVec<f32>) {
    let _ = v.map(cl!(|x| Plain(x)));
    let _ = v.map(cl!(|x| x as u128));
}

fn mismatches(v: CLVec<f32>) {
    let _ = v.map(cl!(|x| x + 1u8));
    let _ = v.map(cl!(|x| x == 1u8));
    let _ = v.map(cl!(|x| [x][x as u32]));
    let _ = v.map(cl!(|x| x.powi(x)));
    let _ = v.map(cl!(|x| if x { 1 } else { 0 }));
}

fn components(v: CLVec<F32x8>) {
    let _ = v.map(cl!(|x| x.s9));
    let _ = v.map(|x| x.s9);
}

fn main() {}
