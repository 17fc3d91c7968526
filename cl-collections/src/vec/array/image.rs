//! `image`'s buffers, as rows of pixels that are arrays of channels.

use std::ops::Deref;

use image::{ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};

use super::CLArray;
use crate::error::{Error, Result};
use crate::stage::Num;
use crate::vec::CLVec;

/// A buffer can be longer than its pixels.
struct Pixels<T>(Vec<T>, usize);

impl<T, const N: usize> AsRef<[[T; N]]> for Pixels<T> {
    fn as_ref(&self) -> &[[T; N]] {
        &self.0.as_chunks().0[..self.1]
    }
}

fn shape_of<P: Pixel, C: Deref<Target = [P::Subpixel]>>(image: &ImageBuffer<P, C>) -> [usize; 2] {
    [image.height() as usize, image.width() as usize]
}

fn sides([height, width]: [usize; 2]) -> Option<(u32, u32)> {
    width.try_into().ok().zip(height.try_into().ok())
}

macro_rules! pixels {
    ($($pixel:ident $channels:literal,)*) => {$(
        /// Takes the pixels without a copy. The shape is the height and the width.
        impl<T: Num> From<ImageBuffer<$pixel<T>, Vec<T>>> for CLArray<[T; $channels], 2>
        where
            $pixel<T>: Pixel<Subpixel = T>,
        {
            #[track_caller]
            fn from(image: ImageBuffer<$pixel<T>, Vec<T>>) -> Self {
                let shape = shape_of(&image);
                CLVec::from_owner(Pixels(image.into_raw(), shape[0] * shape[1])).reshape(shape)
            }
        }

        impl<T: Num, C: Deref<Target = [T]>> From<&ImageBuffer<$pixel<T>, C>> for CLArray<[T; $channels], 2>
        where
            $pixel<T>: Pixel<Subpixel = T>,
        {
            #[track_caller]
            fn from(image: &ImageBuffer<$pixel<T>, C>) -> Self {
                let shape = shape_of(image);
                CLVec::from(&image.as_raw().as_chunks().0[..shape[0] * shape[1]]).reshape(shape)
            }
        }

        impl<T: Num> CLArray<[T; $channels], 2>
        where
            $pixel<T>: Pixel<Subpixel = T>,
        {
            #[doc = concat!("Copies the rows to an image of `", stringify!($pixel), "` pixels.")]
            #[track_caller]
            pub fn to_image(&self) -> Result<ImageBuffer<$pixel<T>, Vec<T>>> {
                let too_large = || Error::InvalidArgument { reason: format!("the shape {:?} is too large for an image", self.shape) };
                let (width, height) = sides(self.shape).ok_or_else(too_large)?;
                ImageBuffer::from_raw(width, height, self.to_vec()?.into_flattened()).ok_or_else(too_large)
            }
        }
    )*};
}

pixels!(Luma 1, LumaA 2, Rgb 3, Rgba 4,);
