//! Turns a closure into IR by calling it once on symbolic values.
//!
//! `cl!` and `#[cl_fn]` expand into calls to `expansion`. Methods that are not single
//! instructions are composed here, once, so every back end gives them the same meaning.

mod builder;
mod call;
mod capture;
mod compare;
mod control;
mod element;
pub mod erase;
mod failure;
mod flatten;
#[cfg(any(feature = "glam-034", feature = "num-complex-04"))]
mod foreign;
mod function;
mod handles;
mod iter;
mod key;
mod limits;
pub mod lookup;
mod methods;
pub mod of_std;
mod operator;
mod output;
mod pattern;
mod place;
mod real;
mod sequence;
mod shaped;
mod signature;
mod span;
mod structure;
mod term;
mod text;
mod total;
pub mod untyped;
mod user;
mod value;
mod variants;
pub mod vector;
mod witness;
pub mod words;

pub use capture::{Capture, Source, collection};
pub use compare::{Equal, Ordered};
pub use element::{Arithmetic, Element, Float, Int, Num, Staged};
pub use flatten::Flatten;
pub use function::{Function, function};
pub use key::{GroupKey, Key, SortKey, identity};
pub use methods::scalar::{Held, held};
pub use output::output;
pub use sequence::{Output, Slice};
pub use shaped::{Shaped, Window, of_window, shaped};
pub use signature::{InKernel, Placeholder};
pub(crate) use signature::{in_kernel, placeholders};
pub use text::Text;
pub use total::Total;
pub use user::{LIBRARY_CHECKS_OVERFLOW, as_if_bare};
pub use value::Val;

/// What the macros expand into.
pub mod expansion {
    pub use super::call::*;
    pub use super::capture::{Capture, Source, capture, constant, field_of};
    pub use super::compare::*;
    pub use super::control::*;
    pub use super::failure::{FaultKind, Mentioned, failure, mentions};
    pub use super::function::Twin;
    pub use super::iter::Iter;
    pub use super::iter::sources::{
        Iterable, items, items_by_ref, items_cloned, items_mut, range, range_from, range_inclusive,
    };
    pub use super::iter::stored::Stored;
    pub use super::key::{GroupKey, KeyWords, SortKey};
    pub use super::methods::option::{
        err, error_of, expect, is_some, none, ok, payload, residual, some,
    };
    pub use super::methods::slice_mut::lending;
    pub use super::methods::text::to_char;
    pub use super::of_std;
    pub use super::operator::*;
    pub use super::output::{atomic, writable};
    pub use super::pattern::{has_items, listed, rest};
    pub use super::place::{Mut, assign, bind, variable};
    pub use super::sequence::{Slice, index};
    pub use super::signature::{InKernel, Placeholder, shared_placeholder};
    pub use super::span::{CLOSED, ENDLESS, HALF_OPEN, span};
    pub use super::structure::{
        Fieldwise, Struct, agree, as_field, build, case, fields_of, variant_number,
    };
    pub use super::text::{bytes, text};
    pub use super::user::translated;
    pub use super::value::{
        Untyped, array, field, in_rust, literal, never, pack, plain, read, repeat, require_copy,
        require_element, trailing, unreached, unreached_as, witness,
    };
    pub use super::variants::{Compared, Variants, comparisons};
    pub use super::witness::*;

    /// The traits that hold the staged forms of built-in methods.
    pub mod twins {
        pub use super::super::call::{CloneTwin as _, ConversionTwins as _, Dummy as _};
        #[cfg(any(feature = "glam-034", feature = "num-complex-04"))]
        pub use super::super::foreign::twins::*;
        pub use super::super::function::FunctionTwins as _;
        pub use super::super::iter::twins::IteratorTwins as _;
        pub use super::super::lookup::MappedTwins as _;
        pub use super::super::methods::twins::*;
        pub use super::super::shaped::ShapedTwins as _;
        pub use super::super::span::SpanTwins as _;
        pub use super::super::vector::twins::*;
    }
}
