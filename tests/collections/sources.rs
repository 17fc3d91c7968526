use std::sync::Arc;

use cl_collections::Error;
use cl_collections::prelude::*;

use crate::common::*;

#[test]
fn every_primitive_survives_a_kernel() {
    macro_rules! check {
        ($($ty:ty),*) => {$(
            let values: Vec<$ty> = [<$ty>::MIN, <$ty>::MAX, 0 as $ty, 100 as $ty].repeat(9);
            let indexed = CLVec::from(values.clone()).enumerate().to_vec().unwrap();
            assert_same(&indexed, &values.into_iter().enumerate().collect::<Vec<_>>());
        )*};
    }
    everywhere(|| {
        check!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64);
        let flags: Vec<_> = (0..50).map(|i| i % 3 == 0).collect();
        let negated: Vec<_> = flags.iter().map(|flag| !flag).collect();
        assert_same(&CLVec::from(flags).map(|flag| !flag).to_vec().unwrap(), &negated);
    });
}

#[test]
fn nested_tuples_keep_each_field() {
    let values: Vec<_> =
        (0..40_000u32).map(|i| (i as u8, (-(i as f64), i % 2 == 0), i as i16)).collect();
    let turned: Vec<_> = values.iter().map(|&(a, (b, c), d)| ((d, c), b, a / 2)).collect();
    everywhere(|| {
        let clvec: CLVec<_> = values.iter().copied().collect();
        assert_same(&clvec.to_vec().unwrap(), &values);
        assert_same(&clvec.map(|(a, (b, c), d)| ((d, c), b, a / 2)).to_vec().unwrap(), &turned);
    });
}

#[test]
fn a_vec_moves_in_and_out_without_a_copy() {
    let values = vec![1.5f32; 1000];
    let address = values.as_ptr();
    let back = CLVec::from(values).into_vec().unwrap();
    assert_eq!(back.as_ptr(), address);
}

#[test]
fn a_clone_and_a_shared_slice_outlive_into_vec() {
    let shared: Arc<[i32]> = Arc::from([1, 2, 3]);
    everywhere(|| {
        let clvec = CLVec::from(shared.clone());
        assert_eq!(Arc::strong_count(&shared), 2);
        assert_eq!(clvec.map(|x| x + 1).to_vec().unwrap(), [2, 3, 4]);
        assert_eq!(clvec.into_vec().unwrap(), [1, 2, 3]);

        let clvec = CLVec::from(vec![4, 5]);
        assert_eq!(clvec.clone().into_vec().unwrap(), [4, 5]);
        assert_eq!(clvec.into_vec().unwrap(), [4, 5]);
    });
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_reach_the_ends_of_their_types() {
    everywhere(|| {
        assert_same(
            &CLVec::range(i8::MIN..=i8::MAX).to_vec().unwrap(),
            &Vec::from_iter(i8::MIN..=i8::MAX),
        );
        assert_eq!(
            CLVec::range(u64::MAX - 1..=u64::MAX).to_vec().unwrap(),
            [u64::MAX - 1, u64::MAX]
        );
        assert_eq!(CLVec::range(-2..1).to_vec().unwrap(), [-2, -1, 0]);
        assert_eq!(CLVec::range(5..2).to_vec().unwrap(), []);
        assert_eq!(CLVec::range(5..=4).len().unwrap(), 0);
        assert_eq!(CLVec::range(0..1u64 << 40).get((1 << 40) - 1).unwrap(), Some((1 << 40) - 1));
    });
}

#[test]
fn a_grid_divides_exactly() {
    everywhere(|| {
        for (rows, columns) in [(0, 5), (5, 0), (7, 1), (1, 7), (33, 64), (100, 37)] {
            let expected: Vec<_> =
                (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))).collect();
            assert_same(&CLVec::grid(rows, columns).to_vec().unwrap(), &expected);
        }
        for columns in [3, 7, (1 << 32) + 1, (1 << 61) - 1, isize::MAX as usize] {
            let rows = isize::MAX as usize / columns;
            for index in [0, columns - 1, rows * columns - columns, rows * columns - 1] {
                assert_eq!(
                    CLVec::grid(rows, columns).get(index).unwrap(),
                    Some((index / columns, index % columns))
                );
            }
        }
    });
}

#[test]
fn an_impossible_size_is_an_error() {
    assert!(matches!(CLVec::range(0..=u64::MAX).len(), Err(Error::InvalidArgument { .. })));
    assert!(matches!(
        CLVec::grid(usize::MAX, 2).map(|(row, _)| row).sum(),
        Err(Error::InvalidArgument { .. })
    ));
    let huge = Device::host().install(|| CLVec::repeat_n(0u64, 1 << 60).to_vec());
    assert!(matches!(huge, Err(Error::OutOfMemory { bytes, .. }) if bytes == 1 << 63));
    everywhere(|| assert!(CLVec::repeat_n(0u64, 1 << 62).to_vec().is_err()));
}

#[test]
fn collections_and_errors_cross_threads() {
    fn is_shareable<T: Clone + Send + Sync>(value: T) -> T {
        value
    }
    let (clvec, error) = is_shareable((CLVec::from([1, 2]), CLVec::range(0..=u64::MAX).len()));
    let outcome = std::thread::spawn(move || (clvec.to_vec(), error.is_err())).join().unwrap();
    assert_eq!(outcome, (Ok(vec![1, 2]), true));
}
