//! Arrow's arrays. Their buffers are shared, and their bits are unpacked by the kernels that read them.

use arrow_array::types::{self, ByteArrayType};
use arrow_array::{Array, ArrowPrimitiveType, BooleanArray, GenericByteArray, PrimitiveArray};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer,
};

use super::CLVec;
use crate::error::Result;
use crate::stage::{Element, Int, Num};
use crate::{cl, storage};

/// Shares an array's `values()`, whatever is null.
impl<T: Num + ArrowNativeType> From<&ScalarBuffer<T>> for CLVec<T> {
    fn from(values: &ScalarBuffer<T>) -> Self {
        CLVec::from_owner(values.clone())
    }
}

/// Shares a string array's `offsets()`.
impl<T: Num + ArrowNativeType> From<&OffsetBuffer<T>> for CLVec<T> {
    fn from(offsets: &OffsetBuffer<T>) -> Self {
        offsets.inner().into()
    }
}

/// Shares a string array's `values()`.
impl From<&Buffer> for CLVec<u8> {
    fn from(bytes: &Buffer) -> Self {
        CLVec::from_owner(ScalarBuffer::<u8>::from(bytes.clone()))
    }
}

/// Shares a boolean array's `values()`.
impl From<&BooleanBuffer> for CLVec<bool> {
    fn from(bits: &BooleanBuffer) -> Self {
        let (first, len) = (bits.offset() % 8, bits.len());
        let bytes = bits.inner().slice_with_length(bits.offset() / 8, (first + len).div_ceil(8));
        let bytes = CLVec::from(&bytes);
        CLVec::range(first..first + len).map(cl!(|at| bytes[at >> 3] >> (at & 7) & 1 == 1))
    }
}

/// Whether each element is valid.
impl From<&NullBuffer> for CLVec<bool> {
    fn from(nulls: &NullBuffer) -> Self {
        nulls.inner().into()
    }
}

fn nullable<T: Element>(values: CLVec<T>, nulls: Option<&NullBuffer>) -> CLVec<Option<T>> {
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        None => values.map(cl!(|value| Some(value))),
        Some(nulls) => CLVec::from(nulls).zip(&values).map(cl!(|(is_valid, value)| if is_valid {
            Some(value)
        } else {
            None
        })),
    }
}

/// Shares the array's buffers. A date or a time is its number.
impl<A: ArrowPrimitiveType<Native: Num>> From<&PrimitiveArray<A>> for CLVec<Option<A::Native>> {
    fn from(array: &PrimitiveArray<A>) -> Self {
        nullable(array.values().into(), array.nulls())
    }
}

impl From<&BooleanArray> for CLVec<Option<bool>> {
    fn from(array: &BooleanArray) -> Self {
        nullable(array.values().into(), array.nulls())
    }
}

impl<T: Num + ArrowNativeType> CLVec<Option<T>> {
    /// A column that comes in several arrays. They are copied together, unless there is only one.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use arrow_array::Int32Array;
    ///
    /// let chunks = [Int32Array::from(vec![Some(1), None]), Int32Array::from(vec![3])];
    /// assert_eq!(CLVec::from_arrow_chunks(&chunks).to_vec()?, [Some(1), None, Some(3)]);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn from_arrow_chunks<'a, A: ArrowPrimitiveType<Native = T>>(
        chunks: impl IntoIterator<Item = &'a PrimitiveArray<A>>,
    ) -> Self {
        let chunks = Vec::from_iter(chunks);
        if let [only] = chunks[..] {
            return only.into();
        }
        let len = chunks.iter().map(|chunk| chunk.len()).fold(0, usize::saturating_add);
        let mut values = match storage::reserve::<T>(len) {
            Ok(values) => values,
            Err(error) => return CLVec::new(Err(error)),
        };
        let mut nulls = arrow_buffer::NullBufferBuilder::new(len);
        for chunk in chunks {
            values.extend_from_slice(chunk.values());
            match chunk.nulls() {
                Some(own) => nulls.append_buffer(own),
                None => nulls.append_n_non_nulls(chunk.len()),
            }
        }
        nullable(values.into(), nulls.finish().as_ref())
    }
}

