//! When, where and how a collection is computed.

use super::CLVec;
use crate::device::{self, Device};
use crate::error::Result;
use crate::graph::{Handle, Operation, Recipe};
use crate::stage::Element;
use crate::{exec, site};

impl<T: Element> CLVec<T> {
    /// Computes the elements, keeps them on the device, and waits for that.
    ///
    /// It is seldom needed: a value that is used again is kept anyway. It is for timing, and
    /// for meeting an error early.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let squares = CLVec::range(0..4).map(|x| x * x).eval()?;
    /// assert_eq!((squares.sum()?, squares.max()?), (14, Some(9)));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn eval(&self) -> Result<Self> {
        site::at_caller(|| exec::eval(self.handle.node())).map(|()| self.clone())
    }

    /// As [`eval`](Self::eval), on a thread of its own, so that neither compiling nor waiting
    /// blocks an executor. The work starts at once, and goes on if the future is dropped.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// async fn total(values: &CLVec<f32>) -> cl_collections::Result<f32> {
    ///     values.map(|x| x.sqrt()).eval_async().await?.sum()
    /// }
    /// ```
    pub fn eval_async(&self) -> impl Future<Output = Result<Self>> + Send + use<T> {
        let (this, placement) = (self.clone(), self.handle.placement.or_else(device::installed));
        exec::in_background(move || device::with_installed(placement, || this.eval()))
    }

    /// Starts computing the elements, and does not wait for the device. An error comes out when
    /// the result is read. The host has no queue, so there the work is done before this returns.
    /// Read the result, since `self` may have to compute its elements again.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let started = CLVec::range(0..4).map(|x| x + 1).submit();
    /// // Other work here overlaps the kernel.
    /// assert_eq!(started.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn submit(&self) -> Self {
        self.derive(exec::submit)
    }

    /// The same elements, with all later steps running on `device`. Nothing moves until then.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let on_host = CLVec::range(0..4).to_device(&Device::host());
    /// assert_eq!(on_host.sum()?, 6);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn to_device(&self, device: &Device) -> Self {
        let (layout, placement) = (self.handle.layout.clone(), Some(device.placement()));
        self.derive(|it| Handle::pending(layout, placement, Recipe::new(Operation::Alias, &[it])))
    }

    /// The same elements, with all later closures free to trade accuracy for speed.
    ///
    /// In them `f32` division, `sqrt`, `sin`, `cos`, `tan`, `exp`, `exp2` and the logarithms use
    /// the hardware's approximations, and `a * b + c` may round once. Earlier steps stay exact.
    /// [The manual](crate::manual::closures#fast-math) has the bounds.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let total = CLVec::from([0.0f32, 1.0]).fast_math().map(|x| x.exp()).sum()?;
    /// assert!((total - 3.718).abs() < 0.01);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn fast_math(&self) -> Self {
        CLVec { has_fast_math: true, ..self.clone() }
    }

    /// Describes what [`eval`](Self::eval) would do, and does none of it: each kernel with its
    /// device, the bytes that it moves, any fallback and its reason, and its source.
    ///
    /// The text is for people, and may change.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// println!("{}", CLVec::from([1.0f64, 2.0]).map(|x| x.sqrt()).explain());
    /// ```
    pub fn explain(&self) -> String {
        exec::explain(self.handle.node())
    }
}
