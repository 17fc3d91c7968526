//! The procedural macros of `cl-collections`, which re-exports and documents them.
//!
//! A macro sees no types, and a device's extensions are known only at run time. So these print no
//! OpenCL C: they rewrite Rust into Rust that builds typed IR, and rustc infers the types.

mod body;
mod builtin;
mod capture;
mod closure;
mod comparison;
mod element;
mod function;
mod grouping;
mod manual;
mod signature;
mod tokens;
mod traits;
mod types;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use crate::grouping::made_visible;

#[proc_macro]
pub fn cl(input: TokenStream) -> TokenStream {
    closure::expand(made_visible(input)).into()
}

#[proc_macro_attribute]
pub fn cl_fn(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = made_visible(item).into();
    function::expand(arguments.into(), parse_macro_input!(item)).into()
}

#[proc_macro_derive(Capture)]
pub fn derive_capture(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input);
    capture::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(Element, attributes(element))]
pub fn derive_element(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input);
    element::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(name: TokenStream, item: TokenStream) -> TokenStream {
    let item = made_visible(item).into();
    builtin::expand(&parse_macro_input!(name), parse_macro_input!(item)).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin_twins(_: TokenStream, item: TokenStream) -> TokenStream {
    builtin::named_as_twins(parse_macro_input!(item)).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn manual_page(_: TokenStream, item: TokenStream) -> TokenStream {
    manual::expand(&parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}