impl CLVec<u8> {
    /// Shares the bytes of a string or binary array, and gives where each element starts in them, and
    /// then their end. `CLVec::from` takes the array's `nulls()`.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// let names = arrow_array::StringArray::from(vec!["Oslo", "Bern", "Rome"]).slice(1, 2);
    /// let (bytes, offsets) = CLVec::from_arrow_bytes(&names);
    /// assert_eq!((bytes.to_vec()?, offsets.to_vec()?), (b"BernRome".into(), vec![0, 4, 8]));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn from_arrow_bytes<A: ByteArrayType<Offset: Int>>(
        array: &GenericByteArray<A>,
    ) -> (Self, CLVec<usize>) {
        let offsets = array.offsets();
        let (start, end) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
        let bytes = CLVec::from(&array.values().slice_with_length(start, end - start));
        (bytes, CLVec::from(offsets).map(|offset| offset.cast::<usize>() - start))
    }
}

/// An element that an Arrow array can hold: a number of a fixed size, a `bool`, or an `Option` of one.
pub trait ToArrow: Element {
    type Array;

    #[doc(hidden)]
    fn array(elements: &CLVec<Self>) -> Result<Self::Array>;
}

/// The values, with a default for each that is absent, and which those are.
fn taken_apart<T: Element + Default>(
    elements: &CLVec<Option<T>>,
) -> Result<(Vec<T>, Option<NullBuffer>)> {
    let absent = T::default();
    let parts = elements.map(cl!(|element| (element.is_some(), element.unwrap_or(absent))));
    let (are_valid, values) = parts.eval()?.unzip();
    let nulls = NullBuffer::from(are_valid.into_vec()?);
    Ok((values.into_vec()?, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
}

macro_rules! to_arrow {
    ($($element:ty => $array:ty,)*) => {$(
        impl ToArrow for $element {
            type Array = $array;

            #[inline]
            fn array(elements: &CLVec<Self>) -> Result<$array> {
                Ok(<$array>::new(elements.to_vec()?.into(), None))
            }
        }

        impl ToArrow for Option<$element> {
            type Array = $array;

            #[inline]
            fn array(elements: &CLVec<Self>) -> Result<$array> {
                taken_apart(elements).map(|(values, nulls)| <$array>::new(values.into(), nulls))
            }
        }
    )*};
}

to_arrow! {
    bool => BooleanArray,
    i8 => PrimitiveArray<types::Int8Type>,
    i16 => PrimitiveArray<types::Int16Type>,
    i32 => PrimitiveArray<types::Int32Type>,
    i64 => PrimitiveArray<types::Int64Type>,
    u8 => PrimitiveArray<types::UInt8Type>,
    u16 => PrimitiveArray<types::UInt16Type>,
    u32 => PrimitiveArray<types::UInt32Type>,
    u64 => PrimitiveArray<types::UInt64Type>,
    half::f16 => PrimitiveArray<types::Float16Type>,
    f32 => PrimitiveArray<types::Float32Type>,
    f64 => PrimitiveArray<types::Float64Type>,
}

impl<T: ToArrow> CLVec<T> {
    /// Copies numbers, `bool`s or `Option`s of them to the Arrow array of that type.
    ///
    /// ```
    /// # use cl_collections::prelude::*;
    /// use arrow_array::Int32Array;
    ///
    /// let column = CLVec::from(&Int32Array::from(vec![Some(1), None]));
    /// let doubled = column.map(cl!(|x| x.map(|x| 2 * x))).to_arrow()?;
    /// assert_eq!(doubled, Int32Array::from(vec![Some(2), None]));
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    #[track_caller]
    pub fn to_arrow(&self) -> Result<T::Array> {
        crate::site::at_caller(|| T::array(self))
    }
}
