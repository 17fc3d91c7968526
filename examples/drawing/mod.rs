//! Reading, making up and writing pictures.
#![allow(dead_code, reason = "no example uses all of it")]

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use image::codecs::gif::{GifEncoder, Repeat};
use image::{Delay, DynamicImage, Frame, ImageDecoder, ImageReader, ImageResult, RgbImage};

use crate::common::{Result, par_grid};

pub type Rgb = [u8; 3];

/// Pixels, row by row.
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Rgb>,
}

impl Picture {
    /// The picture in a file, shrunk if a side is longer than `size`; or else a made-up one.
    pub fn open_or_make_up(path: Option<&Path>, size: Option<usize>) -> Result<Picture> {
        let Some(path) = path else { return Ok(landscape(size.unwrap_or(960))) };
        let mut image = decode(path).map_err(|error| failure("read", path, error))?;
        let longest = image.width().max(image.height());
        if let Some(size) = size.filter(|&size| size < longest as usize) {
            image = image.thumbnail(size as u32, size as u32);
        }
        let on_white = |&image::Rgba([red, green, blue, alpha]): &image::Rgba<u8>| {
            [red, green, blue].map(|value| 255 - ((255 - value as u32) * alpha as u32 / 255) as u8)
        };
        let (width, height) = (image.width() as usize, image.height() as usize);
        Ok(Picture { width, height, pixels: image.into_rgba8().pixels().map(on_white).collect() })
    }

    /// Lays out pictures of this one's size in rows of two.
    pub fn sheet(&self, panels: &[&[Rgb]]) -> Picture {
        let (width, height) = (2 * self.width, panels.len() / 2 * self.height);
        let pixels = par_grid(height, width, |row, column| {
            let panel = panels[row / self.height * 2 + column / self.width];
            panel[row % self.height * self.width + column % self.width]
        });
        Picture { width, height, pixels }
    }

    /// Writes the format that the file's extension names.
    pub fn save(&self, path: &Path) -> Result {
        self.to_image().save(path).map_err(|error| failure("write", path, error))?;
        println!("wrote {}", path.display());
        Ok(())
    }

    pub fn to_image(&self) -> DynamicImage {
        let bytes = self.pixels.as_flattened().to_vec();
        let image = RgbImage::from_raw(self.width as u32, self.height as u32, bytes);
        image.expect("there is a pixel for each place").into()
    }
}

/// Writes a GIF that repeats.
pub fn save_animation(frames: impl Iterator<Item = Picture>, path: &Path) -> Result {
    let encode = || -> ImageResult<()> {
        let mut file = BufWriter::new(File::create(path)?);
        let mut encoder = GifEncoder::new(&mut file);
        encoder.set_repeat(Repeat::Infinite)?;
        let delay = Delay::from_numer_denom_ms(100, 1);
        for frame in frames {
            encoder.encode_frame(Frame::from_parts(frame.to_image().into_rgba8(), 0, 0, delay))?;
        }
        drop(encoder);
        Ok(file.flush()?)
    };
    encode().map_err(|error| failure("write", path, error))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// Whether two pictures differ by at most one level, in each channel of each pixel.
pub fn alike(a: &[Rgb], b: &[Rgb]) -> bool {
    let mut channels = a.as_flattened().iter().zip(b.as_flattened());
    a.len() == b.len() && channels.all(|(a, b)| a.abs_diff(*b) <= 1)
}

/// The colour at `position`, from 0 to 1, along evenly spaced `stops`.
pub fn gradient(stops: &[Rgb], position: f32) -> Rgb {
    let scaled = position.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
    let index = (scaled as usize).min(stops.len() - 2);
    mix(stops[index], stops[index + 1], scaled - index as f32)
}

fn mix(from: Rgb, to: Rgb, share: f32) -> Rgb {
    let share = share.clamp(0.0, 1.0);
    [0, 1, 2].map(|i| (from[i] as f32 * (1.0 - share) + to[i] as f32 * share).round() as u8)
}

/// Goes by the file's content, whatever its name, and turns a photograph upright.
fn decode(path: &Path) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    // A damaged header can claim more pixels than there is memory for.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn failure(verb: &str, path: &Path, error: image::ImageError) -> String {
    // Some decoders' messages run over several lines.
    let reason = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    format!("cannot {verb} {}: {reason}", path.display())
}

/// Hazy mountains at sunset.
fn landscape(width: usize) -> Picture {
    const SKY: [Rgb; 4] = [[84, 104, 160], [150, 122, 164], [216, 144, 138], [232, 190, 136]];
    const RIDGES: [Rgb; 5] =
        [[160, 122, 152], [126, 106, 148], [96, 94, 136], [70, 84, 116], [52, 72, 90]];
    let height = (width * 5).div_ceil(8);
    let pixels = par_grid(height, width, |row, column| {
        let (x, y) = (column as f32 / height as f32, row as f32 / height as f32);
        let from_sun = (x - 1.08).hypot(y - 0.33);
        let glow = if from_sun < 0.09 { 1.0 } else { 0.6 * (-7.0 * (from_sun - 0.09)).exp() };
        let mut colour = mix(gradient(&SKY, y / 0.55), [244, 224, 176], glow);
        for (layer, ridge) in (0u8..).map(f32::from).zip(RIDGES) {
            let wave = |n: f32| (n * (2.3 * x + 1.9 * layer + 0.7) + n * n).sin().abs() / n;
            let crest =
                0.35 + 0.115 * layer + 0.11 * [1.0, 2.1, 4.7, 9.3].map(wave).iter().sum::<f32>();
            let misty = mix(ridge, [200, 160, 160], (y - crest) * (2.0 - 0.4 * layer));
            colour = mix(colour, misty, (y - crest) * height as f32);
        }
        colour
    });
    Picture { width, height, pixels }
}
