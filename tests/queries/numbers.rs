//! Means, products, windows and sources.

use cl_collections::Error;
use cl_collections::prelude::*;
use half::f16;

use crate::cases::*;
use crate::common::*;

#[test]
fn means_and_dot_products() {
    everywhere(|| {
        let values = CLVec::from([1.0f32, 2.0, 6.0]);
        assert_eq!(
            (values.mean(), values.filter(cl!(|x| x > 1.0)).mean(), values.take(0).mean()),
            (Ok(Some(3.0)), Ok(Some(4.0)), Ok(None))
        );
        assert_eq!(CLVec::repeat_n(f16::MAX, 1024).mean(), Ok(Some(f16::MAX)));
        assert_eq!(values.dot(&values), Ok(41.0));
        assert!(matches!(values.dot(&values.skip(1)), Err(Error::LengthMismatch { .. })));
    });
}

#[test]
fn windows_are_stds() {
    everywhere(|| {
        for values in [0, 2, 3, 19, 20, 3000].map(noise) {
            let ours = CLVec::from(&values);
            assert_holds(
                &ours.map_windows(cl!(|[a, b, c]| a ^ (b + c))),
                values.windows(3).map(|it| it[0] ^ (it[1] + it[2])),
            );
            assert_holds(
                &ours.map_windows::<_, 20>(|all| all[0] - all[19]),
                values.windows(20).map(|it| it[0] - it[19]),
            );
        }
        assert_holds(
            &CLVec::range(0..7).filter(cl!(|x| x % 3 == 0)).map_windows(|[a, b]| a * 10 + b),
            [3, 36],
        );
    });
}

#[test]
fn an_owners_numbers_are_not_copied_and_never_written() {
    let owner = std::sync::Arc::<[[u16; 2]]>::from([[1, 2], [3, 4]]);
    everywhere(|| {
        let mut values = CLVec::from_owner(owner.clone());
        assert_eq!(std::sync::Arc::strong_count(&owner), 2);
        values.set(0, [9, 9]).unwrap();
        assert_holds(&values, [[9, 9], [3, 4]]);
        assert_eq!(owner[0], [1, 2]);
        assert_holds(&CLVec::from_owner(vec![(1u8, 2.0f32)].into_boxed_slice()), [(1, 2.0)]);
    });
}

#[test]
fn normal_draws_have_the_normal_distribution() {
    everywhere(|| {
        let draws = CLVec::<f32>::normal(3, 200_000).to_vec().unwrap();
        // The standard normal distribution function at these points.
        for (point, share) in [(-3.0, 0.00135), (-1.0, 0.15866), (0.0, 0.5), (2.0, 0.97725)] {
            let below = draws.iter().filter(|&&x| x < point).count() as f64 / 2e5;
            assert!(
                (below - share).abs() < 4.0 * (share * (1.0 - share) / 2e5f64).sqrt(),
                "{below} below {point}"
            );
        }
    });
}
