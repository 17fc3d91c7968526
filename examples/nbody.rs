//! Two galaxies collide. Each star loops over all the others, and all stay on the device.

mod common;
mod drawing;

use std::path::PathBuf;

use cl_collections::{prelude::*, vector::F32x2};
use drawing::{Picture, save_animation};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// How many stars
    #[arg(long, default_value_t = 1500, value_parser = common::within(4..=1usize << 20))]
    size: usize,
    /// Where to write the animation, which is a GIF
    #[arg(long, default_value = "nbody.gif")]
    output: PathBuf,
}

const FRAMES: usize = 30;
const STEPS_PER_FRAME: usize = 8;
const TIME_STEP: f32 = 0.05;
/// Keeps the force finite when two stars meet, and makes a star's pull on itself zero.
const SOFTENING: f32 = 0.03;

#[derive(Clone, Copy, PartialEq, Element)]
struct Star {
    position: F32x2,
    velocity: F32x2,
    mass: f32,
}

#[cl_fn]
impl Star {
    fn pull_at(&self, point: F32x2) -> F32x2 {
        let offset = self.position - point;
        let squared = offset.dot(offset) + SOFTENING;
        offset * (self.mass / (squared * squared.sqrt()))
    }

    fn moved(self, acceleration: F32x2) -> Star {
        let velocity = self.velocity + acceleration * TIME_STEP;
        Star { position: self.position + velocity * TIME_STEP, velocity, ..self }
    }
}

fn step(stars: &CLVec<Star>) -> CLVec<Star> {
    stars.map(cl!(|star| {
        let mut acceleration = F32x2::splat(0.0);
        for other in stars.iter() {
            acceleration += other.pull_at(star.position);
        }
        star.moved(acceleration)
    }))
}

/// Moves a batch of stars at a time, so that the compiler vectorises across them.
fn step_with_rayon(stars: &[Star]) -> Vec<Star> {
    const BATCH: usize = 32;
    let mut next = stars.to_vec();
    next.par_chunks_mut(BATCH).for_each(|batch| {
        let points: [_; BATCH] = std::array::from_fn(|i| batch[i % batch.len()].position);
        let mut accelerations = [F32x2::splat(0.0); BATCH];
        for other in stars {
            for (acceleration, &point) in accelerations.iter_mut().zip(&points) {
                *acceleration += other.pull_at(point);
            }
        }
        batch.iter_mut().zip(accelerations).for_each(|(star, pull)| *star = star.moved(pull));
    });
    next
}

/// A heavy core, and a disc of light stars in orbit around it.
fn galaxy(count: usize, position: F32x2, velocity: F32x2) -> impl Iterator<Item = Star> {
    let core = Star { position, velocity, mass: 1.0 };
    let disc = (1..count).map(move |index| {
        // The golden angle spreads the stars evenly.
        let (sin, cos) = (2.399_963 * index as f32).sin_cos();
        let radius = 0.15 + 0.75 * index as f32 / count as f32;
        let position = position + F32x2::new(cos, sin) * radius;
        let speed = (core.pull_at(position).length() * radius).sqrt();
        let velocity = velocity + F32x2::new(sin, -cos) * speed;
        Star { position, velocity, mass: 0.02 / count as f32 }
    });
    std::iter::once(core).chain(disc)
}

fn draw(stars: &[Star]) -> Picture {
    let (width, height, zoom) = (400, 250, 36.0);
    let mut pixels = vec![[8, 10, 24]; width * height];
    for (index, star) in stars.iter().enumerate() {
        let place = star.position * zoom + F32x2::new(width as f32, height as f32) / 2.0;
        if (0.0..width as f32).contains(&place.x) && (0.0..height as f32).contains(&place.y) {
            let colour = if index < stars.len() / 2 { [255, 200, 120] } else { [140, 200, 255] };
            pixels[place.y as usize * width + place.x as usize] = colour;
        }
    }
    Picture { width, height, pixels }
}

fn run(Args { size, output }: Args) -> common::Result {
    let (position, velocity) = (F32x2::new(1.3, 1.6), F32x2::new(0.09, -0.36));
    let start: Vec<Star> = galaxy(size / 2, position, velocity)
        .chain(galaxy(size - size / 2, -position, -velocity))
        .collect();
    let uploaded = common::upload(&start)?;

    let simulate = || {
        let (mut stars, mut frames) = (uploaded.clone(), Vec::new());
        for _ in common::progress(FRAMES) {
            for _ in 0..STEPS_PER_FRAME {
                stars = step(&stars);
            }
            frames.push(stars.eval()?);
        }
        Ok(frames)
    };
    let simulate_with_rayon = || {
        let steps = common::progress(FRAMES * STEPS_PER_FRAME);
        steps.fold(start.clone(), |stars, _| step_with_rayon(&stars))
    };
    let title = format!("{size} stars, for {} steps", FRAMES * STEPS_PER_FRAME);
    let (frames, expected) = common::race(&title, simulate, simulate_with_rayon)?;
    let end = common::download(&frames[FRAMES - 1])?;

    // Orbits are chaotic, so this holds only because every operation rounds as Rust's does.
    common::check(end == expected, "every star ends exactly where it does with rayon")?;
    let spin = |stars: &[Star]| -> f64 {
        let of = |Star { position: p, velocity: v, mass }| mass * (p.x * v.y - p.y * v.x);
        stars.iter().map(|&star| of(star) as f64).sum()
    };
    // This way of stepping conserves it but for rounding.
    let drift = (spin(&end) / spin(&start) - 1.0).abs();
    common::check(drift < 1e-3, format!("angular momentum is conserved, to {drift:.1e}"))?;

    let frames = frames.iter().map(CLVec::to_vec).collect::<Result<Vec<_>, _>>()?;
    save_animation(frames.iter().map(|stars| draw(stars)), &output)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
