use arrow_array::{Array, BooleanArray, Date32Array, Float32Array, Int32Array, StringArray};
use cl_collections::prelude::*;

use crate::allocates_little;
use crate::common::{devices, on};

/// Runs on some values with no, some or only nulls, and a slice of them as a start and a length.
fn with_slices(test: impl Fn(&[Option<i32>], usize, usize)) {
    for device in devices() {
        on(device, || {
            for seed in 0..60 {
                let mut random = fastrand::Rng::with_seed(seed);
                let (len, nulls) = (
                    random.usize(..[1, 20, 3000][seed as usize % 3]),
                    [0, 30, 30, 100][seed as usize % 4],
                );
                let values = Vec::from_iter(
                    (0..len).map(|_| Some(random.i32(-5..5)).filter(|_| random.u8(..100) >= nulls)),
                );
                let start = random.usize(..=len);
                test(&values, start, random.usize(..=len - start));
            }
        });
    }
}

#[test]
fn sliced_arrays_with_nulls_go_there_and_back() {
    with_slices(|values, start, len| {
        let expected = &values[start..][..len];
        // What lies under a null must not show.
        let hidden = values.iter().zip(7..).map(|(value, other)| value.unwrap_or(other));
        let nulls = Int32Array::from(values.to_vec()).nulls().cloned();
        let array = Int32Array::new(hidden.collect(), nulls).slice(start, len);
        let taken = CLVec::from(&array);
        assert_eq!(taken.to_vec().unwrap(), expected);
        assert_eq!(taken.to_arrow().unwrap(), array);
        assert_eq!(taken.filter(cl!(|it| it == None)).count().unwrap(), array.null_count());
        assert_eq!(CLVec::from(array.values()).to_arrow().unwrap().values(), array.values());

        let flags =
            BooleanArray::from_iter(values.iter().map(|it| it.map(|it| it > 0))).slice(start, len);
        assert_eq!(CLVec::from(&flags).to_vec().unwrap(), Vec::from_iter(&flags));
        assert_eq!(CLVec::from(&flags).to_arrow().unwrap(), flags);
        assert_eq!(CLVec::from(flags.values()).to_arrow().unwrap().values(), flags.values());
    });
}

#[test]
fn chunks_are_one_column() {
    with_slices(|values, start, len| {
        let whole = Date32Array::from(values.to_vec());
        let chunks = [
            whole.slice(0, start),
            whole.slice(start, len),
            whole.slice(start + len, values.len() - start - len),
        ];
        for (count, end) in [0, start, start + len, values.len()].into_iter().enumerate() {
            assert_eq!(CLVec::from_arrow_chunks(&chunks[..count]).to_vec().unwrap(), values[..end]);
        }
    });
}

#[test]
fn strings_give_their_bytes_and_offsets() {
    with_slices(|values, start, len| {
        let words = values.iter().map(|it| it.map(|it| "é".repeat(it.unsigned_abs() as usize)));
        let array = StringArray::from_iter(words).slice(start, len);
        let (bytes, offsets) = CLVec::from_arrow_bytes(&array);
        let (bytes, offsets) = (bytes.to_vec().unwrap(), offsets.to_vec().unwrap());
        let found = offsets.windows(2).map(|ends| &bytes[ends[0]..ends[1]]);
        assert!(found.eq(array.iter().map(|word| word.unwrap_or_default().as_bytes())));
        assert_eq!((offsets[0], offsets[len]), (0, bytes.len()));
    });
}

#[test]
fn buffers_are_shared() {
    let array = Float32Array::from_iter((0..1 << 18).map(|it| (it % 3 > 0).then_some(1.0)));
    assert!(allocates_little(1 << 20, || (
        CLVec::from(&array),
        CLVec::from(array.values()),
        CLVec::from_arrow_chunks([&array])
    )));
}
