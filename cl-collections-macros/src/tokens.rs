//! Names and spans that every expansion shares.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

/// `quote!` for code that errors should point at `$at` for, but lints should see as generated.
macro_rules! generate {
    ($at:expr => $($tokens:tt)*) => {{
        let span = $crate::tokens::generated(syn::spanned::Spanned::span(&$at));
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}
pub(crate) use generate;

pub fn generated(at: Span) -> Span {
    Span::mixed_site().located_at(at)
}

/// The module that expansions call into. Bodies import it as `__cl`.
pub fn runtime() -> TokenStream {
    quote!(::cl_collections::__private)
}

/// The name of a method's staged twin.
pub fn twin(method: &Ident) -> Ident {
    format_ident!("__cl_{}", method, span = generated(method.span()))
}

/// Constants, variants and types are told from variables and functions by letter case.
pub fn is_capitalized(name: &Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether two names are spelled alike, and were written in the same expansion of `macro_rules!`.
pub fn is_same_name(a: &Ident, b: &Ident) -> bool {
    // Stable Rust shows a span's hygiene only in print.
    let printed = |span: Span| format!("{span:?}");
    a.unraw() == b.unraw()
        && (a == "self" || printed(a.span().resolved_at(b.span())) == printed(a.span()))
}

pub fn is_primitive(name: &Ident) -> bool {
    const NAMES: &str = "bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 f32 f64";
    NAMES.split(' ').any(|primitive| name == primitive)
}
