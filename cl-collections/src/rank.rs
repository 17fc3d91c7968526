//! How the numbers of dimensions of arrays relate. Only code that is generic over them names these.

/// A number of dimensions, from 1 to 6.
pub struct Rank<const D: usize>;

/// `Rank<D>: Below<E>` says that `E` is `D + 1`.
#[diagnostic::on_unimplemented(
    message = "an array has 1 to 6 dimensions, and this would leave it with another number",
    note = "to reduce the only axis, use `sum` or `lazy_sum`, or `flatten` the array"
)]
pub trait Below<const E: usize> {}

/// `Rank<D>: Product<E, F>` says that a product of arrays of `D` and of `E` dimensions has `F`.
#[diagnostic::on_unimplemented(
    message = "arrays with these numbers of dimensions have no product",
    note = "multiply a matrix or a stack of them by a vector, a matrix or a stack of as many dimensions; for two vectors, use `(&a * &b).sum()`"
)]
pub trait Product<const E: usize, const F: usize> {}

macro_rules! ranks {
    ($($lower:literal $rank:literal),*) => {$(
        impl Below<$rank> for Rank<$lower> {}
        impl Product<$rank, $rank> for Rank<$rank> {}
        impl Product<1, $lower> for Rank<$rank> {}
        impl Product<$rank, $lower> for Rank<1> {}
    )*};
}
ranks!(1 2, 2 3, 3 4, 4 5, 5 6);

macro_rules! stacks {
    ($($rank:literal),*) => {$(
        impl Product<2, $rank> for Rank<$rank> {}
        impl Product<$rank, $rank> for Rank<2> {}
    )*};
}
stacks!(3, 4, 5, 6);
