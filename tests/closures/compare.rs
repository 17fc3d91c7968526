//! Runs one closure both as a kernel and as plain Rust, and the values to run it on.

use std::fmt::Debug;

use cl_collections::prelude::*;

use crate::common::everywhere;

/// Asserts that mapping the inputs through the closure gives what plain Rust gives.
macro_rules! like_rust {
    ($inputs:expr, $closure:expr) => {{
        let inputs: Vec<_> = $inputs.into_iter().collect();
        let expected: Vec<_> = inputs.iter().copied().map($closure).collect();
        crate::common::everywhere(|| {
            let actual = CLVec::from(&inputs).map(cl!($closure)).to_vec().unwrap();
            crate::common::assert_same(&actual, &expected);
        });
    }};
}

/// As `like_rust!`, for many expressions in one kernel. Those in one list have the same type.
macro_rules! sweep {
    ($inputs:expr, |$input:pat_param| $([$($result:expr),* $(,)?])*) => {
        crate::compare::sweep(
            &$inputs,
            &[$($(stringify!($result),)*)*],
            |$input| ($([$($result),*],)*),
            |inputs| inputs.map(cl!(|$input| ($([$($result),*],)*))),
        )
    };
}

/// A tuple of arrays.
pub trait Results: Element {
    fn each(&self) -> Vec<&dyn Debug>;
}

macro_rules! results {
    ($($ty:ident $len:ident $index:tt),*) => {
        impl<$($ty: Element + Debug, const $len: usize),*> Results for ($([$ty; $len],)*) {
            fn each(&self) -> Vec<&dyn Debug> {
                let mut each = Vec::new();
                $(each.extend(self.$index.iter().map(|result| result as &dyn Debug));)*
                each
            }
        }
    };
}
results!(A K 0);
results!(A K 0, B L 1);
results!(A K 0, B L 1, C M 2);
results!(A K 0, B L 1, C M 2, D N 3);
results!(A K 0, B L 1, C M 2, D N 3, E O 4);
results!(A K 0, B L 1, C M 2, D N 3, E O 4, F P 5);
results!(A K 0, B L 1, C M 2, D N 3, E O 4, F P 5, G Q 6);
results!(A K 0, B L 1, C M 2, D N 3, E O 4, F P 5, G Q 6, H R 7);

/// Reports the first difference of each expression. Values are the same if they print the same.
#[track_caller]
pub fn sweep<T: Element + Debug, R: Results>(
    inputs: &[T],
    names: &[&str],
    plain: impl Fn(T) -> R,
    staged: impl Fn(CLVec<T>) -> CLVec<R>,
) {
    let printed = |results: R| results.each().iter().map(|one| format!("{one:?}")).collect();
    let expected: Vec<Vec<_>> = inputs.iter().map(|&input| printed(plain(input))).collect();
    everywhere(|| {
        let actual = staged(CLVec::from(inputs)).to_vec().unwrap();
        let actual: Vec<_> = actual.into_iter().map(printed).collect();
        assert_eq!(actual.len(), expected.len());
        let first_difference = |(column, name): (usize, &&str)| {
            let row =
                (0..inputs.len()).find(|&row| actual[row][column] != expected[row][column])?;
            let (input, actual, expected) = (inputs[row], &actual[row], &expected[row]);
            Some(format!("{name} of {input:?} gave {}, not {}", actual[column], expected[column]))
        };
        let differences: Vec<_> = names.iter().enumerate().filter_map(first_difference).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    });
}

fn distinct<T: Debug>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    values.into_iter().filter(|value| seen.insert(format!("{value:?}"))).collect()
}

/// Small numbers, those around the limits of each width, and a few with mixed bits.
pub fn integer_edges<T: Num>() -> Vec<T> {
    let limits = [4, 7, 8, 15, 16, 31, 32, 63].map(|bits| 1i64 << bits);
    let around = limits.into_iter().flat_map(|limit| [limit - 1, limit, limit + 1]);
    let others = [0, 1, 2, 3, 10, 100, 46_341, (1 << 24) + 1, 0x1234_5678_9abc_def1];
    distinct(around.chain(others).flat_map(|n| [n, -n]).map(Num::cast))
}

/// Zeros, denormals, halves, limits, infinities and NaN.
pub fn float_edges<T: Float>() -> Vec<T> {
    let (tiny, one) = (T::min_positive_value(), T::one());
    let denormals = [tiny * T::epsilon(), tiny - tiny * T::epsilon()];
    let near_one = [one + T::epsilon(), one, (one - T::epsilon() / 2.cast()) / 2.cast()];
    let limits = [tiny, T::max_value(), T::infinity(), one / T::epsilon() + one];
    let ordinary = [0.0, 0.1, 0.5, 1.5, 2.5, 3.0, 7.0, 1234.567, 1e-10, 1e22].map(f64::cast);
    let magnitudes = [&denormals[..], &near_one, &limits, &ordinary].concat();
    distinct(magnitudes.into_iter().flat_map(|x| [x, -x]).chain([T::nan()]))
}

pub fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}

/// Every pair of values with a third operand, which cycles.
pub fn triples<T: Copy, U: Copy>(values: &[T], thirds: &[U]) -> Vec<(T, T, U)> {
    let thirds = thirds.iter().cycle();
    pairs(values).into_iter().zip(thirds).map(|((a, b), &c)| (a, b, c)).collect()
}
