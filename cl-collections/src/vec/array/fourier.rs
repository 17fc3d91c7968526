//! Fourier transforms.

use num_complex::Complex;

use super::CLArray;
use crate::stage::Float;

#[diagnostic::on_unimplemented(
    message = "a Fourier transform takes `f32` or `f64`, and not `{Self}`"
)]
pub trait Transformable: Float {}
impl Transformable for f32 {}
impl Transformable for f64 {}

impl<T: Transformable, const D: usize> CLArray<Complex<T>, D> {
    /// The discrete Fourier transform along an axis of any length, as NumPy's `fft`: it is not scaled.
    /// `T` is `f32` or `f64`. Lengths with no prime factor over 13 are several times as quick.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use num_complex::Complex32;
    ///
    /// let signal = CLVec::from([3.0, 1.0].map(Complex32::from)).reshape([2]);
    /// assert_eq!(signal.fft_axis(0).to_vec()?, [4.0, 2.0].map(Complex32::from));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn fft_axis(&self, axis: usize) -> Self {
        self.derive(|array| array.transformed(axis, false))
    }

    /// The inverse of [`fft_axis`](Self::fft_axis). As NumPy's `ifft`, it divides by the axis's length.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use num_complex::Complex32;
    ///
    /// let spectrum = CLVec::from([4.0, 2.0].map(Complex32::from)).reshape([2]);
    /// assert_eq!(spectrum.ifft_axis(0).to_vec()?, [3.0, 1.0].map(Complex32::from));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn ifft_axis(&self, axis: usize) -> Self {
        self.derive(|array| array.transformed(axis, true))
    }
}
