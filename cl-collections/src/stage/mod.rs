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
mod flatten;
mod iter;
mod key;
mod limits;
pub mod lookup;
mod methods;
mod operator;
mod output;
mod place;
mod positions;
mod sequence;
mod shaped;
mod term;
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
pub use key::{GroupKey, Key, SortKey, identity};
pub use methods::scalar::{Held, held};
pub use output::output;
pub use sequence::{Output, Slice};
pub use shaped::{Shaped, Window, of_window, shaped};
pub use total::Total;
pub use user::{LIBRARY_CHECKS_OVERFLOW, as_if_bare};
pub use value::Val;

/// What the macros expand into.
pub mod expansion {
    pub use super::call::*;
    pub use super::capture::{capture, constant};
    pub use super::compare::*;
    pub use super::control::*;
    pub use super::iter::{Iter, items, items_mut, range, range_from, range_inclusive};
    pub use super::key::{GroupKey, KeyWords, SortKey};
    pub use super::methods::option::{err, error_of, expect, is_some, none, ok, payload, some};
    pub use super::operator::*;
    pub use super::output::{atomic, writable};
    pub use super::place::{Mut, assign, bind, variable};
    pub use super::sequence::{Slice, index};
    pub use super::user::translated;
    pub use super::value::{
        Struct, Untyped, array, build, field, item, literal, never, pack, plain, read, repeat,
        require_copy, require_element, trailing, witness,
    };
    pub use super::variants::{Compared, Variants, comparisons};
    pub use super::witness::*;

    /// The traits that hold the staged forms of built-in methods.
    pub mod twins {
        pub use super::super::call::{CloneTwin as _, Dummy as _};
        pub use super::super::lookup::MappedTwins as _;
        pub use super::super::methods::twins::*;
        pub use super::super::shaped::ShapedTwins as _;
        pub use super::super::vector::twins::*;
    }
}
