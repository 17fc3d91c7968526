//! Traces paths of light among spheres: structs, an enum, `#[cl_fn]` methods and random sampling.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::{prelude::*, random::philox, vector::F32x3};
use drawing::{Picture, Rgb, alike};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// The picture's width in pixels
    #[arg(long, default_value_t = 480, value_parser = common::within(2..=8192usize))]
    size: usize,
    /// How many paths to trace through each pixel
    #[arg(long, default_value_t = 32, value_parser = common::within(1..=100_000usize))]
    samples: usize,
    /// Where to write the picture
    #[arg(long, default_value = "ray_tracer.png")]
    output: PathBuf,
}

const MAX_BOUNCES: u32 = 8;

#[derive(Clone, Copy, Element)]
enum Material {
    Matte,
    Mirror,
    Lamp,
}

#[derive(Clone, Copy, Element)]
struct Sphere {
    centre: F32x3,
    radius: f32,
    colour: F32x3,
    material: Material,
}

#[derive(Clone, Copy, Element)]
struct Ray {
    origin: F32x3,
    direction: F32x3,
}

/// Draws numbers that depend only on the pixel and the sample, and so not on the device.
#[derive(Clone, Copy, Element)]
struct Random {
    pixel: u32,
    sample: u32,
    draws: u32,
}

#[cl_fn]
impl Random {
    fn in_cube(&mut self) -> F32x3 {
        self.draws += 1;
        let bits = philox([self.pixel, self.sample, self.draws, 0], [7, 0]);
        F32x3::new(bits[0] as f32, bits[1] as f32, bits[2] as f32) / 2_147_483_648.0 - 1.0
    }

    fn direction(&mut self) -> F32x3 {
        loop {
            let point = self.in_cube();
            if point.dot(point) < 1.0 {
                return point.normalize();
            }
        }
    }
}

#[cl_fn]
impl Sphere {
    fn distance_along(&self, ray: Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let midway = offset.dot(ray.direction);
        let depth = midway * midway - offset.dot(offset) + self.radius * self.radius;
        (depth > 0.0 && midway > 0.0).then(|| midway - depth.sqrt())
    }
}

#[cl_fn]
impl Ray {
    fn first_hit(self, scene: &[Sphere]) -> Option<(Sphere, F32x3)> {
        let (mut nearest, mut hit) = (f32::INFINITY, None);
        for (index, sphere) in scene.iter().enumerate() {
            let distance = sphere.distance_along(self).unwrap_or(f32::INFINITY);
            if distance < nearest {
                (nearest, hit) = (distance, Some(index));
            }
        }
        Some((scene[hit?], self.origin + self.direction * nearest))
    }

    /// The light that arrives along this ray, by one random path.
    fn trace(mut self, scene: &[Sphere], random: &mut Random) -> F32x3 {
        let mut tint = F32x3::splat(1.0);
        for _ in 0..MAX_BOUNCES {
            let Some((sphere, point)) = self.first_hit(scene) else {
                return tint * sky(self.direction.y.max(0.0));
            };
            let normal = (point - sphere.centre).normalize();
            let direction = match sphere.material {
                Material::Matte => normal + random.direction(),
                Material::Mirror => self.direction - normal * (2.0 * self.direction.dot(normal)),
                Material::Lamp => return tint * sphere.colour,
            };
            tint *= sphere.colour;
            self = Ray { origin: point + normal * 1e-3, direction: direction.normalize() };
        }
        F32x3::splat(0.0)
    }
}

#[cl_fn]
fn sky(elevation: f32) -> F32x3 {
    let blend = elevation.sqrt();
    F32x3::new(1.0, 0.8, 0.62) * (1.0 - blend) + F32x3::new(0.3, 0.5, 0.95) * blend
}

#[cl_fn]
fn light_at(pixel: usize, sample: usize, width: usize, scene: &[Sphere]) -> F32x3 {
    let mut random = Random { pixel: pixel as u32, sample: sample as u32, draws: 0 };
    let jitter = random.in_cube() * 0.5;
    let x = ((pixel % width) as f32 + jitter.x) / width as f32 - 0.5;
    let y = 0.2 - ((pixel / width) as f32 + jitter.y) / width as f32;
    let direction = F32x3::new(x, y, 1.1).normalize();
    Ray { origin: F32x3::new(0.0, 1.7, -8.0), direction }.trace(scene, &mut random)
}

#[cl_fn]
fn develop(light: F32x3, samples: usize) -> Rgb {
    [light.x, light.y, light.z].map(|sum| (255.0 * (sum / samples as f32).sqrt()) as u8)
}

fn scene() -> Vec<Sphere> {
    let sphere = |centre, radius, colour, material| {
        let (centre, colour) = (F32x3::from_array(centre), F32x3::from_array(colour));
        Sphere { centre, radius, colour, material }
    };
    vec![
        sphere([0.0, -200.0, 0.0], 200.0, [0.5, 0.5, 0.5], Material::Matte),
        sphere([-14.0, 22.0, -10.0], 17.0, [2.1, 1.8, 1.45], Material::Lamp),
        sphere([0.0, 1.2, 0.6], 1.2, [0.9, 0.9, 0.9], Material::Mirror),
        sphere([-2.2, 0.79, -0.3], 0.8, [0.8, 0.12, 0.08], Material::Matte),
        sphere([2.2, 0.79, -0.3], 0.8, [0.95, 0.66, 0.22], Material::Mirror),
        sphere([-0.9, 0.38, -2.0], 0.4, [0.05, 0.45, 0.5], Material::Matte),
        sphere([0.9, 0.28, -2.3], 0.3, [0.85, 0.85, 0.8], Material::Matte),
    ]
}

fn run(Args { size: width, samples, output }: Args) -> common::Result {
    let (height, spheres) = (width * 5 / 8, scene());
    let scene = common::upload(&spheres)?;

    let render = || {
        let mut film = CLVec::repeat_n(F32x3::splat(0.0), width * height);
        for sample in common::progress(samples) {
            let expose = cl!(|(pixel, light)| light + light_at(pixel, sample, width, &scene));
            // Waiting for each pass keeps the progress bar true.
            film = film.enumerate().map(expose).eval()?;
        }
        film.map(cl!(|light| develop(light, samples))).eval()
    };
    let render_with_rayon = || {
        let mut film = vec![F32x3::splat(0.0); width * height];
        for sample in common::progress(samples) {
            let pixels = film.par_iter_mut().enumerate();
            pixels.for_each(|(pixel, light)| *light += light_at(pixel, sample, width, &spheres));
        }
        film.par_iter().map(|&light| develop(light, samples)).collect::<Vec<_>>()
    };
    let title = format!("{width} by {height} pixels, of {samples} paths each");
    let (pixels, expected) = common::race(&title, render, render_with_rayon)?;
    let pixels = common::download(&pixels)?;

    // Arithmetic and square roots round as Rust's do, so every path takes the same turns.
    common::check(alike(&pixels, &expected), "the picture matches rayon's")?;
    Picture { width, height, pixels }.save(&output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
