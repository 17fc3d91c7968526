//! The methods of std's types, with std's meaning. A `pub` one also serves bare closures;
//! `#[builtin]` makes each one callable under `cl!`.

mod bits;
mod float;
mod integer;
mod number;
pub(super) mod option;
mod order;
pub(super) mod overflow;
pub(super) mod scalar;
mod slice;
pub(super) mod slice_mut;
pub(super) mod text;

pub mod twins {
    pub use super::bits::{BitTwins as _, ByteTwins as _};
    pub use super::float::{FloatTwins as _, HalfTwins as _, MathTwins as _};
    pub use super::integer::IntegerTwins as _;
    pub use super::number::{NumberTwins as _, ScalarTwins as _};
    pub use super::option::{BoolTwins as _, NestedTwins as _, OptionTwins as _, ResultTwins as _};
    pub use super::order::{OrderedTwins as _, OrderingTwins as _};
    pub use super::overflow::{CarryingTwins as _, OverflowTwins as _, SaturatingTwins as _};
    pub use super::scalar::HeldTwins as _;
    pub use super::slice::{ArrayTwins as _, IndexedTwins as _, SliceTwins as _};
    pub use super::slice_mut::ChangingTwins as _;
    pub use super::text::{
        AsciiCaseTwins as _, AsciiClassTwins as _, BytesTwins as _, CharTwins as _, TextTwins as _,
    };
}
