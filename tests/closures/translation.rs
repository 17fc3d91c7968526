//! Mistakes that translators from one language to OpenCL C are known to make.

use cl_collections::prelude::*;

use crate::common::{assert_same, early_gpu, everywhere, pretending, ulps};

macro_rules! cases {
    ($($name:ident: $inputs:expr, $closure:expr => $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            everywhere(|| {
                assert_same(&CLVec::from($inputs).map(cl!($closure)).to_vec().unwrap(), &$expected);
            });
        }
    )*};
}

cases! {
    constants_keep_their_digits: [1f32], |x| x * 1.0000001 => [f32::from_bits(0x3f80_0001)];
    infinity_and_nan_are_constants:
        [1f32, -1.0], |x| if x > 0.0 { f32::INFINITY } else { f32::NAN } => [f32::INFINITY, f32::NAN];
    parentheses_are_kept: [2], |x| 1024 / (x * 128) => [4];
    narrow_integers_stay_narrow: [223u8], |x| ((x + 100) / 2, x as i32) => [(33, 223)];
    float_casts_saturate:
        [f32::NAN, f32::INFINITY, 510.0, -200.0], |x| x as i8 => [0, 127, 127, -128];
    remainders_truncate: [2f32, -7.0], |x| x % 3.0 => [2.0, -1.0];
    opencl_keywords_are_names: [1], |kernel| { let global = 2; kernel + global } => [3];
    or_short_circuits: [0, 5], |x| x == 0 || 10 / x > 2 => [true, false];
    tuples_have_no_padding:
        [(1u8, 2u64, 3u16); 2], |(a, b, c)| a as u64 + b + c as u64 => [6, 6];
    f64_is_enabled_for_intermediate_values: [3i64], |x| (x as f64 * 0.5) as i64 => [1];
}

#[test]
fn division_and_roots_round_correctly() {
    like_rust!(1..=4096, |i| (i as f32 / 3.0).sqrt());
}

#[test]
fn a_kernel_that_needs_no_extension_names_none() {
    pretending(early_gpu, |_| {
        let cosines = CLVec::range(0..1000).map(cl!(|i| (i as f32 / 100.0).cos())).enumerate();
        let explanation = cosines.explain();
        assert!(explanation.contains("cos("), "{explanation}");
        assert!(!explanation.contains("EXTENSION") && !explanation.contains("double"));
        for (i, cosine) in cosines.to_vec().unwrap() {
            assert!(ulps(cosine, f64::from(i as f32 / 100.0).cos()) <= 4);
        }
    });
}
