//! Reading and writing an array, and when and where it is computed.

use super::CLArray;
use crate::device::Device;
use crate::eager::writing::write_all;
use crate::error::Result;
use crate::graph::Handle;
use crate::site;
use crate::stage::{self, Arithmetic, Element, Ordered, Output, Shaped, Staged, Val};
use crate::vec::CLScalar;
use crate::vec::for_each::Destination;

impl<T: Element, const D: usize> CLArray<T, D> {
    /// The length of each axis. It computes nothing. After a wrong shape or axis all are 0.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.t().shape(), [3, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The element at these coordinates, or `None` if one is out of range.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!((a.get([1, 2])?, a.get([0, 3])?), (Some(5), None));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn get(&self, index: [usize; D]) -> Result<Option<T>> {
        self.flat.get(self.untyped()?.index_of(&index).unwrap_or(usize::MAX))
    }

    /// Copies the elements to a `Vec`, in row-major order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.to_vec()?, [0, 1, 2, 3, 4, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.flat.to_vec()
    }

    /// As [`CLVec::sum`](crate::CLVec::sum), of all elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.sum()?, 15);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Result<T>
    where
        T: Arithmetic,
    {
        self.flat.sum()
    }

    /// As [`CLVec::lazy_sum`](crate::CLVec::lazy_sum), of all elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!((&a + a.lazy_sum()).min()?, Some(15));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn lazy_sum(&self) -> CLScalar<T>
    where
        T: Arithmetic,
    {
        self.flat.lazy_sum()
    }

    /// As [`CLVec::min`](crate::CLVec::min), of all elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.min()?, Some(0));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>>
    where
        T: Ordered,
    {
        self.flat.min()
    }

    /// As [`CLVec::max`](crate::CLVec::max), of all elements.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.max()?, Some(5));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>>
    where
        T: Ordered,
    {
        self.flat.max()
    }

    /// Replaces a block, from the coordinates `start`, by `source`. One that does not fit is an
    /// error, and changes nothing. Clones never see it.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let mut a = CLArray::from_elem([2, 2], 0);
    /// a.write_at([0, 1], &CLArray::from_elem([2, 1], 7))?;
    /// assert_eq!(a.to_vec()?, [0, 7, 0, 7]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn write_at(&mut self, start: [usize; D], source: &Self) -> Result<()> {
        site::at_caller(|| {
            let places = self.untyped()?.places_of(&source.untyped()?, &start)?;
            self.is_transposed = false;
            write_all(&mut self.flat.handle, &places, &source.flat.handle)
        })
    }

    /// As [`CLVec::for_each`](crate::CLVec::for_each). An array that either writes is indexed as
    /// `out[[i, j]]`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// let mut pairs = CLArray::from_elem([2, 2], 0);
    /// a.indexed().for_each(&mut pairs, cl!(|([i, j], x), pairs| pairs[[i, j / 2]] += x))?;
    /// assert_eq!(pairs.to_vec()?, [1, 2, 7, 5]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each<O: Destination, R: Staged<Elem = ()>>(
        &self,
        out: &mut O,
        f: impl Fn(T::Sym, <O::Outputs as Element>::Sym) -> R,
    ) -> Result<()> {
        self.flat.for_each(out, f)
    }

    /// As [`CLVec::eval`](crate::CLVec::eval). A view is then stored in row-major order.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.t().eval()?.shape(), [3, 2]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn eval(&self) -> Result<Self> {
        Ok(CLArray { is_transposed: false, ..self.with(self.flat.eval()?) })
    }

    /// As [`CLVec::submit`](crate::CLVec::submit).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.map(|x| x + 1).submit().sum()?, 21);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn submit(&self) -> Self {
        CLArray { is_transposed: false, ..self.with(self.flat.submit()) }
    }

    /// As [`CLVec::to_device`](crate::CLVec::to_device).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// assert_eq!(a.to_device(&Device::host()).sum()?, 15);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn to_device(&self, device: &Device) -> Self {
        self.with(self.flat.to_device(device))
    }

    /// As [`CLVec::fast_math`](crate::CLVec::fast_math).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let roots = CLArray::from_elem([2, 2], 4.0f32).fast_math().map(|x| x.sqrt());
    /// assert!((roots.sum()? - 8.0).abs() < 0.01);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[must_use]
    pub fn fast_math(&self) -> Self {
        self.with(self.flat.fast_math())
    }

    /// As [`CLVec::explain`](crate::CLVec::explain).
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let a = CLVec::range(0..6).reshape([2, 3]);
    /// println!("{}", a.sum_axis(0).explain());
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn explain(&self) -> String {
        self.flat.explain()
    }
}

impl<T: Element, const D: usize> Destination for CLArray<T, D> {
    type Outputs = Shaped<Output<T>, D>;

    fn declare(&self, index: Val<usize>) -> Val<Self::Outputs> {
        stage::shaped(self.flat.declare(index).untyped(), &self.shape).retype()
    }

    fn handles<'a>(&'a mut self, handles: &mut Vec<&'a mut Handle>) {
        self.is_transposed = false;
        self.flat.handles(handles);
    }
}
